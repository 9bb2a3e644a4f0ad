/* One row per op: its name, its kernel, and for elementwise ops the element types that it takes and its
 * traits. */
#include "kernels/ops/lanes.h"

enum {
  NUMBERS = ON_FLOATS | ON_INTEGERS,
  BITS = ON_INTEGERS | ON_BOOLEANS,
  ANY = ON_FLOATS | ON_INTEGERS | ON_BOOLEANS,
};

#define ELEMENTWISE(name, arity, domain, cost, on_floats, on_integers, traits)                               \
  {name, run_elementwise, arity, domain, cost, on_floats, on_integers, traits}
#define REAL(name, arity, cost, on_floats, traits)                                                           \
  ELEMENTWISE(name, arity, ON_FLOATS, cost, on_floats, nullptr, traits)
#define OTHER(op_name, op_kernel) {.name = (op_name), .run = (op_kernel)}

static const op_row rows[OP_COUNT] = {
    [OP_INVALID] = OTHER("invalid", nullptr),
    [OP_ARGUMENT] = OTHER("argument", nullptr),
    [OP_CONSTANT] = OTHER("constant", run_constant),
    [OP_IOTA] = OTHER("iota", run_iota),
    [OP_NEGATE] = ELEMENTWISE("negate", 1, NUMBERS, 1, float_negate, integer_negate, TAME),
    [OP_ABS] = ELEMENTWISE("abs", 1, NUMBERS, 1, float_abs, integer_abs, TAME),
    [OP_SIGN] = ELEMENTWISE("sign", 1, NUMBERS, 1, float_sign, integer_sign, TAME),
    [OP_FLOOR] = REAL("floor", 1, 2, float_floor, TAME),
    [OP_CEIL] = REAL("ceil", 1, 2, float_ceil, TAME),
    [OP_ROUND_EVEN] = REAL("round_nearest_even", 1, 2, float_round_even, TAME),
    [OP_ROUND_AWAY] = REAL("round_nearest_afz", 1, 16, float_round_away, TAME),
    [OP_SQRT] = REAL("sqrt", 1, 6, float_sqrt, ABOVE_ZERO),
    [OP_RSQRT] = REAL("rsqrt", 1, 9, float_rsqrt, ABOVE_ZERO),
    [OP_CBRT] = REAL("cbrt", 1, 20, float_cbrt, 0),
    [OP_EXP] = REAL("exponential", 1, 12, float_exp, GROWS | FLATTENS),
    [OP_EXPM1] = REAL("exponential_minus_one", 1, 20, float_expm1, GROWS),
    [OP_LOG] = REAL("log", 1, 12, float_log, ABOVE_ZERO),
    [OP_LOG1P] = REAL("log_plus_one", 1, 20, float_log1p, ABOVE_MINUS_ONE),
    [OP_LOGISTIC] = REAL("logistic", 1, 15, float_logistic, TAME | FLATTENS),
    [OP_SIN] = REAL("sine", 1, 12, float_sin, TAME),
    [OP_COS] = REAL("cosine", 1, 12, float_cos, TAME),
    [OP_TAN] = REAL("tan", 1, 20, float_tan, TAME),
    [OP_ASIN] = REAL("asin", 1, 20, float_asin, IN_CHLO | WITHIN_ONE),
    [OP_ACOS] = REAL("acos", 1, 20, float_acos, IN_CHLO | WITHIN_ONE),
    [OP_ATAN] = REAL("atan", 1, 20, float_atan, IN_CHLO | TAME),
    [OP_SINH] = REAL("sinh", 1, 20, float_sinh, IN_CHLO | GROWS),
    [OP_COSH] = REAL("cosh", 1, 20, float_cosh, IN_CHLO | GROWS),
    [OP_TANH] = REAL("tanh", 1, 30, float_tanh, TAME | FLATTENS),
    [OP_ASINH] = REAL("asinh", 1, 30, float_asinh, IN_CHLO | TAME),
    [OP_ACOSH] = REAL("acosh", 1, 30, float_acosh, IN_CHLO | ABOVE_ONE),
    [OP_ATANH] = REAL("atanh", 1, 30, float_atanh, IN_CHLO | WITHIN_ONE),
    [OP_ERF] = REAL("erf", 1, 20, float_erf, IN_CHLO | TAME | FLATTENS),
    [OP_ERFC] = REAL("erfc", 1, 30, float_erfc, IN_CHLO | TAME | FLATTENS),
    [OP_ERF_INV] = REAL("erf_inv", 1, 200, float_erf_inv, IN_CHLO | WITHIN_ONE),
    [OP_LGAMMA] = REAL("lgamma", 1, 200, float_lgamma, IN_CHLO),
    [OP_DIGAMMA] = REAL("digamma", 1, 200, float_digamma, IN_CHLO),
    [OP_BESSEL_I1E] = REAL("bessel_i1e", 1, 200, float_bessel_i1e, IN_CHLO | TAME),
    [OP_BESSEL_I0E] = REAL("bessel_i0e", 1, 200, float_bessel_i0e, TAME),
    [OP_IS_FINITE] = REAL("is_finite", 1, 1, float_is_finite, TAME),
    [OP_NOT] = ELEMENTWISE("not", 1, BITS, 4, nullptr, integer_not, 0),
    [OP_POPCOUNT] = ELEMENTWISE("popcnt", 1, ON_INTEGERS, 8, nullptr, integer_popcount, 0),
    [OP_LEADING_ZEROS] =
        ELEMENTWISE("count_leading_zeros", 1, ON_INTEGERS, 8, nullptr, integer_leading_zeros, 0),
    [OP_CONVERT] = ELEMENTWISE("convert", 1, ANY, 2, float_convert, integer_convert, TAME),
    [OP_BITCAST] = ELEMENTWISE("bitcast_convert", 1, ANY, 50, any_bitcast, any_bitcast, TAME),
    [OP_STOP_GRADIENT] = ELEMENTWISE("stop_gradient", 1, ANY, 1, any_first, any_first, TAME),
    [OP_ADD] = ELEMENTWISE("add", 2, ANY, 1, float_add, integer_add, TAME),
    [OP_SUBTRACT] = ELEMENTWISE("subtract", 2, NUMBERS, 1, float_subtract, integer_subtract, TAME),
    [OP_MULTIPLY] = ELEMENTWISE("multiply", 2, ANY, 1, float_multiply, integer_multiply, TAME | GROWS),
    [OP_DIVIDE] = ELEMENTWISE("divide", 2, NUMBERS, 3, float_divide, integer_divide, 0),
    [OP_REMAINDER] = ELEMENTWISE("remainder", 2, NUMBERS, 50, float_remainder, integer_remainder, 0),
    [OP_POWER] = ELEMENTWISE("power", 2, NUMBERS, 40, float_pow, integer_power, GROWS | ABOVE_ZERO),
    [OP_ATAN2] = REAL("atan2", 2, 30, float_atan2, 0),
    [OP_MAXIMUM] = ELEMENTWISE("maximum", 2, ANY, 1, float_maximum, integer_maximum, TAME),
    [OP_MINIMUM] = ELEMENTWISE("minimum", 2, ANY, 1, float_minimum, integer_minimum, TAME),
    [OP_POLYGAMMA] = REAL("polygamma", 2, 1000, float_polygamma, IN_CHLO),
    [OP_ZETA] = REAL("zeta", 2, 1000, float_zeta, IN_CHLO),
    [OP_NEXT_AFTER] = REAL("next_after", 2, 200, float_next_after, IN_CHLO | TAME),
    [OP_AND] = ELEMENTWISE("and", 2, BITS, 1, nullptr, integer_and, 0),
    [OP_OR] = ELEMENTWISE("or", 2, BITS, 1, nullptr, integer_or, 0),
    [OP_XOR] = ELEMENTWISE("xor", 2, BITS, 1, nullptr, integer_xor, 0),
    [OP_SHIFT_LEFT] = ELEMENTWISE("shift_left", 2, ON_INTEGERS, 4, nullptr, integer_shift_left, 0),
    [OP_SHIFT_RIGHT] = ELEMENTWISE("shift_right_logical", 2, ON_INTEGERS, 4, nullptr, integer_shift_right, 0),
    [OP_SHIFT_RIGHT_SIGNED] =
        ELEMENTWISE("shift_right_arithmetic", 2, ON_INTEGERS, 4, nullptr, integer_shift_right_signed, 0),
    [OP_COMPARE] = ELEMENTWISE("compare", 2, ANY, 1, float_compare, integer_compare, TAME),
    [OP_JITTER] = REAL("jitter", 2, 6, float_jitter, TAME),
    [OP_REPLACE] = ELEMENTWISE("replace", 2, ANY, 1, any_second, any_second, TAME),
    [OP_SELECT] = ELEMENTWISE("select", 3, ANY, 1, any_select, any_select, TAME),
    [OP_RESHAPE] = OTHER("reshape", run_view),
    [OP_BROADCAST] = OTHER("broadcast_in_dim", run_view),
    [OP_TRANSPOSE] = OTHER("transpose", run_view),
    [OP_SLICE] = OTHER("slice", run_view),
    [OP_REVERSE] = OTHER("reverse", run_view),
    [OP_PAD] = OTHER("pad", run_pad),
    [OP_CONCATENATE] = OTHER("concatenate", run_concatenate),
    [OP_GATHER] = OTHER("gather", run_gather),
    [OP_SCATTER] = OTHER("scatter", run_scatter),
    [OP_DOT] = OTHER("dot_general", run_dot),
    [OP_CONVOLUTION] = OTHER("convolution", run_convolution),
    [OP_REDUCE] = OTHER("reduce", run_reduce),
    [OP_REDUCE_WINDOW] = OTHER("reduce_window", run_reduce_window),
    [OP_WINDOW_PICK] = OTHER("window_pick", run_window_pick),
    [OP_SELECT_AND_SCATTER] = OTHER("select_and_scatter", run_select_and_scatter),
    [OP_PACK_BITS] = OTHER("pack_bits", run_pack_bits),
    [OP_UNPACK_BITS] = OTHER("unpack_bits", run_unpack_bits),
    [OP_SORT_ORDER] = OTHER("sort", nullptr),
    [OP_WHILE] = OTHER("while", nullptr),
    [OP_CASE] = OTHER("case", nullptr),
    [OP_PROJECT] = OTHER("project", run_project),
};

const op_row *op_table(opcode op) { return &rows[op]; }

lane_kernel *lane_kernel_for(opcode op, dtype operands) {
  return dtype_is_float(operands) ? rows[op].on_floats : rows[op].on_integers;
}
