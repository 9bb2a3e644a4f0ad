#include "harness/jobs/jobs.h"

#include "harness/diagnose/diagnose.h"
#include "harness/verdict/step.h"

static evidence *gather(problem *p, case_result *result, GError **error) {
  sampler *points = !*error ? sampler_new(p, p->options.seed, error) : nullptr;
  if (points && p->options.load_point) points->extra = point_load(points, p->options.load_point, result);
  return points ? reach_verdict(points, result) : nullptr;
}

/* A step whose likeliest values agree with the reference at ordinary points has shown which they are. */
static bool needs_search(const evidence *e) {
  return e->p->form == FORM_STEP && !e->p->options.choices &&
         (e->failure_count ? e->failures->kind == AT_ORDINARY : e->result->verdict == VERDICT_INCONCLUSIVE);
}

check_options check_problem(problem *p, case_result *result) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(problem) reread = nullptr;
  case_result blank = *result;
  check_options settled = p->options;
  if (step_returns_gradients(p, &error)) {
    settled.form = FORM_VALUE_AND_GRADIENT;
    p = reread = problem_read(&p->files, &settled, nullptr, &error);
  }
  g_autoptr(evidence) found = gather(p, result, &error);
  if (found && needs_search(found) && search_step(found, &settled, &error)) {
    g_clear_pointer(&found, evidence_free);
    blank.notes = result->notes;
    *result = blank;
    p = reread = problem_read(&p->files, &settled, nullptr, &error);
    found = gather(p, result, &error);
  }
  if (found && p->form == FORM_STEP && !p->options.plant && !error) {
    conclude_step(found);
    if (!settled.choices) settled.choices = choices_of_problem(p, result->memory);
  }
  if (found && found->failure_count && p->options.save_point && !error)
    point_save(p, found->failures->where.at, p->options.save_point, &error);
  if (found && !p->options.plant) diagnose(found);
  case_report_error(result, error);
  return settled;
}

case_result *check_programs(const char *name, const programs *files, const check_options *options,
                            bool beside_others) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(problem) p = problem_read(files, options, nullptr, &error);
  if (p && beside_others && p->effort.is_large) return nullptr;
  case_result *result = case_new(FILE_SUITE, name);
  if (p) check_problem(p, result);
  case_report_error(result, error);
  return result;
}
