/* The numeric oracle's error bars must cover the truth where GSL's own do not, and still be narrow. */
#include "tests/helpers.h"

#include "harness/verdict/thresholds.h"

#include <math.h>

typedef value function(graph *g, value x);

typedef struct {
  graph *g;
  numeric *oracle;
  const cell *at[1], *along[1], *weights[1];
  cell ones[4], direction[4];
} probe;

static void probe_clear(probe *p) { numeric_free(p->oracle), graph_free(p->g); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(probe, probe_clear)

/* The direction is 1, 2, 3, 4, and the cotangent all ones. */
static void probe_init(probe *p, function *f, int count, const cell *x) {
  graph *g = p->g = graph_new();
  value y = f(g, real_argument(g, DIMS(count)));
  for (int k = 0; k < 4; k++) p->ones[k].f = 1, p->direction[k].f = k + 1;
  p->oracle = numeric_new(g, VALUES(y), NUMERIC_BARS);
  p->at[0] = x, p->along[0] = p->direction, p->weights[0] = p->ones;
  base_point base = {p->at, evaluate(g, numeric_decisions(p->oracle)->tape, p->at),
                     evaluate(g, VALUES(y), p->at), p->weights};
  cr_assert(numeric_move_to(p->oracle, &base, nullptr));
}

static void assert_resolves(function *f, double x, double slope, double width) {
  g_auto(probe) p = {};
  cell at = {.f = x};
  probe_init(&p, f, 1, &at);
  heading h = {.along = p.along};
  estimate right = numeric_confirm(p.oracle, &h, &(prediction){slope, fabs(slope), fabs(slope * x)}, false);
  cr_assert_eq(right.verdict, SLOPE_CONFIRMED, "at %g: %.12g +- %g, not %.12g", x, right.value, right.radius,
               slope);
  cr_assert_leq(right.radius, width * fabs(slope), "at %g: %g", x, right.radius);
  for (int screen = 0; screen < 2; screen++)
    cr_assert_eq(
        numeric_confirm(p.oracle, &h, &(prediction){slope * 1.01, fabs(slope), fabs(slope * x)}, screen)
            .verdict,
        SLOPE_REFUTED);
}

static value sine(graph *g, value x) { return op_unary(g, OP_SIN, x); }
static value steep(graph *g, value x) { return sine(g, op_scale(g, x, 5000)); }
static value cancelling(graph *g, value x) { return op_shift(g, op_shift(g, sine(g, x), 1e6), -1e6); }
static value logarithm(graph *g, value x) { return op_unary(g, OP_LOG, x); }
static value relu(graph *g, value x) { return op_binary(g, OP_MAXIMUM, x, op_like(g, x, 0)); }
static value largest(graph *g, value x) { return op_reduce_all(g, OP_MAXIMUM, x); }
static value pooled_relu(graph *g, value x) { return largest(g, relu(g, x)); }

Test(numeric, bars_cover_the_truth_and_exclude_an_error_of_one_percent) {
  for (int round = 0; round < rounds(100); round++) {
    double x = random_real();
    assert_resolves(sine, x, cos(x), 1e-6);
    assert_resolves(cancelling, x, cos(x), 1e-3);
    if (fabs(cos(5000 * x)) > 0.1) assert_resolves(steep, x, 5000 * cos(5000 * x), 1e-5);
  }
  assert_resolves(logarithm, 1e-7, 1e7, 1e-3);
}

Test(numeric, a_frozen_decision_is_not_crossed) { assert_resolves(relu, 1e-12, 1, 1e-6); }

static bool is_smooth(function *f, int count, const cell *x) {
  g_auto(probe) p = {};
  probe_init(&p, f, count, x);
  return numeric_is_smooth(p.oracle, &(heading){.along = p.along}, 1e-6);
}

Test(numeric, smoothness_is_measured_by_the_margin) {
  cr_assert(is_smooth(relu, 2, (cell[]){{.f = 1e-5}, {.f = -1}}));
  cr_assert_not(is_smooth(relu, 2, (cell[]){{.f = 1e-7}, {.f = -1}}));
  cr_assert_not(is_smooth(relu, 1, (cell[]){{.f = 0}}));
  cr_assert_not(is_smooth(largest, 3, (cell[]){{.f = 2}, {.f = 1}, {.f = 2}}));
}

Test(numeric, ties_that_move_together_or_lose_do_not_matter) {
  cr_assert(is_smooth(pooled_relu, 3, (cell[]){{.f = -1}, {.f = -2}, {.f = -3}}));
  cr_assert(is_smooth(largest, 3, (cell[]){{.f = 1}, {.f = 1}, {.f = 2}}));
}
