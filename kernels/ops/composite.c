#include "kernels/ops/composite.h"

#include <math.h>

dims broadcast_shapes(graph *g, dims a, dims b) {
  if (a.n < b.n) return broadcast_shapes(g, b, a);
  dims both = a;
  for (int i = 0; i < b.n; i++) {
    int64_t *extent = &both.at[a.n - b.n + i];
    if (*extent == 1) *extent = b.at[i];
    if (b.at[i] != 1 && b.at[i] != *extent)
      graph_fail(g, "the shapes %s and %s do not broadcast", dims_text(&a).s, dims_text(&b).s);
  }
  return both;
}

value op_expand(graph *g, value x, dims shape) {
  const dims *from = shape_of(g, x);
  if (from->n > shape.n)
    return graph_fail(g, "%s cannot be broadcast to %s", type_text(type_of(g, x)).s, dims_text(&shape).s);
  return dims_equal(from, &shape) ? x : op_broadcast(g, x, shape, dims_range(shape.n - from->n, shape.n));
}

value op_along_axis(graph *g, value vector, value like, int64_t axis) {
  const dims *shape = shape_of(g, like);
  if (axis >= shape->n || !dims_equal(shape_of(g, vector), &DIMS(shape->at[axis])))
    return graph_fail(g, "%s does not have one entry for each position along axis %d of %s",
                      type_text(type_of(g, vector)).s, (int)axis, type_text(type_of(g, like)).s);
  return op_broadcast(g, vector, *shape, DIMS(axis));
}

value op_keep_axes(graph *g, value reduced, dims shape, dims axes) {
  for (int a = 0; a < shape.n; a++)
    if (dims_has(&axes, a)) shape.at[a] = 1;
  return op_reshape(g, reduced, shape);
}

value op_take_slices(graph *g, value x, value indices, int axis) {
  dims sizes = *shape_of(g, x);
  int64_t depth = shape_of(g, indices)->n;
  if (sizes.n - 1 + depth > MAX_RANK) return graph_fail(g, "a tensor has more than %d axes", MAX_RANK);
  sizes.at[axis] = MIN(sizes.at[axis], 1);
  dims offsets = dims_join(dims_range(0, axis), dims_range(axis + depth, sizes.n - 1 + depth));
  return op_gather(g, x, indices,
                   (index_attr){offsets, DIMS(axis), .index_map = DIMS(axis), .slice_sizes = sizes,
                                .index_axis = (int)depth});
}

value op_matmul(graph *g, value a, value b) {
  dims shapes[2] = {*shape_of(g, a), *shape_of(g, b)};
  if (shapes[0].n == 0 || shapes[1].n == 0) return graph_fail(g, "a matrix product does not take scalars");
  if (shapes[0].n == 1 || shapes[1].n <= 2)
    return op_contract(g, a, (int)shapes[0].n - 1, b, (int)MAX(shapes[1].n - 2, 0));
  dims batches[2], matrices[2];
  for (int side = 0; side < 2; side++) {
    int64_t rank = shapes[side].n;
    batches[side] = dims_part(&shapes[side], 0, rank - 2);
    matrices[side] = dims_part(&shapes[side], rank - 2, rank);
  }
  dims batch = broadcast_shapes(g, batches[0], batches[1]), axes = dims_range(0, batch.n);
  a = op_expand(g, a, dims_join(batch, matrices[0]));
  b = op_expand(g, b, dims_join(batch, matrices[1]));
  return op_dot(g, a, b, (dot_attr){{axes, axes}, {DIMS(batch.n + 1), DIMS(batch.n)}});
}

value op_mean(graph *g, value x, dims axes) {
  value sum = op_sum(g, x, axes);
  if (!sum || axes.n == 0) return sum;
  dims extents = dims_pick(shape_of(g, x), &axes);
  return op_div(g, sum, op_like(g, sum, (double)dims_product(&extents)));
}

/* A constant has the value of its declared type. */
static value declared(graph *g, value like, double x) {
  return op_like(g, like, is_float(g, like) ? dtype_round(element_of(g, like), x) : x);
}

values op_standardize(graph *g, value x, dims axes, double epsilon) {
  dims shape = *shape_of(g, x);
  value mean = op_mean(g, x, axes), centred = op_sub(g, x, op_unreduce(g, mean, shape, axes));
  value variance = op_mean(g, op_square(g, centred), axes);
  value inverse = op_unary(g, OP_RSQRT, op_add(g, variance, declared(g, variance, epsilon)));
  value y = op_mul(g, centred, op_unreduce(g, inverse, shape, axes));
  return values_append(g, VALUES(y, mean, inverse), NO_VALUES);
}

value op_exponent_shift(graph *g, value x, dims axes) {
  return op_unary(g, OP_STOP_GRADIENT, op_reduce(g, OP_MAXIMUM, x, axes));
}

static value shifted(graph *g, value x, dims axes) {
  return op_sub(g, x, op_unreduce(g, op_exponent_shift(g, x, axes), *shape_of(g, x), axes));
}

value op_softmax(graph *g, value x, dims axes) {
  value e = op_unary(g, OP_EXP, shifted(g, x, axes));
  return op_div(g, e, op_unreduce(g, op_sum(g, e, axes), *shape_of(g, x), axes));
}

value op_log_softmax(graph *g, value x, dims axes) {
  value z = shifted(g, x, axes), total = op_sum(g, op_unary(g, OP_EXP, z), axes);
  return op_sub(g, z, op_unreduce(g, op_unary(g, OP_LOG, total), *shape_of(g, x), axes));
}

/* max(x, 0) + log(1 + exp(-|x|)), with one decision for both terms, so that the slope at 0 is 1/2. */
value op_softplus(graph *g, value x) {
  value positive = op_compare_to(g, GT, x, 0), ramp = op_mask(g, positive, x);
  value decay = op_unary(g, OP_EXP, op_select(g, positive, op_neg(g, x), x));
  return op_add(g, ramp, op_unary(g, OP_LOG1P, decay));
}

value op_gelu(graph *g, value x, bool tanh_form) {
  value odd = NO_VALUE;
  if (tanh_form) {
    value cube = op_mul(g, op_square(g, x), x),
          inner = op_add(g, x, op_mul(g, cube, declared(g, x, 0.044715)));
    odd = op_unary(g, OP_TANH, op_mul(g, inner, declared(g, x, sqrt(M_2_PI))));
  } else {
    odd = op_unary(g, OP_ERF, op_mul(g, x, declared(g, x, M_SQRT1_2)));
  }
  return op_scale(g, op_mul(g, x, op_shift(g, odd, 1)), 0.5);
}

conv_attr conv_sliding(const window_attr *window, int64_t groups) {
  conv_attr how = conv_defaults((int)window->extent.n);
  how.stride = window->stride, how.kernel_dilation = window->dilation;
  how.low = window->low, how.high = window->high;
  how.feature_groups = groups;
  return how;
}

window_attr window_over_trailing(int64_t rank, window_attr w) {
  dims ones = dims_filled(rank - w.extent.n, 1), zeros = dims_filled(ones.n, 0);
  w.extent = dims_join(ones, w.extent), w.stride = dims_join(ones, w.stride);
  w.dilation = dims_join(ones, w.dilation);
  w.low = dims_join(zeros, w.low), w.high = dims_join(zeros, w.high);
  return w;
}

value op_window_mean(graph *g, value x, window_attr window) {
  window.combine = OP_ADD;
  value sum = op_reduce_window(g, x, window);
  return sum ? op_div(g, sum, op_like(g, sum, (double)dims_product(&window.extent))) : NO_VALUE;
}
