/* Convolution in general. Three products relate a wide tensor, a kernel and a narrow tensor, each giving one
 * from the other two. A convolution and its transpose use the same three, with the sides exchanged. */
#include "harness/bridges/layers.h"

static int64_t dilated(int64_t extent, int64_t by) { return (extent - 1) * by + 1; }
static int64_t span(const attributes *how, int a) { return dilated(how->extent.at[a], how->dilation.at[a]); }

static value narrow_from(graph *g, const attributes *how, value wide, value kernel) {
  conv_attr c = conv_defaults((int)how->extent.n);
  c.stride = how->stride, c.kernel_dilation = how->dilation, c.low = how->low, c.high = how->high;
  c.feature_groups = how->groups;
  return op_convolution(g, wide, kernel, c);
}

/* [groups f, c, ...] to [groups c, f, ...], reversed in space. */
static value adjoint_kernel(graph *g, value kernel, int64_t groups) {
  dims shape = *shape_of(g, kernel), spatial = dims_range(2, shape.n), taps = dims_pick(&shape, &spatial);
  int64_t filters = shape.at[0] / groups, channels = shape.at[1];
  value split = op_reshape(g, kernel, dims_join(DIMS(groups, filters, channels), taps));
  value swapped = op_transpose(g, split, dims_join(DIMS(0, 2, 1), dims_range(3, shape.n + 1)));
  return op_reverse(g, op_reshape(g, swapped, dims_join(DIMS(groups * channels, filters), taps)), spatial);
}

/* The stride becomes holes in the input. The high padding also restores what the last window left over. */
static value wide_from(graph *g, const attributes *how, value narrow, value kernel, const dims *wide) {
  conv_attr c = conv_defaults((int)how->extent.n);
  c.input_dilation = how->stride, c.kernel_dilation = how->dilation, c.feature_groups = how->groups;
  for (int a = 0; a < how->extent.n; a++) {
    c.low.at[a] = span(how, a) - 1 - how->low.at[a];
    c.high.at[a] =
        wide->at[a + 2] + how->low.at[a] - dilated(shape_of(g, narrow)->at[a + 2], how->stride.at[a]);
  }
  return op_convolution(g, narrow, adjoint_kernel(g, kernel, how->groups), c);
}

/* Batch and feature change places, and so do stride and dilation. */
static value kernel_from(graph *g, const attributes *how, value wide, value narrow) {
  conv_attr c = conv_defaults((int)how->extent.n);
  c.input_axes = c.kernel_axes = c.output_axes = dims_join(DIMS(1, 0), dims_range(2, how->extent.n + 2));
  c.stride = how->dilation, c.kernel_dilation = how->stride, c.low = how->low, c.batch_groups = how->groups;
  for (int a = 0; a < how->extent.n; a++)
    c.high.at[a] = dilated(shape_of(g, narrow)->at[a + 2], how->stride.at[a]) + span(how, a) - 1 -
                   shape_of(g, wide)->at[a + 2] - how->low.at[a];
  return op_convolution(g, wide, narrow, c);
}

static value convolution_forward(graph *g, stage *s) { return narrow_from(g, s->how, s->x, s->w.at[0]); }

static value convolution_backward(graph *g, const stage *s, value dy, value *dw) {
  dw[0] = kernel_from(g, s->how, s->x, dy);
  return wide_from(g, s->how, dy, s->w.at[0], shape_of(g, s->x));
}

const layer convolution_layer = {convolution_forward, convolution_backward, &convolution_definition};

static int64_t transposed_size(const attributes *how, int a, int64_t size) {
  return (size - 1) * how->stride.at[a] + span(how, a) - how->low.at[a] - how->high.at[a];
}

static value transposed_forward(graph *g, stage *s) {
  dims wide = *shape_of(g, s->x);
  for (int a = 0; a < s->how->extent.n; a++) wide.at[a + 2] = transposed_size(s->how, a, wide.at[a + 2]);
  return wide_from(g, s->how, s->x, s->w.at[0], &wide);
}

static value transposed_backward(graph *g, const stage *s, value dy, value *dw) {
  dw[0] = kernel_from(g, s->how, dy, s->x);
  return narrow_from(g, s->how, dy, s->w.at[0]);
}

static const layer transposed_layer = {transposed_forward, transposed_backward, &transposed_definition};

/* The sizes, in the catalog's order. Six for each axis follow. */
enum { AXES, TRANSPOSED, BATCH, GROUPS, CHANNELS, FILTERS, FIRST_AXIS, MOST_AXES = 3 };

static attributes read_axes(const int64_t *n, dims *sizes) {
  attributes how = {.groups = n[GROUPS]};
  dims *lists[] = {sizes, &how.extent, &how.stride, &how.dilation, &how.low, &how.high};
  for (int k = 0, each = G_N_ELEMENTS(lists); k < n[AXES] * each; k++)
    dims_push(lists[k % each], n[FIRST_AXIS + k]);
  return how;
}

bool convolution_fits(const int64_t *n) {
  if (n[AXES] > MOST_AXES) return false;
  dims sizes = NO_DIMS;
  attributes how = read_axes(n, &sizes);
  for (int a = 0; a < sizes.n; a++)
    if (n[TRANSPOSED] ? transposed_size(&how, a, sizes.at[a]) < 1
                      : how.low.at[a] + sizes.at[a] + how.high.at[a] < span(&how, a))
      return false;
  return true;
}

void build_convolution(chain *c, const int64_t *n) {
  dims sizes = NO_DIMS;
  attributes how = read_axes(n, &sizes);
  dims features =
      n[TRANSPOSED] ? DIMS(n[GROUPS] * n[CHANNELS], n[FILTERS]) : DIMS(n[GROUPS] * n[FILTERS], n[CHANNELS]);
  chain_start(c, dims_join(DIMS(n[BATCH], n[GROUPS] * n[CHANNELS]), sizes));
  value kernel = chain_input(c, "%W", F64, dims_join(features, how.extent));
  chain_apply_as(c, n[TRANSPOSED] ? &transposed_layer : &convolution_layer, VALUES(kernel), how);
}
