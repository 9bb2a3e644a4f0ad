/* Ops that move elements. Each is linear, and its rule moves the cotangent back. */
#include "oracles/reverse/rules.h"

#include "kernels/ops/kernel.h"

static value derive_broadcast(graph *g, const node *n, value dy) {
  const dims *axes = n->attr, *from = shape_of(g, n->in.at[0]);
  dims kept = {}, order = {};
  for (int a = 0; a < axes->n; a++)
    if (from->at[a] != 1) dims_push(&kept, axes->at[a]);
  dims summed = dims_others(n->type.shape.n, &kept), ascending = dims_others(n->type.shape.n, &summed);
  for (int a = 0; a < kept.n; a++) dims_push(&order, dims_find(&ascending, kept.at[a]));
  value total = op_sum(g, dy, summed);
  if (!dims_ascend(&order)) total = op_transpose(g, total, order);
  return dims_equal(shape_of(g, total), from) ? total : op_reshape(g, total, *from);
}

static value derive_slice(graph *g, const node *n, value dy) {
  const slice_attr *range = n->attr;
  pad_attr padding = {range->start, *shape_of(g, n->in.at[0]), range->stride};
  for (int a = 0; a < padding.low.n; a++) {
    padding.high.at[a] -= range->start.at[a] + dilated_extent(n->type.shape.at[a], range->stride.at[a]);
    padding.interior.at[a]--;
  }
  return op_pad_zeros(g, dy, padding);
}

value derive_view(graph *g, const node *n, int k, value dy) {
  switch (n->op) {
  case OP_RESHAPE: return op_reshape(g, dy, *shape_of(g, n->in.at[0]));
  case OP_BROADCAST: return derive_broadcast(g, n, dy);
  case OP_TRANSPOSE: return op_transpose(g, dy, dims_inverse(n->attr));
  case OP_SLICE: return derive_slice(g, n, dy);
  default: return op_reverse(g, dy, *(const dims *)n->attr);
  }
}

value derive_pad(graph *g, const node *n, int k, value dy) {
  const pad_attr *padding = n->attr;
  if (k == 1) {
    value outside = op_pad(g, op_like(g, n->in.at[0], 0), op_like(g, n->in.at[1], 1), *padding);
    return op_reduce_all(g, OP_ADD, op_mul(g, dy, outside));
  }
  slice_attr inside = {padding->low, n->type.shape, padding->interior};
  for (int a = 0; a < inside.start.n; a++) {
    inside.limit.at[a] -= padding->high.at[a];
    inside.stride.at[a]++;
  }
  return op_slice(g, dy, inside);
}

value derive_concatenate(graph *g, const node *n, int k, value dy) {
  int axis = node_number(n);
  int64_t start = 0;
  for (int i = 0; i < k; i++) start += shape_of(g, n->in.at[i])->at[axis];
  return op_slice_axis(g, dy, axis, start, start + shape_of(g, n->in.at[k])->at[axis]);
}

value derive_gather(graph *g, const node *n, int k, value dy) {
  index_attr how = *(const index_attr *)n->attr;
  value x = n->in.at[0];
  how.combine = OP_ADD, how.inside = true;
  return op_scatter(g, op_like(g, x, 0), op_clamp_starts(g, x, n->in.at[1], &how), dy, how);
}

static value scatter_like(graph *g, const node *scatter, opcode combine, value into, value updates) {
  index_attr how = *(const index_attr *)scatter->attr;
  how.combine = combine;
  return op_scatter(g, into, scatter->in.at[1], updates, how);
}

/* Of several updates to one place, only the one that stays gets the cotangent. Numbers tell them apart. */
static value derive_overwrite(graph *g, const node *n, int k, value dy) {
  value updates = n->in.at[2];
  if (k == 0) return scatter_like(g, n, OP_REPLACE, dy, op_like(g, updates, 0));
  value arriving = op_at_targets(g, n, dy);
  if (count_of(g, updates) == dims_product(&((const index_attr *)n->attr)->slice_sizes)) return arriving;
  value numbers = op_positions(g, *shape_of(g, updates));
  value staying = scatter_like(g, n, OP_REPLACE, op_splat(g, (tensor_type){I64, n->type.shape}, 0), numbers);
  return op_mask(g, op_compare(g, EQ, op_at_targets(g, n, staying), numbers), arriving);
}

static value ones_where(graph *g, value predicate, value like) {
  return op_convert(g, predicate, element_of(g, like));
}

/* Everything that equals the extreme shares the cotangent. */
static value derive_extreme(graph *g, const node *n, int k, value dy) {
  value x = n->in.at[0], updates = n->in.at[2];
  value wins[2] = {op_compare(g, EQ, x, n->id), op_compare(g, EQ, updates, op_at_targets(g, n, n->id))};
  value share =
      op_div(g, dy, scatter_like(g, n, OP_ADD, ones_where(g, wins[0], x), ones_where(g, wins[1], x)));
  return k == 0 ? op_mask(g, wins[0], share) : op_mask(g, wins[1], op_at_targets(g, n, share));
}

/* The product of the other updates is found without dividing by zero: zeros are counted apart. */
static value derive_product(graph *g, const node *n, int k, value dy) {
  value x = n->in.at[0], updates = n->in.at[2];
  if (k == 0) return scatter_like(g, n, OP_MULTIPLY, dy, updates);
  value is_zero = op_compare_to(g, EQ, updates, 0), own_zero = ones_where(g, is_zero, x);
  value nonzero = op_select(g, is_zero, op_like(g, updates, 1), updates);
  value others =
      op_div(g, op_at_targets(g, n, scatter_like(g, n, OP_MULTIPLY, op_mul(g, dy, x), nonzero)), nonzero);
  value zeros = op_at_targets(g, n, scatter_like(g, n, OP_ADD, op_like(g, x, 0), own_zero));
  return op_mask(g, op_compare(g, EQ, zeros, own_zero), others);
}

value derive_scatter(graph *g, const node *n, int k, value dy) {
  opcode combine = ((const index_attr *)n->attr)->combine;
  if (count_of(g, n->in.at[2]) == 0) return dy;
  switch (combine) {
  case OP_ADD: return k == 0 ? dy : op_at_targets(g, n, dy);
  case OP_SUBTRACT: return k == 0 ? dy : op_neg(g, op_at_targets(g, n, dy));
  case OP_REPLACE: return derive_overwrite(g, n, k, dy);
  case OP_MAXIMUM:
  case OP_MINIMUM: return derive_extreme(g, n, k, dy);
  case OP_MULTIPLY: return derive_product(g, n, k, dy);
  default: return graph_fail(g, "a scatter by %s has no derivative rule", op_table(combine)->name);
  }
}
