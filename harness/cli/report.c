/* vjpcheck report */
#include "harness/cli/commands.h"

#include "reports/review.h"
#include "support/error.h"
#include "support/files.h"

/* A parsed report takes about ten times its size in memory. */
static const size_t LARGEST_REPORT = (size_t)1 << 30, LARGEST_LIST = 1 << 24;

/* Up to this many cases, each failure is shown whole. */
enum { FEW_CASES = 100 };

typedef struct {
  shared_options shared;
  char **baselines, *known;
  gboolean strict;
} options;

static run_result *read_merged(char **paths, GError **error) {
  g_auto(stored_reports) stored = stored_reports_new();
  for (; *paths; paths++) {

    g_autofree char *text = file_read_text(*paths, LARGEST_REPORT, error);
    if (!text || !stored_reports_read(&stored, *paths, text, error)) return NULL;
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

  g_autofree char *known = o->known ? file_read_text(o->known, LARGEST_LIST, error) : NULL;
  return !o->known || (known && review_known_failures(r, o->known, known, error));
}

static int run_report(char **paths, const options *o) {
  g_autoptr(GError) error = NULL;
  if (!*paths) refuse(&error, "report needs a file that --json wrote (see --help)");
  g_autoptr(run_result) r = error ? NULL : read_merged(paths, &error);
  return r && review(r, o, &error) ? finish_run(r, &o->shared, r->cases->len > FEW_CASES) : complain(error);
}

int command_report(char ***args) {
  options o = {0};
  const GOptionEntry entries[] = {{"baseline", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &o.baselines,
                                   "Show what changed since this run, and exit 1 only on a regression",
                                   "RUN.json"},
                                  {"known", 0, 0, G_OPTION_ARG_FILENAME, &o.known,
                                   "Tolerate the failures listed here, until they pass", "FILE"},
                                  {"strict", 0, 0, G_OPTION_ARG_NONE, &o.strict,
                                   "Also exit 1 on what is still failing, lost digits or vanished", NULL},
                                  G_OPTION_ENTRY_NULL};
  command_help help = {"RUN.json...",
                       "Merges the JSON reports of runs and shards, and writes any other report from them.",
                       "vjpcheck report shard-*.json --baseline main.json --markdown summary.md", entries,
                       .only_reports = true};
  g_autoptr(GError) error = NULL;
  int code = parse_options(args, &help, &o.shared, &error) ? run_report(*args + 1, &o) : complain(error);
  shared_options_clear(&o.shared);
  g_strfreev(o.baselines), g_free(o.known);
  return code;
}
