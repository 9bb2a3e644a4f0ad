/* StableHLO's three batch norm ops, as the primitives that its specification defines them by. */
#include "kernels/ops/build.h"

static value spread(graph *g, value per_feature, value x, int64_t feature) {
  const dims *shape = shape_of(g, x);
  if (feature < 0 || feature >= shape->n || !is_float(g, x) ||
      !dims_equal(shape_of(g, per_feature), &DIMS(shape->at[feature])))
    return graph_fail(g, "%s does not have one entry per feature of %s", type_text(type_of(g, per_feature)).s,
                      type_text(type_of(g, x)).s);
  return op_broadcast(g, per_feature, *shape, DIMS(feature));
}

static value sum_per_feature(graph *g, value x, int64_t feature) {
  return op_sum(g, x, dims_others(shape_of(g, x)->n, &DIMS(feature)));
}

static value mean_per_feature(graph *g, value x, int64_t feature) {
  value sum = sum_per_feature(g, x, feature);
  return op_div(g, sum, op_like(g, sum, (double)count_of(g, x) / (double)count_of(g, sum)));
}

static value inverse_deviation(graph *g, value variance, value x, double epsilon, int64_t feature) {
  return spread(g, op_unary(g, OP_RSQRT, op_shift(g, variance, epsilon)), x, feature);
}

value op_batch_norm_inference(graph *g, value x, value scale, value offset, value mean, value variance,
                              double epsilon, int64_t feature) {
  value centred = op_sub(g, x, spread(g, mean, x, feature));
  value normal = op_mul(g, centred, inverse_deviation(g, variance, x, epsilon, feature));
  value scaled = op_mul(g, normal, spread(g, scale, x, feature));
  return op_add(g, scaled, spread(g, offset, x, feature));
}

values op_batch_norm_training(graph *g, value x, value scale, value offset, double epsilon, int64_t feature) {
  value mean = mean_per_feature(g, x, feature);
  value variance = mean_per_feature(g, op_square(g, op_sub(g, x, spread(g, mean, x, feature))), feature);
  value y = op_batch_norm_inference(g, x, scale, offset, mean, variance, epsilon, feature);
  return values_append(g, VALUES(y, mean, variance), NO_VALUES);
}

values op_batch_norm_grad(graph *g, value x, value scale, value mean, value variance, value dy,
                          double epsilon, int64_t feature) {
  value inverse = inverse_deviation(g, variance, x, epsilon, feature);
  value normal = op_mul(g, op_sub(g, x, spread(g, mean, x, feature)), inverse);
  value aligned = op_mul(g, dy, normal);
  value shift = spread(g, mean_per_feature(g, dy, feature), x, feature);
  value stretch = op_mul(g, normal, spread(g, mean_per_feature(g, aligned, feature), x, feature));
  value gain = op_mul(g, spread(g, scale, x, feature), inverse);
  value dx = op_mul(g, gain, op_sub(g, op_sub(g, dy, shift), stretch));
  value dscale = sum_per_feature(g, aligned, feature);
  return values_append(g, VALUES(dx, dscale, sum_per_feature(g, dy, feature)), NO_VALUES);
}
