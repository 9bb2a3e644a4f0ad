/* libvjpcheck as a user's own Criterion test would call it: nothing here uses more than the public header. */
#include "harness/vjpcheck.h"
#include "tests/helpers.h"

#include <math.h>

/* y = activation(x W), normalized along each row if asked, all in f32. */
typedef enum { LINEAR, RELU, TANH, EXP, WAVE, CANCELLING, LOG, ACTIVATIONS } activation;
typedef enum { RIGHT, ONE_PERCENT, LAST_ONE_PERCENT, ADDS, OVERRUNS, SPOILS_INPUT, GIVES_UP } flaw;

typedef struct {
  int64_t rows, in, out;
  activation activation;
  bool normalize;
  flaw flaw;
} model;

enum { WIDEST = 64 };

static float activate(activation a, float z, float *slope) {
  switch (a) {
  case RELU: return *slope = (float)(z > 0), fmaxf(z, 0);
  case TANH: return *slope = 1 - tanhf(z) * tanhf(z), tanhf(z);
  case EXP: return *slope = expf(z / 8) / 8, expf(z / 8);
  case WAVE: return *slope = 20 * cosf(20 * z), sinf(20 * z);
  case CANCELLING: return *slope = 2, z + ((100 + z) - 100);
  case LOG: return *slope = 1 / z, logf(z);
  default: return *slope = 1, z;
  }
}

/* Returns the factor that normalized the row. */
static float row_forward(const model *m, const float *x, const float *w, float *y, float *slopes) {
  float squares = 1;
  for (int64_t j = 0; j < m->out; j++) {
    float z = 0;
    for (int64_t i = 0; i < m->in; i++) z += x[i] * w[i * m->out + j];
    y[j] = activate(m->activation, z, &slopes[j]);
    squares += y[j] * y[j];
  }
  float factor = m->normalize ? 1 / sqrtf(squares) : 1;
  for (int64_t j = 0; j < m->out; j++) y[j] *= factor;
  return factor;
}

static int32_t forward(void *context, const void *const *inputs, void *const *outputs) {
  const model *m = context;
  float slopes[WIDEST];
  for (int64_t r = 0; r < m->rows; r++)
    row_forward(m, (const float *)inputs[0] + r * m->in, inputs[1], (float *)outputs[0] + r * m->out, slopes);
  return 0;
}

static int32_t backward(void *context, const void *const *inputs, const void *const *outputs,
                        const void *const *cotangents, void *const *gradients) {
  const model *m = context;
  const float *x = inputs[0], *w = inputs[1], *dy = cotangents[0];
  float *dx = gradients[0], *dw = gradients[1], y[WIDEST] = {}, slopes[WIDEST] = {};
  if (m->flaw != ADDS) {
    memset(dx, 0, sizeof(float) * (size_t)(m->rows * m->in + (m->flaw == OVERRUNS)));
    memset(dw, 0, sizeof(float) * (size_t)(m->in * m->out));
  }
  for (int64_t r = 0; r < m->rows; r++, x += m->in, dx += m->in, dy += m->out) {
    float factor = row_forward(m, x, w, y, slopes), along = 0;
    for (int64_t j = 0; m->normalize && j < m->out; j++) along += y[j] * dy[j];
    for (int64_t j = 0; j < m->out; j++) {
      float dz = (dy[j] - along * y[j]) * factor * slopes[j];
      bool off = m->flaw == ONE_PERCENT || (m->flaw == LAST_ONE_PERCENT && j == m->out - 1);
      for (int64_t i = 0; i < m->in; i++)
        dx[i] += dz * w[i * m->out + j], dw[i * m->out + j] += dz * x[i] * (off ? 1.01F : 1);
    }
  }
  if (m->flaw == SPOILS_INPUT) *(float *)inputs[1] += 1;
  return m->flaw == GIVES_UP;
}

static vjpcheck_kernel describe(model *m) {
  return (vjpcheck_kernel){
      VJPCHECK_F32,
      .input_count = 2,
      .output_count = 1,
      .inputs = {{"x", .rank = 2, .shape = {m->rows, m->in}}, {"W", .rank = 2, .shape = {m->in, m->out}}},
      .outputs = {{"y", .rank = 2, .shape = {m->rows, m->out}}},
      .forward = forward,
      .backward = backward,
      .context = m};
}

static vjpcheck_report check(model m, uint64_t seed) {
  vjpcheck_kernel k = describe(&m);
  vjpcheck_report report;
  cr_assert_eq(vjpcheck_check_kernel(&k, &(vjpcheck_options){seed}, &report, nullptr), report.verdict);
  return report;
}

static model random_model(int round) {
  return (model){random_in(1, 5), random_in(1, round % 10 ? 8 : WIDEST), random_in(2, 8),
                 (activation)(round % ACTIVATIONS), random_in(0, 1)};
}

Test(library, right_f32_kernels_are_never_rejected) {
  int passed = 0, count = rounds(140);
  for (int i = 0; i < count; i++) {
    vjpcheck_report report = check(random_model(i), (uint64_t)i);
    cr_assert(report.verdict == VJPCHECK_PASS || report.verdict == VJPCHECK_INCONCLUSIVE, "round %d: %s", i,
              report.message);
    passed += report.verdict == VJPCHECK_PASS;
  }
  cr_log_info("%d of %d pass", passed, count);
  cr_assert_geq(passed, count * 0.97);
}

Test(library, one_percent_is_caught_in_f32) {
  int caught = 0, count = rounds(140);
  for (int i = 0; i < count; i++) {
    model m = random_model(i);
    m.flaw = ONE_PERCENT;
    vjpcheck_report report = check(m, (uint64_t)i);
    /* A network that is dead at every point has no gradient to be wrong. */
    bool may_be_dead = m.activation == RELU && m.rows * m.out < 4;
    cr_assert(report.verdict != VJPCHECK_PASS || may_be_dead, "round %d: %s", i, report.message);
    cr_assert(report.verdict != VJPCHECK_FAIL || report.input == 1, "round %d: %s", i, report.message);
    caught += report.verdict == VJPCHECK_FAIL;
  }
  cr_log_info("%d of %d are caught", caught, count);
  cr_assert_geq(caught, count * 0.97);
}

Test(library, one_percent_in_one_column_of_a_large_gradient_is_caught) {
  cr_assert_eq(check((model){32, 64, 64, TANH}, 1).verdict, VJPCHECK_PASS);
  cr_assert_eq(check((model){32, 64, 64, LINEAR, .flaw = LAST_ONE_PERCENT}, 1).verdict, VJPCHECK_FAIL);
}

Test(library, misuse_of_buffers_is_a_finding) {
  const char *const expected[] = {[ADDS] = "taken to start at zero",
                                  [OVERRUNS] = "writes past the end of the gradient of x",
                                  [SPOILS_INPUT] = "changes W",
                                  [GIVES_UP] = "returns the error 1"};
  for (flaw f = ADDS; f <= GIVES_UP; f++) {
    vjpcheck_report report = check((model){2, 3, 4, TANH, .flaw = f}, 0);
    cr_assert_eq(report.verdict, VJPCHECK_FAIL);
    cr_assert(strstr(report.message, expected[f]), "%s", report.message);
  }
}

Test(library, a_promise_to_accumulate_is_held_to) {
  model m = {2, 3, 4, TANH, .flaw = ADDS};
  vjpcheck_kernel k = describe(&m);
  k.flags = VJPCHECK_ACCUMULATES;
  cr_assert_eq(vjpcheck_check_kernel(&k, nullptr, nullptr, nullptr), VJPCHECK_PASS);
  m.flaw = RIGHT;
  cr_assert_eq(vjpcheck_check_kernel(&k, nullptr, nullptr, nullptr), VJPCHECK_FAIL);
}

Test(library, a_given_point_on_a_kink_is_inconclusive) {
  model m = {1, 1, 1, RELU};
  vjpcheck_kernel k = describe(&m);
  k.inputs[0].values = (float[]){0}, k.inputs[1].values = (float[]){1};
  cr_assert_eq(vjpcheck_check_kernel(&k, nullptr, nullptr, nullptr), VJPCHECK_INCONCLUSIVE);
}

Test(library, bad_descriptions_are_errors) {
  model m = {2, 3, 4};
  vjpcheck_kernel bad[9];
  for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) bad[i] = describe(&m);
  bad[0].forward = nullptr, bad[1].precision = 7, bad[2].input_count = 99, bad[3].inputs[0].rank = -1;
  bad[4].outputs[0].shape[0] = INT64_MAX, bad[5].inputs[1].low = NAN, bad[6].flags = VJPCHECK_IN_PLACE;
  bad[7].inputs[0].role = bad[7].inputs[1].role = VJPCHECK_CONSTANT, bad[8].inputs[0].shape[1] = -3;
  for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
    vjpcheck_report report;
    cr_assert_eq(vjpcheck_check_kernel(&bad[i], nullptr, &report, nullptr), VJPCHECK_ERROR, "%zu", i);
    cr_assert(*report.message);
  }
  cr_assert_eq(vjpcheck_check_kernel(nullptr, nullptr, nullptr, nullptr), VJPCHECK_ERROR);
  cr_assert_eq(vjpcheck_check_stablehlo(nullptr, nullptr, nullptr, nullptr, nullptr), VJPCHECK_ERROR);
  cr_assert_eq(vjpcheck_check_stablehlo("func.func @f(", nullptr, nullptr, nullptr, nullptr), VJPCHECK_ERROR);
}

Test(library, stablehlo_is_checked_from_memory) {
  g_autofree char *right = corpus_text("right/relu6.fwd.mlir"), *its = corpus_text("right/relu6.bwd.mlir");
  g_autofree char *wrong = corpus_text("wrong/embedding_overwrite.mlir");
  char *json = nullptr;
  cr_assert_eq(vjpcheck_check_stablehlo(right, its, nullptr, nullptr, nullptr), VJPCHECK_PASS);
  cr_assert_eq(vjpcheck_check_stablehlo(wrong, nullptr, nullptr, nullptr, &json), VJPCHECK_FAIL);
  assert_contains(json, "vjpcheck.report.v1");
  vjpcheck_free(json);
}

Test(library, threads_get_the_results_that_one_alone_does) {
  g_auto(outcome) o = run_command((const char *[]){built("threads"), nullptr});
  cr_assert_eq(o.code, 0, "%s%s", o.out, o.err);
}
