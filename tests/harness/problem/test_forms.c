/* Saved values, and functions that return a value and its gradient. */
#include "tests/helpers.h"

Test(forms, a_forward_may_save_values_for_its_backward) {
  const char *text = "func.func @forward(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) { %e = "
                     "stablehlo.exponential %x : tensor<3xf32>\n"
                     "return %e, %e : tensor<3xf32>, tensor<3xf32> }\nfunc.func @backward(%e: tensor<3xf32>, "
                     "%dy: tensor<3xf32>) -> tensor<3xf32> {\n"
                     "%dx = stablehlo.multiply %e, %dy : tensor<3xf32>\n return %dx : tensor<3xf32> }";
  g_autoptr(case_result) unsaid = check_text(text, nullptr),
                         said = check_text(text, &(check_options){1, .saved = 1});
  assert_contains(summary_of(unsaid), "--saved");
  cr_assert(unsaid->verdict == VERDICT_ERROR && said->verdict == VERDICT_PASS);
}

Test(forms, value_and_gradient_forgives_no_scale) {
  g_autofree char *text = corpus_text("right/least_squares.mlir"),
                  *halved = replace_once(text, "dot_general %dfit", "dot_general %r");
  g_autoptr(case_result) result = check_text(halved, nullptr);
  cr_assert_eq(result->verdict, VERDICT_FAIL);
  cr_assert_str_eq(words_of(result->gradients[0].looks_like), "scaled by 0.5");
}

Test(forms, a_gradient_that_could_be_of_two_arguments_is_an_error_until_wrt_says) {
  const char *text = "func.func @f(%a: tensor<3xf32>, %b: tensor<3xf32>) -> (tensor<f32>, tensor<3xf32>) { "
                     "%n = stablehlo.negate %a : tensor<3xf32>\n"
                     "%l = stablehlo.dot %n, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>\n return %l, "
                     "%n : tensor<f32>, tensor<3xf32> }";
  g_autoptr(case_result) unsaid = check_text(text, nullptr),
                         of_b = check_text(text, &(check_options){1, .wrt = (char *[]){"b", nullptr}});
  g_autoptr(case_result) of_a = check_text(text, &(check_options){1, .wrt = (char *[]){"0", nullptr}});
  assert_contains(summary_of(unsaid), "--wrt");
  cr_assert(unsaid->verdict == VERDICT_ERROR && of_b->verdict == VERDICT_PASS &&
            of_a->verdict == VERDICT_FAIL);
}

Test(forms, the_gradient_of_a_squared_distance_is_not_failed_as_an_update) {
  const char *text =
      "func.func @main(%w: tensor<4xf32>, %t: tensor<4xf32>) -> (tensor<f32>, tensor<4xf32>) {\n%g = "
      "stablehlo.subtract %w, %t : tensor<4xf32>\n"
      "%s = stablehlo.dot %g, %g : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>\n%h = stablehlo.constant "
      "dense<0.5> : tensor<f32>\n"
      "%loss = stablehlo.multiply %s, %h : tensor<f32>\nreturn %loss, %g : tensor<f32>, tensor<4xf32> }";
  g_autoptr(case_result) unsaid = check_text(text, nullptr),
                         said = check_text(text, &(check_options){.wrt = (char *[]){"w", nullptr}});
  assert_contains(summary_of(unsaid), "--wrt");
  cr_assert(unsaid->verdict == VERDICT_ERROR && said->verdict == VERDICT_PASS);
}

/* The result is %b plus something, but it is the gradient of %a. The other gradient is wrong. */
Test(forms, a_gradient_that_looks_like_an_update_is_told_by_its_value) {
  g_autoptr(GString) text = g_string_new(
      "func.func @main(%a: $T, %b: $T) -> (tensor<f32>, $T, $T) {\n%s = stablehlo.sine %a : $T\n"
      "%c = stablehlo.cosine %a : $T\n%u = stablehlo.add %b, %s : $T\n"
      "%loss = stablehlo.dot %a, %u : ($T, $T) -> tensor<f32>\n%ac = stablehlo.multiply %a, %c : $T\n"
      "%da = stablehlo.add %u, %ac : $T\n%db = stablehlo.multiply %c, %s : $T\n"
      "return %loss, %da, %db : tensor<f32>, $T, $T }");
  g_string_replace(text, "$T", "tensor<4xf32>", 0);
  g_autoptr(case_result) result = check_text(text->str, nullptr);
  cr_assert_eq(result->gradient_count, 2, "%s", summary_of(result));
  cr_assert(result->gradients[0].verdict == VERDICT_PASS && result->gradients[1].verdict == VERDICT_FAIL);
}

static void assert_form(const char *pattern, const char *right, const char *wrong) {
  for (int is_wrong = 0; is_wrong < 2; is_wrong++) {
    g_autoptr(GString) text = g_string_new(pattern);
    g_string_replace(text, "$OP", is_wrong ? wrong : right, 0);
    g_string_replace(text, "$T", "tensor<4xf32>", 0);
    g_autoptr(case_result) result = check_text(text->str, nullptr);
    cr_assert_eq(result->verdict, is_wrong ? VERDICT_FAIL : VERDICT_PASS, "%s", summary_of(result));
  }
}

/* Its gradient is its cotangent plus something, as an update would be. */
Test(forms, one_function_may_hold_a_forward_and_its_backward) {
  assert_form(
      "func.func @main(%x: $T, %dy: $T) -> ($T, $T) {\n%s = stablehlo.sine %x : $T\n"
      "%y = stablehlo.add %x, %s : $T\n%c = stablehlo.$OP %x : $T\n%p = stablehlo.multiply %dy, %c : $T\n"
      "%dx = stablehlo.add %dy, %p : $T\nreturn %y, %dx : $T, $T }",
      "cosine", "tanh");
}

Test(forms, the_backward_of_a_scalar_needs_no_cotangent) {
  assert_form(
      "func.func @forward(%x: $T) -> tensor<f32> {\n%y = stablehlo.dot %x, %x : ($T, $T) -> tensor<f32>\n"
      "return %y : tensor<f32> }\nfunc.func @backward(%x: $T) -> $T {\n"
      "%dx = stablehlo.$OP %x, %x : $T\nreturn %dx : $T }",
      "add", "multiply");
}
