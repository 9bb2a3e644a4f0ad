/* The graph of a compiled kernel's reference. */
#include "harness/library/plugin.h"

#include "harness/fuzz/generate.h"
#include "support/error.h"

static graph *read_text(const char *text, GError **error) {
  g_autoptr(program) read = program_parse("the reference", text, nullptr, error);
  return read ? graph_extract(read->g, graph_arguments(read->g), read->g->results) : nullptr;
}

/* A size that is left out is the least. */
static graph *build_bridge(const char *words, GError **error) {
  g_auto(GStrv) parts = g_strsplit(words, " ", 0);
  const bridge *b = *parts ? bridge_named(*parts) : nullptr;
  if (!b)
    return refuse(error, "the reference \"%s\" names no bridge: see `vjpcheck bridges --list`", words),
           nullptr;
  space sizes_of = {};
  space_of_bridge(&sizes_of, b);
  for (char **size = parts + 1; *size; size++)
    if (**size && !space_pin(&sizes_of, b->name, *size, error)) return nullptr;
  int64_t sizes[MAX_DIMENSIONS];
  if (!setting_sizes(&sizes_of, b, &(setting){}, sizes))
    return refuse(error, "the sizes of the reference \"%s\" do not go together", words), nullptr;
  const chain *c = bridge_build(b, sizes);
  g_autoptr(graph) g = c->g;
  if (g->error) return refuse(error, "the reference: %s", g->error), nullptr;
  return graph_extract(g, (values){c->input_count, c->inputs}, (values){c->output_count, c->outputs});
}

static graph *build_own(const vjpcheck_kernel *k, GError **error) {
  g_autoptr(vjpcheck_graph) b = builder_new();
  k->reference.build(k->context, b);
  return builder_forward(b, error);
}

problem *problem_of_described(const vjpcheck_kernel *k, const check_options *options, GError **error) {
  vjpcheck_reference r = k ? k->reference : (vjpcheck_reference){};
  if (!!r.stablehlo + !!r.built_in + !!r.build + !!r.forward > 1)
    return refuse(error, "a kernel may have one reference, not several"), nullptr;
  g_autoptr(graph) g = r.stablehlo  ? read_text(r.stablehlo, error)
                       : r.built_in ? build_bridge(r.built_in, error)
                       : r.build    ? build_own(k, error)
                                    : nullptr;
  /* Power is reported by line, so where there is no text each op is one. */
  for (value v = 1; g && !r.stablehlo && v < g->size; v++) ((node *)node_at(g, v))->from.line = v;
  return *error ? nullptr : problem_of_kernel(k, g, options, error);
}
