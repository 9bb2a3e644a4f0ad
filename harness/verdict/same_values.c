#include "harness/verdict/agreement.h"

/* Returns whether the wanted values are finite there. */
static bool compare_at(const problem *p, comparer *c, plan *both, point at, sameness *s, GError **error) {
  int count = s->want.n;
  g_autofree comparison *list = g_new(comparison, count);
  if (!plan_run(both, at, error)) return false;
  for (int i = 0; i < count; i++) {
    list[i] =
        (comparison){s->got.at[i], s->want.at[i], plan_output(both, count + i), plan_output(both, i), 1};
    if (!cells_are_finite(list[i].want, count_of(p->g, s->want.at[i]))) return false;
  }
  if (!compare_all(c, at, list, count, error)) return false;
  const comparison *first = nullptr;
  for (const comparison *x = list; x < list + count; x++) {
    s->resolved |= x->resolved;
    if (!first && x->worst.count && !x->unmeasurable && !(x->error <= s->forgiven)) first = x;
  }
  if (!first) return true;
  s->index = (int)(first - list);
  s->worst = first->worst;
  s->error = first->error;
  return true;
}

bool same_values(sampler *points, sameness *s, GError **error) {
  const problem *p = points->p;
  GError *failure = nullptr;
  g_auto(comparer) c = comparer_for(p, values_append(p->g, s->want, s->got), s->exact);
  g_autoptr(plan) both = plan_new(p->g, c.roots, &failure);
  for (int n = 0; !failure && !s->worst.count && (n < s->points || (!s->resolved && n < p->effort.attempts));
       n++) {
    bool finite = compare_at(p, &c, both, sampler_draw(points, n, nullptr), s, &failure);
    if (!finite && !failure && domain_search(points, &failure) && points->domains)
      finite = compare_at(p, &c, both, sampler_draw(points, n, points->domains), s, &failure);
    s->judged += finite;
  }
  if (failure) g_propagate_error(error, failure);
  return !failure;
}
