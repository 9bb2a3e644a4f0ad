/* Convolution and pooling on any number of spatial axes. Output o and tap k meet the input at
 * o stride + k dilation - low, and everything here is a loop over those meetings. */
#include "oracles/definitions/definitions.h"

static int64_t plane(const array *a) {
  int64_t count = 1;
  for (int axis = 2; axis < a->shape.n; axis++) count *= a->shape.at[axis];
  return count;
}

/* A position in a plane of `wide`, the side that the window slides over; or -1 in the padding. */
static int64_t meeting(const attributes *how, const array *wide, const array *narrow, int64_t o, int64_t k) {
  int64_t position = 0, stride = 1;
  for (int64_t a = how->extent.n - 1; a >= 0; a--) {
    int64_t places = narrow->shape.at[a + 2], size = wide->shape.at[a + 2];
    int64_t i = o % places * how->stride.at[a] + k % how->extent.at[a] * how->dilation.at[a] - how->low.at[a];
    if (i < 0 || i >= size) return -1;
    position += i * stride, stride *= size, o /= places, k /= how->extent.at[a];
  }
  return position;
}

/* The sum of wide x kernel x narrow over all meetings is linear in each. This adds to one of the three the
 * derivative of that sum, reading the other two. */
typedef enum { INTO_WIDE, INTO_KERNEL, INTO_NARROW } target;

static void convolve(const attributes *how, const array *wide, const array *kernel, const array *narrow,
                     target into) {
  int64_t filters = kernel->shape.at[0], channels = kernel->shape.at[1], taps = plane(kernel);
  int64_t places = plane(narrow), size = plane(wide);
  for (int64_t o = 0; o < places; o++)
    for (int64_t k = 0; k < taps; k++) {
      int64_t i = meeting(how, wide, narrow, o, k);
      for (int64_t b = 0; i >= 0 && b < wide->shape.at[0]; b++)
        for (int64_t f = 0; f < filters; f++)
          for (int64_t c = 0, group = f / (filters / how->groups); c < channels; c++) {
            double *x = &wide->at[(b * wide->shape.at[1] + group * channels + c) * size + i];
            double *w = &kernel->at[(f * channels + c) * taps + k];
            double *y = &narrow->at[(b * filters + f) * places + o];
            if (into == INTO_WIDE) *x += *w * *y;
            if (into == INTO_KERNEL) *w += *x * *y;
            if (into == INTO_NARROW) *y += *x * *w;
          }
    }
}

static void convolution_value(const array *x, const array *w, array *y) {
  convolve(x->how, x, w, y, INTO_NARROW);
}

static void convolution_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  convolve(x->how, dx, w, dy, INTO_WIDE);
  convolve(x->how, x, dw, dy, INTO_KERNEL);
}

const definition convolution_definition = {convolution_value, convolution_vjp};

static void transposed_value(const array *x, const array *w, array *y) {
  convolve(x->how, y, w, x, INTO_WIDE);
}

static void transposed_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  convolve(x->how, dy, w, dx, INTO_NARROW);
  convolve(x->how, dy, dw, x, INTO_KERNEL);
}

const definition transposed_definition = {transposed_value, transposed_vjp};

/* The element of x under tap k of element o of y, or -1. */
static int64_t pooled(const array *x, const array *y, int64_t o, int64_t k) {
  int64_t i = meeting(x->how, x, y, o % plane(y), k);
  return i < 0 ? i : o / plane(y) * plane(x) + i;
}

static int64_t winner(const array *x, const array *y, int64_t o) {
  int64_t best = -1;
  for (int64_t k = 0, taps = dims_product(&x->how->extent); k < taps; k++) {
    int64_t i = pooled(x, y, o, k);
    if (i >= 0 && (best < 0 || x->at[i] > x->at[best])) best = i;
  }
  return best;
}

static void max_pool_value(const array *x, const array *w, array *y) {
  for (int64_t o = 0; o < dims_product(&y->shape); o++) y->at[o] = x->at[winner(x, y, o)];
}

static void max_pool_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t o = 0; o < dims_product(&dy->shape); o++) dx->at[winner(x, dy, o)] += dy->at[o];
}

const definition max_pool_definition = {max_pool_value, max_pool_vjp};

static void average_pool_value(const array *x, const array *w, array *y) {
  for (int64_t o = 0, taps = dims_product(&x->how->extent); o < dims_product(&y->shape); o++)
    for (int64_t k = 0; k < taps; k++) {
      int64_t i = pooled(x, y, o, k);
      if (i >= 0) y->at[o] += x->at[i] / (double)taps;
    }
}

static void average_pool_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  for (int64_t o = 0, taps = dims_product(&x->how->extent); o < dims_product(&dy->shape); o++)
    for (int64_t k = 0; k < taps; k++) {
      int64_t i = pooled(x, dy, o, k);
      if (i >= 0) dx->at[i] += dy->at[o] / (double)taps;
    }
}

const definition average_pool_definition = {average_pool_value, average_pool_vjp};
