/* Giving meaning to an MLIR tree: read.c follows names, regions and calls; ops.c has a
 * row per op. */
#pragma once

#include "harness/formats/program.h"

/* Builds p->g from p->function. Errors start with "LINE: ". */
bool stablehlo_read(program *p, GError **error);

typedef struct scope scope;

/* An op being read. Errors go to its graph. */
typedef struct {
  program *program;
  scope *scope;
  graph *g;
  const mlir_op *op;
  values in;
  tensor_type result; /* the first that it declares */
} site;

/* Reads one of the op's regions as a graph of its own, and appends what it captures to `operands`. */
region read_region(site *s, int which, values *operands);
values read_call(site *s, const mlir_attr *callee);
void read_expectation(site *s, value actual, value expected);

/* Fails the graph if the op is not supported. */
values read_op(site *s);

/* attrs.c. `keys` are an attribute's names in the pretty and generic forms, joined by '|'. */
const mlir_attr *site_attr(const site *s, const char *keys);
/* Each fails the graph if the attribute is malformed. The _or forms give `otherwise` where it is absent. */
dims attr_ints(site *s, const mlir_attr *a);
dims site_ints(site *s, const char *keys);
dims site_ints_or(site *s, const char *keys, dims otherwise);
int64_t site_int(site *s, const char *keys);
int64_t site_int_or(site *s, const char *keys, int64_t otherwise);
/* [[low, high], ...]; zeros where it is absent. */
void site_padding(site *s, const char *keys, int64_t rank, dims *low, dims *high);
/* A dense attribute, or a bare number of this type. */
value attr_constant(site *s, const mlir_attr *a, tensor_type type);
