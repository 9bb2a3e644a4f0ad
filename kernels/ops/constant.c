/* Ops without operands. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

#include <string.h>

value op_constant(graph *g, tensor_type type, const cell *data, int64_t count) {
  int64_t same = 1;
  while (same < count && data[same].i == data[0].i) same++;
  if (same >= count) return add_op(g, OP_CONSTANT, type, NO_VALUES, count ? data : &(cell){}, sizeof(cell));
  return add_op(g, OP_CONSTANT, type, NO_VALUES, data, sizeof(cell) * (size_t)count);
}

value op_splat(graph *g, tensor_type type, double x) {
  cell c = cell_from_real(type.element, x);
  return op_constant(g, type, &c, 1);
}

value op_like(graph *g, value like, double x) { return op_splat(g, *type_of(g, like), x); }

value op_iota(graph *g, tensor_type type, int64_t axis) {
  if (axis < 0 || axis >= type.shape.n || type.element == I1)
    return graph_fail(g, "%s cannot count along axis %" G_GINT64_FORMAT, type_text(&type).s, axis);
  return add_op(g, OP_IOTA, type, NO_VALUES, &axis, sizeof axis);
}

value op_positions(graph *g, dims shape) {
  return op_reshape(g, op_iota(g, (tensor_type){I64, DIMS(dims_product(&shape))}, 0), shape);
}

/* A product of two short vectors costs less to read than one long one. */
value op_noise(graph *g, tensor_type type, uint32_t salt) {
  int64_t count = type_count(&type), width = CLAMP(count, 1, 4096);
  while (count % width) width--;
  dims shape = DIMS(count / width, width);
  value factors[2], seed = op_splat(g, (tensor_type){.element = I64}, 0);
  for (uint32_t axis = 0; axis < 2; axis++) {
    value steps = op_shift(g, op_iota(g, (tensor_type){F64, DIMS(shape.at[axis])}, 0), 1);
    value moved = op_jitter(g, steps, seed, (jitter_attr){1, 2 * salt + axis, axis == 0});
    factors[axis] = op_broadcast(g, op_shift(g, op_div(g, moved, steps), -1), shape, DIMS(axis));
  }
  return op_convert(g, op_reshape(g, op_mul(g, factors[0], factors[1]), type.shape), type.element);
}

bool constant_cell(const graph *g, value v, cell *c) {
  const node *n = behind_views(g, v);
  if (node_is_splat(n)) *c = *(const cell *)n->attr;
  /* JAX writes the bounds of clip(x, 0, 6) as integers. */
  if (n->op != OP_CONVERT || !dtype_is_float(n->type.element) || !constant_cell(g, n->in.at[0], c))
    return node_is_splat(n);
  c->f = cell_to_real(element_of(g, n->in.at[0]), *c);
  return true;
}

bool is_constant(const graph *g, value v, double x) {
  cell c;
  return constant_cell(g, v, &c) && cell_to_real(element_of(g, v), c) == x;
}

void run_constant(const graph *g, const node *n, const cell *const *in, cell *out) {
  if (node_is_splat(n))
    cells_fill(out, n->count, *(const cell *)n->attr);
  else
    memcpy(out, n->attr, n->attr_size);
}

void run_iota(const graph *g, const node *n, const cell *const *in, cell *out) {
  int axis = node_number(n);
  int64_t inner = dims_strides(&n->type.shape).at[axis], extent = n->type.shape.at[axis];
  dtype t = n->type.element;
  for (const cell *end = out + n->count; out < end;)
    for (int64_t i = 0; i < extent; i++) {
      cell c = dtype_is_float(t) ? (cell){.f = (double)i} : (cell){.i = dtype_wrap(t, (uint64_t)i)};
      for (int64_t k = 0; k < inner; k++) *out++ = c;
    }
}
