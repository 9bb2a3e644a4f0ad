/* The checks that vjpcheck.h exports. */
#include "harness/jobs/jobs.h"
#include "harness/library/plugin.h"
#include "reports/describe.h"
#include "reports/writers.h"

// NOLINTBEGIN(readability-redundant-casting): GCC warns of comparing two kinds of enum
static_assert(VJPCHECK_FAIL == (int)VERDICT_FAIL && VJPCHECK_ERROR == (int)VERDICT_ERROR &&
                  VJPCHECK_INCONCLUSIVE == (int)VERDICT_INCONCLUSIVE,
              "the public verdicts are the internal ones");
// NOLINTEND(readability-redundant-casting)

int32_t vjpcheck_abi(void) { return VJPCHECK_ABI; }
const char *vjpcheck_version(void) { return VJPCHECK_VERSION; }
void vjpcheck_free(char *json) { g_free(json); }

static void fill_report(vjpcheck_report *report, const case_result *c) {
  *report = (vjpcheck_report){(int32_t)c->verdict, -1};
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++) {
    if (report->input >= 0) break;
    if (g->verdict == VERDICT_FAIL) report->input = g->index;
    if (g->verdict == VERDICT_FAIL || (!g->zero && g->error > report->error)) report->error = g->error;
  }
  g_autofree char *summary = case_summary(c);
  g_autoptr(GString) text = g_string_new(summary);
  g_string_append_c(text, '\n');
  case_details(text, c, "  ");
  g_autofree char *shown = g_strchomp(printable(text->str));
  g_strlcpy(report->message, shown, sizeof report->message);
  const char *valid_end = nullptr;
  g_utf8_validate(report->message, -1, &valid_end);
  report->message[valid_end - report->message] = '\0';
}

/* Takes the case. */
static int32_t hand_over(case_result *c, uint64_t seed, vjpcheck_report *report, char **json) {
  g_autoptr(run_result) run = run_new("library", seed, true);
  if (report) fill_report(report, c);
  run_add(run, c);
  if (json) *json = report_json(run);
  return (int32_t)run_verdict(run);
}

static check_options options_of(const vjpcheck_options *o) {
  return (check_options){o ? o->seed : 0, .edges = o && o->edges > 0, .no_edges = o && o->edges < 0};
}

int32_t vjpcheck_check_kernel(const vjpcheck_kernel *kernel, const vjpcheck_options *options,
                              vjpcheck_report *report, char **json) {
  check_options o = options_of(options);
  o.exhibits = json != nullptr;
  g_autoptr(GError) error = nullptr;
  g_autoptr(problem) p = problem_of_described(kernel, &o, &error);
  case_result *c = case_new("kernel", "kernel");
  if (p) check_problem(p, c);
  case_report_error(c, error);
  return hand_over(c, o.seed, report, json);
}

int32_t vjpcheck_check_stablehlo(const char *forward, const char *backward, const vjpcheck_options *options,
                                 vjpcheck_report *report, char **json) {
  check_options o = options_of(options);
  g_autoptr(GError) error = nullptr;
  g_auto(programs) texts = {};
  case_result *c = forward && programs_parse(&texts, forward, backward, &error)
                       ? check_programs("graphs", &texts, &o, false)
                       : case_in_error(FILE_SUITE, "graphs", error ? error->message : "there is no forward");
  return hand_over(c, o.seed, report, json);
}
