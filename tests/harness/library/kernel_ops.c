/* The arithmetic of the test kernels, with the places where faults are planted. */
#include "tests/harness/library/kernels.h"

#include "kernels/tensor/type.h"

#include <math.h>

constexpr float EPSILON = 1e-5F;
enum { LANES = 8 };

static int64_t reach(const kernel_call *c, int64_t n) {
  return n - (c->k->fault == (c->is_backward ? LOST_TAIL : FORWARD_TAIL));
}
static float divisor(const kernel_call *c, int64_t n) {
  return (float)(n - (c->is_backward && c->k->fault == N_MINUS_ONE));
}
static float term(const kernel_call *c, float x) {
  return c->k->fault == LOST_TERM ? 0 : c->k->fault == WRONG_SIGN ? -x : x;
}

static float total(const kernel_call *c, int64_t n) {
  float lanes[LANES] = {};
  n = reach(c, n);
  for (int64_t i = 0; i < n; i++)
    lanes[c->k->in_lanes ? i % LANES : 0] += c->terms[c->k->in_lanes ? n - 1 - i : i];
  for (int width = LANES / 2; width > 0; width /= 2)
    for (int i = 0; i < width; i++) lanes[i] += lanes[i + width];
  return c->k->fault == ROUNDS_SUMS ? (float)dtype_round(BF16, lanes[0]) : lanes[0];
}

/* Sets `to` to the sum of `each` for i from 0 up to `n`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `to` may be a declaration
#define SUM(to, n, each)                                                                                     \
  for (int64_t i = 0; i < (n); i++) c->terms[i] = (each);                                                    \
  to = total(c, n)
// NOLINTEND(bugprone-macro-parentheses)
#define ROWS for (int64_t r = 0, n = c->k->n; r < c->k->rows; r++)
#define COLUMNS for (int64_t j = 0, n = c->k->n; j < n; j++)

static void rms_norm(const kernel_call *c) {
  ROWS {
    const float *x = c->x[0] + r * n;
    SUM(float squares, n, x[i] * x[i]);
    c->y[1][r] = 1 / sqrtf(squares / (float)n + EPSILON);
    for (int64_t j = 0; j < n; j++) c->y[0][r * n + j] = x[j] * c->y[1][r] * c->x[1][j];
  }
}

static void rms_norm_backward(const kernel_call *c) {
  const float *gain = c->x[1], *scale = c->y[1];
  ROWS {
    const float *x = c->x[0] + r * n, *dy = c->dy + r * n;
    SUM(float along, n, dy[i] * gain[i] * x[i] * scale[r]);
    for (int64_t j = 0; j < n; j++)
      c->dx[0][r * n + j] = scale[r] * (dy[j] * gain[j] - term(c, x[j] * scale[r] * along / divisor(c, n)));
  }
  COLUMNS { SUM(c->dx[1][j], c->k->rows, c->dy[i * n + j] * c->x[0][i * n + j] * scale[i]); }
}

static void layer_norm(const kernel_call *c) {
  ROWS {
    const float *x = c->x[0] + r * n;
    SUM(float mean, n, x[i]);
    mean /= (float)n;
    SUM(float squares, n, (x[i] - mean) * (x[i] - mean));
    float scale = 1 / sqrtf(squares / (float)n + EPSILON);
    c->y[1][2 * r] = mean;
    c->y[1][2 * r + 1] = scale;
    for (int64_t j = 0; j < n; j++) c->y[0][r * n + j] = (x[j] - mean) * scale * c->x[1][j] + c->x[2][j];
  }
}

static float normalized(const kernel_call *c, int64_t r, int64_t j) {
  return (c->x[0][r * c->k->n + j] - c->y[1][2 * r]) * c->y[1][2 * r + 1];
}

static void layer_norm_backward(const kernel_call *c) {
  const float *gain = c->x[1];
  ROWS {
    const float *dy = c->dy + r * n;
    SUM(float level, n, dy[i] * gain[i]);
    SUM(float along, n, dy[i] * gain[i] * normalized(c, r, i));
    for (int64_t j = 0; j < n; j++)
      c->dx[0][r * n + j] =
          c->y[1][2 * r + 1] *
          (dy[j] * gain[j] - (term(c, level) + normalized(c, r, j) * along) / divisor(c, n));
  }
  COLUMNS {
    SUM(c->dx[1][j], c->k->rows, c->dy[i * n + j] * normalized(c, i, j));
    SUM(c->dx[2][j], c->k->rows, c->dy[i * n + j]);
  }
}

static float largest(const float *x, int64_t n) {
  float top = -INFINITY;
  for (int64_t j = 0; j < n; j++) top = fmaxf(top, x[j]);
  return top;
}

static void softmax(const kernel_call *c) {
  ROWS {
    const float *x = c->x[0] + r * n, top = largest(x, n);
    SUM(float sum, n, expf(x[i] - top));
    for (int64_t j = 0; j < n; j++) c->y[0][r * n + j] = c->terms[j] / sum;
  }
}

/* It reads the output, as that was rounded. */
static void softmax_backward(const kernel_call *c) {
  ROWS {
    const float *y = c->y[0] + r * n, *dy = c->dy + r * n;
    SUM(float along, n, y[i] * dy[i]);
    for (int64_t j = 0; j < n; j++) c->dx[0][r * n + j] = y[j] * (dy[j] - term(c, along));
  }
}

static void cross_entropy(const kernel_call *c) {
  ROWS {
    const float *x = c->x[0] + r * n, top = largest(x, n);
    SUM(float sum, n, expf(x[i] - top));
    c->y[1][r] = top + logf(sum);
  }
  SUM(float sum, c->k->rows, c->y[1][i] - c->x[0][i * c->k->n + (int64_t)c->x[1][i]]);
  *c->y[0] = sum / (float)c->k->rows;
}

static void cross_entropy_backward(const kernel_call *c) {
  ROWS for (int64_t j = 0; j < reach(c, n); j++) c->dx[0][r * n + j] =
      (expf(c->x[0][r * n + j] - c->y[1][r]) - term(c, j == (int64_t)c->x[1][r])) * *c->dy /
      divisor(c, c->k->rows);
}

/* Causal attention has `rows` queries, n keys, and a depth of m. */
static float score(const kernel_call *c, int64_t r, int64_t j) {
  int64_t m = c->k->m;
  SUM(float product, m, c->x[0][r * m + i] * c->x[1][j * m + i]);
  return product / sqrtf((float)m);
}

/* Matrix units take their factors in the tensors' type. */
static float factor(const kernel_call *c, float x) {
  return c->k->in_lanes && c->k->type != VJPCHECK_F32
             ? (float)dtype_round(c->k->type == VJPCHECK_F16 ? F16 : BF16, x)
             : x;
}

/* A running maximum, by tiles. */
static void attention(const kernel_call *c) {
  int64_t m = c->k->m, tile = c->k->in_lanes ? 4 : 16;
  ROWS {
    float *y = c->y[0] + r * m, top = -INFINITY, sum = 0, scores[16] = {};
    for (int64_t first = 0, keys = MIN(r + 1, n); first < keys; first += tile) {
      int64_t count = MIN(tile, keys - first);
      for (int64_t j = 0; j < count; j++) scores[j] = score(c, r, first + j);
      float before = top;
      top = fmaxf(top, largest(scores, count));
      sum *= expf(before - top);
      for (int64_t d = 0; d < m; d++) y[d] *= expf(before - top);
      for (int64_t j = 0; j < count; j++) {
        float p = expf(scores[j] - top);
        sum += p;
        for (int64_t d = 0; d < m; d++) y[d] += factor(c, p) * c->x[2][(first + j) * m + d];
      }
    }
    for (int64_t d = 0; d < m; d++) y[d] /= sum;
    c->y[1][r] = top + logf(sum);
  }
}

static void attention_backward(const kernel_call *c) {
  int64_t m = c->k->m;
  ROWS {
    const float *dy = c->dy + r * m;
    SUM(float along, m, dy[i] * c->y[0][r * m + i]);
    for (int64_t j = 0; j < MIN(r + 1, n); j++) {
      float p = expf(score(c, r, j) - c->y[1][r]);
      SUM(float dp, m, dy[i] * c->x[2][j * m + i]);
      float ds = factor(c, p * (dp - term(c, along))) / sqrtf(divisor(c, m));
      for (int64_t d = 0; d < m; d++) {
        c->dx[0][r * m + d] += ds * c->x[1][j * m + d];
        c->dx[1][j * m + d] += ds * c->x[0][r * m + d];
        c->dx[2][j * m + d] += factor(c, p) * dy[d];
      }
    }
  }
}

static float sigmoid(const kernel_call *c, float x) {
  return c->k->in_lanes ? 0.5F * (1 + tanhf(x / 2)) : 1 / (1 + expf(-x));
}

static void swiglu(const kernel_call *c) {
  for (int64_t i = 0; i < reach(c, c->k->rows * c->k->n); i++)
    c->y[0][i] = c->x[0][i] * sigmoid(c, c->x[0][i]) * c->x[1][i];
}

static void swiglu_backward(const kernel_call *c) {
  for (int64_t i = 0; i < reach(c, c->k->rows * c->k->n); i++) {
    float x = c->x[0][i], s = sigmoid(c, x);
    c->dx[0][i] = c->dy[i] * c->x[1][i] * s * (1 + term(c, x * (1 - s)));
    c->dx[1][i] = c->dy[i] * x * s;
  }
}

/* A row is a position, with n interleaved pairs. */
static void turn(const kernel_call *c, const float *from, float *to) {
  ROWS for (int64_t j = 0; j < reach(c, n); j++) {
    float share = (float)j / divisor(c, n),
          angle = (float)r * (c->k->in_lanes ? expf(-share * logf(1e4F)) : powf(1e4F, -share));
    float sine = c->is_backward ? -term(c, sinf(angle)) : sinf(angle);
    const float *pair = from + 2 * (r * n + j);
    to[2 * (r * n + j)] = pair[0] * cosf(angle) - pair[1] * sine;
    to[2 * (r * n + j) + 1] = pair[0] * sine + pair[1] * cosf(angle);
  }
}

static void rope(const kernel_call *c) { turn(c, c->x[0], c->y[0]); }
static void rope_backward(const kernel_call *c) { turn(c, c->dy, c->dx[0]); }

/* `rows` ids choose among m rows of n. */
static void embedding(const kernel_call *c) {
  ROWS for (int64_t j = 0; j < reach(c, n); j++) c->y[0][r * n + j] = c->x[0][(int64_t)c->x[1][r] * n + j];
}

static void embedding_backward(const kernel_call *c) {
  for (int64_t step = 0; step < reach(c, c->k->rows); step++) {
    int64_t r = c->k->in_lanes ? c->k->rows - 1 - step : step;
    float *dx = c->dx[0] + (int64_t)c->x[1][r] * c->k->n;
    COLUMNS dx[j] = term(c, dx[j]) + c->dy[r * n + j];
  }
}

/* [rows, m] times [m, n], plus a bias. */
static void matmul(const kernel_call *c) {
  int64_t m = c->k->m;
  ROWS for (int64_t j = 0; j < n; j++) {
    SUM(float sum, m, c->x[0][r * m + i] * c->x[1][i * n + j]);
    c->y[0][r * n + j] = sum + c->x[2][j];
  }
}

static void matmul_backward(const kernel_call *c) {
  int64_t m = c->k->m, rows = c->k->rows;
  ROWS for (int64_t d = 0; d < m; d++) { SUM(c->dx[0][r * m + d], n, c->dy[r * n + i] * c->x[1][d * n + i]); }
  COLUMNS {
    for (int64_t d = 0; d < m; d++) {
      SUM(c->dx[1][d * n + j], rows, c->x[0][i * m + d] * c->dy[i * n + j]);
    }
    SUM(float sum, rows, c->dy[i * n + j]);
    c->dx[2][j] = term(c, sum);
  }
}

kernel_body *const KERNEL_BODIES[KERNEL_OPS][2] = {
    {rms_norm, rms_norm_backward},   {layer_norm, layer_norm_backward},
    {softmax, softmax_backward},     {cross_entropy, cross_entropy_backward},
    {attention, attention_backward}, {swiglu, swiglu_backward},
    {rope, rope_backward},           {embedding, embedding_backward},
    {matmul, matmul_backward}};
