#include "harness/points/branches.h"

#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "kernels/transform/bounds.h"

#include <math.h>

/* Past these, the slope of tanh and its kin is under 1e-3, and exp is lost beside 1. */
constexpr double SATURATION = 4;
constexpr double EXP_RANGE = 20;

typedef struct {
  graph *g;
  const bool *forward;
  value *margins; /* by predicate */
  value *guards;  /* by value: the margin that is positive wherever the value is used, or NO_VALUE */
} survey;

static value difference(graph *g, value a, value b) { return op_convert(g, op_sub(g, a, b), F64); }

/* Operand `k` of a decision. The second bound of a clamp decides on the same value as the first, which has a
 * slope even where the first bound holds. */
static value decided_on(const graph *g, const node *n, int k) {
  const node *inner = behind_aliases(g, n->in.at[k]);
  cell threshold = {}, bound = {};
  if ((inner->op != OP_MAXIMUM && inner->op != OP_MINIMUM) || !constant_cell(g, n->in.at[!k], &threshold) ||
      !type_equal(&inner->type, type_of(g, n->in.at[k])))
    return n->in.at[k];
  for (int i = 0; i < 2; i++)
    if (constant_cell(g, inner->in.at[!i], &bound) &&
        (inner->op == OP_MAXIMUM ? bound.f < threshold.f : bound.f > threshold.f))
      return inner->in.at[i];
  return n->in.at[k];
}

/* A test for equality, or against an infinity, has no second side at a smooth point. */
static value own_margin(graph *g, const node *n) {
  cell c = {};
  if (n->in.n == 0 || n->count == 0 || !is_float(g, n->in.at[0])) return NO_VALUE;
  for (int k = 0; k < n->in.n; k++)
    if (constant_cell(g, n->in.at[k], &c) && !isfinite(c.f)) return NO_VALUE;
  value a = n->in.n == 2 ? decided_on(g, n, 0) : n->in.at[0], b = n->in.n == 2 ? decided_on(g, n, 1) : a;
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
  if (n->op == OP_SELECT && (s->margins[n->in.at[1]] || s->margins[n->in.at[2]]))
    return op_select(g, n->in.at[0], margin_of(s, n->in.at[1]), margin_of(s, n->in.at[2]));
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
  /* The forward has cotangents to tell where a mask hides a decision. */
  if (n->op == OP_AND && s->margins[n->in.at[k]] && !s->margins[n->in.at[!k]] && !s->forward[n->id])
    return within(g, guard, margin_of(s, n->in.at[!k]));
  if (n->op != OP_SELECT || k == 0 || !s->margins[n->in.at[0]]) return guard;
  value spread = s->margins[n->in.at[0]], scalar = s->margins[behind_views(g, n->in.at[0])->id];
  value own = scalar && count_of(g, scalar) == 1 && count_of(g, guard) == 1 ? scalar : spread;
  return within(g, guard, k == 1 ? own : op_neg(g, own));
}

/* A value that is also used outside any guard has none. Otherwise the earliest use stands, since the aim is
 * only to reach it. The backward uses the forward's values everywhere, so that does not count. */
static void find_guards(survey *s, const problem *p, const bool *needed) {
  g_autofree bool *unguarded = g_new0(bool, p->known);
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(s->g, v);
    for (int k = 0; needed[v] && k < n->in.n; k++) {
      value x = n->in.at[k];
      if (unguarded[x] || (p->forward[x] && !p->forward[v])) continue;
      s->guards[x] = guard_of_operand(s, n, k);
      unguarded[x] = !s->guards[x];
    }
  }
}

/* By value, whether it depends on an argument whose role passes the test. Free with g_free. */
static bool *depending_on(const problem *p, const role *roles, bool (*test)(const role *r)) {
  values arguments = NO_VALUES;
  for (int i = 0; i < argument_count(p); i++)
    if (test(&roles[i])) values_push(p->g, &arguments, argument_at(p, i)->id);
  return graph_dependents(p->g, arguments);
}

static bool is_movable(const role *r) {
  return is_free(r) || r->kind == ROLE_RANGE || r->kind == ROLE_COTANGENT;
}
static bool is_index(const role *r) { return r->indexes && !r->is_number; }

/* By value of the forward: the cotangent that it steers. A predicate's is that of the last thing that it
 * selects. */
static value *steered_cotangents(const problem *p) {
  value *steered = g_memdup2(p->trace.cotangents, sizeof(value) * (size_t)p->known);
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    if (n->op == OP_SELECT && p->trace.cotangents[v] &&
        dims_equal(shape_of(p->g, n->in.at[0]), &n->type.shape))
      steered[n->in.at[0]] = p->trace.cotangents[v];
  }
  return steered;
}

/* For a decision between a value and a constant, that value; otherwise NO_VALUE. */
static value thresholded(const graph *g, const branch *b, double *threshold) {
  cell c = {};
  for (int k = 0; k < 2 && b->can_move && b->at->in.n == 2 && is_float(g, b->at->in.at[0]); k++)
    if (constant_cell(g, b->at->in.at[!k], &c)) {
      *threshold = c.f;
      return behind_aliases(g, decided_on(g, b->at, k))->id;
    }
  return NO_VALUE;
}

/* A backward that decides on the same value as the forward, but elsewhere, may be wrong only in between. */
static void add_windows(graph *g, GArray *found) {
  /* By value: the forward's thresholds on it. */
  g_autoptr(GHashTable) forward =
      g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
  for (guint i = 0; i < found->len; i++) {
    const branch *b = &g_array_index(found, branch, i);
    double ours = 0;
    void *x = GINT_TO_POINTER(b->in_backward ? NO_VALUE : thresholded(g, b, &ours));
    if (x && !g_hash_table_contains(forward, x))
      g_hash_table_insert(forward, x, g_array_new(FALSE, FALSE, sizeof(double)));
    if (x) g_array_append_val(g_hash_table_lookup(forward, x), ours);
  }
  for (guint i = 0, count = found->len; i < count; i++) {
    branch b = g_array_index(found, branch, i);
    double theirs = 0, nearest = INFINITY;
    value x = b.in_backward ? thresholded(g, &b, &theirs) : NO_VALUE;
    const GArray *ours = g_hash_table_lookup(forward, GINT_TO_POINTER(x));
    for (guint k = 0; ours && k < ours->len; k++)
      if (fabs(g_array_index(ours, double, k) - theirs) < fabs(nearest - theirs))
        nearest = g_array_index(ours, double, k);
    if (!isfinite(nearest) || nearest == theirs) continue;
    x = op_convert(g, op_reshape(g, x, b.at->type.shape), F64);
    b.depth = fabs(nearest - theirs) / 2;
    b.margin = op_from(g, b.depth, op_unary(g, OP_ABS, op_shift(g, x, -(nearest + theirs) / 2)));
    g_array_append_val(found, b);
  }
}

/* A backward that orders integers by itself may be off by one, which only shows where they are equal. */
static void add_boundaries(graph *g, GArray *found) {
  for (guint i = 0, count = found->len; i < count; i++) {
    branch b = g_array_index(found, branch, i);
    if (!b.in_backward || b.at->op != OP_COMPARE || ((const compare_attr *)b.at->attr)->is < LT ||
        is_float(g, b.at->in.at[0]))
      continue;
    value apart = op_sub(g, op_convert(g, b.at->in.at[0], F64), op_convert(g, b.at->in.at[1], F64));
    b.depth = 0.5;
    b.margin = op_from(g, b.depth, op_unary(g, OP_ABS, apart));
    g_array_append_val(found, b);
  }
}

static void shut_the_impossible(graph *g, GArray *found) {
  g_autofree interval *bounds = graph_bounds(g);
  for (guint i = 0; i < found->len; i++) {
    branch *b = &g_array_index(found, branch, i);
    b->is_shut[0] = b->saturates || b->depth > 0 || bounds[b->margin].low >= 0;
    b->is_shut[1] = !b->saturates && bounds[b->margin].high <= 0;
  }
}

GArray *find_branches(const problem *p, const role *roles) {
  graph *g = p->g;
  int size = p->known;
  g_autofree bool *needed = graph_cone(g, values_append(g, p->outputs, problem_claimed(p)));
  g_autofree bool *moves = depending_on(p, roles, is_movable), *redraws = depending_on(p, roles, is_discrete);
  g_autofree bool *indexes = depending_on(p, roles, is_index);
  g_autofree value *margins = g_new0(value, size), *guards = g_new0(value, size),
                   *steered = steered_cotangents(p);
  survey s = {g, p->forward, margins, guards};
  for (value v = 1; v < size; v++)
    if (needed[v] && moves[v] && element_of(g, v) == I1) margins[v] = predicate_margin(&s, node_at(g, v));
  find_guards(&s, p, needed);
  GArray *found = g_array_new(FALSE, FALSE, sizeof(branch));
  for (value v = 1; v < size; v++) {
    const node *n = node_at(g, v);
    if (!needed[v] || n->count == 0 || !(moves[v] || redraws[v])) continue;
    bool compound = n->type.element == I1 && (n->op == OP_AND || n->op == OP_OR || n->op == OP_REDUCE);
    const role *tested = n->op == OP_COMPARE ? role_behind(g, (role *)roles, n->in.at[0]) : nullptr;
    branch b = {n,
                !in_forward(p, v),
                op_has(n->op, FLATTENS),
                .can_move = moves[v],
                .can_redraw = !moves[v],
                .is_bound = !moves[v] && indexes[v] &&
                            !(n->op == OP_COMPARE && ((const compare_attr *)n->attr)->is < LT),
                .margin = compound ? margins[v] : own_margin(g, n),
                .guard = guards[v],
                .cotangent = steered[v]};
    if (!b.margin && (compound || n->op == OP_COMPARE) && (!moves[v] || (tested && tested->landmark_count))) {
      b.margin = op_shift(g, op_convert(g, v, F64), -0.5);
      b.can_move = false;
      b.can_redraw = true;
    }
    if (b.margin && !(b.saturates && (b.in_backward || !b.cotangent))) g_array_append_val(found, b);
  }
  add_windows(g, found);
  add_boundaries(g, found);
  shut_the_impossible(g, found);
  return found;
}

value branch_side(graph *g, const branch *b, bool positive) {
  return within(g, b->guard, positive ? b->margin : op_neg(g, b->margin));
}
