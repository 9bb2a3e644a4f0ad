#include "harness/jobs/jobs.h"

#include "kernels/ops/build.h"

#include <math.h>

/* Each returns the faulty value, or NO_VALUE, or fails the graph, if it does not apply. */
typedef value mutator(graph *g, const node *n);

static bool computes_floats(const node *n) {
  return dtype_is_float(n->type.element) && n->op != OP_CONSTANT && n->op != OP_CONVERT && !op_is_view(n->op);
}

static value negated(graph *g, const node *n) {
  return computes_floats(n) ? op_neg(g, graph_add(g, n)) : NO_VALUE;
}
static value rescaled(graph *g, const node *n) {
  return computes_floats(n) ? op_scale(g, graph_add(g, n), 1 + 0x1p-7) : NO_VALUE;
}
static value zeroed(graph *g, const node *n) {
  return computes_floats(n) ? op_splat(g, n->type, 0) : NO_VALUE;
}

static value last_element_lost(graph *g, const node *n) {
  if (!computes_floats(n) || n->count < 2) return NO_VALUE;
  return op_mask(g, op_compare_to(g, LT, op_positions(g, n->type.shape), (double)n->count - 1),
                 graph_add(g, n));
}

static value constant_changed(graph *g, const node *n) {
  if (!node_is_splat(n) || !dtype_is_float(n->type.element)) return NO_VALUE;
  double x = ((const cell *)n->attr)->f;
  return isfinite(x) ? op_splat(g, n->type, x == 0 ? 0.125 : x * 1.125) : NO_VALUE;
}

static value confused(graph *g, const node *n) {
  static const opcode pairs[][2] = {{OP_ADD, OP_SUBTRACT}, {OP_MULTIPLY, OP_DIVIDE}, {OP_MAXIMUM, OP_MINIMUM},
                                    {OP_AND, OP_OR},       {OP_SQRT, OP_RSQRT},      {OP_SIN, OP_COS}};
  for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
    if (n->op != pairs[i][0] && n->op != pairs[i][1]) continue;
    opcode other = pairs[i][n->op == pairs[i][0]];
    return n->in.n == 1 ? op_unary(g, other, n->in.at[0]) : op_binary(g, other, n->in.at[0], n->in.at[1]);
  }
  return NO_VALUE;
}

static value operands_swapped(graph *g, const node *n) {
  const value *in = n->in.at;
  switch (n->op) {
  case OP_SUBTRACT:
  case OP_DIVIDE:
  case OP_POWER: return op_binary(g, n->op, in[1], in[0]);
  case OP_COMPARE:
    return ((const compare_attr *)n->attr)->is >= LT
               ? op_compare_as(g, *(const compare_attr *)n->attr, in[1], in[0])
               : NO_VALUE;
  case OP_SELECT: return op_select(g, in[0], in[2], in[1]);
  default: return NO_VALUE;
  }
}

/* The op is left out, and its first operand that is not a predicate stands in its place. */
static value left_out(graph *g, const node *n) {
  if (n->op == OP_TRANSPOSE) return op_reshape(g, n->in.at[0], n->type.shape);
  return op_is_elementwise(n->op) || n->op == OP_REVERSE ? n->in.at[n->op == OP_SELECT] : NO_VALUE;
}

static value transposed(graph *g, const node *n) {
  const dims *shape = &n->type.shape;
  if ((n->op != OP_DOT && n->op != OP_CONVOLUTION) || shape->n < 2 || shape->at[0] != shape->at[1])
    return NO_VALUE;
  return op_transpose(g, graph_add(g, n), dims_join(DIMS(1, 0), dims_range(2, shape->n)));
}

static value padding_moved(graph *g, const node *n) {
  if (n->op != OP_CONVOLUTION || n->type.shape.n < 3) return NO_VALUE;
  conv_attr how = *(const conv_attr *)n->attr;
  how.low.at[0]++;
  how.high.at[0]--;
  return op_convolution(g, n->in.at[0], n->in.at[1], how);
}

static value overwriting(graph *g, const node *n) {
  if (n->op != OP_SCATTER || ((const index_attr *)n->attr)->combine != OP_ADD) return NO_VALUE;
  index_attr how = *(const index_attr *)n->attr;
  how.combine = OP_REPLACE;
  return op_scatter(g, n->in.at[0], n->in.at[1], n->in.at[2], how);
}

static const struct {
  const char *name;
  mutator *make;
} kinds[] = {
    {"sign flipped", negated},
    {"scaled by 1.008", rescaled},
    {"replaced by zero", zeroed},
    {"last element lost", last_element_lost},
    {"constant changed", constant_changed},
    {"confused with its counterpart", confused},
    {"operands swapped", operands_swapped},
    {"left out", left_out},
    {"axes 0 and 1 swapped", transposed},
    {"padding moved by one", padding_moved},
    {"overwrites instead of adding", overwriting},
};

const int mutation_kinds = G_N_ELEMENTS(kinds);

const char *mutation_name(int kind) { return kinds[kind].name; }

bool mutation_fits(const graph *g, const node *n, int kind) {
  if (n->region_count || n->count == 0) return false;
  g_autoptr(graph) scratch = graph_new();
  node alone = *n;
  alone.in = graph_arguments_like(scratch, g, n->in);
  value faulty = kinds[kind].make(scratch, &alone);
  return faulty && !scratch->error && type_equal(type_of(scratch, faulty), &n->type);
}

value mutation_plant(graph *g, const node *n) {
  const mutation *m = g->rewrite_context;
  if (g->cursor.line != m->line || n->op != m->op || !mutation_fits(g, n, m->kind)) return NO_VALUE;
  g->rewrite = nullptr;
  value faulty = kinds[m->kind].make(g, n);
  g->rewrite = mutation_plant;
  return faulty;
}
