/* The three kinds of JSON file: TorchLean graphs, reports and saved cases. */
#include "tests/readers/exercise.h"

#include "harness/fuzz/trial.h"
#include "reports/review.h"

static run_result *read_report(const char *text) {
  g_auto(stored_reports) stored = stored_reports_new();
  g_autoptr(GError) error = nullptr;
  if (stored_reports_read(&stored, "fuzzed.json", text, &error)) return stored_reports_merge(&stored);
  expect_reason(error);
  return nullptr;
}

static void review(const char *text) {
  g_autoptr(run_result) r = read_report(text), baseline = r ? read_report(text) : nullptr;
  if (!r) return;
  exercise_reports(r);
  review_against_baseline(r, baseline);
  review_known_failures(r, "known.txt", "fail *a* # known", nullptr);
  exercise_reports(r);
}

/* Always against the built-in bridges: the command that a case names is never run. */
static void replay(const char *text) {
  g_autoptr(cJSON) saved = saved_parse("fuzzed.json", text, nullptr);
  g_autoptr(source) built_in = saved ? source_open(nullptr, nullptr, 0, nullptr) : nullptr;
  g_auto(trial) t = {};
  if (!saved || json_at(saved, "check") || !saved_trial(saved, built_in, &t, nullptr)) return;
  for (int i = 0; i < t.op->space.count; i++)
    if (t.setting.at[i] > 4) return;
  trial_run(&t);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = terminated(data, size);
  exercise_file("fuzzed.json", data, size);
  review(text);
  replay(text);
  return 0;
}
