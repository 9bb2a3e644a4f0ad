/* Ops that sum or pick over many elements. */
#include "oracles/reverse/rules.h"

#include "kernels/ops/kernel.h"

value derive_dot(graph *g, const node *n, int k, value dy) {
  const dot_attr *axes = n->attr;
  value other = n->in.at[1 - k];
  dims own_free = dot_free_axes(shape_of(g, n->in.at[k]), axes, k),
       other_free = dot_free_axes(shape_of(g, other), axes, 1 - k);
  int64_t batches = axes->batch[0].n, other_in_dy = batches + (k == 0 ? own_free.n : 0);

  /* The other factor's remaining axes are its contracted ones, ascending; each stands for one of ours. */
  dims remaining = {};
  for (int a = 0; a < shape_of(g, other)->n; a++) {
    int pair = dims_find(&axes->contract[1 - k], a);
    if (pair >= 0) dims_push(&remaining, axes->contract[k].at[pair]);
  }
  /* dy stands on our side, which for a plain matrix product leaves nothing to transpose. */
  dot_attr back;
  back.batch[k] = dims_range(0, batches), back.batch[1 - k] = axes->batch[1 - k];
  back.contract[k] = dims_range(other_in_dy, other_in_dy + other_free.n), back.contract[1 - k] = other_free;
  value product = k == 0 ? op_dot(g, dy, other, back) : op_dot(g, other, dy, back);
  dims order =
      dims_join(axes->batch[k], k == 0 ? dims_join(own_free, remaining) : dims_join(remaining, own_free));
  return dims_ascend(&order) ? product : op_transpose(g, product, dims_inverse(&order));
}

static dims swap_first_two(dims axes) {
  int64_t first = axes.at[0];
  axes.at[0] = axes.at[1], axes.at[1] = first;
  return axes;
}

/* Takes a leading factor `groups` out of axis `from`, and makes it the leading factor of axis `to`. */
static value move_groups(graph *g, value x, int64_t groups, int64_t from, int64_t to) {
  if (groups == 1) return x;
  dims shape = *shape_of(g, x), split = {}, order = {};
  for (int a = 0; a < shape.n; a++) {
    if (a == from) dims_push(&split, groups);
    dims_push(&split, a == from ? shape.at[a] / groups : shape.at[a]);
    if (a == to) dims_push(&order, from);
    dims_push(&order, a + (a >= from));
  }
  shape.at[from] /= groups;
  shape.at[to] *= groups;
  return op_reshape(g, op_transpose(g, op_reshape(g, x, split), order), shape);
}

value derive_convolution(graph *g, const node *n, int k, value dy) {
  const conv_attr *how = n->attr;
  value x = n->in.at[0], weights = n->in.at[1];
  conv_attr back = *how;
  dims kernel_spatial = {};
  for (int a = 0; a < how->stride.n; a++) {
    int64_t input = dilated_extent(shape_of(g, x)->at[how->input_axes.at[a + 2]], how->input_dilation.at[a]);
    int64_t reach =
        dilated_extent(shape_of(g, weights)->at[how->kernel_axes.at[a + 2]], how->kernel_dilation.at[a]) - 1;
    int64_t output = dilated_extent(n->type.shape.at[how->output_axes.at[a + 2]], how->stride.at[a]);
    back.low.at[a] = k == 0 ? reach - how->low.at[a] : how->low.at[a];
    back.high.at[a] = (k == 0 ? input - output : output - input) + reach - back.low.at[a];
    dims_push(&kernel_spatial, how->kernel_axes.at[a + 2]);
  }
  if (count_of(g, n->in.at[1 - k]) == 0) return NO_VALUE;
  if (k == 1) {
    back.input_axes = swap_first_two(how->input_axes);
    back.kernel_axes = swap_first_two(how->output_axes);
    back.output_axes = swap_first_two(how->kernel_axes);
    back.stride = how->kernel_dilation, back.kernel_dilation = how->stride;
    back.feature_groups = how->batch_groups, back.batch_groups = how->feature_groups;
    return op_convolution(g, x, dy, back);
  }
  back.input_axes = how->output_axes, back.output_axes = how->input_axes;
  back.kernel_axes = swap_first_two(how->kernel_axes);
  back.stride = how->input_dilation, back.input_dilation = how->stride;
  back.feature_groups = how->feature_groups * how->batch_groups, back.batch_groups = 1;
  value regrouped =
      move_groups(g, weights, back.feature_groups, how->kernel_axes.at[0], how->kernel_axes.at[1]);
  value dx = op_convolution(g, dy, op_reverse(g, regrouped, kernel_spatial), back);
  return move_groups(g, dx, how->batch_groups, how->input_axes.at[1], how->input_axes.at[0]);
}

value derive_reduce(graph *g, const node *n, int k, value dy) {
  const reduce_attr *how = n->attr;
  value x = n->in.at[0];
  dims shape = *shape_of(g, x);
  if (how->combine == OP_ADD) return op_unreduce(g, dy, shape, how->axes);
  /* Everything that equals the extreme shares the cotangent. */
  value wins = op_compare(g, EQ, x, op_unreduce(g, n->id, shape, how->axes));
  value winners = op_sum(g, op_convert(g, wins, n->type.element), how->axes);
  return op_mask(g, wins, op_unreduce(g, op_div(g, dy, winners), shape, how->axes));
}

value derive_reduce_window(graph *g, const node *n, int k, value dy) {
  window_attr window = *(const window_attr *)n->attr;
  value x = n->in.at[0];
  if (window.combine != OP_ADD) {
    window.combine = OP_ADD;
    return op_select_and_scatter(g, x, dy, op_splat(g, (tensor_type){.element = n->type.element}, 0), window);
  }
  /* Each input gets the sum of the windows that hold it: the same window, over dy spread by the stride. */
  window_attr back = window_defaults(window.extent, OP_ADD);
  pad_attr spread = {back.low, back.high, window.stride};
  back.dilation = window.dilation;
  for (int a = 0; a < window.extent.n; a++) {
    spread.interior.at[a]--;
    back.low.at[a] = dilated_extent(window.extent.at[a], window.dilation.at[a]) - 1 - window.low.at[a];
    back.high.at[a] =
        shape_of(g, x)->at[a] + window.low.at[a] - dilated_extent(n->type.shape.at[a], window.stride.at[a]);
  }
  return op_reduce_window(g, op_pad_zeros(g, dy, spread), back);
}

value derive_select_and_scatter(graph *g, const node *n, int k, value dy) {
  const window_attr *window = n->attr;
  if (window->combine != OP_ADD)
    return graph_fail(g, "a select_and_scatter has a derivative rule only if it adds");
  if (k == 0) return NO_VALUE;
  if (k == 2) return op_reduce_all(g, OP_ADD, dy);
  value picked = op_window_pick(g, n->in.at[0], *window);
  return op_mask(g, op_compare_to(g, GE, picked, 0), op_take(g, dy, picked));
}
