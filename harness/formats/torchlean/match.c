#include "harness/formats/torchlean/match.h"

#include "kernels/transform/fold_constant.h"

#include <math.h>

/* Operand `k` of a node with this op; otherwise the placeholder, which has no operands in turn. */
static const node *below(const graph *g, const node *n, opcode op, int k) {
  return n->op == op ? operand_of(g, n, k) : node_at(g, NO_VALUE);
}

static idiom of_one(idiom_kind kind, const node *core, const node *x) {
  return (idiom){kind, {1, &x->id}, core};
}

static idiom match_quotient(graph *g, const node *n) {
  const node *top = operand_of(g, n, 0), *total = below(g, operand_of(g, n, 1), OP_BROADCAST, 0);
  const node *x = below(g, below(g, top, OP_EXP, 0), OP_SUBTRACT, 0);
  const reduce_attr *along = total->op == OP_REDUCE ? total->attr : nullptr;
  if (x->id && along && total->in.at[0] == top->id && along->axes.n == 1 &&
      op_softmax(g, x->id, along->axes) == n->id)
    return of_one(AS_SOFTMAX, total, x);
  if (top->op == OP_REDUCE && op_mean(g, top->in.at[0], ((const reduce_attr *)top->attr)->axes) == n->id)
    return of_one(AS_MEAN, top, operand_of(g, top, 0));
  if (top->op == OP_REDUCE_WINDOW &&
      op_window_mean(g, top->in.at[0], *(const window_attr *)top->attr) == n->id)
    return of_one(AS_AVERAGE_POOL, top, operand_of(g, top, 0));
  return (idiom){AS_PRIMITIVE, n->in, n};
}

static idiom match_sum(graph *g, const node *n, const bool *varies) {
  const node *left = operand_of(g, n, 0), *right = operand_of(g, n, 1), *x = below(g, left, OP_SELECT, 1);
  if (x->id && op_softplus(g, x->id) == n->id) return of_one(AS_SOFTPLUS, n, x);
  /* A bias that the convolution's own line adds is part of it, stored or not. */
  if (left->op == OP_CONVOLUTION && right->op == OP_BROADCAST && dims_equal(right->attr, &DIMS(1)) &&
      operand_of(g, right, 0)->count == n->type.shape.at[1] &&
      (!varies[right->id] || n->from.line == left->from.line))
    return (idiom){AS_CONV, values_take(left->in, 1), left, right->in.at[0]};
  return (idiom){AS_PRIMITIVE, n->in, n};
}

/* Weights stay as they are stored, under their views and arithmetic. Other constants are folded. */
static bool keeps_structure(const graph *g, const node *n) {
  return is_float(g, n->id) &&
         (op_is_view(n->op) || n->op == OP_SQRT || n->op == OP_RSQRT ||
          (n->op >= OP_ADD && n->op <= OP_DIVIDE) || (n->op == OP_CONVERT && is_float(g, n->in.at[0])));
}

idiom match_idiom(graph *g, value v, const bool *varies) {
  const node *n = node_at(g, v);
  if (!varies[v] && !keeps_structure(g, n)) return (idiom){AS_CONSTANT, NO_VALUES, n};
  if (!is_float(g, v)) return (idiom){AS_PRIMITIVE, NO_VALUES, n};
  switch (n->op) {
  case OP_DIVIDE: return match_quotient(g, n);
  case OP_ADD: return match_sum(g, n, varies);
  case OP_CONVOLUTION: return of_one(AS_CONV, n, operand_of(g, n, 0));
  case OP_GATHER: return of_one(AS_PRIMITIVE, n, operand_of(g, n, 0));
  case OP_SELECT: return (idiom){AS_PRIMITIVE, NO_VALUES, n};
  case OP_MAXIMUM:
    if (is_constant(g, n->in.at[1], 0)) return of_one(AS_RELU, n, operand_of(g, n, 0));
    break;
  default: break;
  }
  return (idiom){AS_PRIMITIVE, n->in, n};
}

static bool is_nonnegative(graph *g, value v, const idiom *m, const bool *known) {
  const node *n = node_at(g, v);
  bool all = true, any = false;
  for (int k = 0; k < m->in.n; k++) all &= known[m->in.at[k]], any |= known[m->in.at[k]];
  cell exponent;
  if (m->kind == AS_RELU || m->kind == AS_SOFTPLUS || m->kind == AS_SOFTMAX) return true;
  if (m->kind != AS_PRIMITIVE) return m->kind != AS_CONV && all;
  switch (n->op) {
  case OP_ABS:
  case OP_EXP:
  case OP_LOGISTIC:
  case OP_SQRT:
  case OP_RSQRT: return true;
  case OP_MAXIMUM: return any;
  case OP_MULTIPLY: return all || n->in.at[0] == n->in.at[1];
  case OP_POWER:
    return known[n->in.at[0]] || (constant_cell(g, n->in.at[1], &exponent) && fmod(exponent.f, 2) == 0);
  case OP_ADD:
  case OP_DIVIDE:
  case OP_MINIMUM:
  case OP_STOP_GRADIENT:
  case OP_CONCATENATE:
  case OP_PAD:
  case OP_GATHER:
  case OP_DOT:
  case OP_REDUCE:
  case OP_REDUCE_WINDOW: return all;
  default: return op_is_view(n->op) && all;
  }
}

static bool folds_to_nonnegative(graph *g, value v) {
  const node *n = node_at(g, v);
  const cell *cells = node_is_splat(n) ? n->attr : fold_constant(g, v, nullptr);
  for (int64_t k = 0; cells && k < (node_is_splat(n) ? 1 : n->count); k++)
    if (cells[k].f < 0) return false;
  return cells;
}

bool *find_nonnegative(graph *g, const idiom *idioms, int count, const bool *varies) {
  bool *known = g_new0(bool, count);
  for (value v = 1; v < count; v++) {
    const idiom *m = &idioms[v];
    if (!m->core) continue;
    known[v] = m->kind != AS_CONSTANT && is_nonnegative(g, v, m, known);
    if (!known[v] && !varies[v] && !op_is_view(m->core->op)) known[v] = folds_to_nonnegative(g, v);
  }
  return known;
}
