/* vjpcheck convert */
#include "harness/cli/commands.h"

#include "harness/formats/stablehlo/write.h"
#include "harness/formats/torchlean/torchlean.h"
#include "support/files.h"

#include <string.h>

/* StableHLO cannot stop a gradient. The shift inside a softmax cancels, so it alone may lose its mark. */
static bool keeps_gradients(const program *p, GError **error) {
  g_autofree bool *needed = graph_cone(p->g, p->g->results);
  for (value v = 1; v < p->g->size; v++) {
    const node *n = node_at(p->g, v), *x = n->op == OP_STOP_GRADIENT ? operand_of(p->g, n, 0) : nullptr;
    if (needed[v] && x && !(x->op == OP_REDUCE && ((const reduce_attr *)x->attr)->combine == OP_MAXIMUM))
      return refuse(error, "%s: node %d stops a gradient, which StableHLO cannot express", p->path,
                    n->from.line);
  }
  return true;
}

static char *as_stablehlo(const program *p, GError **error) {
  g_autoptr(GString) text = g_string_new("module {\n");
  if (!keeps_gradients(p, error) || !stablehlo_write(text, p->g, "main", program_written_names(p, 0), error))
    return nullptr;
  return g_strconcat(text->str, "}\n", nullptr);
}

static bool convert(const char *from, const char *to, const model_options *model, bool debug_names,
                    GError **error) {
  bool to_json = path_has_extension(to, ".json");
  if (!to_json && !path_has_extension(to, ".mlir") && strcmp(to, "-") != 0)
    return refuse(error, "%s: the output is .json for TorchLean, or .mlir or - for StableHLO", to);
  if (debug_names && !to_json) return refuse(error, "--debug-names goes with a .json output");
  g_autoptr(program) p = program_read(from, nullptr, model, error);
  if (!p || !program_given(p, model->inputs, error)) return false;
  g_autofree char *text = to_json ? torchlean_write(p, debug_names, error) : as_stablehlo(p, error);
  /* What would not read back is not written. */
  g_autoptr(program) copy = text ? program_parse(to, text, nullptr, error) : nullptr;
  return copy && write_text(to, text, error);
}

bool command_convert(invocation *call, GError **error) {
  model_options *model = &call->options.model;
  gboolean debug_names = FALSE;
  const GOptionEntry entries[] = {
      OPTION("debug-names", NONE, debug_names, "Keep the ONNX nodes' names and ops in the JSON"),
      OPTION("input", FILENAME_ARRAY, model->inputs, "Fix an input that a shape or an axis depends on",
             "NAME=FILE"),
      MODEL_OPTIONS(*model),
      {0}};
  command_help help = {"IN OUT", "Writes a graph as torchlean.ir.v2 (OUT.json) or as StableHLO (OUT.mlir).",
                       "vjpcheck convert model.onnx graph.json", entries};
  if (!parse_options(call, &help, error)) return false;
  if (g_strv_length(call->words) != 2)
    return refuse(error, "convert takes an input and an output (see --help)");
  return convert(call->words[0], call->words[1], model, debug_names, error);
}
