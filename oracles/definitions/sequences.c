/* The operators of sequence models. */
#include "oracles/definitions/definitions.h"

#include <glib.h>
#include <math.h>

static double dot(const double *a, const double *b, int64_t n) {
  double sum = 0;
  for (int64_t i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

static double mean_square(const double *row, int64_t n) {
  return dot(row, row, n) / (double)n + NORM_EPSILON;
}

static void rms_value(const array *x, const array *w, array *y) {
  for (int64_t n = x->shape.at[1], row = 0; row < x->shape.at[0] * n; row += n) {
    double root = sqrt(mean_square(x->at + row, n));
    for (int64_t j = 0; j < n; j++) y->at[row + j] = w[0].at[j] * x->at[row + j] / root;
  }
}

static void rms_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t n = x->shape.at[1], row = 0; row < x->shape.at[0] * n; row += n) {
    double square = mean_square(x->at + row, n), along = 0;
    for (int64_t j = 0; j < n; j++) along += dy->at[row + j] * w[0].at[j] * x->at[row + j];
    for (int64_t j = 0, i = row; j < n; j++, i++) {
      dx->at[i] = (dy->at[i] * w[0].at[j] - x->at[i] * along / ((double)n * square)) / sqrt(square);
      dw[0].at[j] += dy->at[i] * x->at[i] / sqrt(square);
    }
  }
}

const definition rms_definition = {rms_value, rms_vjp};

/* Replaces each of z by z - log sum exp z. */
static void log_normalize(double *z, int64_t n) {
  double top = -INFINITY, sum = 0;
  for (int64_t j = 0; j < n; j++) top = fmax(top, z[j]);
  for (int64_t j = 0; j < n; j++) sum += exp(z[j] -= top);
  for (int64_t j = 0; j < n; j++) z[j] -= log(sum);
}

static void log_softmax_value(const array *x, const array *w, array *y) {
  for (int64_t i = 0; i < dims_product(&x->shape); i++) y->at[i] = x->at[i];
  for (int64_t b = 0, n = x->shape.at[1]; b < x->shape.at[0]; b++) log_normalize(y->at + b * n, n);
}

static void log_softmax_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  log_softmax_value(x, w, dx);
  for (int64_t n = x->shape.at[1], row = 0; row < x->shape.at[0] * n; row += n) {
    double total = 0;
    for (int64_t i = row; i < row + n; i++) total += dy->at[i];
    for (int64_t i = row; i < row + n; i++) dx->at[i] = dy->at[i] - exp(dx->at[i]) * total;
  }
}

const definition log_softmax_definition = {log_softmax_value, log_softmax_vjp};

/* Sets the weights of one query, counted over all heads. Returns how many keys it sees, from `*first` on. */
static int64_t attend(const array *q, const array *k, int64_t query, double *weights, int64_t *first) {
  int64_t queries = q->shape.at[1], keys = k->shape.at[1], d = q->shape.at[2];
  int64_t seen = q->how->causal ? MIN(query % queries + 1, keys) : keys;
  *first = query / queries / (q->shape.at[0] / k->shape.at[0]) * keys;
  for (int64_t s = 0; s < seen; s++)
    weights[s] = dot(q->at + query * d, k->at + (*first + s) * d, d) / sqrt((double)d);
  log_normalize(weights, seen);
  for (int64_t s = 0; s < seen; s++) weights[s] = exp(weights[s]);
  return seen;
}

static void attention_value(const array *x, const array *w, array *y) {
  g_autofree double *p = g_new(double, w[0].shape.at[1]);
  for (int64_t query = 0, first, e = y->shape.at[2]; query < x->shape.at[0] * x->shape.at[1]; query++)
    for (int64_t s = 0, seen = attend(x, &w[0], query, p, &first); s < seen; s++)
      for (int64_t j = 0; j < e; j++) y->at[query * e + j] += p[s] * w[1].at[(first + s) * e + j];
}

static void attention_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  g_autofree double *p = g_new(double, w[0].shape.at[1]);
  int64_t d = x->shape.at[2], e = dy->shape.at[2];
  for (int64_t query = 0, first; query < x->shape.at[0] * x->shape.at[1]; query++) {
    int64_t seen = attend(x, &w[0], query, p, &first);
    const double *cotangent = dy->at + query * e;
    /* Measured from the heaviest key, so that nothing cancels when it has nearly all the weight. */
    int64_t top = 0;
    for (int64_t s = 1; s < seen; s++) top = p[s] > p[top] ? s : top;
    double base = dot(cotangent, w[1].at + (first + top) * e, e), expected = 0;
    for (int64_t s = 0; s < seen; s++)
      expected += p[s] * (dot(cotangent, w[1].at + (first + s) * e, e) - base);
    for (int64_t s = 0, key = first; s < seen; s++, key++) {
      double score = p[s] * (dot(cotangent, w[1].at + key * e, e) - base - expected) / sqrt((double)d);
      for (int64_t j = 0; j < e; j++) dw[1].at[key * e + j] += p[s] * cotangent[j];
      for (int64_t j = 0; j < d; j++) {
        dx->at[query * d + j] += score * w[0].at[key * d + j];
        dw[0].at[key * d + j] += score * x->at[query * d + j];
      }
    }
  }
}

const definition attention_definition = {attention_value, attention_vjp};

static void rotate(const array *from, array *to, bool interleaved, double sign) {
  int64_t positions = from->shape.at[1], d = from->shape.at[2], half = d / 2;
  for (int64_t row = 0; row < from->shape.at[0] * positions; row++)
    for (int64_t i = 0; i < half; i++) {
      double angle = sign * (double)(row % positions) * pow(ROPE_BASE, (double)-i / (double)half);
      int64_t a = row * d + (interleaved ? 2 * i : i), b = a + (interleaved ? 1 : half);
      to->at[a] = from->at[a] * cos(angle) - from->at[b] * sin(angle);
      to->at[b] = from->at[a] * sin(angle) + from->at[b] * cos(angle);
    }
}

static void rope_value(const array *x, const array *w, array *y) { rotate(x, y, x->how->interleaved, 1); }

static void rope_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  rotate(dy, dx, x->how->interleaved, -1);
}

const definition rope_definition = {rope_value, rope_vjp};

static void embedding_value(const array *x, const array *w, array *y) {
  for (int64_t i = 0, d = x->shape.at[1]; i < dims_product(&y->shape); i++)
    y->at[i] = x->at[(int64_t)w[0].at[i / d] * d + i % d];
}

static void embedding_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t i = 0, d = x->shape.at[1]; i < dims_product(&dy->shape); i++)
    dx->at[(int64_t)w[0].at[i / d] * d + i % d] += dy->at[i];
}

const definition embedding_definition = {embedding_value, embedding_vjp};

typedef struct {
  double h, c, z; /* z is what led to them */
} unit;

/* The state before the first step, and after each. Free with g_free. */
static unit *unroll(const array *x, const array *w) {
  int64_t n = x->shape.at[2], size = x->shape.at[1] * n, end = (x->shape.at[0] + 1) * size;
  unit *u = g_new0(unit, end);
  for (int64_t i = 0; i < size; i++) u[i] = (unit){w[0].at[i], w[1].at[i]};
  for (int64_t i = size; i < end; i++) {
    double z = x->at[i - size];
    for (int64_t k = 0; k < n; k++) z += u[i - size - i % n + k].h * w[2].at[k * n + i % n];
    double c = u[i - size].c / (1 + exp(-z)) + tanh(z);
    u[i] = (unit){tanh(c), c, z};
  }
  return u;
}

static void recurrent_value(const array *x, const array *w, array *y) {
  g_autofree unit *u = unroll(x, w);
  for (int64_t i = 0, size = dims_product(&w[0].shape), last = x->shape.at[0] * size; i < size; i++)
    y->at[i] = u[last + i].h, y->at[size + i] = u[last + i].c;
}

static void recurrent_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  int64_t n = x->shape.at[2], size = x->shape.at[1] * n, last = x->shape.at[0] * size;
  g_autofree unit *u = unroll(x, w), *d = g_new0(unit, last + size);
  for (int64_t i = 0; i < size; i++) d[last + i] = (unit){dy->at[i], dy->at[size + i]};
  for (int64_t i = last + size - 1; i >= size; i--) {
    double dc = d[i].c + d[i].h / pow(cosh(u[i].c), 2), gate = 1 / (1 + exp(-u[i].z));
    double dz = dc * (u[i - size].c * gate / (1 + exp(u[i].z)) + 1 / pow(cosh(u[i].z), 2));
    d[i - size].c = dc * gate, dx->at[i - size] = dz;
    for (int64_t k = 0, row = i - size - i % n; k < n; k++) {
      d[row + k].h += dz * w[2].at[k * n + i % n];
      dw[2].at[k * n + i % n] += dz * u[row + k].h;
    }
  }
  for (int64_t i = 0; i < size; i++) dw[0].at[i] = d[i].h, dw[1].at[i] = d[i].c;
}

const definition recurrent_definition = {recurrent_value, recurrent_vjp};

static void sum_value(const array *x, const array *w, array *y) {
  for (int64_t i = 0; i < dims_product(&x->shape); i++) y->at[i] = x->at[i] + w[0].at[i];
}

static void sum_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t i = 0; i < dims_product(&x->shape); i++) dx->at[i] = dw[0].at[i] = dy->at[i];
}

const definition sum_definition = {sum_value, sum_vjp};

static void part_value(const array *x, const array *w, array *y) {
  for (int64_t i = 0, size = dims_product(&y->shape); i < size; i++)
    y->at[i] = x->at[x->how->low.at[0] * size + i];
}

static void part_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t i = 0, size = dims_product(&dy->shape); i < size; i++)
    dx->at[x->how->low.at[0] * size + i] = dy->at[i];
}

const definition part_definition = {part_value, part_vjp};
