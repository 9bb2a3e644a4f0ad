/* vjpcheck check, and vjpcheck mutate */
#include "harness/cli/commands.h"

#include "harness/fuzz/trial.h"
#include "reports/describe.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

typedef struct {
  const invocation *call;
  const GArray *targets;
  case_result **results; /* two per target: its own, and that of --same-forward */
  const char *corpus;    /* or null */
  bool mutates, side_by_side;
} batch;

/* Takes the result, which may be null. One that an interruption spoilt is left out. */
static case_result *finish_case(const batch *b, const target *t, case_result *result, double started) {
  if (result && interrupted && result->verdict == VERDICT_ERROR) g_clear_pointer(&result, case_free);
  if (!result) return nullptr;
  g_autoptr(GString) replay = g_string_new(b->call->rerun->str);
  g_autofree char *path = g_strconcat(t->forward[0] == '-' && t->forward[1] ? "./" : "", t->forward, nullptr);
  append_word(replay, path);
  result->replay = arena_string(result->memory, replay->str);
  result->seconds = clock_seconds() - started;
  return result;
}

static case_result *check_files(const target *t, const check_options *o, programs *files, bool mutates,
                                bool beside_others) {
  g_autoptr(GError) error = nullptr;
  if (t->flaw || !programs_read(files, t->forward, t->backward, o->function, &o->model, &error))
    return case_in_error(FILE_SUITE, t->name, t->flaw ? t->flaw : error->message);
  return mutates ? mutate_programs(t->name, files, o) : check_programs(t->name, files, o, beside_others);
}

/* A saved case is the words of its command. Its path, without ".json", is that of its point. */
static cJSON *command_words(const batch *b, const target *t, char **stem) {
  cJSON *words = cJSON_CreateArray();
  for (guint i = 0; i < b->call->repeated->len; i++)
    cJSON_AddItemToArray(words, json_from_text(b->call->repeated->pdata[i]));
  cJSON_AddItemToArray(words, json_from_text("--"));
  cJSON_AddItemToArray(words, json_from_text(t->forward));
  g_autofree char *identity = json_print(words), *base = g_path_get_basename(t->name),
                  *name = saved_name(base, identity);
  *stem = g_build_filename(b->corpus, name, nullptr);
  return words;
}

static void save_case(case_result *result, const cJSON *words, const char *stem) {
  g_autofree char *path = g_strconcat(stem, ".json", nullptr), *cause = case_summary(result);
  g_autofree char *text = saved_check_text(words, g_file_test(stem, G_FILE_TEST_IS_DIR), cause);
  g_autoptr(GError) error = nullptr;
  if (file_write(path, text, strlen(text), &error)) case_note(result, "saved: %s", path);
  case_report_error(result, error);
}

static void check_target(void *context, int64_t i) {
  const batch *b = context;
  check_options own = b->call->options, *o = &own;
  const target *t = &g_array_index(b->targets, target, i);
  case_result **results = &b->results[2 * i];
  /* A large case is read again later, which a pipe cannot be. */
  bool rereadable = g_file_test(t->forward, G_FILE_TEST_IS_REGULAR) &&
                    (!t->backward || g_file_test(t->backward, G_FILE_TEST_IS_REGULAR));
  if (results[0] || interrupted || (b->side_by_side && !rereadable)) return;
  double started = clock_seconds();
  progress_start(t->name);
  g_autofree char *stem = nullptr;
  g_autoptr(cJSON) words = b->corpus ? command_words(b, t, &stem) : nullptr;
  o->save_point = stem;
  o->tries_options = !b->mutates;
  g_auto(programs) files = {};
  case_result *result = check_files(t, o, &files, b->mutates, b->side_by_side);
  if (result && result->verdict == VERDICT_FAIL && words) save_case(result, words, stem);
  results[0] = finish_case(b, t, result, started);
  if (results[0] && results[0]->verdict != VERDICT_ERROR && o->same_forward) {
    g_autofree char *name = g_strconcat(o->same_forward, " against ", t->name, nullptr);
    started = clock_seconds();
    results[1] = finish_case(b, t, compare_with_step(name, &files, o), started);
  }
  progress_finish();
}

static void check_paths(invocation *call, const char *corpus, bool mutates) {
  g_autoptr(arena) memory = arena_new();
  g_autoptr(GArray) targets = find_targets(call->words, call->options.backward, memory);
  g_autofree case_result **results = g_new0(case_result *, 2 * (size_t)targets->len);
  /* Small cases share out the cores. Then the large ones get all the cores, and the memory, in turn. */
  batch b = {call, targets, results, corpus, mutates, true};
  if (targets->len > 1 && !mutates) parallel_tasks(targets->len, INFINITY, check_target, &b);
  b.side_by_side = false;
  for (guint i = 0; i < targets->len; i++) check_target(&b, i);
  g_autoptr(run_result) r = run_new(mutates ? "mutate" : "check", call->options.seed, true);
  for (guint i = 0; i < 2 * targets->len; i++)
    if (results[i]) run_add(r, results[i]);
  add_interruption(r);
  finish_run(call, r, false);
}

static bool interpret(check_options *o, const char *form_text, const char *scale, char **paths,
                      GError **error) {
  static const char *const forms[] = {"auto", "pair", "value-and-gradient", "step", "fused"};
  while (form_text && strcmp(form_text, forms[o->form]) != 0)
    if (++o->form == G_N_ELEMENTS(forms))
      return refuse(error, "--form is pair, fused, value-and-gradient or step, not %s", form_text);
  char *end = nullptr;
  if (scale) o->scale = g_ascii_strtod(scale, &end);
  if (scale && (!isnormal(o->scale) || *end))
    return refuse(error, "--scale takes a finite number other than 0, not %s", scale);
  if (!(o->rtol >= 0 && o->rtol < 1))
    return refuse(error, "--rtol takes a share from 0 up to 1, not %g", o->rtol);
  if (o->saved < 0) return refuse(error, "--saved takes a count, not %d", o->saved);
  if (!*paths) return refuse(error, "a file or a folder is needed (see --help)");
  return !o->backward || !paths[1] || refuse(error, "--backward goes with one forward");
}

/* `mutate` takes the options of the check that it tests. */
static bool parse_check_options(invocation *call, command_help help, GError **error) {
  check_options *o = &call->options;
  char *form_text = nullptr, *scale = nullptr;
  const GOptionEntry entries[] = {
      OPTION("backward", FILENAME, o->backward, "The backward of the one forward", "FILE"),
      OPTION("same-forward", FILENAME, o->same_forward,
             "Also check that this inference graph computes the step's logits", "FILE"),
      OPTION("edges", NONE, o->edges, "Also visit kinks, borders of the domain, odd indices and huge values"),
      OPTION("no-edges", NONE, o->no_edges,
             "Visit no exact zeros, ties or thresholds, and look for no overflow"),
      OPTION("accuracy", NONE, o->accuracy,
             "Also evaluate in the declared types, and fail on avoidable loss"),
      OPTION("rtol", DOUBLE, o->rtol, "Allow this share of a gradient's largest entry", "X"),
      OPTION("straight-through", NONE, o->straight_through,
             "Rounding and sign are meant to have the slope 1"),
      OPTION("unique", FILENAME_ARRAY, o->unique, "These indices never repeat", "NAME"),
      OPTION("function", FILENAME, o->function,
             "The function to check (default: main, or the only public one)", "NAME"),
      OPTION("form", FILENAME, form_text, "pair, fused, value-and-gradient or step (default: inferred)",
             "FORM"),
      OPTION("wrt", FILENAME_ARRAY, o->wrt, "Check this argument's gradient, and only those so named",
             "NAME"),
      OPTION("skip", FILENAME_ARRAY, o->skip, "Do not check this argument's gradient", "NAME"),
      OPTION("saved", INT, o->saved, "The forward's last N results are saved for the backward", "N"),
      OPTION("loss", FILENAME, o->loss, "The loss: a result's number, a value's name, or none", "N|%VALUE"),
      OPTION("labels", FILENAME_ARRAY, o->labels, "This argument holds one-hot rows, and no soft ones",
             "NAME"),
      OPTION("gradient", FILENAME_ARRAY, o->gradients, "The value that is this parameter's gradient",
             "NAME=%VALUE"),
      OPTION("scale", FILENAME, scale, "The gradients are exactly this multiple of the loss's", "X"),
      OPTION("per-layer-scale", NONE, o->per_layer_scale, "In a step, each gradient may be its own multiple"),
      OPTION("stop-gradient", FILENAME_ARRAY, o->stops, "No gradient is meant to flow through this value",
             "%VALUE"),
      OPTION("range", FILENAME_ARRAY, o->ranges, "Draw this argument uniformly from a range",
             "NAME=LOW:HIGH"),
      OPTION("input", FILENAME_ARRAY, o->model.inputs, "Take this argument's values from a .npy file",
             "NAME=FILE"),
      MODEL_OPTIONS(o->model),
      {0}};
  help.entries = entries;
  return parse_options(call, &help, error) && interpret(o, form_text, scale, call->words, error);
}

case_result *replay_check(const invocation *replay, const cJSON *saved, const char *path) {
  g_autoptr(arena) memory = arena_new();
  const cJSON *list = json_at(saved, "check"), *word = nullptr;
  char **words = arena_array(memory, char *, cJSON_GetArraySize(list) + 4), **next = words + 2;
  *next++ = arena_printf(memory, "--jobs=%d", parallel_jobs());
  cJSON_ArrayForEach (word, list) *next++ = word->valuestring;
  g_autoptr(GString) rerun = g_string_new(nullptr);
  invocation call = {words, .rerun = rerun, .strings = replay->strings, .lists = replay->lists};
  g_autoptr(GError) error = nullptr;
  if (!parse_check_options(&call, (command_help){.gives_verdicts = true}, &error))
    return case_in_error("", "", error->message);
  g_autoptr(GArray) targets = find_targets(call.words, call.options.backward, memory);
  if (targets->len != 1) return case_in_error("", "", "a saved case checks one graph");
  call.options.exhibits = replay->options.exhibits;
  if (cJSON_IsTrue(json_at(saved, "point")))
    call.options.load_point =
        arena_text(memory, path, strlen(path) - (path_has_extension(path, ".json") ? strlen(".json") : 0));
  g_auto(programs) files = {};
  return check_files(&g_array_index(targets, target, 0), &call.options, &files, false, false);
}

bool command_check(invocation *call, GError **error) {
  command_help help = {
      "PATH...",
      "Checks every element of every gradient in StableHLO, ONNX or TorchLean graphs: a forward and its\n"
      "backward, a function that returns a loss and gradients, or a train step. A folder is searched for "
      "them.",
      "vjpcheck check train_step.mlir --junit report.xml", .gives_verdicts = true};
  char *corpus = nullptr;
  help.run_entries = (const GOptionEntry[]){
      OPTION("corpus", FILENAME, corpus, "Save each failing point here, for `replay`", "DIR"), {0}};
  g_autoptr(GPtrArray) repeated = call->repeated = g_ptr_array_new_with_free_func(g_free);
  if (!parse_check_options(call, help, error)) return false;
  check_paths(call, corpus, false);
  return true;
}

bool command_mutate(invocation *call, GError **error) {
  command_help help = {
      "PATH...",
      "Shows that a passing check has teeth: plants one fault at a time in the backward, and\n"
      "reports the share that the check catches, and each survivor.",
      "vjpcheck mutate train_step.mlir", .gives_verdicts = true};
  if (!parse_check_options(call, help, error)) return false;
  check_paths(call, nullptr, true);
  return true;
}
