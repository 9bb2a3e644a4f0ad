/* The command line: exit codes, paths, files as people save them, `run` and `emit`. */
#include "tests/helpers.h"

#include "harness/formats/npy/npy.h"

#include <unistd.h>

#define assert_exit(expected, ...)                                                                           \
  do {                                                                                                       \
    g_auto(outcome) o = VJPCHECK(__VA_ARGS__);                                                               \
    cr_assert_eq(o.code, expected, "%s%s", o.out, o.err);                                                    \
  } while (0)

static void assert_error(outcome o, const char *message) {
  cr_assert_eq(o.code, 2, "%s%s", o.out, o.err);
  cr_assert(strstr(o.out, message) || strstr(o.err, message), "no '%s' in: %s%s", message, o.out, o.err);
  outcome_clear(&o);
}

Test(commands, a_run_goes_on_after_a_bad_case_and_a_failure_decides_it) {
  const char *junk = scratch_file("junk.mlir", "hello");
  assert_exit(0, "check", "corpus/right");
  assert_exit(2, "check", junk, "corpus/right");
  assert_exit(1, "check", junk, "corpus/wrong", "corpus/right");
  g_auto(outcome) wrong = VJPCHECK("check", "corpus/wrong");
  assert_contains(wrong.out, "0 passed");
}

Test(commands, checking_nothing_is_an_error) {
  g_autofree char *folder = g_path_get_dirname(scratch_file("empty/readme.txt", "")),
                  *forward = corpus_text("right/relu6.fwd.mlir");
  assert_error(VJPCHECK("check", folder), "holds no");
  assert_error(VJPCHECK("check", scratch_file("alone.mlir", forward)), "there is no backward to check");
  assert_error(VJPCHECK("check", scratch_file("alone.fwd.mlir", forward)), "alone.bwd.mlir");
  assert_error(VJPCHECK("check", scratch_file("blank.mlir", "")), "no public function");
  assert_error(VJPCHECK("check", "corpus/right/softmax.mlir", "--skip", "z"), "no gradient to check");
  assert_error(VJPCHECK("check"), "a file or a folder is needed");
  assert_error(VJPCHECK("bridges", "--cases", "0"), "--cases");
  assert_error(VJPCHECK("bridges", "tanh"), "no bridge tanh");
}

Test(commands, bad_options_name_their_cause) {
  assert_error(VJPCHECK("verify"), "no command verify");
  assert_error(VJPCHECK("check", "corpus/right", "--seed", "-1"), "--seed");
  assert_error(VJPCHECK("check", "corpus/right", "--memory", "lots"), "--memory");
  assert_error(VJPCHECK("check", "corpus/right", "--oracle", "guess"), "--oracle");
  assert_error(VJPCHECK("check", "corpus/right/softmax.mlir", "--range", "z=2:1"), "--range");
  assert_error(VJPCHECK("check", "corpus/right/softmax.mlir", "--wrt", "w"), "no argument w");
  assert_error(VJPCHECK("check", scratch_file("packed.mlir", "ML\xEFR\x01")), "MLIR bytecode");
}

Test(commands, either_half_of_a_pair_names_it) {
  assert_exit(0, "check", "corpus/right/relu6.bwd.mlir");
  assert_exit(0, "check", "corpus/right/relu6.fwd.mlir", "--backward", "corpus/right/relu6.bwd.mlir");
  g_auto(outcome) both = VJPCHECK("check", "corpus/right/relu6.fwd.mlir", "./corpus/right/relu6.bwd.mlir");
  assert_contains(both.out, "1 passed");
}

static cJSON *cases_without_times(const char *jobs) {
  g_auto(outcome) o = VJPCHECK("bridges", "mlp", "conv", "--cases", "150", "--jobs", jobs, "--json", "-");
  g_autoptr(cJSON) report = cJSON_Parse(o.out);
  cJSON *cases = cJSON_DetachItemFromObject(report, "cases"), *c = nullptr;
  cJSON_ArrayForEach (c, cases) cJSON_DeleteItemFromObject(c, "seconds");
  return cases;
}

Test(commands, one_seed_gives_the_same_cases_at_any_thread_count) {
  g_autoptr(cJSON) one = cases_without_times("1"), three = cases_without_times("3");
  cr_assert(cJSON_GetArraySize(one) == 300 && cJSON_Compare(one, three, true));
}

Test(commands, emit_writes_a_backward_that_check_accepts) {
  const char *backward = scratch_file("out/backward.mlir", nullptr);
  assert_exit(0, "emit", "corpus/right/relu6.fwd.mlir", "-o", backward);
  assert_exit(0, "check", "corpus/right/relu6.fwd.mlir", "--backward", backward, "--edges");
}

Test(commands, emit_writes_nothing_that_it_cannot_confirm) {
  const char *nowhere = scratch_file(
      "nan.mlir",
      "func.func @f(%x: tensor<f32>) -> tensor<f32> { %e = stablehlo.exponential %x : tensor<f32>\n"
      "%n = stablehlo.negate %e : tensor<f32>\n %y = stablehlo.sqrt %n : tensor<f32>\n return %y : "
      "tensor<f32> }");
  assert_exit(3, "emit", nowhere, "-o", scratch_file("backward.mlir", nullptr));
  cr_assert_not(g_file_test(scratch_file("backward.mlir", nullptr), G_FILE_TEST_EXISTS));
}

Test(commands, no_command_writes_over_its_input) {
  g_autofree char *forward = corpus_text("right/relu6.fwd.mlir"), *after = nullptr;
  const char *path = scratch_file("f.mlir", forward), *link = scratch_file("link.mlir", nullptr);
  const char *report = scratch_file("run.json", nullptr);
  cr_assert_eq(symlink("f.mlir", link), 0);
  assert_error(VJPCHECK("emit", path, "-o", path), "is an input of this command");
  assert_error(VJPCHECK("emit", path, "-o", link), "is an input of this command");
  assert_error(VJPCHECK("convert", link, path), "is an input of this command");
  assert_error(VJPCHECK("emit", path, "-o", scratch_file("new/../f.mlir", nullptr)),
               "is an input of this command");
  cr_assert(g_file_get_contents(path, &after, nullptr, nullptr));
  cr_assert_str_eq(after, forward);
  assert_exit(0, "check", "corpus/right/softmax.mlir", "--json", report);
  assert_error(VJPCHECK("report", report, "--html", report), "is an input of this command");
  assert_exit(0, "report", report);
}

Test(commands, a_dangling_link_is_written_through) {
  const char *link = scratch_file("latest.json", nullptr), *cycle = scratch_file("cycle.json", nullptr);
  cr_assert(symlink("runs/1.json", link) == 0 && symlink("cycle.json", cycle) == 0);
  assert_exit(0, "check", "corpus/right/softmax.mlir", "--json", link);
  cr_assert(g_file_test(link, G_FILE_TEST_IS_SYMLINK));
  assert_exit(0, "report", scratch_file("runs/1.json", nullptr));
  assert_error(VJPCHECK("check", "corpus/right/softmax.mlir", "--json", cycle), "cannot be written");
}

static const char SQUARE[] =
    "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { %y = stablehlo.multiply %x, %x : tensor<2xf32>\n"
    "%e = stablehlo.constant dense<[0.01, 9.0]> : tensor<2xf32>\n"
    "stablehlo.custom_call @check.expect_close(%y, %e) : (tensor<2xf32>, tensor<2xf32>) -> ()\n return %y : "
    "tensor<2xf32> }";

Test(commands, run_honours_checks_and_writes_its_results) {
  tensor_type type = {F32, DIMS(2)};
  const char *square = scratch_file("square.mlir", SQUARE), *x = scratch_file("x.npy", nullptr);
  g_autofree char *input = g_strconcat("x=", x, nullptr);
  cr_assert(npy_write(x, &type, (cell[]){{.f = 0.1}, {.f = -3}}, nullptr));
  assert_exit(0, "run", square, "--input", input, "--output", scratch_file("results", nullptr));
  g_autofree cell *y = npy_read(scratch_file("results/0.npy", nullptr), &type, nullptr);
  cr_assert(y[0].f == 0.1F * 0.1F && y[1].f == 9);
  cr_assert(npy_write(x, &type, (cell[]){{.f = 0.1}, {.f = 3.0001}}, nullptr));
  assert_exit(1, "run", square, "--input", input);
  assert_error(VJPCHECK("run", square), "needs a value: give --input x=FILE");
}

static cell *read_npy(const char *dictionary, const char *data, size_t size, tensor_type type,
                      GError **error) {
  g_autoptr(GString) bytes = g_string_new_len("\x93NUMPY\1\0", 8);
  g_string_append_c(g_string_append_c(bytes, (char)strlen(dictionary)), 0);
  g_string_append_len(g_string_append(bytes, dictionary), data, (gssize)size);
  cr_assert(g_file_set_contents(scratch_file("a.npy", nullptr), bytes->str, (gssize)bytes->len, nullptr));
  return npy_read(scratch_file("a.npy", nullptr), &type, error);
}

Test(npy, either_order_and_byte_order) {
  const char *header = "{'shape': (2, 3), 'descr': '>i2', 'fortran_order': True}",
             data[] = "\0\1\0\4\0\2\0\5\0\3\xFF\xFA";
  g_autofree cell *x = read_npy(header, data, 12, (tensor_type){F32, DIMS(2, 3)}, nullptr);
  cr_assert(x[0].f == 1 && x[1].f == 2 && x[2].f == 3 && x[3].f == 4 && x[4].f == 5 && x[5].f == -6);
  g_autoptr(GError) shape = nullptr, cut = nullptr, range = nullptr;
  cr_assert_null(read_npy(header, data, 12, (tensor_type){F32, DIMS(3, 2)}, &shape));
  cr_assert_null(read_npy(header, data, 11, (tensor_type){F32, DIMS(2, 3)}, &cut));
  cr_assert_null(read_npy(header, data, 12, (tensor_type){U8, DIMS(2, 3)}, &range));
  assert_contains(shape->message, "it holds tensor<2x3xi16>, where tensor<3x2xf32> is needed");
  assert_contains(cut->message, "11 bytes of data");
  assert_contains(range->message, "element 5 is not a value of type ui8");
}

Test(commands, an_option_is_no_value_and_numbers_are_decimal) {
  assert_error(VJPCHECK("check", "corpus/right", "--json", "--html"), "--json needs a value");
  assert_error(VJPCHECK("check", "corpus/right", "--junit", "-j4"), "--junit needs a value");
  assert_error(VJPCHECK("check", "corpus/right", "--json"), "--json needs a value");
  assert_error(VJPCHECK("bridges", "relu", "--cases", "0x10"), "--cases takes a whole number");
  assert_error(VJPCHECK("bridges", "relu", "--cassette"), "--cassette");
  g_auto(outcome) o = VJPCHECK("bridges", "-j2", "relu", "--cases", "010", "--seed=3");
  assert_contains(o.out, "10 passed");
}

/* The shell starts in the scratch folder, with the program as $0. */
static outcome run_script(const char *script, const char *argument) {
  g_autofree char *folder = g_path_get_dirname(scratch_file("any", nullptr));
  g_autofree char *whole = g_strdup_printf("cd %s && PATH=$(dirname \"$0\"):$PATH && %s", folder, script);
  return run_command((const char *[]){"sh", "-c", whole, VJPCHECK_PROGRAM, argument, nullptr});
}

Test(commands, a_replay_line_replays_whatever_the_file_is_called) {
  g_autofree char *wrong = corpus_text("wrong/embedding_overwrite.mlir");
  for (const char *const *name =
           (const char *[]){"-dash.mlir", "caf\xE9.mlir", "a\033[1m\n%s'\\.mlir", "$(x) 'y'.mlir", nullptr};
       *name; name++) {
    scratch_file(*name, wrong);
    g_auto(outcome) first = run_script("vjpcheck check --seed 5 -- \"$1\"", *name);
    const char *replay = strstr(first.out, "replay: ");
    cr_assert(first.code == VERDICT_FAIL && replay, "%s%s", first.out, first.err);
    g_autofree char *line =
        g_strndup(replay + strlen("replay: "), strcspn(replay, "\n") - strlen("replay: "));
    g_auto(outcome) again = run_script(line, nullptr);
    cr_assert_eq(again.code, VERDICT_FAIL, "%s: %s%s", line, again.out, again.err);
    assert_contains(again.out, "seed 5");
  }
}

/* Opening the pipe to write to it waits until the check has come to it. */
Test(commands, an_interrupted_check_reports_what_was_done) {
  g_autofree char *right = corpus_text("right/softmax.mlir");
  scratch_file("a.mlir", right);
  for (const char *const *command = (const char *[]){"check", "mutate", nullptr}; *command; command++) {
    g_auto(outcome) o =
        run_script("rm -f b.mlir && mkfifo b.mlir && { vjpcheck $1 a.mlir b.mlir --junit run.xml & "
                   "exec 3> b.mlir; kill $!; exec 3>&-; wait $!; echo exit $?; cat run.xml; }",
                   *command);
    assert_contains(o.out, "1 passed, 0 failed, 1 inconclusive");
    assert_contains(o.out, "exit 3");
    assert_contains(o.out, "message=\"it was interrupted before its last case\"");
  }
}

/* Bit 14 of SigCgt says that SIGTERM has a handler. */
Test(commands, interrupted_bridges_are_no_pass) {
  g_auto(outcome) o =
      run_script("{ vjpcheck bridges relu --cases 2000000000 & "
                 "until grep -Eq 'SigCgt:.*[4-7c-f]...$' /proc/$!/status; do :; done; kill $!; wait $!; }",
                 nullptr);
  cr_assert_eq(o.code, VERDICT_INCONCLUSIVE, "%s%s", o.out, o.err);
  assert_contains(o.out, "it was interrupted");
}

Test(commands, the_baseline_recipe_works_from_its_first_run) {
  g_autofree char *page = corpus_text("../docs/ci.md"), *right = corpus_text("right/softmax.mlir");
  const char *start = strstr(strstr(page, "## Known failures and baselines"), "```sh\n") + strlen("```sh\n");
  g_autofree char *recipe = g_strndup(start, (size_t)(strstr(start, "```") - start));
  scratch_file("graphs/a.mlir", right);
  g_auto(outcome) first = run_script("sh -ec \"$1\" && cat gradients.xml && mv run.json main.json", recipe);
  g_auto(outcome) second = run_script("sh -ec \"$1\"", recipe);
  cr_assert(first.code == 0 && second.code == 0, "%s%s", first.err, second.err);
  assert_contains(first.out, "<testcase");
  assert_contains(second.out, "no change from the baseline");
}

Test(commands, a_report_that_cannot_be_made_still_reaches_ci) {
  g_auto(outcome) o = VJPCHECK("report", "missing.json", "--junit", "-");
  cr_assert_eq(o.code, VERDICT_ERROR);
  assert_contains(o.out, "<error type=\"error\" message=\"missing.json cannot be read");
}
