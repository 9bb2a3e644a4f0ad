/* Pad and concatenate: ops that place their operands inside a larger result. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

value op_pad(graph *g, value x, value fill, pad_attr padding) {
  tensor_type type = *type_of(g, x);
  int64_t rank = type.shape.n;
  if (!check_list(g, "the low padding", &padding.low, rank, -MAX_ELEMENTS) ||
      !check_list(g, "the high padding", &padding.high, rank, -MAX_ELEMENTS) ||
      !check_list(g, "the interior padding", &padding.interior, rank, 0))
    return NO_VALUE;
  if (!type_equal(type_of(g, fill), &(tensor_type){.element = type.element}))
    return graph_fail(g, "%s cannot be padded with %s", type_text(&type).s, type_text(type_of(g, fill)).s);

  /* The primitive only grows. Negative padding is a slice after it. */
  slice_attr kept = {dims_filled(rank, 0), type.shape, dims_filled(rank, 1)};
  for (int a = 0; a < rank; a++) {
    int64_t low = padding.low.at[a], high = padding.high.at[a];
    padding.low.at[a] = MAX(low, 0);
    padding.high.at[a] = MAX(high, 0);
    if (type.shape.at[a] <= 1) padding.interior.at[a] = 0;
    type.shape.at[a] =
        dilated_extent(type.shape.at[a], padding.interior.at[a] + 1) + MAX(low, 0) + MAX(high, 0);
    kept.start.at[a] = MAX(-low, 0);
    kept.limit.at[a] = type.shape.at[a] + MIN(high, 0);
  }
  if (!type_equal(&type, type_of(g, x)))
    x = add_op(g, OP_PAD, type, VALUES(x, fill), &padding, sizeof padding);
  return dims_all(&kept.start, 0) && dims_equal(&kept.limit, &type.shape) ? x : op_slice(g, x, kept);
}

value op_pad_zeros(graph *g, value x, pad_attr padding) {
  return op_pad(g, x, op_splat(g, (tensor_type){.element = element_of(g, x)}, 0), padding);
}

value op_concatenate(graph *g, values parts, int64_t axis) {
  if (parts.n == 0 || axis < 0 || axis >= shape_of(g, parts.at[0])->n)
    return graph_fail(g, "there is no axis %" G_GINT64_FORMAT " to concatenate along", axis);
  tensor_type type = *type_of(g, parts.at[0]);
  for (int i = 1; i < parts.n; i++) {
    tensor_type part = *type_of(g, parts.at[i]);
    part.shape.at[axis] = type.shape.at[axis];
    if (!type_equal(&part, &type))
      return graph_fail(g, "%s and %s cannot be concatenated along axis %d",
                        type_text(type_of(g, parts.at[0])).s, type_text(type_of(g, parts.at[i])).s,
                        (int)axis);
    type.shape.at[axis] += shape_of(g, parts.at[i])->at[axis];
  }
  return add_op(g, OP_CONCATENATE, type, parts, &axis, sizeof axis);
}

void run_pad(const graph *g, const node *n, const cell *const *in, cell *out) {
  const pad_attr *padding = n->attr;
  layout inside = layout_dense(&n->type.shape);
  for (int a = 0; a < inside.rank; a++) {
    inside.offset += padding->low.at[a] * inside.stride[a];
    inside.extent[a] = shape_of(g, n->in.at[0])->at[a];
    inside.stride[a] *= padding->interior.at[a] + 1;
  }
  layout_read_all((layout){.rank = 1, .extent = {n->count}}, in[1], out);
  layout_write_all(inside, out, in[0]);
}

void run_concatenate(const graph *g, const node *n, const cell *const *in, cell *out) {
  int axis = node_number(n);
  layout place = layout_dense(&n->type.shape);
  for (int i = 0; i < n->in.n; i++) {
    place.extent[axis] = shape_of(g, n->in.at[i])->at[axis];
    layout_write_all(place, out, in[i]);
    place.offset += place.extent[axis] * place.stride[axis];
  }
}
