#include "reports/describe.h"
#include "reports/writers.h"

#include <string.h>

enum { FAILURES_PER_SUITE = 3 };

/* Colour is added after the text has been made printable, so that only our own escapes get through. */
static void put_verdict(GString *out, verdict v, bool colour, const char *rest) {
  static const char *const labels[] = {"pass ", "FAIL ", "ERROR", "INCONCLUSIVE"}, *const codes[] = {
                                                                                       "32", "1;31", "1;35",
                                                                                       "1;33"};
  g_autofree char *text = printable(rest);
  if (colour)
    g_string_append_printf(out, "\033[%sm%s\033[0m %s", codes[v], labels[v], text);
  else
    g_string_append_printf(out, "%s %s", labels[v], text);
}

static void put_case(GString *out, const case_result *c, bool by_suite, bool colour) {
  g_autofree char *summary = case_summary(c);
  g_autoptr(GString) text = g_string_new(NULL);
  if (by_suite) g_string_append_printf(text, "%s ", c->suite);
  /* An error in a file begins with that file's name and line. */
  if (c->verdict != VERDICT_ERROR || !g_str_has_prefix(summary, c->name))
    g_string_append_printf(text, "%s: ", c->name);
  g_string_append_printf(text, "%s\n", summary);
  case_details(text, c, "      ");
  put_verdict(out, c->verdict, colour, text->str);
}

static void put_suite(GString *out, const run_result *r, const suite_result *s, int width, bool colour) {
  verdict worst = VERDICT_PASS;
  int64_t cases = 0;
  for (verdict v = 0; v < VERDICT_COUNT; v++) {
    cases += s->cases[v];
    if (s->cases[v]) worst = verdict_worse(worst, v);
  }
  g_autofree char *line =
      g_strdup_printf("%-*s %7" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " cases pass, %10" G_GINT64_FORMAT
                      " elements, worst error %.0e\n",
                      width, s->name, s->cases[VERDICT_PASS], cases, s->elements, s->worst_error);
  put_verdict(out, worst, colour, line);
  for (guint i = 0, shown = 0; worst != VERDICT_PASS && i < r->cases->len && shown < FAILURES_PER_SUITE;
       i++) {
    const case_result *c = r->cases->pdata[i];
    if (c->verdict != VERDICT_PASS && !strcmp(c->suite, s->name)) put_case(out, c, true, colour), shown++;
  }
}

char *report_terminal(const run_result *r, bool by_suite, bool colour) {
  GString *out = g_string_new(NULL);
  const suite_result *suites = (const suite_result *)(const void *)r->suites->data;
  size_t width = 0;
  for (guint i = 0; i < r->suites->len; i++) width = MAX(width, strlen(suites[i].name));
  for (guint i = 0; by_suite && i < r->suites->len; i++) put_suite(out, r, &suites[i], (int)width, colour);
  for (guint i = 0; !by_suite && i < r->cases->len; i++) put_case(out, r->cases->pdata[i], false, colour);

  g_string_append_printf(out, "%" G_GINT64_FORMAT " passed, %" G_GINT64_FORMAT " failed",
                         run_count(r, VERDICT_PASS), run_count(r, VERDICT_FAIL));
  if (run_count(r, VERDICT_ERROR))
    g_string_append_printf(out, ", %" G_GINT64_FORMAT " in error", run_count(r, VERDICT_ERROR));
  if (run_count(r, VERDICT_INCONCLUSIVE))
    g_string_append_printf(out, ", %" G_GINT64_FORMAT " inconclusive", run_count(r, VERDICT_INCONCLUSIVE));
  g_string_append_printf(out, " (seed %" G_GUINT64_FORMAT ", %.2f s)\n", r->seed, r->seconds);
  return g_string_free(out, FALSE);
}
