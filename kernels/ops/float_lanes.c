/* Float arithmetic, comparison and selection. */
#include "kernels/ops/lanes.h"
#include "support/mix.h"
#include "support/parallel.h"

#include <math.h>

/* Sets member `field` of each result to an expression of x and y. One-operand ops get y = x. */
#define EACH(field, expression)                                                                              \
  do {                                                                                                       \
    const cell *a = l->a, *b = l->b;                                                                         \
    cell *out = l->out;                                                                                      \
    int64_t n = l->n;                                                                                        \
    _Pragma("omp simd") for (int64_t k = 0; k < n; k++) {                                                    \
      G_GNUC_UNUSED double x = a[k].f, y = b[k].f;                                                           \
      out[k].field = (expression);                                                                           \
    }                                                                                                        \
  } while (0)

VECTORIZED void float_negate(const lanes *l) { EACH(f, -x); }
VECTORIZED void float_abs(const lanes *l) { EACH(f, fabs(x)); }
VECTORIZED void float_sign(const lanes *l) { EACH(f, x > 0 ? 1 : x < 0 ? -1 : x); }
VECTORIZED void float_floor(const lanes *l) { EACH(f, floor(x)); }
VECTORIZED void float_ceil(const lanes *l) { EACH(f, ceil(x)); }
VECTORIZED void float_round_even(const lanes *l) { EACH(f, nearbyint(x)); }
void float_round_away(const lanes *l) { EACH(f, round(x)); }
VECTORIZED void float_sqrt(const lanes *l) { EACH(f, sqrt(x)); }
VECTORIZED void float_rsqrt(const lanes *l) { EACH(f, 1 / sqrt(x)); }
VECTORIZED void float_is_finite(const lanes *l) { EACH(i, fabs(x) < INFINITY); }
VECTORIZED void float_add(const lanes *l) { EACH(f, x + y); }
VECTORIZED void float_subtract(const lanes *l) { EACH(f, x - y); }
VECTORIZED void float_multiply(const lanes *l) { EACH(f, x * y); }
VECTORIZED void float_divide(const lanes *l) { EACH(f, x / y); }
void float_remainder(const lanes *l) { EACH(f, fmod(x, y)); }
VECTORIZED void float_maximum(const lanes *l) { EACH(f, ((x > y) | (x != x)) ? x : y); }
VECTORIZED void float_minimum(const lanes *l) { EACH(f, ((x < y) | (x != x)) ? x : y); }

static double next_after(dtype t, double from, double towards) {
  double x = dtype_round(t, from), y = dtype_round(t, towards);
  if (isnan(x) || isnan(y) || x == y) return isnan(x) ? x : y;
  if (x == 0) return copysign(cell_from_bits(t, 1).f, y);
  uint64_t bits = cell_to_bits(t, (cell){.f = x});
  return cell_from_bits(t, (y > x) == (x > 0) ? bits + 1 : bits - 1).f;
}

void float_next_after(const lanes *l) { EACH(f, next_after(l->from, x, y)); }

/* Integers that order as IEEE's totalOrder does. */
static int64_t total_order_key(cell c) { return c.i < 0 ? c.i ^ INT64_MAX : c.i; }

VECTORIZED void float_compare(const lanes *l) {
  const compare_attr *how = l->attr;
  if (how->total_order) {
    for (int64_t k = 0; k < l->n; k++) {
      int64_t x = total_order_key(l->a[k]), y = total_order_key(l->b[k]);
      l->out[k].i = direction_holds(how->is, y > x, x == y, x > y);
    }
    return;
  }
  switch (how->is) {
  case EQ: EACH(i, x == y); break;
  case NE: EACH(i, x != y); break;
  case LT: EACH(i, x < y); break;
  case LE: EACH(i, x <= y); break;
  case GT: EACH(i, x > y); break;
  case GE: EACH(i, x >= y); break;
  }
}

#define ONE_BITS INT64_C(0x3FF0000000000000)

VECTORIZED void float_jitter(const lanes *l) {
  const jitter_attr how = *(const jitter_attr *)l->attr;
  const cell *a = l->a, *b = l->b;
  cell *out = l->out;
  int64_t n = l->n;
  uint64_t key = mix(how.salt, 0);
#pragma omp simd
  for (int64_t k = 0; k < n; k++) {
    /* Products of 32-bit halves, since AVX2 has no wider ones. The last becomes the fraction of a number in
     * [1, 2). */
    uint64_t z = ((uint64_t)a[k].i ^ key) + (uint64_t)b[k].i;
    z = (z & UINT32_MAX) * 0x9E3779B1U + (z >> 32) * 0x85EBCA77U;
    z = ((z ^ z >> 29) & UINT32_MAX) * 0xC2B2AE3DU;
    z = ((z ^ z >> 31) & UINT32_MAX) * 0x27D4EB2FU;
    double r = 2 * (cell){.i = (int64_t)((z & UINT32_MAX) << 20) | ONE_BITS}.f - 3;
    out[k].f = a[k].f * (1 + how.amplitude * (how.full_swing ? copysign(1, r) : r));
  }
}

void float_convert(const lanes *l) {
  if (dtype_is_float(l->to))
    any_first(l);
  else
    for (int64_t k = 0; k < l->n; k++) l->out[k] = cell_from_real(l->to, l->a[k].f);
}

void any_bitcast(const lanes *l) {
  for (int64_t k = 0; k < l->n; k++) l->out[k] = cell_from_bits(l->to, cell_to_bits(l->from, l->a[k]));
}

VECTORIZED void any_first(const lanes *l) { EACH(i, a[k].i); }
VECTORIZED void any_second(const lanes *l) { EACH(i, b[k].i); }

VECTORIZED void any_select(const lanes *l) {
  const cell *c = l->c;
  EACH(i, (b[k].i & -a[k].i) | (c[k].i & (a[k].i - 1)));
}
