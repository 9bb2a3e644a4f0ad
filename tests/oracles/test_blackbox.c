/* The oracle for code with no graph, on functions that round to f32 and whose slopes are known. */
#include "tests/helpers.h"

#include "oracles/differences/blackbox.h"

#include <float.h>
#include <math.h>

typedef struct {
  double (*f)(double x);
  double x, claimed;
} claim_at;

static double residual(void *context, double t) {
  const claim_at *c = context;
  return (float)c->f(c->x + t) - (double)(float)c->f(c->x) - c->claimed * t;
}

static blackbox box_for(claim_at *c) {
  double size = fmax(fabs(c->claimed), 1);
  return (blackbox){residual, c, FLT_EPSILON, 2 * FLT_EPSILON * fabs(c->f(c->x)), 3e-4 * size, 3e-3 * size};
}

static estimate ask(double (*f)(double), double x, double claimed) {
  claim_at c = {f, x, claimed};
  blackbox b = box_for(&c);
  return blackbox_confirm(&b, &(int){});
}

static bool is_bounded(double (*f)(double), double x) {
  claim_at c = {f, x, 0};
  blackbox b = box_for(&c);
  return blackbox_is_bounded(&b);
}

static double wave(double x) { return sin(200 * x); }
static double drowned(double x) { return 1e7 + sin(x); }

Test(blackbox, a_right_slope_is_confirmed_and_one_percent_is_refuted_and_measured) {
  for (int round = 0; round < rounds(200); round++) {
    double x = random_real();
    cr_assert_eq(ask(sin, x, cos(x)).verdict, SLOPE_CONFIRMED, "at %.17g", x);
    estimate off = ask(sin, x, cos(x) + 0.01);
    cr_assert(off.verdict == SLOPE_REFUTED && fabs(off.value + 0.01) <= off.radius, "at %.17g", x);
    cr_assert_eq(ask(wave, x, 200 * cos(200 * x)).verdict != SLOPE_REFUTED, true, "at %.17g", x);
  }
}

Test(blackbox, a_window_is_narrowed_until_it_holds_no_kink_and_stays_in_the_domain) {
  cr_assert_eq(ask(fabs, 0.01, 1).verdict, SLOPE_CONFIRMED);
  cr_assert_eq(ask(fabs, 0.01, -1).verdict, SLOPE_REFUTED);
  cr_assert_eq(ask(log, 0.05, 20).verdict, SLOPE_CONFIRMED);
}

Test(blackbox, a_kink_or_too_much_noise_decides_nothing) {
  for (int claimed = -1; claimed <= 1; claimed++) {
    cr_assert_eq(ask(fabs, 0, claimed).verdict, SLOPE_UNRESOLVED);
    cr_assert_eq(ask(drowned, 0.3, claimed).verdict, SLOPE_UNRESOLVED);
  }
}

Test(blackbox, a_kink_has_bounded_slopes_and_a_jump_or_a_root_has_not) {
  cr_assert(is_bounded(fabs, 0) && is_bounded(sin, 1));
  cr_assert(!is_bounded(floor, 0) && !is_bounded(cbrt, 0));
}
