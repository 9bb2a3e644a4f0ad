/* vjpcheck fuzz */
#include "harness/cli/commands.h"

#include "harness/fuzz/campaign.h"
#include "harness/library/plugin.h"

/* A run with no fixed number of cases must not grow with its length. */
enum { TIMED_PASSES = 1000, ENOUGH_FAILURES = 20, UNSET = G_MININT, LONGEST_RUN = 1000000000 };

typedef struct {
  char *emitter, *plugin, *shard, *corpus, *host;
  int cases, only;
  double timeout, seconds;
} options;

static bool parse_shard(const char *text, campaign *c, GError **error) {
  g_auto(GStrv) parts = g_strsplit(text, "/", 2);
  bool valid = g_strv_length(parts) == 2 &&
               g_ascii_string_to_signed(parts[1], 10, 1, G_MAXINT, &c->shards, nullptr) &&
               g_ascii_string_to_signed(parts[0], 10, 0, c->shards, &c->shard, nullptr);
  /* Shard N is shard 0, so that counting from either works. */
  if (valid) c->shard %= c->shards;
  return valid || refuse(error, "--shard takes I/N, with I from 1 to N, not %s", text);
}

static bool plan_campaign(const invocation *call, const options *o, campaign *c, GError **error) {
  bool timed = o->seconds != UNSET, counted = o->cases != UNSET, single = o->only != UNSET;
  if (timed + counted + single > 1 || (single && o->shard))
    return refuse(error, "give only one of --cases, --time and --case, and no --shard with --case");
  if ((counted && o->cases < 1) || (single && o->only < 0) ||
      (timed && !(o->seconds > 0 && o->seconds < LONGEST_RUN)))
    return refuse(error, "--cases must be at least 1, --case at least 0, and --time a positive number");
  *c = (campaign){call->options,       .first = single ? o->only : 0,
                  .shards = 1,         .seconds = timed ? o->seconds : 0,
                  .corpus = o->corpus, .command = call->rerun->str};
  c->end = single ? c->first + 1 : timed ? G_MAXINT64 / 2 : counted ? o->cases : DEFAULT_CASES;
  c->listed_passes = !lists_passes(call) ? 0 : timed ? TIMED_PASSES : G_MAXINT64;
  c->most_failures = timed ? ENOUGH_FAILURES : G_MAXINT64;
  return !o->shard || parse_shard(o->shard, c, error);
}

static bool run_fuzz(invocation *call, const options *o, GError **error) {
  campaign c = {};
  g_autoptr(source) from =
      plan_campaign(call, o, &c, error) ? source_open(o->emitter, o->plugin, o->timeout, error) : nullptr;
  g_autoptr(GPtrArray) ops = from ? source_choose(from, call->words, error) : nullptr;
  if (!ops) return false;
  g_autoptr(run_result) r = run_new("fuzz", c.options.seed, true);
  g_autoptr(GString) summary = g_string_new(nullptr);
  g_autoptr(GError) unsaved = nullptr;
  campaign_run(&c, ops, r, summary, &unsaved);
  add_run_error(r, unsaved);
  /* A timed run may end at any time. */
  if (!c.seconds) add_interruption(r);
  if (interrupted) g_string_append(summary, "interrupted: these are the cases so far\n");
  r->shard = (int)c.shard;
  r->shards = (int)c.shards;
  r->summary = summary->str;
  finish_run(call, r, true);
  return true;
}

bool command_fuzz(invocation *call, GError **error) {
  options o = {.cases = UNSET, .only = UNSET, .seconds = UNSET};
  const GOptionEntry entries[] = {
      SOURCE_OPTIONS(o.emitter, o.plugin, o.timeout),
      OPTION("edges", NONE, call->options.edges, "Also visit kinks, borders of the domain and huge values"),
      OPTION("no-edges", NONE, call->options.no_edges, "Visit no exact zeros, ties or thresholds"),
      {0}};
  const GOptionEntry run_entries[] = {
      OPTION("cases", INT, o.cases, "Cases for each op (default 200)", "N"),
      OPTION("time", DOUBLE, o.seconds, "Run for this long instead", "SECONDS"),
      OPTION("case", INT, o.only, "Run only the case with this number", "N"),
      OPTION("shard", FILENAME, o.shard, "Run part I of N disjoint parts", "I/N"),
      OPTION("corpus", FILENAME, o.corpus, "Save the smallest case of each cause here", "DIR"),
      {"host", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &o.host, nullptr, "FILE"},
      {0}};
  command_help help = {"[OP...]",
                       "Checks lowerings on generated cases, and shrinks those that fail.",
                       "vjpcheck fuzz --emitter 'python3 lower.py' --time 30 --corpus cases",
                       entries,
                       run_entries,
                       true};
  if (!parse_options(call, &help, error)) return false;
  if (o.host) plugin_serve(o.host);
  return o.host || run_fuzz(call, &o, error);
}
