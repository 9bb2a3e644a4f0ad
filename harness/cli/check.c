/* vjpcheck check, and vjpcheck mutate */
#include "harness/cli/commands.h"

#include "harness/check/check.h"
#include "harness/cli/models.h"
#include "harness/cli/targets.h"
#include "harness/formats/model.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <math.h>
#include <omp.h>
#include <string.h>

typedef struct {
  const check_options *options;
  const GArray *targets;
  const char *replay_options;
  case_result **results; /* two per target: its own, and that of --same-forward */
  bool mutates, only_cheap;
} job;

static program *read_backward(const target *t, const program *forward, const check_options *o,
                              GError **error) {
  if (t->backward) return program_read(t->backward, NULL, &(model_options){o->model.dimensions}, error);
  bool in_module = !strcmp(forward->function, "forward") && program_defines(forward, "backward");
  if (in_module) return program_parse(forward->path, forward->text, "backward", error);
  if (o->form == FORM_PAIR) refuse(error, "%s: a pair needs --backward", forward->path);
  return NULL;
}

static void finish_case(const job *j, const target *t, case_result *result, double started) {
  g_autoptr(GString) command = g_string_new(NULL);
  append_word(command, program_path);
  append_word(command, j->mutates ? "mutate" : "check");
  append_word(command, t->forward);
  result->replay = arena_printf(result->memory, "%s%s", command->str, j->replay_options);
  result->seconds = omp_get_wtime() - started;
}

static void check_target(void *context, int64_t i) {
  const job *j = context;
  const target *t = &g_array_index(j->targets, target, i);
  case_result **results = &j->results[2 * i];
  /* A costly case is read again later, which a pipe cannot be. */
  bool rereadable = g_file_test(t->forward, G_FILE_TEST_IS_REGULAR) &&
                    (!t->backward || g_file_test(t->backward, G_FILE_TEST_IS_REGULAR));
  if (results[0] || (j->only_cheap && !rereadable)) return;
  double started = omp_get_wtime();
  progress_start(t->name, 0);
  g_autoptr(GError) error = NULL;
  g_autoptr(program) forward =
      t->problem ? NULL : program_read(t->forward, j->options->function, &j->options->model, &error);
  g_autoptr(program) backward = forward ? read_backward(t, forward, j->options, &error) : NULL;
  if (backward) model_fit_backward(&forward, backward, &j->options->model, &error);
  results[0] = t->problem || error
                   ? case_in_error(FILE_SUITE, t->name, t->problem ? t->problem : error->message)
               : j->mutates ? mutate_programs(t->name, forward, backward, j->options)
                            : check_programs(t->name, forward, backward, j->options, j->only_cheap);
  if (results[0]) finish_case(j, t, results[0], started);
  if (results[0] && results[0]->verdict != VERDICT_ERROR && j->options->same_forward) {
    g_autofree char *name = g_strconcat(j->options->same_forward, " against ", t->name, NULL);
    started = omp_get_wtime();
    check_same_forward(forward, j->options, results[1] = case_new(FILE_SUITE, name));
    finish_case(j, t, results[1], started);
  }
  progress_finish();
}

/* The options that bear on the verdict, as they were given. */
static char *replay_options(const GOptionEntry *entries, const shared_options *shared) {
  GString *text = g_string_new(NULL);
  g_string_printf(text, " --seed %" G_GUINT64_FORMAT, shared->seed);
  if (shared->oracle_text) g_string_append_printf(text, " --oracle %s", shared->oracle_text);
  for (const GOptionEntry *e = entries; e->long_name; e++) {
    char *const *given = e->arg == G_OPTION_ARG_FILENAME_ARRAY ? *(char ***)e->arg_data
                         : e->arg == G_OPTION_ARG_FILENAME     ? (char *[]){*(char **)e->arg_data, NULL}
                                                               : NULL;
    for (; given && *given; given++)
      g_string_append_printf(text, " --%s", e->long_name), append_word(text, *given);
    if (e->arg == G_OPTION_ARG_NONE && *(gboolean *)e->arg_data)
      g_string_append_printf(text, " --%s", e->long_name);
  }
  return g_string_free(text, FALSE);
}

static int check_paths(bool mutates, char **paths, const check_options *o, const GOptionEntry *entries,
                       const shared_options *shared) {
  g_autoptr(GArray) targets = find_targets(paths, o->backward);
  g_autofree char *replay = replay_options(entries, shared);
  g_autofree case_result **results = g_new0(case_result *, 2 * (size_t)targets->len);
  /* Cheap cases share out the cores among them. Then the costly ones get all the cores, and the memory, in
   * turn. */
  job j = {o, targets, replay, results, mutates, true};
  if (targets->len > 1 && !mutates) parallel_tasks(targets->len, INFINITY, check_target, &j);
  j.only_cheap = false;
  g_autoptr(run_result) r = run_new(mutates ? "mutate" : "check", o->seed, true);
  for (guint i = 0; i < targets->len; i++) check_target(&j, i);
  for (guint i = 0; i < 2 * targets->len; i++)
    if (results[i]) run_add(r, results[i]);
  return finish_run(r, shared, false);
}

static bool interpret(check_options *o, const char *form_text, const char *scale, const char *saved,
                      char **paths, GError **error) {
  static const char *const forms[] = {"auto", "pair", "value-and-gradient", "step"};
  while (form_text && strcmp(form_text, forms[o->form]) != 0)
    if (++o->form == G_N_ELEMENTS(forms))
      return refuse(error, "--form is pair, value-and-gradient or step, not %s", form_text);
  char *end = NULL;
  if (scale && (!isnormal(o->scale = g_ascii_strtod(scale, &end)) || *end))
    return refuse(error, "--scale takes a finite number other than 0, not %s", scale);
  guint64 count = 0;
  if (saved && !g_ascii_string_to_unsigned(saved, 10, 0, MAX_NODES, &count, NULL))
    return refuse(error, "--saved takes a count, not %s", saved);
  o->saved = (int)count;
  if (!*paths) return refuse(error, "a file or a folder is needed (see --help)");
  return !o->backward || !paths[1] || refuse(error, "--backward goes with one forward");
}

/* `mutate` takes the options of the check that it tests. */
static int check_or_mutate(char ***args, command_help help, bool mutates) {
  check_options o = {0};
  g_auto(shared_options) shared = {0};
  char *form_text = NULL, *scale = NULL, *saved = NULL;
  gboolean per_layer = FALSE, edges = FALSE;
  const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
  const GOptionEntry entries[] = {
      {"backward", 0, 0, one, &o.backward, "The backward of the one forward", "FILE"},
      {"same-forward", 0, 0, one, &o.same_forward,
       "Also check that this inference graph computes the step's logits", "FILE"},
      {"edges", 0, 0, G_OPTION_ARG_NONE, &edges, "Also visit exact zeros, ties, bounds and large magnitudes",
       NULL},
      {"function", 0, 0, one, &o.function, "The function to check (default: main, or the only public one)",
       "NAME"},
      {"form", 0, 0, one, &form_text, "pair, value-and-gradient or step (default: inferred)", "FORM"},
      {"wrt", 0, 0, many, &o.wrt, "Check this argument's gradient, and only those so named", "NAME"},
      {"skip", 0, 0, many, &o.skip, "Do not check this argument's gradient", "NAME"},
      {"saved", 0, 0, one, &saved, "The forward's last N results are saved for the backward", "N"},
      {"loss", 0, 0, one, &o.loss, "The loss: a result's number, or a value's name", "N|%VALUE"},
      {"labels", 0, 0, many, &o.labels, "This argument holds one-hot rows", "NAME"},
      {"gradient", 0, 0, many, &o.gradients, "The value that is this parameter's gradient", "NAME=%VALUE"},
      {"scale", 0, 0, one, &scale, "The gradients are exactly this multiple of the loss's", "X"},
      {"per-layer-scale", 0, 0, G_OPTION_ARG_NONE, &per_layer,
       "In a step, each gradient may be its own multiple", NULL},
      {"stop-gradient", 0, 0, many, &o.stops, "No gradient is meant to flow through this value", "%VALUE"},
      {"range", 0, 0, many, &o.ranges, "Draw this argument uniformly from a range", "NAME=LOW:HIGH"},
      {"input", 0, 0, many, &o.inputs, "Take this argument's values from a .npy file", "NAME=FILE"},
      MODEL_OPTION_ENTRIES(o.model),
      G_OPTION_ENTRY_NULL};
  help.entries = entries;
  g_autoptr(GError) error = NULL;
  bool understood = parse_options(args, &help, &shared, &error) &&
                    interpret(&o, form_text, scale, saved, *args + 1, &error);
  o.seed = shared.seed, o.oracle = shared.oracle, o.per_layer_scale = per_layer, o.edges = edges;
  o.model.inputs = o.inputs;
  int code = understood ? check_paths(mutates, *args + 1, &o, entries, &shared) : complain(error);
  for (const GOptionEntry *e = entries; e->long_name; e++) {
    if (e->arg == one) g_free(*(char **)e->arg_data);
    if (e->arg == many) g_strfreev(*(char ***)e->arg_data);
  }
  return code;
}

int command_check(char ***args) {
  command_help help = {
      "PATH...",
      "Checks every element of every gradient in StableHLO, ONNX or TorchLean graphs: a forward and its "
      "backward, a function that\n"
      "returns a loss and gradients, or a train step. A folder is searched for such files.",
      "vjpcheck check train_step.mlir --junit report.xml", NULL, true};
  return check_or_mutate(args, help, false);
}

int command_mutate(char ***args) {
  command_help help = {"PATH...",
                       "Shows that a passing check has teeth: plants one fault at a time in the backward, "
                       "and reports the share\n"
                       "that the check catches, and each survivor.",
                       "vjpcheck mutate train_step.mlir", NULL, true};
  return check_or_mutate(args, help, true);
}
