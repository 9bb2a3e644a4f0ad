/* The comparison of two tensors, and of two computations. */
#include "tests/helpers.h"

#include "harness/verdict/agreement.h"

#include <math.h>

enum { SAMPLES = 24 };

static comparer plain_comparer(graph *g, value got, value want) {
  return (comparer){
      g,        values_append(g, VALUES(got, want), NO_VALUES), {OPERATION_ULPS}, SAMPLES, SAMPLES, F64_FLOOR,
      UNDERFLOW};
}

static comparison compare(comparer *c, const cell *x) {
  const cell **sides = evaluate(c->g, c->roots, &x);
  comparison found = {c->roots.at[0], c->roots.at[1], sides[0], sides[1], 1};
  cr_assert(compare_all(c, &x, &found, 1, nullptr));
  return found;
}

static value times(graph *g, value x, const cell *factors) {
  return op_mul(g, x, op_constant(g, *type_of(g, x), factors, count_of(g, x)));
}

Test(agreement, the_worst_element_is_named_and_all_that_differ_are_counted) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, DIMS(2, 2));
  g_auto(comparer) c = plain_comparer(g, times(g, x, (cell[]){{1}, {1 + 1e-11}, {1.5}, {1 + 1e-15}}), x);
  comparison found = compare(&c, (cell[]){{1}, {2}, {3}, {4}});
  cr_assert(found.worst.count == 2 && dims_equal(&found.worst.element, &DIMS(1, 0)));
  cr_assert(found.worst.emitted == 4.5 && found.worst.reference == 3 && found.error == 1.5 / 4);
  cr_assert(found.worst.tolerance < 1e-12 && !found.resolved && !found.zero);
}

Test(agreement, nan_and_infinity_never_agree) {
  for (int k = 0; k < 2; k++) {
    g_autoptr(graph) g = graph_new();
    value x = real_argument(g, DIMS(2));
    g_auto(comparer) c = plain_comparer(g, times(g, x, (cell[]){{1}, {k ? NAN : INFINITY}}), x);
    cr_assert_eq(compare(&c, (cell[]){{1}, {2}}).worst.count, 1);
  }
}

/* In about one round of a hundred, the first perturbation of 1 + x rounds back to the same sum. */
Test(agreement, cancellation_is_forgiven_even_after_an_unlucky_sample) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, NO_DIMS), lossy = op_shift(g, op_shift(g, x, 1), -1);
  g_auto(comparer) right = plain_comparer(g, lossy, x),
                   wrong = plain_comparer(g, op_scale(g, lossy, 1.0001), x);
  for (int round = 0; round < rounds(2000); round++) {
    cell small = {8e-8 * (2 + random_real())};
    cr_assert_eq(compare(&right, &small).worst.count, 0, "at %.17g", small.f);
    cr_assert_eq(compare(&wrong, &small).worst.count, 1, "at %.17g", small.f);
  }
}

Test(agreement, noise_in_the_claim_does_not_make_a_zero_of_the_reference) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, DIMS(2)), lost = op_shift(g, op_shift(g, x, 1e22), -1e22);
  g_auto(comparer) swamped = plain_comparer(g, lost, x),
                   cancelled = plain_comparer(g, op_like(g, x, 0), lost);
  const cell at[] = {{1}, {2}};
  comparison first = compare(&swamped, at), second = compare(&cancelled, at);
  cr_assert(!first.worst.count && !first.resolved && !first.zero);
  cr_assert(!second.worst.count && second.zero && second.loosest > 1);
}

Test(agreement, a_wrong_element_is_not_lost_beside_the_rest) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, DIMS(2));
  g_auto(comparer) c = plain_comparer(g, times(g, x, (cell[]){{1}, {2}}), x);
  const cell at[] = {{1}, {1e-20}};
  cr_assert_eq(compare(&c, at).worst.count, 1);
}

Test(agreement, a_fitted_multiple_is_not_moved_by_a_few_wrong_elements) {
  cell want[50], got[50], zeros[50] = {{0}};
  for (int k = 0; k < 50; k++) {
    want[k].f = 2 + random_real();
    got[k].f = k % 10 ? -0.25 * want[k].f : k ? 1e9 : NAN;
  }
  cr_assert_eq(fit_multiple(got, want, 50), -0.25);
  cr_assert(isnan(fit_multiple(got, zeros, 50)));
  cr_assert(isinf(relative_distance(got, want, 50, -0.25)) &&
            relative_distance(got + 1, want + 1, 9, -0.25) == 0);
}

Test(agreement, two_computations_are_compared_where_they_are_finite) {
  g_auto(programs) files = {};
  cr_assert(programs_parse(
      &files,
      "func.func @f(%x: tensor<40xf64>) -> tensor<40xf64> { %y = stablehlo.log %x : tensor<40xf64>\n return "
      "%y : tensor<40xf64> }",
      "func.func @f(%x: tensor<40xf64>, %d: tensor<40xf64>) -> tensor<40xf64> { return %d : tensor<40xf64> }",
      nullptr));
  g_autoptr(problem) p = problem_read(&files, &(check_options){}, nullptr, nullptr);
  sampler *points = sampler_new(p, 1, nullptr);
  value twice = op_unary(p->g, OP_LOG, op_square(p->g, p->claims[0].input));
  sameness same = {VALUES(op_scale(p->g, twice, 0.5)), p->outputs, true, 3},
           other = {VALUES(twice), p->outputs, true, 3};
  cr_assert(same_values(points, &same, nullptr) && same_values(points, &other, nullptr));
  cr_assert(same.judged == 3 && same.resolved && same.worst.count == 0);
  cr_assert(other.worst.count == 40 && fabs(other.error - 1) < 1e-12);
}
