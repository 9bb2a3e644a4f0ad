#include "reports/result.h"

#include <math.h>
#include <string.h>

/* Past this many numbers, only a suite's first failure keeps its exhibits: a few megabytes of JSON. */
enum { MOST_EXHIBITED = 200000 };

const char *verdict_name(verdict v) { return (const char *[]){"pass", "fail", "error", "inconclusive"}[v]; }

verdict verdict_worse(verdict a, verdict b) {
  return a == VERDICT_PASS || (b != VERDICT_PASS && b < a) ? b : a;
}

case_result *case_new(const char *suite, const char *name) {
  arena *memory = arena_new_small();
  case_result *c = arena_array(memory, case_result, 1);
  c->memory = memory, c->suite = suite, c->name = arena_string(memory, name);
  /* Empty, but not null: lists are walked by pointer. */
  c->gradients = arena_array(memory, gradient_result, 0), c->params = arena_array(memory, parameter, 0);
  return c;
}

case_result *case_in_error(const char *suite, const char *name, const char *why) {
  case_result *c = case_new(suite, name);
  case_conclude(c, VERDICT_ERROR, &(reason){.words = why});
  return c;
}

void case_free(case_result *c) {
  if (!c) return;
  g_free(c->notes);
  if (c->exhibits) g_ptr_array_unref(c->exhibits);
  arena_free(c->memory);
}

void case_note(case_result *c, const char *format, ...) {
  va_list args;
  va_start(args, format);
  c->notes = g_renew(const char *, c->notes, c->note_count + 1);
  c->notes[c->note_count++] = arena_vprintf(c->memory, format, args);
  va_end(args);
}

void case_conclude(case_result *c, verdict v, const reason *why) {
  if (verdict_worse(c->verdict, v) != v) return;
  if (!c->why || c->verdict != v) c->why = reason_copy(c->memory, why);
  c->verdict = v;
}

void case_report_error(case_result *c, const GError *error) {
  if (error && c->verdict == VERDICT_FAIL) case_note(c, "an error followed: %s", error->message);
  if (error) case_conclude(c, VERDICT_ERROR, &(reason){.words = error->message});
}

double case_worst_error(const case_result *c) {
  double worst = 0;
  for (int i = 0; i < c->gradient_count && !isnan(worst); i++)
    if (!c->gradients[i].zero && !(c->gradients[i].error <= worst)) worst = c->gradients[i].error;
  return worst;
}

const gradient_result *case_gradient(const case_result *c, int index) {
  for (int i = 0; i < c->gradient_count; i++)
    if (c->gradients[i].index == index) return &c->gradients[i];
  return nullptr;
}

static void free_case(void *c) { case_free(c); }

run_result *run_new(const char *command, uint64_t seed, bool keeps_passes) {
  run_result r = {command,
                  seed,
                  keeps_passes,
                  g_array_new(FALSE, TRUE, sizeof(suite_result)),
                  g_ptr_array_new_with_free_func(free_case),
                  .caseless = g_array_new(FALSE, FALSE, sizeof(run_finding)),
                  .texts = g_string_chunk_new(1024)};
  return g_memdup2(&r, sizeof r);
}

void run_free(run_result *r) {
  if (!r) return;
  g_array_free(r->suites, TRUE);
  g_ptr_array_free(r->cases, TRUE);
  if (r->stored) g_array_unref(r->stored);
  if (r->baseline) g_array_unref(r->baseline);
  g_array_unref(r->caseless);
  g_string_chunk_free(r->texts);
  g_free(r);
}

bool suite_holds(const suite_result *s, const case_result *c) {
  return !strcmp(s->name, c->suite) && (!c->command || !strcmp(s->command, c->command));
}

int64_t suite_size(const suite_result *s) {
  int64_t size = 0;
  for (verdict v = 0; v < VERDICT_COUNT; v++) size += s->cases[v];
  return size;
}

verdict suite_verdict(const suite_result *s) {
  verdict worst = VERDICT_PASS;
  for (verdict v = 0; v < VERDICT_COUNT; v++)
    if (s->cases[v]) worst = verdict_worse(worst, v);
  return worst;
}

static void ration_exhibits(run_result *r, const suite_result *s, case_result *c) {
  if (r->exhibited > MOST_EXHIBITED && s->cases[VERDICT_FAIL] > 1)
    g_clear_pointer(&c->exhibits, g_ptr_array_unref);
  for (guint i = 0; c->exhibits && i < c->exhibits->len; i++)
    r->exhibited += exhibit_size(c->exhibits->pdata[i]);
}

void run_add(run_result *r, case_result *c) {
  if (r->suites->len == 0 || !suite_holds(run_suite(r, r->suites->len - 1), c))
    g_array_append_vals(r->suites, &(suite_result){c->suite, c->command ? c->command : r->command}, 1);
  suite_result *s = &g_array_index(r->suites, suite_result, r->suites->len - 1);
  s->cases[c->verdict]++;
  s->seconds += c->seconds;
  ration_exhibits(r, s, c);
  if (c->verdict == VERDICT_PASS) {
    r->checked_to = MAX(r->checked_to, c->checked_to);
    r->unmeasured += c->checked_to == 0 && !c->unchecked_count;
    r->partly_checked += c->unchecked_count > 0;
    r->one_sided += c->one_sided;
  }
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++) {
    if (gradient_is_judged(g)) s->gradients++, s->elements += g->elements;
    if (g->verdict == VERDICT_PASS && !g->zero) s->worst_error = MAX(s->worst_error, g->error);
  }
  if (c->verdict != VERDICT_PASS || r->keeps_passes)
    g_ptr_array_add(r->cases, c);
  else
    case_free(c);
}

int64_t run_count(const run_result *r, verdict v) {
  int64_t count = 0;
  for (guint i = 0; i < r->suites->len; i++) count += g_array_index(r->suites, suite_result, i).cases[v];
  return count;
}

verdict run_verdict(const run_result *r) {
  for (verdict v = VERDICT_FAIL; v < VERDICT_COUNT; v++)
    if (run_count(r, v)) return v;
  return run_count(r, VERDICT_PASS) ? VERDICT_PASS : VERDICT_ERROR;
}
