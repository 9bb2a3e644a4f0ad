/* vjpcheck fuzz */
#include "harness/cli/commands.h"

#include "harness/cli/lowerings.h"
#include "harness/fuzz/campaign.h"
#include "harness/fuzz/host.h"
#include "support/error.h"

/* A run with no fixed number of cases must not grow with its length. */
enum {
  DEFAULT_CASES = 200,
  TIMED_PASSES = 1000,
  ENOUGH_FAILURES = 20,
  UNSET = G_MININT,
  LONGEST_RUN = 1000000000
};

typedef struct {
  shared_options shared;
  lowering_options from;
  char *shard, *corpus, *host;
  int cases, only;
  double seconds;
  gboolean edges;
} options;

static bool parse_shard(const char *text, campaign *c, GError **error) {
  g_auto(GStrv) parts = g_strsplit(text, "/", 2);
  bool valid = g_strv_length(parts) == 2 &&
               g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT, &c->shards, NULL) &&
               g_ascii_string_to_signed(parts[0], 10, 0, c->shards, &c->shard, NULL);
  /* Shard N is shard 0, so that counting from either works. */
  if (valid) c->shard %= c->shards;
  return valid || refuse(error, "--shard takes I/N, with I from 1 to N, not %s", text);
}

static bool plan_campaign(const options *o, campaign *c, GError **error) {
  bool timed = o->seconds != UNSET, counted = o->cases != UNSET, single = o->only != UNSET;
  if (timed + counted + single > 1 || (single && o->shard))
    return refuse(error, "give only one of --cases, --time and --case, and no --shard with --case");
  if ((counted && o->cases < 1) || (single && o->only < 0) ||
      (timed && !(o->seconds > 0 && o->seconds < LONGEST_RUN)))
    return refuse(error, "--cases must be at least 1, --case at least 0, and --time a positive number");
  *c = (campaign){o->shared.seed, o->shared.oracle, o->edges, .shards = 1, .corpus = o->corpus};
  c->first = single ? o->only : 0, c->seconds = timed ? o->seconds : 0;
  c->end = single ? c->first + 1 : timed ? G_MAXINT64 / 2 : counted ? o->cases : DEFAULT_CASES;
  c->listed_passes = !lists_passes(&o->shared) ? 0 : timed ? TIMED_PASSES : G_MAXINT64;
  c->most_failures = timed ? ENOUGH_FAILURES : G_MAXINT64;
  return !o->shard || parse_shard(o->shard, c, error);
}

static char *rerun_command(const options *o) {
  GString *command = g_string_new(NULL);
  append_word(command, program_path);
  g_string_append_printf(command, " fuzz --seed %" G_GUINT64_FORMAT "%s", o->shared.seed,
                         o->edges ? " --edges" : "");
  if (o->shared.oracle_text) append_word(command, "--oracle"), append_word(command, o->shared.oracle_text);
  if (o->from.emitter) append_word(command, "--emitter"), append_word(command, o->from.emitter);
  if (o->from.plugin) append_word(command, "--plugin"), append_word(command, o->from.plugin);
  return g_string_free(command, FALSE);
}

static int run_fuzz(const options *o, char **names) {
  g_autoptr(GError) error = NULL;
  campaign c = {0};
  if (!plan_campaign(o, &c, &error) || !lowering_options_apply(&o->from, &error)) return complain(error);
  g_autoptr(source) from = source_open(o->from.emitter, o->from.plugin, o->from.timeout, &error);
  for (char **name = names; *name && !error; name++) source_find(from, *name, &error);
  if (error) return complain(error);
  g_autoptr(GPtrArray) ops = g_ptr_array_new();
  for (lowering *op = from->ops; op < from->ops + from->op_count; op++)
    if (!*names || g_strv_contains((const char *const *)names, op->name)) g_ptr_array_add(ops, op);
  g_autofree char *command = rerun_command(o);
  c.command = command;
  g_autoptr(run_result) r = run_new("fuzz", c.seed, true);
  g_autoptr(GString) summary = g_string_new(NULL);
  if (!campaign_run(&c, ops, r, summary, &error)) add_run_error(r, error);
  r->shard = (int)c.shard, r->shards = (int)c.shards;
  /* A timed run may end at any time. One that was to reach a number of cases has not shown what it was asked
   * to. */
  if (interrupted && !c.seconds) {
    case_result *unfinished = case_new("vjpcheck", "the run");
    case_conclude(unfinished, VERDICT_INCONCLUSIVE, "it was interrupted before its last case");
    run_add(r, unfinished);
  }
  if (interrupted) g_string_append(summary, "interrupted: these are the cases so far\n");
  r->summary = summary->str;
  return finish_run(r, &o->shared, true);
}

int command_fuzz(char ***args) {
  options o = {.cases = UNSET, .only = UNSET, .seconds = UNSET};
  const GOptionEntry entries[] = {
      LOWERING_ENTRIES(o.from),
      {"cases", 0, 0, G_OPTION_ARG_INT, &o.cases, "Cases for each op (default 200)", "N"},
      {"time", 0, 0, G_OPTION_ARG_DOUBLE, &o.seconds, "Run for this long instead", "SECONDS"},
      {"case", 0, 0, G_OPTION_ARG_INT, &o.only, "Run only the case with this number", "N"},
      {"shard", 0, 0, G_OPTION_ARG_FILENAME, &o.shard, "Run part I of N disjoint parts", "I/N"},
      {"corpus", 0, 0, G_OPTION_ARG_FILENAME, &o.corpus, "Save the smallest case of each cause here", "DIR"},
      {"edges", 0, 0, G_OPTION_ARG_NONE, &o.edges, "Also visit zeros, ties, bounds and large values", NULL},
      {"host", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &o.host, NULL, NULL},
      G_OPTION_ENTRY_NULL};
  command_help help = {"[OP...]", "Checks lowerings on generated cases, and shrinks those that fail.",
                       "vjpcheck fuzz --emitter 'python3 lower.py' --time 30 --corpus cases", entries, true};
  g_autoptr(GError) error = NULL;
  int code = parse_options(args, &help, &o.shared, &error) ? 0 : complain(error);
  if (!code && o.host) host_serve(o.host);
  if (!code && !o.host) code = run_fuzz(&o, *args + 1);
  shared_options_clear(&o.shared);
  g_free(o.from.emitter), g_free(o.from.plugin), g_free(o.shard), g_free(o.corpus), g_free(o.host);
  return code;
}
