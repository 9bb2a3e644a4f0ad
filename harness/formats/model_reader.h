/* What the readers of models (ONNX and TorchLean) share: naming values, turning stored weights into
 * parameters, and a listing with a line per node, which stands in for the text that reports quote. */
#pragma once

#include "harness/formats/program.h"

typedef struct {
  program *p;
  const model_options *options;
  GString *listing;
  GArray *arguments; /* of mlir_name */
  bool *matched;     /* by --parameter pattern */
  point given;
} model_reader;

model_reader model_start(program *p, const model_options *options);
bool model_finish(model_reader *r, GError **error);
void model_reader_clear(model_reader *r);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_reader, model_reader_clear)

/* Starts the next line. `name` and `op` are what the model's exporter called the node, or "". */
void model_begin_node(model_reader *r, const char *line, const char *name, const char *op);
value model_input(model_reader *r, const char *name, tensor_type type);
/* The constant `stored`, or if the options make it a parameter, an argument that defaults to it. */
value model_weight(model_reader *r, const char *name, value stored);
/* Once all the arguments are declared: the values that --input or the model gives them, or null for each. */
point model_given(model_reader *r);
/* Both fail the graph: on a name that is taken, and on one that is not defined. */
void model_define(model_reader *r, const char *name, value v);
value model_use(model_reader *r, const char *name);

/* Whether each --dim is NAME=N. */
bool model_options_check(const model_options *options, GError **error);
/* The extent that --dim gives this name, or -1. */
int64_t model_dimension(const model_options *options, const char *name);
