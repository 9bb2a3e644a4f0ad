/* Running a check on every mutant of its backward. */
#include "harness/jobs/jobs.h"

#include "harness/verdict/agreement.h"
#include "kernels/ops/kernel.h"
#include "reports/describe.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <math.h>

enum { BATCH = 32 };

typedef enum { UNTRIED, CAUGHT, HARMLESS, UNDECIDED, IN_ERROR, SURVIVED, FATES } fate;

typedef struct {
  const problem *original;
  check_options options; /* with the form, and a step's gradients, pinned */
  GArray *mutations;
  fate *fates;
  int first;
  double allowed;
} mutants;

/* The lines that the claimed gradients depend on, and the forward does not. */
static GArray *list_mutations(const problem *p) {
  graph *flat = p->flat;
  values claimed = problem_claimed(p), ends = NO_VALUES, outputs = NO_VALUES;
  for (value v = p->backward_from; v < flat->size; v++) {
    if (values_find(claimed, p->image[v]) >= 0) values_push(flat, &ends, v);
    if (!p->files.backward && in_forward(p, p->image[v]) && behind_views(flat, v)->op != OP_CONSTANT)
      values_push(flat, &outputs, v);
  }
  g_autofree bool *needed = graph_cone(flat, ends), *forward = graph_cone(flat, outputs);
  g_autoptr(GHashTable) taken = g_hash_table_new(nullptr, nullptr);
  for (value v = 1; v < flat->size; v++)
    if (forward[v]) g_hash_table_add(taken, GINT_TO_POINTER(node_at(flat, v)->from.line));

  /* Where one line stands for several ops, the last is the one that it names. */
  GArray *mutations = g_array_new(FALSE, FALSE, sizeof(mutation));
  for (value v = flat->size - 1; v >= p->backward_from; v--) {
    const node *n = node_at(flat, v);
    if (!needed[v] || n->op == OP_ARGUMENT || !g_hash_table_add(taken, GINT_TO_POINTER(n->from.line)))
      continue;
    for (int kind = mutation_kinds - 1; kind >= 0; kind--)
      if (mutation_fits(flat, n, kind))
        g_array_prepend_vals(mutations, &(mutation){n->from.line, n->op, kind}, 1);
  }
  return mutations;
}

/* Compares a mutant that passed with the original directly, at points that the check did not use. A change
 * within what the check says that it allows does not count. */
static fate fate_of_survivor(const mutants *m, const problem *mutant, GError **error) {
  g_autoptr(problem) p = problem_read(&m->original->files, &m->options, nullptr, error);
  sampler *points = p ? sampler_new(p, ~m->options.seed, error) : nullptr;
  if (!points) return IN_ERROR;
  g_autofree value *map = graph_bind(mutant->g, graph_arguments(p->g));
  sameness s = {graph_substitute(p->g, mutant->g, problem_claimed(mutant), map), problem_claimed(p), true,
                2 * p->effort.points, m->allowed};
  for (int i = 0; i < s.want.n; i++)
    if (s.got.n != s.want.n || count_of(p->g, s.got.at[i]) != count_of(p->g, s.want.at[i])) return SURVIVED;
  return !same_values(points, &s, error) ? IN_ERROR
         : s.worst.count                 ? SURVIVED
         : s.judged                      ? HARMLESS
                                         : UNDECIDED;
}

static void try_mutant(void *context, int64_t task) {
  static const fate by_verdict[] = {SURVIVED, CAUGHT, IN_ERROR, UNDECIDED};
  const mutants *m = context;
  check_options options = m->options;
  options.plant = mutation_plant;
  options.planted = &g_array_index(m->mutations, mutation, m->first + task);
  g_autoptr(GError) error = nullptr;
  g_autoptr(problem) mutant = problem_read(&m->original->files, &options, nullptr, &error);
  g_autoptr(case_result) result = case_new(FILE_SUITE, "mutant");
  if (mutant) check_problem(mutant, result);
  fate found = !mutant           ? IN_ERROR
               : result->verdict ? by_verdict[result->verdict]
                                 : fate_of_survivor(m, mutant, &error);
  m->fates[m->first + task] = found == IN_ERROR && interrupted ? UNTRIED : found;
}

static void report(const mutants *m, case_result *result) {
  static const char *const labels[FATES] = {
      [HARMLESS] = "changes no gradient", "inconclusive", "in error", "SURVIVED"};
  int n[FATES] = {};
  for (int shown = SURVIVED; shown >= UNTRIED; shown--)
    for (guint i = 0; i < m->mutations->len; i++) {
      const mutation *planted = &g_array_index(m->mutations, mutation, i);
      n[shown] += m->fates[i] == (fate)shown;
      if (m->fates[i] == (fate)shown && labels[shown])
        case_note(result, "%s: line %d, %s %s", labels[shown], planted->line, op_table(planted->op)->name,
                  mutation_name(planted->kind));
    }
  const parameter figures[] = {{"mutants", m->mutations->len - n[UNTRIED]},
                               {"caught", n[CAUGHT]},
                               {"harmless", n[HARMLESS]},
                               {"survived", n[SURVIVED]},
                               {"inconclusive", n[UNDECIDED]},
                               {"error", n[IN_ERROR]}};
  result->params = arena_copy(result->memory, figures, sizeof figures);
  result->param_count = G_N_ELEMENTS(figures);
  double changing = n[CAUGHT] + n[SURVIVED];
  reason others = {REASON_UNDECIDED_MUTANTS, .numbers = {n[UNDECIDED], n[IN_ERROR]}};
  reason why = {
      changing ? REASON_MUTANTS : REASON_NO_MUTANT, programs_last(&m->original->files)->path,
      .numbers = {n[CAUGHT], changing, floor(1000 * (double)n[CAUGHT] / changing) / 10, n[HARMLESS]},
      .because = n[UNDECIDED] || n[IN_ERROR] ? &others : nullptr};
  if (n[UNTRIED]) case_conclude(result, VERDICT_INCONCLUSIVE, &(reason){REASON_INTERRUPTED, "mutant"});
  case_conclude(result, n[SURVIVED] ? VERDICT_FAIL : changing ? VERDICT_PASS : VERDICT_INCONCLUSIVE, &why);
}

case_result *mutate_programs(const char *name, const programs *files, const check_options *options) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(problem) p = problem_read(files, options, nullptr, &error);
  if (!p) return case_in_error(FILE_SUITE, name, error->message);
  g_autoptr(case_result) unchanged = case_new(FILE_SUITE, name);
  case_result *result = case_new(FILE_SUITE, name);
  check_options settled = check_problem(p, unchanged);
  if (unchanged->verdict != VERDICT_PASS) {
    g_autofree char *why = case_summary(unchanged);
    case_conclude(result, unchanged->verdict, &(reason){REASON_MUST_PASS, .text = why});
    return result;
  }
  result->checked_to = unchanged->checked_to;
  result->one_sided = unchanged->one_sided;
  result->unchecked_count = unchanged->unchecked_count;
  result->unchecked =
      arena_copy(result->memory, unchanged->unchecked, sizeof(int) * (size_t)unchanged->unchecked_count);
  g_autoptr(problem) original = problem_read(files, &settled, nullptr, &error);
  case_report_error(result, error);
  if (!original) return result;
  g_autoptr(GArray) mutations = list_mutations(original);
  mutants m = {original, settled, mutations, arena_array(p->g->memory, fate, mutations->len)};
  m.options.form = original->form;
  m.allowed = fmax(NEGLIGIBLE, least_precision(p));
  for (int batch = p->effort.is_large ? 1 : BATCH; m.first < (int)mutations->len && !interrupted;
       m.first += batch) {
    progress_reach((double)m.first / mutations->len);
    parallel_tasks(MIN(batch, (int)mutations->len - m.first), INFINITY, try_mutant, &m);
  }
  report(&m, result);
  return result;
}
