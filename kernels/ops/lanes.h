/* The loops of the elementwise ops, for the op table. */
#pragma once

#include "kernels/ops/kernel.h"

/* float_lanes.c */
lane_kernel float_negate, float_abs, float_sign, float_floor, float_ceil, float_round_even, float_round_away,
    float_sqrt, float_rsqrt, float_is_finite, float_add, float_subtract, float_multiply, float_divide,
    float_remainder, float_maximum, float_minimum, float_next_after, float_compare, float_jitter,
    float_convert, any_bitcast, any_first, any_second, any_select;

/* math_lanes.c */
lane_kernel float_cbrt, float_exp, float_expm1, float_log, float_log1p, float_logistic, float_sin, float_cos,
    float_tan, float_asin, float_acos, float_atan, float_sinh, float_cosh, float_tanh, float_asinh,
    float_acosh, float_atanh, float_erf, float_erfc, float_pow, float_atan2, float_erf_inv, float_lgamma,
    float_digamma, float_bessel_i0e, float_bessel_i1e, float_polygamma, float_zeta;

/* integer_lanes.c */
lane_kernel integer_negate, integer_abs, integer_sign, integer_not, integer_popcount, integer_leading_zeros,
    integer_convert, integer_add, integer_subtract, integer_multiply, integer_divide, integer_remainder,
    integer_power, integer_maximum, integer_minimum, integer_and, integer_or, integer_xor, integer_shift_left,
    integer_shift_right, integer_shift_right_signed, integer_compare;

static inline bool direction_holds(direction is, bool less, bool equal, bool greater) {
  switch (is) {
  case EQ: return equal;
  case NE: return !equal;
  case LT: return less;
  case LE: return less || equal;
  case GT: return greater;
  case GE: break;
  }
  return greater || equal;
}
