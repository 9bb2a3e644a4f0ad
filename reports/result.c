#include "reports/result.h"

#include <string.h>

const char *verdict_name(verdict v) { return (const char *[]){"pass", "fail", "error", "inconclusive"}[v]; }

verdict verdict_worse(verdict a, verdict b) {
  return a == VERDICT_PASS || (b != VERDICT_PASS && b < a) ? b : a;
}

case_result *case_new(const char *suite, const char *name) {
  arena *memory = arena_new_small();
  case_result *c = arena_array(memory, case_result, 1);
  c->memory = memory, c->suite = suite, c->name = arena_text(memory, name, strlen(name));
  return c;
}

void case_free(case_result *c) {
  if (!c) return;
  g_free(c->notes);
  arena_free(c->memory);
}

void case_note(case_result *c, const char *format, ...) {
  va_list args;
  va_start(args, format);
  c->notes = g_renew(const char *, c->notes, c->note_count + 1);
  c->notes[c->note_count++] = arena_vprintf(c->memory, format, args);
  va_end(args);
}

void case_conclude(case_result *c, verdict v, const char *format, ...) {
  va_list args;
  va_start(args, format);
  if (!c->message || verdict_worse(c->verdict, v) != c->verdict)
    c->message = arena_vprintf(c->memory, format, args);
  c->verdict = verdict_worse(c->verdict, v);
  va_end(args);
}

static void free_case(void *c) { case_free(c); }

run_result *run_new(const char *command, uint64_t seed, bool keeps_passes) {
  run_result r = {command,
                  seed,
                  keeps_passes,
                  g_array_new(FALSE, TRUE, sizeof(suite_result)),
                  g_ptr_array_new_with_free_func(free_case),
                  0};
  return g_memdup2(&r, sizeof r);
}

void run_free(run_result *r) {
  if (!r) return;
  g_array_free(r->suites, TRUE);
  g_ptr_array_free(r->cases, TRUE);
  g_free(r);
}

void run_add(run_result *r, case_result *c) {
  if (r->suites->len == 0 ||
      strcmp(g_array_index(r->suites, suite_result, r->suites->len - 1).name, c->suite) != 0)
    g_array_append_vals(r->suites, &(suite_result){.name = c->suite}, 1);
  suite_result *s = &g_array_index(r->suites, suite_result, r->suites->len - 1);
  s->cases[c->verdict]++;
  s->seconds += c->seconds;
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++) {
    s->elements += g->elements;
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
