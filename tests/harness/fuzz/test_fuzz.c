/* fuzz and replay, run as a user runs them. */
#include "tests/helpers.h"

#include <signal.h>

#define PLANTED "--plugin", built("libplanted.so")

Test(fuzz, every_planted_fault_is_found) {
  g_autofree char *text = nullptr;
  cr_assert(g_file_get_contents(SOURCE_ROOT "/tests/planted/faults.txt", &text, nullptr, nullptr));
  g_auto(GStrv) words = g_strsplit_set(g_strchomp(text), " \n", -1);
  cr_assert_geq(g_strv_length(words), 60);
  for (char **row = words; *row; row += 2) {
    g_setenv("PLANTED", row[0], TRUE);
    g_auto(outcome) o = VJPCHECK("fuzz", row[1], PLANTED, "--edges", "--cases", "18");
    cr_assert_eq(o.code, 1, "%s: %s%s", row[0], o.out, o.err);
  }
}

Test(fuzz, right_lowerings_pass) {
  g_auto(outcome) planted = VJPCHECK("fuzz", PLANTED, "--edges", "--cases", "20");
  g_auto(outcome) example = VJPCHECK("fuzz", "--plugin", built("libexample.so"), "--cases", "10");
  g_auto(outcome) emitter = VJPCHECK("fuzz", "--emitter", "python3 examples/emitter.py", "--cases", "10");
  cr_assert_eq(planted.code + example.code + emitter.code, 0, "%s%s%s", planted.out, example.out,
               emitter.out);
}

Test(fuzz, a_failure_is_shrunk_saved_and_replayed_against_the_current_lowering) {
  const char *corpus = scratch_file("cases", nullptr);
  g_setenv("PLANTED", "heads_summed_as_tiled", TRUE);
  g_auto(outcome) found = VJPCHECK("fuzz", "heads", PLANTED, "--cases", "30", "--corpus", corpus);
  assert_contains(found.out, "smallest: {\"keys\":2,\"each\":2}");
  assert_contains(found.out, "\"data\":[0,");
  g_auto(outcome) still = VJPCHECK("replay", corpus);
  assert_contains(still.out, "0 passed, 1 failed");
  g_unsetenv("PLANTED");
  g_auto(outcome) fixed = VJPCHECK("replay", corpus);
  cr_assert_eq(fixed.code, 0, "%s", fixed.out);
}

Test(fuzz, a_claimed_built_in_must_match_its_definition) {
  g_autofree char *right = corpus_text("../examples/emitter.py");
  g_autofree char *shifted = replace_once(right, "dense<0.0> : {t}", "dense<0.5> : {t}");
  g_autofree char *command = g_strconcat("python3 ", scratch_file("emitter.py", shifted), nullptr);
  g_auto(outcome) o = VJPCHECK("fuzz", "relu", "--emitter", command, "--cases", "1");
  assert_contains(o.out, "differs from its definition");
}

Test(fuzz, an_emitter_that_misbehaves_is_a_finding_and_leaves_no_process) {
  const char *const ways[][2] = {{"exit 3", "crashes with exit code 3"},
                                 {"sleep 60", "hangs"},
                                 {"echo what", "not a JSON object"},
                                 {"echo {}", "neither"}};
  const char *pids = scratch_file("pids", nullptr);
  for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
    g_autofree char *command =
        g_strdup_printf("setsid sleep 60 & echo $! > %s; echo '{\"protocol\": 1, \"ops\": "
                        "{\"f\": {\"on\": {\"choices\": [true, false]}}}}'; "
                        "while read -r line; do %s; done",
                        pids, ways[i][0]);
    g_auto(outcome) o =
        VJPCHECK("fuzz", "--emitter", command, "--cases", "2", "--timeout", "0.4", "--json", "-");
    cr_assert_eq(o.code, 1, "%s", o.err);
    assert_contains(o.out, ways[i][1]);
    assert_contains(o.out, "case_0001");
    assert_contains(o.out, "\"params\":{\"on\":false}");
    g_autofree char *pid = nullptr;
    cr_assert(g_file_get_contents(pids, &pid, nullptr, nullptr));
    cr_assert_eq(kill((pid_t)g_ascii_strtoll(pid, nullptr, 10), 0), -1);
  }
}

static void add_cases(GHashTable *into, const char *shard) {
  g_auto(outcome) o = VJPCHECK("fuzz", "pool", PLANTED, "--cases", "30", "--shard", shard, "--json", "-");
  g_autoptr(cJSON) report = cJSON_Parse(o.out);
  cJSON *item = nullptr;
  cJSON_ArrayForEach (item, cJSON_GetObjectItem(report, "cases")) {
    cJSON_DeleteItemFromObject(item, "seconds");
    g_hash_table_add(into, cJSON_PrintUnformatted(item));
  }
}

Test(fuzz, shards_together_equal_the_whole) {
  g_setenv("PLANTED", "winner_credited_once", TRUE);
  g_autoptr(GHashTable) cases = g_hash_table_new_full(g_str_hash, g_str_equal, cJSON_free, nullptr);
  add_cases(cases, "1/2");
  cr_assert_eq(g_hash_table_size(cases), 15);
  add_cases(cases, "2/2");
  cr_assert_eq(g_hash_table_size(cases), 30);
  add_cases(cases, "1/1");
  cr_assert_eq(g_hash_table_size(cases), 30);
}

Test(fuzz, sigterm_still_writes_the_report) {
  const char *command =
      "echo '{\"protocol\": 1, \"ops\": {\"f\": {}}}'; read -r a; echo {}; read -r b; kill $PPID; sleep 60";
  g_auto(outcome) o = VJPCHECK("fuzz", "--emitter", command, "--time", "600", "--json", "-");
  cr_assert_eq(o.code, 1);
  assert_contains(o.out, "case_0000");
}

Test(fuzz, an_error_of_the_whole_run_reaches_the_reports) {
  g_autofree char *empty = g_path_get_dirname(scratch_file("empty/readme.txt", ""));
  g_auto(outcome) o = VJPCHECK("replay", empty, "--junit", "-");
  cr_assert_eq(o.code, 2);
  assert_contains(o.out, "holds no saved case");
}

Test(fuzz, bad_input_is_an_error) {
  const char *const bad[][3] = {{"fuzz", "--shard", "3/2"},        {"fuzz", "--cases", "0"},
                                {"fuzz", "--time", "nan"},         {"fuzz", "relu", "nothing"},
                                {"fuzz", "--emitter", "true"},     {"fuzz", "--emitter", "echo {}"},
                                {"fuzz", "--plugin", "Makefile"},  {"replay", "Makefile", "missing.json"},
                                {"replay", "examples", "examples"}};
  for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
    g_auto(outcome) o = VJPCHECK(bad[i][0], bad[i][1], bad[i][2]);
    cr_assert_eq(o.code, 2, "%s %s: %s%s", bad[i][1], bad[i][2], o.out, o.err);
  }
}

/* It keeps the requests, and crashes at the last choice. */
Test(fuzz, choices_arrive_and_are_saved_as_they_were_declared) {
  const char *asked = scratch_file("asked", nullptr), *corpus = scratch_file("cases", nullptr);
  g_autofree char *command = g_strdup_printf(
      "echo '{\"protocol\": 1, \"ops\": {\"f\": {\"k\": {\"choices\": [[2.0, 0.30000000000000004], 1.0, "
      "1000000000000000, 9007199254740993]}}}}'; while read -r line; do echo \"$line\" >> %s; "
      "case $line in *993*) exit 3;; esac; echo '{\"skip\": \"no\"}'; done",
      asked);
  g_auto(outcome) o = VJPCHECK("fuzz", "--emitter", command, "--cases", "40", "--corpus", corpus);
  g_autofree char *requests = nullptr;
  cr_assert(g_file_get_contents(asked, &requests, nullptr, nullptr));
  assert_contains(requests, "{\"k\":1.0}");
  assert_contains(requests, "{\"k\":1000000000000000}");
  assert_contains(requests, "{\"k\":[2.0,0.30000000000000004]}");
  g_auto(outcome) again = VJPCHECK("replay", corpus);
  cr_assert_eq(again.code, VERDICT_FAIL, "%s", again.out);
  assert_contains(again.out, "k=9007199254740993");
}

Test(fuzz, failures_are_grouped_by_what_went_wrong_and_not_by_their_words) {
  const char *command =
      "echo '{\"protocol\": 1, \"ops\": {\"f\": {\"n\": {\"min\": 0, \"max\": 3}}}}'; read -r line; "
      "case $line in *'\"n\":0'*) echo what;; *) echo \"failed as $$\" >&2; exit 3;; esac";
  g_auto(outcome) o = VJPCHECK("fuzz", "--emitter", command, "--cases", "12");
  g_auto(GStrv) groups = g_strsplit(o.out, "smallest: ", -1);
  cr_assert_eq(g_strv_length(groups), 3, "%s", o.out);
}

Test(fuzz, what_a_python_lowering_starts_may_print_and_read) {
  const char *script = scratch_file(
      "emitter.py",
      "import os, sys\nsys.path.insert(0, 'scripts')\nsys.dont_write_bytecode = True\nimport vjpcheck\n"
      "emitter = vjpcheck.Emitter()\n@emitter.op(n=range(1, 3))\ndef f(n):\n"
      "    os.system('echo compiling; cat')\n"
      "    return tuple(open(f'corpus/right/relu6.{half}.mlir').read() for half in ('fwd', 'bwd'))\n"
      "emitter.serve()\n");
  g_autofree char *command = g_strconcat("python3 ", script, nullptr);
  g_auto(outcome) o = VJPCHECK("fuzz", "--emitter", command, "--cases", "3");
  cr_assert_eq(o.code, VERDICT_PASS, "%s%s", o.out, o.err);
}
