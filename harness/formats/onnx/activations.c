#include "harness/formats/onnx/site.h"

/* x above zero, and `below` elsewhere. */
static value rectified(graph *g, value x, value below) {
  return op_select(g, op_compare_to(g, GT, x, 0), x, below);
}

static value relu(onnx_site *s) { return op_relu(s->g, s->in[0]); }
static value softplus(onnx_site *s) { return op_softplus(s->g, s->in[0]); }
static value gelu(onnx_site *s) {
  return op_gelu(s->g, s->in[0], ONNX_CHOICE(s, "approximate", "none", "tanh"));
}

static value leaky_relu(onnx_site *s) {
  return rectified(s->g, s->in[0], op_scale(s->g, s->in[0], onnx_real(s, "alpha", 0.01)));
}

/* Before opset 7, a vector of slopes is per channel. */
static value parametric_relu(onnx_site *s) {
  graph *g = s->g;
  bool per_channel = s->opset < 7 && onnx_rank(s, 0) > 1 && onnx_rank(s, 1) == 1 && count_of(g, s->in[1]) > 1;
  value slope =
      per_channel ? op_along_axis(g, s->in[1], s->in[0], 1) : op_expand(g, s->in[1], *onnx_shape(s, 0));
  return rectified(g, s->in[0], op_mul(g, s->in[0], slope));
}

static value exponential_unit(graph *g, value x, value exponent, double alpha) {
  return rectified(g, x, op_scale(g, op_unary(g, OP_EXPM1, exponent), alpha));
}

static value elu(onnx_site *s) {
  return exponential_unit(s->g, s->in[0], s->in[0], onnx_real(s, "alpha", 1));
}

static value selu(onnx_site *s) {
  value unit = exponential_unit(s->g, s->in[0], s->in[0], onnx_real(s, "alpha", 1.6732632423543772));
  return op_scale(s->g, unit, onnx_real(s, "gamma", 1.0507009873554805));
}

static value celu(onnx_site *s) {
  double alpha = onnx_real(s, "alpha", 1);
  return exponential_unit(s->g, s->in[0], op_div(s->g, s->in[0], op_like(s->g, s->in[0], alpha)), alpha);
}

static value thresholded_relu(onnx_site *s) {
  return op_mask(s->g, op_compare_to(s->g, GT, s->in[0], onnx_real(s, "alpha", 1)), s->in[0]);
}

static value shrink(onnx_site *s) {
  graph *g = s->g;
  value x = s->in[0];
  double bias = onnx_real(s, "bias", 0), width = onnx_real(s, "lambd", 0.5);
  value above = op_mask(g, op_compare_to(g, GT, x, width), op_shift(g, x, -bias));
  return op_select(g, op_compare_to(g, LT, x, -width), op_shift(g, x, bias), above);
}

static value unit_interval(graph *g, value x) { return op_clamp(g, op_like(g, x, 0), x, op_like(g, x, 1)); }

static value hard_sigmoid(onnx_site *s) {
  value line = op_scale(s->g, s->in[0], onnx_real(s, "alpha", 0.2));
  return unit_interval(s->g, op_shift(s->g, line, onnx_real(s, "beta", 0.5)));
}

static value hard_swish(onnx_site *s) {
  graph *g = s->g;
  value x = s->in[0];
  return op_mul(g, x, unit_interval(g, op_shift(g, op_div(g, x, op_like(g, x, 6)), 0.5)));
}

static value softsign(onnx_site *s) {
  return op_div(s->g, s->in[0], op_shift(s->g, op_unary(s->g, OP_ABS, s->in[0]), 1));
}

static value mish(onnx_site *s) { return op_mul(s->g, s->in[0], op_unary(s->g, OP_TANH, softplus(s))); }

static value swish(onnx_site *s) {
  return op_mul(s->g, s->in[0],
                op_unary(s->g, OP_LOGISTIC, op_scale(s->g, s->in[0], onnx_real(s, "alpha", 1))));
}

/* Before opset 13 the input counts as a matrix, whose rows hold all the axes from `axis` on. */
static value softmax(onnx_site *s) {
  graph *g = s->g;
  value (*along)(graph *, value, dims) = s->rule->variant ? op_log_softmax : op_softmax;
  dims shape = *onnx_shape(s, 0);
  int axis = onnx_axis(s, onnx_int(s, "axis", s->opset < 13 ? 1 : -1), shape.n);
  if (s->opset >= 13 || axis == shape.n - 1) return along(g, s->in[0], DIMS(axis));
  return op_reshape(g, along(g, onnx_as_matrix(s, axis), DIMS(1)), shape);
}

// clang-format off
const onnx_rule onnx_activation_rules[] = {
    {"Relu", 1, 1, 1, relu},                 {"LeakyRelu", 1, 1, 1, leaky_relu},
    {"PRelu", 1, 2, 2, parametric_relu},     {"ThresholdedRelu", 10, 1, 1, thresholded_relu},
    {"Elu", 1, 1, 1, elu},                   {"Selu", 6, 1, 1, selu},
    {"Celu", 12, 1, 1, celu},                {"Gelu", 20, 1, 1, gelu},
    {"HardSigmoid", 1, 1, 1, hard_sigmoid},  {"HardSwish", 14, 1, 1, hard_swish},
    {"Softplus", 1, 1, 1, softplus},         {"Softsign", 1, 1, 1, softsign},
    {"Mish", 18, 1, 1, mish},                {"Swish", 24, 1, 1, swish},
    {"Softmax", 1, 1, 1, softmax, false},    {"LogSoftmax", 1, 1, 1, softmax, true},
    {"Shrink", 9, 1, 1, shrink},
    {nullptr},
};
// clang-format on
