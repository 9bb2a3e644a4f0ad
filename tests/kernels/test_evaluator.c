/* Every fast path against a plain one. */
#include "tests/random_graph.h"

#include "kernels/ops/kernel.h"
#include "kernels/transform/simplify.h"
#include "oracles/reverse/reverse.h"
#include "support/parallel.h"

#include <math.h>

static int64_t position(const dims *shape, const dims *axes, const dims *index) {
  dims strides = dims_strides(shape);
  int64_t at = 0;
  for (int a = 0; a < axes->n; a++) at += index->at[a] * strides.at[axes->at[a]];
  return at;
}

/* One element of a convolution, straight from the specification's formula. */
static double convolved(const graph *g, const node *n, point in, int64_t element) {
  const conv_attr *how = n->attr;
  const dims *x = shape_of(g, n->in.at[0]), *w = shape_of(g, n->in.at[1]);
  dims coordinates = dims_coordinates(&n->type.shape, element),
       out = dims_pick(&coordinates, &how->output_axes);
  dims input = dims_pick(x, &how->input_axes), taps = dims_pick(w, &how->kernel_axes);
  int64_t group = out.at[1] / (taps.at[0] / (how->feature_groups * how->batch_groups));
  double sum = 0;
  taps.at[0] = 1;
  for (int64_t t = 0; t < dims_product(&taps); t++) {
    dims tap = dims_coordinates(&taps, t), from = DIMS(out.at[0], tap.at[1]);
    from.at[how->batch_groups > 1 ? 0 : 1] +=
        group * (how->batch_groups > 1 ? input.at[0] / how->batch_groups : taps.at[1]);
    tap.at[0] = out.at[1];
    bool inside = true;
    for (int a = 0; a < how->stride.n; a++) {
      int64_t i =
          out.at[a + 2] * how->stride.at[a] + tap.at[a + 2] * how->kernel_dilation.at[a] - how->low.at[a];
      inside &=
          i >= 0 && i % how->input_dilation.at[a] == 0 && i / how->input_dilation.at[a] < input.at[a + 2];
      dims_push(&from, i / how->input_dilation.at[a]);
    }
    if (inside)
      sum += in[0][position(x, &how->input_axes, &from)].f * in[1][position(w, &how->kernel_axes, &tap)].f;
  }
  return sum;
}

static void assert_convolves(dims input, dims weights, conv_attr how) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, input), y = op_convolution(g, x, real_argument(g, weights), how);
  point at = random_point(g);
  const cell *got = evaluate(g, VALUES(y), at)[0];
  for (int64_t k = 0; k < count_of(g, y); k += random_in(1, 1 + count_of(g, y) / 100)) {
    double want = convolved(g, node_at(g, y), at, k);
    if (!(fabs(got[k].f - want) <= 1e-11))
      cr_assert_fail("%s * %s, element %d: %g, not %g", dims_text(&input).s, dims_text(&weights).s, (int)k,
                     got[k].f, want);
  }
}

Test(evaluator, convolution_follows_its_formula) {
  for (int round = 0; round < rounds(1500); round++) {
    dims input = random_shape(2, 5, 6), weights;
    conv_attr how = random_convolution(&input, &weights);
    assert_convolves(input, weights, how);
  }
}

/* The convolution, and the two that reverse mode makes of it. */
static void assert_convolves_both_ways(dims input, dims weights, conv_attr how) {
  g_autoptr(graph) g = graph_new_simplifying();
  value x = real_argument(g, input), w = real_argument(g, weights), y = op_convolution(g, x, w, how);
  reverse_mode(g, VALUES(y), VALUES(real_argument(g, *shape_of(g, y))), VALUES(x, w), nullptr);
  for (value v = 1; v < g->size; v++) {
    const node *n = node_at(g, v);
    if (n->op == OP_CONVOLUTION)
      assert_convolves(*shape_of(g, n->in.at[0]), *shape_of(g, n->in.at[1]), *(const conv_attr *)n->attr);
  }
}

/* Large enough for blocks of channels, images and columns, for threads, and for each special kernel. */
Test(evaluator, large_convolutions_and_their_gradients_follow_the_formula) {
  parallel_set_jobs(2);
  for (int round = 0; round < rounds(60); round++) {
    int64_t channels = round % 3 ? random_in(1, 70) : random_in(64, 100),
            size = round % 4 ? 3 : random_in(1, 5);
    bool depthwise = round % 5 == 0;
    conv_attr how = conv_defaults(2);
    how.low = DIMS(random_in(0, size / 2), size / 2), how.high = DIMS(size / 2, random_in(0, size / 2));
    how.stride = dims_filled(2, round % 7 < 2 ? 2 : 1), how.feature_groups = depthwise ? channels : 1;
    if (round % 6 == 1) how.input_axes = how.output_axes = DIMS(0, 3, 1, 2);
    dims logical = DIMS(random_in(1, 6), channels, random_in(5, 26), random_in(5, 26)),
         order = dims_inverse(&how.input_axes);
    dims weights = DIMS(depthwise ? channels : random_in(1, 100), depthwise ? 1 : channels, size, size);
    assert_convolves_both_ways(dims_pick(&logical, &order), weights, how);
  }
}

Test(evaluator, winograd_convolutions_and_their_gradients_follow_the_formula) {
  parallel_set_jobs(2);
  for (int round = 0; round < rounds(12); round++) {
    conv_attr how = conv_defaults(2);
    how.low = DIMS(random_in(-1, 3), random_in(-1, 3)), how.high = DIMS(random_in(0, 2), random_in(0, 2));
    how.input_axes = random_permutation(4), how.kernel_axes = random_permutation(4),
    how.output_axes = random_permutation(4);
    dims input = DIMS(random_in(7, 9), random_in(32, 45), random_in(28, 33), random_in(28, 33));
    dims filter = DIMS(random_in(32, 45), input.at[1], 3, 3), x_order = dims_inverse(&how.input_axes),
         w_order = dims_inverse(&how.kernel_axes);
    assert_convolves_both_ways(dims_pick(&input, &x_order), dims_pick(&filter, &w_order), how);
  }
}

Test(evaluator, an_infinity_reaches_only_the_outputs_that_depend_on_it) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, DIMS(8, 32, 30, 30)),
        y = op_convolution(g, x, real_argument(g, DIMS(32, 32, 3, 3)), conv_defaults(2));
  point at = random_point(g);
  ((cell *)at[0])[31].f = INFINITY;
  const cell *got = evaluate(g, VALUES(y), at)[0];
  int64_t reached = 0;
  for (int64_t k = 0; k < count_of(g, y); k++) reached += isinf(got[k].f) != 0;
  cr_assert_eq(reached, 4 * 32);
}

Test(evaluator, blas_products_equal_integer_ones) {
  parallel_set_jobs(2);
  for (int round = 0; round < rounds(300); round++) {
    g_autoptr(graph) shapes = graph_new(), g = graph_new();
    dims shape = round % 30 ? random_shape(0, 4, 9) : DIMS(random_in(100, 900), random_in(60, 200));
    const node *n = node_at(shapes, make_dot(shapes, real_argument(shapes, shape)));
    const dot_attr *axes = n->attr;
    value a = graph_argument(g, (tensor_type){I64, *shape_of(shapes, n->in.at[0])});
    value b = graph_argument(g, (tensor_type){I64, *shape_of(shapes, n->in.at[1])});
    value real = op_dot(g, op_convert(g, a, F64), op_convert(g, b, F64), *axes);
    const cell **both =
        evaluate(g, VALUES(real, op_convert(g, op_dot(g, a, b, *axes), F64)), random_point(g));
    assert_close(g, real, both[0], both[1], 0);
  }
}

/* A forward and its backward, so that values live long and are shared. */
static graph *random_step(dims shape, int length) {
  graph *g = graph_new();
  random_program(g, real_argument(g, shape), length);
  values inputs = values_append(g, graph_arguments(g), NO_VALUES), outputs = g->results;
  graph_return(g,
               values_append(g, outputs,
                             reverse_mode(g, outputs, graph_arguments_like(g, g, outputs), inputs, nullptr)));
  return g;
}

static void assert_same_values(graph *g, const cell **got, const cell **want, double tolerance) {
  for (int i = 0; i < g->results.n; i++) assert_close(g, g->results.at[i], got[i], want[i], tolerance);
}

Test(evaluator, fused_plans_equal_plain_ones_at_any_thread_count) {
  for (int round = 0; round < rounds(240); round++) {
    g_autoptr(graph) g = random_step(
        round % 8 ? random_shape(0, 4, 6) : DIMS(random_in(2, 9), random_in(20, 40), random_in(50, 90)), 8);
    point at = random_point(g);
    parallel_set_jobs(1);
    const cell **fused = evaluate_as(g, g->results, at, PLAN_FUSED, 0);
    assert_same_values(g, fused, evaluate(g, g->results, at), 1e-10);
    parallel_set_jobs(3);
    assert_same_values(g, evaluate_as(g, g->results, at, PLAN_FUSED, 0), fused, 0);
  }
}

Test(evaluator, simplifying_keeps_every_value) {
  for (int round = 0; round < rounds(400); round++) {
    g_autoptr(graph) g = random_step(random_shape(0, 4, 5), 8), simple = graph_new_simplifying();
    graph_return(simple, graph_instantiate(simple, g, graph_arguments_like(simple, g, graph_arguments(g))));
    assert_same_function(simple, g, 1e-11);
  }
}

/* Twenty layers with a norm and a skip each, and the gradient of the first. */
static graph *deep_network(void) {
  graph *g = graph_new_simplifying();
  dims shape = DIMS(128, 32);
  value x = real_argument(g, shape), h = x, w = real_argument(g, DIMS(32, 32));
  for (int layer = 0; layer < 20; layer++) {
    value a = op_contract(g, h, 1, w, 0), size = op_unary(g, OP_RSQRT, op_sum(g, op_square(g, a), DIMS(0)));
    h = op_add(g, h, op_unary(g, OP_TANH, op_mul(g, a, op_unreduce(g, size, shape, DIMS(0)))));
  }
  graph_return(g, reverse_mode(g, VALUES(h), VALUES(x), VALUES(x, w), nullptr));
  return g;
}

Test(evaluator, recomputing_fits_a_budget_and_changes_no_bit) {
  g_autoptr(graph) g = deep_network();
  point at = random_point(g);
  g_autoptr(plan) roomy = plan_new_as(g, g->results, PLAN_FUSED, 0, nullptr);
  int64_t budget = plan_memory(roomy) * 2 / 5;
  g_autoptr(plan) tight = plan_new_as(g, g->results, PLAN_FUSED, budget, nullptr);
  cr_assert(tight && plan_memory(tight) <= budget + 8);
  assert_same_values(g, evaluate_as(g, g->results, at, PLAN_FUSED, budget),
                     evaluate_as(g, g->results, at, PLAN_FUSED, 0), 0);
}

Test(evaluator, a_graph_too_large_for_the_budget_is_refused_with_an_estimate) {
  g_autoptr(graph) g = deep_network();
  g_autoptr(GError) error = nullptr;
  cr_assert_null(plan_new_as(g, g->results, PLAN_FUSED, 100000, &error));
  assert_contains(error->message, "needs about");
  assert_contains(error->message, "100.0");
}

Test(evaluator, updates_in_place_equal_copies) {
  g_autoptr(graph) g = graph_new_simplifying();
  value x = real_argument(g, DIMS(40, 100)), filled = op_neg(g, x), halfway = NO_VALUE,
        zero = op_splat(g, (tensor_type){.element = I32}, 0);
  for (int row = 0; row < 40; row++) {
    value at = op_like(g, zero, row),
          before = op_dynamic_slice(g, filled, VALUES(op_like(g, zero, row - 1), zero), DIMS(1, 100));
    filled = op_dynamic_update_slice(
        g, filled,
        op_mul(g, op_unary(g, OP_COS, before), op_dynamic_slice(g, x, VALUES(at, zero), DIMS(1, 100))),
        VALUES(at, zero));
    if (row == 20) halfway = filled;
  }
  value y = op_mul(g, filled, halfway);
  graph_return(g, values_append(g, VALUES(y), reverse_mode(g, VALUES(y), VALUES(x), VALUES(x), nullptr)));
  point at = random_point(g);
  assert_same_values(g, evaluate_as(g, g->results, at, PLAN_FUSED, 0), evaluate(g, g->results, at), 0);
}

Test(evaluator, an_input_gives_the_same_bits_wherever_it_stands) {
  for (opcode op = OP_SQRT; op <= OP_ERFC; op++) {
    g_autoptr(graph) g = graph_new();
    value x = real_argument(g, DIMS(37)), y = op_unary(g, op, x);
    value backwards = op_reverse(g, op_unary(g, op, op_reverse(g, x, DIMS(0))), DIMS(0));
    const cell **both = evaluate(g, VALUES(y, backwards), random_point(g));
    assert_close(g, y, both[0], both[1], 0);
  }
}

Test(evaluator, packed_masks_unpack) {
  for (int round = 0; round < rounds(20); round++) {
    g_autoptr(graph) g = graph_new();
    dims shape = DIMS(random_in(1, 7), random_in(1, 3000));
    value mask = graph_argument(g, (tensor_type){I1, shape});
    value counted = op_sum(g, op_convert(g, op_unpack_bits(g, op_pack_bits(g, mask), shape), F64), DIMS(1));
    point at = random_point(g);
    const cell *want = evaluate(g, VALUES(op_sum(g, op_convert(g, mask, F64), DIMS(1))), at)[0];
    assert_close(g, counted, evaluate_as(g, VALUES(counted), at, round % 2 ? PLAN_FUSED : PLAN_PLAIN, 0)[0],
                 want, 0);
  }
}

static int64_t integer_result(opcode op, dtype t, int64_t a, int64_t b) {
  g_autoptr(graph) g = graph_new();
  tensor_type type = {.element = t};
  return evaluate(g,
                  VALUES(op_binary(g, op, op_constant(g, type, &(cell){.i = a}, 1),
                                   op_constant(g, type, &(cell){.i = b}, 1))),
                  nullptr)[0]
      ->i;
}

Test(evaluator, integers_wrap_at_their_width) {
  cr_assert_eq(integer_result(OP_ADD, I8, 127, 1), -128);
  cr_assert_eq(integer_result(OP_MULTIPLY, U32, 0x80000001, 2), 2);
  cr_assert_eq(integer_result(OP_ADD, I64, INT64_MAX - 1, 1), INT64_MAX);
  cr_assert_eq(integer_result(OP_DIVIDE, I64, INT64_MIN, -1), INT64_MIN);
  cr_assert_eq(integer_result(OP_DIVIDE, I32, 7, 0), -1);
  cr_assert_eq(integer_result(OP_REMAINDER, I32, -7, 2), -1);
  cr_assert_eq(integer_result(OP_SHIFT_RIGHT, I8, -1, 4), 15);
  cr_assert_eq(integer_result(OP_SHIFT_RIGHT_SIGNED, U8, 128, 100), 255);
  cr_assert_eq(integer_result(OP_SHIFT_LEFT, I32, 1, 32), 0);
  cr_assert_eq(integer_result(OP_MAXIMUM, U64, -1, 5), -1);
}

Test(evaluator, narrow_floats_round_and_keep_their_bits) {
  for (uint64_t bits = 0; bits < 1 << 16; bits++)
    for (dtype t = F16; t <= BF16; t++)
      if (!isnan(cell_from_bits(t, bits).f) && cell_to_bits(t, cell_from_bits(t, bits)) != bits)
        cr_assert_fail("%s %x", dtype_name(t), (int)bits);
  for (int round = 0; round < rounds(10000); round++) {
    double x = ldexp(random_real() + 1e-12, (int)random_in(-160, 127));
    if (dtype_round(F32, x) != (float)x) cr_assert_fail("%a", x);
  }
  cr_assert_eq(cell_to_bits(F32, (cell){.f = -2.5}), 0xC0200000);
  cr_assert(dtype_round(F16, 65519) == 65504 && isinf(dtype_round(F16, 65520)));
}
