#include "harness/points/branches.h"

#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

#include <math.h>

/* Past these, the slope of tanh and its kin is under 1e-3, and exp is lost beside 1. */
static const double SATURATION = 4, EXP_RANGE = 20;

typedef struct {
  graph *g;
  value *margins; /* by predicate */
  value *guards;  /* by value: the margin that is positive wherever the value is used, or NO_VALUE */
} survey;

static value difference(graph *g, value a, value b) { return op_convert(g, op_sub(g, a, b), F64); }

/* A test for equality, or against an infinity, has no second side at a smooth point. */
static value own_margin(graph *g, const node *n) {
  cell c = {0};
  if (n->in.n == 0 || n->count == 0 || !is_float(g, n->in.at[0])) return NO_VALUE;
  for (int k = 0; k < n->in.n; k++)
    if (constant_cell(g, n->in.at[k], &c) && !isfinite(c.f)) return NO_VALUE;
  value a = n->in.at[0], b = n->in.at[n->in.n - 1];
  switch (n->op) {
  case OP_COMPARE: {
    direction is = ((const compare_attr *)n->attr)->is;
    return is >= GT ? difference(g, a, b) : is >= LT ? difference(g, b, a) : NO_VALUE;
  }
  case OP_MAXIMUM: return difference(g, a, b);
  case OP_MINIMUM: return difference(g, b, a);
  case OP_ABS: return op_convert(g, a, F64);
  default: break;
  }
  return op_has(n->op, FLATTENS) ? op_from(g, op_has(n->op, GROWS) ? EXP_RANGE : SATURATION,
                                           op_unary(g, OP_ABS, op_convert(g, a, F64)))
                                 : NO_VALUE;
}

static value mask_of(graph *g, const node *n) {
  if (n->op == OP_ABS) return op_compare_to(g, GE, n->in.at[0], 0);
  if (n->op == OP_MAXIMUM || n->op == OP_MINIMUM)
    return op_compare(g, n->op == OP_MAXIMUM ? GT : LT, n->in.at[0], n->in.at[1]);
  return n->op == OP_COMPARE ? n->id : NO_VALUE;
}

/* A predicate that cannot be steered is infinitely far on its side. */
static value margin_of(survey *s, value predicate) {
  if (s->margins[predicate]) return s->margins[predicate];
  value far = op_splat(s->g, (tensor_type){F64, *shape_of(s->g, predicate)}, INFINITY);
  return op_select(s->g, predicate, far, op_neg(s->g, far));
}

/* An `if` is read as a test of its predicate, converted to a branch number, against 0 or 1. */
static value margin_of_branch_number(survey *s, const node *n) {
  const node *number = operand_of(s->g, n, 0);
  bool first = is_constant(s->g, n->in.at[1], 0);
  if (((const compare_attr *)n->attr)->is != EQ || number->op != OP_CONVERT ||
      !s->margins[number->in.at[0]] || !(first || is_constant(s->g, n->in.at[1], 1)))
    return NO_VALUE;
  return first ? op_neg(s->g, s->margins[number->in.at[0]]) : s->margins[number->in.at[0]];
}

/* The extreme has the right sign. Adding the others on its side lets one step move them all. */
static value margin_of_all(graph *g, opcode extreme, value margins, dims axes) {
  value others = op_sum(g, op_binary(g, extreme, margins, op_like(g, margins, 0)), axes);
  return op_add(g, op_reduce(g, extreme, margins, axes), others);
}

static value predicate_margin(survey *s, const node *n) {
  graph *g = s->g;
  if (n->op == OP_COMPARE) return is_float(g, n->in.at[0]) ? own_margin(g, n) : margin_of_branch_number(s, n);
  if (n->in.n == 0 || !(s->margins[n->in.at[0]] || s->margins[n->in.at[n->in.n - 1]])) return NO_VALUE;
  value first = margin_of(s, n->in.at[0]);
  if (n->op == OP_NOT) return op_neg(g, first);
  if (n->op == OP_AND || n->op == OP_OR)
    return op_binary(g, n->op == OP_AND ? OP_MINIMUM : OP_MAXIMUM, first, margin_of(s, n->in.at[1]));
  const reduce_attr *how = n->attr;
  if (n->op == OP_REDUCE && (how->combine == OP_AND || how->combine == OP_OR))
    return margin_of_all(g, how->combine == OP_AND ? OP_MINIMUM : OP_MAXIMUM, first, how->axes);
  node view = *n;
  view.type.element = F64;
  return op_is_view(n->op) ? graph_copy_node(g, &view, VALUES(first)) : NO_VALUE;
}

static value within(graph *g, value guard, value margin) {
  if (!guard) return margin;
  if (count_of(g, guard) == 1)
    guard = op_broadcast(g, op_reshape(g, guard, NO_DIMS), *shape_of(g, margin), NO_DIMS);
  return dims_equal(shape_of(g, guard), shape_of(g, margin)) ? op_binary(g, OP_MINIMUM, guard, margin)
                                                             : margin;
}

/* A guard that is a tensor only holds element by element, so it stops at any op that moves elements. */
static value guard_of_operand(survey *s, const node *n, int k) {
  graph *g = s->g;
  value guard = op_is_elementwise(n->op) || count_of(g, s->guards[n->id]) == 1 ? s->guards[n->id] : NO_VALUE;
  if (n->op != OP_SELECT || k == 0 || !s->margins[n->in.at[0]]) return guard;
  value spread = s->margins[n->in.at[0]], scalar = s->margins[behind_views(g, n->in.at[0])->id];
  value own = scalar && count_of(g, scalar) == 1 && count_of(g, guard) == 1 ? scalar : spread;
  return within(g, guard, k == 1 ? own : op_neg(g, own));
}

/* Of several uses the earliest stands: the aim is only to reach the value, and that one is the forward's. */
static void find_guards(survey *s, const bool *needed, int size) {
  for (value v = size - 1; v > NO_VALUE; v--) {
    const node *n = node_at(s->g, v);
    for (int k = 0; needed[v] && k < n->in.n; k++) s->guards[n->in.at[k]] = guard_of_operand(s, n, k);
  }
}

GArray *find_branches(const problem *p) {
  graph *g = p->g;
  int size = g->size;
  bool forward_only = takes(p, SHORTCUT_FORWARD_DECISIONS);
  values roots = forward_only ? p->outputs : values_append(g, p->outputs, problem_claimed(p));
  g_autofree bool *needed = graph_cone(g, roots), *varies = graph_dependents(g, graph_arguments(g));
  g_autofree value *margins = g_new0(value, size), *guards = g_new0(value, size);
  survey s = {g, margins, guards};
  for (value v = 1; v < size && !forward_only; v++)
    if (needed[v] && varies[v] && element_of(g, v) == I1) margins[v] = predicate_margin(&s, node_at(g, v));
  find_guards(&s, needed, size);
  GArray *found = g_array_new(FALSE, FALSE, sizeof(branch));
  for (value v = 1; v < size; v++) {
    const node *n = node_at(g, v);
    if (!needed[v] || !varies[v]) continue;
    bool compound = n->op == OP_AND || n->op == OP_OR || n->op == OP_REDUCE;
    branch b = {n, !in_forward(p, v), .margin = compound ? margins[v] : own_margin(g, n), .guard = guards[v]};
    if (!b.margin || n->count == 0) continue;
    b.mask = mask_of(g, n);
    b.saturates = !b.mask && !compound;
    if (!b.saturates || !b.in_backward) g_array_append_val(found, b);
  }
  return found;
}

value branch_side(graph *g, const branch *b, bool positive) {
  return within(g, b->guard, positive ? b->margin : op_neg(g, b->margin));
}
