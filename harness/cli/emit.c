/* vjpcheck emit */
#include "harness/cli/commands.h"

#include "harness/check/emit.h"
#include "harness/cli/models.h"
#include "reports/describe.h"
#include "support/error.h"
#include "support/progress.h"

static int emit_file(const char *path, const char *output, const check_options *o, GError **error) {
  g_autoptr(program) forward = program_read(path, o->function, &o->model, error);
  g_autoptr(GString) text = g_string_new(NULL);
  progress_start(path, 0);
  g_autoptr(case_result) confirmation = forward ? emit_backward(forward, o, text, error) : NULL;
  progress_finish();
  if (!confirmation) return VERDICT_ERROR;
  if (confirmation->verdict == VERDICT_PASS)
    return write_text(output ? output : "-", text->str, error) ? VERDICT_PASS : VERDICT_ERROR;
  g_autofree char *why = case_summary(confirmation);
  refuse(error, "nothing is written, because the backward could not be confirmed: %s", why);
  return confirmation->verdict == VERDICT_ERROR ? VERDICT_ERROR : VERDICT_INCONCLUSIVE;
}

int command_emit(char ***args) {
  g_auto(shared_options) shared = {0};
  g_autofree char *output = NULL, *function = NULL;
  g_auto(GStrv) wrt = NULL, stops = NULL, ranges = NULL;
  g_auto(model_options) model = {0};
  const GOptionEntry entries[] = {
      {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write here instead of to standard output", "FILE"},
      {"function", 0, 0, G_OPTION_ARG_FILENAME, &function,
       "The forward (default: main, or the only public one)", "NAME"},
      {"wrt", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &wrt,
       "Return this argument's gradient, and only those so named", "NAME"},
      {"stop-gradient", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &stops, "Let no gradient flow through this value",
       "%VALUE"},
      {"range", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &ranges,
       "When confirming, draw this argument from a range", "NAME=LOW:HIGH"},
      {"input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &model.inputs,
       "When confirming, take this argument from a .npy file", "NAME=FILE"},
      MODEL_OPTION_ENTRIES(model),
      G_OPTION_ENTRY_NULL};
  command_help help = {
      "FILE",
      "Writes the backward (x..., dy...) -> dx... of a forward as StableHLO, after reading that text back\n"
      "and confirming it against finite differences.",
      "vjpcheck emit layer.fwd.mlir -o layer.bwd.mlir", entries, false};
  g_autoptr(GError) error = NULL;
  if (parse_options(args, &help, &shared, &error) && g_strv_length(*args) != 2)
    refuse(&error, "emit takes one file (see --help)");
  check_options o = {shared.seed,      .function = function,   .wrt = wrt,    .stops = stops,
                     .ranges = ranges, .inputs = model.inputs, .model = model};
  int code = error ? VERDICT_ERROR : emit_file((*args)[1], output, &o, &error);
  if (error) complain(error);
  return code;
}
