/* Domains and thresholds are found, and a failure to look for them is an error. */
#include "tests/pairs.h"

#include "harness/points/sampler.h"
#include "support/progress.h"

Test(points, the_domain_is_searched_for) {
  assert_verdict(VERDICT_PASS, "40xf32", "%y = log %x;", "%y = divide %dy, %x;");
  assert_verdict(VERDICT_FAIL, "40xf32", "%n = negate %x; %y = log %n;",
                 "%n = negate %x; %y = divide %dy, %n;");
  assert_verdict(VERDICT_INCONCLUSIVE, "40xf32", "%a = abs %x; %n = negate %a; %y = log %n;",
                 "%y = divide %dy, %x;");
  const char *far = CONSTANT("c", "5000.0") "%d = subtract %x, %c; %y = log %d;",
             *back = CONSTANT("c", "5000.0") "%d = subtract %x, %c; %y = divide %dy, %d;";
  assert_verdict(VERDICT_PASS, "40xf32", far, back);
  assert_verdict(VERDICT_FAIL, "40xf32", far, "%y = divide %dy, %x;");
  assert_verdict_with((check_options){.ranges = (char *[]){"x=0:1", nullptr}}, VERDICT_INCONCLUSIVE, "40xf32",
                      far, back);
  assert_verdict_with((check_options){.ranges = (char *[]){"x=5001:5002", nullptr}}, VERDICT_PASS, "40xf32",
                      far, back);
}

Test(points, far_thresholds_are_sought_in_both_graphs) {
  assert_verdict(VERDICT_FAIL, "4xf32", CONSTANT("c", "3000.0") "%y = minimum %x, %c;",
                 CONSTANT("z", "0.0") "%y = add %dy, %z;");
  assert_verdict(
      VERDICT_FAIL, "4xf32", "%y = negate %x;",
      CONSTANT("c", "900.0") "%p = compare GT, %x, %c$? %n = negate %dy; %y = select %p, %dy, %n$!");
}

Test(points, a_domain_is_where_the_gradient_is_finite_too) {
  assert_verdict(VERDICT_PASS, "40xf32",
                 CONSTANT("z", "0.0") "%r = maximum %x, %z; %q = divide %x, %r; %y = divide %x, %q;",
                 "%n = negate %dy; %y = negate %n;");
}

Test(points, inputs_too_large_for_memory_are_refused_before_anything_is_drawn) {
  assert_verdict(VERDICT_ERROR, "200000x300000xf32", "%y = negate %x;", "%y = negate %dy;");
}

Test(points, an_evaluation_that_fails_is_not_a_point_outside_the_domain) {
  g_autofree char *text = pair_text("4xf32", "%y = log %x;", "%y = divide %dy, %x;");
  g_auto(programs) files = {};
  cr_assert(programs_parse(&files, text, nullptr, nullptr));
  g_autoptr(problem) p = problem_read(&files, &(check_options){}, nullptr, nullptr);
  sampler *sound = sampler_new(p, 1, nullptr), *stopped = sampler_new(p, 1, nullptr);
  cr_assert(domain_search(sound, nullptr) && sound->domains[0] == DOMAIN_POSITIVE);
  interrupted = true;
  g_autoptr(GError) error = nullptr;
  cr_assert_not(domain_search(stopped, &error));
  assert_contains(error->message, "interrupted");
}
