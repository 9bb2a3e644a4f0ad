/* The rules of elementwise ops. A unary op needs only its slope. */
#include "oracles/reverse/rules.h"

#include "kernels/ops/kernel.h"

#include <math.h>

static value rsqrt_of(graph *g, value x) { return op_unary(g, OP_RSQRT, x); }
static value one_minus_square(graph *g, value x) { return op_mul(g, op_from(g, 1, x), op_shift(g, x, 1)); }

static value gaussian(graph *g, value x) { return op_unary(g, OP_EXP, op_neg(g, op_square(g, x))); }

/* i1e' = i0e - i1e (sign x + 1 / x), which tends to 1/2 at 0. */
static value bessel_i1e_slope(graph *g, value x, value y) {
  value decay = op_mul(g, y, op_add(g, op_unary(g, OP_SIGN, x), op_over(g, 1, x)));
  return op_select(g, op_compare_to(g, EQ, x, 0), op_like(g, x, 0.5),
                   op_sub(g, op_unary(g, OP_BESSEL_I0E, x), decay));
}

/* f'(x), where y = f(x). */
static value slope(graph *g, opcode op, value x, value y) {
  switch (op) {
  case OP_ABS: return op_unary(g, OP_SIGN, x);
  case OP_SQRT: return op_over(g, 0.5, y);
  case OP_RSQRT: return op_scale(g, op_div(g, y, x), -0.5);
  case OP_CBRT: return op_over(g, 1, op_scale(g, op_square(g, y), 3));
  case OP_EXP: return y;
  case OP_EXPM1: return op_unary(g, OP_EXP, x);
  case OP_LOG: return op_over(g, 1, x);
  case OP_LOG1P: return op_over(g, 1, op_shift(g, x, 1));
  case OP_LOGISTIC: return op_mul(g, y, op_from(g, 1, y));
  case OP_SIN: return op_unary(g, OP_COS, x);
  case OP_COS: return op_neg(g, op_unary(g, OP_SIN, x));
  case OP_TAN: return op_shift(g, op_square(g, y), 1);
  case OP_ASIN: return rsqrt_of(g, one_minus_square(g, x));
  case OP_ACOS: return op_neg(g, rsqrt_of(g, one_minus_square(g, x)));
  case OP_ATAN: return op_over(g, 1, op_shift(g, op_square(g, x), 1));
  case OP_SINH: return op_unary(g, OP_COSH, x);
  case OP_COSH: return op_unary(g, OP_SINH, x);
  case OP_TANH: return op_from(g, 1, op_square(g, y));
  case OP_ASINH: return rsqrt_of(g, op_shift(g, op_square(g, x), 1));
  case OP_ACOSH: return rsqrt_of(g, op_neg(g, one_minus_square(g, x)));
  case OP_ATANH: return op_over(g, 1, one_minus_square(g, x));
  case OP_ERF: return op_scale(g, gaussian(g, x), M_2_SQRTPI);
  case OP_ERFC: return op_scale(g, gaussian(g, x), -M_2_SQRTPI);
  case OP_ERF_INV: return op_scale(g, op_unary(g, OP_EXP, op_square(g, y)), 1 / M_2_SQRTPI);
  case OP_LGAMMA: return op_unary(g, OP_DIGAMMA, x);
  case OP_DIGAMMA: return op_binary(g, OP_POLYGAMMA, op_like(g, x, 1), x);
  case OP_BESSEL_I0E: return op_sub(g, op_unary(g, OP_BESSEL_I1E, x), op_mul(g, op_unary(g, OP_SIGN, x), y));
  case OP_BESSEL_I1E: return bessel_i1e_slope(g, x, y);
  default: return graph_fail(g, "%s has no derivative rule", op_table(op)->name);
  }
}

value derive_unary(graph *g, const node *n, int k, value dy) {
  value x = n->in.at[0];
  if (n->op == OP_NEGATE) return op_neg(g, dy);
  if (n->op == OP_CONVERT) return op_convert(g, dy, element_of(g, x));
  return op_mul(g, dy, slope(g, n->op, x, n->id));
}

/* x^0 is constant in x, and 0^b is constant in b, though neither formula says so. */
static value power_slope(graph *g, int k, value a, value b, value y) {
  if (k == 1) return op_mask(g, op_compare_to(g, NE, a, 0), op_mul(g, y, op_unary(g, OP_LOG, a)));
  return op_mask(g, op_compare_to(g, NE, b, 0), op_mul(g, b, op_binary(g, OP_POWER, a, op_shift(g, b, -1))));
}

value derive_binary(graph *g, const node *n, int k, value dy) {
  value a = n->in.at[0], b = n->in.at[1], y = n->id;
  switch (n->op) {
  case OP_ADD: return dy;
  case OP_SUBTRACT: return k ? op_neg(g, dy) : dy;
  case OP_MULTIPLY: return op_mul(g, dy, k ? a : b);
  case OP_DIVIDE: return k ? op_neg(g, op_mul(g, op_div(g, dy, b), y)) : op_div(g, dy, b);
  case OP_REMAINDER: return k ? op_mul(g, dy, op_unary(g, OP_ROUND_EVEN, op_div(g, op_sub(g, y, a), b))) : dy;
  case OP_POWER: return op_mul(g, dy, power_slope(g, k, a, b, y));
  case OP_ATAN2:
    return op_mul(g, dy, op_div(g, k ? op_neg(g, a) : b, op_add(g, op_square(g, a), op_square(g, b))));
  case OP_MAXIMUM:
  case OP_MINIMUM: {
    value first_wins = op_compare(g, n->op == OP_MAXIMUM ? GT : LT, a, b), zero = op_like(g, dy, 0);
    return op_select(g, first_wins, k ? zero : dy, k ? dy : zero);
  }
  case OP_POLYGAMMA: return k ? op_mul(g, dy, op_binary(g, OP_POLYGAMMA, op_shift(g, a, 1), b)) : NO_VALUE;
  case OP_ZETA:
    if (k) return op_mul(g, dy, op_neg(g, op_mul(g, a, op_binary(g, OP_ZETA, op_shift(g, a, 1), b))));
    break;
  default: break;
  }
  return graph_fail(g, "%s has no derivative rule for operand %d", op_table(n->op)->name, k);
}

value derive_select(graph *g, const node *n, int k, value dy) {
  value zero = op_like(g, dy, 0);
  return op_select(g, n->in.at[0], k == 1 ? dy : zero, k == 1 ? zero : dy);
}
