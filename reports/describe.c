#include "reports/describe.h"

#include <string.h>

enum { MOST_NAMES = 6, MOST_DETAILED = 8, LONGEST_EXCERPT = 140 };

char *printable(const char *text) {
  GString *out = g_string_new(NULL);
  while (*text) {
    gunichar c = g_utf8_get_char_validated(text, -1);
    bool shown = g_unichar_validate(c) && c != 0xFFFE && c != 0xFFFF &&
                 (c == '\n' || c == '\t' || !g_unichar_iscntrl(c));
    if (shown)
      g_string_append_unichar(out, c);
    else
      g_string_append_printf(out, "\\x%02x", (guchar)*text);
    text = shown ? g_utf8_next_char(text) : text + 1;
  }
  return g_string_free(out, FALSE);
}

/* Lists the failing gradients that inherit from `cause`, or all of them if it is NULL. Returns their number.
 */
static int list_failing(GString *out, const case_result *c, const char *cause) {
  int count = 0;
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL && (!cause || !g_strcmp0(g->caused_by, cause)) && count++ < MOST_NAMES)
      g_string_append_printf(out, "%s%s", count > 1 ? ", " : "", g->input);
  if (count > MOST_NAMES) g_string_append_printf(out, " and %d more", count - MOST_NAMES);
  return count;
}

char *case_summary(const case_result *c) {
  if (c->message) return g_strdup(c->message);
  g_autoptr(GString) names = g_string_new(NULL);
  int failing = list_failing(names, c, NULL);
  if (failing) return g_strdup_printf("%d of %d gradients wrong: %s", failing, c->gradient_count, names->str);
  int64_t elements = 0;
  double worst = 0;
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++) {
    elements += g->elements;
    if (!g->zero) worst = MAX(worst, g->error);
  }
  return g_strdup_printf("%d gradient%s, %" G_GINT64_FORMAT " elements, %d point%s, worst error %.0e",
                         c->gradient_count, c->gradient_count == 1 ? "" : "s", elements, c->points,
                         c->points == 1 ? "" : "s", worst);
}

static void describe_gradient(GString *out, const gradient_result *g, const char *indent) {
  const mismatch *m = &g->worst;
  g_string_append_printf(out, "%s%s (argument %d)", indent, g->input, g->index);
  if (g->looks_like) g_string_append_printf(out, ": %s", g->looks_like);
  g_string_append_c(out, '\n');
  if (m->count == 0) return;
  g_string_append_printf(out, "%s  at %s: emitted %.17g, reference %.17g, tolerance %.2g\n", indent,
                         dims_text(&m->element).s, m->emitted, m->reference, m->tolerance);
  g_string_append_printf(out,
                         "%s  %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT
                         " elements differ, by up to %.3g of the largest true entry\n",
                         indent, m->count, g->elements, g->error);
}

static void describe_line(GString *out, const source_line *line, const char *indent) {
  g_autofree char *text = printable(line->text);
  g_autofree char *start = g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), LONGEST_EXCERPT));
  g_string_append_printf(out, "%s  %6d | %s%s\n", indent, line->number, start,
                         strlen(start) < strlen(text) ? "..." : "");
  if (line->origin) g_string_append_printf(out, "%s         |   from %s\n", indent, line->origin);
}

static void describe_fault(GString *out, const case_result *c, const fault *f, const char *indent) {
  if (f->forward_op) {
    g_string_append_printf(out, "%s%s first goes wrong in the backward of this %s, in %s:\n", indent,
                           f->input, f->forward_op, f->forward_file);
    describe_line(out, &f->forward_line, indent);
  }
  g_string_append_printf(out, "%ssuspect lines for %s, in %s:\n", indent, f->input, f->file);
  for (int i = 0; i < f->line_count; i++) describe_line(out, &f->lines[i], indent);
  g_autoptr(GString) names = g_string_new(NULL);
  if (list_failing(names, c, f->input))
    g_string_append_printf(out, "%swrong only as a result: %s\n", indent, names->str);
}

void case_details(GString *out, const case_result *c, const char *indent) {
  for (int i = 0; i < c->param_count; i++) {
    const parameter *p = &c->params[i];
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, p->value);
    g_string_append_printf(out, "%s%s=%s%s", i ? " " : indent, p->name, p->json ? p->json : number,
                           i + 1 == c->param_count ? "\n" : "");
  }
  int shown = 0;
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL && !g->caused_by && shown++ < MOST_DETAILED)
      describe_gradient(out, g, indent);
  if (shown > MOST_DETAILED)
    g_string_append_printf(out, "%sand %d more, which --json lists\n", indent, shown - MOST_DETAILED);
  for (int i = 0; i < c->fault_count; i++) describe_fault(out, c, &c->faults[i], indent);
  for (int i = 0; i < c->note_count; i++) g_string_append_printf(out, "%s%s\n", indent, c->notes[i]);
  if (c->replay && c->verdict != VERDICT_PASS)
    g_string_append_printf(out, "%sreplay: %s\n", indent, c->replay);
}
