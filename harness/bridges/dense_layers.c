/* Layers on rows: x[batch, n]. */
#include "harness/bridges/layers.h"

static value dense_forward(graph *g, stage *s) {
  value product = op_contract(g, s->x, 1, s->w.at[0], 0);
  return op_add(g, product, op_broadcast(g, s->w.at[1], *shape_of(g, product), DIMS(1)));
}

/* dx = W dy; dW is the outer product of x and dy, and db is dy, each summed over the batch. */
static value dense_backward(graph *g, const stage *s, value dy, value *dw) {
  dw[0] = op_contract(g, s->x, 0, dy, 0);
  dw[1] = op_sum(g, dy, DIMS(0));
  return op_contract(g, dy, 1, s->w.at[0], 1);
}

const layer dense_layer = {dense_forward, dense_backward, &dense_definition};

static value product_forward(graph *g, stage *s) { return op_mul(g, s->w.at[0], s->x); }

static value product_backward(graph *g, const stage *s, value dy, value *dw) {
  dw[0] = op_mul(g, dy, s->x);
  return op_mul(g, dy, s->w.at[0]);
}

const layer product_layer = {product_forward, product_backward, &product_definition};

static value along_rows(graph *g, value per_row, value like) {
  return op_broadcast(g, per_row, *shape_of(g, like), DIMS(0));
}
static value sum_broadcast(graph *g, value x) { return along_rows(g, op_sum(g, x, DIMS(1)), x); }

static value softmax_forward(graph *g, stage *s) {
  value e = op_unary(g, OP_EXP, s->x);
  return op_div(g, e, sum_broadcast(g, e));
}

/* p (dy - <p, dy>) */
static value softmax_backward(graph *g, const stage *s, value dy, value *dw) {
  return op_mul(g, op_sub(g, dy, sum_broadcast(g, op_mul(g, dy, s->y))), s->y);
}

const layer softmax_layer = {softmax_forward, softmax_backward, &softmax_definition};

static value one_hot(graph *g, value labels, value like) {
  value classes = op_iota(g, (tensor_type){element_of(g, labels), *shape_of(g, like)}, 1);
  return op_convert(g, op_compare(g, EQ, classes, along_rows(g, labels, like)), element_of(g, like));
}

static value cross_entropy_forward(graph *g, stage *s) {
  s->saved = softmax_forward(g, s);
  value picked = op_mul(g, op_unary(g, OP_LOG, s->saved), one_hot(g, s->w.at[0], s->x));
  return op_neg(g, op_sum(g, picked, DIMS(1)));
}

/* softmax(z) - onehot(label), for each row's loss */
static value cross_entropy_backward(graph *g, const stage *s, value dy, value *dw) {
  value cotangent = op_sub(g, s->saved, one_hot(g, s->w.at[0], s->x));
  return op_mul(g, cotangent, along_rows(g, dy, s->x));
}

const layer cross_entropy_layer = {cross_entropy_forward, cross_entropy_backward, &cross_entropy_definition};
