#include "tests/readers/exercise.h"

#include "harness/formats/stablehlo/write.h"
#include "harness/formats/torchlean/torchlean.h"
#include "harness/jobs/jobs.h"
#include "reports/writers.h"
#include "support/budget.h"
#include "support/mix.h"

#include <string.h>

/* Under libFuzzer's own limit, so that running out of memory has to be a refusal. */
[[gnu::constructor]] static void limit_memory(void) { budget_set(INT64_C(3) << 30); }

char *terminated(const uint8_t *data, size_t size) { return memcpy(g_malloc0(size + 1), data, size); }

void expect_reason(const GError *error) { g_assert(error && *error->message); }

bool is_small(const graph *g) {
  bool small = graph_work(g, g->results) < 1e5 && g->size < 500;
  for (value v = 1; small && v < g->size; v++) {
    const node *n = node_at(g, v);
    small = n->count <= 4096;
    for (int r = 0; r < n->region_count; r++) small = small && is_small(n->regions[r].body);
  }
  return small;
}

static void evaluate(const program *p, uint64_t seed) {
  values formal = graph_arguments(p->g);
  const cell **arguments = arena_array(p->g->memory, const cell *, formal.n + 1);
  for (int i = 0; i < formal.n; i++) {
    const node *x = node_at(p->g, formal.at[i]);
    cell *cells = arena_array(p->g->memory, cell, x->count + 1);
    for (int64_t k = 0; k < x->count; k++)
      cells[k] = cell_from_real(x->type.element, (double)((seed = mix(seed, 0)) % 41) / 4 - 3);
    arguments[i] = cells;
  }
  g_auto(execution) e = {};
  g_autoptr(GError) error = nullptr;
  if (!execute(p, arguments, &e, &error)) expect_reason(error);
  /* Small graphs would never meet the fused evaluator otherwise. */
  g_autoptr(plan) fused = error ? nullptr : plan_new_as(p->g, p->g->results, PLAN_FUSED, 1 << 28, nullptr);
  if (fused) plan_run(fused, arguments, nullptr);
}

static void check(program *p, uint64_t seed) {
  check_options options = {.seed = seed, .edges = seed % 4 == 0};
  g_autoptr(program) backward =
      program_defines(p, "backward") ? program_parse(p->path, p->text, "backward", nullptr) : nullptr;
  if (backward && !is_small(backward->g)) return;
  case_result *c = check_programs("fuzzed", &(programs){p, backward}, &options, true);
  g_autoptr(GString) text = g_string_new(nullptr);
  if (c && c->verdict == VERDICT_ERROR) case_free(emit_backward(p, &options, text, nullptr));
  if (c) exercise_case(c);
}

void exercise_file(const char *name, const uint8_t *data, size_t size) {
  g_autofree char *bytes = terminated(data, size);
  g_autoptr(GError) error = nullptr;
  g_autoptr(program) p =
      program_from_bytes(name, bytes, size, nullptr, &(model_options){.all_parameters = size % 2}, &error);
  if (!p) expect_reason(error);
  if (!p || !is_small(p->g)) return;
  evaluate(p, size);
  g_autoptr(GString) text = g_string_new(nullptr);
  stablehlo_write(text, p->g, "main", program_written_names(p, 0), nullptr);
  g_free(torchlean_write(p, true, nullptr));
  /* A check takes a thousand times as long as the rest. */
  if (graph_work(p->g, p->g->results) < 1e4 && g_str_hash(bytes + size / 2) % 64 == 0) check(p, size);
}

void exercise_reports(const run_result *r) {
  g_free(report_terminal(r, false, true)), g_free(report_terminal(r, true, false));
  g_free(report_json(r)), g_free(report_junit(r)), g_free(report_html(r)), g_free(report_markdown(r));
}

void exercise_case(case_result *c) {
  g_autoptr(run_result) r = run_new("check", 1, true);
  run_add(r, c);
  exercise_reports(r);
}
