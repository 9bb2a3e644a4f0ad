/* Each derivative rule against finite differences, over random attributes. */
#include "tests/random_graph.h"

#include "kernels/ops/kernel.h"
#include "kernels/transform/simplify.h"
#include "oracles/reverse/reverse.h"

#include <gsl/gsl_errno.h>
#include <math.h>

/* Plain central differences of <dy, f>, which share nothing with the numeric oracle: no freezing, no error
 * bars. */
static void assert_matches_differences(graph *g, values outputs, point at, values cotangents) {
  values inputs = values_floats(g, g, values_take(graph_arguments(g), graph_arguments(g).n - cotangents.n));
  const cell **gradients = evaluate(g, reverse_mode(g, outputs, cotangents, inputs, nullptr), at);
  g_autoptr(plan) forward = plan_new(g, outputs, nullptr);
  const double step = 1e-6;
  for (int i = 0; i < inputs.n; i++)
    for (int64_t k = 0; k < count_of(g, inputs.at[i]); k++) {
      cell *x = (cell *)&at[node_number(node_at(g, inputs.at[i]))][k], original = *x;
      double slope = 0;
      for (int side = -1; side <= 1; side += 2) {
        x->f = original.f + side * step;
        plan_run(forward, at, nullptr);
        for (int o = 0; o < outputs.n; o++)
          for (int64_t e = 0; e < count_of(g, outputs.at[o]); e++)
            slope += side * at[node_number(node_at(g, cotangents.at[o]))][e].f *
                     plan_output(forward, o)[e].f / (2 * step);
      }
      *x = original;
      if (!(fabs(slope - gradients[i][k].f) <= 1e-6 * (1 + fabs(slope))))
        cr_assert_fail("%s, input %d, element %d: the rule gives %.10g, differences %.10g",
                       op_table(node_at(g, outputs.at[0])->op)->name, i, (int)k, gradients[i][k].f, slope);
    }
}

static void check_maker(op_maker *make, int most_rank) {
  for (int round = 0; round < rounds(150); round++) {
    g_autoptr(graph) g = round % 2 ? graph_new() : graph_new_simplifying();
    dims shape = random_shape(0, most_rank, 4);
    if (shape.n && round % 16 == 0) shape.at[0] = 0;
    value y = make(g, real_argument(g, shape));
    cr_assert_null(g->error, "%s", g->error);
    values cotangents = graph_arguments_like(g, g, VALUES(y));
    point at = random_point(g);
    /* A window of padding alone has an infinite maximum. */
    if (cells_are_finite(evaluate(g, VALUES(y), at)[0], count_of(g, y)))
      assert_matches_differences(g, VALUES(y), at, cotangents);
  }
}

Test(derivatives, binary) { check_maker(make_binary, 3); }
Test(derivatives, select) { check_maker(make_select, 3); }
Test(derivatives, reshape) { check_maker(make_reshape, 3); }
Test(derivatives, broadcast) { check_maker(make_broadcast, 3); }
Test(derivatives, transpose) { check_maker(make_transpose, 4); }
Test(derivatives, slice) { check_maker(make_slice, 3); }
Test(derivatives, reverse) { check_maker(make_reverse, 3); }
Test(derivatives, pad) { check_maker(make_pad, 3); }
Test(derivatives, concatenate) { check_maker(make_concatenate, 3); }
Test(derivatives, gather) { check_maker(make_gather, 3); }
Test(derivatives, scatter) { check_maker(make_scatter, 3); }
Test(derivatives, dynamic_slices) { check_maker(make_dynamic_slice, 3); }
Test(derivatives, dot) { check_maker(make_dot, 4); }
Test(derivatives, convolution) { check_maker(make_convolution, 5); }
Test(derivatives, reduce) { check_maker(make_reduce, 4); }
Test(derivatives, reduce_window) { check_maker(make_reduce_window, 3); }
Test(derivatives, select_and_scatter) { check_maker(make_select_and_scatter, 3); }
Test(derivatives, sort) { check_maker(make_sort, 3); }
Test(derivatives, products) { check_maker(make_product, 2); }

/* Moves (-1, 1) into the op's domain, clear of its poles. */
static value in_domain(graph *g, opcode op, int k, value x) {
  switch (op) {
  case OP_ASIN:
  case OP_ACOS:
  case OP_ATANH:
  case OP_ERF_INV:
  case OP_LOG1P: return op_scale(g, x, 0.9);
  case OP_SQRT:
  case OP_RSQRT:
  case OP_LOG:
  case OP_ACOSH:
  case OP_LGAMMA:
  case OP_DIGAMMA:
  case OP_CBRT: return op_shift(g, x, 2.2);
  case OP_POWER: return k ? x : op_shift(g, x, 1.2);
  case OP_DIVIDE:
  case OP_REMAINDER: return k ? op_shift(g, x, -1.5) : op_scale(g, x, 5);
  case OP_POLYGAMMA:
  case OP_ZETA: return k ? op_shift(g, x, 2) : op_like(g, x, 2);
  default: return x;
  }
}

Test(derivatives, every_elementwise_rule) {
  for (opcode op = OP_NEGATE; op < OP_SELECT; op++) {
    if (!derivative_rules[op]) continue;
    g_autoptr(graph) g = graph_new();
    value a = in_domain(g, op, 0, real_argument(g, DIMS(20)));
    value y = op == OP_CONVERT ? op_convert(g, a, BF16)
              : op_table(op)->arity == 1
                  ? op_unary(g, op, a)
                  : op_binary(g, op, a, in_domain(g, op, 1, real_argument(g, DIMS(20))));
    values cotangents = graph_arguments_like(g, g, VALUES(y));
    assert_matches_differences(g, VALUES(y), random_point(g), cotangents);
  }
}

/* A kernel and a rule can agree and both be of the wrong function. Values are from Python's math and SciPy.
 */
Test(derivatives, every_op_on_floats_has_a_known_value) {
  /* The first operand and the result. A second operand is 2.5. */
  static const double known[OP_COUNT][2] = {[OP_NEGATE] = {0.75, -0.75},
                                            [OP_ABS] = {0.75, 0.75},
                                            [OP_SIGN] = {0.75, 1},
                                            [OP_FLOOR] = {0.75, 0},
                                            [OP_CEIL] = {0.75, 1},
                                            [OP_ROUND_EVEN] = {0.75, 1},
                                            [OP_ROUND_AWAY] = {0.75, 1},
                                            [OP_SQRT] = {0.75, 0.8660254037844},
                                            [OP_RSQRT] = {0.75, 1.154700538379},
                                            [OP_CBRT] = {0.75, 0.9085602964161},
                                            [OP_EXP] = {0.75, 2.117000016613},
                                            [OP_EXPM1] = {0.75, 1.117000016613},
                                            [OP_LOG] = {0.75, -0.2876820724518},
                                            [OP_LOG1P] = {0.75, 0.5596157879354},
                                            [OP_LOGISTIC] = {0.75, 0.6791786991754},
                                            [OP_SIN] = {0.75, 0.6816387600233},
                                            [OP_COS] = {0.75, 0.7316888688738},
                                            [OP_TAN] = {0.75, 0.9315964599441},
                                            [OP_ASIN] = {0.75, 0.8480620789815},
                                            [OP_ACOS] = {0.75, 0.7227342478134},
                                            [OP_ATAN] = {0.75, 0.6435011087933},
                                            [OP_SINH] = {0.75, 0.8223167319358},
                                            [OP_COSH] = {0.75, 1.294683284677},
                                            [OP_TANH] = {0.75, 0.6351489523873},
                                            [OP_ASINH] = {0.75, 0.6931471805599},
                                            [OP_ATANH] = {0.75, 0.9729550745277},
                                            [OP_ERF] = {0.75, 0.7111556336535},
                                            [OP_ERFC] = {0.75, 0.2888443663465},
                                            [OP_ERF_INV] = {0.75, 0.8134198475976},
                                            [OP_LGAMMA] = {0.75, 0.2032809514313},
                                            [OP_DIGAMMA] = {0.75, -1.085860879786},
                                            [OP_BESSEL_I1E] = {0.75, 0.1898877933049},
                                            [OP_BESSEL_I0E] = {0.75, 0.5411652192035},
                                            [OP_STOP_GRADIENT] = {0.75, 0.75},
                                            [OP_ADD] = {0.75, 3.25},
                                            [OP_SUBTRACT] = {0.75, -1.75},
                                            [OP_MULTIPLY] = {0.75, 1.875},
                                            [OP_DIVIDE] = {0.75, 0.3},
                                            [OP_REMAINDER] = {0.75, 0.75},
                                            [OP_POWER] = {0.75, 0.4871392896287},
                                            [OP_ATAN2] = {0.75, 0.2914567944779},
                                            [OP_MAXIMUM] = {0.75, 2.5},
                                            [OP_MINIMUM] = {0.75, 0.75},
                                            [OP_NEXT_AFTER] = {0.75, 0.75},
                                            [OP_REPLACE] = {0.75, 2.5},
                                            [OP_ACOSH] = {2, 1.316957896925},
                                            [OP_POLYGAMMA] = {2, -0.2362040516417},
                                            [OP_ZETA] = {2, 0.4903577561002}};
  for (opcode op = OP_NEGATE; op < OP_SELECT; op++) {
    if (!op_table(op)->on_floats || op == OP_IS_FINITE || op == OP_CONVERT || op == OP_BITCAST ||
        op == OP_COMPARE || op == OP_JITTER)
      continue;
    cr_assert(known[op][0] != 0, "%s needs a known value", op_table(op)->name);
    g_autoptr(graph) g = graph_new();
    value x = op_splat(g, (tensor_type){F64, NO_DIMS}, known[op][0]);
    value y = op_table(op)->arity == 1 ? op_unary(g, op, x) : op_binary(g, op, x, op_like(g, x, 2.5));
    cr_assert_float_eq(evaluate(g, VALUES(y), nullptr)[0]->f, known[op][1], 1e-12, "%s", op_table(op)->name);
  }
}

/* The default handler aborts. */
Test(derivatives, no_function_needs_the_error_handler_of_gsl_to_be_off) {
  cr_assert_null(gsl_set_error_handler(nullptr));
  const double sizes[] = {0, 5e-324, 1e-308, 1e-160, 0.5, 1, 2, 3, 170, 1e3, 1e17, 1e308, INFINITY, NAN};
  enum { COUNT = 2 * G_N_ELEMENTS(sizes) };
  cell x[COUNT * COUNT], y[COUNT * COUNT];
  for (int k = 0; k < COUNT * COUNT; k++) {
    x[k].f = copysign(sizes[k % COUNT / 2], k % 2 - 0.5);
    y[k].f = copysign(sizes[k / COUNT / 2], k / COUNT % 2 - 0.5);
  }
  g_autoptr(graph) g = graph_new();
  value a = real_argument(g, DIMS(COUNT * COUNT)), b = real_argument(g, DIMS(COUNT * COUNT));
  values all =
      VALUES(op_unary(g, OP_DIGAMMA, a), op_unary(g, OP_ERF_INV, a), op_unary(g, OP_BESSEL_I0E, a),
             op_unary(g, OP_BESSEL_I1E, a), op_binary(g, OP_POLYGAMMA, a, b), op_binary(g, OP_ZETA, a, b));
  const cell *digamma = evaluate(g, all, (const cell *[]){x, y})[0];
  for (int k = 0; k < COUNT; k++) cr_assert(x[k].f != -3 || isnan(digamma[k].f));
}

Test(derivatives, every_op_has_its_rows) {
  const opcode flat[] = {OP_SIGN,      OP_FLOOR,   OP_CEIL,          OP_ROUND_EVEN, OP_ROUND_AWAY,
                         OP_IS_FINITE, OP_BITCAST, OP_STOP_GRADIENT, OP_NEXT_AFTER, OP_COMPARE,
                         OP_JITTER,    OP_REPLACE, OP_WINDOW_PICK,   OP_PACK_BITS,  OP_UNPACK_BITS};
  for (opcode op = OP_NEGATE; op < OP_COUNT; op++) {
    const op_row *row = op_table(op);
    cr_assert_not_null(row->name, "op %d has no row", op);
    cr_assert(row->run || op == OP_SORT_ORDER || op == OP_WHILE || op == OP_CASE, "%s has no kernel",
              row->name);
    bool carries_gradient = op < OP_SORT_ORDER && (!op_is_elementwise(op) || row->domain & ON_FLOATS);
    for (size_t i = 0; i < G_N_ELEMENTS(flat); i++) carries_gradient &= op != flat[i];
    cr_assert_eq(derivative_rules[op] != nullptr, carries_gradient, "%s", row->name);
    if (!op_is_elementwise(op)) continue;
    cr_assert_eq(row->on_floats != nullptr, (row->domain & ON_FLOATS) != 0, "%s", row->name);
    cr_assert_eq(row->on_integers != nullptr, (row->domain & ~ON_FLOATS) != 0, "%s", row->name);
  }
}

Test(derivatives, a_branch_not_taken_gives_exactly_zero_where_it_is_nan) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, DIMS(2, 1)), w = real_argument(g, DIMS(1, 1));
  value taken = op_contract(g, op_mul(g, x, op_unary(g, OP_SQRT, x)), 1, w, 0);
  value y = op_select(g, op_compare_to(g, GT, x, 0), taken, x);
  const cell *at[] = {(cell[]){{.f = -3}, {.f = 4}}, (cell[]){{.f = 2}}};
  const cell **gradients =
      evaluate(g, reverse_mode(g, VALUES(y), VALUES(op_like(g, y, 1)), VALUES(x, w), nullptr), at);
  cr_assert(gradients[0][0].f == 1 && gradients[0][1].f == 6 && gradients[1][0].f == 8);
}

/* The whole check, with the reference as its own claim: freezing and the error bars must confirm every op. */
Test(derivatives, the_numeric_oracle_confirms_random_programs) {
  int passed = 0;
  for (int round = 0; round < rounds(150); round++) {
    graph *g = graph_new_simplifying();
    value x = real_argument(g, random_shape(0, 3, 4));
    random_program(g, round % 8 ? x : make_select_and_scatter(g, x), 6);
    values inputs = values_append(g, graph_arguments(g), NO_VALUES),
           cotangents = graph_arguments_like(g, g, g->results);
    values gradients = reverse_mode(g, g->results, cotangents, inputs, nullptr);
    g_autoptr(problem) p = problem_new(g, &(check_options){(uint64_t)round, ORACLE_JACOBIAN});
    p->outputs = g->results;
    p->cotangents = cotangents;
    p->is_bridge = true;
    for (int i = 0; i < inputs.n; i++) {
      p->names[i] = "x";
      problem_claim(p, i, gradients.at[i]);
    }
    problem_finish(p);
    g_autoptr(case_result) result = case_new("test", "test");
    check_problem(p, result);
    cr_assert(result->verdict == VERDICT_PASS || (result->why && result->why->kind == REASON_NO_POINT),
              "round %d: %s", round, summary_of(result));
    passed += result->verdict == VERDICT_PASS;
  }
  cr_assert_gt(passed, rounds(150) * 9 / 10);
}
