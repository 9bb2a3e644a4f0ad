/* softmax(Q K^T / sqrt(d)) V. The heads that share a key are folded into one long run of queries, so that the
 * sum over them in dK and dV is part of a product. */
#include "harness/bridges/layers.h"

#include <math.h>

/* For each shared head, contracts one axis of each. */
static value product(graph *g, value a, int a_axis, value b, int b_axis) {
  return op_dot(g, a, b, (dot_attr){{DIMS(0), DIMS(0)}, {DIMS(a_axis), DIMS(b_axis)}});
}

static value fold_heads(graph *g, const stage *s, value x) {
  const int64_t *n = shape_of(g, x)->at, shared = shape_of(g, s->w.at[0])->at[0];
  return op_reshape(g, x, DIMS(shared, n[0] / shared * n[1], n[2]));
}

static value over_keys(graph *g, opcode combine, value x) {
  return op_unreduce(g, op_reduce(g, combine, x, DIMS(2)), *shape_of(g, x), DIMS(2));
}

static value temper(graph *g, const stage *s, value scores) {
  return op_scale(g, scores, 1 / sqrt((double)shape_of(g, s->x)->at[2]));
}

static value hide_future(graph *g, const stage *s, value scores) {
  tensor_type grid = {I32,
                      DIMS(shape_of(g, s->x)->at[0], shape_of(g, s->x)->at[1], shape_of(g, scores)->at[2])};
  value past = op_compare(g, GE, op_iota(g, grid, 1), op_iota(g, grid, 2));
  return op_select(g, fold_heads(g, s, past), scores, op_like(g, scores, -INFINITY));
}

static value attention_forward(graph *g, stage *s) {
  value scores = temper(g, s, product(g, fold_heads(g, s, s->x), 2, s->w.at[0], 2));
  if (s->how->causal) scores = hide_future(g, s, scores);
  value e = op_unary(g, OP_EXP, op_sub(g, scores, over_keys(g, OP_MAXIMUM, scores)));
  s->saved = op_div(g, e, over_keys(g, OP_ADD, e));
  const int64_t *n = shape_of(g, s->x)->at;
  return op_reshape(g, product(g, s->saved, 2, s->w.at[1], 1),
                    DIMS(n[0], n[1], shape_of(g, s->w.at[1])->at[2]));
}

/* A hidden key has weight 0, so the mask needs no backward of its own. */
static value attention_backward(graph *g, const stage *s, value dy, value *dw) {
  value folded = fold_heads(g, s, dy), p = s->saved, dp = product(g, folded, 2, s->w.at[1], 2);
  value scores = temper(g, s, op_mul(g, p, op_sub(g, dp, over_keys(g, OP_ADD, op_mul(g, p, dp)))));
  dw[0] = product(g, scores, 1, fold_heads(g, s, s->x), 1);
  dw[1] = product(g, p, 1, folded, 1);
  return op_reshape(g, product(g, scores, 2, s->w.at[0], 1), *shape_of(g, s->x));
}

const layer attention_layer = {attention_forward, attention_backward, &attention_definition};

void build_attention(chain *c, const int64_t *n) {
  enum { SHARED, HEADS_EACH, QUERIES, KEYS, DEPTH, VALUE_DEPTH, CAUSAL };
  chain_start(c, DIMS(n[SHARED] * n[HEADS_EACH], n[QUERIES], n[DEPTH]));
  value k = chain_input(c, "%K", F64, DIMS(n[SHARED], n[KEYS], n[DEPTH]));
  value v = chain_input(c, "%V", F64, DIMS(n[SHARED], n[KEYS], n[VALUE_DEPTH]));
  chain_apply_as(c, &attention_layer, VALUES(k, v), (attributes){.causal = n[CAUSAL]});
}
