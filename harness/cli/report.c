/* vjpcheck report */
#include "harness/cli/commands.h"

#include "reports/review.h"
#include "support/files.h"

/* A parsed report takes about ten times its size in memory. */
static const size_t LARGEST_REPORT = (size_t)1 << 30, LARGEST_LIST = 1 << 24;

/* Up to this many cases, each failure is shown whole. */
enum { FEW_CASES = 100 };

typedef struct {
  char **baselines, *known;
  gboolean strict;
} options;

static run_result *read_merged(char **paths, GError **error) {
  g_auto(stored_reports) stored = stored_reports_new();
  for (; *paths; paths++) {
    g_autofree char *text = file_read_text(*paths, LARGEST_REPORT, error);
    if (!text || !stored_reports_read(&stored, *paths, text, error)) return nullptr;
  }
  return stored_reports_merge(&stored);
}

static bool review(run_result *r, const options *o, GError **error) {
  r->strict = o->strict;
  if (o->baselines) {
    g_autoptr(run_result) baseline = read_merged(o->baselines, error);
    if (!baseline) return false;
    review_against_baseline(r, baseline);
  }
  g_autofree char *known = o->known ? file_read_text(o->known, LARGEST_LIST, error) : nullptr;
  return !o->known || (known && review_known_failures(r, o->known, known, error));
}

bool command_report(invocation *call, GError **error) {
  options o = {};
  const GOptionEntry entries[] = {
      OPTION("baseline", FILENAME_ARRAY, o.baselines,
             "Show what changed since this run, and exit 1 only on a regression", "RUN.json"),
      OPTION("known", FILENAME, o.known, "Tolerate the failures listed here, until they pass", "FILE"),
      OPTION("strict", NONE, o.strict, "Also exit 1 on what is still failing, lost digits or vanished"),
      {0}};
  command_help help = {"RUN.json...",
                       "Merges the JSON reports of runs and shards, and writes any other report from them.",
                       "vjpcheck report shard-*.json --baseline main.json --markdown summary.md", entries,
                       .only_reports = true};
  if (!parse_options(call, &help, error)) return false;
  if (!*call->words) return refuse(error, "report needs a file that --json wrote (see --help)");
  /* Those after one that cannot be read are inputs all the same. */
  for (char **path = call->words; *path; path++) file_protect(*path);
  for (char **path = o.baselines; path && *path; path++) file_protect(*path);
  if (o.known) file_protect(o.known);
  g_autoptr(run_result) r = read_merged(call->words, error);
  if (r && review(r, &o, error)) {
    finish_run(call, r, r->cases->len > FEW_CASES);
    return true;
  }
  /* CI must not be left with no report, or with an earlier one. */
  g_autoptr(run_result) failed = run_new("report", call->options.seed, true);
  add_run_error(failed, *error);
  write_reports(call, failed);
  return false;
}
