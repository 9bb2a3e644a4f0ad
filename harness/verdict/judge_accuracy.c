/* A backward that is right over the reals may still lose its digits in its declared types. So may any
 * backward, where the function is ill-conditioned; so it is measured against the reference, run in the same
 * types with exact sums. */
#include "harness/verdict/judge.h"

#include "kernels/ops/build.h"
#include "kernels/transform/as_run.h"

#include <gsl/gsl_pow_int.h>
#include <math.h>

/* Its own values are the claims over the reals and as they run, and the same of the references. */
typedef struct {
  judge base;
  const double *usual;
  cell **rounded;
} accuracy_judge;

/* Infinite if either is not finite. */
static double distance_between(const cell *a, const cell *b, int64_t count) {
  double squares = 0;
  for (int64_t k = 0; k < count; k++) squares += gsl_pow_2(a[k].f - (b ? b[k].f : 0));
  return isnan(squares) ? INFINITY : sqrt(squares);
}

static double size_of_gradient(const accuracy_judge *j, int i) {
  int64_t count = claim_size(j->base.p, i);
  return fmax(j->usual[i], distance_between(j->base.own[2 * j->base.p->claim_count + i], nullptr, count) /
                               sqrt((double)count));
}

/* A gradient that cancels to zero is judged beside the `largest` of the others. */
static void rule_on_claim(accuracy_judge *j, int i, double largest) {
  const problem *p = j->base.p;
  const claim *c = &p->claims[i];
  const cell *real = j->base.own[i], *run = j->base.own[p->claim_count + i];
  const cell *truth = j->base.own[2 * p->claim_count + i], *careful = j->base.own[3 * p->claim_count + i];
  int64_t count = claim_size(p, i);
  dtype t = element_of(p->g, c->emitted);
  for (int64_t k = 0; k < count; k++)
    if (!(fabs(real[k].f) <= dtype_largest(t) / GRADIENT_HEADROOM)) return;
  double size = sqrt((double)count) *
                (size_of_gradient(j, i) > ZERO_SHARE * largest ? size_of_gradient(j, i) : largest);
  double lost = distance_between(run, real, count) / fabs(c->multiple) / size;
  double unavoidable = fmax(distance_between(careful, truth, count) / size, dtype_epsilon(t) / 2);
  if (lost > FAR_MORE * unavoidable && lost > LOST_DIGITS * sqrt(dtype_epsilon(t)))
    judge_convict(&j->base, i,
                  (reason){isinf(lost) ? REASON_NOT_FINITE_AS_RUN : REASON_LOSES_DIGITS,
                           .numbers = {isinf(lost) ? unavoidable : lost, unavoidable}});
}

static const ruling *rule_on_accuracy(judge *base, const visit *v, GError **error) {
  accuracy_judge *j = (accuracy_judge *)base;
  const problem *p = base->p;
  for (int i = 0; i < argument_count(p); i++)
    if (v->at[i])
      cells_round(argument_at(p, i)->type.element, v->at[i], j->rounded[i], argument_at(p, i)->count);
  base->ruling.at = (point)j->rounded;
  if (!judge_move_to(base, base->ruling.at, error)) return &base->ruling;
  double largest = DBL_MIN;
  for (int i = 0; i < p->claim_count; i++) largest = fmax(largest, size_of_gradient(j, i));
  for (int i = 0; i < p->claim_count; i++) rule_on_claim(j, i, largest);
  return judge_rule_by_claims(base);
}

judge *accuracy_judge_new(const sampler *points, const double *usual) {
  const problem *p = points->p;
  accuracy_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_on_accuracy});
  graph *g = p->g;
  g_autofree value *as_run = g_new0(value, g->size);
  values claimed = problem_claimed(p), references = NO_VALUES;
  for (int i = 0; i < p->claim_count; i++) values_push(g, &references, p->claims[i].reference);
  values own = values_append(g, claimed, graph_as_run(g, claimed, as_run, nullptr));
  g_autofree value *with_care = g_new0(value, g->size);
  g_autofree bool *in_backward = g_new0(bool, g->size);
  for (value v = 1; v < g->size; v++) in_backward[v] = !in_forward(p, v);
  values careful = graph_as_run(g, references, with_care, in_backward);
  judge_watch(&j->base, values_append(g, own, values_append(g, references, careful)));
  j->usual = usual;
  j->rounded = point_copy(p, nullptr, j->base.memory);
  return &j->base;
}
