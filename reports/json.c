#include "reports/describe.h"
#include "reports/writers.h"

#include <cJSON.h>
#include <math.h>

static cJSON *text_item(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return cJSON_CreateString(valid);
}

static void add_text(cJSON *object, const char *key, const char *text) {
  if (text) cJSON_AddItemToObjectCS(object, key, text_item(text));
}

/* cJSON's own printing loses the last digits of a double. */
static void add_number(cJSON *object, const char *key, double x) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  cJSON_AddItemToObjectCS(object, key,
                          isfinite(x) ? cJSON_CreateRaw(g_ascii_dtostr(digits, sizeof digits, x))
                                      : cJSON_CreateNull());
}

/* JSON has no NaN or infinity, so an element that is one is named in a string. */
static void add_element(cJSON *object, const char *key, double x) {
  if (isfinite(x))
    add_number(object, key, x);
  else
    add_text(object, key, isnan(x) ? "nan" : x > 0 ? "inf" : "-inf");
}

static cJSON *append_object(cJSON *array) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToArray(array, object);
  return object;
}

static void fill_gradient(cJSON *object, const gradient_result *g) {
  add_text(object, "input", g->input);
  add_number(object, "index", g->index);
  add_text(object, "verdict", verdict_name(g->verdict));
  add_number(object, "error", g->error);
  add_number(object, "elements", (double)g->elements);
  if (g->zero) cJSON_AddTrueToObject(object, "zero");
  add_text(object, "looks_like", g->looks_like);
  add_text(object, "caused_by", g->caused_by);
  if (g->worst.count == 0) return;
  cJSON *worst = cJSON_AddObjectToObject(object, "mismatch");
  cJSON_AddRawToObject(worst, "element", dims_text(&g->worst.element).s);
  add_element(worst, "emitted", g->worst.emitted);
  add_element(worst, "reference", g->worst.reference);
  add_number(worst, "tolerance", g->worst.tolerance);
  add_number(worst, "count", (double)g->worst.count);
}

static void fill_line(cJSON *object, const source_line *line) {
  add_number(object, "line", line->number);
  add_text(object, "text", line->text);
  add_text(object, "origin", line->origin);
}

static void fill_fault(cJSON *object, const fault *f) {
  add_text(object, "input", f->input);
  add_text(object, "file", f->file);
  cJSON *lines = cJSON_AddArrayToObject(object, "lines"),
        *excerpt = cJSON_AddArrayToObject(object, "excerpt");
  for (int i = 0; i < f->line_count; i++) {
    cJSON_AddItemToArray(lines, cJSON_CreateNumber(f->lines[i].number));
    fill_line(append_object(excerpt), &f->lines[i]);
  }
  if (!f->forward_op) return;
  cJSON *forward = cJSON_AddObjectToObject(object, "forward");
  add_text(forward, "op", f->forward_op);
  add_text(forward, "file", f->forward_file);
  fill_line(forward, &f->forward_line);
}

static cJSON *case_object(const case_result *c) {
  cJSON *object = cJSON_CreateObject();
  g_autofree char *summary = case_summary(c);
  add_text(object, "name", c->name);
  add_text(object, "suite", c->suite);
  add_text(object, "verdict", verdict_name(c->verdict));
  add_text(object, "message", summary);
  cJSON *params = cJSON_AddObjectToObject(object, "params"),
        *gradients = cJSON_AddArrayToObject(object, "gradients");
  for (int i = 0; i < c->param_count; i++)
    if (c->params[i].json)
      cJSON_AddRawToObject(params, c->params[i].name, c->params[i].json);
    else
      add_number(params, c->params[i].name, (double)c->params[i].value);
  for (int i = 0; i < c->gradient_count; i++) fill_gradient(append_object(gradients), &c->gradients[i]);
  if (c->fault_count > 0) fill_fault(cJSON_AddObjectToObject(object, "fault"), &c->faults[0]);
  cJSON *others = c->fault_count > 1 ? cJSON_AddArrayToObject(object, "other_faults") : NULL;
  for (int i = 1; i < c->fault_count; i++) fill_fault(append_object(others), &c->faults[i]);
  cJSON *notes = cJSON_AddArrayToObject(object, "notes");
  for (int i = 0; i < c->note_count; i++) cJSON_AddItemToArray(notes, text_item(c->notes[i]));
  add_number(object, "points", c->points);
  add_number(object, "seconds", c->seconds);
  add_text(object, "replay", c->replay);
  return object;
}

/* Printed at once, so that the trees of a long run are never all in memory. */
static cJSON *printed(cJSON *tree) {
  char *text = cJSON_PrintUnformatted(tree);
  g_autofree char *line = g_strconcat("\n", text, NULL);
  cJSON_free(text);
  cJSON_Delete(tree);
  return cJSON_CreateRaw(line);
}

char *report_json(const run_result *r) {
  cJSON *report = cJSON_CreateObject();
  g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, r->seed);
  add_text(report, "format", "vjpcheck.report.v1");
  add_text(report, "verdict", verdict_name(run_verdict(r)));
  add_text(report, "version", VJPCHECK_VERSION);
  add_text(report, "command", r->command);
  add_text(report, "seed", seed);
  add_number(report, "seconds", r->seconds);
  cJSON *cases = cJSON_AddArrayToObject(report, "cases");
  for (guint i = 0; i < r->cases->len; i++)
    cJSON_AddItemToArray(cases, printed(case_object(r->cases->pdata[i])));
  char *text = cJSON_PrintUnformatted(report), *whole = g_strconcat(text, "\n", NULL);
  cJSON_free(text);
  cJSON_Delete(report);
  return whole;
}
