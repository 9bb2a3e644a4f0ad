/* Elementwise activations. ReLU's backward compares and selects; the others scale dy by the derivative. */
#include "harness/bridges/layers.h"

#include <math.h>

static value relu_forward(graph *g, stage *s) {
  s->saved = op_like(g, s->x, 0);
  return op_binary(g, OP_MAXIMUM, s->x, s->saved);
}

static value relu_backward(graph *g, const stage *s, value dy, value *dw) {
  return op_select(g, op_compare(g, GT, s->x, s->saved), dy, s->saved);
}

const layer relu_layer = {relu_forward, relu_backward, &relu_definition};

/* x (1 + t) / 2, where t = tanh(k (x + c x^3)) */
static value gelu_forward(graph *g, stage *s) {
  value cubic = op_scale(g, op_mul(g, op_square(g, s->x), s->x), GELU_CUBIC);
  s->saved = op_unary(g, OP_TANH, op_scale(g, op_add(g, s->x, cubic), sqrt(M_2_PI)));
  value gate = op_shift(g, s->saved, 1);
  return op_mul(g, op_scale(g, s->x, 0.5), gate);
}

/* (1 + t + x (1 - t^2) k (1 + 3 c x^2)) / 2 */
static value gelu_backward(graph *g, const stage *s, value dy, value *dw) {
  value inner = op_scale(g, op_shift(g, op_scale(g, op_square(g, s->x), 3 * GELU_CUBIC), 1), sqrt(M_2_PI));
  value through_gate = op_mul(g, op_mul(g, s->x, op_from(g, 1, op_square(g, s->saved))), inner);
  return op_mul(g, dy, op_scale(g, op_add(g, op_shift(g, s->saved, 1), through_gate), 0.5));
}

const layer gelu_layer = {gelu_forward, gelu_backward, &gelu_definition};

static value swish_forward(graph *g, stage *s) {
  s->saved = op_unary(g, OP_LOGISTIC, s->x);
  return op_mul(g, s->x, s->saved);
}

/* s (1 + x (1 - s)) */
static value swish_backward(graph *g, const stage *s, value dy, value *dw) {
  return op_mul(g, dy, op_mul(g, s->saved, op_shift(g, op_mul(g, s->x, op_from(g, 1, s->saved)), 1)));
}

const layer swish_layer = {swish_forward, swish_backward, &swish_definition};

static value sigmoid_forward(graph *g, stage *s) { return op_unary(g, OP_LOGISTIC, s->x); }

static value sigmoid_backward(graph *g, const stage *s, value dy, value *dw) {
  return op_mul(g, dy, op_mul(g, s->y, op_from(g, 1, s->y)));
}

const layer sigmoid_layer = {sigmoid_forward, sigmoid_backward, &sigmoid_definition};
