/* vjpcheck bridges */
#include "harness/cli/commands.h"

#include "harness/bridges/bridge.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <omp.h>

enum { DEFAULT_CASES = 200, BATCH = 2048, CASES_PER_TASK = 16, LARGEST_SIZE = 1 << 20 };

typedef struct {
  shared_options shared;
  int cases, only;
  gboolean list, print;
  char **pinned;
} options;

typedef struct {
  const options *o;
  const bridge *bridge;
  int64_t pinned[MAX_PARAMETERS]; /* -1 where the size is generated */
  int first, count;
  case_result **results;
} batch;

static bool pin_sizes(batch *b, GError **error) {
  for (int i = 0; i < MAX_PARAMETERS; i++) b->pinned[i] = -1;
  for (char **option = b->o->pinned; option && *option; option++) {
    g_auto(GStrv) parts = g_strsplit(*option, "=", 2);
    int i = 0;
    while (b->bridge->sizes[i].name && g_strcmp0(b->bridge->sizes[i].name, parts[0]) != 0) i++;
    if (!b->bridge->sizes[i].name)
      return refuse(error, "%s has no size named in --param %s (see --list)", b->bridge->name, *option);
    const size_range *r = &b->bridge->sizes[i];
    /* What starts at 0 is a choice or a padding, and ends where its range does. */
    int most = r->least ? LARGEST_SIZE : r->most;
    if (!parts[1] || !g_ascii_string_to_signed(parts[1], 10, r->least, most, &b->pinned[i], NULL) ||
        b->pinned[i] % MAX(r->least, 1))
      return refuse(error, "--param %s needs a%s number from %d to %d", *option,
                    r->least == 2 ? "n even" : "", r->least, most);
  }
  return true;
}

static bridge_case case_numbered(const batch *b, int number) {
  bridge_case which = bridge_generate(b->bridge, b->o->shared.seed, number);
  for (int i = 0; i < MAX_PARAMETERS; i++)
    if (b->pinned[i] >= 0) which.sizes[i] = b->pinned[i];
  return which;
}

static const char *replay_command(const batch *b, int number, arena *memory) {
  g_autoptr(GString) command = g_string_new(NULL);
  append_word(command, program_path);
  g_string_append_printf(command, " bridges %s --seed %" G_GUINT64_FORMAT " --case %d", b->bridge->name,
                         b->o->shared.seed, number);
  if (b->o->shared.oracle_text) g_string_append_printf(command, " --oracle %s", b->o->shared.oracle_text);
  for (char **option = b->o->pinned; option && *option; option++)
    append_word(command, "--param"), append_word(command, *option);
  return arena_text(memory, command->str, command->len);
}

static void check_some(void *context, int64_t task) {
  const batch *b = context;
  for (int i = (int)task * CASES_PER_TASK; i < MIN(b->count, ((int)task + 1) * CASES_PER_TASK); i++) {
    double started = omp_get_wtime();
    bridge_case which = case_numbered(b, b->first + i);
    chain c;
    bridge_build(&which, &c);
    case_result *result = b->results[i] = bridge_check(&which, &c, b->o->shared.oracle);
    graph_free(c.g);
    if (result->verdict != VERDICT_PASS || b->o->shared.json)
      result->replay = replay_command(b, which.number, result->memory);
    result->seconds = omp_get_wtime() - started;
  }
}

static void check_bridge(batch *b, run_result *r) {
  case_result *results[BATCH];
  int end = b->o->only >= 0 ? b->o->only + 1 : b->o->cases;
  b->results = results;
  for (b->first = MAX(b->o->only, 0); b->first < end; b->first += b->count) {
    b->count = MIN(BATCH, end - b->first);
    parallel_tasks(divide_up(b->count, CASES_PER_TASK), 1e5 * b->count, check_some, b);
    for (int i = 0; i < b->count; i++) run_add(r, results[i]);
    progress_advance(b->count);
  }
  b->results = NULL;
}

static bool print_case(const batch *b, GError **error) {
  bridge_case which = case_numbered(b, MAX(b->o->only, 0));
  chain c;
  bridge_build(&which, &c);
  g_autoptr(graph) g = c.g;
  g_autoptr(GString) text = g_string_new(NULL);
  return g->error ? refuse(error, "%s", g->error)
                  : chain_write(&c, text, error) && print_text(text->str, error);
}

static bool list_bridges(const GArray *chosen, GError **error) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < chosen->len; i++) {
    const bridge *b = g_array_index(chosen, batch, i).bridge;
    g_string_append_printf(text, "%-22s %s (", b->name, b->summary);
    for (const size_range *r = b->sizes; r->name; r++)
      g_string_append_printf(text, "%s%s", r->name, r[1].name ? ", " : ")\n");
  }
  return print_text(text->str, error);
}

static bool choose_bridges(const options *o, char **names, GArray *chosen, GError **error) {
  if (o->cases < 1 || o->only < -1 || o->only == G_MAXINT)
    return refuse(error, "--cases must be at least 1, and --case at least 0");
  for (char **name = names; *name; name++)
    if (!bridge_named(*name)) return refuse(error, "there is no bridge %s (see --list)", *name);
  for (const bridge *b = bridges; b->name; b++) {
    batch next = {.o = o, .bridge = b};
    if (*names && !g_strv_contains((const char *const *)names, b->name)) continue;
    if (!pin_sizes(&next, error)) return false;
    g_array_append_val(chosen, next);
  }
  return !o->print || chosen->len == 1 || refuse(error, "--print takes one bridge");
}

static int run_bridges(const options *o, char **names) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(batch));
  if (!choose_bridges(o, names, chosen, &error)) return complain(error);
  if (o->list) return list_bridges(chosen, &error) ? 0 : complain(error);
  if (o->print) return print_case(&g_array_index(chosen, batch, 0), &error) ? 0 : complain(error);
  g_autoptr(run_result) r = run_new("bridges", o->shared.seed, lists_passes(&o->shared));
  progress_start("bridges", (double)o->cases * chosen->len);
  for (guint i = 0; i < chosen->len; i++) check_bridge(&g_array_index(chosen, batch, i), r);
  progress_finish();
  return finish_run(r, &o->shared, true);
}

int command_bridges(char ***args) {
  options o = {.cases = DEFAULT_CASES, .only = -1};
  const GOptionEntry entries[] = {
      {"list", 0, 0, G_OPTION_ARG_NONE, &o.list, "List the bridges and their sizes", NULL},
      {"cases", 0, 0, G_OPTION_ARG_INT, &o.cases, "Cases for each bridge (default 200)", "N"},
      {"case", 0, 0, G_OPTION_ARG_INT, &o.only, "Run only the case with this number", "N"},
      {"param", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o.pinned, "Fix one size in every case", "NAME=N"},
      {"print", 0, 0, G_OPTION_ARG_NONE, &o.print, "Print the case as StableHLO instead of checking it",
       NULL},
      G_OPTION_ENTRY_NULL};
  command_help help = {"[NAME...]",
                       "Checks the built-in lowerings: first on every smallest shape, then on random ones.",
                       "vjpcheck bridges conv maxpool --cases 1000 --junit bridges.xml", entries, true};
  g_autoptr(GError) error = NULL;
  int code = parse_options(args, &help, &o.shared, &error) ? run_bridges(&o, *args + 1) : complain(error);
  shared_options_clear(&o.shared);
  g_strfreev(o.pinned);
  return code;
}
