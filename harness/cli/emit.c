/* vjpcheck emit */
#include "harness/cli/commands.h"

#include "reports/describe.h"

static bool emit_file(invocation *call, const char *path, const char *output, GError **error) {
  const check_options *o = &call->options;
  g_autoptr(program) forward = program_read(path, o->function, &o->model, error);
  g_autoptr(GString) text = g_string_new(nullptr);
  progress_start(path);
  g_autoptr(case_result) checked = forward ? emit_backward(forward, o, text, error) : nullptr;
  progress_finish();
  if (!checked) return false;
  if (checked->verdict == VERDICT_PASS) return write_text(output ? output : "-", text->str, error);
  g_autofree char *why = case_summary(checked);
  call->outcome = checked->verdict == VERDICT_ERROR ? VERDICT_ERROR : VERDICT_INCONCLUSIVE;
  return refuse(error, "nothing is written, because the backward could not be confirmed: %s", why);
}

bool command_emit(invocation *call, GError **error) {
  check_options *o = &call->options;
  char *output = nullptr;
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write here instead of to standard output", "FILE"},
      OPTION("function", FILENAME, o->function, "The forward (default: main, or the only public one)",
             "NAME"),
      OPTION("wrt", FILENAME_ARRAY, o->wrt, "Return this argument's gradient, and only those so named",
             "NAME"),
      OPTION("stop-gradient", FILENAME_ARRAY, o->stops, "Let no gradient flow through this value", "%VALUE"),
      OPTION("range", FILENAME_ARRAY, o->ranges, "When confirming, draw this argument from a range",
             "NAME=LOW:HIGH"),
      OPTION("input", FILENAME_ARRAY, o->model.inputs, "When confirming, take this argument from a .npy file",
             "NAME=FILE"),
      MODEL_OPTIONS(o->model),
      {0}};
  command_help help = {
      "FILE",
      "Writes the backward (x..., dy...) -> dx... of a forward as StableHLO, after reading that text back\n"
      "and confirming it against finite differences.",
      "vjpcheck emit layer.fwd.mlir -o layer.bwd.mlir", entries};
  if (!parse_options(call, &help, error)) return false;
  if (g_strv_length(call->words) != 1) return refuse(error, "emit takes one file (see --help)");
  return emit_file(call, call->words[0], output, error);
}
