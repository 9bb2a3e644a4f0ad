/* The two halves of a batch norm, on x[batch, channel, n]. Each channel is normalized over the other two
 * axes. */
#include "harness/bridges/layers.h"

static value per_channel(graph *g, value x) { return op_sum(g, x, DIMS(0, 2)); }
static value spread(graph *g, value channels, value like) {
  return op_broadcast(g, channels, *shape_of(g, like), DIMS(1));
}
static double channel_size(const graph *g, value x) {
  return (double)(shape_of(g, x)->at[0] * shape_of(g, x)->at[2]);
}

static value affine_forward(graph *g, stage *s) {
  value scaled = op_mul(g, s->x, s->saved = spread(g, s->w.at[0], s->x));
  return op_add(g, scaled, spread(g, s->w.at[1], s->x));
}

static value affine_backward(graph *g, const stage *s, value dy, value *dw) {
  dw[0] = per_channel(g, op_mul(g, dy, s->x));
  dw[1] = per_channel(g, dy);
  return op_mul(g, dy, s->saved);
}

const layer affine_layer = {affine_forward, affine_backward, &affine_definition};

static value normalize_forward(graph *g, stage *s) {
  double inverse_n = 1 / channel_size(g, s->x);
  value centred = op_sub(g, s->x, spread(g, op_scale(g, per_channel(g, s->x), inverse_n), s->x));
  value variance = op_scale(g, per_channel(g, op_square(g, centred)), inverse_n);
  s->saved = spread(g, op_unary(g, OP_RSQRT, op_shift(g, variance, NORM_EPSILON)), s->x);
  return op_mul(g, centred, s->saved);
}

/* The three-term formula: (1 / n) istd (n dy - sum dy - xhat sum(xhat dy)). */
static value normalize_backward(graph *g, const stage *s, value dy, value *dw) {
  double n = channel_size(g, s->x);
  value first = op_scale(g, dy, n), second = spread(g, per_channel(g, dy), dy);
  value third = op_mul(g, s->y, spread(g, per_channel(g, op_mul(g, s->y, dy)), dy));
  return op_scale(g, op_mul(g, op_sub(g, op_sub(g, first, second), third), s->saved), 1 / n);
}

const layer normalize_layer = {normalize_forward, normalize_backward, &normalize_definition};
