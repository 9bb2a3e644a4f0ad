/* Locating a fault that shows only at a special point. The reference cannot clear lines there, so the
 * suspects are where the trouble starts: the decisions that are tied, or the ops that first give NaN or
 * infinity, or lose the digits. */
#include "harness/diagnose/diagnose.h"

#include "kernels/ops/build.h"
#include "kernels/transform/as_run.h"

#include <math.h>

/* An operand with this share of the claim's relative error has lost the digits before the op does. */
constexpr double ALREADY_LOST = 0.125;

static value test_for_tie(graph *g, const node *n) {
  bool binary = n->op == OP_COMPARE || n->op == OP_MAXIMUM || n->op == OP_MINIMUM;
  if ((!binary && n->op != OP_ABS && n->op != OP_SIGN) || !is_float(g, n->in.at[0])) return NO_VALUE;
  return op_compare(g, EQ, n->in.at[0], binary ? n->in.at[1] : op_like(g, n->in.at[0], 0));
}

/* By value of the claim's cone: whether it is tied, or not finite, anywhere. null on an error. Free with
 * g_free. */
static bool *find_trouble(const problem *p, value claimed, const failure *f, bool seeks_ties,
                          GError **error) {
  graph *g = p->g;
  values cone = graph_postorder(g, VALUES(claimed), g->memory), tested = NO_VALUES, tests = NO_VALUES;
  g_autofree value *as_run = g_new0(value, g->size);
  bool overflows = f->kind == AT_LARGE_VALUES || f->kind == AT_HUGE_VALUES;
  if (overflows) graph_transform(g, g, VALUES(claimed), as_run, within_type, nullptr);
  for (int i = 0; i < cone.n; i++) {
    const node *n = node_at(g, cone.at[i]);
    value test = seeks_ties ? test_for_tie(g, n)
                 : is_float(g, n->id) && n->op != OP_CONSTANT
                     ? op_unary(g, OP_NOT, op_unary(g, OP_IS_FINITE, overflows ? as_run[n->id] : n->id))
                     : NO_VALUE;
    if (!test) continue;
    values_push(g, &tested, n->id);
    values_push(g, &tests, op_reduce_all(g, OP_OR, test));
  }
  g_autoptr(plan) all = plan_new(g, tests, error);
  if (!all || !plan_run(all, f->where.at, error)) return nullptr;
  bool *trouble = g_new0(bool, p->known);
  for (int i = 0; i < tested.n; i++) trouble[tested.at[i]] = plan_output(all, i)->i;
  return trouble;
}

/* Keeps, of the ops by which it reaches the claim, those where it starts and those that take it up. */
static void keep_sources(const problem *p, value claimed, bool *trouble) {
  g_autofree bool *leads = g_new0(bool, p->known), *starts = g_new0(bool, p->known);
  /* If it is finite, an overflow has been divided away somewhere. */
  for (value v = 1; v <= claimed; v++) leads[v] = trouble[claimed] ? v == claimed : trouble[v];
  for (value v = claimed; v > NO_VALUE; v--) {
    const node *n = node_at(p->g, v);
    starts[v] = leads[v];
    for (int k = 0; leads[v] && k < n->in.n; k++) {
      leads[n->in.at[k]] |= trouble[n->in.at[k]];
      starts[v] &= !trouble[n->in.at[k]];
    }
  }
  for (value v = 1; v < p->known; v++) {
    trouble[v] = starts[v];
    for (int k = 0; leads[v] && k < node_at(p->g, v)->in.n; k++)
      trouble[v] |= starts[behind_views(p->g, node_at(p->g, v)->in.at[k])->id];
  }
}

static value squares_of(graph *g, value v) {
  return op_reduce_all(g, OP_ADD, op_square(g, op_convert(g, v, F64)));
}

/* Follows the worst operand back, as far as it is already about as far off as the claim. Marks the op at
 * which that ends. null on an error. Free with g_free. */
static bool *find_loss(const problem *p, value claimed, point at, GError **error) {
  graph *g = p->g;
  g_autofree value *as_run = g_new0(value, g->size);
  graph_as_run(g, VALUES(claimed), as_run, nullptr);
  values cone = values_floats(g, g, graph_postorder(g, VALUES(claimed), g->memory)), figures = NO_VALUES;
  for (int i = 0; i < cone.n; i++) {
    value v = cone.at[i], is_finite = op_unary(g, OP_IS_FINITE, v);
    value off = squares_of(g, op_mask(g, is_finite, op_sub(g, as_run[v], v)));
    values_push(g, &figures, op_div(g, off, op_shift(g, squares_of(g, op_mask(g, is_finite, v)), DBL_MIN)));
  }
  g_autoptr(plan) all = plan_new(g, figures, error);
  if (!all || !plan_run(all, at, error)) return nullptr;
  g_autofree double *off = g_new0(double, p->known);
  for (int i = 0; i < cone.n; i++) off[cone.at[i]] = fmin(sqrt(plan_output(all, i)->f), INFINITY);
  value worst = claimed;
  for (value next = claimed; next;) {
    const node *n = node_at(g, worst = next);
    next = NO_VALUE;
    for (int k = 0; k < n->in.n; k++)
      if (off[n->in.at[k]] >= fmax(ALREADY_LOST * off[claimed], off[next])) next = n->in.at[k];
  }
  bool *trouble = g_new0(bool, p->known);
  trouble[worst] = true;
  return trouble;
}

void locate_special_fault(const evidence *e, const failure *f, GError **error) {
  const problem *p = e->p;
  int i = 0;
  while (gradient_of(e->result, &p->claims[i])->verdict != VERDICT_FAIL) i++;
  const gradient_result *wrong = gradient_of(e->result, &p->claims[i]);
  value claimed = p->claims[i].emitted;
  bool seeks_ties =
      wrong->looks_like->kind == REASON_WRONG_WHERE_SMOOTH || wrong->looks_like->kind == REASON_EDGE_TIE;
  g_autofree bool *trouble = f->kind == AS_RUN ? find_loss(p, claimed, f->where.at, error)
                                               : find_trouble(p, claimed, f, seeks_ties, error);
  if (!trouble) return;
  if (!seeks_ties && f->kind != AS_RUN) keep_sources(p, claimed, trouble);
  g_autofree bool *used = graph_cone(p->flat, p->flat->results);
  g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(int));
  g_autoptr(GHashTable) listed = g_hash_table_new(nullptr, nullptr);
  for (value v = p->backward_from; v < p->flat->size; v++) {
    int line = node_at(p->flat, v)->from.line;
    if (used[v] && trouble[p->image[v]] && line > 0 && g_hash_table_add(listed, GINT_TO_POINTER(line)))
      g_array_append_val(lines, line);
  }
  if (lines->len) add_fault(p, e->result, wrong->input, lines, nullptr);
}
