/* Convolutions and pools, of any rank. */
#include "harness/formats/onnx/site.h"

#include "kernels/ops/kernel.h"

typedef enum { EXPLICIT, VALID, SAME_UPPER, SAME_LOWER } padding_rule;

/* Along the spatial axes. */
typedef struct {
  dims input, reach;
  window_attr window;
  padding_rule padding;
} geometry;

static dims per_axis(onnx_site *s, const char *name, dims otherwise, int64_t least) {
  integers given = onnx_ints(s, name);
  dims list = given.at ? onnx_dims(s, given) : otherwise;
  check_list(s->g, name, &list, onnx_rank(s, 0) - 2, least);
  return list;
}

static void share_padding(geometry *m, int a, int64_t total) {
  m->window.low.at[a] = total <= 0 ? 0 : m->padding == SAME_UPPER ? total / 2 : total - total / 2;
  m->window.high.at[a] = total - m->window.low.at[a];
}

/* A convolution has its kernel as input 1. */
static bool read_geometry(onnx_site *s, geometry *m) {
  graph *g = s->g;
  if (!onnx_needs_rank(s, 3)) return false;
  int64_t rank = onnx_rank(s, 0) - 2;
  dims ones = dims_filled(rank, 1), stored = dims_part(onnx_shape(s, 1), 2, onnx_rank(s, 1));
  window_attr *w = &m->window;
  m->input = m->reach = dims_part(onnx_shape(s, 0), 2, rank + 2);
  *w = window_defaults(per_axis(s, "kernel_shape", stored, 1), OP_MAXIMUM);
  if (s->in[1] && !dims_equal(&w->extent, &stored))
    return graph_fail(g, "kernel_shape does not match the weights, %s", dims_text(onnx_shape(s, 1)).s);
  w->stride = per_axis(s, "strides", ones, 1), w->dilation = per_axis(s, "dilations", ones, 1);
  m->padding = (padding_rule)ONNX_CHOICE(s, "auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
  if (onnx_has(s, "pads")) onnx_margins(s, onnx_ints(s, "pads"), rank, &w->low, &w->high);
  if (!check_list(g, "the padding", &w->low, rank, 0) || !check_list(g, "the padding", &w->high, rank, 0))
    return false;
  if (m->padding != EXPLICIT && !(dims_all(&w->low, 0) && dims_all(&w->high, 0)))
    return graph_fail(g, "pads cannot be given along with auto_pad");
  for (int a = 0; a < rank; a++) m->reach.at[a] = dilated_extent(w->extent.at[a], w->dilation.at[a]);
  return true;
}

/* How far the window can move along an axis. */
static int64_t room(const geometry *m, int a) {
  return m->window.low.at[a] + m->input.at[a] + m->window.high.at[a] - m->reach.at[a];
}

/* In ceil mode, the last window may hang over the end by less than a stride. */
static bool read_sliding(onnx_site *s, geometry *m, bool ceil_mode) {
  if (!read_geometry(s, m)) return false;
  for (int a = 0; a < m->input.n; a++) {
    int64_t stride = m->window.stride.at[a], places = (m->input.at[a] + stride - 1) / stride;
    if (m->padding >= SAME_UPPER)
      share_padding(m, a, MAX((places - 1) * stride + m->reach.at[a] - m->input.at[a], 0));
    if (room(m, a) + (ceil_mode ? stride - 1 : 0) < 0)
      return graph_fail(s->g, "a window that spans %s does not fit the padded input", dims_text(&m->reach).s);
  }
  return true;
}

static value convolve(onnx_site *s, value weights, conv_attr how) {
  value y = op_convolution(s->g, s->in[0], weights, how);
  return s->in[2] ? op_add(s->g, y, op_along_axis(s->g, s->in[2], y, 1)) : y;
}

static value conv(onnx_site *s) {
  geometry m;
  if (!read_sliding(s, &m, false)) return NO_VALUE;
  return convolve(s, s->in[1], conv_sliding(&m.window, onnx_int(s, "group", 1)));
}

/* [inputs, outputs per group, taps...] becomes [outputs, inputs per group, taps reversed...]. */
static value transposed_kernel(graph *g, value weights, int64_t groups) {
  dims shape = *shape_of(g, weights), taps = dims_part(&shape, 2, shape.n);
  if (groups < 1 || groups > shape.at[0] || shape.at[0] % groups)
    return graph_fail(g, "the channels do not divide into the groups");
  int64_t inputs = shape.at[0] / groups, outputs = shape.at[1];
  value blocks = op_reshape(g, weights, DIMS(groups, inputs, outputs, dims_product(&taps)));
  weights = op_reshape(g, op_transpose(g, blocks, DIMS(0, 2, 1, 3)),
                       dims_join(DIMS(groups * outputs, inputs), taps));
  return op_reverse(g, weights, dims_range(2, shape.n));
}

/* A convolution over the input spread out by the strides. Here the pads crop the result. */
static value conv_transpose(onnx_site *s) {
  geometry m;
  if (!read_geometry(s, &m)) return NO_VALUE;
  dims zeros = dims_filled(m.input.n, 0), extra = per_axis(s, "output_padding", zeros, 0);
  dims wanted = per_axis(s, "output_shape", zeros, 0);
  conv_attr how = conv_sliding(&m.window, onnx_int(s, "group", 1));
  how.input_dilation = how.stride, how.stride = dims_filled(m.input.n, 1);
  for (int a = 0; a < m.input.n; a++) {
    int64_t stride = m.window.stride.at[a], spread = dilated_extent(m.input.at[a], stride);
    int64_t full = spread - 1 + m.reach.at[a] + extra.at[a];
    if (onnx_has(s, "output_shape"))
      share_padding(&m, a, full - wanted.at[a]);
    else if (m.padding >= SAME_UPPER)
      share_padding(&m, a, full - (spread - 1 + stride));
    if (full <= m.window.low.at[a] + m.window.high.at[a]) return graph_fail(s->g, "the pads leave no output");
    how.low.at[a] = m.reach.at[a] - 1 - m.window.low.at[a];
    how.high.at[a] = m.reach.at[a] - 1 - m.window.high.at[a] + extra.at[a];
  }
  return convolve(s, transposed_kernel(s->g, s->in[1], how.feature_groups), how);
}

/* Sets the window as it is declared, and as it slides: ceil mode adds a last place, unless that would start
 * in the padding. */
static bool read_pool(onnx_site *s, window_attr *declared, window_attr *sliding) {
  geometry m;
  bool ceil_mode = onnx_int(s, "ceil_mode", 0);
  if (!read_sliding(s, &m, ceil_mode)) return false;
  *declared = *sliding = window_over_trailing(onnx_rank(s, 0), m.window);
  for (int a = 0; ceil_mode && m.padding == EXPLICIT && a < m.input.n; a++) {
    int64_t stride = m.window.stride.at[a], last = (room(&m, a) + stride - 1) / stride * stride;
    if (last >= m.window.low.at[a] + m.input.at[a]) last -= stride;
    int64_t overhang = last - room(&m, a);
    if (overhang > 0 || overhang <= -stride) sliding->high.at[a + 2] += overhang;
  }
  return true;
}

static value max_pool(onnx_site *s) {
  graph *g = s->g;
  window_attr declared, window;
  if (!read_pool(s, &declared, &window)) return NO_VALUE;
  s->out[1] = op_window_pick(g, s->in[0], window);
  if (onnx_int(s, "storage_order", 0)) {
    dims order = DIMS(0, 1);
    for (int64_t a = onnx_rank(s, 0) - 1; a >= 2; a--) dims_push(&order, a);
    s->out[1] =
        op_take(g, op_transpose(g, op_positions(g, dims_pick(onnx_shape(s, 0), &order)), order), s->out[1]);
  }
  return op_reduce_window(g, s->in[0], window);
}

/* The divisor counts the input, the declared padding if asked to, and never what ceil mode adds. */
static value average_pool(onnx_site *s) {
  graph *g = s->g;
  window_attr declared, window;
  if (!read_pool(s, &declared, &window)) return NO_VALUE;
  window.combine = OP_ADD;
  window_attr uncounted = window;
  tensor_type counted = *type_of(g, s->in[0]);
  bool counts_padding = onnx_int(s, "count_include_pad", 0);
  counted.shape.at[0] = counted.shape.at[1] = 1;
  for (int a = 2; counts_padding && a < counted.shape.n; a++) {
    counted.shape.at[a] += declared.low.at[a] + declared.high.at[a];
    uncounted.low.at[a] = 0, uncounted.high.at[a] -= declared.high.at[a];
  }
  if (dims_all(&uncounted.low, 0) && dims_all(&uncounted.high, 0)) return op_window_mean(g, s->in[0], window);
  value sums = op_reduce_window(g, s->in[0], window),
        counts = op_reduce_window(g, op_splat(g, counted, 1), uncounted);
  return op_div(g, sums, op_expand(g, counts, *shape_of(g, sums)));
}

const onnx_rule onnx_window_rules[] = {
    {"Conv", 1, 2, 3, conv},
    {"ConvTranspose", 1, 2, 3, conv_transpose},
    {"MaxPool", 1, 1, 1, max_pool},
    {"AveragePool", 1, 1, 1, average_pool},
    {nullptr},
};
