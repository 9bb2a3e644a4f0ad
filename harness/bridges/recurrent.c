/* A gated cell whose step gives two results, h and c. The forward chains a block for each step with
 * graph_and_then, so both results of one step are bound once and shared by the next. */
#include "harness/bridges/layers.h"

typedef struct {
  value h, c, gate, candidate;
} state;

static value row_of(graph *g, value stack, int64_t i) {
  const int64_t *n = shape_of(g, stack)->at;
  return op_reshape(g, op_slice_axis(g, stack, 0, i, i + 1), DIMS(n[1], n[2]));
}

static value as_row(graph *g, value x) { return op_reshape(g, x, dims_join(DIMS(1), *shape_of(g, x))); }

static state advance(graph *g, value x, int64_t t, value u, state before) {
  value z = op_add(g, row_of(g, x, t), op_contract(g, before.h, 1, u, 0));
  value gate = op_unary(g, OP_LOGISTIC, z), candidate = op_unary(g, OP_TANH, z);
  value c = op_add(g, op_mul(g, before.c, gate), candidate);
  return (state){op_unary(g, OP_TANH, c), c, gate, candidate};
}

/* Step t over the arguments x, U, h and c. A later step takes the results of the one before as well. */
static graph *step_block(const graph *outer, values operands, int64_t t) {
  graph *g = graph_new();
  values in = graph_arguments_like(g, outer, operands);
  values before = t ? graph_arguments_like(g, outer, values_drop(operands, 2)) : values_drop(in, 2);
  state after = advance(g, in.at[0], t, in.at[1], (state){before.at[0], before.at[1]});
  graph_return(g, VALUES(after.h, after.c));
  return g;
}

static value recurrent_forward(graph *g, stage *s) {
  values operands = VALUES(s->x, s->w.at[2], s->w.at[0], s->w.at[1]);
  g_autoptr(graph) block = step_block(g, operands, 0);
  for (int64_t t = 1; t < shape_of(g, s->x)->at[0] && !block->error; t++) {
    g_autoptr(graph) so_far = block, next = step_block(g, operands, t);
    block = graph_and_then(so_far, next);
  }
  if (block->error) return graph_fail(g, "%s", block->error);
  values last = graph_instantiate(g, block, operands);
  return op_concatenate(g, VALUES(as_row(g, last.at[0]), as_row(g, last.at[1])), 0);
}

/* Recomputes the states, then goes back through time. U is shared, so its gradient sums over the steps. */
static value recurrent_backward(graph *g, const stage *s, value dy, value *dw) {
  int steps = (int)shape_of(g, s->x)->at[0];
  value u = s->w.at[2], dh = row_of(g, dy, 0), dc = row_of(g, dy, 1), *dx = values_new(g, steps);
  state *states = arena_array(g->memory, state, steps + 1);
  states[0] = (state){s->w.at[0], s->w.at[1]};
  for (int t = 0; t < steps; t++) states[t + 1] = advance(g, s->x, t, u, states[t]);
  for (int t = steps - 1; t >= 0; t--) {
    state before = states[t], after = states[t + 1];
    dc = op_add(g, dc, op_mul(g, dh, op_from(g, 1, op_square(g, after.h))));
    value through_gate = op_mul(g, before.c, op_mul(g, after.gate, op_from(g, 1, after.gate)));
    value dz = op_mul(g, dc, op_add(g, through_gate, op_from(g, 1, op_square(g, after.candidate))));
    value du = op_contract(g, before.h, 0, dz, 0);
    dx[t] = as_row(g, dz), dw[2] = dw[2] ? op_add(g, dw[2], du) : du;
    dh = op_contract(g, dz, 1, u, 1), dc = op_mul(g, dc, after.gate);
  }
  dw[0] = dh, dw[1] = dc;
  return op_concatenate(g, (values){steps, dx}, 0);
}

static value part_forward(graph *g, stage *s) { return row_of(g, s->x, s->how->low.at[0]); }

static value part_backward(graph *g, const stage *s, value dy, value *dw) {
  int64_t before = s->how->low.at[0], after = shape_of(g, s->x)->at[0] - before - 1;
  return op_pad_zeros(g, as_row(g, dy), (pad_attr){DIMS(before, 0, 0), DIMS(after, 0, 0), DIMS(0, 0, 0)});
}

void build_recurrent(chain *c, const int64_t *n) {
  static const layer recurrent = {recurrent_forward, recurrent_backward, &recurrent_definition};
  static const layer part = {part_forward, part_backward, &part_definition};
  chain_start(c, DIMS(n[0], n[1], n[2]));
  value h = chain_input(c, "%h", F64, DIMS(n[1], n[2])), memory = chain_input(c, "%c", F64, DIMS(n[1], n[2]));
  chain_apply(c, &recurrent, VALUES(h, memory, chain_input(c, "%U", F64, DIMS(n[2], n[2]))));
  value both = c->end;
  chain_apply_as(c, &part, NO_VALUES, (attributes){.low = DIMS(0)});
  chain_output(c);
  c->end = both;
  chain_apply_as(c, &part, NO_VALUES, (attributes){.low = DIMS(1)});
}
