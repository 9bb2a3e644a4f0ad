/* A pull request comment. Users' text is only ever inside code, where no markup, link or @mention is live.
 * Every list and text is bounded, and their sum stays under GitHub's limit of 65,536 characters. */
#include "reports/describe.h"
#include "reports/findings.h"
#include "reports/writers.h"

#include <string.h>

enum { MOST_DETAILED = 4, MOST_LISTED = 8, MOST_NOTES = 8, LONGEST_SPAN = 160, LONGEST_BLOCK = 3000 };

/* More backticks than any run of them in `text`, and at least `least`. */
static char *fence_for(const char *text, size_t least) {
  size_t longest = 0;
  for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
    longest = MAX(longest, strspn(at, "`"));
  return g_strnfill(MAX(longest + 1, least), '`');
}

/* A fence grows with the backticks inside it, so a text's budget covers both of its fences too. */
static char *clipped_with_fences(const char *text, long most) {
  return clipped(text, strstr(text, "````") ? most / 3 : most);
}

static void put_span(GString *out, const char *text) {
  g_autofree char *line = printable_line(text), *shown = clipped_with_fences(line, LONGEST_SPAN),
                  *fence = fence_for(shown, 1);
  const char *padding = fence[1] || !*shown ? " " : "";
  g_string_append_printf(out, "%s%s%s%s%s", fence, padding, shown, padding, fence);
}

static void put_details(GString *out, const case_result *c, bool open) {
  g_autoptr(GString) text = g_string_new(nullptr);
  case_result without_replay = *c;
  without_replay.replay = nullptr;
  g_autofree char *summary = case_summary(c), *whole_summary = printable(summary);
  if (strchr(summary, '\n') || g_utf8_strlen(whole_summary, -1) > LONGEST_SPAN)
    g_string_printf(text, "%s\n", whole_summary);
  case_details(text, &without_replay, "");
  /* The command matters most, so a long diagnosis is cut before it is. */
  g_autofree char *diagnosis = clipped_with_fences(g_strchomp(text->str), LONGEST_BLOCK);
  g_autofree char *command = printable_line(c->replay ? c->replay : ""),
                  *replay = clipped_with_fences(command, LONGEST_BLOCK / 3);
  g_string_printf(text, "%s%s%s%s", diagnosis, *diagnosis && *replay ? "\n" : "", *replay ? "replay: " : "",
                  replay);
  if (text->len == 0) return;
  g_autofree char *fence = fence_for(text->str, 3);
  g_string_append_printf(out, "\n<details%s><summary>Diagnosis</summary>\n\n%stext\n%s\n%s\n\n</details>\n\n",
                         open ? " open" : "", fence, text->str, fence);
}

static void put_finding(GString *out, const run_finding *f) {
  g_autofree char *label = finding_label(f);
  bool failed = f->c && f->c->verdict != VERDICT_PASS;
  g_autofree char *summary = failed ? case_summary(f->c) : nullptr;
  g_string_append(out, "- ");
  if (failed) g_string_append_printf(out, "**%s** ", verdict_name(f->c->verdict));
  put_span(out, label);
  if (summary) put_span(g_string_append(out, ": "), summary);
  if (f->remark) put_span(g_string_append(out, summary ? "; " : ": "), f->remark);
  g_string_append_c(out, '\n');
}

static void put_findings(GString *out, const run_result *r) {
  g_autoptr(GArray) findings = run_findings(r);
  int detailed = 0;
  for (guint first = 0, end = 0; first < findings->len; first = end) {
    end = findings_end(findings, first);
    finding_kind kind = g_array_index(findings, run_finding, first).kind;
    g_string_append_printf(out, "\n### %s (%u)\n\n", finding_title(kind), end - first);
    for (guint i = first; i < MIN(end, first + MOST_LISTED); i++) {
      const run_finding *f = &g_array_index(findings, run_finding, i);
      put_finding(out, f);
      if (f->c && f->c->verdict != VERDICT_PASS && finding_blocks(r, kind) && detailed < MOST_DETAILED)
        put_details(out, f->c, detailed++ == 0);
    }
    if (end - first > MOST_LISTED) g_string_append_printf(out, "- and %u more\n", end - first - MOST_LISTED);
  }
}

/* The notes say what a pass leaves out. */
static void put_notes(GString *out, const run_result *r) {
  int count = 0;
  for (guint i = 0; i < r->cases->len; i++) {
    const case_result *c = r->cases->pdata[i];
    if (c->verdict != VERDICT_PASS || c->note_count == 0 || count++ >= MOST_NOTES) continue;
    if (count == 1) g_string_append(out, "\n<details><summary>Notes on passing cases</summary>\n\n");
    g_autofree char *label = case_label(c);
    put_span(g_string_append(out, "- "), label);
    for (int k = 0; k < MIN(c->note_count, MOST_NOTES); k++)
      put_span(g_string_append(out, "\n  - "), c->notes[k]);
    g_string_append(out, c->note_count > MOST_NOTES ? "\n  - and more\n" : "\n");
  }
  if (count > MOST_NOTES) g_string_append_printf(out, "- and notes on %d more\n", count - MOST_NOTES);
  if (count) g_string_append(out, "\n</details>\n");
}

char *report_markdown(const run_result *r) {
  GString *out = g_string_new(nullptr);
  g_auto(overview) o = run_overview(r);
  g_string_printf(out, "## vjpcheck: %s\n\n**%s**%s%s\n", o.word, o.counts, o.changes ? "; " : "",
                  o.changes ? o.changes : "");
  put_findings(out, r);
  g_string_append_printf(out, "\nChecked: %s.\n\nNot checked: %s.\n", o.checked, o.unchecked);
  put_notes(out, r);
  put_span(g_string_append_c(out, '\n'), o.provenance);
  return g_string_free(g_string_append_c(out, '\n'), FALSE);
}
