/* A function read from a file: its graph, with every call inlined, and what reports need of its text. */
#pragma once

#include "harness/formats/mlir/mlir.h"
#include "kernels/eval/plan.h"

/* A check.* call. */
typedef struct {
  value actual, expected;
  int line;
  bool exact; /* expect_eq, as against expect_close and expect_almost_eq */
} expectation;

/* How to read an ONNX or TorchLean model. Lists end in null, or are null. See docs/onnx.md. */
typedef struct {
  char **dimensions, **parameters, **inputs;
  gboolean all_parameters;
} model_options;

/* A float tensor that a model stores. */
typedef struct {
  const char *name;
  value stored; /* a constant */
  int argument; /* its position if it is a parameter, or -1 */
} stored_weight;

/* What a model's exporter called one of its nodes, or "". */
typedef struct {
  const char *name, *op;
} node_source;

typedef struct {
  const char *path, *text, *function; /* a model's text is a listing, with a line per node */
  mlir_module *module;                /* null for a model */
  graph *g;
  const mlir_name *arguments;
  GHashTable *names;     /* of the function's own values, to `values` */
  GHashTable *locations; /* line to span */
  GArray *expectations;
  values stray_indices;      /* boolean scalars, each true if an index of its line is out of range */
  GArray *weights, *sources; /* of a model; sources go by line */
} program;

enum { MAX_FILE_BYTES = 1 << 30, MAX_CALL_DEPTH = 100 };

/* "-" is standard input. Without a `function`, takes @main, @forward, or the only one that is not private.
 * The format is told by the extension, or failing that by the first bytes. */
program *program_read(const char *path, const char *function, const model_options *options, GError **error);
/* The same, from a file's bytes with a NUL after them. */
program *program_from_bytes(const char *path, const char *bytes, size_t size, const char *function,
                            const model_options *options, GError **error);
/* Text, which is StableHLO or TorchLean's JSON. `path` is only used in messages. */
program *program_parse(const char *path, const char *text, const char *function, GError **error);
void program_free(program *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(program, program_free)

/* What a check is given. */
typedef struct {
  program *forward, *backward; /* no backward, unless it is a pair */
} programs;

/* `backward` may be null, for a module with both functions, or one that needs no other. */
bool programs_read(programs *p, const char *forward, const char *backward, const char *function,
                   const model_options *options, GError **error);
/* The same, from StableHLO text. */
bool programs_parse(programs *p, const char *forward, const char *backward, GError **error);
void programs_clear(programs *p);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(programs, programs_clear)
/* The one that holds the gradients. */
static inline const program *programs_last(const programs *p) {
  return p->backward ? p->backward : p->forward;
}

bool program_defines(const program *p, const char *function);
/* Such as "%W1". */
const char *program_argument_name(const program *p, int position);
/* What the argument's loc() calls it, or null. Free with g_free. */
char *program_argument_label(const program *p, int position);
/* The position of an argument given by name (with or without %), label or number; or -1, with an error. */
int program_find_argument(const program *p, const char *key, GError **error);
/* The same for all that a key names: it may also be a pattern with * and ?, or positions such as 6-11. */
bool program_mark_arguments(const program *p, const char *key, bool *marks, bool mark, GError **error);
/* Splits the option NAME=REST, and finds the argument. */
int program_split_option(const program *p, const char *option, const char *usage, const char **rest,
                         GError **error);
/* Reads the --input option NAME=FILE into `memory`. Returns the argument's position, or -1. */
int program_read_input(const program *p, const char *option, arena *memory, const cell **data,
                       GError **error);
/* For each argument: what one of these --input options gives it, or what the model stores for it, or null. */
point program_given(const program *p, char *const *inputs, GError **error);
/* The arguments' names as StableHLO can spell them, without the %, and then `cotangents` more: dy0, dy1... */
const char **program_written_names(const program *p, int cotangents);
/* A value of the function by name, such as "%v12" or "%3#1". */
value program_find_value(const program *p, const char *key, GError **error);

/* A line of the text without its indentation, and where its loc() says it came from (or null). Free with
 * g_free. */
char *program_line(const program *p, int line);
char *program_line_origin(const program *p, int line);
/* null unless the line is a node of a model. */
const node_source *program_node_source(const program *p, int line);
