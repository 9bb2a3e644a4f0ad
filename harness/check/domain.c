#include "harness/check/domain.h"

#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "oracles/reverse/reverse.h"

#include <math.h>
#include <string.h>

/* The search may cost a few seconds, but is always allowed the first guesses. */
static const double MOST_WORK = 1e10;

typedef struct {
  const problem *p;
  const role *roles;
  sampler *sampler;
  plan *plan;
  int outputs, watched, arguments, tries_left;
} search;

static value share_not_finite(graph *g, value v) {
  value bad = op_convert(g, op_unary(g, OP_NOT, op_unary(g, OP_IS_FINITE, v)), F64);
  return op_scale(g, op_reduce_all(g, OP_ADD, bad), 1 / (double)MAX(count_of(g, v), 1));
}

/* 0 if the results are finite. Otherwise more, the more of the ops are out of their domains. */
static double badness(search *s, const domain_kind *domains, int number) {
  if (s->tries_left-- <= 0 || !plan_run(s->plan, sampler_draw(s->sampler, number, domains), NULL))
    return INFINITY;
  double results = 0, inside = 0;
  for (int i = 0; i < s->watched; i++) *(i < s->outputs ? &results : &inside) += plan_output(s->plan, i)->f;
  return results > 0 ? results + inside : 0;
}

static bool can_restrict(const search *s, int i) {
  role_kind kind = s->roles[i].kind;
  return (kind == ROLE_DATA || kind == ROLE_WEIGHT || kind == ROLE_GAIN || kind == ROLE_BIAS) &&
         in_forward(s->p, graph_arguments(s->p->g).at[i]);
}

/* First the arguments under roots made positive, then each domain for all arguments alike. */
static double guess(search *s, domain_kind *best) {
  g_autofree domain_kind *trial = g_new(domain_kind, s->arguments);
  double least = INFINITY;
  for (domain_kind d = DOMAIN_ANY; d < DOMAIN_COUNT && least > 0; d++) {
    for (int i = 0; i < s->arguments; i++)
      trial[i] = !can_restrict(s, i)                           ? DOMAIN_ANY
                 : d == DOMAIN_ANY && s->roles[i].under_a_root ? DOMAIN_POSITIVE
                                                               : d;
    double bad = badness(s, trial, 0);
    if (bad < least) least = bad, memcpy(best, trial, sizeof *trial * (size_t)s->arguments);
  }
  return least;
}

static double descend(search *s, domain_kind *domains, double least) {
  for (int step = 0; step < 2 * s->arguments && least > 0; step++) {
    int i = step % s->arguments;
    for (domain_kind d = DOMAIN_ANY; can_restrict(s, i) && d < DOMAIN_COUNT && least > 0; d++) {
      domain_kind before = domains[i];
      domains[i] = d;
      double bad = badness(s, domains, 0);
      if (bad < least)
        least = bad;
      else
        domains[i] = before;
    }
  }
  return least;
}

/* A needless restriction would hide a fault on the other side of it. */
static void relax(search *s, domain_kind *domains) {
  for (int i = 0; i < s->arguments; i++) {
    domain_kind needed = domains[i];
    if (needed == DOMAIN_ANY || (is_costly(s->p) && s->roles[i].under_a_root)) continue;
    domains[i] = DOMAIN_ANY;
    for (int number = 0; number < (is_costly(s->p) ? 1 : 4) && domains[i] == DOMAIN_ANY; number++)
      if (badness(s, domains, 12 * number) > 0) domains[i] = needed;
  }
}

bool domain_search(const problem *p, const role *roles, sampler *points, domain_kind *domains, bool *found,
                   GError **error) {
  graph *g = p->g;
  g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(value));
  for (int i = 0; i < p->outputs.n; i++)
    g_array_append_vals(shares, &(value){share_not_finite(g, p->outputs.at[i])}, 1);
  /* A quotient by infinity is finite, and its gradient is not. */
  for (int i = 0; i < p->claim_count && !is_costly(p); i++)
    g_array_append_vals(shares, &(value){share_not_finite(g, p->claims[i].reference)}, 1);
  int results = (int)shares->len;
  for (value v = 1; v < p->known; v++)
    if (p->forward[v] && is_float(g, v) && node_at(g, v)->op != OP_CONSTANT &&
        node_may_be_singular(g, node_at(g, v)))
      g_array_append_vals(shares, &(value){share_not_finite(g, v)}, 1);
  g_autoptr(plan) watch = plan_new(g, values_from_array(g, shares), error);
  if (!watch) return false;
  search s = {p,
              roles,
              points,
              watch,
              results,
              (int)shares->len,
              graph_arguments(g).n,
              (int)CLAMP(MOST_WORK / ((is_costly(p) ? p->forward_work : p->work) + 1), DOMAIN_COUNT, 4000)};
  *found = descend(&s, domains, guess(&s, domains)) == 0;
  if (*found) relax(&s, domains);
  return true;
}

/* Not negative where `n` is defined. NO_VALUE if it is defined everywhere, or nearly. */
static value domain_margin(graph *g, const node *n) {
  cell exponent = {0};
  if (n->in.n == 0 || n->count == 0 || !is_float(g, n->in.at[0])) return NO_VALUE;
  value x = n->in.at[0];
  if (n->op == OP_POWER && constant_cell(g, n->in.at[1], &exponent) && exponent.f == floor(exponent.f))
    return NO_VALUE;
  if (op_has(n->op, WITHIN_ONE)) return op_from(g, 1, op_unary(g, OP_ABS, x));
  if (op_has(n->op, ABOVE_MINUS_ONE | ABOVE_ONE)) return op_shift(g, x, op_has(n->op, ABOVE_ONE) ? -1 : 1);
  return op_has(n->op, ABOVE_ZERO) ? x : NO_VALUE;
}

bool domain_enter(const problem *p, steerer *s) {
  enum { ROUNDS = 24 };
  graph *g = p->g;
  if (!steerer_spend(s, 0)) return false;
  g_autoptr(GArray) margins = g_array_new(FALSE, FALSE, sizeof(value)),
                    tests = g_array_new(FALSE, FALSE, sizeof(value));
  for (value v = 1; v < p->known; v++) {
    value margin = p->forward[v] ? domain_margin(g, node_at(g, v)) : NO_VALUE;
    if (!margin) continue;
    g_array_append_vals(margins, &(value){op_convert(g, margin, F64)}, 1);
    g_array_append_vals(tests, &(value){op_reduce_all(g, OP_OR, op_compare_to(g, LT, margin, 0))}, 1);
  }
  value outside = op_splat(g, (tensor_type){.element = F64}, 0);
  for (int i = 0; i < p->outputs.n; i++) outside = op_add(g, outside, share_not_finite(g, p->outputs.at[i]));
  g_autoptr(plan) watch =
      margins->len ? plan_new(g, values_append(g, VALUES(outside), values_from_array(g, tests)), NULL) : NULL;
  for (int round = 0; watch && round < ROUNDS && steerer_spend(s, p->forward_work) &&
                      plan_run(watch, steerer_point(s), NULL);
       round++) {
    if (plan_output(watch, 0)->f == 0) return round > 0;
    /* One that cannot be lifted may lie in a branch that is not taken. Later rounds aim lower, for a narrow
     * domain. */
    guint i = 0;
    while (i < margins->len && !(plan_output(watch, 1 + (int)i)->i &&
                                 steer_lift(s, g_array_index(margins, value, i), ldexp(0.25, -round / 3))))
      i++;
    if (i == margins->len) break;
  }
  return false;
}
