#include "harness/jobs/jobs.h"

#include "harness/verdict/agreement.h"
#include "kernels/ops/build.h"
#include "kernels/transform/straighten.h"
#include "support/error.h"

/* One for each style of point. */

static bool has_own_names(const program *p) {
  for (int i = 0; i < graph_arguments(p->g).n; i++)
    if (!g_str_has_prefix(program_argument_name(p, i), "%arg")) return true;
  return false;
}

/* Each by name, if the step has it and it is not just a number; otherwise by position. */
static bool pair_arguments(const problem *p, const program *other, value *paired, case_result *result,
                           GError **error) {
  const program *step = p->files.forward;
  const graph *g = p->g;
  values formal = graph_arguments(other->g);
  g_autofree int *named = g_new(int, formal.n + 1);
  int by_name = 0;
  for (int i = 0; i < formal.n; i++) {
    g_autofree char *label = program_argument_label(other, i);
    named[i] = label || has_own_names(other)
                   ? program_find_argument(step, label ? label : program_argument_name(other, i), nullptr)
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
  const node *next = nullptr;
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

static bool compare_logits(problem *p, value got, value want, case_result *result, GError **error) {
  sampler *points = sampler_new(p, p->options.seed, error);
  g_autofree bool *read = graph_cone(p->g, VALUES(got));
  for (int i = 0; points && i < argument_count(p); i++) {
    value x = argument_at(p, i)->id;
    if (points->roles[i].kind == ROLE_UNUSED && read[x]) /* such as a running variance */
      points->roles[i] = (role){is_float(p->g, x) ? ROLE_RANGE : ROLE_INTEGER, .low = 0.5, .high = 1.5};
  }
  sameness s = {VALUES(got), VALUES(want), .points = MIN(p->effort.points, STYLE_COUNT)};
  if (!points || !same_values(points, &s, error)) return false;
  const mismatch *m = &s.worst;
  result->points = s.judged;
  if (m->count)
    case_conclude(result, VERDICT_FAIL,
                  &(reason){REASON_LOGITS_DIFFER,
                            .numbers = {s.error, m->emitted, m->reference, m->tolerance}, m->element});
  case_conclude(result, s.resolved ? VERDICT_PASS : VERDICT_INCONCLUSIVE,
                &(reason){s.resolved ? REASON_SAME_LOGITS : REASON_NO_LOGITS});
  return true;
}

static bool compare_inference(problem *p, const program *other, case_result *result, GError **error) {
  graph *g = p->g;
  values paired = {graph_arguments(other->g).n, values_new(g, graph_arguments(other->g).n)};
  if (!pair_arguments(p, other, (value *)paired.at, result, error)) return false;
  if (other->g->results.n == 0 || !is_float(other->g, other->g->results.at[0]))
    return refuse(error, "%s: its first result is not float logits", other->path);

  straightener into = {.into = g};
  g_autofree value *map = straighten(&into, other->g, paired, NO_VALUES);
  if (g->error) return refuse(error, "%s: %s", other->path, g->error);
  if (into.data_loop_line || p->data_loop_line)
    return refuse(error, "%s: --same-forward cannot follow a loop whose count depends on the data",
                  other->path);
  value got = map[other->g->results.at[0]], want = find_logits(p, count_of(g, got));
  if (!want)
    return refuse(error, "%s: the step computes no logits of the size of %s", other->path,
                  type_text(type_of(g, got)).s);
  case_note(result, "the step's logits are the value on line %d", node_at(g, want)->from.line);
  if (behind_aliases(g, got) != behind_aliases(g, want)) return compare_logits(p, got, want, result, error);
  case_conclude(result, VERDICT_PASS, &(reason){REASON_SAME_OPS});
  return true;
}

case_result *compare_with_step(const char *name, const programs *step, const check_options *options) {
  case_result *result = case_new(FILE_SUITE, name);
  g_autoptr(GError) error = nullptr;
  model_options lifted = {options->model.dimensions, .all_parameters = true};
  g_autoptr(program) other = program_read(options->same_forward, nullptr, &lifted, &error);
  g_autoptr(problem) p = other ? problem_read(&(programs){step->forward}, options, nullptr, &error) : nullptr;
  if (p) compare_inference(p, other, result, &error);
  case_report_error(result, error);
  return result;
}
