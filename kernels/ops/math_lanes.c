/* Transcendental and special functions. */
#include "kernels/ops/lanes.h"
#include "support/parallel.h"

#include <float.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf.h>
#include <math.h>
#include <string.h>

/* glibc declares its vector functions only under -ffast-math, which would give up NaN and infinity. */
#if defined(__x86_64__) && !defined(__clang__)
__attribute__((simd("notinbranch"))) double cbrt(double), exp(double), expm1(double), log(double),
    log1p(double), sin(double), cos(double), tan(double), asin(double), acos(double), atan(double),
    sinh(double), cosh(double), tanh(double), asinh(double), acosh(double), atanh(double), erf(double),
    erfc(double), pow(double, double), atan2(double, double);
#endif

/* The vector and scalar versions of a function round differently. So that an input gives the same bits
 * wherever it stands, every element goes through whole blocks, the last one padded. */
enum { BLOCK = 8 };
typedef void block_kernel(int64_t blocks, const cell *a, const cell *b, cell *out);

static void in_blocks(const lanes *l, block_kernel *run) {
  int64_t whole = l->n / BLOCK * BLOCK, rest = l->n - whole;
  run(whole / BLOCK, l->a, l->b, l->out);
  if (rest == 0) return;
  cell a[BLOCK], b[BLOCK];
  for (int k = 0; k < BLOCK; k++) {
    a[k] = l->a[whole + MIN(k, rest - 1)];
    b[k] = l->b[whole + MIN(k, rest - 1)];
  }
  run(1, a, b, a);
  memcpy(l->out + whole, a, sizeof(cell) * (size_t)rest);
}

#define VECTOR_FUNCTION(name, expression)                                                                    \
  VECTORIZED static void name##_blocks(int64_t blocks, const cell *a, const cell *b, cell *out) {            \
    for (; blocks > 0; blocks--, a += BLOCK, b += BLOCK, out += BLOCK) {                                     \
      _Pragma("omp simd") for (int k = 0; k < BLOCK; k++) {                                                  \
        G_GNUC_UNUSED double x = a[k].f, y = b[k].f;                                                         \
        out[k].f = (expression);                                                                             \
      }                                                                                                      \
    }                                                                                                        \
  }                                                                                                          \
  void float_##name(const lanes *l) { in_blocks(l, name##_blocks); }

VECTOR_FUNCTION(cbrt, cbrt(x))
VECTOR_FUNCTION(exp, exp(x))
VECTOR_FUNCTION(expm1, expm1(x))
VECTOR_FUNCTION(log, log(x))
VECTOR_FUNCTION(log1p, log1p(x))
VECTOR_FUNCTION(logistic, 1 / (1 + exp(-x)))
VECTOR_FUNCTION(sin, sin(x))
VECTOR_FUNCTION(cos, cos(x))
VECTOR_FUNCTION(tan, tan(x))
VECTOR_FUNCTION(asin, asin(x))
VECTOR_FUNCTION(acos, acos(x))
VECTOR_FUNCTION(atan, atan(x))
VECTOR_FUNCTION(sinh, sinh(x))
VECTOR_FUNCTION(cosh, cosh(x))
VECTOR_FUNCTION(tanh, tanh(x))
VECTOR_FUNCTION(asinh, asinh(x))
VECTOR_FUNCTION(acosh, acosh(x))
VECTOR_FUNCTION(atanh, atanh(x))
VECTOR_FUNCTION(erf, erf(x))
VECTOR_FUNCTION(erfc, erfc(x))
VECTOR_FUNCTION(pow, pow(x, y))
VECTOR_FUNCTION(atan2, atan2(x, y))

/* GSL's error handler is the host program's, and aborts by default. So GSL never gets an argument at which it
 * reports a domain error, an overflow or an underflow. */

static double inverse_erf(double x) {
  if (!(fabs(x) < 1)) return fabs(x) == 1 ? x * INFINITY : NAN;
  double y = gsl_cdf_ugaussian_Qinv((1 - fabs(x)) / 2) / M_SQRT2;
  /* 1 - |x| has lost the digits of a small x; a Newton step brings them back. */
  if (fabs(x) < 0.5) y -= (erf(y) - fabs(x)) * exp(y * y) / M_2_SQRTPI;
  return copysign(y, x);
}

static double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

/* The sum of (q + k)^-s. GSL wants q > 0, so the terms before that are added here. */
static double hurwitz_zeta(double s, double q) {
  if (!(s > 1) || !(q > -1e6)) return s == 1 ? INFINITY : NAN;
  int before = q > 0 ? 0 : (int)floor(-q) + 1;
  double first = pow(q + before, -s), margin = 4;
  double sum = first > margin * DBL_MIN && first < DBL_MAX / margin ? gsl_sf_hzeta(s, q + before) : first;
  for (int k = 0; k < before; k++) sum += pow(q + k, -s);
  return sum;
}

static double digamma(double x) {
  if (x <= 0 && x == floor(x)) return NAN;
  return isinf(x) ? x : fabs(x) < DBL_EPSILON ? -1 / x : gsl_sf_psi(x);
}

static double polygamma(double order, double x) {
  if (!(order >= 0) || order != floor(order) || isnan(x)) return NAN;
  if (order == 0) return digamma(x);
  return (fmod(order, 2) == 1 ? 1 : -1) * tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

#define SCALAR_FUNCTION(name, expression)                                                                    \
  void float_##name(const lanes *l) {                                                                        \
    for (int64_t k = 0; k < l->n; k++) {                                                                     \
      G_GNUC_UNUSED double x = l->a[k].f, y = l->b[k].f;                                                     \
      l->out[k].f = (expression);                                                                            \
    }                                                                                                        \
  }

SCALAR_FUNCTION(erf_inv, inverse_erf(x))
SCALAR_FUNCTION(lgamma, log_gamma(x))
SCALAR_FUNCTION(digamma, polygamma(0, x))
SCALAR_FUNCTION(bessel_i0e, gsl_sf_bessel_I0_scaled(x))
SCALAR_FUNCTION(bessel_i1e, fabs(x) < DBL_EPSILON ? x / 2 : gsl_sf_bessel_I1_scaled(x))
SCALAR_FUNCTION(polygamma, polygamma(x, y))
SCALAR_FUNCTION(zeta, hurwitz_zeta(x, y))
