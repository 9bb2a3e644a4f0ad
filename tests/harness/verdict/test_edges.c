#include "tests/pairs.h"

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
  assert_verdict_with((check_options){.no_edges = true}, VERDICT_PASS, "6xf32", identity, backward);
  assert_verdict(VERDICT_FAIL, "6xf32", identity, backward);
  assert_verdict(VERDICT_FAIL, "600000xf32", identity, backward);
  assert_verdict(VERDICT_PASS, "600000xf32", identity, "%y = convert %dy;");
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

static void assert_passes_on_many_seeds(const char *text, bool edges) {
  for (uint64_t seed = 1; seed <= 20; seed++) {
    g_autoptr(case_result) result =
        check_text(text, &(check_options){seed, .wrt = (char *[]){"x", nullptr}, .edges = edges});
    cr_assert_eq(result->verdict, VERDICT_PASS, "seed %d: %s", (int)seed, summary_of(result));
  }
}

Test(edges, a_slope_that_fits_only_times_a_small_cotangent_may_overflow) {
  g_autofree char *text = pair_text_with_data(
      "6xf32", "6xf32", "%y = power %x, %m;",
      CONSTANT(
          "one",
          "1.0") "%k = subtract %m, %one; %p = power %x, %k; %s = multiply %m, %p; %y = multiply %dy, %s;");
  assert_passes_on_many_seeds(text, false);
}

Test(edges, on_a_border_a_finite_slope_counts_unless_it_is_an_accident) {
  g_autofree char *text = pair_text_with_data(
      "6xf32", "6xf32", "%l = log %m; %r = sqrt %x; %y = multiply %l, %r;",
      "%l = log %m; %r = sqrt %x; %t = add %r, %r; %s = divide %l, %t; %y = multiply %dy, %s;");
  assert_passes_on_many_seeds(text, true);
  assert_edge_verdict(VERDICT_FAIL, "6xf32", "%r = sqrt %x; %y = multiply %r, %r;",
                      "%r = sqrt %x; %s = divide %r, %r; %y = multiply %dy, %s;");
}

Test(edges, tied_maxima_may_share_the_cotangent_but_not_each_take_it) {
  g_auto(outcome) printed = VJPCHECK("bridges", "maxpool", "--case", "35", "--print");
  g_autoptr(case_result) doubled = check_text(printed.out, &(check_options){1, .edges = true});
  assert_contains(words_of(doubled->gradients[0].looks_like), "wrong at a tie");
  g_autoptr(program) forward = parse_or_fail(printed.out);
  g_autoptr(GString) text = g_string_new(nullptr);
  g_autoptr(case_result) first_wins =
      emit_backward(forward, &(check_options){1, .edges = true}, text, nullptr);
  cr_assert_eq(first_wins->verdict, VERDICT_PASS);
}

Test(edges, a_range_keeps_the_edges_that_lie_in_it) {
  const char *forward = "%y = abs %x;", *backward = "%a = abs %x; %s = divide %x, %a; %y = multiply %dy, %s;";
  assert_verdict_with((check_options){.ranges = (char *[]){"x=-1:1", nullptr}, .edges = true}, VERDICT_FAIL,
                      "6xf32", forward, backward);
  assert_verdict_with((check_options){.ranges = (char *[]){"x=1:2", nullptr}, .edges = true}, VERDICT_PASS,
                      "6xf32", forward, backward);
}
