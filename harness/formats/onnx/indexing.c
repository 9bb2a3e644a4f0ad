/* Ops that pick or place elements by position. */
#include "harness/formats/onnx/site.h"

#include "kernels/transform/fold_constant.h"

/* Input 1 as indices from 0. `extents` has one bound for all, or one per position along the last axis.
 * Constant indices must be in range; others are vetted when the model is run. */
static value indices_within(onnx_site *s, dims extents) {
  graph *g = s->g;
  if (is_float(g, s->in[1])) return graph_fail(g, "the indices must be integers");
  value index = op_convert(g, s->in[1], I64);
  const cell *known = fold_constant(g, index, nullptr);
  bool negative = !known;
  for (int64_t k = 0; known && k < count_of(g, index); k++) {
    int64_t extent = extents.at[k % extents.n];
    if (known[k].i < -extent || known[k].i >= extent)
      return graph_fail(g, "the index %" G_GINT64_FORMAT " is outside an axis of %" G_GINT64_FORMAT,
                        known[k].i, extent);
    negative |= known[k].i < 0;
  }
  if (!negative) return index;
  value bounds = extents.n == 1 ? op_like(g, index, (double)extents.at[0])
                                : op_expand(g, onnx_vector(g, extents), *shape_of(g, index));
  index = op_select(g, op_compare_to(g, LT, index, 0), op_add(g, index, bounds), index);
  if (!known) onnx_vet_indices(s, index, bounds);
  return index;
}

static value gather(onnx_site *s) {
  int axis = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(s, 0));
  return op_take_slices(s->g, s->in[0], indices_within(s, DIMS(onnx_shape(s, 0)->at[axis])), axis);
}

/* `x` has the shape of input 0. Along the other axes, the indices may cover only its start. */
static value elements_of(onnx_site *s, value x) {
  dims covered = *onnx_shape(s, 1), rank_zeros = dims_filled(covered.n, 0);
  int axis = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(s, 0));
  if (covered.n != onnx_rank(s, 0)) return graph_fail(s->g, "the indices must have the rank of the data");
  covered.at[axis] = onnx_shape(s, 0)->at[axis];
  x = op_slice(s->g, x, (slice_attr){rank_zeros, covered, dims_filled(covered.n, 1)});
  return op_take_along(s->g, x, indices_within(s, DIMS(covered.at[axis])), axis);
}

static value slices_of(onnx_site *s, value x) {
  const dims *data = onnx_shape(s, 0), *index = onnx_shape(s, 1);
  int64_t batch = onnx_int(s, "batch_dims", 0), depth = index->n ? index->at[index->n - 1] : 0;
  if (batch < 0 || batch >= index->n || depth < 1 || batch + depth > data->n)
    return graph_fail(s->g, "indices of shape %s do not fit %s", dims_text(index).s, dims_text(data).s);
  int64_t used = batch + depth;
  dims indexed = dims_range(batch, used), batches = dims_range(0, batch), sizes = *data;
  for (int a = 0; a < used; a++) sizes.at[a] = MIN(sizes.at[a], 1);
  index_attr how = {dims_range(index->n - 1, index->n - 1 + data->n - used),
                    indexed,
                    batches,
                    batches,
                    indexed,
                    sizes,
                    (int)index->n - 1};
  return op_gather(s->g, x, indices_within(s, dims_pick(data, &indexed)), how);
}

static value gather_by(onnx_site *s, value x) {
  return s->rule->variant ? slices_of(s, x) : elements_of(s, x);
}
static value gather_many(onnx_site *s) { return gather_by(s, s->in[0]); }

/* Each update lands where the matching gather would read. */
static value scatter(onnx_site *s) {
  static const opcode combiners[] = {OP_REPLACE, OP_ADD, OP_MULTIPLY, OP_MAXIMUM, OP_MINIMUM};
  graph *g = s->g;
  value targets = gather_by(s, op_positions(g, *onnx_shape(s, 0)));
  index_attr how = {.collapsed_axes = DIMS(0),
                    .index_map = DIMS(0),
                    .index_axis = (int)shape_of(g, targets)->n,
                    .combine = combiners[ONNX_CHOICE(s, "reduction", "none", "add", "mul", "max", "min")]};
  return op_reshape(g, op_scatter(g, op_flatten(g, s->in[0]), targets, s->in[2], how), *onnx_shape(s, 0));
}

static value slice(onnx_site *s) {
  graph *g = s->g;
  const dims *from = onnx_shape(s, 0);
  integers starts = onnx_moved_ints(s, "starts", 1, 10), ends = onnx_moved_ints(s, "ends", 2, 10);
  integers listed = onnx_moved_ints(s, "axes", 3, 10), steps = onnx_static_ints(s, 4);
  dims axes = listed.at ? onnx_axes(s, listed, from->n) : dims_range(0, MIN(starts.n, from->n)),
       reversed = {};
  if (!starts.at || starts.n != axes.n || ends.n != axes.n || (steps.at && steps.n != axes.n))
    return graph_fail(g, "there must be a start, an end and any step for each sliced axis");
  slice_attr range = {dims_filled(from->n, 0), *from, dims_filled(from->n, 1)};
  for (int i = 0; i < axes.n; i++) {
    int64_t a = axes.at[i], n = from->at[a],
            step = steps.at ? CLAMP(steps.at[i], -MAX_ELEMENTS, MAX_ELEMENTS) : 1;
    if (step == 0) return graph_fail(g, "a step is 0");
    if (n == 0) continue;
    /* A backward slice is a forward one of the reversed axis. */
    if (step < 0) dims_push(&reversed, a);
    range.start.at[a] =
        step > 0 ? onnx_bound(starts.at[i], n, 0, n) : n - 1 - onnx_bound(starts.at[i], n, 0, n - 1);
    int64_t limit = step > 0 ? onnx_bound(ends.at[i], n, 0, n) : n - 1 - onnx_bound(ends.at[i], n, -1, n - 1);
    range.limit.at[a] = MAX(limit, range.start.at[a]);
    range.stride.at[a] = ABS(step);
  }
  return op_slice(g, reversed.n ? op_reverse(g, s->in[0], reversed) : s->in[0], range);
}

typedef enum { CONSTANT, REFLECT, EDGE, WRAP } pad_mode;

static value pad_with_copies(graph *g, value x, int axis, int64_t low, int64_t high, pad_mode mode) {
  int64_t n = shape_of(g, x)->at[axis];
  if (n == 0) return graph_fail(g, "an empty axis has nothing to be padded with");
  value at = op_shift(g, op_positions(g, DIMS(low + n + high)), (double)-low);
  if (mode == EDGE || n == 1)
    return op_take_slices(g, x, op_clamp(g, op_like(g, at, 0), at, op_like(g, at, (double)n - 1)), axis);
  int64_t period = mode == WRAP ? n : 2 * (n - 1), whole_periods = (low / period + 1) * period;
  at = op_binary(g, OP_REMAINDER, op_shift(g, at, (double)whole_periods), op_like(g, at, (double)period));
  return op_take_slices(
      g, x, mode == WRAP ? at : op_binary(g, OP_MINIMUM, at, op_from(g, (double)period, at)), axis);
}

static value pad(onnx_site *s) {
  graph *g = s->g;
  int64_t rank = onnx_rank(s, 0);
  pad_mode mode = (pad_mode)ONNX_CHOICE(s, "mode", "constant", "reflect", "edge", "wrap");
  dims axes = s->in[3] ? onnx_axes(s, onnx_static_ints(s, 3), rank) : dims_range(0, rank), low, high;
  onnx_margins(s, onnx_moved_ints(s, "pads", 1, 11), axes.n, &low, &high);
  pad_attr padding = {dims_filled(rank, 0), dims_filled(rank, 0), dims_filled(rank, 0)};
  for (int i = 0; i < axes.n; i++) {
    padding.low.at[axes.at[i]] = mode == CONSTANT ? low.at[i] : MIN(low.at[i], 0);
    padding.high.at[axes.at[i]] = mode == CONSTANT ? high.at[i] : MIN(high.at[i], 0);
  }
  value fill = s->in[2]
                   ? onnx_scalar(s, 2)
                   : op_splat(g, (tensor_type){.element = element_of(g, s->in[0])}, onnx_real(s, "value", 0));
  value x = op_pad(g, s->in[0], fill, padding);
  for (int i = 0; mode != CONSTANT && i < axes.n; i++)
    if (low.at[i] > 0 || high.at[i] > 0)
      x = pad_with_copies(g, x, (int)axes.at[i], MAX(low.at[i], 0), MAX(high.at[i], 0), mode);
  return x;
}

static value triangle(onnx_site *s) {
  graph *g = s->g;
  if (!onnx_needs_rank(s, 2)) return NO_VALUE;
  tensor_type counting = {I64, *onnx_shape(s, 0)};
  value diagonal =
      op_sub(g, op_iota(g, counting, counting.shape.n - 1), op_iota(g, counting, counting.shape.n - 2));
  value first = s->in[1] ? op_expand(g, onnx_scalar(s, 1), counting.shape) : op_like(g, diagonal, 0);
  return op_mask(g, op_compare(g, onnx_int(s, "upper", 1) ? GE : LE, diagonal, first), s->in[0]);
}

static value one_hot(onnx_site *s) {
  graph *g = s->g;
  const dims *from = onnx_shape(s, 0);
  int64_t depth = cell_from_real(I32, onnx_static_number(s, 1, 0)).i;
  int axis = onnx_axis(s, onnx_int(s, "axis", -1), from->n + 1);
  dims to = dims_join(dims_join(dims_part(from, 0, axis), DIMS(depth)), dims_part(from, axis, from->n));
  value classes = op_iota(g, (tensor_type){I64, to}, axis), index = op_convert(g, s->in[0], I64), choices[2];
  index = op_select(g, op_compare_to(g, LT, index, 0), op_shift(g, index, (double)depth), index);
  value pair = op_reshape(g, s->in[2], DIMS(2));
  for (int k = 0; k < 2; k++)
    choices[k] = op_broadcast(g, op_slice_axis(g, pair, 0, k, k + 1), to, DIMS(axis));
  return op_select(g, op_compare(g, EQ, classes, op_unreduce(g, index, to, DIMS(axis))), choices[1],
                   choices[0]);
}

// clang-format off
const onnx_rule onnx_index_rules[] = {
    {"Gather", 1, 2, 2, gather},                       {"Slice", 1, 1, 5, slice},
    {"GatherElements", 11, 2, 2, gather_many, false},  {"GatherND", 11, 2, 2, gather_many, true},
    {"ScatterElements", 11, 3, 3, scatter, false},     {"ScatterND", 11, 3, 3, scatter, true},
    {"Pad", 2, 1, 4, pad},                             {"Trilu", 14, 1, 2, triangle},
    {"OneHot", 11, 3, 3, one_hot},                     {"Resize", 11, 1, 4, onnx_resize},
    {nullptr},
};
// clang-format on
