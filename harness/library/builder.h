/* The graph that a plug-in's bridge builds through vjpcheck.h. */
#pragma once

#include "harness/vjpcheck.h"

#include <glib.h>
#include <stdbool.h>

vjpcheck_graph *builder_new(void);
void builder_free(vjpcheck_graph *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vjpcheck_graph, builder_free)

/* Its two halves, as StableHLO. */
bool builder_write(vjpcheck_graph *b, GString *forward, GString *backward, GError **error);
