/* Products and normalizations. */
#include "harness/formats/onnx/site.h"

#include "kernels/ops/composite.h"

static value matmul(onnx_site *s) { return op_matmul(s->g, s->in[0], s->in[1]); }

static value einsum(onnx_site *s) {
  const char *equation = onnx_text(s, "equation");
  return equation ? op_einsum(s->g, equation, (values){s->in_count, s->in})
                  : graph_fail(s->g, "it has no equation");
}

static value times(graph *g, value x, double factor) { return factor == 1 ? x : op_scale(g, x, factor); }

static value gemm(onnx_site *s) {
  graph *g = s->g;
  if (onnx_rank(s, 0) != 2 || onnx_rank(s, 1) != 2 || !is_float(g, s->in[0]))
    return graph_fail(g, "it multiplies two matrices of floats");
  onnx_ignore(s, "broadcast");
  value y = op_contract(g, s->in[0], !onnx_int(s, "transA", 0), s->in[1], !!onnx_int(s, "transB", 0));
  y = times(g, y, onnx_real(s, "alpha", 1));
  double beta = onnx_real(s, "beta", 1);
  return s->in[2] && beta != 0 ? op_add(g, y, op_expand(g, times(g, s->in[2], beta), *shape_of(g, y))) : y;
}

/* Parameters may be stored in another float type than the data. */
static value like_data(onnx_site *s, int k) {
  if (!is_float(s->g, s->in[k]))
    return graph_fail(s->g, "its input \"%s\" must hold floats", s->node->inputs[k]);
  return op_convert(s->g, s->in[k], element_of(s->g, s->in[0]));
}

static value batch_norm(onnx_site *s) {
  graph *g = s->g;
  double epsilon = onnx_real(s, "epsilon", 1e-5), momentum = onnx_real(s, "momentum", 0.9);
  if (!onnx_needs_rank(s, 2)) return NO_VALUE;
  if (!onnx_int(s, "spatial", 1)) return graph_fail(g, "only statistics per channel are supported");
  if (s->opset < 7 && !onnx_int(s, "is_test", 0))
    return graph_fail(g, "training mode is only supported from opset 14");
  value scale = like_data(s, 1), offset = like_data(s, 2);
  if (!onnx_int(s, "training_mode", 0))
    return op_batch_norm_inference(g, s->in[0], scale, offset, like_data(s, 3), like_data(s, 4), epsilon, 1);
  values batch = op_batch_norm_training(g, s->in[0], scale, offset, epsilon, 1);
  for (int k = 1; k <= 2; k++) {
    value running = s->in[k + 2], fresh = op_convert(g, batch.at[k], element_of(g, running));
    s->out[k] = op_add(g, op_scale(g, running, momentum), op_scale(g, fresh, 1 - momentum));
  }
  return batch.at[0];
}

/* Instance normalization has a group for each channel. */
static value group_norm(onnx_site *s) {
  graph *g = s->g;
  if (!onnx_needs_rank(s, 2)) return NO_VALUE;
  dims shape = *onnx_shape(s, 0), image = dims_part(&shape, 1, shape.n);
  int64_t groups = s->rule->variant ? onnx_required_int(s, "num_groups") : shape.at[1];
  if (groups < 1 || shape.at[1] % groups) return graph_fail(g, "the channels do not divide into the groups");
  onnx_ignore(s, "stash_type");
  value grouped = op_reshape(g, s->in[0], DIMS(shape.at[0], groups, dims_product(&image) / groups));
  value y = op_reshape(g, op_standardize(g, grouped, DIMS(2), onnx_real(s, "epsilon", 1e-5)).at[0], shape);
  y = op_mul(g, y, op_along_axis(g, s->in[1], y, 1));
  return op_add(g, y, op_along_axis(g, s->in[2], y, 1));
}

static dims normalized_axes(onnx_site *s) {
  return dims_range(onnx_axis(s, onnx_int(s, "axis", -1), onnx_rank(s, 0)), onnx_rank(s, 0));
}

static value layer_norm(onnx_site *s) {
  graph *g = s->g;
  dims shape = *onnx_shape(s, 0), axes = normalized_axes(s);
  values parts = op_standardize(g, s->in[0], axes, onnx_real(s, "epsilon", 1e-5));
  dtype stashed = onnx_element(g, onnx_int(s, "stash_type", 1));
  for (int k = 1; k <= 2; k++) s->out[k] = op_convert(g, op_keep_axes(g, parts.at[k], shape, axes), stashed);
  value y = op_mul(g, parts.at[0], op_expand(g, s->in[1], shape));
  return s->in[2] ? op_add(g, y, op_expand(g, s->in[2], shape)) : y;
}

static value rms_norm(onnx_site *s) {
  graph *g = s->g;
  dims shape = *onnx_shape(s, 0), axes = normalized_axes(s);
  onnx_ignore(s, "stash_type");
  value power = op_shift(g, op_mean(g, op_square(g, s->in[0]), axes), onnx_real(s, "epsilon", 1e-5));
  value y = op_mul(g, s->in[0], op_unreduce(g, op_unary(g, OP_RSQRT, power), shape, axes));
  return op_mul(g, op_convert(g, y, element_of(g, s->in[1])), op_expand(g, s->in[1], shape));
}

static value local_response_norm(onnx_site *s) {
  graph *g = s->g;
  int64_t size = onnx_required_int(s, "size");
  if (!onnx_needs_rank(s, 2) || size < 1) return graph_fail(g, "the size must be positive");
  window_attr window = window_defaults(dims_filled(onnx_rank(s, 0), 1), OP_ADD);
  window.extent.at[1] = size, window.low.at[1] = (size - 1) / 2, window.high.at[1] = size / 2;
  value energy = op_scale(g, op_window_mean(g, op_square(g, s->in[0]), window), onnx_real(s, "alpha", 1e-4));
  value base = op_shift(g, energy, onnx_real(s, "bias", 1));
  return op_div(g, s->in[0], op_binary(g, OP_POWER, base, op_like(g, base, onnx_real(s, "beta", 0.75))));
}

// clang-format off
const onnx_rule onnx_layer_rules[] = {
    {"MatMul", 1, 2, 2, matmul},                           {"Gemm", 1, 2, 3, gemm},
    {"Einsum", 12, 1, VARIADIC, einsum},                   {"BatchNormalization", 1, 5, 5, batch_norm},
    {"InstanceNormalization", 1, 3, 3, group_norm, false}, {"GroupNormalization", 21, 3, 3, group_norm, true},
    {"LayerNormalization", 17, 2, 3, layer_norm},          {"RMSNormalization", 23, 2, 2, rms_norm},
    {"LRN", 1, 1, 1, local_response_norm},
    {nullptr},
};
// clang-format on
