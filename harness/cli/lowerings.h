/* What `fuzz` and `replay` share: the options that say whose lowerings to run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
  char *emitter, *plugin;
  double timeout;
} lowering_options;

// clang-format off
#define LOWERING_ENTRIES(o) \
  {"emitter", 0, 0, G_OPTION_ARG_FILENAME, &(o).emitter, "Get lowerings from this shell command", "COMMAND"}, \
  {"plugin", 0, 0, G_OPTION_ARG_FILENAME, &(o).plugin, "Get them from this shared library", "FILE"}, \
  {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &(o).timeout, "Take a longer silence for a hang (default 10)", "SECONDS"}
// clang-format on

/* Checks them, and from then on lets Ctrl-C and SIGTERM end the run in good order. */
bool lowering_options_apply(const lowering_options *o, GError **error);
