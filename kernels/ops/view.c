/* Ops that only rearrange their operand, and so can be read through strides. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

static value view(graph *g, opcode op, value x, dims shape, const void *attr, size_t attr_size) {
  return add_op(g, op, (tensor_type){element_of(g, x), shape}, VALUES(x), attr, attr_size);
}

static value bad_axes(graph *g, opcode op, value x, const dims *axes) {
  return graph_fail(g, "the axes %s do not fit a %s of %s", dims_text(axes).s, op_table(op)->name,
                    type_text(type_of(g, x)).s);
}

value op_reshape(graph *g, value x, dims shape) {
  value v = view(g, OP_RESHAPE, x, shape, nullptr, 0);
  if (v && dims_product(&shape) != count_of(g, x))
    return graph_fail(g, "%s cannot be reshaped to %s", type_text(type_of(g, x)).s, dims_text(&shape).s);
  return v;
}

value op_broadcast(graph *g, value x, dims shape, dims axes) {
  const dims *from = shape_of(g, x);
  if (axes.n != from->n || !dims_are_axes(&axes, shape.n)) return bad_axes(g, OP_BROADCAST, x, &axes);
  for (int a = 0; a < axes.n; a++)
    if (from->at[a] != 1 && from->at[a] != shape.at[axes.at[a]])
      return graph_fail(g, "%s cannot be broadcast to %s along %s", type_text(type_of(g, x)).s,
                        dims_text(&shape).s, dims_text(&axes).s);
  return view(g, OP_BROADCAST, x, shape, &axes, sizeof axes);
}

value op_unreduce(graph *g, value x, dims shape, dims reduced) {
  return op_broadcast(g, x, shape, dims_others(shape.n, &reduced));
}

value op_transpose(graph *g, value x, dims permutation) {
  const dims *from = shape_of(g, x);
  if (permutation.n != from->n || !dims_are_axes(&permutation, from->n))
    return bad_axes(g, OP_TRANSPOSE, x, &permutation);
  return view(g, OP_TRANSPOSE, x, dims_pick(from, &permutation), &permutation, sizeof permutation);
}

value op_slice(graph *g, value x, slice_attr range) {
  dims shape = *shape_of(g, x);
  if (!check_list(g, "the slice start", &range.start, shape.n, 0) ||
      !check_list(g, "the slice limit", &range.limit, shape.n, 0) ||
      !check_list(g, "the slice stride", &range.stride, shape.n, 1))
    return NO_VALUE;
  for (int a = 0; a < shape.n; a++) {
    if (range.start.at[a] > range.limit.at[a] || range.limit.at[a] > shape.at[a])
      return graph_fail(g, "the slice from %s to %s does not lie within %s", dims_text(&range.start).s,
                        dims_text(&range.limit).s, type_text(type_of(g, x)).s);
    shape.at[a] = window_places(range.limit.at[a] - range.start.at[a], 1, range.stride.at[a]);
    /* A stride that is never taken could overflow an offset. */
    if (shape.at[a] <= 1) range.stride.at[a] = 1, range.limit.at[a] = range.start.at[a] + shape.at[a];
  }
  return view(g, OP_SLICE, x, shape, &range, sizeof range);
}

value op_slice_axis(graph *g, value x, int axis, int64_t start, int64_t limit) {
  const dims *shape = shape_of(g, x);
  slice_attr range = {dims_filled(shape->n, 0), *shape, dims_filled(shape->n, 1)};
  range.start.at[axis] = start;
  range.limit.at[axis] = limit;
  return op_slice(g, x, range);
}

value op_reverse(graph *g, value x, dims axes) {
  if (!dims_are_axes(&axes, shape_of(g, x)->n)) return bad_axes(g, OP_REVERSE, x, &axes);
  return view(g, OP_REVERSE, x, *shape_of(g, x), &axes, sizeof axes);
}

bool view_apply(const node *n, layout *l) {
  const dims *shape = &n->type.shape, *axes = n->attr;
  if (n->op == OP_RESHAPE) return layout_reshape(l, shape);
  layout from = *l;
  l->rank = (int)shape->n;
  for (int a = 0; a < l->rank; a++) {
    l->extent[a] = shape->at[a];
    if (n->op == OP_BROADCAST) l->stride[a] = 0;
  }
  for (int a = 0; a < from.rank; a++) {
    if (n->op == OP_BROADCAST) {
      if (from.extent[a] != 1) l->stride[axes->at[a]] = from.stride[a];
    } else if (n->op == OP_TRANSPOSE) {
      l->stride[a] = from.stride[axes->at[a]];
    } else if (n->op == OP_SLICE) {
      const slice_attr *range = n->attr;
      l->offset += range->start.at[a] * from.stride[a];
      l->stride[a] *= range->stride.at[a];
    } else if (dims_has(axes, a)) {
      l->offset += (from.extent[a] - 1) * from.stride[a];
      l->stride[a] = -from.stride[a];
    }
  }
  return true;
}

void run_view(const graph *g, const node *n, const cell *const *in, cell *out) {
  layout l = layout_dense(shape_of(g, n->in.at[0]));
  view_apply(n, &l);
  layout_read_all(l, in[0], out);
}
