/* The side of vjpcheck that a plug-in sees. */
#pragma once

#include "harness/problem/problem.h"

/* Loads it, and serves requests on standard input until that ends. The process is then an emitter, except
 * that it checks a compiled kernel itself, and answers with the outcome. */
void plugin_serve(const char *plugin);

/* The graph that its bridges build. */
vjpcheck_graph *builder_new(void);
void builder_free(vjpcheck_graph *b);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vjpcheck_graph, builder_free)

/* Its two halves, as StableHLO. */
bool builder_write(vjpcheck_graph *b, GString *forward, GString *backward, GError **error);
/* Its forward alone. */
graph *builder_forward(vjpcheck_graph *b, GError **error);

/* reference.c: the problem of a kernel, with whichever reference it names. */
problem *problem_of_described(const vjpcheck_kernel *k, const check_options *options, GError **error);
