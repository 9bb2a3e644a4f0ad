#include "reports/describe.h"

#include <math.h>
#include <string.h>

enum { MOST_NAMES = 6, MOST_LINES = 8, MOST_DETAILED = 8, LONGEST_EXCERPT = 140, MOST_DIGITS = 16 };

void append_count(GString *out, int64_t count, const char *noun) {
  g_string_append_printf(out, "%" G_GINT64_FORMAT " %s%s", count, noun, count == 1 ? "" : "s");
}

double digits_of(double error) { return error < 1 ? MIN(-log10(error), MOST_DIGITS) : 0; }

short_text error_text(double error) {
  short_text text = {"0"};
  if (error != 0) g_ascii_formatd(text.s, sizeof text.s, "%.0e", error);
  return text;
}

char *case_label(const case_result *c) {
  bool alone = !strcmp(c->suite, FILE_SUITE);
  return g_strconcat(alone ? "" : c->suite, alone ? "" : "/", c->name, c->has_namesake ? " (seed " : nullptr,
                     c->seed, ")", nullptr);
}

/* Lists the failing gradients that inherit from `cause`, or all of them if it is null. Returns how many. */
static int list_failing(GString *out, const case_result *c, const char *cause) {
  int count = 0;
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL && (!cause || !g_strcmp0(g->caused_by, cause)) && count++ < MOST_NAMES)
      g_string_append_printf(out, "%s%s", count > 1 ? ", " : "", g->input);
  if (count > MOST_NAMES) g_string_append_printf(out, " and %d more", count - MOST_NAMES);
  return count;
}

char *line_list(const int *lines, int count) {
  GString *text = g_string_new(count > 1 ? "lines" : "line");
  for (int i = 0; i < MIN(count, MOST_LINES); i++)
    g_string_append_printf(text, "%s %d", i ? "," : "", lines[i]);
  if (count > MOST_LINES) g_string_append_printf(text, " and %d more", count - MOST_LINES);
  return g_string_free(text, FALSE);
}

char *case_summary(const case_result *c) {
  if (c->why) return reason_words(c->why);
  g_autoptr(GString) names = g_string_new(nullptr);
  int failing = list_failing(names, c, nullptr);
  if (failing) return g_strdup_printf("%d of %d gradients wrong: %s", failing, c->gradient_count, names->str);
  int64_t elements = 0;
  for (int i = 0; i < c->gradient_count; i++) elements += c->gradients[i].elements;
  GString *text = g_string_new(nullptr);
  append_count(text, c->gradient_count, "gradient");
  append_count(g_string_append(text, ", "), elements, "element");
  append_count(g_string_append(text, ", "), c->points, "point");
  g_string_append_printf(text, ", worst error %s", error_text(case_worst_error(c)).s);
  g_autofree char *lines = c->unchecked_count ? line_list(c->unchecked, c->unchecked_count) : nullptr;
  if (lines) g_string_append_printf(text, "; the forward's %s not checked", lines);
  if (c->checked_to > 0)
    g_string_append_printf(text, ", every %sop checked to %s", lines ? "other " : "",
                           error_text(c->checked_to).s);
  return g_string_free(text, FALSE);
}

char *case_parameters(const case_result *c) {
  GString *text = g_string_new(nullptr);
  for (const parameter *p = c->params; p < c->params + c->param_count; p++) {
    g_string_append_printf(text, "%s%s=%s", text->len ? " " : "", p->name, p->json ? p->json : "");
    if (!p->json) g_string_append_printf(text, "%" G_GINT64_FORMAT, p->value);
  }
  return g_string_free(text, FALSE);
}

/* One line, whatever the arguments hold, so that users' text cannot pose as a line of the report. */
G_GNUC_PRINTF(3, 4) static void put_line(GString *out, const char *indent, const char *format, ...) {
  va_list args;
  va_start(args, format);
  g_autofree char *text = g_strdup_vprintf(format, args), *line = printable_line(text);
  va_end(args);
  g_string_append_printf(out, "%s%s\n", indent, line);
}

static void describe_gradient(GString *out, const gradient_result *g, const char *indent) {
  const mismatch *m = &g->worst;
  g_autofree char *looks = reason_words(g->looks_like);
  put_line(out, indent, "%s (argument %d)%s%s", g->input, g->index, looks ? ": " : "", looks ? looks : "");
  if (m->count == 0) return;
  put_line(out, indent, "  at %s: emitted %.17g, reference %.17g, tolerance %.2g", dims_text(&m->element).s,
           m->emitted, m->reference, m->tolerance);
  g_autoptr(GString) inputs = g_string_new(nullptr);
  for (const named_number *x = g->inputs; x < g->inputs + g->input_count; x++)
    g_string_append_printf(inputs, "%s %s is %.9g", inputs->len ? "," : "there,", x->name, x->value);
  if (inputs->len) put_line(out, indent, "  %s", inputs->str);
  g_autofree char *extent = g_strdup_printf(", by up to %.3g of the largest true entry", g->error);
  put_line(out, indent, "  %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " elements differ%s", m->count,
           g->elements, isfinite(g->error) ? extent : "");
}

static void describe_line(GString *out, const source_line *line, bool with_origin, const char *indent) {
  g_autofree char *text = printable_line(line->text), *start = clipped(text, LONGEST_EXCERPT);
  put_line(out, indent, "  %6d | %s", line->number, start);
  if (line->origin && with_origin) put_line(out, indent, "         |   from %s", line->origin);
}

static void describe_fault(GString *out, const case_result *c, const fault *f, const char *indent) {
  if (f->forward_op) {
    put_line(out, indent, "%s first goes wrong in the backward of this %s, in %s:", f->input, f->forward_op,
             f->forward_file);
    describe_line(out, &f->forward_line, true, indent);
  }
  put_line(out, indent, "suspect lines for %s, in %s:", f->input, f->file);
  /* A run of lines with one origin names it once, after the last. */
  for (int i = 0; i < f->line_count; i++)
    describe_line(out, &f->lines[i],
                  i + 1 == f->line_count || g_strcmp0(f->lines[i].origin, f->lines[i + 1].origin) != 0,
                  indent);
  g_autoptr(GString) names = g_string_new(nullptr);
  if (list_failing(names, c, f->input)) put_line(out, indent, "wrong only as a result: %s", names->str);
}

void case_details(GString *out, const case_result *c, const char *indent) {
  g_autofree char *parameters = case_parameters(c);
  if (*parameters) put_line(out, indent, "%s", parameters);
  int shown = 0;
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL && !g->caused_by && shown++ < MOST_DETAILED)
      describe_gradient(out, g, indent);
  if (shown > MOST_DETAILED) put_line(out, indent, "and %d more, which --json lists", shown - MOST_DETAILED);
  for (int i = 0; i < c->fault_count; i++) describe_fault(out, c, &c->faults[i], indent);
  for (int i = 0; i < c->note_count; i++) put_line(out, indent, "%s", c->notes[i]);
  if (c->replay && c->verdict != VERDICT_PASS) put_line(out, indent, "replay: %s", c->replay);
}
