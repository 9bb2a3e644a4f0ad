/* Arithmetic, comparisons and casts. */
#include "harness/formats/onnx/site.h"

#include <math.h>

static value unary(onnx_site *s) { return op_unary(s->g, (opcode)s->rule->variant, s->in[0]); }
static value identity(onnx_site *s) { return s->in[0]; }

static value reciprocal(onnx_site *s) {
  return is_float(s->g, s->in[0]) ? op_over(s->g, 1, s->in[0]) : graph_fail(s->g, "it takes floats");
}

/* All the inputs, in their common shape. */
static const value *broadcast_inputs(onnx_site *s) {
  graph *g = s->g;
  value *in = (value *)values_append(g, (values){s->in_count, s->in}, NO_VALUES).at;
  /* Before opset 7, the second operand could be aligned at any axis of the first. */
  if (s->opset < 7 && s->in_count == 2 && onnx_int(s, "broadcast", 0) && onnx_has(s, "axis")) {
    int axis = onnx_axis(s, onnx_int(s, "axis", 0), onnx_rank(s, 0));
    in[1] = op_broadcast(g, in[1], *onnx_shape(s, 0), dims_range(axis, axis + onnx_rank(s, 1)));
  }
  dims shape = NO_DIMS;
  for (int k = 0; k < s->in_count; k++) shape = broadcast_shapes(g, shape, *shape_of(g, in[k]));
  for (int k = 0; k < s->in_count; k++) in[k] = op_expand(g, in[k], shape);
  return in;
}

static value combine(onnx_site *s) {
  const value *in = broadcast_inputs(s);
  value total = in[0];
  for (int k = 1; k < s->in_count; k++) total = op_binary(s->g, (opcode)s->rule->variant, total, in[k]);
  return total;
}

static value mean(onnx_site *s) {
  value total = combine(s);
  return op_div(s->g, total, op_like(s->g, total, s->in_count));
}

/* The exponent may have any type. The result has that of the base. */
static value power(onnx_site *s) {
  graph *g = s->g;
  const value *in = broadcast_inputs(s);
  dtype base = element_of(g, in[0]), common = !is_float(g, in[0]) && is_float(g, in[1]) ? F64 : base;
  return op_convert(g, op_binary(g, OP_POWER, op_convert(g, in[0], common), op_convert(g, in[1], common)),
                    base);
}

/* Without fmod, the result takes the sign of the divisor. */
static value modulo(onnx_site *s) {
  graph *g = s->g;
  const value *in = broadcast_inputs(s);
  value r = op_binary(g, OP_REMAINDER, in[0], in[1]);
  if (onnx_int(s, "fmod", 0)) return r;
  value opposed = op_binary(g, OP_XOR, op_compare_to(g, LT, r, 0), op_compare_to(g, LT, in[1], 0));
  return op_add(g, r, op_mask(g, op_binary(g, OP_AND, opposed, op_compare_to(g, NE, r, 0)), in[1]));
}

static value compare(onnx_site *s) {
  const value *in = broadcast_inputs(s);
  return op_compare(s->g, (direction)s->rule->variant, in[0], in[1]);
}

static value where(onnx_site *s) {
  const value *in = broadcast_inputs(s);
  return op_select(s->g, in[0], in[1], in[2]);
}

static value is_nan(onnx_site *s) { return op_compare(s->g, NE, s->in[0], s->in[0]); }

static value is_infinite(onnx_site *s) {
  graph *g = s->g;
  value above = op_compare_to(g, EQ, s->in[0], onnx_int(s, "detect_positive", 1) ? INFINITY : NAN);
  return op_binary(g, OP_OR, above,
                   op_compare_to(g, EQ, s->in[0], onnx_int(s, "detect_negative", 1) ? -INFINITY : NAN));
}

static value cast(onnx_site *s) {
  /* These two only bear on 8-bit floats. */
  onnx_ignore(s, "saturate"), onnx_ignore(s, "round_mode");
  dtype to = s->in[1] ? element_of(s->g, s->in[1]) : onnx_element(s->g, onnx_required_int(s, "to"));
  return op_convert(s->g, s->in[0], to);
}

static value clip(onnx_site *s) {
  graph *g = s->g;
  value x = s->in[0];
  for (int k = 1; k <= 2; k++) {
    const char *name = k == 1 ? "min" : "max";
    value bound =
        s->opset < 11 && onnx_has(s, name) ? op_like(g, x, onnx_real(s, name, 0)) : onnx_scalar(s, k);
    if (bound) x = op_binary(g, k == 1 ? OP_MAXIMUM : OP_MINIMUM, x, op_expand(g, bound, *shape_of(g, x)));
  }
  return x;
}

static value dropout(onnx_site *s) {
  onnx_ignore(s, "seed");
  bool training = s->opset < 7 ? !onnx_int(s, "is_test", 0) : onnx_static_number(s, 2, 0) != 0;
  double ratio = onnx_real(s, "ratio", 0.5);
  if (training && onnx_static_number(s, 1, ratio) != 0)
    return graph_fail(s->g, "in training mode it is random");
  s->out[1] =
      op_splat(s->g, (tensor_type){s->opset < 10 ? element_of(s->g, s->in[0]) : I1, *onnx_shape(s, 0)}, 1);
  return s->in[0];
}

// clang-format off
const onnx_rule onnx_elementwise_rules[] = {
    {"Abs", 1, 1, 1, unary, OP_ABS},         {"Neg", 1, 1, 1, unary, OP_NEGATE},
    {"Sign", 9, 1, 1, unary, OP_SIGN},       {"Round", 11, 1, 1, unary, OP_ROUND_EVEN},
    {"Floor", 1, 1, 1, unary, OP_FLOOR},     {"Ceil", 1, 1, 1, unary, OP_CEIL},
    {"Sqrt", 1, 1, 1, unary, OP_SQRT},       {"Reciprocal", 1, 1, 1, reciprocal},
    {"Exp", 1, 1, 1, unary, OP_EXP},         {"Log", 1, 1, 1, unary, OP_LOG},
    {"Sin", 7, 1, 1, unary, OP_SIN},         {"Asin", 7, 1, 1, unary, OP_ASIN},
    {"Cos", 7, 1, 1, unary, OP_COS},         {"Acos", 7, 1, 1, unary, OP_ACOS},
    {"Tan", 7, 1, 1, unary, OP_TAN},         {"Atan", 7, 1, 1, unary, OP_ATAN},
    {"Sinh", 9, 1, 1, unary, OP_SINH},       {"Asinh", 9, 1, 1, unary, OP_ASINH},
    {"Cosh", 9, 1, 1, unary, OP_COSH},       {"Acosh", 9, 1, 1, unary, OP_ACOSH},
    {"Tanh", 1, 1, 1, unary, OP_TANH},       {"Atanh", 9, 1, 1, unary, OP_ATANH},
    {"Sigmoid", 1, 1, 1, unary, OP_LOGISTIC}, {"Erf", 9, 1, 1, unary, OP_ERF},
    {"Add", 1, 2, 2, combine, OP_ADD},       {"Sub", 1, 2, 2, combine, OP_SUBTRACT},
    {"Mul", 1, 2, 2, combine, OP_MULTIPLY},  {"Div", 1, 2, 2, combine, OP_DIVIDE},
    {"Pow", 1, 2, 2, power},                 {"Mod", 10, 2, 2, modulo},
    {"Sum", 1, 1, VARIADIC, combine, OP_ADD},     {"Mean", 1, 1, VARIADIC, mean, OP_ADD},
    {"Max", 1, 1, VARIADIC, combine, OP_MAXIMUM}, {"Min", 1, 1, VARIADIC, combine, OP_MINIMUM},
    {"Not", 1, 1, 1, unary, OP_NOT},         {"And", 1, 2, 2, combine, OP_AND},
    {"Or", 1, 2, 2, combine, OP_OR},         {"Xor", 1, 2, 2, combine, OP_XOR},
    {"Less", 1, 2, 2, compare, LT},          {"LessOrEqual", 12, 2, 2, compare, LE},
    {"Greater", 1, 2, 2, compare, GT},       {"GreaterOrEqual", 12, 2, 2, compare, GE},
    {"Equal", 1, 2, 2, compare, EQ},         {"Where", 9, 3, 3, where},
    {"IsNaN", 9, 1, 1, is_nan},              {"IsInf", 10, 1, 1, is_infinite},
    {"Cast", 6, 1, 1, cast},                 {"CastLike", 15, 2, 2, cast},
    {"Clip", 1, 1, 3, clip},                 {"Dropout", 1, 1, 3, dropout},
    {"Identity", 1, 1, 1, identity},
    {nullptr},
};
// clang-format on
