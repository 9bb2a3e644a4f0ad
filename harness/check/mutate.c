/* Running a check on every mutant of its backward. */
#include "harness/check/check.h"

#include "harness/check/compare.h"
#include "harness/check/inputs.h"
#include "harness/check/sampler.h"
#include "kernels/graph/compose.h"
#include "kernels/ops/kernel.h"
#include "reports/describe.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <math.h>

/* The share of a gradient's largest entry that counts as a change. */
static const double CHANGE = 1e-9;

typedef enum { CAUGHT, HARMLESS, SURVIVED, FATES } fate;

typedef struct {
  const assembly *original;
  const check_options *options; /* with a step's multiple pinned */
  GArray *mutations;
  fate *fates;
  int first;
} campaign;

/* The lines that the claimed gradients depend on, and the forward does not. */
static GArray *list_mutations(const assembly *a) {
  const problem *p = &a->problem;
  g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(value)),
                    outputs = g_array_new(FALSE, FALSE, sizeof(value));
  values claimed = problem_claimed(p);
  int first = a->subject->backward ? a->backward_from : 1;
  for (value v = first; v < a->flat->size; v++) {
    if (values_find(claimed, a->image[v]) >= 0) g_array_append_val(ends, v);
    if (!a->subject->backward && in_forward(p, a->image[v]) && behind_views(a->flat, v)->op != OP_CONSTANT)
      g_array_append_val(outputs, v);
  }
  g_autofree bool *needed = graph_cone(a->flat, values_from_array(a->flat, ends));
  g_autofree bool *forward = graph_cone(a->flat, values_from_array(a->flat, outputs));
  g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
  for (value v = 1; v < a->flat->size; v++)
    if (forward[v]) g_hash_table_add(taken, GINT_TO_POINTER(node_at(a->flat, v)->from.line));

  /* Where one line stands for several ops, the last is the one that it names. */
  GArray *mutations = g_array_new(FALSE, FALSE, sizeof(mutation));
  for (value v = a->flat->size - 1; v >= first; v--) {
    const node *n = node_at(a->flat, v);
    if (!needed[v] || n->op == OP_ARGUMENT || !g_hash_table_add(taken, GINT_TO_POINTER(n->from.line)))
      continue;
    for (int kind = mutation_kinds - 1; kind >= 0; kind--)
      if (mutation_fits(a->flat, n, kind))
        g_array_prepend_vals(mutations, &(mutation){n->from.line, n->op, kind}, 1);
  }
  return mutations;
}

static bool differ_at(comparer *c, point at, const plan *before, const plan *after) {
  g_autofree comparison *list = g_new0(comparison, c->roots.n);
  bool differs = false;
  for (int i = 0; i < c->roots.n; i++) {
    list[i] = (comparison){NO_VALUE, c->roots.at[i], plan_output(after, i), plan_output(before, i), 1};
    if (!cells_are_finite(list[i].want, count_of(c->g, c->roots.at[i]))) return false;
  }
  if (!compare_all(c, at, list, c->roots.n, NULL)) return true;
  for (int i = 0; i < c->roots.n; i++)
    differs |= list[i].worst.count > 0 && !(list[i].error <= CHANGE) && !list[i].unmeasurable;
  return differs && (c->costly || !hangs_on_ties(c, at, list, c->roots.n, NULL));
}

/* Compares the mutant with the original directly, at points that the check did not use. Only the rounding of
 * f64 is forgiven, and a choice at a tie. */
static bool changes_a_gradient(const assembly *mutant) {
  subject unchanged = *mutant->subject;
  unchanged.planted = NULL;
  g_autoptr(assembly) original = assemble(&unchanged, NULL, NULL, NULL);
  const problem *p = &original->problem;
  values before = problem_claimed(p), after = problem_claimed(&mutant->problem);
  bool alike = before.n == after.n;
  for (int i = 0; alike && i < before.n; i++)
    alike = count_of(p->g, before.at[i]) == count_of(mutant->problem.g, after.at[i]);
  g_autoptr(plan) was = plan_new(p->g, before, NULL), is = plan_new(mutant->problem.g, after, NULL);
  if (!alike || !was || !is) return true;
  g_auto(comparer) c = {0};
  comparer_init(&c, p->g, before, ROUND_F64, false, is_costly(p));
  g_autoptr(sampler) points = sampler_new(p, roles_for(original, NULL, NULL), ~unchanged.options->seed);
  for (int number = 0; number < 2 * points_deserved(p); number++) {
    point at = sampler_draw(points, number, NULL);
    if (plan_run(was, at, NULL) && plan_run(is, at, NULL) && differ_at(&c, at, was, is)) return true;
  }
  return false;
}

static void try_mutant(void *context, int64_t task) {
  const campaign *c = context;
  subject s = *c->original->subject;
  s.options = c->options, s.form = c->original->form,
  s.planted = &g_array_index(c->mutations, mutation, c->first + task);
  g_autoptr(assembly) a = assemble(&s, NULL, NULL, NULL);
  g_autoptr(case_result) result = case_new(FILE_SUITE, "mutant");
  if (a) examine_assembly(a, result, NULL);
  c->fates[c->first + task] = !a || result->verdict != VERDICT_PASS ? CAUGHT
                              : changes_a_gradient(a)               ? SURVIVED
                                                                    : HARMLESS;
}

/* A step's multiple is normally forgiven, which would hide every fault that scales all its gradients alike.
 */
static bool pin_multiple(const assembly *original, check_options *pinned, double multiple) {
  if (original->problem.rule != MULTIPLE_SHARED) return false;
  subject s = *original->subject;
  s.options = pinned, pinned->scale = multiple;
  g_autoptr(assembly) a = assemble(&s, NULL, NULL, NULL);
  g_autoptr(case_result) result = case_new(FILE_SUITE, "pinned");
  if (a) examine_assembly(a, result, NULL);
  if (!a || result->verdict != VERDICT_PASS) pinned->scale = 0;
  return pinned->scale != 0;
}

static void report(const campaign *c, case_result *result) {
  const program *file =
      c->original->subject->backward ? c->original->subject->backward : c->original->subject->forward;
  int counts[FATES] = {0}, total = (int)c->mutations->len;
  for (fate shown = SURVIVED; shown > CAUGHT; shown--)
    for (int i = 0; i < total; i++) {
      const mutation *m = &g_array_index(c->mutations, mutation, i);
      if (c->fates[i] != shown) continue;
      counts[shown]++;
      case_note(result, "%s: line %d, %s %s", shown == SURVIVED ? "SURVIVED" : "changes no gradient", m->line,
                op_table(m->op)->name, mutation_name(m->kind));
    }
  int caught = total - counts[HARMLESS] - counts[SURVIVED];
  const parameter figures[] = {
      {"mutants", total}, {"caught", caught}, {"harmless", counts[HARMLESS]}, {"survived", counts[SURVIVED]}};
  result->params = arena_copy(result->memory, figures, sizeof figures),
  result->param_count = G_N_ELEMENTS(figures);
  if (caught + counts[SURVIVED] == 0)
    case_conclude(result, VERDICT_INCONCLUSIVE, "no fault that changes a gradient could be planted in %s",
                  file->path);
  else
    case_conclude(result, counts[SURVIVED] ? VERDICT_FAIL : VERDICT_PASS,
                  "caught %d of the %d mutants that change a gradient (%.1f%%); %d more change none", caught,
                  caught + counts[SURVIVED], floor(1000.0 * caught / (caught + counts[SURVIVED])) / 10,
                  counts[HARMLESS]);
}

case_result *mutate_programs(const char *name, const program *forward, const program *backward,
                             const check_options *options) {
  subject s = {forward, backward, options, options->form};
  g_autoptr(case_result) unchanged = case_new(FILE_SUITE, name);
  g_autoptr(GError) error = NULL;
  g_autoptr(assembly) a = assemble(&s, NULL, NULL, &error);
  case_result *result = case_new(FILE_SUITE, name);
  double multiple = 0;
  if (a) examine_assembly(a, unchanged, &multiple);
  if (!a || unchanged->verdict != VERDICT_PASS) {
    g_autofree char *why = a ? case_summary(unchanged) : g_strdup(error->message);
    case_conclude(result, a ? unchanged->verdict : VERDICT_ERROR, "%s%s",
                  a ? "the check must pass before faults are planted: " : "", why);
    return result;
  }
  check_options pinned = *options;
  if (pin_multiple(a, &pinned, multiple))
    case_note(result,
              "the step's multiple is pinned, as by --scale %.9g; a check without that forgives a factor "
              "common to all gradients",
              multiple);
  g_autoptr(GArray) mutations = list_mutations(a);
  g_autofree fate *fates = g_new0(fate, mutations->len + 1);
  campaign c = {a, &pinned, mutations, fates, 0};
  progress_extend(mutations->len * a->problem.work);
  for (int batch = is_costly(&a->problem) ? 1 : 32; c.first < (int)mutations->len; c.first += batch) {

    parallel_tasks(MIN(batch, (int)mutations->len - c.first), INFINITY, try_mutant, &c);
    if (batch > 1) progress_advance(batch * a->problem.work);
  }
  report(&c, result);
  return result;
}
