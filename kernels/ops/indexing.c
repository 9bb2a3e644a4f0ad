/* The shape rules of gather and scatter, and the ops that are special cases of them. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

static bool sorted_axes(const dims *axes, int64_t rank) {
  return dims_are_axes(axes, rank) && dims_ascend(axes);
}

/* The operand's axes that appear in the slices. */
static dims window_axes(const dims *operand, const index_attr *how) {
  dims dropped = dims_join(how->collapsed_axes, how->operand_batch_axes);
  return dims_others(operand->n, &dropped);
}

static bool check_numbering(graph *g, const dims *operand, value indices, const index_attr *how) {
  const dims *index = shape_of(g, indices);
  dims dropped = dims_join(how->collapsed_axes, how->operand_batch_axes);
  dims mapped = dims_join(how->index_map, how->operand_batch_axes);
  if (is_float(g, indices) || element_of(g, indices) == I1) return graph_fail(g, "indices must be integers");
  if (how->index_axis < 0 || how->index_axis > index->n)
    return graph_fail(g, "index_vector_dim is out of range");
  if (how->index_map.n != (how->index_axis < index->n ? index->at[how->index_axis] : 1))
    return graph_fail(g, "the index map %s does not have an entry for each index",
                      dims_text(&how->index_map).s);
  if (!dims_are_axes(&dropped, operand->n) || !dims_are_axes(&mapped, operand->n) ||
      !dims_ascend(&how->collapsed_axes) || !dims_ascend(&how->operand_batch_axes) ||
      dropped.n + how->offset_axes.n != operand->n ||
      !sorted_axes(&how->offset_axes, how->offset_axes.n + index->n - (how->index_axis < index->n)))
    return graph_fail(g, "the dimension numbers do not fit an operand of shape %s", dims_text(operand).s);
  if (!dims_are_axes(&how->index_batch_axes, index->n) || dims_has(&how->index_batch_axes, how->index_axis))
    return graph_fail(g, "the batching dimensions do not fit indices of shape %s", dims_text(index).s);
  dims left = dims_pick(operand, &how->operand_batch_axes), right = dims_pick(index, &how->index_batch_axes);
  return dims_equal(&left, &right) ||
         graph_fail(g, "the batch extents differ: %s and %s", dims_text(&left).s, dims_text(&right).s);
}

static bool slices_shape(graph *g, const dims *operand, const dims *index, const index_attr *how,
                         dims *shape) {
  if (!check_list(g, "the slice size", &how->slice_sizes, operand->n, 0)) return false;
  dims window = window_axes(operand, how);
  for (int a = 0; a < operand->n; a++)
    if (how->slice_sizes.at[a] > (dims_has(&window, a) ? operand->at[a] : MIN(operand->at[a], 1)))
      return graph_fail(g, "slices of %s do not fit %s", dims_text(&how->slice_sizes).s,
                        dims_text(operand).s);
  dims batch = dims_others(index->n, &DIMS(how->index_axis));
  *shape = NO_DIMS;
  for (int a = 0, w = 0, b = 0; a < window.n + batch.n; a++)
    dims_push(shape, dims_has(&how->offset_axes, a) ? how->slice_sizes.at[window.at[w++]]
                                                    : index->at[batch.at[b++]]);
  return true;
}

value op_gather(graph *g, value x, value indices, index_attr how) {
  tensor_type type = {.element = element_of(g, x)};
  how.combine = OP_INVALID, how.unique = how.inside = false;
  if (!check_numbering(g, shape_of(g, x), indices, &how) ||
      !slices_shape(g, shape_of(g, x), shape_of(g, indices), &how, &type.shape))
    return NO_VALUE;
  if (dims_product(&how.slice_sizes) == 0) return op_splat(g, type, 0);
  return add_op(g, OP_GATHER, type, VALUES(x, indices), &how, sizeof how);
}

value op_scatter(graph *g, value x, value indices, value updates, index_attr how) {
  const dims *operand = shape_of(g, x);
  if (!check_numbering(g, operand, indices, &how)) return NO_VALUE;
  dims window = window_axes(operand, &how);
  how.slice_sizes = *operand;
  for (int a = 0; a < operand->n; a++) {
    int w = dims_find(&window, a);
    how.slice_sizes.at[a] = w >= 0 ? shape_of(g, updates)->at[how.offset_axes.at[w]] : MIN(operand->at[a], 1);
  }
  tensor_type expected = {.element = element_of(g, x)};
  if (!slices_shape(g, operand, shape_of(g, indices), &how, &expected.shape)) return NO_VALUE;
  if (!type_equal(&expected, type_of(g, updates)))
    return graph_fail(g, "the updates are %s, where the indices call for %s",
                      type_text(type_of(g, updates)).s, type_text(&expected).s);
  return add_op(g, OP_SCATTER, *type_of(g, x), VALUES(x, indices, updates), &how, sizeof how);
}

value op_take(graph *g, value x, value positions) {
  return op_gather(g, op_flatten(g, x), positions,
                   (index_attr){.collapsed_axes = DIMS(0),
                                .index_map = DIMS(0),
                                .slice_sizes = DIMS(MIN(count_of(g, x), 1)),
                                .index_axis = (int)shape_of(g, positions)->n});
}

value op_take_along(graph *g, value x, value order, int axis) {
  int64_t rank = shape_of(g, x)->n;
  dims others = dims_others(rank, &DIMS(axis));
  return op_gather(g, x, order,
                   (index_attr){.collapsed_axes = DIMS(axis),
                                .operand_batch_axes = others,
                                .index_batch_axes = others,
                                .index_map = DIMS(axis),
                                .slice_sizes = dims_filled(rank, count_of(g, x) > 0),
                                .index_axis = (int)rank});
}

/* A tensor like `indices`, as i64, whose index vectors are all `vector`. */
static value index_vectors(graph *g, value indices, const index_attr *how, dims vector) {
  cell entries[MAX_RANK];
  for (int i = 0; i < vector.n; i++) entries[i].i = vector.at[i];
  tensor_type type = {I64, *shape_of(g, indices)};
  if (vector.n == 1) return op_constant(g, type, entries, 1);
  value one = op_constant(g, (tensor_type){I64, DIMS(vector.n)}, entries, vector.n);
  return op_broadcast(g, one, type.shape, DIMS(how->index_axis));
}

value op_clamp_starts(graph *g, value x, value indices, const index_attr *how) {
  dims last = dims_pick(shape_of(g, x), &how->index_map);
  for (int i = 0; i < last.n; i++) last.at[i] -= how->slice_sizes.at[how->index_map.at[i]];
  if (element_of(g, indices) == U64)
    indices = op_binary(g, OP_MINIMUM, indices, op_like(g, indices, MAX_ELEMENTS));
  value wide = op_convert(g, indices, I64);
  return op_clamp(g, op_like(g, wide, 0), wide, index_vectors(g, indices, how, last));
}

/* A gather would move a slice that sticks out, so `field` gets a margin as wide as a slice. */
value op_at_targets(graph *g, const node *scatter, value field) {
  const index_attr *how = scatter->attr;
  if (how->inside) return op_gather(g, field, scatter->in.at[1], *how);
  dims margin = dims_filled(how->slice_sizes.n, 0), none = margin;
  for (int i = 0; i < how->index_map.n; i++)
    margin.at[how->index_map.at[i]] = how->slice_sizes.at[how->index_map.at[i]];
  value indices = op_convert(g, scatter->in.at[1], I64);
  value shifted = op_add(g, indices, index_vectors(g, indices, how, dims_pick(&margin, &how->index_map)));
  return op_gather(g, op_pad_zeros(g, field, (pad_attr){margin, margin, none}), shifted, *how);
}

/* One slice, whose start on every axis comes from a scalar. */
static value start_vector(graph *g, value x, values starts, dims sizes, index_attr *how) {
  int64_t rank = shape_of(g, x)->n;
  *how = (index_attr){
      .offset_axes = dims_range(0, rank), .index_map = dims_range(0, rank), .slice_sizes = sizes};
  if (starts.n != rank || sizes.n != rank)
    return graph_fail(g, "a slice of %s needs %d starts and sizes", type_text(type_of(g, x)).s, (int)rank);
  if (rank == 0) return op_splat(g, (tensor_type){I64, DIMS(0)}, 0);
  value entries[MAX_RANK];
  for (int a = 0; a < rank; a++) {
    if (shape_of(g, starts.at[a])->n > 0 || is_float(g, starts.at[a]))
      return graph_fail(g, "a start index is %s, not an integer scalar",
                        type_text(type_of(g, starts.at[a])).s);
    entries[a] = op_flatten(g, starts.at[a]);
  }
  return op_concatenate(g, (values){starts.n, entries}, 0);
}

value op_dynamic_slice(graph *g, value x, values starts, dims sizes) {
  index_attr how;
  value start = start_vector(g, x, starts, sizes, &how);
  return op_gather(g, x, start, how);
}

value op_dynamic_update_slice(graph *g, value x, value update, values starts) {
  index_attr how;
  value start = start_vector(g, x, starts, *shape_of(g, update), &how);
  how.combine = OP_REPLACE, how.inside = true;
  return op_scatter(g, x, op_clamp_starts(g, x, start, &how), update, how);
}
