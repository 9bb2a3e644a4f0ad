/* --same-forward: does a separate inference graph compute the logits that a step trains? */
#include "harness/check/check.h"

#include "harness/check/compare.h"
#include "harness/check/inputs.h"
#include "harness/check/sampler.h"
#include "kernels/ops/build.h"
#include "kernels/transform/straighten.h"
#include "support/error.h"
#include "support/progress.h"

enum { CHEAP_POINTS = 12, COSTLY_ATTEMPTS = 3 };

static bool has_own_names(const program *p) {
  for (int i = 0; i < graph_arguments(p->g).n; i++)
    if (!g_str_has_prefix(program_argument_name(p, i), "%arg")) return true;
  return false;
}

/* Each by name, if the step has it and it is not just a number; otherwise by position. */
static bool pair_arguments(const assembly *a, const program *other, value *paired, case_result *result,
                           GError **error) {
  const program *step = a->subject->forward;
  graph *g = a->problem.g;
  values formal = graph_arguments(other->g);
  g_autofree int *named = g_new(int, formal.n + 1);
  int by_name = 0;
  for (int i = 0; i < formal.n; i++) {
    g_autofree char *label = program_argument_label(other, i);
    named[i] = label || has_own_names(other)
                   ? program_find_argument(step, label ? label : program_argument_name(other, i), NULL)
                   : -1;
    by_name += named[i] >= 0;
  }
  case_note(result, "%d arguments are paired by name, and %d by position", by_name, formal.n - by_name);
  for (int i = 0; i < formal.n; i++) {
    bool vacant = i < graph_arguments(step->g).n && values_find((values){formal.n, named}, i) < 0;
    int position = named[i] >= 0 ? named[i] : vacant ? i : -1;
    const tensor_type *type = type_of(other->g, formal.at[i]);
    if (position < 0)
      return refuse(error, "%s: the step has no argument for %s", other->path,
                    program_argument_name(other, i));
    paired[i] = graph_arguments(g).at[position];
    if (!type_equal(type, type_of(g, paired[i])))
      return refuse(error, "%s: %s is %s, but the step's %s is %s", other->path,
                    program_argument_name(other, i), type_text(type).s, program_argument_name(step, position),
                    type_text(type_of(g, paired[i])).s);
  }
  return true;
}

/* The one consumer of `v` in the forward, if it only rescales or caps it. */
static value finishing_touch(const problem *p, value v) {
  const node *next = NULL;
  for (value later = v + 1; later < p->known; later++) {
    if (!p->forward[later] || values_find(node_at(p->g, later)->in, v) < 0) continue;
    if (next) return NO_VALUE;
    next = node_at(p->g, later);
  }
  if (!next || next->count != count_of(p->g, v) || next->op == OP_EXP || next->op == OP_LOG ||
      !is_float(p->g, next->id))
    return NO_VALUE;
  for (int k = 0; k < next->in.n; k++)
    if (next->in.at[k] != v && behind_views(p->g, next->in.at[k])->op != OP_CONSTANT) return NO_VALUE;
  bool squares = next->in.n == 2 && next->in.at[0] == next->in.at[1];
  return (op_is_elementwise(next->op) && !squares) || next->op == OP_RESHAPE ? next->id : NO_VALUE;
}

/* The first value of the right size that depends on every parameter, and whatever then only rescales it. */
static value find_logits(const problem *p, int64_t count) {
  g_autofree bool *after = graph_dependents(p->g, VALUES(p->claims[0].input));
  value logits = NO_VALUE;
  for (value v = 1; v < p->known && !logits; v++)
    if (p->forward[v] && after[v] && count_of(p->g, v) == count && behind_views(p->g, v)->op != OP_ARGUMENT &&
        is_float(p->g, v))
      logits = v;
  for (value next = logits; next; next = finishing_touch(p, next)) logits = next;
  return logits;
}

static bool compare_logits(const assembly *a, value got, value want, case_result *result, GError **error) {
  problem both = a->problem;
  graph *g = both.g;
  role *roles = roles_for(a, NULL, error);
  if (!roles) return false;
  g_autofree bool *read = graph_cone(g, VALUES(got));
  for (int i = 0; i < graph_arguments(g).n; i++)
    if (roles[i].kind == ROLE_UNUSED && read[graph_arguments(g).at[i]]) /* such as a running variance */
      roles[i] =
          (role){is_float(g, graph_arguments(g).at[i]) ? ROLE_RANGE : ROLE_INTEGER, .low = 0.5, .high = 1.5};
  values roots = values_append(g, VALUES(want, got), NO_VALUES);
  g_autoptr(sampler) points = sampler_new(&both, roles, a->subject->options->seed);
  g_auto(comparer) c = {0};
  comparer_init(&c, g, roots, ROUND_CONSTANTS, false, is_costly(&both));
  g_autoptr(plan) logits = plan_new(g, roots, error);
  for (int number = 0; logits && number < (is_costly(&both) ? COSTLY_ATTEMPTS : CHEAP_POINTS); number++) {
    point at = sampler_draw(points, number, NULL);
    progress_extend(graph_work(g, roots));
    if (!plan_run(logits, at, error)) return false;
    comparison x = {got, want, plan_output(logits, 1), plan_output(logits, 0), 1, .error = 0};
    if (!cells_are_finite(x.want, count_of(g, want))) continue;
    if (!compare_all(&c, at, &x, 1, error)) return false;
    result->points += x.resolved || x.worst.count;
    if (x.worst.count)
      case_conclude(result, VERDICT_FAIL,
                    "the logits differ by up to %.3g of the largest; at %s, %.17g against the step's %.17g, "
                    "tolerance %.2g",
                    x.error, dims_text(&x.worst.element).s, x.worst.emitted, x.worst.reference,
                    x.worst.tolerance);
    if (x.worst.count || (is_costly(&both) && x.resolved)) break;
  }
  if (logits && result->points == 0)
    case_conclude(result, VERDICT_INCONCLUSIVE, "no point was found with finite logits that are not zero");
  if (logits) case_conclude(result, VERDICT_PASS, "it computes the step's logits");
  return logits != NULL;
}

static bool check_inference(const program *step, const check_options *options, case_result *result,
                            GError **error) {
  g_autoptr(program) other =
      program_read(options->same_forward, NULL,
                   &(model_options){options->model.dimensions, .all_parameters = true}, error);
  subject s = {step, NULL, options, options->form};
  g_autoptr(assembly) a = other ? assemble(&s, NULL, NULL, error) : NULL;
  if (!a) return false;
  graph *g = a->problem.g;
  values paired = {graph_arguments(other->g).n, values_new(g, graph_arguments(other->g).n)};
  if (!pair_arguments(a, other, (value *)paired.at, result, error)) return false;
  if (other->g->results.n == 0 || !is_float(other->g, other->g->results.at[0]))
    return refuse(error, "%s: its first result is not float logits", other->path);

  straightener into = {.into = g};
  g_autofree value *map = straighten(&into, other->g, paired, NO_VALUES);
  if (g->error) return refuse(error, "%s: %s", other->path, g->error);
  if (into.data_loop_line || a->data_loop_line)
    return refuse(error, "%s: --same-forward cannot follow a loop whose count depends on the data",
                  other->path);
  value got = map[other->g->results.at[0]], want = find_logits(&a->problem, count_of(g, got));
  if (!want)
    return refuse(error, "%s: the step computes no logits of the size of %s", other->path,
                  type_text(type_of(g, got)).s);
  case_note(result, "the step's logits are the value on line %d", node_at(g, want)->from.line);
  if (behind_aliases(g, got) != behind_aliases(g, want)) return compare_logits(a, got, want, result, error);
  case_conclude(result, VERDICT_PASS, "it computes the step's logits, by the very same ops");
  return true;
}

void check_same_forward(const program *step, const check_options *options, case_result *result) {
  g_autoptr(GError) error = NULL;
  if (!check_inference(step, options, result, &error))
    case_conclude(result, VERDICT_ERROR, "%s", error->message);
}
