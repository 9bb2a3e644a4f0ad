#include "harness/cli/commands.h"

#include "reports/findings.h"
#include "reports/writers.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void complain(const GError *error) {
  g_autofree char *message = printable(error->message);
  (void)fprintf(stderr, "vjpcheck: %s\n", message);
}

bool write_text(const char *path, const char *text, GError **error) {
  if (strcmp(path, "-") != 0) return file_write(path, text, strlen(text), error);
  return (fputs(text, stdout) >= 0 && fflush(stdout) == 0) ||
         refuse(error, "standard output cannot be written: %s", g_strerror(errno));
}

/* Takes the text. A report that cannot be written makes an error of any run that has not failed. */
static void deliver(invocation *call, const char *path, char *text) {
  g_autoptr(GError) error = nullptr;
  if (!write_text(path, text, &error)) complain(error);
  if (error) call->outcome = verdict_worse(call->outcome, VERDICT_ERROR);
  g_free(text);
}

bool lists_passes(const invocation *call) { return call->json || call->junit || call->html; }

void add_run_error(run_result *r, const GError *error) {
  if (error) run_add(r, case_in_error("vjpcheck", "the run", error->message));
}

void add_interruption(run_result *r) {
  if (!interrupted) return;
  case_result *unfinished = case_new("vjpcheck", "the run");
  case_conclude(unfinished, VERDICT_INCONCLUSIVE, &(reason){REASON_INTERRUPTED, "case"});
  run_add(r, unfinished);
}

void write_reports(invocation *call, run_result *r) {
  call->outcome = run_outcome(r);
  if (!r->stored) r->seconds = clock_seconds() - call->started;
  if (call->json) deliver(call, call->json, report_json(r));
  if (call->junit) deliver(call, call->junit, report_junit(r));
  if (call->html) deliver(call, call->html, report_html(r));
  if (call->markdown) deliver(call, call->markdown, report_markdown(r));
}

void finish_run(invocation *call, run_result *r, bool by_suite) {
  write_reports(call, r);
  /* If a report went there, nothing else may be printed. */
  if (!g_strcmp0(call->json, "-") || !g_strcmp0(call->junit, "-") || !g_strcmp0(call->html, "-") ||
      !g_strcmp0(call->markdown, "-"))
    return;
  const char *no_colour = g_getenv("NO_COLOR");
  bool colour =
      isatty(STDOUT_FILENO) && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
  deliver(call, "-", report_terminal(r, by_suite, colour));
}
