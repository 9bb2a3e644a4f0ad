/* Which rule each op has. One with no row carries no gradient. */
#include "oracles/reverse/rules.h"

// clang-format off
derivative_rule *const derivative_rules[OP_COUNT] = {
    [OP_NEGATE] = derive_unary, [OP_ABS] = derive_unary, [OP_SQRT] = derive_unary, [OP_RSQRT] = derive_unary,
    [OP_CBRT] = derive_unary, [OP_EXP] = derive_unary, [OP_EXPM1] = derive_unary, [OP_LOG] = derive_unary,
    [OP_LOG1P] = derive_unary, [OP_LOGISTIC] = derive_unary, [OP_SIN] = derive_unary, [OP_COS] = derive_unary,
    [OP_TAN] = derive_unary, [OP_ASIN] = derive_unary, [OP_ACOS] = derive_unary, [OP_ATAN] = derive_unary,
    [OP_SINH] = derive_unary, [OP_COSH] = derive_unary, [OP_TANH] = derive_unary, [OP_ASINH] = derive_unary,
    [OP_ACOSH] = derive_unary, [OP_ATANH] = derive_unary, [OP_ERF] = derive_unary, [OP_ERFC] = derive_unary,
    [OP_ERF_INV] = derive_unary, [OP_LGAMMA] = derive_unary, [OP_DIGAMMA] = derive_unary,
    [OP_BESSEL_I0E] = derive_unary, [OP_BESSEL_I1E] = derive_unary, [OP_CONVERT] = derive_unary,

    [OP_ADD] = derive_binary, [OP_SUBTRACT] = derive_binary, [OP_MULTIPLY] = derive_binary,
    [OP_DIVIDE] = derive_binary, [OP_REMAINDER] = derive_binary, [OP_POWER] = derive_binary,
    [OP_ATAN2] = derive_binary, [OP_MAXIMUM] = derive_binary, [OP_MINIMUM] = derive_binary,
    [OP_POLYGAMMA] = derive_binary, [OP_ZETA] = derive_binary, [OP_SELECT] = derive_select,

    [OP_RESHAPE] = derive_view, [OP_BROADCAST] = derive_view, [OP_TRANSPOSE] = derive_view,
    [OP_SLICE] = derive_view, [OP_REVERSE] = derive_view, [OP_PAD] = derive_pad,
    [OP_CONCATENATE] = derive_concatenate, [OP_GATHER] = derive_gather, [OP_SCATTER] = derive_scatter,

    [OP_DOT] = derive_dot, [OP_CONVOLUTION] = derive_convolution, [OP_REDUCE] = derive_reduce,
    [OP_REDUCE_WINDOW] = derive_reduce_window, [OP_SELECT_AND_SCATTER] = derive_select_and_scatter,
};
// clang-format on
