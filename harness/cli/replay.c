/* vjpcheck replay */
#include "harness/cli/commands.h"

#include "harness/cli/lowerings.h"
#include "harness/fuzz/saved.h"
#include "kernels/tensor/error.h"

#include <string.h>

typedef struct {
  shared_options shared;
  lowering_options from;
  GPtrArray *sources; /* each is started once */
  run_result *run;
} replayer;

static source *source_for(replayer *r, const cJSON *saved, GError **error) {
  bool given = r->from.emitter || r->from.plugin;
  const char *emitter = given ? r->from.emitter : tree_text(saved, "emitter");
  const char *plugin = given ? r->from.plugin : tree_text(saved, "plugin");
  for (guint i = 0; i < r->sources->len; i++) {
    source *s = r->sources->pdata[i];
    if (!g_strcmp0(s->emitter, emitter) && !g_strcmp0(s->plugin, plugin)) return s;
  }
  source *s = source_open(emitter, plugin, r->from.timeout, error);
  if (s) g_ptr_array_add(r->sources, s);
  return s;
}

static void add_case(replayer *r, const char *path, case_result *result, const GError *error) {
  if (!result) case_conclude(result = case_new("", ""), VERDICT_ERROR, "%s", error->message);
  result->suite = "saved", result->name = arena_printf(result->memory, "%s", path);
  run_add(r->run, result);
}

static void replay_file(replayer *r, const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(tree) saved = saved_read(path, &error);
  const source *from = saved ? source_for(r, saved, &error) : NULL;
  g_auto(trial) t = {.oracle = r->shared.oracle};
  if (from && saved_trial(saved, from, &t, &error)) trial_run(&t);
  if (t.kind != TRIAL_INTERRUPTED) add_case(r, path, g_steal_pointer(&t.result), error);
}

static int by_text(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static void replay_path(replayer *r, const char *path) {
  g_autoptr(GError) error = NULL;
  if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
    replay_file(r, path);
    return;
  }
  g_autoptr(GDir) folder = g_dir_open(path, 0, &error);
  g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
  if (!folder) add_case(r, path, NULL, error);
  for (const char *name; folder && (name = g_dir_read_name(folder));) {
    g_autofree char *inner = g_build_filename(path, name, NULL);
    bool descends = g_file_test(inner, G_FILE_TEST_IS_DIR);
    if (descends ? !g_file_test(inner, G_FILE_TEST_IS_SYMLINK) : g_str_has_suffix(name, ".json"))
      g_ptr_array_add(found, g_steal_pointer(&inner));
  }
  g_ptr_array_sort(found, by_text);
  for (guint i = 0; i < found->len && !interrupted; i++) replay_path(r, found->pdata[i]);
}

static int run_replay(replayer *r, char **paths) {
  g_autoptr(GPtrArray) sources = r->sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_close);
  g_autoptr(run_result) run = r->run = run_new("replay", r->shared.seed, true);
  g_autoptr(GError) error = NULL;
  for (char **path = paths; *path && !interrupted; path++) replay_path(r, *path);
  if (interrupted) refuse(&error, "the run was interrupted before every case was replayed");
  if (!interrupted && run->cases->len == 0)
    refuse(&error, "no saved case was found: give .json files, or their folders");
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
