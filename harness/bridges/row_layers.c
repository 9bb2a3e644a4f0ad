/* RMS norm and log-softmax, along the rows of x[batch, n]; and the sum of two branches. */
#include "harness/bridges/layers.h"

static value over_rows(graph *g, opcode combine, value x) {
  return op_unreduce(g, op_reduce(g, combine, x, DIMS(1)), *shape_of(g, x), DIMS(1));
}

static value row_means(graph *g, value x) {
  return op_scale(g, over_rows(g, OP_ADD, x), 1 / (double)shape_of(g, x)->at[1]);
}

static value gains(graph *g, const stage *s) {
  return op_broadcast(g, s->w.at[0], *shape_of(g, s->x), DIMS(1));
}

static value rms_forward(graph *g, stage *s) {
  s->saved = op_unary(g, OP_RSQRT, op_shift(g, row_means(g, op_square(g, s->x)), NORM_EPSILON));
  return op_mul(g, op_mul(g, s->x, s->saved), gains(g, s));
}

/* r (u - xhat mean(xhat u)), where u = gain dy */
static value rms_backward(graph *g, const stage *s, value dy, value *dw) {
  value xhat = op_mul(g, s->x, s->saved), u = op_mul(g, dy, gains(g, s));
  dw[0] = op_sum(g, op_mul(g, dy, xhat), DIMS(0));
  return op_mul(g, s->saved, op_sub(g, u, op_mul(g, xhat, row_means(g, op_mul(g, xhat, u)))));
}

const layer rms_layer = {rms_forward, rms_backward, &rms_definition};

void build_rmsnorm(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  chain_apply(c, &rms_layer, VALUES(chain_input(c, "%gain", F64, DIMS(n[1]))));
}

static value log_softmax_forward(graph *g, stage *s) {
  value shifted = op_sub(g, s->x, over_rows(g, OP_MAXIMUM, s->x));
  return op_sub(g, shifted, op_unary(g, OP_LOG, over_rows(g, OP_ADD, op_unary(g, OP_EXP, shifted))));
}

static value log_softmax_backward(graph *g, const stage *s, value dy, value *dw) {
  return op_sub(g, dy, op_mul(g, op_unary(g, OP_EXP, s->y), over_rows(g, OP_ADD, dy)));
}

const layer log_softmax_layer = {log_softmax_forward, log_softmax_backward, &log_softmax_definition};

void build_log_softmax(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  chain_apply(c, &log_softmax_layer, NO_VALUES);
}

static value sum_forward(graph *g, stage *s) { return op_add(g, s->x, s->w.at[0]); }
static value sum_backward(graph *g, const stage *s, value dy, value *dw) { return dw[0] = dy; }

const layer sum_layer = {sum_forward, sum_backward, &sum_definition};
