#include "harness/fuzz/trial.h"

enum { POINTS = 3 };

static bool has_shapes(const graph *theirs, values list, const graph *ours, values wanted, const char *what,
                       case_result *result) {
  bool same = list.n == wanted.n;
  g_autoptr(GString) types = g_string_new(nullptr);
  for (int i = 0; i < wanted.n; i++) {
    same = same && dims_equal(shape_of(theirs, list.at[i]), shape_of(ours, wanted.at[i])) &&
           is_float(theirs, list.at[i]) == is_float(ours, wanted.at[i]);
    g_string_append_printf(types, " %s", type_text(type_of(ours, wanted.at[i])).s);
  }
  if (!same) case_conclude(result, VERDICT_FAIL, &(reason){REASON_OTHER_SHAPES, what, types->str});
  return same;
}

void compare_with_built_in(const graph *forward, problem *built_in, case_result *result) {
  graph *g = built_in->g;
  values formal = graph_arguments(forward), converted = NO_VALUES;
  values inputs = values_take(graph_arguments(g), argument_count(built_in) - built_in->cotangents.n);
  if (!has_shapes(forward, formal, g, inputs, "arguments", result) ||
      !has_shapes(forward, forward->results, g, built_in->outputs, "results", result))
    return;
  for (int i = 0; i < formal.n; i++)
    values_push(g, &converted, op_convert(g, inputs.at[i], element_of(forward, formal.at[i])));
  sameness s = {graph_instantiate(g, forward, converted), built_in->outputs, .points = POINTS};
  g_autoptr(GError) error = nullptr;
  sampler *points = sampler_new(built_in, built_in->options.seed, &error);
  if (points && same_values(points, &s, &error) && s.worst.count)
    case_conclude(result, VERDICT_FAIL,
                  &(reason){REASON_MISDEFINED, .numbers = {s.index, s.worst.emitted, s.worst.reference},
                            s.worst.element});
  case_report_error(result, error);
}
