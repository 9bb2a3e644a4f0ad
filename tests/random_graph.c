#include "tests/random_graph.h"

#include "kernels/ops/kernel.h"

#define ONE_OF(T, ...) ((T[]){__VA_ARGS__}[random_in(0, sizeof((T[]){__VA_ARGS__}) / sizeof(T) - 1)])

static value like(graph *g, value x) { return real_argument(g, *shape_of(g, x)); }
static value with_axes(graph *g, value x, int least) {
  dims shape = *shape_of(g, x);
  while (shape.n < least) dims_push(&shape, 1);
  return op_reshape(g, x, shape);
}

value make_smooth_unary(graph *g, value x) {
  return op_unary(g, ONE_OF(opcode, OP_NEGATE, OP_TANH, OP_SIN, OP_LOGISTIC, OP_ATAN, OP_ERF), x);
}

value make_binary(graph *g, value x) {
  opcode op = ONE_OF(opcode, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM);
  dims axes = random_axes(shape_of(g, x)->n);
  value other = op_broadcast(g, real_argument(g, dims_pick(shape_of(g, x), &axes)), *shape_of(g, x), axes);
  return random_in(0, 1) ? op_binary(g, op, x, other) : op_binary(g, op, other, x);
}

value make_select(graph *g, value x) {
  value predicate = op_compare(g, ONE_OF(direction, LT, LE, GT, GE), x, like(g, x));
  return op_select(g, predicate, op_unary(g, OP_ABS, op_shift(g, x, 0.3)), op_scale(g, x, 0.5));
}

value make_reshape(graph *g, value x) {
  dims shape = {};
  for (int64_t left = count_of(g, x), factor = 1; left != 1 && shape.n < 4; left /= MAX(factor, 1)) {
    for (factor = shape.n == 3 || left == 0 ? left : random_in(1, MIN(left, 6)); factor && left % factor;)
      factor--;
    dims_push(&shape, factor);
  }
  return op_reshape(g, x, shape);
}

value make_broadcast(graph *g, value x) {
  const dims *from = shape_of(g, x);
  dims places = random_permutation(MIN(from->n + random_in(0, 1), MAX(from->n, 4))),
       shape = dims_filled(places.n, 2), axes = {};
  for (int a = 0; a < from->n; a++) {
    dims_push(&axes, places.at[a]);
    shape.at[places.at[a]] = from->at[a] == 1 ? random_in(1, 2) : from->at[a];
  }
  return op_broadcast(g, x, shape, axes);
}

value make_transpose(graph *g, value x) { return op_transpose(g, x, random_permutation(shape_of(g, x)->n)); }
value make_reverse(graph *g, value x) { return op_reverse(g, x, random_axes(shape_of(g, x)->n)); }

value make_slice(graph *g, value x) {
  slice_attr range = {};
  for (int a = 0; a < shape_of(g, x)->n; a++) {
    int64_t extent = shape_of(g, x)->at[a];
    dims_push(&range.start, random_in(0, extent / 3));
    dims_push(&range.limit, extent - random_in(0, extent / 3));
    dims_push(&range.stride, random_in(1, 2));
  }
  return op_slice(g, x, range);
}

value make_pad(graph *g, value x) {
  pad_attr padding = {};
  for (int a = 0; a < shape_of(g, x)->n; a++) {
    dims_push(&padding.low, random_in(shape_of(g, x)->at[a] > 2 ? -1 : 0, 1));
    dims_push(&padding.high, random_in(shape_of(g, x)->at[a] > 2 ? -1 : 0, 1));
    dims_push(&padding.interior, random_in(0, 3) == 0);
  }
  return op_pad(g, x, real_argument(g, NO_DIMS), padding);
}

value make_concatenate(graph *g, value x) {
  x = with_axes(g, x, 1);
  dims shape = *shape_of(g, x);
  int64_t axis = random_in(0, shape.n - 1);
  shape.at[axis] = random_in(0, 2);
  return op_concatenate(g, VALUES(x, real_argument(g, shape), x), axis);
}

index_attr random_indexing(graph *g, const dims *operand, value *indices) {
  index_attr how = {.slice_sizes = *operand};
  dims shape = random_shape(0, 1, 3), order = random_permutation(operand->n);
  for (int a = 0; a < operand->n; a++) {
    int64_t kind = operand->at[a] ? random_in(0, 3) : 2;
    how.slice_sizes.at[a] = kind < 2 ? 1 : random_in(MIN(operand->at[a], 1), operand->at[a]);
    if (kind == 0)
      dims_push(&how.operand_batch_axes, a), dims_push(&how.index_batch_axes, shape.n),
          dims_push(&shape, operand->at[a]);
    if (kind == 1) dims_push(&how.collapsed_axes, a);
  }
  for (int a = 0; a < operand->n; a++)
    if (!dims_has(&how.operand_batch_axes, order.at[a]) && random_in(0, 3))
      dims_push(&how.index_map, order.at[a]);
  int64_t windows = operand->n - how.collapsed_axes.n - how.operand_batch_axes.n;
  dims places = random_permutation(windows + shape.n);
  for (int a = 0; a < places.n; a++)
    if (places.at[a] < windows) dims_push(&how.offset_axes, a);
  how.index_axis = (int)shape.n;
  if (random_in(0, 1) && how.index_map.n != 1) {
    how.index_axis = 0, shape = dims_join(DIMS(how.index_map.n), shape);
    for (int b = 0; b < how.index_batch_axes.n; b++) how.index_batch_axes.at[b]++;
  } else if (how.index_map.n != 1) {
    dims_push(&shape, how.index_map.n);
  }
  cell *cells = arena_array(g->memory, cell, dims_product(&shape));
  for (int64_t k = 0; k < dims_product(&shape); k++) cells[k].i = random_in(-1, 3);
  *indices = op_constant(g, (tensor_type){I32, shape}, cells, dims_product(&shape));
  return how;
}

value make_gather(graph *g, value x) {
  value indices = NO_VALUE;
  index_attr how = random_indexing(g, shape_of(g, x), &indices);
  return op_gather(g, x, indices, how);
}

value make_scatter(graph *g, value x) {
  value indices = NO_VALUE;
  index_attr how = random_indexing(g, shape_of(g, x), &indices);
  value updates = like(g, op_gather(g, x, indices, how));
  how.combine = ONE_OF(opcode, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM, OP_REPLACE);
  return op_scatter(g, x, indices, updates, how);
}

value make_dynamic_slice(graph *g, value x) {
  dims sizes = *shape_of(g, x);
  value starts[MAX_RANK];
  for (int a = 0; a < sizes.n; a++) {
    sizes.at[a] = random_in(MIN(sizes.at[a], 1), sizes.at[a]);
    starts[a] = op_splat(g, (tensor_type){.element = I32}, (double)random_in(-1, 4));
  }
  values at = {(int)sizes.n, starts};
  return random_in(0, 1) ? op_dynamic_slice(g, x, at, sizes)
                         : op_dynamic_update_slice(g, x, real_argument(g, sizes), at);
}

value make_dot(graph *g, value x) {
  dims order = random_permutation(shape_of(g, x)->n), shared = order, extra = random_shape(0, 1, 4);
  while (shared.n > 0 && random_in(0, 2) == 0) shared.at[--shared.n] = 0;
  dims logical = dims_join(dims_pick(shape_of(g, x), &shared), extra), places = random_permutation(logical.n),
       inverse = dims_inverse(&places);
  int side = (int)random_in(0, 1);
  dot_attr axes = {};
  for (int64_t i = 0, batches = random_in(0, shared.n); i < shared.n; i++) {
    dims *pair = i < batches ? axes.batch : axes.contract;
    dims_push(&pair[side], shared.at[i]);
    dims_push(&pair[1 - side], places.at[i]);
  }
  value other = real_argument(g, dims_pick(&logical, &inverse));
  return side ? op_dot(g, other, x, axes) : op_dot(g, x, other, axes);
}

static int64_t random_divisor(int64_t n) {
  int64_t divisor = random_in(1, MAX(n, 1));
  while (n % divisor) divisor--;
  return divisor;
}

conv_attr random_convolution(const dims *x, dims *weights) {
  conv_attr how = conv_defaults((int)x->n - 2);
  how.input_axes = random_permutation(x->n), how.kernel_axes = random_permutation(x->n),
  how.output_axes = random_permutation(x->n);
  dims input = dims_pick(x, &how.input_axes), inverse = dims_inverse(&how.kernel_axes);
  int64_t grouped = random_in(0, 2);
  if (grouped == 0) how.batch_groups = random_divisor(input.at[0]);
  if (grouped == 1) how.feature_groups = random_divisor(input.at[1]);
  dims filter =
      DIMS(how.batch_groups * how.feature_groups * random_in(1, 3), input.at[1] / how.feature_groups);
  for (int a = 0; a < x->n - 2; a++) {
    how.stride.at[a] = random_in(1, 3), how.input_dilation.at[a] = ONE_OF(int, 1, 1, 2, 3),
    how.kernel_dilation.at[a] = ONE_OF(int, 1, 1, 2, 3);
    dims_push(&filter, random_in(1, 4));
    how.low.at[a] = random_in(-1, 2);
    int64_t short_by = dilated_extent(filter.at[a + 2], how.kernel_dilation.at[a]) -
                       dilated_extent(input.at[a + 2], how.input_dilation.at[a]) - how.low.at[a];
    how.high.at[a] = MAX(short_by, -1) + random_in(0, 2);
  }
  *weights = dims_pick(&filter, &inverse);
  return how;
}

/* Some operands come transposed or padded with zeros, which the simplifier folds away. */
static value disguised(graph *g, dims shape, const dims *axes) {
  dims order = random_permutation(shape.n), inverse = dims_inverse(&order), none = dims_filled(shape.n, 0);
  pad_attr padding = {none, none, none};
  for (int a = 2; a < shape.n && random_in(0, 1); a++) {
    int64_t axis = axes->at[a];
    if (shape.at[axis] < 3) continue;
    padding.interior.at[axis] = 1,
    *(random_in(0, 1) ? &padding.low.at[axis] : &padding.high.at[axis]) = 1 - shape.at[axis] % 2;
    shape.at[axis] = (shape.at[axis] + 1) / 2;
  }
  return op_pad_zeros(g, op_transpose(g, real_argument(g, dims_pick(&shape, &order)), inverse), padding);
}

value make_convolution(graph *g, value x) {
  x = with_axes(g, x, 2);
  dims weights;
  conv_attr how = random_convolution(shape_of(g, x), &weights);
  return op_convolution(g, x, disguised(g, weights, &how.kernel_axes), how);
}

value make_reduce(graph *g, value x) {
  return op_reduce(g, count_of(g, x) ? ONE_OF(opcode, OP_ADD, OP_ADD, OP_MAXIMUM, OP_MINIMUM) : OP_ADD, x,
                   random_axes(shape_of(g, x)->n));
}

window_attr random_window(const dims *x, opcode combine, bool dilated) {
  window_attr window = window_defaults(*x, combine);
  for (int a = 0; a < x->n; a++) {
    int64_t extent = window.extent.at[a] = random_in(1, CLAMP(x->at[a], 1, 3));
    window.stride.at[a] = random_in(1, 2);
    window.dilation.at[a] = dilated ? random_in(1, 2) : 1;
    window.low.at[a] = random_in(0, extent - 1);
    window.high.at[a] = random_in(0, extent - 1) + (extent - 1) * (window.dilation.at[a] - 1);
  }
  return window;
}

value make_reduce_window(graph *g, value x) {
  opcode combine = ONE_OF(opcode, OP_ADD, OP_MAXIMUM, OP_MINIMUM);
  return op_reduce_window(g, x, random_window(shape_of(g, x), combine, combine == OP_ADD));
}

value make_select_and_scatter(graph *g, value x) {
  window_attr window = random_window(shape_of(g, x), OP_ADD, false);
  value source = op_reduce_window(g, x, window), choosing = like(g, x);
  window.keep = ONE_OF(direction, GE, GT, LE);
  return op_select_and_scatter(g, choosing, source, real_argument(g, NO_DIMS), window);
}

static graph *scalar_region(graph *g, opcode op) {
  graph *body = graph_new_region(g);
  value a = real_argument(body, NO_DIMS), b = real_argument(body, NO_DIMS);
  graph_return(body, VALUES(op == OP_COMPARE ? op_compare(body, LT, a, b) : op_binary(body, op, a, b)));
  return body;
}

value make_sort(graph *g, value x) {
  x = with_axes(g, x, 1);
  int axis = (int)random_in(0, shape_of(g, x)->n - 1);
  return op_take_along(
      g, x, op_sort_order(g, VALUES(like(g, x)), axis, (region){scalar_region(g, OP_COMPARE), 0}), axis);
}

value make_product(graph *g, value x) {
  reducer r = {scalar_region(g, OP_MULTIPLY), NO_VALUES};
  value initial = real_argument(g, NO_DIMS);
  if (random_in(0, 1)) return op_fold(g, VALUES(x), VALUES(initial), random_axes(shape_of(g, x)->n), r).at[0];
  return op_fold_window(g, VALUES(x), VALUES(initial), random_window(shape_of(g, x), OP_INVALID, true),
                        dims_filled(shape_of(g, x)->n, 1), r)
      .at[0];
}

void random_program(graph *g, value x, int length) {
  static op_maker *const makers[] = {make_smooth_unary,  make_smooth_unary, make_binary,      make_binary,
                                     make_binary,        make_select,       make_reshape,     make_reshape,
                                     make_broadcast,     make_transpose,    make_slice,       make_reverse,
                                     make_pad,           make_concatenate,  make_gather,      make_scatter,
                                     make_dynamic_slice, make_dot,          make_convolution, make_reduce,
                                     make_reduce_window, make_sort};
  int64_t most = MAX(4 * count_of(g, x), 200);
  value earlier = x;
  for (int i = 0; i < length; i++) {
    value next = makers[random_in(0, G_N_ELEMENTS(makers) - 1)](g, x);
    if (count_of(g, next) > most || shape_of(g, next)->n > 4) continue;
    if (count_of(g, next) == count_of(g, earlier) && random_in(0, 1))
      next = op_add(g, next, op_reshape(g, earlier, *shape_of(g, next)));
    if (random_in(0, 2) == 0) earlier = x;
    x = next;
  }
  graph_return(g, VALUES(x, op_unary(g, OP_COS, earlier)));
}
