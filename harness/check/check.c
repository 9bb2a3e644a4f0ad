#include "harness/check/check.h"

#include "harness/check/examine.h"
#include "harness/check/inputs.h"
#include "harness/check/locate.h"

typedef struct {
  const assembly *first;
  assembly *at_point; /* if the problem depends on it */
  case_result *result;
} checking;

static const problem *problem_at(void *context, point at, GError **error) {
  checking *s = context;
  assembly_free(s->at_point);
  s->at_point = assemble(s->first->subject, at, NULL, error);
  return s->at_point ? &s->at_point->problem : NULL;
}

static bool diagnose(void *context, point at, const ruling *r, GError **error) {
  const checking *s = context;
  return locate_faults(s->at_point ? s->at_point : s->first, at, r, s->result, error);
}

void examine_assembly(const assembly *a, case_result *result, double *multiple) {
  const check_options *options = a->subject->options;
  g_autoptr(GError) error = NULL;
  const role *roles = roles_for(a, result, &error);
  if (!roles) {
    case_conclude(result, VERDICT_ERROR, "%s", error->message);
    return;
  }
  checking s = {a, NULL, result};
  bool planted = a->subject->planted != NULL;
  examine(&(examination){&a->problem,
                         roles,
                         {.oracle = options->oracle, .edges = options->edges},
                         options->seed,
                         0,
                         a->data_loop_line ? problem_at : NULL,
                         planted ? NULL : diagnose,
                         &s,
                         planted,
                         multiple},
          result);
  assembly_free(s.at_point);
  int rescaled = 0;
  for (int i = 0; i < result->gradient_count; i++)
    rescaled +=
        result->gradients[i].looks_like && g_str_has_prefix(result->gradients[i].looks_like, "scaled by");
  if (rescaled > 1 && a->problem.rule == MULTIPLE_SHARED)
    case_note(result,
              "if the optimizer gives each layer its own rate, as LARS does, say so with --per-layer-scale");
  if (a->form == FORM_STEP)
    case_note(result, "each update must descend; beyond that, the optimizer is not checked");
}

static case_result *check_as(subject s, form f, char **wrt) {
  check_options options = *s.options;
  options.wrt = wrt, s.options = &options, s.form = f;
  g_autoptr(case_result) result = case_new(FILE_SUITE, "");
  g_autoptr(GError) error = NULL;
  g_autoptr(assembly) a = assemble(&s, NULL, result, &error);
  if (!a) return case_in_error(FILE_SUITE, "", error->message);
  examine_assembly(a, result, NULL);
  return g_steal_pointer(&result);
}

/* The gradient of a loss with the term |p - t|^2 / 2 is p plus something, just as an update is. It is also
 * minus that of t, so where it could be either's, the error that asks for --wrt stands. */
static void reconsider_as_gradient(const assembly *as_step, case_result **result) {
  const problem *p = &as_step->problem;
  char **updated = arena_array(p->g->memory, char *, p->claim_count + 1);
  for (int i = 0; i < p->claim_count; i++) updated[i] = arena_printf(p->g->memory, "%d", p->claims[i].index);
  g_autoptr(case_result) other =
      check_as(*as_step->subject, FORM_VALUE_AND_GRADIENT, as_step->subject->options->wrt);
  g_autoptr(case_result) guessed =
      other->verdict == VERDICT_ERROR ? check_as(*as_step->subject, FORM_VALUE_AND_GRADIENT, updated) : NULL;
  if ((guessed ? guessed : other)->verdict != VERDICT_PASS) return;
  other->name = arena_string(other->memory, (*result)->name);
  case_free(*result);
  *result = g_steal_pointer(&other);
}

case_result *check_programs(const char *name, const program *forward, const program *backward,
                            const check_options *options, bool only_if_cheap) {
  subject s = {forward, backward, options, options->form};
  g_autoptr(case_result) result = case_new(FILE_SUITE, name);
  g_autoptr(GError) error = NULL;
  g_autoptr(assembly) a = assemble(&s, NULL, result, &error);
  if (!a) return case_in_error(FILE_SUITE, name, error->message);
  if (only_if_cheap && is_costly(&a->problem)) return NULL;
  examine_assembly(a, result, NULL);
  if (result->verdict != VERDICT_PASS && a->form == FORM_STEP && a->fits_value_and_gradient &&
      s.form == FORM_AUTO)
    reconsider_as_gradient(a, &result);
  return g_steal_pointer(&result);
}
