/* A function read from a file: its graph, with every call inlined, and what reports need of its text. */
#pragma once

#include "harness/formats/mlir.h"

/* A check.* call. */
typedef struct {
  value actual, expected;
  int line;
  bool exact; /* expect_eq, as against expect_close and expect_almost_eq */
} expectation;

typedef struct {
  char *path, *text, *function;
  mlir_module *module;
  graph *g;
  const mlir_name *arguments;
  GHashTable *names;     /* of the function's own values, to `values` */
  GHashTable *locations; /* line to span */
  GArray *expectations;
} program;

enum { MAX_FILE_BYTES = 1 << 30, MAX_CALL_DEPTH = 100 };

/* "-" is standard input. Without a `function`, takes @main, @forward, or the only one that is not private. */
program *program_read(const char *path, const char *function, GError **error);
/* `path` is only used in messages. */
program *program_parse(const char *path, const char *text, const char *function, GError **error);
void program_free(program *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(program, program_free)

bool program_defines(const program *p, const char *function);
/* Such as "%W1". */
const char *program_argument_name(const program *p, int position);
/* What the argument's loc() calls it, or NULL. Free with g_free. */
char *program_argument_label(const program *p, int position);
/* The position of an argument given by name (with or without %), label or number; -1 with an error if none.
 */
int program_find_argument(const program *p, const char *key, GError **error);
/* A value of the function by name, such as "%v12" or "%3#1". */
value program_find_value(const program *p, const char *key, GError **error);

/* A line of the text without its indentation, and where its loc() says it came from (or NULL). Free with
 * g_free. */
char *program_line(const program *p, int line);
char *program_line_origin(const program *p, int line);
