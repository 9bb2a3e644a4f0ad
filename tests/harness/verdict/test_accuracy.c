/* Backwards that are right over the reals, run in their declared types. */
#include "tests/pairs.h"

static const check_options ACCURATELY = {1, .accuracy = true};

static void assert_loses(const char *text, const char *marker, const char *words) {
  g_autoptr(case_result) plain = check_text(text, nullptr), result = check_text(text, &ACCURATELY);
  cr_assert_eq(plain->verdict, VERDICT_PASS, "%s", summary_of(plain));
  cr_assert_eq(result->verdict, VERDICT_FAIL, "%s", summary_of(result));
  assert_contains(words_of(result->gradients->looks_like), words);
  cr_assert_eq(result->faults->line_count, 1);
  cr_assert_eq(result->faults->lines->number, line_of(text, marker));
}

static void assert_keeps(const char *text) {
  g_autoptr(case_result) result = check_text(text, &ACCURATELY);
  cr_assert_eq(result->verdict, VERDICT_PASS, "%s", summary_of(result));
}

/* The gradient of a table, whose rows are added up in the type `sum`. */
static char *embedding(const char *sum) {
  return g_strdup_printf(
      "func.func @forward(%%t: tensor<2xbf16>, %%i: tensor<3000x1xi32>) -> tensor<3000xbf16> {\n"
      "%%y = \"stablehlo.gather\"(%%t, %%i) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = "
      "[0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>}> : (tensor<2xbf16>, "
      "tensor<3000x1xi32>) -> tensor<3000xbf16>\n"
      "return %%y : tensor<3000xbf16>\n}\n"
      "func.func @backward(%%t: tensor<2xbf16>, %%i: tensor<3000x1xi32>, %%dy: tensor<3000xbf16>) -> "
      "tensor<2xbf16> {\n"
      "%%zero = stablehlo.constant dense<0.0> : tensor<2x%s>\n"
      "%%rows = stablehlo.convert %%dy : (tensor<3000xbf16>) -> tensor<3000x%s>\n"
      "%%sums = \"stablehlo.scatter\"(%%zero, %%i, %%rows) <{scatter_dimension_numbers = "
      "#stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = "
      "1>}> ({\n"
      "^bb0(%%a: tensor<%s>, %%b: tensor<%s>):\n%%c = stablehlo.add %%a, %%b : tensor<%s>\nstablehlo.return "
      "%%c : tensor<%s>\n"
      "}) : (tensor<2x%s>, tensor<3000x1xi32>, tensor<3000x%s>) -> tensor<2x%s>\n"
      "%%dt = stablehlo.convert %%sums : (tensor<2x%s>) -> tensor<2xbf16>\nreturn %%dt : tensor<2xbf16>\n}",
      sum, sum, sum, sum, sum, sum, sum, sum, sum, sum);
}

Test(accuracy, a_sum_that_stalls_is_named) {
  g_autofree char *narrow = embedding("bf16"), *wide = embedding("f32");
  assert_loses(narrow, "%sums =", "of its size in the declared types");
  assert_keeps(wide);
}

#define SQUARE "%y = multiply %x, %x;"

Test(accuracy, a_difference_that_cancels_at_a_large_mean_is_named) {
  /* (x + 1)^2 - x^2 - 1 is 2 x. */
  g_autofree char *cancelling =
      pair_text("16xf16", SQUARE,
                CONSTANT("one", "1.0") "%u = add %x, %one; %uu = multiply %u, %u; %xx = multiply %x, %x; %d "
                                       "= subtract %uu, %xx; %s = subtract %d, %one; %y = multiply %s, %dy;");
  g_autofree char *plain = pair_text("16xf16", SQUARE, "%s = add %x, %x; %y = multiply %s, %dy;");
  assert_loses(cancelling, "%d =", "of its size in the declared types");
  assert_keeps(plain);
}

Test(accuracy, what_any_code_loses_in_a_tail_is_no_fault) {
  static const char *const types[] = {"64xf32", "64xbf16", "64xf16"};
  for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
    assert_verdict_with(
        ACCURATELY, VERDICT_PASS, types[i], "%y = tanh %x;",
        CONSTANT(
            "one",
            "1.0") "%t = tanh %x; %tt = multiply %t, %t; %s = subtract %one, %tt; %y = multiply %s, %dy;");
}
