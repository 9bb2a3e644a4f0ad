/* `check` on pairs and on value-and-gradient functions: points, tolerances, edges and diagnoses. */
#include "tests/pairs.h"

#include "harness/check/emit.h"
#include "harness/check/pattern.h"

#include <math.h>

Test(check, a_constant_may_be_off_by_the_rounding_of_its_type_and_no_more) {
  const char *third = CONSTANT("c", "3.0") "%y = divide %x, %c;";
  assert_verdict(VERDICT_PASS, "8xf32", third, CONSTANT("c", "0.333333343") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_FAIL, "8xf32", third, CONSTANT("c", "0.333333") "%y = multiply %dy, %c;");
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

Test(check, the_domain_is_searched_for) {
  assert_verdict(VERDICT_PASS, "40xf32", "%y = log %x;", "%y = divide %dy, %x;");
  assert_verdict(VERDICT_FAIL, "40xf32", "%n = negate %x; %y = log %n;",
                 "%n = negate %x; %y = divide %dy, %n;");
  assert_verdict(VERDICT_INCONCLUSIVE, "40xf32", "%a = abs %x; %n = negate %a; %y = log %n;",
                 "%y = divide %dy, %x;");
  const char *far = CONSTANT("c", "5000.0") "%d = subtract %x, %c; %y = log %d;",
             *back = CONSTANT("c", "5000.0") "%d = subtract %x, %c; %y = divide %dy, %d;";
  assert_verdict(VERDICT_PASS, "40xf32", far, back);
  assert_verdict(VERDICT_FAIL, "40xf32", far, "%y = divide %dy, %x;");
  assert_verdict_with((check_options){.ranges = (char *[]){"x=0:1", NULL}}, VERDICT_INCONCLUSIVE, "40xf32",
                      far, back);
  assert_verdict_with((check_options){.ranges = (char *[]){"x=5001:5002", NULL}}, VERDICT_PASS, "40xf32", far,
                      back);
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

Test(check, far_thresholds_are_sought_in_both_graphs) {
  assert_verdict(VERDICT_FAIL, "4xf32", CONSTANT("c", "3000.0") "%y = minimum %x, %c;",
                 CONSTANT("z", "0.0") "%y = add %dy, %z;");
  assert_verdict(
      VERDICT_FAIL, "4xf32", "%y = negate %x;",
      CONSTANT("c", "900.0") "%p = compare GT, %x, %c$? %n = negate %dy; %y = select %p, %dy, %n$!");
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

Test(check, a_domain_is_where_the_gradient_is_finite_too) {
  assert_verdict(VERDICT_PASS, "40xf32",
                 CONSTANT("z", "0.0") "%r = maximum %x, %z; %q = divide %x, %r; %y = divide %x, %q;",
                 "%n = negate %dy; %y = negate %n;");
}

Test(check, a_function_that_is_saturated_by_a_constant_hides_nothing) {
  assert_verdict(VERDICT_PASS, "8xf32",
                 CONSTANT("c", "100.0") "%one = divide %x, %x; %s = multiply %one, %c; %y = tanh %s;",
                 CONSTANT("y", "0.0"));
}

Test(check, inputs_too_large_for_memory_are_refused_before_anything_is_drawn) {
  assert_verdict(VERDICT_ERROR, "200000x300000xf32", "%y = negate %x;", "%y = negate %dy;");
}

Test(check, a_deliberate_stop_gradient) {
  const char *forward = "%s = sine %x; %y = multiply %x, %s;",
             *backward = "%s = sine %x; %y = multiply %dy, %s;";
  assert_verdict(VERDICT_FAIL, "4xf32", forward, backward);
  assert_verdict_with((check_options){.stops = (char *[]){"%s", NULL}}, VERDICT_PASS, "4xf32", forward,
                      backward);
}

#define STEP_AT_0(is) CONSTANT("z", "0.0") "%p = compare " is ", %x, %z$?"

Test(edges, any_finite_choice_at_a_kink_is_right) {
  const char *relu = CONSTANT("z", "0.0") "%y = maximum %x, %z;";
  assert_edge_verdict(VERDICT_PASS, "6xf32", relu, STEP_AT_0("GT") "%y = select %p, %dy, %z$!");
  assert_edge_verdict(VERDICT_PASS, "6xf32", relu, STEP_AT_0("GE") "%y = select %p, %dy, %z$!");
  assert_verdict(VERDICT_PASS, "6xf32", "%y = abs %x;",
                 "%a = abs %x; %s = divide %x, %a; %y = multiply %dy, %s;");
  assert_edge_verdict(VERDICT_FAIL, "6xf32", "%y = abs %x;",
                      "%a = abs %x; %s = divide %x, %a; %y = multiply %dy, %s;");
}

Test(edges, a_smooth_function_of_kinked_parts_must_be_right_at_the_kink) {
  const char *identity = CONSTANT("z", "0.0") "%a = maximum %x, %z; %b = minimum %x, %z; %y = add %a, %b;";
  const char *backward = STEP_AT_0("NE") "%y = select %p, %dy, %z$!";
  assert_verdict(VERDICT_PASS, "6xf32", identity, backward);
  assert_edge_verdict(VERDICT_FAIL, "6xf32", identity, backward);
}

Test(edges, an_infinite_slope_excuses_an_infinite_gradient) {
  assert_edge_verdict(VERDICT_PASS, "6xf32", "%y = sqrt %x;",
                      "%r = sqrt %x; %t = add %r, %r; %y = divide %dy, %t;");
}

Test(edges, a_backward_may_not_overflow_where_the_gradient_fits) {
  const char *naive = CONSTANT("one", "1.0") "%e = exponential %x; %d = add %e, %one; %q = divide %e, %d; %s "
                                             "= divide %q, %d; %y = multiply %dy, %s;";
  assert_verdict(VERDICT_PASS, "6xf32", "%y = logistic %x;", naive);
  assert_edge_verdict(VERDICT_FAIL, "6xf32", "%y = logistic %x;", naive);
}

Test(edges, tied_maxima_may_share_the_cotangent_but_not_each_take_it) {
  g_auto(outcome) printed = VJPCHECK("bridges", "maxpool", "--case", "20", "--print");
  g_autoptr(case_result) doubled = check_text(printed.out, &(check_options){1, .edges = true});
  assert_contains(doubled->gradients[0].looks_like, "wrong at a tie");
  g_autoptr(program) forward = parse_or_fail(printed.out);
  g_autoptr(GString) text = g_string_new(NULL);
  g_autoptr(case_result) first_wins = emit_backward(forward, &(check_options){1, .edges = true}, text, NULL);
  cr_assert_eq(first_wins->verdict, VERDICT_PASS);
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
  g_autoptr(case_result) right = check_text(LOOP, NULL), faulty = check_text(wrong, NULL);
  cr_assert(right->verdict == VERDICT_PASS && right->points > 12 && faulty->verdict == VERDICT_FAIL);
  g_autoptr(program) forward = parse_or_fail(LOOP);
  g_autoptr(GString) text = g_string_new(NULL);
  g_autoptr(GError) error = NULL;
  cr_assert_null(emit_backward(forward, &(check_options){.seed = 1}, text, &error));
  assert_contains(error->message, "test.mlir:3: this loop's count depends on the data");
}

Test(check, a_forward_may_save_values_for_its_backward) {
  const char *text = "func.func @forward(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) { %e = "
                     "stablehlo.exponential %x : tensor<3xf32>\n"
                     "return %e, %e : tensor<3xf32>, tensor<3xf32> }\nfunc.func @backward(%e: tensor<3xf32>, "
                     "%dy: tensor<3xf32>) -> tensor<3xf32> {\n"
                     "%dx = stablehlo.multiply %e, %dy : tensor<3xf32>\n return %dx : tensor<3xf32> }";
  g_autoptr(case_result) unsaid = check_text(text, NULL),
                         said = check_text(text, &(check_options){1, .saved = 1});
  assert_contains(unsaid->message, "--saved");
  cr_assert(unsaid->verdict == VERDICT_ERROR && said->verdict == VERDICT_PASS);
}

Test(check, value_and_gradient_forgives_no_scale) {
  g_autofree char *text = corpus_text("right/least_squares.mlir"),
                  *halved = replace_once(text, "dot_general %dfit", "dot_general %r");
  g_autoptr(case_result) result = check_text(halved, NULL);
  cr_assert_eq(result->verdict, VERDICT_FAIL);
  cr_assert_str_eq(result->gradients[0].looks_like, "scaled by 0.5");
}

Test(check, a_gradient_that_could_be_of_two_arguments_is_an_error_until_wrt_says) {
  const char *text = "func.func @f(%a: tensor<3xf32>, %b: tensor<3xf32>) -> (tensor<f32>, tensor<3xf32>) { "
                     "%n = stablehlo.negate %a : tensor<3xf32>\n"
                     "%l = stablehlo.dot %n, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>\n return %l, "
                     "%n : tensor<f32>, tensor<3xf32> }";
  g_autoptr(case_result) unsaid = check_text(text, NULL),
                         of_b = check_text(text, &(check_options){1, .wrt = (char *[]){"b", NULL}});
  g_autoptr(case_result) of_a = check_text(text, &(check_options){1, .wrt = (char *[]){"0", NULL}});
  assert_contains(unsaid->message, "--wrt");
  cr_assert(unsaid->verdict == VERDICT_ERROR && of_b->verdict == VERDICT_PASS &&
            of_a->verdict == VERDICT_FAIL);
}

typedef double distortion(const double want[6][6], int i, int j);

static void assert_looks(distortion *distort, const char *expected) {
  double want[6][6], got[6][6];
  for (int k = 0; k < 36; k++) want[k / 6][k % 6] = 2 + random_real();
  comparison x = {.got = (cell *)got, .want = (cell *)want, .multiple = 1, .largest = 3};
  for (int k = 0; k < 36; k++)
    got[k / 6][k % 6] = distort((const double(*)[6])want, k / 6, k % 6),
                   x.worst.count += got[k / 6][k % 6] != want[k / 6][k % 6];
  g_autoptr(arena) memory = arena_new();
  const char *found = describe_pattern(memory, &x, &DIMS(6, 6));
  cr_assert_str_eq(found ? found : "nothing simple", expected);
}

static double scaled(const double w[6][6], int i, int j) { return 0.803 * w[i][j]; }
static double negated(const double w[6][6], int i, int j) { return -w[i][j]; }
static double swapped(const double w[6][6], int i, int j) { return w[j][i]; }
static double reversed(const double w[6][6], int i, int j) { return w[i][5 - j]; }
static double shifted(const double w[6][6], int i, int j) { return i ? w[i - 1][j] : 0; }
static double bordered(const double w[6][6], int i, int j) { return w[i][j] / (i % 5 && j % 5 ? 1 : 2); }
static double zero(const double w[6][6], int i, int j) { return 0; }
static double spoilt(const double w[6][6], int i, int j) { return i == j ? NAN : w[i][j]; }
static double squared(const double w[6][6], int i, int j) { return w[i][j] * w[i][j]; }

Test(check, the_gradient_of_a_squared_distance_is_not_failed_as_an_update) {
  const char *text =
      "func.func @main(%w: tensor<4xf32>, %t: tensor<4xf32>) -> (tensor<f32>, tensor<4xf32>) {\n%g = "
      "stablehlo.subtract %w, %t : tensor<4xf32>\n"
      "%s = stablehlo.dot %g, %g : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>\n%h = stablehlo.constant "
      "dense<0.5> : tensor<f32>\n"
      "%loss = stablehlo.multiply %s, %h : tensor<f32>\nreturn %loss, %g : tensor<f32>, tensor<4xf32> }";
  g_autoptr(case_result) unsaid = check_text(text, NULL),
                         said = check_text(text, &(check_options){.wrt = (char *[]){"w", NULL}});
  assert_contains(unsaid->message, "--wrt");
  cr_assert(unsaid->verdict == VERDICT_ERROR && said->verdict == VERDICT_PASS);
}

Test(check, simple_errors_are_described) {
  assert_looks(scaled, "scaled by 0.803");
  assert_looks(negated, "sign flipped");
  assert_looks(swapped, "axes 0 and 1 swapped");
  assert_looks(reversed, "reversed along axis 1");
  assert_looks(shifted, "shifted by one along axis 0");
  assert_looks(bordered, "only at the borders of axes [0, 1]");
  assert_looks(zero, "zero");
  assert_looks(spoilt, "NaN");
  assert_looks(squared, "nothing simple");
}
