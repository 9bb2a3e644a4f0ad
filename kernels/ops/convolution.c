/* Convolution: its shape rule, and its reduction to the plain correlations of correlate.h. */
#include "kernels/ops/build.h"
#include "kernels/ops/correlate.h"
#include "kernels/ops/kernel.h"

#include <string.h>

conv_attr conv_defaults(int spatial_rank) {
  dims axes = dims_range(0, spatial_rank + 2), ones = dims_filled(spatial_rank, 1);
  dims zeros = dims_filled(spatial_rank, 0);
  return (conv_attr){axes, axes, axes, ones, zeros, zeros, ones, ones, 1, 1};
}

static bool check_attributes(graph *g, int64_t rank, const conv_attr *how) {
  const dims *lists[] = {&how->input_axes, &how->kernel_axes, &how->output_axes};
  for (int i = 0; i < 3; i++)
    if (rank < 2 || lists[i]->n != rank || !dims_are_axes(lists[i], rank))
      return graph_fail(g, "the dimension numbers do not name each of %d axes once", (int)rank);
  if (how->feature_groups < 1 || how->batch_groups < 1 || (how->feature_groups > 1 && how->batch_groups > 1))
    return graph_fail(g, "the group counts must be positive, and one of them 1");
  return check_list(g, "the stride", &how->stride, rank - 2, 1) &&
         check_list(g, "the low padding", &how->low, rank - 2, -MAX_ELEMENTS) &&
         check_list(g, "the high padding", &how->high, rank - 2, -MAX_ELEMENTS) &&
         check_list(g, "the input dilation", &how->input_dilation, rank - 2, 1) &&
         check_list(g, "the kernel dilation", &how->kernel_dilation, rank - 2, 1);
}

value op_convolution(graph *g, value x, value weights, conv_attr how) {
  const tensor_type *x_type = type_of(g, x), *w_type = type_of(g, weights);
  if (!is_float(g, x)) return graph_fail(g, "a convolution of integers is not supported");
  if (x_type->element != w_type->element || x_type->shape.n != w_type->shape.n)
    return graph_fail(g, "%s cannot be convolved with %s", type_text(x_type).s, type_text(w_type).s);
  if (!check_attributes(g, x_type->shape.n, &how)) return NO_VALUE;
  dims input = dims_pick(&x_type->shape, &how.input_axes),
       filter = dims_pick(&w_type->shape, &how.kernel_axes);
  if (input.at[1] % how.feature_groups || input.at[1] / how.feature_groups != filter.at[1] ||
      input.at[0] % how.batch_groups || filter.at[0] % (how.feature_groups * how.batch_groups))
    return graph_fail(g, "the features and groups of the input %s do not fit the kernel %s",
                      type_text(x_type).s, type_text(w_type).s);

  dims output = DIMS(input.at[0] / how.batch_groups, filter.at[0]);
  double padded_count = (double)input.at[0] * (double)input.at[1];
  for (int a = 0; a < how.stride.n; a++) {
    int64_t padded =
        how.low.at[a] + dilated_extent(input.at[a + 2], how.input_dilation.at[a]) + how.high.at[a];
    int64_t span = dilated_extent(filter.at[a + 2], how.kernel_dilation.at[a]);
    dims_push(&output, window_places(padded, span, how.stride.at[a]));
    padded_count *= (double)MAX(padded, 1);
  }
  if (padded_count > MAX_ELEMENTS) return graph_fail(g, "the padded input has more than 2^36 elements");
  dims order = dims_inverse(&how.output_axes);
  return add_op(g, OP_CONVOLUTION, (tensor_type){x_type->element, dims_pick(&output, &order)},
                VALUES(x, weights), &how, sizeof how);
}

double convolution_scratch(const graph *g, const node *n) {
  const conv_attr *how = n->attr;
  dims input = dims_pick(shape_of(g, n->in.at[0]), &how->input_axes);
  double padded = 1, plain = 1;
  for (int a = 0; a < how->stride.n; a++) {
    int64_t padding = (MAX(how->low.at[a], 0) + MAX(how->high.at[a], 0)) / how->input_dilation.at[a];
    padded *= (double)(input.at[a + 2] + padding);
    plain *= (double)input.at[a + 2];
  }
  return sizeof(cell) * (padded - plain) * (double)input.at[0] * (double)input.at[1];
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  return b ? greatest_common_divisor(b, a % b) : a;
}

/* Output o and tap k meet input (o stride + k dilation - low) / input_dilation, if that is whole. So the
 * outputs of one residue class meet the taps of one residue class, and no holes: a plain correlation. This
 * splits `c` into those phases, from `axis` on. */
static void correlate_phases(const correlation *c, const dims *input_dilation, int axis) {
  while (axis < input_dilation->n && input_dilation->at[axis] == 1) axis++;
  if (axis == input_dilation->n) {
    correlate(c);
    return;
  }
  int a = axis + 2;
  int64_t holes = input_dilation->at[axis], stride = c->stride.at[axis], dilation = c->dilation.at[axis];
  int64_t output_period = holes / greatest_common_divisor(stride, holes);
  int64_t tap_period = holes / greatest_common_divisor(dilation, holes);
  for (int64_t o = 0; o < MIN(output_period, c->y.extent[a]); o++)
    for (int64_t k = 0; k < MIN(tap_period, c->w.extent[a]); k++) {
      int64_t first = o * stride + k * dilation - c->low.at[axis];
      if (first % holes != 0) continue;
      correlation phase = *c;
      phase.low.at[axis] = -first / holes;
      phase.stride.at[axis] = stride / (holes / output_period);
      phase.dilation.at[axis] = dilation / (holes / tap_period);
      phase.y.offset += o * c->y.stride[a];
      phase.y.extent[a] = window_places(c->y.extent[a] - o, 1, output_period);
      phase.y.stride[a] *= MIN(output_period, c->y.extent[a]);
      phase.w.offset += k * c->w.stride[a];
      phase.w.extent[a] = window_places(c->w.extent[a] - k, 1, tap_period);
      phase.w.stride[a] *= MIN(tap_period, c->w.extent[a]);
      correlate_phases(&phase, input_dilation, axis + 1);
    }
}

void run_convolution(const graph *g, const node *n, const cell *const *in, cell *out) {
  const conv_attr *how = n->attr;
  bool empty = operand_of(g, n, 0)->count == 0 || operand_of(g, n, 1)->count == 0;
  if (empty || !dims_all(&how->input_dilation, 1)) memset(out, 0, sizeof(cell) * (size_t)n->count);
  if (empty) return;
  correlation c = {.groups = how->feature_groups * how->batch_groups,
                   .x = layout_of_axes(shape_of(g, n->in.at[0]), &how->input_axes),
                   .w = layout_of_axes(shape_of(g, n->in.at[1]), &how->kernel_axes),
                   .y = layout_of_axes(&n->type.shape, &how->output_axes),
                   .stride = how->stride,
                   .dilation = how->kernel_dilation,
                   .low = how->low,
                   .x_data = in[0],
                   .w_data = in[1],
                   .y_data = out};
  int grouped = how->batch_groups > 1 ? 0 : 1;
  c.x_group = (c.x.extent[grouped] /= c.groups) * c.x.stride[grouped];
  c.w_group = (c.w.extent[0] /= c.groups) * c.w.stride[0];
  c.y_group = (c.y.extent[1] /= c.groups) * c.y.stride[1];
  if (!dims_all(&how->input_dilation, 1) || !correlate_by_winograd(&c))
    correlate_phases(&c, &how->input_dilation, 0);
}
