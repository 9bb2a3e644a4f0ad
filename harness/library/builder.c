#include "harness/library/plugin.h"

#include "harness/formats/stablehlo/ops.h"
#include "harness/formats/stablehlo/write.h"
#include "support/error.h"

struct vjpcheck_graph {
  graph *g;
  GPtrArray *names;          /* of the inputs, then the cotangents */
  values results, gradients; /* the second is by input */
};

vjpcheck_graph *builder_new(void) {
  return g_memdup2(&(vjpcheck_graph){graph_new(), g_ptr_array_new_with_free_func(g_free)},
                   sizeof(vjpcheck_graph));
}

void builder_free(vjpcheck_graph *b) {
  graph_free(b->g);
  g_ptr_array_unref(b->names);
  g_free(b);
}

static values inputs_of(const vjpcheck_graph *b) {
  return values_take(graph_arguments(b->g), b->gradients.n);
}

static bool known(vjpcheck_graph *b, value v) {
  if (b && (v <= NO_VALUE || v >= b->g->size)) graph_fail(b->g, "%d is not a value of this graph", v);
  return b && !b->g->error;
}

static dims as_dims(vjpcheck_graph *b, vjpcheck_list list) {
  dims d = NO_DIMS;
  double count = 1;
  for (int i = 0; i < MIN(list.n, VJPCHECK_MAX_RANK); i++)
    dims_push(&d, list.at[i]), count *= list.at[i] < 0 ? 0x1p62 : (double)MAX(list.at[i], 1);
  if (list.n == d.n && count <= MAX_ELEMENTS) return d;
  graph_fail(b->g, "a list is too long, or its entries are negative or too large");
  return NO_DIMS;
}

static bool has_axis(vjpcheck_graph *b, value x, int axis) {
  return known(b, x) &&
         ((axis >= 0 && axis < shape_of(b->g, x)->n) || graph_fail(b->g, "there is no axis %d", axis));
}

/* OP_INVALID, and a failed graph, unless the op is between these two. */
static opcode named(vjpcheck_graph *b, const char *name, opcode first, opcode last) {
  g_autofree char *qualified = g_strconcat("stablehlo.", name, nullptr);
  opcode op = elementwise_named(qualified);
  if (op >= first && op <= last && is_plain_elementwise(op)) return op;
  graph_fail(b->g, "%s is not an op that takes these operands", qualified);
  return OP_INVALID;
}

value vjpcheck_input(vjpcheck_graph *b, const char *name, vjpcheck_list shape) {
  if (!b) return NO_VALUE;
  if (!name || b->results.n) return graph_fail(b->g, "each input needs a name, and comes before any result");
  if (b->g->error) return NO_VALUE;
  g_ptr_array_add(b->names, g_strdup(name));
  values_push(b->g, &b->gradients, NO_VALUE);
  return graph_argument(b->g, (tensor_type){F64, as_dims(b, shape)});
}

value vjpcheck_result(vjpcheck_graph *b, value y) {
  if (!known(b, y)) return NO_VALUE;
  g_ptr_array_add(b->names, g_strdup_printf("cotangent%d", b->results.n));
  values_push(b->g, &b->results, y);
  return graph_argument(b->g, *type_of(b->g, y));
}

void vjpcheck_gradient(vjpcheck_graph *b, value x, value dx) {
  if (!known(b, x) || !known(b, dx)) return;
  int i = values_find(inputs_of(b), x);
  if (i < 0) graph_fail(b->g, "only an input has a gradient");
  if (i >= 0) ((value *)b->gradients.at)[i] = dx;
}

value vjpcheck_splat(vjpcheck_graph *b, value like, double x) {
  return known(b, like) ? op_like(b->g, like, x) : NO_VALUE;
}

value vjpcheck_unary(vjpcheck_graph *b, const char *name, value x) {
  opcode op = known(b, x) ? named(b, name, OP_NEGATE, OP_NOT) : OP_INVALID;
  return op ? op_unary(b->g, op, x) : NO_VALUE;
}

value vjpcheck_binary(vjpcheck_graph *b, const char *name, value x, value y) {
  if (!known(b, x) || !known(b, y)) return NO_VALUE;
  for (direction is = EQ; is <= GE; is++)
    if (!g_strcmp0(name, direction_name(is))) return op_compare(b->g, is, x, y);
  opcode op = named(b, name, OP_ADD, OP_XOR);
  return op ? op_binary(b->g, op, x, y) : NO_VALUE;
}

value vjpcheck_select(vjpcheck_graph *b, value mask, value x, value y) {
  return known(b, mask) && known(b, x) && known(b, y) ? op_select(b->g, mask, x, y) : NO_VALUE;
}

value vjpcheck_reduce(vjpcheck_graph *b, const char *name, value x, vjpcheck_list axes) {
  opcode op = known(b, x) ? named(b, name, OP_ADD, OP_XOR) : OP_INVALID;
  return op ? op_reduce(b->g, op, x, as_dims(b, axes)) : NO_VALUE;
}

value vjpcheck_contract(vjpcheck_graph *b, value x, int32_t x_axis, value y, int32_t y_axis) {
  return has_axis(b, x, x_axis) && has_axis(b, y, y_axis) ? op_contract(b->g, x, x_axis, y, y_axis)
                                                          : NO_VALUE;
}

value vjpcheck_broadcast(vjpcheck_graph *b, value x, vjpcheck_list shape, vjpcheck_list axes) {
  return known(b, x) ? op_broadcast(b->g, x, as_dims(b, shape), as_dims(b, axes)) : NO_VALUE;
}

value vjpcheck_reshape(vjpcheck_graph *b, value x, vjpcheck_list shape) {
  return known(b, x) ? op_reshape(b->g, x, as_dims(b, shape)) : NO_VALUE;
}

value vjpcheck_transpose(vjpcheck_graph *b, value x, vjpcheck_list permutation) {
  return known(b, x) ? op_transpose(b->g, x, as_dims(b, permutation)) : NO_VALUE;
}

value vjpcheck_reverse(vjpcheck_graph *b, value x, vjpcheck_list axes) {
  return known(b, x) ? op_reverse(b->g, x, as_dims(b, axes)) : NO_VALUE;
}

value vjpcheck_pad(vjpcheck_graph *b, value x, int32_t axis, int64_t low, int64_t high) {
  if (!has_axis(b, x, axis)) return NO_VALUE;
  dims zeros = dims_filled(shape_of(b->g, x)->n, 0);
  pad_attr padding = {zeros, zeros, zeros};
  padding.low.at[axis] = low, padding.high.at[axis] = high;
  return op_pad_zeros(b->g, x, padding);
}

value vjpcheck_concatenate(vjpcheck_graph *b, value x, value y, int32_t axis) {
  return has_axis(b, x, axis) && known(b, y) ? op_concatenate(b->g, VALUES(x, y), axis) : NO_VALUE;
}

graph *builder_forward(vjpcheck_graph *b, GError **error) {
  if (b->g->error) return refuse(error, "%s", b->g->error), nullptr;
  if (!b->results.n || !b->gradients.n)
    return refuse(error, "the graph needs an input and a result"), nullptr;
  values cotangents = values_drop(graph_arguments(b->g), b->gradients.n);
  g_autofree bool *read = graph_cone(b->g, b->results);
  for (int i = 0; i < cotangents.n; i++)
    if (read[cotangents.at[i]]) return refuse(error, "a result depends on a cotangent"), nullptr;
  return graph_extract(b->g, inputs_of(b), b->results);
}

bool builder_write(vjpcheck_graph *b, GString *forward, GString *backward, GError **error) {
  const char **names = (const char **)b->names->pdata;
  g_autoptr(graph) first = builder_forward(b, error);
  if (!first) return false;
  int missing = values_find(b->gradients, NO_VALUE);
  if (missing >= 0) return refuse(error, "%s has no gradient", names[missing]);
  g_autoptr(graph) second = graph_extract(b->g, graph_arguments(b->g), b->gradients);
  return stablehlo_write(forward, first, "forward", names, error) &&
         stablehlo_write(backward, second, "backward", names, error);
}
