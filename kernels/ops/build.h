/* Builders: each checks its operands against the op's shape rule and appends the op, or the primitives that
 * it stands for. On bad operands they fail the graph (see graph.h). */
#pragma once

#include "kernels/graph/compose.h"

/* constant.c */
/* `count` is 1 for a splat, or the number of elements. */
value op_constant(graph *g, tensor_type type, const cell *data, int64_t count);
value op_splat(graph *g, tensor_type type, double x);
/* A splat with the type of `like`. */
value op_like(graph *g, value like, double x);
value op_iota(graph *g, tensor_type type, int64_t axis);
/* Each element's row-major position, as i64. */
value op_positions(graph *g, dims shape);
/* Pseudo-random floats in (-1, 1), by row-major position and the salt alone. */
value op_noise(graph *g, tensor_type type, uint32_t salt);
/* Whether `v` is one constant everywhere, also through views, and if so which. */
bool constant_cell(const graph *g, value v, cell *c);
bool is_constant(const graph *g, value v, double x);

/* elementwise.c */
value op_unary(graph *g, opcode op, value x);
value op_binary(graph *g, opcode op, value a, value b);
value op_compare(graph *g, direction is, value a, value b);
value op_compare_as(graph *g, compare_attr how, value a, value b);
/* The predicate, and both bounds of a clamp, may be scalars. */
value op_select(graph *g, value predicate, value on_true, value on_false);
value op_clamp(graph *g, value low, value x, value high);
value op_convert(graph *g, value x, dtype to);
value op_bitcast(graph *g, value x, dtype to);
value op_jitter(graph *g, value x, value seed, jitter_attr how);

static inline value op_add(graph *g, value a, value b) { return op_binary(g, OP_ADD, a, b); }
static inline value op_sub(graph *g, value a, value b) { return op_binary(g, OP_SUBTRACT, a, b); }
static inline value op_mul(graph *g, value a, value b) { return op_binary(g, OP_MULTIPLY, a, b); }
static inline value op_div(graph *g, value a, value b) { return op_binary(g, OP_DIVIDE, a, b); }
static inline value op_neg(graph *g, value x) { return op_unary(g, OP_NEGATE, x); }
static inline value op_square(graph *g, value x) { return op_mul(g, x, x); }
static inline value op_scale(graph *g, value x, double c) { return op_mul(g, x, op_like(g, x, c)); }
static inline value op_shift(graph *g, value x, double c) { return op_add(g, x, op_like(g, x, c)); }
/* c - x, and c / x */
static inline value op_from(graph *g, double c, value x) { return op_sub(g, op_like(g, x, c), x); }
static inline value op_over(graph *g, double c, value x) { return op_div(g, op_like(g, x, c), x); }
/* x where the predicate holds, and zero elsewhere. */
static inline value op_mask(graph *g, value predicate, value x) {
  return op_select(g, predicate, x, op_like(g, x, 0));
}
static inline value op_compare_to(graph *g, direction is, value x, double c) {
  return op_compare(g, is, x, op_like(g, x, c));
}

/* view.c */
value op_reshape(graph *g, value x, dims shape);
static inline value op_flatten(graph *g, value x) { return op_reshape(g, x, DIMS(count_of(g, x))); }
/* Axis i of `x` becomes axis axes[i] of the result. */
value op_broadcast(graph *g, value x, dims shape, dims axes);
/* The inverse in shape of reducing `reduced` away. */
value op_unreduce(graph *g, value x, dims shape, dims reduced);
value op_transpose(graph *g, value x, dims permutation);
value op_slice(graph *g, value x, slice_attr range);
value op_slice_axis(graph *g, value x, int axis, int64_t start, int64_t limit);
value op_reverse(graph *g, value x, dims axes);

/* pad_concatenate.c */
value op_pad(graph *g, value x, value fill, pad_attr padding);
value op_pad_zeros(graph *g, value x, pad_attr padding);
value op_concatenate(graph *g, values parts, int64_t axis);

/* indexing.c */
value op_gather(graph *g, value x, value indices, index_attr how);
/* The slice sizes of `how` are read from the updates. */
value op_scatter(graph *g, value x, value indices, value updates, index_attr how);
/* The elements of `x` at these row-major positions, in the shape of `positions`. */
value op_take(graph *g, value x, value positions);
/* out[..., i, ...] = x[..., order[..., i, ...], ...] */
value op_take_along(graph *g, value x, value order, int axis);
value op_dynamic_slice(graph *g, value x, values starts, dims sizes);
value op_dynamic_update_slice(graph *g, value x, value update, values starts);
/* The indices as i64, each moved to the nearest start at which a slice of `x` fits. */
value op_clamp_starts(graph *g, value x, value indices, const index_attr *how);
/* For each update of a scatter, the element of `field` where it lands, or zero if it lands outside. */
value op_at_targets(graph *g, const node *scatter, value field);

/* dot.c, convolution.c */
value op_dot(graph *g, value a, value b, dot_attr axes);
/* The axes of one operand that are neither batched nor contracted. */
dims dot_free_axes(const dims *shape, const dot_attr *axes, int side);
/* Contracts one axis of each. */
value op_contract(graph *g, value a, int a_axis, value b, int b_axis);
/* Channels first, with unit strides, no padding and one group. */
conv_attr conv_defaults(int spatial_rank);
value op_convolution(graph *g, value x, value kernel, conv_attr how);

/* reduce.c */
value op_reduce(graph *g, opcode combine, value x, dims axes);
static inline value op_sum(graph *g, value x, dims axes) { return op_reduce(g, OP_ADD, x, axes); }
value op_reduce_all(graph *g, opcode combine, value x);
/* Whether reductions can have `op` as their combiner, and the value that it leaves unchanged. */
bool combiner_identity(opcode op, dtype element, cell *identity);

/* window.c */
/* Unit strides and no padding. */
window_attr window_defaults(dims extent, opcode combine);
bool window_result_shape(graph *g, const dims *input, const window_attr *window, dims *result);
value op_reduce_window(graph *g, value x, window_attr window);
/* The row-major position of the element that each window keeps; -1 for a window of padding alone. */
value op_window_pick(graph *g, value x, window_attr window);
/* Combines each element of `source` into the place that its window picks, starting from `initial`. */
value op_select_and_scatter(graph *g, value x, value source, value initial, window_attr window);

/* fold.c: reductions with any body, lowered to primitives. The body's trailing arguments are `captures`. */
typedef struct {
  const graph *body;
  values captures;
} reducer;
/* The op, if the body is that one op on its two arguments; otherwise OP_INVALID. */
opcode reducer_op(reducer r);
values op_fold(graph *g, values inputs, values initial, dims axes, reducer r);
values op_fold_window(graph *g, values inputs, values initial, window_attr window, dims input_dilation,
                      reducer r);

/* bits.c: booleans, 64 to a cell. */
value op_pack_bits(graph *g, value mask);
value op_unpack_bits(graph *g, value bits, dims shape);

/* control.c. The regions must belong to `g`; their captures end `operands`. */
/* The stable permutation that sorts `count` keys along an axis. The comparator takes each key twice. */
value op_sort_order(graph *g, values operands, int64_t axis, region comparator);
values op_while(graph *g, values operands, region condition, region body);
/* The first operand is the i32 branch number; one out of range takes the last branch. */
values op_case(graph *g, values operands, int count, const region *branches);

/* batch_norm.c */
value op_batch_norm_inference(graph *g, value x, value scale, value offset, value mean, value variance,
                              double epsilon, int64_t feature);
/* Returns the output, the mean and the variance. */
values op_batch_norm_training(graph *g, value x, value scale, value offset, double epsilon, int64_t feature);
/* Returns the gradients of x, the scale and the offset. */
values op_batch_norm_grad(graph *g, value x, value scale, value mean, value variance, value dy,
                          double epsilon, int64_t feature);
