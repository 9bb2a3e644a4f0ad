/* What a kernel can declare, and what differences make of rounded, clamped and random functions. */
#include "harness/vjpcheck.h"
#include "tests/harness/library/kernels.h"
#include "tests/helpers.h"

#include <math.h>

/* An elementwise op on doubles, or with VJPCHECK_F32 on floats. */
typedef struct {
  double (*f)(double x);
  double (*slope)(double x);
  int precision;
  int64_t n;
  int calls;
} unary;

static double read_at(const unary *u, const void *data, int64_t k) {
  return u->precision == VJPCHECK_F32 ? ((const float *)data)[k] : ((const double *)data)[k];
}

static void write_at(const unary *u, void *data, int64_t k, double x) {
  if (u->precision == VJPCHECK_F32)
    ((float *)data)[k] = (float)x;
  else
    ((double *)data)[k] = x;
}

/* It refuses a point where the function is NaN. */
static int32_t forward(void *context, const void *const *inputs, void *const *outputs) {
  unary *u = context;
  u->calls++;
  for (int64_t k = 0; k < u->n; k++) {
    double y = u->f(read_at(u, inputs[0], k));
    if (isnan(y)) return 33;
    write_at(u, outputs[0], k, y);
  }
  return 0;
}

static int32_t backward(void *context, const void *const *inputs, const void *const *outputs,
                        const void *const *cotangents, void *const *gradients) {
  unary *u = context;
  u->calls++;
  for (int64_t k = 0; k < u->n; k++)
    write_at(u, gradients[0], k, u->slope(read_at(u, inputs[0], k)) * read_at(u, cotangents[0], k));
  return 0;
}

static vjpcheck_kernel describe(unary *u) {
  if (!u->n) u->n = 24;
  return (vjpcheck_kernel){u->precision,
                           .input_count = 1,
                           .output_count = 1,
                           .inputs = {{"x", .rank = 1, .shape = {u->n}}},
                           .outputs = {{"y", .rank = 1, .shape = {u->n}}},
                           forward,
                           backward,
                           u};
}

/* `words` may be null. */
static void expect_of(const vjpcheck_kernel *k, int seeds, int32_t expected, const char *words) {
  for (int seed = 0; seed < seeds; seed++) {
    vjpcheck_report report;
    vjpcheck_check_kernel(k, &(vjpcheck_options){(uint64_t)seed}, &report, nullptr);
    cr_assert_eq(report.verdict, expected, "%d at seed %d: %s", report.verdict, seed, report.message);
    if (words) assert_contains(report.message, words);
  }
}

static void expect(unary u, int32_t expected, const char *words) {
  vjpcheck_kernel k = describe(&u);
  expect_of(&k, rounds(5), expected, words);
}

static double zero(double x) { return 0; }
static double one(double x) { return 1; }
static double two(double x) { return 2; }
static double nowhere(double x) { return NAN; }
static double twice_cos(double x) { return 2 * cos(x); }
static double reciprocal(double x) { return 1 / x; }
static double sin_in_bf16(double x) { return sin(dtype_round(BF16, x)); }
static double sin_in_f32(double x) { return sinf((float)x); }
static double half_rounded(double x) { return x + dtype_round(BF16, x); }

Test(interface, steps_of_a_rounded_function_are_not_slopes_of_zero) {
  for (int precision = VJPCHECK_F32; precision <= VJPCHECK_F64; precision++) {
    expect((unary){sin_in_bf16, zero, precision}, VJPCHECK_FAIL, "zero");
    expect((unary){half_rounded, one, precision}, VJPCHECK_FAIL, nullptr);
    expect((unary){half_rounded, two, precision}, VJPCHECK_INCONCLUSIVE, "give the kernel a reference");
    expect((unary){floor, zero, precision}, VJPCHECK_PASS, nullptr);
  }
}

Test(interface, a_kernel_that_writes_only_zeros_does_not_pass) {
  expect((unary){zero, zero}, VJPCHECK_INCONCLUSIVE, "nothing but zeros");
}

Test(interface, f64_code_may_drop_to_f32) {
  expect((unary){sin_in_f32, cos}, VJPCHECK_PASS, nullptr);
  expect((unary){sin_in_f32, twice_cos}, VJPCHECK_FAIL, "scaled by 2");
}

static float gelu_angle(float x) { return 0.7978846F * (x + 0.044715F * x * x * x); }
static double gelu(double x) { return 0.5F * (float)x * (1 + tanhf(gelu_angle((float)x))); }
static double gelu_slope(double real) {
  float x = (float)real, c = coshf(gelu_angle(x));
  return 0.5F * (1 + tanhf(gelu_angle(x))) + 0.5F * x / (c * c) * 0.7978846F * (1 + 3 * 0.044715F * x * x);
}

Test(interface, a_tail_that_cancels_to_zero_is_no_fault) {
  for (int64_t n = 1; n < 100; n *= 3)
    expect((unary){gelu, gelu_slope, VJPCHECK_F32, n}, VJPCHECK_PASS, nullptr);
}

static double limit;
static double clamp(double x) { return CLAMP(x, -limit, limit); }
static double inside(double x) { return fabs(x) < limit; }

Test(interface, points_reach_a_clamp) {
  static const double limits[] = {10, 30, 448, 65504};
  for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
    limit = limits[i];
    expect((unary){clamp, one, VJPCHECK_F32}, VJPCHECK_FAIL, nullptr);
    expect((unary){clamp, inside, VJPCHECK_F32}, VJPCHECK_PASS, nullptr);
  }
}

static double sinc(double x) { return x == 0 ? 1 : sin(x) / x; }
static double sinc_slope(double x) { return (cos(x) - sin(x) / x) / x; }
static double cos_but_at_zero(double x) { return x == 0 ? 0 : cos(x); }

Test(interface, points_include_exact_values) {
  expect((unary){sinc, sinc_slope}, VJPCHECK_FAIL, "NaN");
  expect((unary){sin, cos_but_at_zero}, VJPCHECK_FAIL, "only at exact");
}

Test(interface, a_failure_counts_its_elements_and_has_a_heat_map) {
  expect((unary){sin, twice_cos}, VJPCHECK_FAIL, "24 of 24 elements differ");
  test_kernel narrow = {RMS_NORM, VJPCHECK_BF16, 4, 16, .fault = LOST_TERM};
  vjpcheck_kernel both[] = {describe(&(unary){sin, twice_cos}), *kernel_describe(&narrow, true)};
  for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
    char *json = nullptr;
    cr_assert_eq(vjpcheck_check_kernel(&both[i], nullptr, nullptr, &json), VJPCHECK_FAIL, "%s", json);
    assert_contains(json, "\"exhibits\"");
    vjpcheck_free(json);
  }
}

static double dropout(double x) { return random_in(0, 1) ? 2 * x : 0; }

Test(interface, a_random_forward_is_called_that) {
  expect((unary){dropout, one}, VJPCHECK_INCONCLUSIVE, "the forward is random");
}

Test(interface, a_forward_that_reports_an_error_is_outside_its_domain) {
  expect((unary){log, reciprocal}, VJPCHECK_PASS, nullptr);
  expect((unary){log, one}, VJPCHECK_FAIL, nullptr);
  expect((unary){nowhere, one}, VJPCHECK_INCONCLUSIVE, "returns the error 33");
}

Test(interface, a_small_op_takes_few_calls) {
  unary u = {sin, cos, VJPCHECK_F64};
  vjpcheck_kernel k = describe(&u);
  expect_of(&k, 1, VJPCHECK_PASS, nullptr);
  cr_log_info("%d calls", u.calls);
  cr_assert_lt(u.calls, 200);
}

static int32_t sin_twin(void *context, const void *const *inputs, void *const *outputs) {
  return forward(&(unary){sin, .n = ((unary *)context)->n}, inputs, outputs);
}

static double nearly_cos(double x) { return 1.002 * cos(x); }

Test(interface, a_reference_may_be_a_callback) {
  unary u = {sin_in_f32, cos, VJPCHECK_F32};
  vjpcheck_kernel k = describe(&u);
  k.reference.forward = sin_twin;
  expect_of(&k, 3, VJPCHECK_PASS, nullptr);
  u.slope = nearly_cos;
  expect_of(&k, 3, VJPCHECK_FAIL, nullptr);
  u = (unary){tanh, cos, VJPCHECK_F32, u.n};
  expect_of(&k, 3, VJPCHECK_FAIL, "the forward is wrong: y");
}

static void build_sin(void *context, vjpcheck_graph *g) {
  vjpcheck_result(g, vjpcheck_unary(g, "sine", vjpcheck_input(g, "x", VJPCHECK_LIST(((unary *)context)->n))));
}

Test(interface, against_a_graph_a_point_takes_one_call_of_each) {
  unary u = {sin, cos};
  vjpcheck_kernel k = describe(&u);
  k.reference.build = build_sin;
  vjpcheck_report report;
  cr_assert_eq(vjpcheck_check_kernel(&k, &(vjpcheck_options){.edges = -1}, &report, nullptr), VJPCHECK_PASS);
  assert_contains(report.message, "13 points");
  assert_contains(report.message, "every op checked to");
  cr_assert_eq(u.calls, 2 * 13 + 1, "one more forward shows that it is not random: %d", u.calls);
  u.slope = cos_but_at_zero;
  expect_of(&k, 3, VJPCHECK_FAIL, "only at exact");
  u.f = tanh;
  expect_of(&k, 3, VJPCHECK_FAIL, "the forward is wrong: y");
}

Test(interface, a_reference_that_does_not_fit_is_an_error) {
  static const vjpcheck_reference bad[] = {
      {.built_in = "nothing"}, {.built_in = "gelu n=5"}, {.built_in = "gelu m=24"}, {.built_in = "dense"},
      {"func.func"},           {"", "gelu n=24"}};
  vjpcheck_kernel k = describe(&(unary){sin, cos});
  for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
    k.reference = bad[i];
    expect_of(&k, 1, VJPCHECK_ERROR, nullptr);
  }
}

Test(interface, a_promise_to_take_strides_is_held_to) {
  for (kernel_op op = 0; op < KERNEL_OPS; op++) {
    test_kernel k = {op, VJPCHECK_F32, 3, 5, 4, .flags = VJPCHECK_STRIDED};
    expect_of(kernel_describe(&k, op % 2), 1, VJPCHECK_PASS, nullptr);
    k.fault = IGNORES_STRIDES;
    expect_of(kernel_describe(&k, op % 2), 1, VJPCHECK_FAIL, "with these strides");
  }
}

enum { MANY = 40 };

/* The sum of the inputs that a mask of bools keeps. It is made in the scratch buffer, with `context` more
 * entries. */
static int32_t add_many(void *context, const void *const *inputs, void *const *outputs) {
  double *kept = outputs[1], *y = outputs[0];
  *y = 0;
  for (int i = 0; i < MANY; i++)
    *y += kept[i] = ((const uint8_t *)inputs[MANY])[i] * *(const double *)inputs[i];
  for (int i = 0; i < *(int *)context; i++) kept[MANY + i] = 0;
  return 0;
}

static int32_t add_many_backward(void *context, const void *const *inputs, const void *const *outputs,
                                 const void *const *cotangents, void *const *gradients) {
  for (int i = 0; i < MANY; i++)
    *(double *)gradients[i] = ((const uint8_t *)inputs[MANY])[i] * *(const double *)cotangents[0];
  return 0;
}

Test(interface, tensors_may_be_many_and_scratch_is_guarded) {
  vjpcheck_tensor inputs[MANY + 1] = {[MANY] = {"keep", VJPCHECK_INDEX, 1, {MANY}, .type = VJPCHECK_BOOL}};
  int beyond = 0;
  vjpcheck_kernel k = {.input_count = MANY + 1,
                       .output_count = 2,
                       .outputs = {{"y"}, {"kept", VJPCHECK_SCRATCH, 1, {MANY}}},
                       add_many,
                       add_many_backward,
                       &beyond,
                       inputs};
  expect_of(&k, 1, VJPCHECK_PASS, nullptr);
  beyond = 1;
  expect_of(&k, 1, VJPCHECK_FAIL, "writes past the end of kept");
}
