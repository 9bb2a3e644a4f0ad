#include "oracles/definitions/definitions.h"

#include <math.h>

static int64_t size(const array *a) { return dims_product(&a->shape); }

static void dense_value(const array *x, const array *w, array *y) {
  int64_t rows = x->shape.at[0], m = x->shape.at[1], n = y->shape.at[1];
  for (int64_t b = 0; b < rows; b++) {
    for (int64_t i = 0; i < m; i++)
      for (int64_t j = 0; j < n; j++) y->at[b * n + j] += x->at[b * m + i] * w[0].at[i * n + j];
    for (int64_t j = 0; j < n; j++) y->at[b * n + j] += w[1].at[j];
  }
}

static void dense_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  int64_t rows = x->shape.at[0], m = x->shape.at[1], n = dy->shape.at[1];
  for (int64_t b = 0; b < rows; b++) {
    for (int64_t i = 0; i < m; i++) {
      double sum = 0;
      for (int64_t j = 0; j < n; j++) sum += w[0].at[i * n + j] * dy->at[b * n + j];
      dx->at[b * m + i] = sum;
      for (int64_t j = 0; j < n; j++) dw[0].at[i * n + j] += x->at[b * m + i] * dy->at[b * n + j];
    }
    for (int64_t j = 0; j < n; j++) dw[1].at[j] += dy->at[b * n + j];
  }
}

const definition dense_definition = {dense_value, dense_vjp};

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double gelu_argument(double x) { return sqrt(2 / M_PI) * (x + GELU_CUBIC * x * x * x); }

static double gelu_slope(double x) {
  double u = gelu_argument(x);
  return (1 + tanh(u)) / 2 + x / 2 * sqrt(2 / M_PI) * (1 + 3 * GELU_CUBIC * x * x) / (cosh(u) * cosh(u));
}

/* Defines an elementwise operator by its value and slope at v. */
#define POINTWISE(name, value, slope)                                                                        \
  static void name##_value(const array *x, const array *w, array *y) {                                       \
    for (int64_t i = 0, count = size(x); i < count; i++) {                                                   \
      double v = x->at[i];                                                                                   \
      y->at[i] = (value);                                                                                    \
    }                                                                                                        \
  }                                                                                                          \
  static void name##_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {            \
    for (int64_t i = 0, count = size(x); i < count; i++) {                                                   \
      [[maybe_unused]] double v = x->at[i];                                                                  \
      dx->at[i] = dy->at[i] * (slope);                                                                       \
    }                                                                                                        \
  }                                                                                                          \
  const definition name##_definition = {name##_value, name##_vjp};

POINTWISE(relu, v > 0 ? v : 0, v > 0)
POINTWISE(gelu, v / 2 * (1 + tanh(gelu_argument(v))), gelu_slope(v))
POINTWISE(swish, sigmoid(v) * v, sigmoid(v) * (1 + v * sigmoid(-v)))
POINTWISE(sigmoid, sigmoid(v), sigmoid(v) * sigmoid(-v))
POINTWISE(reshape, v, 1)

/* The products that one weight takes part in for one image: output (i, j) meets input (i + di, j + dj). */
typedef struct {
  int64_t x, y, weight;
  int64_t di, dj, first_i, end_i, first_j, end_j;
} tap;

typedef void tap_visitor(const tap *t, int64_t width, const array *const *arrays);

static void each_tap(const array *x, const array *kernel, tap_visitor *visit, const array *const *arrays) {
  int64_t channels = x->shape.at[1], height = x->shape.at[2], width = x->shape.at[3];
  int64_t filters = kernel->shape.at[0], kh = kernel->shape.at[2], kw = kernel->shape.at[3];
  for (int64_t b = 0; b < x->shape.at[0]; b++)
    for (int64_t f = 0, weight = 0; f < filters; f++)
      for (int64_t c = 0; c < channels; c++)
        for (int64_t di = -((kh - 1) / 2); di <= kh / 2; di++)
          for (int64_t dj = -((kw - 1) / 2); dj <= kw / 2; dj++)
            visit(&(tap){(b * channels + c) * height * width, (b * filters + f) * height * width, weight++,
                         di, dj, di < 0 ? -di : 0, di > 0 ? height - di : height, dj < 0 ? -dj : 0,
                         dj > 0 ? width - dj : width},
                  width, arrays);
}

static void conv_tap(const tap *t, int64_t width, const array *const *a) {
  const double *x = a[0]->at, weight = a[1]->at[t->weight];
  double *y = a[2]->at;
  for (int64_t i = t->first_i; i < t->end_i; i++)
    for (int64_t j = t->first_j; j < t->end_j; j++)
      y[t->y + i * width + j] += weight * x[t->x + (i + t->di) * width + j + t->dj];
}

static void conv_value(const array *x, const array *w, array *y) {
  int64_t plane = y->shape.at[2] * y->shape.at[3];
  each_tap(x, &w[0], conv_tap, (const array *[]){x, &w[0], y});
  for (int64_t p = 0; p < size(y) / plane; p++)
    for (int64_t i = 0; i < plane; i++) y->at[p * plane + i] += w[1].at[p % size(&w[1])];
}

static void conv_tap_vjp(const tap *t, int64_t width, const array *const *a) {
  const double *x = a[0]->at, weight = a[1]->at[t->weight], *dy = a[2]->at;
  double *dx = a[3]->at, sum = 0;
  for (int64_t i = t->first_i; i < t->end_i; i++)
    for (int64_t j = t->first_j; j < t->end_j; j++) {
      int64_t input = t->x + (i + t->di) * width + j + t->dj;
      dx[input] += weight * dy[t->y + i * width + j];
      sum += x[input] * dy[t->y + i * width + j];
    }
  a[4]->at[t->weight] += sum;
}

static void conv_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  int64_t plane = dy->shape.at[2] * dy->shape.at[3];
  each_tap(x, &w[0], conv_tap_vjp, (const array *[]){x, &w[0], dy, dx, &dw[0]});
  for (int64_t p = 0; p < size(dy) / plane; p++)
    for (int64_t i = 0; i < plane; i++) dw[1].at[p % size(&w[1])] += dy->at[p * plane + i];
}

const definition conv_definition = {conv_value, conv_vjp};

static int64_t window_argmax(const array *x, int64_t window) {
  int64_t width = x->shape.at[3], corner = window / (width / 2) * 2 * width + window % (width / 2) * 2,
          best = corner;
  const int64_t others[] = {1, width, width + 1};
  for (int k = 0; k < 3; k++)
    if (x->at[corner + others[k]] > x->at[best]) best = corner + others[k];
  return best;
}

static void maxpool_value(const array *x, const array *w, array *y) {
  for (int64_t i = 0, count = size(y); i < count; i++) y->at[i] = x->at[window_argmax(x, i)];
}

static void maxpool_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t i = 0, count = size(dy); i < count; i++) dx->at[window_argmax(x, i)] = dy->at[i];
}

const definition maxpool_definition = {maxpool_value, maxpool_vjp};

/* Runs a statement for each position `i` of channel `c` of x[b, c, n]. */
#define IN_CHANNEL(x, c, i)                                                                                  \
  for (int64_t b_ = 0, n_ = (x)->shape.at[2]; b_ < (x)->shape.at[0]; b_++)                                   \
    for (int64_t i = (b_ * (x)->shape.at[1] + (c)) * n_, end_ = (i) + n_; (i) < end_; (i)++)

static void affine_value(const array *x, const array *w, array *y) {
  for (int64_t c = 0; c < x->shape.at[1]; c++)
    IN_CHANNEL(x, c, i) y->at[i] = w[0].at[c] * x->at[i] + w[1].at[c];
}

static void affine_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t c = 0; c < x->shape.at[1]; c++) IN_CHANNEL(x, c, i) {
      dx->at[i] = w[0].at[c] * dy->at[i];
      dw[0].at[c] += x->at[i] * dy->at[i];
      dw[1].at[c] += dy->at[i];
    }
}

const definition affine_definition = {affine_value, affine_vjp};

typedef struct {
  double count, mean, variance; /* the variance includes epsilon */
} moments;

static moments channel_moments(const array *x, int64_t c) {
  moments m = {(double)(x->shape.at[0] * x->shape.at[2]), 0, 0};
  IN_CHANNEL(x, c, i) m.mean += x->at[i];
  m.mean /= m.count;
  IN_CHANNEL(x, c, i) m.variance += (x->at[i] - m.mean) * (x->at[i] - m.mean);
  m.variance = m.variance / m.count + NORM_EPSILON;
  return m;
}

static void normalize_value(const array *x, const array *w, array *y) {
  for (int64_t c = 0; c < x->shape.at[1]; c++) {
    moments m = channel_moments(x, c);
    IN_CHANNEL(x, c, i) y->at[i] = (x->at[i] - m.mean) / sqrt(m.variance);
  }
}

/* The Jacobian is (I - 1 1^T / n - d d^T / (n variance)) / sqrt(variance), where d = x - mean. */
static void normalize_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t c = 0; c < x->shape.at[1]; c++) {
    moments m = channel_moments(x, c);
    double along_ones = 0, along_d = 0;
    IN_CHANNEL(x, c, i) along_ones += dy->at[i], along_d += dy->at[i] * (x->at[i] - m.mean);
    along_ones /= m.count, along_d /= m.count * m.variance;
    IN_CHANNEL(x, c, i)
    dx->at[i] = (dy->at[i] - along_ones - (x->at[i] - m.mean) * along_d) / sqrt(m.variance);
  }
}

const definition normalize_definition = {normalize_value, normalize_vjp};

static void softmax_row(const double *z, int64_t n, double *p) {
  double top = z[0], sum = 0;
  for (int64_t j = 1; j < n; j++) top = z[j] > top ? z[j] : top;
  for (int64_t j = 0; j < n; j++) sum += p[j] = exp(z[j] - top);
  for (int64_t j = 0; j < n; j++) p[j] /= sum;
}

static void softmax_value(const array *x, const array *w, array *y) {
  for (int64_t row = 0, n = x->shape.at[1]; row < size(x); row += n) softmax_row(x->at + row, n, y->at + row);
}

static void softmax_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t row = 0, n = x->shape.at[1]; row < size(x); row += n) {
    double *p = dx->at + row, expected = 0;
    softmax_row(x->at + row, n, p);
    for (int64_t j = 0; j < n; j++) expected += p[j] * dy->at[row + j];
    for (int64_t j = 0; j < n; j++) p[j] *= dy->at[row + j] - expected;
  }
}

const definition softmax_definition = {softmax_value, softmax_vjp};

static void cross_entropy_value(const array *x, const array *w, array *y) {
  for (int64_t b = 0, n = x->shape.at[1]; b < x->shape.at[0]; b++) {
    const double *z = x->at + b * n, correct = z[(int64_t)w[0].at[b]];
    double odds = 0;
    for (int64_t j = 0; j < n; j++) odds += exp(z[j] - correct);
    y->at[b] = log(odds);
  }
}

static void cross_entropy_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t b = 0, n = x->shape.at[1]; b < x->shape.at[0]; b++) {
    double *p = dx->at + b * n;
    softmax_row(x->at + b * n, n, p);
    for (int64_t j = 0; j < n; j++) p[j] = dy->at[b] * (p[j] - (j == (int64_t)w[0].at[b]));
  }
}

const definition cross_entropy_definition = {cross_entropy_value, cross_entropy_vjp};

static void product_value(const array *x, const array *w, array *y) {
  for (int64_t i = 0, count = size(x); i < count; i++) y->at[i] = x->at[i] * w[0].at[i];
}

static void product_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  product_value(dy, w, dx);
  product_value(dy, x, &dw[0]);
}

const definition product_definition = {product_value, product_vjp};
