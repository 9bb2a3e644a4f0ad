#include "reports/describe.h"
#include "reports/findings.h"
#include "reports/writers.h"

#include <math.h>

static void add_text(cJSON *object, const char *key, const char *text) {
  if (text) cJSON_AddItemToObjectCS(object, key, json_from_text(text));
}

static void add_number(cJSON *object, const char *key, double x) {
  cJSON_AddItemToObjectCS(object, key, isfinite(x) ? json_from_real(x) : cJSON_CreateNull());
}

static void add_element(cJSON *object, const char *key, double x) {
  cJSON_AddItemToObjectCS(object, key, json_from_real(x));
}

static void add_elements(cJSON *object, const char *key, const double *x, int count) {
  cJSON *array = cJSON_AddArrayToObject(object, key);
  for (int i = 0; i < count; i++) cJSON_AddItemToArray(array, json_from_real(x[i]));
}

static void add_texts(cJSON *object, const char *key, const char **texts, int count) {
  cJSON *array = cJSON_AddArrayToObject(object, key);
  for (int i = 0; i < count; i++) cJSON_AddItemToArray(array, json_from_text(texts[i]));
}

static cJSON *append_object(cJSON *array) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToArray(array, object);
  return object;
}

static void add_grid(cJSON *object, const char *key, const grid *m) {
  if (m->rows == 0) return;
  cJSON *fields = cJSON_AddObjectToObject(object, key);
  add_number(fields, "rows", m->rows);
  add_number(fields, "columns", m->columns);
  add_elements(fields, "emitted", m->emitted, m->rows * m->columns);
  add_elements(fields, "reference", m->reference, m->rows * m->columns);
}

static void fill_exhibit(cJSON *object, const exhibit *x) {
  add_number(object, "index", x->index);
  cJSON_AddRawToObject(object, "shape", dims_text(&x->shape).s);
  add_number(object, "split", x->split);
  add_number(object, "block_rows", (double)x->block_rows);
  add_number(object, "block_columns", (double)x->block_columns);
  add_grid(object, "map", &x->map);
  add_grid(object, "jacobian", &x->jacobian);
  add_elements(object, "steps", x->steps, x->step_count);
  add_elements(object, "slopes", x->slopes, x->step_count);
}

static void fill_gradient(cJSON *object, const gradient_result *g) {
  add_text(object, "input", g->input);
  add_number(object, "index", g->index);
  add_text(object, "verdict", verdict_name(g->verdict));
  add_number(object, "error", g->error);
  add_number(object, "elements", (double)g->elements);
  add_number(object, "depth", g->depth);
  if (g->zero) cJSON_AddTrueToObject(object, "zero");
  g_autofree char *looks = reason_words(g->looks_like);
  add_text(object, "looks_like", looks);
  add_text(object, "caused_by", g->caused_by);
  if (g->worst.count == 0) return;
  cJSON *worst = cJSON_AddObjectToObject(object, "mismatch");
  cJSON_AddRawToObject(worst, "element", dims_text(&g->worst.element).s);
  add_element(worst, "emitted", g->worst.emitted);
  add_element(worst, "reference", g->worst.reference);
  add_number(worst, "tolerance", g->worst.tolerance);
  add_number(worst, "count", (double)g->worst.count);
  cJSON *inputs = g->input_count ? cJSON_AddArrayToObject(worst, "inputs") : nullptr;
  for (int i = 0; i < g->input_count; i++) {
    cJSON *entry = append_object(inputs);
    add_text(entry, "name", g->inputs[i].name);
    add_element(entry, "value", g->inputs[i].value);
  }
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

static void add_parameter(cJSON *object, const parameter *p) {
  g_autofree char *name = g_utf8_make_valid(p->name, -1);
  g_autofree char *text =
      p->json ? g_utf8_make_valid(p->json, -1) : g_strdup_printf("%" G_GINT64_FORMAT, p->value);
  cJSON_AddRawToObject(object, name, text);
}

cJSON *report_json_case(const case_result *c) {
  cJSON *object = cJSON_CreateObject();
  g_autofree char *summary = case_summary(c);
  add_text(object, "name", c->name);
  add_text(object, "suite", c->suite);
  add_text(object, "verdict", verdict_name(c->verdict));
  add_text(object, "message", summary);
  if (c->finding) add_text(object, "finding", finding_name(c->finding));
  add_text(object, "remark", c->remark);
  cJSON *params = cJSON_AddObjectToObject(object, "params"),
        *gradients = cJSON_AddArrayToObject(object, "gradients");
  for (int i = 0; i < c->param_count; i++) add_parameter(params, &c->params[i]);
  for (int i = 0; i < c->gradient_count; i++) fill_gradient(append_object(gradients), &c->gradients[i]);
  if (c->fault_count > 0) fill_fault(cJSON_AddObjectToObject(object, "fault"), &c->faults[0]);
  cJSON *others = c->fault_count > 1 ? cJSON_AddArrayToObject(object, "other_faults") : nullptr;
  for (int i = 1; i < c->fault_count; i++) fill_fault(append_object(others), &c->faults[i]);
  add_texts(object, "notes", c->notes, c->note_count);
  add_number(object, "points", c->points);
  if (c->planned_points) add_number(object, "planned_points", c->planned_points);
  if (c->checked_to > 0) add_number(object, "checked_to", c->checked_to);
  if (c->unchecked_count)
    cJSON_AddItemToObjectCS(object, "unchecked_lines",
                            cJSON_CreateIntArray(c->unchecked, c->unchecked_count));
  if (c->one_sided) cJSON_AddTrueToObject(object, "one_sided");
  add_number(object, "seconds", c->seconds);
  add_text(object, "replay", c->replay);
  cJSON *exhibits = c->exhibits ? cJSON_AddArrayToObject(object, "exhibits") : nullptr;
  for (guint i = 0; exhibits && i < c->exhibits->len; i++)
    fill_exhibit(append_object(exhibits), c->exhibits->pdata[i]);
  return object;
}

cJSON *json_printed(cJSON *tree) {
  g_autofree char *text = json_print(tree), *line = g_strconcat("\n", text, nullptr);
  cJSON_Delete(tree);
  return cJSON_CreateRaw(line);
}

static void fill_run(cJSON *object, const stored_run *run) {
  add_text(object, "version", run->version);
  add_text(object, "command", run->command);
  add_text(object, "seed", run->seed);
  add_number(object, "seconds", run->seconds);
  add_text(object, "summary", run->summary);
  if (run->shards > 1) add_number(object, "shard", run->shard), add_number(object, "shards", run->shards);
}

static void add_runs(cJSON *report, const char *key, const GArray *runs) {
  cJSON *array = cJSON_AddArrayToObject(report, key);
  for (guint i = 0; i < runs->len; i++) fill_run(append_object(array), &g_array_index(runs, stored_run, i));
}

static bool is_merged(const run_result *r) { return r->stored && r->stored->len > 1; }

static void add_origin(cJSON *report, const run_result *r) {
  g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, r->seed);
  stored_run own = {r->command, VJPCHECK_VERSION, r->stored ? nullptr : seed, r->seconds, r->shard,
                    r->shards,  r->summary};
  fill_run(report, r->stored && !is_merged(r) ? &g_array_index(r->stored, stored_run, 0) : &own);
  if (is_merged(r)) add_runs(report, "runs", r->stored);
  if (r->baseline) add_runs(report, "baseline", r->baseline);
}

static void fill_suite(cJSON *object, const suite_result *s) {
  add_text(object, "name", s->name);
  add_text(object, "command", s->command);
  for (verdict v = 0; v < VERDICT_COUNT; v++) add_number(object, verdict_name(v), (double)s->cases[v]);
  add_number(object, "gradients", (double)s->gradients);
  add_number(object, "elements", (double)s->elements);
  add_number(object, "worst_error", s->worst_error);
}

static void fill_finding(cJSON *object, const run_finding *f) {
  add_text(object, "finding", finding_name(f->kind));
  add_text(object, "label", f->label);
  add_text(object, "remark", f->remark);
}

cJSON *report_json_header(const run_result *r) {
  cJSON *report = cJSON_CreateObject();
  g_auto(overview) o = run_overview(r);
  add_text(report, "format", REPORT_FORMAT);
  add_text(report, "verdict", verdict_name(run_verdict(r)));
  add_text(report, "outcome", verdict_name(o.outcome));
  add_origin(report, r);
  add_text(report, "checked", o.checked);
  add_text(report, "not_checked", o.unchecked);
  cJSON *suites = cJSON_AddArrayToObject(report, "suites"),
        *others = cJSON_AddArrayToObject(report, "other_findings");
  for (guint i = 0; i < r->suites->len; i++) fill_suite(append_object(suites), run_suite(r, i));
  for (guint i = 0; i < r->caseless->len; i++)
    fill_finding(append_object(others), &g_array_index(r->caseless, run_finding, i));
  return report;
}

char *report_json(const run_result *r) {
  g_autoptr(cJSON) report = report_json_header(r);
  cJSON *cases = cJSON_AddArrayToObject(report, "cases");
  for (guint i = 0; i < r->cases->len; i++) {
    const case_result *c = r->cases->pdata[i];
    cJSON *object = report_json_case(c);
    if (is_merged(r)) add_text(object, "command", c->command), add_text(object, "seed", c->seed);
    cJSON_AddItemToArray(cases, json_printed(object));
  }
  g_autofree char *text = json_print(report);
  return g_strconcat(text, "\n", nullptr);
}
