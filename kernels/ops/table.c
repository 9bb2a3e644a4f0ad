/* One row per op: its name, its kernel, and for elementwise ops the element types that it takes. */
#include "kernels/ops/lanes.h"

enum {
  NUMBERS = ON_FLOATS | ON_INTEGERS,
  BITS = ON_INTEGERS | ON_BOOLEANS,
  ANY = ON_FLOATS | ON_INTEGERS | ON_BOOLEANS,
};

#define ELEMENTWISE(name, arity, domain, cost, on_floats, on_integers)                                       \
  { name, run_elementwise, arity, domain, cost, on_floats, on_integers }
#define REAL(name, arity, cost, on_floats) ELEMENTWISE(name, arity, ON_FLOATS, cost, on_floats, NULL)
#define OTHER(op_name, op_kernel)                                                                            \
  { .name = (op_name), .run = (op_kernel) }

static const op_row rows[OP_COUNT] = {
    [OP_INVALID] = OTHER("invalid", NULL),
    [OP_ARGUMENT] = OTHER("argument", NULL),
    [OP_CONSTANT] = OTHER("constant", run_constant),
    [OP_IOTA] = OTHER("iota", run_iota),
    [OP_NEGATE] = ELEMENTWISE("negate", 1, NUMBERS, 1, float_negate, integer_negate),
    [OP_ABS] = ELEMENTWISE("abs", 1, NUMBERS, 1, float_abs, integer_abs),
    [OP_SIGN] = ELEMENTWISE("sign", 1, NUMBERS, 1, float_sign, integer_sign),
    [OP_FLOOR] = REAL("floor", 1, 2, float_floor),
    [OP_CEIL] = REAL("ceil", 1, 2, float_ceil),
    [OP_ROUND_EVEN] = REAL("round_nearest_even", 1, 2, float_round_even),
    [OP_ROUND_AWAY] = REAL("round_nearest_afz", 1, 16, float_round_away),
    [OP_SQRT] = REAL("sqrt", 1, 6, float_sqrt),
    [OP_RSQRT] = REAL("rsqrt", 1, 9, float_rsqrt),
    [OP_CBRT] = REAL("cbrt", 1, 20, float_cbrt),
    [OP_EXP] = REAL("exponential", 1, 12, float_exp),
    [OP_EXPM1] = REAL("exponential_minus_one", 1, 20, float_expm1),
    [OP_LOG] = REAL("log", 1, 12, float_log),
    [OP_LOG1P] = REAL("log_plus_one", 1, 20, float_log1p),
    [OP_LOGISTIC] = REAL("logistic", 1, 15, float_logistic),
    [OP_SIN] = REAL("sine", 1, 12, float_sin),
    [OP_COS] = REAL("cosine", 1, 12, float_cos),
    [OP_TAN] = REAL("tan", 1, 20, float_tan),
    [OP_ASIN] = REAL("asin", 1, 20, float_asin),
    [OP_ACOS] = REAL("acos", 1, 20, float_acos),
    [OP_ATAN] = REAL("atan", 1, 20, float_atan),
    [OP_SINH] = REAL("sinh", 1, 20, float_sinh),
    [OP_COSH] = REAL("cosh", 1, 20, float_cosh),
    [OP_TANH] = REAL("tanh", 1, 30, float_tanh),
    [OP_ASINH] = REAL("asinh", 1, 30, float_asinh),
    [OP_ACOSH] = REAL("acosh", 1, 30, float_acosh),
    [OP_ATANH] = REAL("atanh", 1, 30, float_atanh),
    [OP_ERF] = REAL("erf", 1, 20, float_erf),
    [OP_ERFC] = REAL("erfc", 1, 30, float_erfc),
    [OP_ERF_INV] = REAL("erf_inv", 1, 200, float_erf_inv),
    [OP_LGAMMA] = REAL("lgamma", 1, 200, float_lgamma),
    [OP_DIGAMMA] = REAL("digamma", 1, 200, float_digamma),
    [OP_BESSEL_I1E] = REAL("bessel_i1e", 1, 200, float_bessel_i1e),
    [OP_BESSEL_I0E] = REAL("bessel_i0e", 1, 200, float_bessel_i0e),
    [OP_IS_FINITE] = REAL("is_finite", 1, 1, float_is_finite),
    [OP_NOT] = ELEMENTWISE("not", 1, BITS, 4, NULL, integer_not),
    [OP_POPCOUNT] = ELEMENTWISE("popcnt", 1, ON_INTEGERS, 8, NULL, integer_popcount),
    [OP_LEADING_ZEROS] = ELEMENTWISE("count_leading_zeros", 1, ON_INTEGERS, 8, NULL, integer_leading_zeros),
    [OP_CONVERT] = ELEMENTWISE("convert", 1, ANY, 2, float_convert, integer_convert),
    [OP_BITCAST] = ELEMENTWISE("bitcast_convert", 1, ANY, 50, any_bitcast, any_bitcast),
    [OP_STOP_GRADIENT] = ELEMENTWISE("stop_gradient", 1, ANY, 1, any_first, any_first),
    [OP_ADD] = ELEMENTWISE("add", 2, ANY, 1, float_add, integer_add),
    [OP_SUBTRACT] = ELEMENTWISE("subtract", 2, NUMBERS, 1, float_subtract, integer_subtract),
    [OP_MULTIPLY] = ELEMENTWISE("multiply", 2, ANY, 1, float_multiply, integer_multiply),
    [OP_DIVIDE] = ELEMENTWISE("divide", 2, NUMBERS, 3, float_divide, integer_divide),
    [OP_REMAINDER] = ELEMENTWISE("remainder", 2, NUMBERS, 50, float_remainder, integer_remainder),
    [OP_POWER] = ELEMENTWISE("power", 2, NUMBERS, 40, float_pow, integer_power),
    [OP_ATAN2] = REAL("atan2", 2, 30, float_atan2),
    [OP_MAXIMUM] = ELEMENTWISE("maximum", 2, ANY, 1, float_maximum, integer_maximum),
    [OP_MINIMUM] = ELEMENTWISE("minimum", 2, ANY, 1, float_minimum, integer_minimum),
    [OP_POLYGAMMA] = REAL("polygamma", 2, 1000, float_polygamma),
    [OP_ZETA] = REAL("zeta", 2, 1000, float_zeta),
    [OP_NEXT_AFTER] = REAL("next_after", 2, 200, float_next_after),
    [OP_AND] = ELEMENTWISE("and", 2, BITS, 1, NULL, integer_and),
    [OP_OR] = ELEMENTWISE("or", 2, BITS, 1, NULL, integer_or),
    [OP_XOR] = ELEMENTWISE("xor", 2, BITS, 1, NULL, integer_xor),
    [OP_SHIFT_LEFT] = ELEMENTWISE("shift_left", 2, ON_INTEGERS, 4, NULL, integer_shift_left),
    [OP_SHIFT_RIGHT] = ELEMENTWISE("shift_right_logical", 2, ON_INTEGERS, 4, NULL, integer_shift_right),
    [OP_SHIFT_RIGHT_SIGNED] =
        ELEMENTWISE("shift_right_arithmetic", 2, ON_INTEGERS, 4, NULL, integer_shift_right_signed),
    [OP_COMPARE] = ELEMENTWISE("compare", 2, ANY, 1, float_compare, integer_compare),
    [OP_JITTER] = REAL("jitter", 2, 6, float_jitter),
    [OP_REPLACE] = ELEMENTWISE("replace", 2, ANY, 1, any_second, any_second),
    [OP_SELECT] = ELEMENTWISE("select", 3, ANY, 1, any_select, any_select),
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
    [OP_SORT_ORDER] = OTHER("sort", NULL),
    [OP_WHILE] = OTHER("while", NULL),
    [OP_CASE] = OTHER("case", NULL),
    [OP_PROJECT] = OTHER("project", run_project),
};

const op_row *op_table(opcode op) { return &rows[op]; }

lane_kernel *lane_kernel_for(opcode op, dtype operands) {
  return dtype_is_float(operands) ? rows[op].on_floats : rows[op].on_integers;
}

double node_work(const graph *g, const node *n) {
  /* BLAS does about two multiply-adds in the time that a loop over memory takes for one addition. */
  const double per_product = 0.4;
  double count = (double)n->count;
  if (op_is_elementwise(n->op)) return count * rows[n->op].cost;
  if (n->op == OP_DOT) {
    dims contracted = dims_pick(shape_of(g, n->in.at[0]), &((const dot_attr *)n->attr)->contract[0]);
    return count * (1 + per_product * (double)dims_product(&contracted));
  }
  if (n->op == OP_CONVOLUTION) {
    const node *weights = operand_of(g, n, 1);
    int64_t filters = weights->type.shape.at[((const conv_attr *)n->attr)->kernel_axes.at[0]];
    return count * (1 + per_product * (double)weights->count / (double)MAX(filters, 1));
  }
  if (n->op == OP_REDUCE_WINDOW || n->op == OP_WINDOW_PICK)
    return count * 2 * (double)dims_product(&((const window_attr *)n->attr)->extent);
  if (n->op == OP_SORT_ORDER) return count * 1000;
  for (int i = 0; i < n->in.n; i++) count = MAX(count, (double)operand_of(g, n, i)->count);
  return op_is_view(n->op) || n->in.n == 0 ? (double)n->count / 2 : count;
}

bool check_list(graph *g, const char *what, const dims *list, int64_t n, int64_t least) {
  if (list->n != n) return graph_fail(g, "%s %s should have %d entries", what, dims_text(list).s, (int)n);
  for (int i = 0; i < n; i++)
    if (list->at[i] < least || list->at[i] > MAX_ELEMENTS)
      return graph_fail(g, "%s %s is out of range", what, dims_text(list).s);
  return !g->error;
}

int64_t dilated_extent(int64_t extent, int64_t dilation) {
  if (extent == 0) return 0;
  return extent - 1 > 4 * MAX_ELEMENTS / dilation ? 4 * MAX_ELEMENTS : (extent - 1) * dilation + 1;
}
