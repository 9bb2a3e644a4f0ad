#include "harness/jobs/jobs.h"

#include "harness/diagnose/diagnose.h"
#include "oracles/reverse/reverse.h"

double check_problem(problem *p, case_result *result) {
  g_autoptr(GError) error = NULL;
  sampler *points = sampler_new(p, p->options.seed, &error);
  if (points && p->options.load_point) points->extra = point_load(points, p->options.load_point, result);
  g_autoptr(evidence) found = points ? reach_verdict(points, result) : NULL;
  if (found && found->failure_count && p->options.save_point)
    point_save(p, found->failures->where.at, p->options.save_point, &error);
  if (found && !p->options.plant) diagnose(found);
  case_report_error(result, error);
  return found ? found->multiple : 0;
}

/* The gradient of a loss with the term |p - t|^2 / 2 is p plus something, just as an update is. But it reads
 * no rate and no state. Returns such an update, or NO_VALUE. */
static value update_like_a_gradient(const problem *p) {
  if (p->form != FORM_STEP || p->options.form != FORM_AUTO || !p->fits_gradients) return NO_VALUE;
  const claim *c = p->claims;
  while (!c->update && c + 1 < p->claims + p->claim_count) c++;
  g_autofree bool *read = graph_cone(p->g, values_map(p->g, p->flat->results, p->image));
  for (int i = 0; i < argument_count(p); i++)
    if (read[argument_at(p, i)->id] && !in_forward(p, argument_at(p, i)->id)) return NO_VALUE;
  return c->update;
}

bool settle_form(problem **step, GError **error) {
  problem *p = *step;
  value update = update_like_a_gradient(p);
  if (!update) return true;
  sampler *points = sampler_new(p, p->options.seed, error);
  values inputs = values_floats(p->g, p->g, graph_arguments(p->g));
  values gradients = reverse_mode(p->g, p->outputs, p->cotangents, inputs, NULL);
  for (int i = 0; points && i < inputs.n; i++) {
    sameness s = {VALUES(update), {1, &gradients.at[i]}, .points = 1};
    if (!type_equal(type_of(p->g, update), type_of(p->g, inputs.at[i]))) continue;
    if (!same_values(points, &s, error)) return false;
    if (!s.resolved || s.worst.count) continue;
    p->options.form = FORM_VALUE_AND_GRADIENT;
    *step = problem_read(&p->files, &p->options, NULL, error);
    problem_free(p);
    return *step != NULL;
  }
  return points != NULL;
}

case_result *check_programs(const char *name, const programs *files, const check_options *options,
                            bool beside_others) {
  g_autoptr(GError) error = NULL;
  g_autoptr(problem) p = problem_read(files, options, NULL, &error);
  if (p && beside_others && p->effort.is_large) return NULL;
  case_result *result = case_new(FILE_SUITE, name);
  if (p && settle_form(&p, &error)) check_problem(p, result);
  case_report_error(result, error);
  return result;
}
