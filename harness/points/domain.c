/* Searching for where the forward's results are finite. */
#include "harness/points/steer.h"

#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "oracles/reverse/reverse.h"

#include <math.h>
#include <string.h>

/* A restriction is dropped if some points do without. They are a period apart, to share a style. */
enum { ENTERING_ROUNDS = 24 };
constexpr double FIRST_HEIGHT = 0.25;

typedef struct {
  const problem *p;
  sampler *sampler;
  plan *plan; /* of the shares that are not finite: in the results, and then in the ops on the way */
  int results, watched, tries_left;
  GError *error;
} search;

static value share_not_finite(graph *g, value v) {
  value bad = op_convert(g, op_unary(g, OP_NOT, op_unary(g, OP_IS_FINITE, v)), F64);
  return op_scale(g, op_reduce_all(g, OP_ADD, bad), 1 / (double)MAX(count_of(g, v), 1));
}

/* A forward that refuses the point has no finite result. */
static double count_not_finite(const problem *p, point at) {
  compiled *c = p->compiled;
  g_autoptr(arena) memory = arena_new();
  cell **fitted = point_copy(p, at, memory);
  compiled_fit(c, fitted);
  compiled_load(c, (point)fitted);
  /* The judge is to see an offence. */
  if (!compiled_forward(c, 0)) return c->offence ? 0 : (double)c->elements + 1;
  yield got = yield_new(c, memory);
  compiled_take_outputs(c, &got);
  double count = 0;
  for (int i = 0; i < c->outputs.n; i++)
    for (int64_t k = 0; k < c->cotangents.at[i].count; k++) count += !isfinite(got.outputs[i][k].f);
  return count;
}

/* 0 if the results are finite. Otherwise more, the more of the ops are out of their domains. */
static double badness(search *s, const domain_kind *domains, int number) {
  if (s->error || s->tries_left-- <= 0) return INFINITY;
  point at = sampler_draw(s->sampler, number, domains);
  if (is_black_box(s->p)) return count_not_finite(s->p, at);
  if (!plan_run(s->plan, at, &s->error)) return INFINITY;
  double results = 0, inside = 0;
  for (int i = 0; i < s->watched; i++) *(i < s->results ? &results : &inside) += plan_output(s->plan, i)->f;
  if (results > 0) return 1 + results + inside;
  return s->p->compiled && count_not_finite(s->p, at) > 0 && s->p->compiled->refusal;
}

static bool can_restrict(const search *s, int i) {
  return is_free(&s->sampler->roles[i]) && (is_black_box(s->p) || in_forward(s->p, argument_at(s->p, i)->id));
}

/* First the arguments under roots made positive, then each domain for all arguments alike. */
static double guess(search *s, domain_kind *best) {
  g_autofree domain_kind *next = g_new(domain_kind, argument_count(s->p));
  double least = INFINITY;
  for (domain_kind d = DOMAIN_ANY; d < DOMAIN_COUNT && least > 0; d++) {
    for (int i = 0; i < argument_count(s->p); i++)
      next[i] = !can_restrict(s, i)                                    ? DOMAIN_ANY
                : d == DOMAIN_ANY && s->sampler->roles[i].under_a_root ? DOMAIN_POSITIVE
                                                                       : d;
    double bad = badness(s, next, 0);
    if (bad < least) memcpy(best, next, sizeof *next * (size_t)argument_count(s->p));
    least = fmin(least, bad);
  }
  return least;
}

static double descend(search *s, domain_kind *domains, double least) {
  for (int step = 0; step < 2 * argument_count(s->p) && least > 0; step++) {
    int i = step % argument_count(s->p);
    for (domain_kind d = DOMAIN_ANY; can_restrict(s, i) && d < DOMAIN_COUNT && least > 0; d++) {
      domain_kind before = domains[i];
      domains[i] = d;
      double bad = badness(s, domains, 0);
      if (!(bad < least)) domains[i] = before;
      least = fmin(least, bad);
    }
  }
  return least;
}

/* Of many running variances, each would cost an evaluation to ask about. */
static bool is_surely_needed(const search *s, int i) {
  return s->p->effort.is_large && s->sampler->roles[i].under_a_root;
}

/* A needless restriction would hide a fault on the other side of it. */
static void relax(search *s, domain_kind *domains) {
  for (int i = 0; i < argument_count(s->p); i++) {
    domain_kind needed = domains[i];
    if (needed == DOMAIN_ANY || is_surely_needed(s, i)) continue;
    domains[i] = DOMAIN_ANY;
    for (int k = 0; k < s->p->effort.relaxed_points && domains[i] == DOMAIN_ANY; k++)
      if (badness(s, domains, STYLE_COUNT * k) > 0) domains[i] = needed;
  }
}

static plan *watch_shares(search *s) {
  const problem *p = s->p;
  graph *g = p->g;
  values shares = NO_VALUES;
  for (int i = 0; i < p->outputs.n; i++) values_push(g, &shares, share_not_finite(g, p->outputs.at[i]));
  /* A quotient by infinity is finite, and its gradient is not. */
  for (int i = 0; i < p->claim_count; i++)
    values_push(g, &shares, share_not_finite(g, p->claims[i].reference));
  s->results = shares.n;
  for (value v = 1; v < p->known; v++)
    if (p->forward[v] && is_float(g, v) && node_at(g, v)->op != OP_CONSTANT &&
        node_may_be_singular(g, node_at(g, v)))
      values_push(g, &shares, share_not_finite(g, v));
  s->watched = shares.n;
  return plan_new(g, shares, &s->error);
}

bool domain_search(sampler *points, GError **error) {
  if (points->searched) return true;
  points->searched = true;
  search s = {points->p, points, .tries_left = points->p->effort.domain_tries};
  g_autoptr(plan) watch = s.plan = is_black_box(s.p) ? nullptr : watch_shares(&s);
  domain_kind *domains = arena_array(points->memory, domain_kind, argument_count(s.p));
  if (descend(&s, domains, guess(&s, domains)) == 0) relax(&s, points->domains = domains);
  if (s.error) g_propagate_error(error, s.error);
  return !s.error;
}

/* Not negative where `n` is defined. NO_VALUE if it is defined everywhere, or nearly. */
static value domain_margin(graph *g, const node *n) {
  cell exponent = {};
  if (n->in.n == 0 || n->count == 0 || !is_float(g, n->in.at[0])) return NO_VALUE;
  value x = n->in.at[0];
  if (n->op == OP_POWER && constant_cell(g, n->in.at[1], &exponent) && exponent.f == floor(exponent.f))
    return NO_VALUE;
  if (op_has(n->op, WITHIN_ONE)) return op_from(g, 1, op_unary(g, OP_ABS, x));
  if (op_has(n->op, ABOVE_MINUS_ONE | ABOVE_ONE)) return op_shift(g, x, op_has(n->op, ABOVE_ONE) ? -1 : 1);
  return op_has(n->op, ABOVE_ZERO) ? x : NO_VALUE;
}

bool domain_enter(const problem *p, steerer *s) {
  graph *g = p->g;
  if (!steerer_spend(s, 0)) return false;
  values margins = NO_VALUES, tests = NO_VALUES;
  for (value v = 1; v < p->known; v++) {
    value margin = p->forward[v] ? domain_margin(g, node_at(g, v)) : NO_VALUE;
    if (!margin) continue;
    values_push(g, &margins, op_convert(g, margin, F64));
    values_push(g, &tests, op_reduce_all(g, OP_OR, op_compare_to(g, LT, margin, 0)));
  }
  value outside = op_splat(g, (tensor_type){.element = F64}, 0);
  for (int i = 0; i < p->outputs.n; i++) outside = op_add(g, outside, share_not_finite(g, p->outputs.at[i]));
  g_autoptr(plan) watch = margins.n ? steerer_plan(s, g, values_append(g, VALUES(outside), tests)) : nullptr;
  for (int round = 0; watch && round < ENTERING_ROUNDS && steerer_run(s, watch, p->forward_work); round++) {
    if (plan_output(watch, 0)->f == 0) return round > 0;
    /* One that cannot be lifted may lie in a branch that is not taken. Later rounds aim lower, for a narrow
     * domain. */
    int i = 0;
    while (i < margins.n &&
           !(plan_output(watch, 1 + i)->i && steer_lift(s, margins.at[i], ldexp(FIRST_HEIGHT, -round / 3))))
      i++;
    if (i == margins.n) break;
  }
  return false;
}
