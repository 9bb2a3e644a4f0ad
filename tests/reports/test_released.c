/* Files that a release wrote still open whole. Those in tests/released/ must never be edited. */
#include "tests/helpers.h"

#define RELEASED "tests/released/1/"

static const char *const REPORTS[] = {RELEASED "check.json", RELEASED "fuzz.json", RELEASED "merged.json"};
static const char KNOWN[] = RELEASED "known.txt";

Test(released, reports_are_read_back_whole) {
  for (size_t i = 0; i < G_N_ELEMENTS(REPORTS); i++) {
    g_autofree char *path = g_strconcat("../", REPORTS[i], nullptr), *text = corpus_text(path);
    g_auto(outcome) o = VJPCHECK("report", REPORTS[i], "--json", "-");
    g_autoptr(cJSON) before = cJSON_Parse(text), after = cJSON_Parse(o.out);
    cr_assert_eq(o.code, VERDICT_FAIL, "%s", o.err);
    for (const char *const *key = (const char *[]){"cases", "suites", "verdict", "seconds", nullptr}; *key;
         key++)
      cr_assert(cJSON_Compare(json_at(before, *key), json_at(after, *key), true), "%s: %s", REPORTS[i], *key);
  }
}

Test(released, a_report_is_a_baseline_and_a_list_of_known_failures_holds) {
  const char *run = scratch_file("run.json", nullptr);
  g_auto(outcome) now =
      VJPCHECK("check", "corpus/right/softmax.mlir", "corpus/wrong/embedding_overwrite.mlir",
               "corpus/wrong/transposed_step.mlir", "missing.mlir", "--json", run);
  g_auto(outcome) compared = VJPCHECK("report", run, "--baseline", REPORTS[0]);
  g_auto(outcome) listed = VJPCHECK("report", run, "--known", KNOWN, "--strict");
  cr_assert(now.code == VERDICT_FAIL && compared.code == VERDICT_PASS && listed.code == VERDICT_PASS);
  assert_contains(compared.out, "; 3 still failing (");
  assert_contains(listed.out, "; 3 known to fail (");
}

static void assert_replays(const char *path, const char *option, const char *source, int code) {
  g_auto(outcome) o = VJPCHECK("replay", path, option, source);
  cr_assert(o.code == code && !strstr(o.out, "no longer fit"), "%s: %s%s", path, o.out, o.err);
}

Test(released, saved_cases_replay_with_their_values) {
  const char *const cases[][2] = {{RELEASED "bridge-case.json", "second_consumer_overwrites"},
                                  {RELEASED "kernel-case.json", "one_percent"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_unsetenv("PLANTED");
    assert_replays(cases[i][0], "--plugin", built("libplanted.so"), VERDICT_PASS);
    g_setenv("PLANTED", cases[i][1], TRUE);
    assert_replays(cases[i][0], "--plugin", built("libplanted.so"), VERDICT_FAIL);
  }
}

/* That release saved the choice 1.0 as 1. */
Test(released, a_saved_choice_is_found_by_its_value) {
  g_auto(outcome) o = VJPCHECK("replay", RELEASED "emitter-case.json");
  cr_assert_eq(o.code, VERDICT_FAIL, "%s", o.out);
  assert_contains(o.out, "scale=1.0");
}
