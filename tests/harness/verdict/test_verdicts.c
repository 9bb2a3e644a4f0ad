/* Tolerances, ties, zeros and loops, on small pairs. */
#include "tests/pairs.h"

Test(check, a_constant_may_be_off_by_its_rounding_or_a_few_dozen_ulps_of_f32) {
  const char *third = CONSTANT("c", "3.0") "%y = divide %x, %c;";
  assert_verdict(VERDICT_PASS, "8xf32", third, CONSTANT("c", "0.333333343") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_PASS, "8xf32", third, CONSTANT("c", "0.333333") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_FAIL, "8xf32", third, CONSTANT("c", "0.33333") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_PASS, "8xbf16", third, CONSTANT("c", "0.334") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_FAIL, "8xbf16", third, CONSTANT("c", "0.34") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_FAIL, "8xf64", third, CONSTANT("c", "0.333333333") "%y = multiply %dy, %c;");
}

Test(check, there_is_no_absolute_tolerance) {
  const char *tiny = CONSTANT("c", "1.0e-30") "%y = multiply %x, %c;";
  assert_verdict(VERDICT_PASS, "8xf32", tiny, CONSTANT("c", "1.0e-30") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_FAIL, "8xf32", tiny, CONSTANT("c", "-1.0e-30") "%y = multiply %dy, %c;");
  /* Nor is one element lost beside the others. */
  assert_verdict(VERDICT_FAIL, "3xf64", CONSTANT("c", "[1.0, 1.0e-25, 1.0]") "%y = multiply %x, %c;",
                 CONSTANT("c", "[1.0, 2.0e-25, 1.0]") "%y = multiply %dy, %c;");
}

#define ROOT_OR_X CONSTANT("z", "0.0") "%p = compare GT, %x, %z$? %r = sqrt %x;"

Test(check, nan_from_a_branch_not_taken_never_passes) {
  const char *forward = ROOT_OR_X "%y = select %p, %r, %x$!";
  assert_verdict(VERDICT_PASS, "9xf32", forward,
                 ROOT_OR_X "%t = add %r, %r; %q = divide %dy, %t; %y = select %p, %q, %dy$!");
  assert_verdict(VERDICT_FAIL, "9xf32", forward,
                 ROOT_OR_X "%t = add %r, %r; %m = select %p, %dy, %z$! %q = divide %m, %t; %o = select %p, "
                           "%z, %dy$! %y = add %q, %o;");
}

/* 1 + exp(9 x) is exactly 1 below x = -4.1, though it still has a slope. The reference keeps that, and this
 * backward drops it. */
Test(check, a_tie_made_by_saturation_is_no_fault) {
  const char *forward = CONSTANT("one", "1.0") CONSTANT(
      "k", "9.0") "%a = multiply %x, %k; %e = exponential %a; %s = add %e, %one; %y = maximum %one, %s;";
  const char *backward = CONSTANT("one", "1.0") CONSTANT("k", "9.0")
      CONSTANT("z", "0.0") "%a = multiply %x, %k; %e = exponential %a; %s = add %e, %one;"
                           "%p = compare GT, %s, %one$? %d = multiply %e, %k; %g = multiply %d, %dy; %y = "
                           "select %p, %g, %z$!";
  assert_verdict(VERDICT_PASS, "2xf64", forward, backward);
}

Test(check, a_gradient_that_is_zero_everywhere_passes) {
  assert_verdict(VERDICT_PASS, "4xf32", "%y = floor %x;", CONSTANT("y", "0.0"));
  assert_verdict(VERDICT_PASS, "0x4xf32", "%y = sine %x;", "%y = negate %dy;");
  assert_verdict(VERDICT_FAIL, "4xf32", "%y = floor %x;", "%y = negate %dy;");
}

Test(check, a_function_that_is_saturated_by_a_constant_hides_nothing) {
  assert_verdict(VERDICT_PASS, "8xf32",
                 CONSTANT("c", "100.0") "%one = divide %x, %x; %s = multiply %one, %c; %y = tanh %s;",
                 CONSTANT("y", "0.0"));
}

Test(check, a_deliberate_stop_gradient) {
  const char *forward = "%s = sine %x; %y = multiply %x, %s;",
             *backward = "%s = sine %x; %y = multiply %dy, %s;";
  assert_verdict(VERDICT_FAIL, "4xf32", forward, backward);
  assert_verdict_with((check_options){.stops = (char *[]){"%s", nullptr}}, VERDICT_PASS, "4xf32", forward,
                      backward);
}

/* Doubles x until it passes 10; the gradient is the factor. */
static const char LOOP[] =
    "func.func private @grow(%x: tensor<f32>, %g: tensor<f32>) -> (tensor<f32>, tensor<f32>) {\n"
    "%ten = stablehlo.constant dense<10.0> : tensor<f32>\n"
    "%r:2 = stablehlo.while(%a = %x, %b = %g) : tensor<f32>, tensor<f32>\n"
    "cond { %s = stablehlo.abs %a : tensor<f32>\n %c = stablehlo.compare LT, %s, %ten : (tensor<f32>, "
    "tensor<f32>) -> tensor<i1>\n stablehlo.return %c : tensor<i1> }\n"
    "do { %a2 = stablehlo.add %a, %a : tensor<f32>\n %b2 = stablehlo.add %b, %b : tensor<f32>\n "
    "stablehlo.return %a2, %b2 : tensor<f32>, tensor<f32> }\n"
    "return %r#0, %r#1 : tensor<f32>, tensor<f32> }\n"
    "func.func @forward(%x: tensor<f32>) -> tensor<f32> { %r:2 = call @grow(%x, %x) : (tensor<f32>, "
    "tensor<f32>) -> (tensor<f32>, tensor<f32>)\n return %r#0 : tensor<f32> }\n"
    "func.func @backward(%x: tensor<f32>, %dy: tensor<f32>) -> tensor<f32> { %q:2 = call @grow(%x, %dy) : "
    "(tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)\n return %q#1 : tensor<f32> }\n";

Test(check, a_loop_is_unrolled_for_the_count_at_each_point) {
  g_autofree char *wrong = replace_once(LOOP, "stablehlo.add %b, %b", "stablehlo.add %b, %g");
  g_autoptr(case_result) right = check_text(LOOP, nullptr), faulty = check_text(wrong, nullptr);
  cr_assert(right->verdict == VERDICT_PASS && right->points > 12 && faulty->verdict == VERDICT_FAIL);
  g_autoptr(program) forward = parse_or_fail(LOOP);
  g_autoptr(GString) text = g_string_new(nullptr);
  g_autoptr(GError) error = nullptr;
  cr_assert_null(emit_backward(forward, &(check_options){.seed = 1}, text, &error));
  assert_contains(error->message, "test.mlir:3: this loop's count depends on the data");
}
