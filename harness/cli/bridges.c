/* vjpcheck bridges */
#include "harness/cli/commands.h"

#include "harness/fuzz/campaign.h"
#include "harness/fuzz/generate.h"

static bool print_case(const campaign *c, const lowering *op, GError **error) {
  generator *drawn = generator_new(&op->space, op->bridge, campaign_seed(c, op), true);
  setting x = generator_draw(drawn, c->first);
  generator_free(drawn);
  int64_t sizes[MAX_DIMENSIONS];
  if (!setting_sizes(&op->space, op->bridge, &x, sizes))
    return refuse(error, "these sizes of %s do not go together", op->name);
  const chain *built = bridge_build(op->bridge, sizes);
  g_autoptr(graph) g = built->g;
  g_autoptr(GString) text = g_string_new(nullptr);
  return g->error ? refuse(error, "%s", g->error)
                  : chain_write(built, text, error) && write_text("-", text->str, error);
}

static bool list_bridges(const GPtrArray *ops, GError **error) {
  g_autoptr(GString) text = g_string_new(nullptr);
  for (guint i = 0; i < ops->len; i++) {
    const bridge *b = ((const lowering *)ops->pdata[i])->bridge;
    g_string_append_printf(text, "%-22s %s (", b->name, b->summary);
    for (const size_range *r = b->sizes; r->name; r++)
      g_string_append_printf(text, "%s%s", r->name, r[1].name ? ", " : ")\n");
  }
  return write_text("-", text->str, error);
}

static bool pin_sizes(const GPtrArray *ops, char **pinned, GError **error) {
  for (guint i = 0; i < ops->len; i++)
    for (char **option = pinned; option && *option; option++)
      if (!space_pin(&((lowering *)ops->pdata[i])->space, ((lowering *)ops->pdata[i])->name, *option, error))
        return false;
  return true;
}

bool command_bridges(invocation *call, GError **error) {
  int cases = DEFAULT_CASES, only = -1;
  gboolean list = FALSE, print = FALSE;
  char **pinned = nullptr;
  const GOptionEntry entries[] = {
      OPTION("param", FILENAME_ARRAY, pinned, "Fix one size in every case", "NAME=N"), {0}};
  const GOptionEntry run_entries[] = {
      OPTION("list", NONE, list, "List the bridges and their sizes"),
      OPTION("cases", INT, cases, "Cases for each bridge (default 200)", "N"),
      OPTION("case", INT, only, "Run only the case with this number", "N"),
      OPTION("print", NONE, print, "Print the case as StableHLO instead of checking it"),
      {0}};
  command_help help = {"[NAME...]",
                       "Checks the built-in lowerings: first on every smallest shape, then on random ones.",
                       "vjpcheck bridges conv maxpool --cases 1000 --junit bridges.xml",
                       entries,
                       run_entries,
                       true};
  if (!parse_options(call, &help, error)) return false;
  if (cases < 1 || only < -1) return refuse(error, "--cases must be at least 1, and --case at least 0");
  g_autoptr(source) built_in = source_open(nullptr, nullptr, 0, error);
  g_autoptr(GPtrArray) ops = source_choose(built_in, call->words, error);
  if (!ops || !pin_sizes(ops, pinned, error)) return false;
  campaign c = {call->options, true, MAX(only, 0), only < 0 ? cases : (int64_t)only + 1, .shards = 1};
  c.listed_passes = lists_passes(call) ? G_MAXINT64 : 0;
  c.most_failures = G_MAXINT64;
  c.command = call->rerun->str;
  if (list) return list_bridges(ops, error);
  if (print)
    return ops->len == 1 ? print_case(&c, ops->pdata[0], error) : refuse(error, "--print takes one bridge");
  g_autoptr(run_result) r = run_new("bridges", c.options.seed, true);
  if (!campaign_run(&c, ops, r, nullptr, error)) return false;
  add_interruption(r);
  finish_run(call, r, true);
  return true;
}
