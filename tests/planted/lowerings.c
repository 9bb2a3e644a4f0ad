/* A plug-in whose lowerings are right, until the variable PLANTED names one of the faults in faults.txt. */
#include "harness/vjpcheck.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *chosen;
[[gnu::constructor]] static void choose(void) { chosen = getenv("PLANTED"); }
static int planted(const char *fault) { return chosen && !strcmp(chosen, fault); }

/* Each kernel is one function: it runs backward when it is given gradients. */
typedef struct {
  const int64_t *n;
  const float *x, *w, *dy;
  float *y, *dx, *dw;
} call;

static void (*current)(call c);
static const vjpcheck_kernel *described;

static size_t bytes(const vjpcheck_tensor *t) { return sizeof(float) * (size_t)t->shape[0]; }

static int32_t forward(void *n, const void *const *in, void *const *out) {
  if (!planted("forward_assumes_zero")) memset(out[0], 0, bytes(&described->outputs[0]));
  current((call){n, in[0], in[1], .y = out[0]});
  return 0;
}

static int32_t backward(void *n, const void *const *in, const void *const *out, const void *const *dy,
                        void *const *dx) {
  for (int i = 0; i < described->input_count; i++)
    if (dx[i] && dx[i] != dy[0] && !planted("backward_assumes_zero"))
      memset(dx[i], 0, bytes(&described->inputs[i]));
  current((call){n, in[0], in[1], dy[0], (float *)out[0], dx[0], dx[1]});
  return 0;
}

/* Flat tensors; `w` is negative for a kernel with one input. */
static const char *describe(vjpcheck_kernel *k, void (*run)(call), int64_t x, int64_t w, int64_t y) {
  current = run, described = k;
  *k = (vjpcheck_kernel){VJPCHECK_F32,
                         0,
                         w < 0 ? 1 : 2,
                         1,
                         {{"x", .rank = 1, .shape = {x}}, {"w", .rank = 1, .shape = {w}}},
                         {{"y", .rank = 1, .shape = {y}}},
                         forward,
                         backward,
                         k->context};
  return y < 0 ? "the window does not fit" : nullptr;
}

enum { SIZE, TAPS, STRIDE, DILATION, PAD, GROUPS };
static int64_t places(const int64_t *n) {
  int64_t room = n[SIZE] + 2 * n[PAD] - (n[TAPS] - 1) * n[DILATION] - 1;
  return room < 0 ? -1 : room / n[STRIDE] + 1;
}

static void run_conv(call c) {
  const int64_t *n = c.n;
  for (int64_t g = 0, count = places(n); g < n[GROUPS]; g++)
    for (int64_t o = 0; o < count; o++)
      for (int64_t k = 0; k < n[TAPS]; k++) {
        int64_t i = o * n[STRIDE] + k * n[DILATION] - n[PAD], tap = g * n[TAPS] + k, y = g * count + o;
        if (c.dy && planted("stride_for_dilation")) i = o * n[DILATION] + k * n[STRIDE] - n[PAD];
        if (c.dy && planted("even_kernel_shifted")) i += n[TAPS] % 2 == 0;
        if (c.dy && planted("padding_forgotten")) i += n[PAD];
        if (i < 0 || i >= n[SIZE]) continue;
        i += g * n[SIZE];
        if (!c.dy) c.y[y] += c.x[i] * c.w[tap];
        if (!c.dy) continue;
        c.dx[i] += c.dy[y] * c.w[planted("groups_with_stride") && n[STRIDE] > 1 ? k : tap];
        c.dw[planted("kernel_reversed") ? tap + n[TAPS] - 1 - 2 * k : tap] += c.dy[y] * c.x[i];
      }
}

static const char *conv(const int64_t *n, vjpcheck_kernel *k) {
  return describe(k, run_conv, n[GROUPS] * n[SIZE], n[GROUPS] * n[TAPS], n[GROUPS] * places(n));
}

/* Windows start at every stride, and may overhang. */
static void run_pool(call c) {
  for (int64_t from = 0, o = 0; from < c.n[SIZE]; from += c.n[STRIDE], o++) {
    int64_t overhangs = from + c.n[TAPS] > c.n[SIZE], end = overhangs ? c.n[SIZE] : from + c.n[TAPS],
            best = from;
    for (int64_t i = from; i < end; i++) best = c.x[i] > c.x[best] ? i : best;
    if (!c.dy) c.y[o] = c.x[best];
    if (!c.dy || (overhangs && planted("overhang_dropped"))) continue;
    c.dx[best] = c.dy[o] + (planted("winner_credited_once") ? 0 : c.dx[best]);
    for (int64_t i = best + 1; i < end && planted("ties_all_credited"); i++)
      c.dx[i] += c.x[i] == c.x[best] ? c.dy[o] : 0;
  }
}

static const char *pool(const int64_t *n, vjpcheck_kernel *k) {
  return describe(k, run_pool, n[SIZE], -1, (n[SIZE] + n[STRIDE] - 1) / n[STRIDE]);
}

static void run_lookup(call c) {
  const int64_t *ids = (const void *)c.w;
  for (int64_t i = 0; i < c.n[1]; i++)
    if (c.dy)
      c.dx[ids[i]] = c.dy[i] + (planted("repeats_overwrite") ? 0 : c.dx[ids[i]]);
    else
      c.y[i] = c.x[ids[i]];
}

static const char *lookup(const int64_t *n, vjpcheck_kernel *k) {
  describe(k, run_lookup, n[0], n[1], n[1]);
  k->inputs[1].role = VJPCHECK_INDEX, k->inputs[1].high = (double)n[0] - 1;
  return nullptr;
}

/* Each of n[0] keys scales n[1] consecutive heads. */
static void run_heads(call c) {
  for (int64_t h = 0; h < c.n[0] * c.n[1]; h++) {
    if (!c.dy) c.y[h] = c.x[h] * c.w[h / c.n[1]];
    if (!c.dy) continue;
    if (c.dx) c.dx[h] = c.dy[h] * c.w[h / c.n[1]];
    if (c.dw && (c.dx || !planted("needs_every_gradient")))
      c.dw[planted("heads_summed_as_tiled") ? h % c.n[0] : h / c.n[1]] += c.dy[h] * c.x[h];
  }
}

static const char *heads(const int64_t *n, vjpcheck_kernel *k) {
  describe(k, run_heads, n[0] * n[1], n[0], n[0] * n[1]);
  k->flags = VJPCHECK_OPTIONAL_GRADIENTS;
  return nullptr;
}

static void run_softmax(call c) {
  float top = -INFINITY, sum = 0, along = 0;
  for (int64_t i = 0; i < c.n[0]; i++) top = fmaxf(top, c.x[i]);
  for (int64_t i = 0; i < c.n[0]; i++) sum += expf(c.x[i] - top), along += c.dy ? c.dy[i] * c.y[i] : 0;
  for (int64_t i = 0; i < c.n[0]; i++) {
    if (c.dy && c.dx == c.dy && i && planted("aliased_cotangent_reread")) along += c.dy[i - 1];
    if (!c.dy)
      c.y[i] = expf(c.x[i] - top) / sum;
    else
      c.dx[i] = planted("misplaced_parentheses") ? c.y[i] * c.dy[i] - along : c.y[i] * (c.dy[i] - along);
  }
}

static const char *softmax(const int64_t *n, vjpcheck_kernel *k) {
  describe(k, run_softmax, n[0], -1, n[0]);
  k->flags = VJPCHECK_IN_PLACE;
  return nullptr;
}

static void run_softplus(call c) {
  int64_t count = c.dy && planted("vector_tail_dropped") && c.n[0] > 16 ? c.n[0] / 16 * 16 : c.n[0];
  if (count > 6 && planted("crash")) (void)raise(SIGKILL);
  while (count == 3 && planted("hang")) pause();
  for (int64_t i = 0; i < count; i++) {
    float x = c.x[i], slope = planted("exp_overflows") ? expf(x) / (1 + expf(x)) : 1 / (1 + expf(-x));
    if (!c.dy) c.y[i] = fmaxf(x, 0) + log1pf(expf(-fabsf(x)));
    if (!c.dy) continue;
    c.dx[i] = c.dy[i] * (x == 0 && planted("smooth_but_wrong_at_zero") ? 0 : slope);
    if (planted("one_percent")) c.dx[i] *= 1.01F;
    if (planted("cotangent_clobbered")) ((float *)c.dy)[i] = 0;
  }
  if (c.dy && count % 4 == 3 && planted("writes_past_the_end")) c.dx[count] = 0;
}

static const char *softplus(const int64_t *n, vjpcheck_kernel *k) {
  return describe(k, run_softplus, n[0], -1, n[0]);
}

static void run_product(call c) {
  for (int64_t left_out = c.dy ? 0 : -1; left_out < (c.dy ? c.n[0] : 0); left_out++) {
    float product = 1;
    for (int64_t i = 0; i < c.n[0]; i++) product *= i == left_out ? 1 : c.x[i];
    if (!c.dy) c.y[0] = product;
    if (c.dy)
      c.dx[left_out] = c.dy[0] * (planted("product_divides_by_zero") ? c.y[0] / c.x[left_out] : product);
  }
}

static const char *product(const int64_t *n, vjpcheck_kernel *k) {
  return describe(k, run_product, n[0], -1, 1);
}

/* A mean whose count is kept in a float as narrow as f16 stops counting at 2048. */
static void run_mean(call c) {
  float count = (float)(c.dy && c.n[0] > 2048 && planted("count_saturates_f16") ? 2048 : c.n[0]);
  double sum = 0;
  for (int64_t i = 0; i < c.n[0]; i++) sum += c.x[i];
  if (!c.dy) c.y[0] = (float)sum / count;
  for (int64_t i = 0; c.dy && i < c.n[0]; i++)
    c.dx[i] = c.dy[0] * (planted("six_decimals") ? roundf(1e6F / count) / 1e6F : 1 / count);
}

static const char *mean(const int64_t *n, vjpcheck_kernel *k) { return describe(k, run_mean, n[0], -1, 1); }

typedef vjpcheck_value v;
#define L VJPCHECK_LIST
#define MUL(a, b) vjpcheck_binary(g, "multiply", a, b)
#define ADD(a, b) vjpcheck_binary(g, "add", a, b)

/* x W, plus x itself where the shapes allow. */
static const char *matmul(const int64_t *n, vjpcheck_graph *g) {
  v x = vjpcheck_input(g, "x", L(n[0], n[1])), w = vjpcheck_input(g, "W", L(n[1], n[2]));
  int square = n[1] == n[2];
  v y = vjpcheck_contract(g, x, 1, w, 0), dy = vjpcheck_result(g, square ? ADD(y, x) : y);
  v dx = vjpcheck_contract(g, dy, 1, w, !(square && planted("missing_transpose")));
  v dw = vjpcheck_contract(g, x, 0, dy, 0);
  vjpcheck_gradient(g, x, square && !planted("second_consumer_overwrites") ? ADD(dx, dy) : dx);
  vjpcheck_gradient(g, w,
                    n[0] > 2 * n[1] && planted("tall_matrix_sign") ? vjpcheck_unary(g, "negate", dw) : dw);
  return nullptr;
}

static const char *permute(const int64_t *n, vjpcheck_graph *g) {
  v x = vjpcheck_input(g, "x", L(n[0], n[1], n[2])),
    dy = vjpcheck_result(g, vjpcheck_transpose(g, x, L(1, 2, 0)));
  v dx = vjpcheck_transpose(g, dy, planted("permutation_for_inverse") ? L(1, 2, 0) : L(2, 0, 1));
  vjpcheck_gradient(g, x, vjpcheck_reshape(g, planted("layout_ignored") ? dy : dx, L(n[0], n[1], n[2])));
  return nullptr;
}

/* n[1] constants, then the square root of x where it is positive. */
static const char *guarded_root(const int64_t *n, vjpcheck_graph *g) {
  v x = vjpcheck_input(g, "x", L(n[0])), zero = vjpcheck_splat(g, x, 0), one = vjpcheck_splat(g, x, 1);
  v on = vjpcheck_binary(g, "GT", x, vjpcheck_splat(g, x, 0.25)), root = vjpcheck_unary(g, "sqrt", x);
  v ones = vjpcheck_pad(g, one, 0, 0, n[1] - n[0]);
  v dy = vjpcheck_result(
      g, vjpcheck_concatenate(g, ones, vjpcheck_select(g, on, root, vjpcheck_splat(g, x, 0.5)), 0));
  v own = planted("constant_operand_not_skipped") ? vjpcheck_pad(g, dy, 0, 0, -n[1])
                                                  : vjpcheck_pad(g, dy, 0, -n[1], 0);
  v dx = vjpcheck_binary(g, "divide", own, ADD(root, root));
  vjpcheck_gradient(g, x,
                    planted("nan_from_other_branch") ? MUL(dx, vjpcheck_select(g, on, one, zero))
                                                     : vjpcheck_select(g, on, dx, zero));
  return nullptr;
}

VJPCHECK_PLUGIN(
    {"conv",
     {{"size", 1, 12}, {"taps", 1, 4}, {"stride", 1, 3}, {"dilation", 1, 3}, {"pad", 0, 2}, {"groups", 1, 3}},
     .kernel = conv},
    {"pool", {{"size", 1, 12}, {"taps", 1, 4}, {"stride", 1, 3}}, .kernel = pool},
    {"lookup", {{"rows", 1, 12}, {"ids", 0, 12}}, .kernel = lookup},
    {"heads", {{"keys", 1, 4}, {"each", 1, 4}}, .kernel = heads},
    {"softmax", {{"n", 1, 12}}, .kernel = softmax}, {"softplus", {{"n", 0, 40}}, .kernel = softplus},
    {"product", {{"n", 1, 6}}, .kernel = product}, {"mean", {{"n", 1, 3000}}, .kernel = mean},
    {"matmul", {{"rows", 1, 9}, {"in", 1, 9}, {"out", 1, 9}}, .bridge = matmul},
    {"permute", {{"a", 1, 4}, {"b", 1, 4}, {"c", 1, 4}}, .bridge = permute},
    {"guarded_root", {{"n", 1, 9}, {"constants", 0, 3}}, .bridge = guarded_root});
