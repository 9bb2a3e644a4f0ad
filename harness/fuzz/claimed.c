#include "harness/fuzz/claimed.h"

#include "harness/check/sampler.h"

enum { POINTS = 3 };

static bool has_shapes(const graph *theirs, values list, const graph *ours, values wanted, const char *what,
                       case_result *result) {
  bool same = list.n == wanted.n;
  g_autoptr(GString) types = g_string_new(NULL);
  for (int i = 0; i < wanted.n; i++) {
    same = same && dims_equal(shape_of(theirs, list.at[i]), shape_of(ours, wanted.at[i])) &&
           is_float(theirs, list.at[i]) == is_float(ours, wanted.at[i]);
    g_string_append_printf(types, " %s", type_text(type_of(ours, wanted.at[i])).s);
  }
  if (!same)
    case_conclude(result, VERDICT_FAIL, "the forward lacks the built-in's %s, at any width:%s", what,
                  types->str);
  return same;
}

static bool compare_at(const chain *c, values theirs, plan *run, point at, case_result *result,
                       GError **error) {
  const cell *outputs[MAX_OUTPUTS], *gradients[MAX_INPUTS];
  comparison found[MAX_OUTPUTS];
  if (!plan_run(run, at, error)) return false;
  chain_define(c, at, c->g->memory, outputs, gradients);
  for (int i = 0; i < theirs.n; i++)
    found[i] = (comparison){theirs.at[i], NO_VALUE, plan_output(run, i), outputs[i], 1, .error = 0};
  g_auto(comparer) how = {0};
  comparer_init(&how, c->g, theirs, ROUND_CONSTANTS, true, false);
  if (!compare_all(&how, at, found, theirs.n, error)) return false;
  for (const comparison *x = found; x < found + theirs.n; x++)
    if (x->worst.count)
      case_conclude(result, VERDICT_FAIL,
                    "the forward differs from its definition: result %d at %s is %.17g, not %.17g",
                    (int)(x - found), dims_text(&x->worst.element).s, x->worst.emitted, x->worst.reference);
  return true;
}

void compare_with_definition(const graph *forward, const bridge_case *which, case_result *result) {
  chain c;
  bridge_build(which, &c);
  g_autoptr(graph) g = c.g;
  values arguments = graph_arguments(forward);
  if (!has_shapes(forward, arguments, g, (values){c.input_count, c.inputs}, "arguments", result) ||
      !has_shapes(forward, forward->results, g, (values){c.output_count, c.outputs}, "results", result))
    return;
  problem p = bridge_problem(&c);
  g_autoptr(sampler) s = sampler_new(&p, roles_infer(&p), which->seed);
  value converted[MAX_INPUTS];
  for (int i = 0; i < arguments.n; i++)
    converted[i] = op_convert(g, c.inputs[i], element_of(forward, arguments.at[i]));
  values theirs = graph_instantiate(g, forward, (values){arguments.n, converted});
  g_autoptr(GError) error = NULL;
  g_autoptr(plan) run = g->error ? NULL : plan_new(g, theirs, &error);
  for (int n = 0; run && n < POINTS && !error; n++)
    compare_at(&c, theirs, run, sampler_draw(s, n, NULL), result, &error);
  if (error || g->error) case_conclude(result, VERDICT_ERROR, "%s", error ? error->message : g->error);
}
