/* Integer and boolean ops. They compute on unsigned 64-bit words, then wrap to the declared width.
 * Where StableHLO leaves a result open (division by zero, oversized shifts), it is XLA's. */
#include "kernels/ops/lanes.h"

#define EACH(expression)                                                                                     \
  do {                                                                                                       \
    G_GNUC_UNUSED dtype t = l->from;                                                                         \
    for (int64_t k = 0; k < l->n; k++) {                                                                     \
      G_GNUC_UNUSED uint64_t x = (uint64_t)l->a[k].i, y = (uint64_t)l->b[k].i;                               \
      l->out[k].i = (int64_t)(expression);                                                                   \
    }                                                                                                        \
  } while (0)
#define WRAPPED(expression) EACH(dtype_wrap(t, expression))

static bool negative(dtype t, uint64_t x) { return dtype_is_signed(t) && (int64_t)x < 0; }
static bool less(dtype t, uint64_t x, uint64_t y) {
  return dtype_is_signed(t) ? (int64_t)x < (int64_t)y : x < y;
}
static uint64_t magnitude(dtype t, uint64_t x) { return negative(t, x) ? -x : x; }
static uint64_t own_bits(dtype t, uint64_t x) { return cell_to_bits(t, (cell){.i = (int64_t)x}); }

static uint64_t quotient(dtype t, uint64_t x, uint64_t y) {
  if (y == 0) return UINT64_MAX;
  uint64_t size = magnitude(t, x) / magnitude(t, y);
  return negative(t, x) != negative(t, y) ? -size : size;
}

static uint64_t power(dtype t, uint64_t base, uint64_t exponent) {
  if (negative(t, exponent) && magnitude(t, base) != 1) return 0;
  uint64_t result = 1;
  for (; exponent; exponent >>= 1, base *= base)
    if (exponent & 1) result *= base;
  return result;
}

static uint64_t shift_right_signed(dtype t, uint64_t x, uint64_t by) {
  int spare = 64 - dtype_bits(t);
  return (uint64_t)((int64_t)(x << spare) >> spare >> MIN(by, 63));
}

static int leading_zeros(dtype t, uint64_t x) {
  return x ? __builtin_clzll(own_bits(t, x)) - (64 - dtype_bits(t)) : dtype_bits(t);
}

void integer_negate(const lanes *l) { WRAPPED(-x); }
void integer_abs(const lanes *l) { WRAPPED(magnitude(t, x)); }
void integer_sign(const lanes *l) { EACH(negative(t, x) ? -1 : x != 0); }
void integer_not(const lanes *l) { WRAPPED(~x); }
void integer_popcount(const lanes *l) { EACH(__builtin_popcountll(own_bits(t, x))); }
void integer_leading_zeros(const lanes *l) { EACH(leading_zeros(t, x)); }
void integer_add(const lanes *l) { WRAPPED(t == I1 ? x | y : x + y); }
void integer_subtract(const lanes *l) { WRAPPED(x - y); }
void integer_multiply(const lanes *l) { WRAPPED(x * y); }
void integer_divide(const lanes *l) { WRAPPED(quotient(t, x, y)); }
void integer_remainder(const lanes *l) { WRAPPED(x - y * quotient(t, x, y)); }
void integer_power(const lanes *l) { WRAPPED(power(t, x, y)); }
void integer_maximum(const lanes *l) { EACH(less(t, x, y) ? y : x); }
void integer_minimum(const lanes *l) { EACH(less(t, x, y) ? x : y); }
void integer_and(const lanes *l) { EACH(x & y); }
void integer_or(const lanes *l) { EACH(x | y); }
void integer_xor(const lanes *l) { EACH(x ^ y); }
void integer_shift_left(const lanes *l) { WRAPPED(y < 64 ? x << y : 0); }
void integer_shift_right(const lanes *l) { WRAPPED(y < 64 ? own_bits(t, x) >> y : 0); }
void integer_shift_right_signed(const lanes *l) { WRAPPED(shift_right_signed(t, x, y)); }

void integer_compare(const lanes *l) {
  direction is = ((const compare_attr *)l->attr)->is;
  EACH(direction_holds(is, less(t, x, y), x == y, less(t, y, x)));
}

void integer_convert(const lanes *l) {
  if (dtype_is_float(l->to))
    for (int64_t k = 0; k < l->n; k++) l->out[k].f = cell_to_real(l->from, l->a[k]);
  else
    EACH(l->to == I1 ? x != 0 : dtype_wrap(l->to, x));
}
