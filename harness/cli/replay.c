/* vjpcheck replay */
#include "harness/cli/commands.h"

#include "harness/cli/lowerings.h"
#include "harness/fuzz/saved.h"
#include "support/error.h"
#include "support/files.h"

static const char SUITE[] = "saved";

typedef struct {
  shared_options shared;
  lowering_options from;
  GPtrArray *sources; /* each is started once */
  run_result *run;
} replayer;

static source *source_for(replayer *r, const cJSON *saved, GError **error) {
  bool given = r->from.emitter || r->from.plugin;
  const char *emitter = given ? r->from.emitter : json_string(saved, "emitter");
  const char *plugin = given ? r->from.plugin : json_string(saved, "plugin");
  for (guint i = 0; i < r->sources->len; i++) {
    source *s = r->sources->pdata[i];
    if (!g_strcmp0(s->emitter, emitter) && !g_strcmp0(s->plugin, plugin)) return s;
  }
  source *s = source_open(emitter, plugin, r->from.timeout, error);
  if (s) g_ptr_array_add(r->sources, s);
  return s;
}

static void replay_file(replayer *r, const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(cJSON) saved = saved_read(path, &error);
  const source *from = saved ? source_for(r, saved, &error) : NULL;
  g_auto(trial) t = {.oracle = r->shared.oracle};
  if (from && saved_trial(saved, from, &t, &error)) trial_run(&t);
  if (t.kind == TRIAL_INTERRUPTED) return;
  case_result *result = t.result ? g_steal_pointer(&t.result) : case_in_error("", "", error->message);
  result->suite = SUITE, result->name = arena_string(result->memory, path);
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

static int run_replay(replayer *r, char **paths) {
  g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_close);
  r->sources = sources;
  g_autoptr(run_result) run = r->run = run_new("replay", r->shared.seed, true);
  g_autoptr(GError) error = NULL;
  for (char **path = paths; *path && !interrupted; path++) replay_path(r, *path);
  if (interrupted) refuse(&error, "the run was interrupted before every case was replayed");
  if (!*paths) refuse(&error, "a saved case or a folder of them is needed (see --help)");
  if (error) add_run_error(run, error);
  return finish_run(run, &r->shared, false);
}

int command_replay(char ***args) {
  replayer r = {0};
  const GOptionEntry entries[] = {LOWERING_ENTRIES(r.from), G_OPTION_ENTRY_NULL};
  command_help help = {
      "PATH...",
      "Reruns saved cases against the current lowering. It starts the emitter or plug-in that a\n"
      "case names, unless an option gives another.",
      "vjpcheck replay cases --junit cases.xml", entries, true};
  g_autoptr(GError) error = NULL;
  bool ready = parse_options(args, &help, &r.shared, &error) && lowering_options_apply(&r.from, &error);
  int code = ready ? run_replay(&r, *args + 1) : complain(error);
  shared_options_clear(&r.shared);
  g_free(r.from.emitter), g_free(r.from.plugin);
  return code;
}
