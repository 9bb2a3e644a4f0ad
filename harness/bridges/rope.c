/* Rotary position embedding. A rotation's transpose is its inverse, so the backward turns dy back. */
#include "harness/bridges/layers.h"

#include <math.h>

static value angles(graph *g, const dims *x, dims shape, int pair_axis) {
  int64_t pairs = x->at[2] / 2;
  cell *table = arena_array(g->memory, cell, pairs);
  for (int64_t i = 0; i < pairs; i++) table[i].f = pow(ROPE_BASE, -2 * (double)i / (double)x->at[2]);
  value rates = op_constant(g, (tensor_type){F64, DIMS(pairs)}, table, pairs);
  return op_mul(g, op_iota(g, (tensor_type){F64, shape}, 1), op_broadcast(g, rates, shape, DIMS(pair_axis)));
}

static value turn(graph *g, value x, bool interleaved, bool back) {
  dims shape = *shape_of(g, x);
  const int64_t *n = shape.at;
  int side_axis = interleaved ? 3 : 2;
  value pairs = op_reshape(g, x, interleaved ? DIMS(n[0], n[1], n[2] / 2, 2) : DIMS(n[0], n[1], 2, n[2] / 2));
  value a = op_slice_axis(g, pairs, side_axis, 0, 1), b = op_slice_axis(g, pairs, side_axis, 1, 2);
  value angle = angles(g, &shape, *shape_of(g, a), interleaved ? 2 : 3);
  value cosine = op_unary(g, OP_COS, angle), sine = op_unary(g, OP_SIN, angle);
  if (back) sine = op_neg(g, sine);
  value first = op_sub(g, op_mul(g, a, cosine), op_mul(g, b, sine));
  value second = op_add(g, op_mul(g, a, sine), op_mul(g, b, cosine));
  return op_reshape(g, op_concatenate(g, VALUES(first, second), side_axis), shape);
}

static value rope_forward(graph *g, stage *s) { return turn(g, s->x, s->how->interleaved, false); }

static value rope_backward(graph *g, const stage *s, value dy, value *dw) {
  return turn(g, dy, s->how->interleaved, true);
}

const layer rope_layer = {rope_forward, rope_backward, &rope_definition};

void build_rope(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1], n[2]));
  chain_apply_as(c, &rope_layer, NO_VALUES, (attributes){.interleaved = n[3]});
}
