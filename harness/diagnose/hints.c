/* A wrong gradient may be meant, or may need inputs that a user never has. Where an option would accept the
 * failing point, it is named. */
#include "harness/diagnose/diagnose.h"

#include "kernels/transform/decide.h"

#include <math.h>
#include <string.h>

/* A solver, or a fitted function, is seldom further off than these. */
constexpr double SOLVER_ERROR = 0.1;
constexpr double FITTED_ERROR = 1e-3;
/* A few ops that each round to a narrow type lose up to this many of its ulps. */
constexpr double INNER_ROUNDINGS = 4;
/* Another reference explains a claim if it leaves this share of the difference. */
constexpr double EXPLAINED = 1e-2;
/* For trying values one by one; and what reading a problem again costs for each of its nodes. */
constexpr double STOPS_WORK = 1e9;
constexpr double READING_WORK = 4000;

static void harden(cell *labels, const node *x) {
  int64_t width = x->type.shape.n ? x->type.shape.at[x->type.shape.n - 1] : 1;
  for (cell *row = labels; row < labels + x->count; row += width) {
    int64_t top = 0;
    for (int64_t k = 0; k < width; k++) top = row[k].f > row[top].f ? k : top;
    for (int64_t k = 0; k < width; k++) row[k].f = k == top;
  }
}

/* Moves each repeat to the next index that is free. False if there is none. */
static bool spread_repeats(cell *indices, const node *x, const role *r) {
  g_autoptr(GHashTable) taken = g_hash_table_new(g_int64_hash, g_int64_equal);
  if ((double)x->count > r->high - r->low + 1) return false;
  for (cell *i = indices; i < indices + x->count; i++) {
    while (g_hash_table_contains(taken, &i->i))
      i->i = (double)i->i + 1 > r->high ? (int64_t)r->low : i->i + 1;
    g_hash_table_add(taken, &i->i);
  }
  return true;
}

static void try_plainer_data(evidence *e, point at, GError **error) {
  const problem *p = e->p;
  for (int i = 0; i < argument_count(p) && !*error; i++) {
    const role *r = &e->points->roles[i];
    const node *x = argument_at(p, i);
    if (!r->soft && !(r->indexes && !r->distinct)) continue;
    size_t bytes = sizeof(cell) * (size_t)x->count;
    g_autofree cell *plainer = g_memdup2(at[i], bytes);
    g_autofree const cell **changed = g_memdup2(at, sizeof(cell *) * (size_t)argument_count(p));
    changed[i] = plainer;
    if (r->soft) harden(plainer, x);
    if (!bytes || (!r->soft && !spread_repeats(plainer, x, r)) || !memcmp(plainer, at[i], bytes)) continue;
    const ruling *found = judge_point(e->judge, &(visit){changed}, error);
    if (!found || found->outcome != POINT_AGREES) continue;
    if (r->soft)
      case_note(e->result,
                "it shows only with soft labels: if those of %s are always one-hot, say so with --labels %d",
                p->names[i], i);
    else
      case_note(e->result,
                "it shows only at repeated indices: if those of %s never repeat, say so with --unique %d",
                p->names[i], i);
  }
}

/* Whether, under other options, the reference is what the wrong claims say. */
static bool explains(const evidence *e, const ruling *r, const check_options *other, point at,
                     GError **error) {
  g_autoptr(problem) p = problem_read(&e->p->files, other, at, error);
  values references = NO_VALUES;
  for (int i = 0; p && i < p->claim_count; i++) values_push(p->g, &references, p->claims[i].reference);
  bool is_alike = p && p->claim_count == r->p->claim_count && p->step.loss_count == r->p->step.loss_count;
  g_autoptr(plan) all = is_alike ? plan_new(p->g, references, error) : nullptr;
  if (!all || !plan_run(all, at, error)) return false;
  for (int i = 0; i < p->claim_count; i++) {
    int own = 0;
    while (own < p->claim_count - 1 && r->p->claims[own].index != p->claims[i].index) own++;
    const comparison *x = &r->comparisons[own];
    double now = 0, before = 0;
    for (int64_t k = 0; k < claim_size(p, i); k++) {
      now += fabs(x->got[k].f / x->multiple - plan_output(all, i)[k].f);
      before +=
          x->worst.count ? fabs(x->got[k].f / x->multiple - x->want[k].f) : fabs(x->want[k].f) + x->loosest;
    }
    if (!(now <= EXPLAINED * before)) return false;
  }
  return true;
}

static bool any_op(const graph *g, bool (*test)(opcode op)) {
  for (value v = 1; v < g->size; v++)
    if (test(node_at(g, v)->op)) return true;
  return false;
}

static bool is_a_step_function(opcode op) { return op_rounds(op) || op == OP_SIGN; }
static bool is_a_loop(opcode op) { return op == OP_WHILE; }

static int compare_descending(const void *left, const void *right) {
  return GPOINTER_TO_INT(right) - GPOINTER_TO_INT(left);
}

/* The names of the forward's values, by line. The latest are nearest to where a gradient is stopped. */
static GTree *names_by_line(const problem *p) {
  const program *file = p->files.forward;
  g_autoptr(GHashTable) lines = g_hash_table_new(nullptr, nullptr);
  for (value v = 1; v < p->known; v++) {
    const origin *from = &node_at(p->g, v)->from;
    if (p->trace.shares[v])
      g_hash_table_add(lines, GINT_TO_POINTER(from->call_line ? from->call_line : from->line));
  }
  GTree *names = g_tree_new(compare_descending);
  GHashTableIter each;
  g_hash_table_iter_init(&each, file->names);
  for (void *name = nullptr, *named = nullptr; g_hash_table_iter_next(&each, &name, &named);) {
    const node *n = node_at(file->g, ((const values *)named)->n ? ((const values *)named)->at[0] : NO_VALUE);
    void *line = GINT_TO_POINTER(n->from.call_line ? n->from.call_line : n->from.line);
    if (n->op != OP_ARGUMENT && is_float(file->g, n->id) && g_hash_table_contains(lines, line))
      g_tree_insert(names, line, name);
  }
  return names;
}

static void try_stops(const evidence *e, const ruling *r, point at, GError **error) {
  const problem *p = e->p;
  g_autoptr(GTree) names = names_by_line(p);
  int tries = (int)(STOPS_WORK / (p->work + READING_WORK * p->known));
  guint given = p->options.stops ? g_strv_length(p->options.stops) : 0;
  g_autofree char **stops = g_new0(char *, given + 2);
  for (guint i = 0; i < given; i++) stops[i] = p->options.stops[i];
  check_options other = p->options;
  other.stops = stops;
  for (GTreeNode *n = g_tree_node_first(names); n && tries-- > 0 && !*error; n = g_tree_node_next(n)) {
    stops[given] = g_tree_node_value(n);
    /* Stopping the loss itself leaves no step to read. */
    g_autoptr(GError) unreadable = nullptr;
    if (!explains(e, r, &other, at, &unreadable)) continue;
    case_note(e->result,
              "it is right if no gradient flows through %s: if that is meant, say so with --stop-gradient %s",
              stops[given], stops[given]);
    return;
  }
}

static void try_other_meanings(evidence *e, point at, GError **error) {
  const ruling *r = e->p->effort.is_large && !any_op(e->p->g, is_a_step_function)
                        ? nullptr
                        : judge_point(e->judge, &(visit){at, e->failures->where.seed}, error);
  if (!r || r->outcome != POINT_DIFFERS) return;
  check_options other = e->p->options;
  other.straight_through = true;
  if (!e->p->options.straight_through && any_op(e->p->g, is_a_step_function) &&
      explains(e, r, &other, at, error))
    case_note(e->result,
              "it is a straight-through estimator: if that is meant, say so with --straight-through");
  else
    try_stops(e, r, at, error);
}

static void hint_at_factors(const problem *p, case_result *result) {
  int unlike = 0;
  double worst = 0;
  for (const gradient_result *g = result->gradients; g < result->gradients + result->gradient_count; g++) {
    bool is_near = g->worst.count && fabs(g->worst.emitted / g->worst.reference - 1) < SOLVER_ERROR;
    if (g->verdict == VERDICT_FAIL) worst = is_near && isfinite(g->error) ? fmax(worst, g->error) : INFINITY;
    unlike += g->verdict == VERDICT_FAIL && !g->looks_like;
  }
  if (p->flat && worst < (any_op(p->files.forward->g, is_a_loop) ? SOLVER_ERROR : FITTED_ERROR))
    case_note(result, "if an approximation is meant, as in a solver, say with --rtol how far off it may be");
  if (unlike == p->claim_count && p->step.loss_count)
    case_note(result, "if that result is only a metric, name the loss with --loss, or give --loss " NO_LOSS);
}

void add_hints(evidence *e, GError **error) {
  const failure *first = e->failures;
  if (first->kind == AT_EXACT_VALUES && !e->p->is_bridge)
    case_note(
        e->result,
        "it shows only at exact zeros, ties or thresholds: if you never meet those, say so with --no-edges");
  if (first->kind == AT_LARGE_VALUES && is_black_box(e->p))
    case_note(
        e->result,
        "it shows only at very large or very small inputs: if you never meet those, give the inputs a range");
  else if (first->kind == AT_LARGE_VALUES)
    case_note(e->result, "it shows only at large inputs, of up to 40: if you never meet those, say so with "
                         "--range or --no-edges");
  if (first->kind == AT_EDGES || first->kind == AT_HUGE_VALUES)
    case_note(e->result, "it shows only under --edges");
  if (first->kind != AT_ORDINARY) return;
  hint_at_factors(e->p, e->result);
  if (!e->p->options.tries_options || e->p->compiled) return;
  try_other_meanings(e, first->where.at, error);
  try_plainer_data(e, first->where.at, error);
}

void hint_at_rounding(const evidence *e) {
  const compiled *c = e->p->compiled;
  if (!c || is_black_box(e->p) || c->coarsest == working_type(c->coarsest) ||
      has_flag(c, VJPCHECK_ROUNDS_INSIDE))
    return;
  const reason *why = e->result->why;
  double off = why && why->kind == REASON_WRONG_OUTPUT ? fabs(why->numbers[0] / why->numbers[1] - 1)
               : why                                   ? NAN
                                                       : 0;
  for (int i = 0; !why && i < e->result->gradient_count; i++)
    if (!(e->result->gradients[i].error <= off)) off = e->result->gradients[i].error;
  if (off <= INNER_ROUNDINGS * dtype_epsilon(c->coarsest))
    case_note(e->result,
              "if it is meant to round to %s inside, put those conversions in the reference, or say so with "
              "VJPCHECK_ROUNDS_INSIDE",
              dtype_name(c->coarsest));
}
