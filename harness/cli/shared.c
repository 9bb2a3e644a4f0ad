#include "harness/cli/commands.h"

#include "harness/check/exhibits.h"
#include "reports/describe.h"
#include "reports/findings.h"
#include "reports/writers.h"
#include "support/budget.h"
#include "support/error.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *program_path = "vjpcheck";

enum { DEFAULT_SEED = 1, MOST_JOBS = 1024 };

void shared_options_clear(shared_options *o) {
  g_free(o->seed_text), g_free(o->memory_text), g_free(o->oracle_text), g_free(o->json), g_free(o->junit);
  g_free(o->html), g_free(o->markdown);
}

static bool parse_memory(const char *text, GError **error) {
  static const char units[] = "KMGT";
  char *end = NULL;
  double bytes = g_ascii_strtod(text, &end);
  const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
  if (unit) bytes = ldexp(bytes, 10 * (int)(unit - units + 1)), end++;
  if (!(bytes >= 1 && bytes < 0x1p62) ||
      (*end && g_ascii_strcasecmp(end, "B") != 0 && g_ascii_strcasecmp(end, "iB") != 0))
    return refuse(error, "--memory takes a size such as 800M or 16G, not %s", text);
  budget_set((int64_t)bytes);
  return true;
}

static bool apply(shared_options *o, GError **error) {
  o->seed = DEFAULT_SEED;
  if (o->seed_text && !g_ascii_string_to_unsigned(o->seed_text, 10, 0, G_MAXUINT64, &o->seed, NULL))
    return refuse(error, "--seed takes a whole number from 0 to 2^64 - 1, not %s", o->seed_text);
  o->oracle = !o->oracle_text                   ? ORACLE_AUTO
              : strcmp(o->oracle_text, "probe") ? ORACLE_JACOBIAN
                                                : ORACLE_PROBE;
  if (o->oracle == ORACLE_JACOBIAN && strcmp(o->oracle_text, "jacobian") != 0)
    return refuse(error, "--oracle is jacobian or probe, not %s", o->oracle_text);
  if (o->jobs < 0 || o->jobs > MOST_JOBS)
    return refuse(error, "--jobs takes a number from 1 to %d, or 0 for one per core", MOST_JOBS);
  parallel_set_jobs(o->jobs);
  plan_set_progress(progress_advance);
  exhibits_enable(o->json || o->html);
  return !o->memory_text || parse_memory(o->memory_text, error);
}

static bool have_own_files(const GOptionEntry *reports, GError **error) {
  for (const GOptionEntry *a = reports; a->long_name; a++) {
    const char *path = *(char **)a->arg_data;
    if (path && !*path) return refuse(error, "--%s needs the name of a file", a->long_name);
    /* `--junit *.mlir` would write over the first graph. */
    if (path && (path_has_extension(path, ".mlir") || path_has_extension(path, ".onnx") ||
                 path_has_extension(path, ".npy")))
      return refuse(error, "--%s takes the name of a report to write, and %s is that of an input",
                    a->long_name, path);
    for (const GOptionEntry *b = reports; path && b < a; b++)
      if (!g_strcmp0(path, *(char **)b->arg_data) && strcmp(path, "/dev/null") != 0)
        return refuse(error, "--%s and --%s cannot both be written to %s", b->long_name, a->long_name, path);
  }
  return true;
}

bool parse_options(char ***args, const command_help *help, shared_options *o, GError **error) {
  const GOptionEntry for_verdicts[] = {
      {"seed", 0, 0, G_OPTION_ARG_FILENAME, &o->seed_text, "Seed for shapes and points (default 1)", "N"},
      {"oracle", 0, 0, G_OPTION_ARG_FILENAME, &o->oracle_text,
       "Difference every element, or along directions (default: by size)", "jacobian|probe"},
      G_OPTION_ENTRY_NULL};
  const GOptionEntry for_reports[] = {
      {"json", 0, 0, G_OPTION_ARG_FILENAME, &o->json, "Write a JSON report", "FILE"},
      {"junit", 0, 0, G_OPTION_ARG_FILENAME, &o->junit, "Write a JUnit XML report", "FILE"},
      {"html", 0, 0, G_OPTION_ARG_FILENAME, &o->html, "Write a self-contained HTML report", "FILE"},
      {"markdown", 0, 0, G_OPTION_ARG_FILENAME, &o->markdown, "Write a short Markdown report", "FILE"},
      G_OPTION_ENTRY_NULL};
  const GOptionEntry for_all[] = {
      {"jobs", 'j', 0, G_OPTION_ARG_INT, &o->jobs, "Threads to use (default: one per core)", "N"},
      {"memory", 0, 0, G_OPTION_ARG_FILENAME, &o->memory_text,
       "Recompute values to stay within this (default: what is free)", "SIZE"},
      G_OPTION_ENTRY_NULL};
  o->started = omp_get_wtime();
  /* GLib would read make's -j4 as two options. */
  for (char **word = *args; *word && strcmp(*word, "--") != 0; word++) {
    if (!g_str_has_prefix(*word, "-j") || !g_ascii_isdigit((*word)[2])) continue;
    g_autofree char *joined = *word;
    *word = g_strconcat("--jobs=", joined + 2, NULL);
  }
  g_autoptr(GOptionContext) context = g_option_context_new(help->usage);
  g_autofree char *example = g_strconcat("Example:\n  ", help->example, NULL);
  g_option_context_set_summary(context, help->summary);
  g_option_context_set_description(context, example);
  g_option_context_add_main_entries(context, help->entries, NULL);
  if (help->gives_verdicts) g_option_context_add_main_entries(context, for_verdicts, NULL);
  if (help->gives_verdicts || help->only_reports)
    g_option_context_add_main_entries(context, for_reports, NULL);
  if (!help->only_reports) g_option_context_add_main_entries(context, for_all, NULL);
  return g_option_context_parse_strv(context, args, error) && have_own_files(for_reports, error) &&
         apply(o, error);
}

int complain(const GError *error) {
  g_autofree char *message = printable(error->message);
  (void)fprintf(stderr, "vjpcheck: %s\n", message);
  return VERDICT_ERROR;
}

bool print_text(const char *text, GError **error) {
  return (fputs(text, stdout) >= 0 && fflush(stdout) == 0) ||
         refuse(error, "standard output cannot be written: %s", g_strerror(errno));
}

bool write_text(const char *path, const char *text, GError **error) {
  return strcmp(path, "-") ? file_write(path, text, strlen(text), error) : print_text(text, error);
}

/* Takes the text. A report that cannot be written makes an error of any run that has not failed. */
static verdict deliver(const char *path, char *text) {
  g_autoptr(GError) error = NULL;
  bool written = write_text(path, text, &error);
  g_free(text);
  return written ? VERDICT_PASS : (verdict)complain(error);
}

bool lists_passes(const shared_options *o) { return o->json || o->junit || o->html; }

/* If a report goes there, nothing else may be printed. */
static bool takes_standard_output(const shared_options *o) {
  return !g_strcmp0(o->json, "-") || !g_strcmp0(o->junit, "-") || !g_strcmp0(o->html, "-") ||
         !g_strcmp0(o->markdown, "-");
}

void add_run_error(run_result *r, const GError *error) {
  run_add(r, case_in_error("vjpcheck", "the run", error->message));
}

int finish_run(run_result *r, const shared_options *o, bool by_suite) {
  const struct {
    const char *path;
    char *(*write)(const run_result *r);
  } reports[] = {{o->json, report_json},
                 {o->junit, report_junit},
                 {o->html, report_html},
                 {o->markdown, report_markdown}};
  verdict outcome = run_outcome(r);
  if (!r->stored) r->seconds = omp_get_wtime() - o->started;
  for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
    if (reports[i].path) outcome = verdict_worse(outcome, deliver(reports[i].path, reports[i].write(r)));
  }
  if (takes_standard_output(o)) return (int)outcome;
  const char *no_colour = g_getenv("NO_COLOR");
  bool colour =
      isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
  return (int)verdict_worse(outcome, deliver("-", report_terminal(r, by_suite, colour)));
}

void append_word(GString *command, const char *word) {
  bool plain = *word && strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_") == strlen(word);
  g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
  g_string_append_printf(command, "%s%s", command->len ? " " : "", quoted);
}
