#include "harness/jobs/jobs.h"

#include "harness/formats/stablehlo/write.h"
#include "harness/problem/forms.h"
#include "kernels/transform/simplify.h"
#include "kernels/transform/straighten.h"
#include "oracles/reverse/reverse.h"
#include "support/error.h"

static bool differentiate(const program *forward, const check_options *options, graph *g, GError **error) {
  const graph *source = forward->g;
  g_autofree bool *stops = find_stops(forward, options, error);
  g_autofree bool *selected = stops ? find_selection(forward, options, error) : nullptr;
  if (!selected) return false;
  values outputs = values_floats(g, source, source->results),
         inputs = graph_arguments_like(g, source, graph_arguments(source));
  values cotangents = graph_arguments_like(g, source, outputs);
  straightener into = {.into = g, .stops = stops, .as_written = true};
  g_autofree value *map = straighten(&into, source, inputs, NO_VALUES);
  if (into.data_loop_line)
    return refuse(error, "%s:%d: this loop's count depends on the data, so its backward cannot be unrolled",
                  forward->path, into.data_loop_line);
  values chosen = NO_VALUES;
  for (int i = 0; i < inputs.n; i++)
    if (selected[i] && is_float(g, inputs.at[i])) values_push(g, &chosen, inputs.at[i]);
  if (chosen.n == 0 || outputs.n == 0)
    return refuse(error, "%s: the forward needs a float input and a float result", forward->path);
  if (!g->error) graph_return(g, reverse_mode(g, values_map(g, outputs, map), cotangents, chosen, nullptr));
  return !g->error || refuse(error, "%s:%d: %s", forward->path, g->cursor.line, g->error);
}

case_result *emit_backward(program *forward, const check_options *options, GString *text, GError **error) {
  g_autoptr(graph) g = graph_new_simplifying();
  if (!differentiate(forward, options, g, error)) return nullptr;
  g_string_append(text, "module {\n");
  const char **names = program_written_names(forward, graph_arguments(g).n - graph_arguments(forward->g).n);
  if (!stablehlo_write(text, g, "main", names, error)) return nullptr;
  g_string_append(text, "}\n");
  g_autoptr(program) backward = program_parse("the emitted backward", text->str, nullptr, error);
  /* At a tie the reference takes one side, as any framework does. */
  check_options smooth = *options;
  smooth.no_edges = true;
  return backward ? check_programs(forward->path, &(programs){forward, backward}, &smooth, false) : nullptr;
}
