/* vjpcheck replay */
#include "harness/cli/commands.h"

#include "harness/fuzz/trial.h"
#include "support/files.h"

static const char SUITE[] = "saved";

typedef struct {
  const invocation *call;
  char *emitter, *plugin;
  double timeout;
  GPtrArray *sources; /* each is started once */
  run_result *run;
} replayer;

static source *source_for(replayer *r, const cJSON *saved, GError **error) {
  bool given = r->emitter || r->plugin;
  const char *emitter = given ? r->emitter : json_string(saved, "emitter");
  const char *plugin = given ? r->plugin : json_string(saved, "plugin");
  for (guint i = 0; i < r->sources->len; i++) {
    source *s = r->sources->pdata[i];
    if (!g_strcmp0(s->emitter, emitter) && !g_strcmp0(s->plugin, plugin)) return s;
  }
  source *s = source_open(emitter, plugin, r->timeout, error);
  if (s) g_ptr_array_add(r->sources, s);
  return s;
}

static void replay_file(replayer *r, const char *path) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(cJSON) saved = saved_read(path, &error);
  bool is_check = json_at(saved, "check");
  const source *from = saved && !is_check ? source_for(r, saved, &error) : nullptr;
  g_auto(trial)
      t = {.options = r->call->options, .result = is_check ? replay_check(r->call, saved, path) : nullptr};
  if (from && saved_trial(saved, from, &t, &error)) trial_run(&t);
  if (interrupted && (t.mishap == REASON_INTERRUPTED || is_check)) return;
  case_result *result = t.result ? g_steal_pointer(&t.result) : case_in_error("", "", error->message);
  result->suite = SUITE;
  result->name = arena_string(result->memory, path);
  run_add(r->run, result);
}

static void replay_found(void *context, const char *path, const GError *unreadable) {
  replayer *r = context;
  if (unreadable)
    run_add(r->run, case_in_error(SUITE, path, unreadable->message));
  else if (path_has_extension(path, ".json") && !interrupted)
    replay_file(r, path);
}

static void replay_path(replayer *r, const char *path) {
  guint before = r->run->cases->len;
  if (g_file_test(path, G_FILE_TEST_IS_DIR))
    folder_walk(path, replay_found, r);
  else
    replay_file(r, path);
  if (r->run->cases->len == before && !interrupted)
    run_add(r->run, case_in_error(SUITE, path, "the folder holds no saved case"));
}

bool command_replay(invocation *call, GError **error) {
  g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_close);
  replayer r = {call, .sources = sources};
  const GOptionEntry entries[] = {SOURCE_OPTIONS(r.emitter, r.plugin, r.timeout), {0}};
  command_help help = {
      "PATH...",
      "Reruns saved cases against the current lowering. It starts the emitter or plug-in that a\n"
      "case names, unless an option gives another.",
      "vjpcheck replay cases --junit cases.xml", entries, .gives_verdicts = true};
  if (!parse_options(call, &help, error)) return false;
  if (!*call->words) return refuse(error, "a saved case or a folder of them is needed (see --help)");
  g_autoptr(run_result) run = r.run = run_new("replay", call->options.seed, true);
  for (char **path = call->words; *path && !interrupted; path++) replay_path(&r, *path);
  add_interruption(run);
  finish_run(call, run, false);
  return true;
}
