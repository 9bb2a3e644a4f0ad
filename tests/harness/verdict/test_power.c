/* A pass is earned: each wrong backward here agrees at plain random points, and stands beside its right twin.
 */
#include "tests/pairs.h"

#define ZERO CONSTANT("z", "0.0")
#define ONE CONSTANT("one", "1.0")

static void assert_twins(const char *type, const char *forward, const char *wrong, const char *right) {
  assert_verdict(VERDICT_FAIL, type, forward, wrong);
  assert_verdict(VERDICT_PASS, type, forward, right);
}

static void assert_twins_with_data(const char *data, const char *forward, const char *wrong,
                                   const char *right) {
  for (int run = 0; run < 2 * rounds(3); run++) {
    g_autofree char *text = pair_text_with_data("6xf32", data, forward, run % 2 ? wrong : right);
    g_autoptr(case_result) result =
        check_text(text, &(check_options){(uint64_t)run / 2, .wrt = (char *[]){"x", nullptr}});
    cr_assert_eq(result->verdict, run % 2 ? VERDICT_FAIL : VERDICT_PASS, "%s\n%s", summary_of(result), text);
  }
}

Test(power, a_far_threshold_is_reached_at_any_size) {
  const char *clip = CONSTANT("c", "300.0") "%y = minimum %x, %c;";
  for (const char *const *type = (const char *[]){"6xf32", "600000xf32", nullptr}; *type; type++) {
    assert_twins(*type, clip, "%y = convert %dy;",
                 ZERO CONSTANT("c", "300.0") "%p = compare LT, %x, %c$? %y = select %p, %dy, %z$!");
    assert_verdict(VERDICT_FAIL, *type, clip,
                   ZERO CONSTANT("c", "300.5") "%p = compare LT, %x, %c$? %y = select %p, %dy, %z$!");
  }
}

Test(power, a_predicate_that_guards_its_own_operand_is_still_sought) {
  const char *forward = ZERO CONSTANT(
      "c",
      "900.0") "%p = compare GT, %x, %c$? %s = select %p, %z, %x$! %t = sine %s; %y = select %p, %x, %t$!";
#define BELOW ZERO CONSTANT("c", "900.0") "%p = compare GT, %x, %c$? %t = cosine %x; %d = multiply %t, %dy;"
  assert_twins("600000xf32", forward, BELOW "%y = select %p, %z, %d$!", BELOW "%y = select %p, %dy, %d$!");
}

Test(power, a_mask_that_hides_scores_is_drawn_as_zeros_and_ones) {
#define HIDDEN                                                                                               \
  ONE CONSTANT(                                                                                              \
      "huge",                                                                                                \
      "-1.0e9") "%h = subtract %one, %m; %b = multiply %h, %huge; %s = add %x, %b; %l = logistic %s;"
#define SLOPE HIDDEN "%r = subtract %one, %l; %d = multiply %l, %r; %g = multiply %d, %dy;"
  assert_twins_with_data("6xf32", HIDDEN "%y = convert %l;", SLOPE "%y = negate %g;",
                         SLOPE "%y = convert %g;");
}

Test(power, data_takes_the_value_that_it_is_tested_for) {
#define IGNORED ZERO CONSTANT("c", "-7.0") "%p = compare EQ, %m, %c$?"
  assert_twins_with_data("6xf32", IGNORED "%t = multiply %x, %m; %y = select %p, %z, %t$!",
                         "%y = multiply %dy, %m;", IGNORED "%t = multiply %dy, %m; %y = select %p, %z, %t$!");
}

Test(power, a_rare_count_is_found) {
#define EVERY_5000TH                                                                                         \
  "%n = constant dense<5000> : $D\n%k = constant dense<4321> : $D\n%r = remainder %m, %n : $D\n%p = "        \
  "compare EQ, %r, %k : ($D, $D) -> tensor<i1>\n"
  assert_twins_with_data("i32", EVERY_5000TH "%t = add %x, %x; %y = select %p, %t, %x : tensor<i1>, $T\n",
                         "%y = convert %dy;",
                         EVERY_5000TH "%t = add %dy, %dy; %y = select %p, %t, %dy : tensor<i1>, $T\n");
}

Test(power, a_whole_number_is_made_as_the_hardware_would) {
  const char *seven =
      CONSTANT("a", "10.0") CONSTANT("b", "0.7") "%c = multiply %a, %b; %n = floor %c; %y = multiply %x, %n;";
  assert_twins("6xf32", seven, CONSTANT("n", "6.0") "%y = multiply %dy, %n;",
               CONSTANT("n", "7.0") "%y = multiply %dy, %n;");
}

Test(power, a_rounded_constant_is_one_unknown_for_all_elements) {
  const char *forward = CONSTANT("c", "0.7") "%s = multiply %x, %c; %t = sine %s; %y = multiply %t, %c;";
#define INNER CONSTANT("c", "0.7") "%s = multiply %x, %c; %t = cosine %s; %d = multiply %t, %dy;"
  assert_twins("16xbf16", forward, INNER CONSTANT("k", "0.496") "%y = multiply %d, %k;",
               INNER CONSTANT("k", "0.49") "%y = multiply %d, %k;");
}

/* Within half an ulp each, these constants could make up for the 3%. */
Test(power, terms_that_cancel_buy_no_tolerance) {
  assert_verdict(VERDICT_INCONCLUSIVE, "8xbf16", "%y = convert %x;",
                 CONSTANT("a", "20.125") CONSTANT("b", "9.5625") CONSTANT(
                     "c", "0.03") "%u = multiply %dy, %a; %v = multiply %dy, %b; %w = subtract %u, %v; %t = "
                                  "subtract %w, %v; %e = multiply %dy, %c; %y = add %t, %e;");
}

Test(power, a_share_of_the_largest_entry_can_be_allowed) {
  const char *close = CONSTANT("c", "1.003") "%y = multiply %dy, %c;";
  assert_verdict_with((check_options){.rtol = 0.01}, VERDICT_PASS, "8xf64", "%y = convert %x;", close);
  assert_verdict_with((check_options){.rtol = 0.001}, VERDICT_FAIL, "8xf64", "%y = convert %x;", close);
}

Test(power, a_branch_that_is_not_taken_may_not_overflow_at_ordinary_inputs) {
#define ELU ZERO "%p = compare GT, %x, %z$? %e = exponential %x;"
#define MASKED_AFTER ELU "%d = multiply %e, %dy; %y = select %p, %dy, %d$!"
#define MASKED_BEFORE                                                                                        \
  ELU "%a = select %p, %dy, %z$! %b = select %p, %z, %dy$! %d = multiply %e, %b; %y = add %a, %d;"
  const char *forward = ELU ONE "%t = subtract %e, %one; %y = select %p, %x, %t$!";
  assert_twins("6xf16", forward, MASKED_BEFORE, MASKED_AFTER);
  assert_verdict(VERDICT_PASS, "6xf32", forward, MASKED_BEFORE);
}

Test(power, the_reference_cannot_follow_a_value_through_its_bits) {
  assert_verdict(
      VERDICT_INCONCLUSIVE, "6xf32",
      "%i = bitcast_convert %x : ($T) -> tensor<6xi32>\n%y = bitcast_convert %i : (tensor<6xi32>) -> $T\n",
      "%y = convert %dy;");
}

Test(power, a_saturated_part_withholds_the_pass_of_a_gradient_that_agrees) {
  g_autofree char *text = pair_text("6xf32", "%t = tanh %x; %y = add %x, %t;", "%y = convert %dy;");
  g_autoptr(case_result) result =
      check_text(text, &(check_options){1, .ranges = (char *[]){"x=30:40", nullptr}});
  cr_assert_eq(result->verdict, VERDICT_INCONCLUSIVE);
  assert_contains(summary_of(result), "the tanh on line 2 was saturated");
}

Test(power, the_figure_falls_with_dilution_and_names_what_it_leaves_out) {
  for (int tiny = 0; tiny < 2; tiny++) {
    const char *weight = tiny ? CONSTANT("c", "1.0e-8") : CONSTANT("c", "1.0e-2");
    g_autofree char *forward =
        g_strconcat(weight, "%s = sine %x; %t = multiply %s, %c; %y = add %x, %t;", nullptr);
    g_autofree char *backward = g_strconcat(
        weight, "%s = cosine %x; %t = multiply %s, %c; %u = multiply %t, %dy; %y = add %dy, %u;", nullptr);
    g_autofree char *text = pair_text("60xf32", forward, backward);
    g_autoptr(case_result) result = check_text(text, nullptr);
    cr_assert_eq(result->verdict, VERDICT_PASS);
    assert_contains(summary_of(result), tiny ? "lines 3, 4 not checked, every other op checked to 4e-06"
                                             : "every op checked to 4e-04");
  }
}

Test(power, every_report_gives_the_figure) {
  for (const char *const *format = (const char *[]){"--json", "--junit", "--markdown", "--html", nullptr};
       *format; format++) {
    g_auto(outcome) o = VJPCHECK("check", "corpus/right/relu6.fwd.mlir", *format, "-");
    assert_contains(o.out, "every op to 4e-06");
  }
}

Test(power, the_second_bound_of_a_clamp_has_a_window_too) {
  const char *clamp =
      CONSTANT("lo", "-5.0") CONSTANT("hi", "300.0") "%a = maximum %x, %lo; %y = minimum %a, %hi;";
#define BETWEEN(high)                                                                                        \
  ZERO CONSTANT("lo", "-5.0") CONSTANT("hi", high) "%p = compare GT, %x, %lo$? %q = compare LT, %x, %hi$? "  \
                                                   "%t = select %p, %dy, %z$! %y = select %q, %t, %z$!"
  assert_twins("600000xf32", clamp, BETWEEN("299.9"), BETWEEN("300.0"));
}

Test(power, integers_are_made_equal_to_a_bound) {
#define SHARD(order)                                                                                         \
  ZERO "%a = constant dense<70001> : $D\n%b = constant dense<123456> : $D\n%c = constant dense<17> : $D\n"   \
       "%s = subtract %m, %a : $D\n%l = subtract %s, %c : $D\n%p = compare " order                           \
       ", %l, %b : ($D, $D) -> tensor<i1>\n"
  assert_twins_with_data("i32", SHARD("LT") "%y = select %p, %x, %z : tensor<i1>, $T\n",
                         SHARD("LE") "%y = select %p, %dy, %z : tensor<i1>, $T\n",
                         SHARD("LT") "%y = select %p, %dy, %z : tensor<i1>, $T\n");
}

Test(power, data_is_made_as_small_as_an_epsilon) {
#define ROOT(epsilon) CONSTANT("e", epsilon) "%s = multiply %x, %x; %t = add %s, %e; %r = sqrt %t;"
#define OVER_ROOT "%q = divide %x, %r; %y = multiply %q, %dy;"
  assert_twins("6xf32", ROOT("1.0e-20") "%y = convert %r;", ROOT("1.0e-24") OVER_ROOT,
               ROOT("1.0e-20") OVER_ROOT);
}

Test(power, data_that_is_tested_for_nan_has_some) {
#define MISSING ZERO "%p = compare NE, %m, %m$? %k = select %p, %z, %m$!"
  assert_twins_with_data("6xf32", MISSING "%y = multiply %x, %k;", "%y = multiply %dy, %m;",
                         MISSING "%y = multiply %dy, %k;");
}

Test(power, a_straight_through_estimator_is_sought_at_its_thresholds_too) {
  const char *forward = CONSTANT("c", "300.0") "%a = minimum %x, %c; %y = round_nearest_even %a;";
#define UNDER(bound) ZERO CONSTANT("c", bound) "%p = compare LT, %x, %c$? %y = select %p, %dy, %z$!"
  assert_verdict_with((check_options){.straight_through = true}, VERDICT_FAIL, "6xf32", forward,
                      UNDER("300.01"));
  assert_verdict_with((check_options){.straight_through = true}, VERDICT_PASS, "6xf32", forward,
                      UNDER("300.0"));
}

Test(power, a_bound_behind_another_is_reached) {
#define PLACE CONSTANT("c", "200.0") ZERO "%u = subtract %x, %c;"
  const char *forward = PLACE "%i = constant dense<50> : tensor<1xi32>\n%top = convert %i : (tensor<1xi32>) "
                              "-> $T\n%a = maximum %u, %z; %y = minimum %a, %top;";
  assert_verdict(VERDICT_FAIL, "1xf32", forward, PLACE "%p = compare GT, %u, %z$? %y = select %p, %dy, %z$!");
}

Test(power, an_overflow_that_is_divided_away_fails) {
#define WIDE                                                                                                 \
  "%w = convert %x : ($T) -> $D\n%k = constant dense<64.0> : $D\n%one = constant dense<1.0> : $D\n"          \
  "%s = multiply %w, %w : $D\n%t = multiply %s, %k : $D\n"
#define SLOPE_OVER(quotient) CONSTANT("c", "128.0") "%n = multiply %x, %c;" quotient "%y = multiply %q, %dy;"
  const char *forward = WIDE "%l = log_plus_one %t : $D\n%y = convert %l : ($D) -> $T\n";
  const char *backwards[] = {
      WIDE SLOPE_OVER("%d = add %t, %one : $D\n%h = convert %d : ($D) -> $T\n%q = divide %n, %h;"),
      WIDE SLOPE_OVER("%d = add %t, %one : $D\n%h = convert %n : ($T) -> $D\n%r = divide %h, %d : $D\n"
                      "%q = convert %r : ($D) -> $T\n")};
  for (int right = 0; right < 2; right++) {
    g_autofree char *text = pair_text_with_data("16xf16", "16xf32", forward, backwards[right]);
    g_autoptr(case_result) result = check_text(text, &(check_options){.wrt = (char *[]){"x", nullptr}});
    cr_assert_eq(result->verdict, right ? VERDICT_PASS : VERDICT_FAIL, "%s\n%s", summary_of(result), text);
  }
}

Test(power, a_corner_of_integer_arithmetic_is_met) {
#define PLACE_IN(ring)                                                                                       \
  "%n = constant dense<" ring "> : $D\n%top = constant dense<498> : $D\n%r = remainder %m, %n : $D\n"
#define TIMES(i, x)                                                                                          \
  "%f = convert " i                                                                                          \
  " : ($D) -> tensor<f32>\n%b = broadcast_in_dim %f, dims =[] : (tensor<f32>) -> $T\n%y = multiply " x       \
  ", %b;"
  assert_twins_with_data("i32", PLACE_IN("500") TIMES("%r", "%x"),
                         PLACE_IN("500") "%c = minimum %r, %top : $D\n" TIMES("%c", "%dy"),
                         PLACE_IN("500") TIMES("%r", "%dy"));
}

Test(power, an_integer_that_the_forward_caps_goes_past_the_cap) {
#define LENGTH(count)                                                                                        \
  "%i = iota dim =0 : $D\n%top = constant dense<6> : $D\n%p = compare LT, %i, %m : ($D, $D) -> "             \
  "tensor<6xi1>\n"                                                                                           \
  "%n = " count                                                                                              \
  " : $D\n%f = convert %n : ($D) -> $T\n%k = convert %p : (tensor<6xi1>) -> $T\n%w = multiply %k, %f;"
  assert_twins_with_data("6xi32", LENGTH("minimum %m, %top") "%y = multiply %x, %w;",
                         LENGTH("convert %m") "%y = multiply %dy, %w;",
                         LENGTH("minimum %m, %top") "%y = multiply %dy, %w;");
}

Test(power, a_side_that_no_point_reaches_is_reported_as_not_checked) {
  g_autofree char *text =
      pair_text("6xf32", CONSTANT("c", "1.0e30") "%y = minimum %x, %c;", "%y = convert %dy;");
  const char *report = scratch_file("run.json", nullptr);
  g_auto(outcome) checked = VJPCHECK("check", scratch_file("pair.mlir", text), "--json", report),
                  stored = VJPCHECK("report", report);
  assert_contains(checked.out, "Not checked: sides of decisions that no point reached, in 1 case");
  assert_contains(stored.out, "Not checked: sides of decisions that no point reached, in 1 case");
}
