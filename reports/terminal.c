/* The verdict, then what needs attention, then what passed, then how far the check went. */
#include "reports/describe.h"
#include "reports/findings.h"
#include "reports/writers.h"

#include <string.h>

enum { DETAILED_PER_SUITE = 3, NAMED_PER_SUITE = 10, MOST_NAMED = 20, WIDEST_NAME = 60, SCREEN_LINES = 24 };

static const char INDENT[] = "      ", BOLD[] = "1", DIM[] = "2", YELLOW[] = "1;33";
static const char *const VERDICT_COLOURS[] = {"32", "1;31", "1;35", YELLOW};

typedef struct {
  GString *out;
  bool by_suite, colour;
} screen;

/* Colour is added after the text has been made printable, so that only our own escapes get through. */
G_GNUC_PRINTF(3, 4) static void put(const screen *s, const char *colour, const char *format, ...) {
  va_list args;
  va_start(args, format);
  g_autofree char *text = g_strdup_vprintf(format, args), *clean = printable_line(text);
  va_end(args);
  if (colour && s->colour)
    g_string_append_printf(s->out, "\033[%sm%s\033[0m", colour, clean);
  else
    g_string_append(s->out, clean);
}

static void end_line(const screen *s) { g_string_append_c(s->out, '\n'); }

static void put_verdict(const screen *s, verdict v) {
  put(s, VERDICT_COLOURS[v], "%s", (const char *[]){"pass ", "FAIL ", "ERROR", "INCONCLUSIVE"}[v]);
  put(s, nullptr, " ");
}

static void put_headline(const screen *s, const overview *o) {
  put(s, o->tolerant ? YELLOW : o->outcome ? VERDICT_COLOURS[o->outcome] : "1;32", "%-5s", o->word);
  put(s, BOLD, " %s%s%s", o->counts, o->changes ? "; " : "", o->changes ? o->changes : "");
  put(s, DIM, " (%s)", o->provenance);
  end_line(s);
}

static int width_of(const char *text) {
  g_autofree char *clean = printable_line(text);
  int width = 0;
  for (const char *at = clean; *at; at = g_utf8_next_char(at))
    width += g_unichar_iszerowidth(g_utf8_get_char(at)) ? 0 : 1 + g_unichar_iswide(g_utf8_get_char(at));
  return width;
}

static void put_padded(const screen *s, const char *text, int width) {
  put(s, nullptr, "%s%*s", text, MAX(MIN(width, WIDEST_NAME) - width_of(text), 0), "");
}

static void put_finding(const screen *s, const run_finding *f, bool detailed) {
  g_autofree char *label = finding_label(f);
  if (f->c) put_verdict(s, f->c->verdict);
  if (!f->c || f->c->verdict == VERDICT_PASS) {
    put(s, nullptr, "%s%s%s%s", f->c ? "" : INDENT, label, f->remark ? ": " : "", f->remark ? f->remark : "");
    end_line(s);
    return;
  }
  g_autofree char *summary = case_summary(f->c);
  /* An error in a file begins with that file's name and line. */
  if (f->c->verdict != VERDICT_ERROR || !g_str_has_prefix(summary, label)) put(s, BOLD, "%s: ", label);
  g_auto(GStrv) lines = g_strsplit(summary, "\n", -1);
  for (char **line = lines; *line; line++)
    put(s, nullptr, "%s%s", line == lines ? "" : INDENT, *line), end_line(s);
  if (!*lines) end_line(s);
  if (f->remark) put(s, YELLOW, "%s%s", INDENT, f->remark), end_line(s);
  if (detailed) case_details(s->out, f->c, INDENT);
}

/* Generated cases fail by the hundred for one cause, so each suite shows only its first few. */
static void put_findings(const screen *s, const run_result *r, const run_finding *first,
                         const run_finding *end) {
  bool failures = first->c && first->c->verdict != VERDICT_PASS, left_gap = false;
  if (first->kind != FINDING_FAILING) {
    end_line(s);
    put(s, BOLD, "%s (%td)", finding_title(first->kind), end - first), end_line(s);
    left_gap = true;
  }
  int left_out = 0, place = 0;
  for (const run_finding *f = first; f < end; f++, place++) {
    if (failures && f > first && strcmp(f->c->suite, f[-1].c->suite) != 0) place = 0;
    if (failures ? s->by_suite && place >= (r->stored ? NAMED_PER_SUITE : DETAILED_PER_SUITE)
                 : place >= MOST_NAMED) {
      left_out++;
      continue;
    }
    bool detailed = failures && finding_blocks(r, f->kind) && (!s->by_suite || place < DETAILED_PER_SUITE);
    if (detailed && !left_gap) end_line(s);
    put_finding(s, f, detailed);
    left_gap = false;
  }
  if (left_out) put(s, DIM, "%sand %d more, which --json and --html list", INDENT, left_out), end_line(s);
}

static char *suite_title(const run_result *r, const suite_result *suite) {
  return r->stored ? g_strconcat(suite->command, " ", suite->name, nullptr) : g_strdup(suite->name);
}

static int digits_in(int64_t count) { return g_snprintf(nullptr, 0, "%" G_GINT64_FORMAT, count); }

static void put_suites(const screen *s, const run_result *r) {
  int width = 0, case_digits = 0, element_digits = 0;
  for (guint i = 0; i < r->suites->len; i++) {
    g_autofree char *title = suite_title(r, run_suite(r, i));
    width = MAX(width, width_of(title));
    case_digits = MAX(case_digits, digits_in(suite_size(run_suite(r, i))));
    element_digits = MAX(element_digits, digits_in(run_suite(r, i)->elements));
  }
  for (guint i = 0; i < r->suites->len; i++) {
    const suite_result *suite = run_suite(r, i);
    g_autofree char *title = suite_title(r, suite);
    put_verdict(s, suite_verdict(suite));
    put_padded(s, title, width);
    put(s, nullptr,
        "  %*" G_GINT64_FORMAT " of %*" G_GINT64_FORMAT " cases pass, %*" G_GINT64_FORMAT " elements",
        case_digits, suite->cases[VERDICT_PASS], case_digits, suite_size(suite), element_digits,
        suite->elements);
    if (suite_verdict(suite) == VERDICT_PASS)
      put(s, nullptr, ", worst error %s", error_text(suite->worst_error).s);
    end_line(s);
  }
}

static void put_passes(const screen *s, const run_result *r) {
  int width = 0;
  for (guint i = 0; i < r->cases->len; i++) {
    const case_result *c = r->cases->pdata[i];
    g_autofree char *label = case_label(c);
    if (c->verdict == VERDICT_PASS) width = MAX(width, width_of(label));
  }
  for (guint i = 0; i < r->cases->len; i++) {
    const case_result *c = r->cases->pdata[i];
    if (c->verdict != VERDICT_PASS) continue;
    g_autofree char *label = case_label(c), *summary = case_summary(c);
    put_verdict(s, c->verdict);
    put_padded(s, label, width);
    put(s, nullptr, "  %s", summary), end_line(s);
    for (int k = 0; k < c->note_count; k++) put(s, DIM, "%s%s", INDENT, c->notes[k]), end_line(s);
  }
}

static int line_count(const GString *text) {
  int lines = 0;
  for (size_t i = 0; i < text->len; i++) lines += text->str[i] == '\n';
  return lines;
}

char *report_terminal(const run_result *r, bool by_suite, bool colour) {
  const screen s = {g_string_new(nullptr), by_suite, colour};
  g_auto(overview) o = run_overview(r);
  g_autoptr(GArray) findings = run_findings(r);
  const run_finding *all = (const run_finding *)(const void *)findings->data;
  put_headline(&s, &o);
  for (guint i = 0; i < findings->len; i = findings_end(findings, i))
    put_findings(&s, r, all + i, all + findings_end(findings, i));

  bool tabulates = by_suite || r->stored;
  if (findings->len && (tabulates || run_count(r, VERDICT_PASS))) end_line(&s);
  (tabulates ? put_suites : put_passes)(&s, r);
  g_autofree char *summary = printable(r->summary ? r->summary : "");
  if (*summary) g_string_append_printf(s.out, "\n%s", summary);
  if (findings->len || *summary) end_line(&s);
  put(&s, DIM, "Checked: %s.", o.checked), end_line(&s);
  put(&s, DIM, "Not checked: %s.", o.unchecked), end_line(&s);
  /* By now the first line has scrolled away. */
  if (line_count(s.out) >= SCREEN_LINES) put_headline(&s, &o);
  return g_string_free(s.out, FALSE);
}
