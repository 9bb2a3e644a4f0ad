/* A failure can be acted on: each option that it names makes the check pass, and its point can be replayed.
 */
#include "tests/pairs.h"

static void assert_hint(const char *text, const char *option, const char *word) {
  const char *path = scratch_file("pair.mlir", text);
  g_auto(outcome) failed = VJPCHECK("check", path, "--wrt", "0"),
                  accepted = VJPCHECK("check", path, "--wrt", "0", option, word);
  g_autofree char *named = g_strjoin(" ", option, g_str_equal(option, "--rtol") ? nullptr : word, nullptr);
  cr_assert(failed.code == VERDICT_FAIL && accepted.code == VERDICT_PASS, "%s%s", failed.out, accepted.out);
  assert_contains(failed.out, named);
}

Test(hints, a_fault_that_may_be_meant_names_its_option) {
  g_autofree char *stopped = pair_text("6xf32", "%s = sine %x; %y = add %x, %s;", "%y = convert %dy;");
  g_autofree char *rounded = pair_text("6xf32", "%y = round_nearest_even %x;", "%y = convert %dy;");
  g_autofree char *close =
      pair_text("6xf32", "%y = convert %x;", CONSTANT("c", "1.0002") "%y = multiply %dy, %c;");
  assert_hint(stopped, "--stop-gradient", "%s");
  assert_hint(rounded, "--straight-through", nullptr);
  assert_hint(close, "--rtol", "0.001");
}

Test(hints, a_fault_at_repeated_indices_says_so) {
  g_autofree char *text = corpus_text("wrong/embedding_overwrite.mlir");
  assert_hint(text, "--unique", "1");
}

#define SQUARE_BY_QUOTIENT "%s = multiply %x, %x; %q = divide %s, %x; %t = add %q, %q; %y = multiply %t, %dy;"

Test(hints, a_fault_at_a_special_point_gives_its_inputs_and_its_line) {
  g_autofree char *text = pair_text("6xf32", "%y = multiply %x, %x;", SQUARE_BY_QUOTIENT);
  assert_hint(text, "--no-edges", nullptr);
  g_autoptr(case_result) result = check_text(text, nullptr);
  cr_assert(result->gradients[0].input_count == 2 && result->gradients[0].inputs[0].value == 0);
  cr_assert_eq(result->faults[0].lines[0].number, line_of(text, "%q = "));
}

Test(hints, an_argument_goes_by_its_location) {
  g_autofree char *plain = pair_text("6xf32", "%y = negate %x;", "%y = convert %dy;");
  g_autofree char *text =
      replace_once(plain, "@forward(%x: tensor<6xf32>", "@forward(%x: tensor<6xf32> loc(\"params['bias']\")");
  g_autoptr(case_result) result = check_text(text, nullptr);
  cr_assert_str_eq(result->gradients[0].input, "params['bias']");
}

Test(hints, a_saved_point_is_visited_by_replay) {
  g_autofree char *wrong = pair_text("1xf64", "%y = negate %x;", "%y = convert %dy;");
  const char *path = scratch_file("pair.mlir", wrong), *folder = scratch_file("cases", nullptr);
  g_auto(outcome) saved = VJPCHECK("check", path, "--corpus", folder, "--json", "-"),
                  again = VJPCHECK("replay", folder);
  cr_assert(saved.code == VERDICT_FAIL && again.code == VERDICT_FAIL, "%s", again.out);
  g_autoptr(cJSON) report = cJSON_Parse(saved.out);
  cr_assert_float_eq(json_path(report, "cases.0.gradients.0.mismatch.emitted")->valuedouble,
                     json_path(report, "cases.0.gradients.0.mismatch.inputs.1.value")->valuedouble, 0);
  g_autofree char *right = pair_text("1xf64", "%y = negate %x;", "%y = negate %dy;"),
                  *wider = pair_text("2xf64", "%y = negate %x;", "%y = negate %dy;");
  scratch_file("pair.mlir", right);
  g_auto(outcome) mended = VJPCHECK("replay", folder);
  scratch_file("pair.mlir", wider);
  g_auto(outcome) stale = VJPCHECK("replay", folder);
  cr_assert(mended.code == VERDICT_PASS && stale.code == VERDICT_INCONCLUSIVE, "%s%s", mended.out, stale.out);
  assert_contains(stale.out, "the saved point cannot be used");
}
