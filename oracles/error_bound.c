#include "oracles/error_bound.h"

#include "kernels/ops/build.h"
#include "kernels/tensor/layout.h"
#include "kernels/transform/decide.h"
#include "oracles/reverse/reverse.h"

#include <math.h>

/* Roundings that are independent add up to less than this many times the root of their squares: seven
 * deviations. */
constexpr double INDEPENDENT = 3;

/* By value. A float has a bound, and anything else a mask of the elements in doubt. NO_VALUE means exact. */
typedef struct {
  graph *g;
  care how;
  value *off;
  bool *has_infinity;
} analysis;

static double unit_of(dtype t) { return dtype_epsilon(t) / 2; }
static double least_of(dtype t) { return cell_from_bits(t, 1).f; }
static bool is_narrow(const analysis *a, dtype t) {
  return dtype_precision(t) < dtype_precision(a->how.working);
}

static value size_of(graph *g, value v) { return op_unary(g, OP_ABS, v); }
static value plus(graph *g, value a, value b) { return a && b ? op_add(g, a, b) : a ? a : b; }
static value either(graph *g, value a, value b) { return a && b ? op_binary(g, OP_OR, a, b) : a ? a : b; }
static value or_zero(const analysis *a, value v) { return a->off[v] ? a->off[v] : op_like(a->g, v, 0); }

static value retyped(graph *g, const node *n, dtype t, values operands) {
  node changed = *n;
  changed.type.element = t;
  changed.in = operands;
  return graph_add(g, &changed);
}

/* Adds the rounding of `v`, which is already `off`, to a narrow type. */
static value with_rounding(graph *g, value v, value off, dtype t, double times) {
  value own = op_scale(g, plus(g, size_of(g, v), off), times * unit_of(t));
  return plus(g, off, op_shift(g, own, least_of(t)));
}

/* Where `x` competes for an extreme, the winner is only in doubt if it has a rival. */
static value doubt_comparison(const analysis *a, const node *n) {
  graph *g = a->g;
  value x = n->in.at[0], y = n->in.at[1], reach = plus(g, a->off[x], a->off[y]);
  if (!reach) return NO_VALUE;
  value near = op_binary(g, OP_AND, op_compare(g, LE, size_of(g, op_sub(g, x, y)), reach),
                         op_compare_to(g, GT, reach, 0));
  const node *extreme = behind_views(g, y);
  const reduce_attr *how = extreme->op == OP_REDUCE ? extreme->attr : nullptr;
  if (!how || how->combine == OP_ADD || behind_aliases(g, extreme->in.at[0]) != behind_aliases(g, x))
    return near;
  dims shape = *shape_of(g, extreme->in.at[0]);
  value rivals = op_sum(g, op_convert(g, op_reshape(g, near, shape), F64), how->axes);
  value is_contested = op_unreduce(g, op_compare_to(g, GT, rivals, 1), shape, how->axes);
  return op_binary(g, OP_AND, near, op_reshape(g, is_contested, n->type.shape));
}

/* How the op's result changes if its first operand moves by its error, some elements up and the others down.
 */
static value swing(const analysis *a, const node *n, bool is_uneven) {
  graph *g = a->g;
  value x = n->in.at[0], step = a->off[x], ends[2];
  if (is_uneven) step = op_mul(g, step, op_noise(g, *type_of(g, x), 0));
  for (int side = 0; side < 2; side++) {
    value *operands = (value *)values_append(g, n->in, NO_VALUES).at;
    operands[0] = side ? op_add(g, x, step) : op_sub(g, x, step);
    ends[side] = graph_copy_node(g, n, (values){n->in.n, operands});
  }
  return is_float(g, n->id) ? size_of(g, op_sub(g, ends[0], ends[1])) : op_compare(g, NE, ends[0], ends[1]);
}

/* The doubt of the operands that are no floats: element by element where that can be told. */
static value inherited_doubt(const analysis *a, const node *n) {
  graph *g = a->g;
  value doubt = NO_VALUE;
  for (int k = 0; k < n->in.n; k++) {
    value own = is_float(g, n->in.at[k]) ? NO_VALUE : a->off[n->in.at[k]];
    if (own && op_is_view(n->op)) return retyped(g, n, I1, VALUES(own));
    if (own && !op_is_elementwise(n->op))
      own = op_broadcast(g, op_reduce_all(g, OP_OR, own), n->type.shape, NO_DIMS);
    doubt = either(g, doubt, own);
  }
  return doubt;
}

static value doubt_of(const analysis *a, const node *n) {
  bool reads_float = n->in.n && is_float(a->g, n->in.at[0]) && a->off[n->in.at[0]];
  if (n->op == OP_COMPARE && is_float(a->g, n->in.at[0])) return doubt_comparison(a, n);
  return either(a->g, inherited_doubt(a, n), reads_float ? swing(a, n, !op_is_elementwise(n->op)) : NO_VALUE);
}

/* In any order, partial sums may reach the whole sum and, where signs are mixed, part of the terms' sizes. */
static value summing(const analysis *a, value sum, value sizes, value terms) {
  graph *g = a->g;
  value drift = op_scale(g, op_mul(g, terms, size_of(g, sum)), 0.5);
  value walk = op_mul(g, op_shift(g, op_unary(g, OP_SQRT, terms), a->how.ulps), sizes);
  return op_scale(g, op_add(g, drift, walk), unit_of(a->how.working));
}

static double terms_of(const graph *g, const node *n) {
  if (n->op == OP_REDUCE_WINDOW) return (double)dims_product(&((const window_attr *)n->attr)->extent);
  if (n->op == OP_REDUCE) return (double)count_of(g, n->in.at[0]) / (double)n->count;
  if (n->op == OP_CONVOLUTION) {
    const node *weights = operand_of(g, n, 1);
    return (double)weights->count /
           (double)weights->type.shape.at[((const conv_attr *)n->attr)->kernel_axes.at[0]];
  }
  dims contracted = dims_pick(shape_of(g, n->in.at[0]), &((const dot_attr *)n->attr)->contract[0]);
  return (double)dims_product(&contracted);
}

static bool is_input(const graph *g, value v) { return behind_views(g, v)->in.n == 0; }

static value bound_product(const analysis *a, const node *n) {
  graph *g = a->g;
  value sizes[2] = {size_of(g, n->in.at[0]), size_of(g, n->in.at[1])}, off = NO_VALUE;
  int rounded = 0;
  for (int k = 0; k < 2; k++) {
    bool is_rounded = is_narrow(a, a->how.factors) && !is_input(g, n->in.at[k]);
    value own =
        is_rounded ? op_shift(g, or_zero(a, n->in.at[k]), least_of(a->how.factors)) : a->off[n->in.at[k]];
    if (own) off = plus(g, off, graph_copy_node(g, n, VALUES(k ? sizes[0] : own, k ? own : sizes[1])));
    rounded += is_rounded;
  }
  value terms = graph_copy_node(g, n, (values){2, sizes});
  off = plus(g, off, summing(a, n->id, terms, op_like(g, n->id, terms_of(g, n))));
  if (!rounded) return off;
  /* Equal factors round alike, which scales the whole sum. */
  value squares = graph_copy_node(g, n, VALUES(op_square(g, n->in.at[0]), op_square(g, n->in.at[1])));
  value spread = op_scale(g, op_unary(g, OP_SQRT, size_of(g, squares)), INDEPENDENT);
  value worst = op_binary(g, OP_MINIMUM, op_add(g, spread, size_of(g, n->id)), terms);
  return op_add(g, off, op_scale(g, worst, rounded * unit_of(a->how.factors)));
}

/* The op on something made of each float operand that it only moves or adds. */
static value moved(const analysis *a, const node *n, value (*of)(const analysis *a, value v)) {
  value *operands = values_new(a->g, n->in.n);
  for (int k = 0; k < n->in.n; k++) {
    bool decides = !is_float(a->g, n->in.at[k]) || (n->op == OP_SELECT_AND_SCATTER && k == 0);
    operands[k] = decides ? n->in.at[k] : of(a, n->in.at[k]);
  }
  return graph_copy_node(a->g, n, (values){n->in.n, operands});
}

static value its_size(const analysis *a, value v) { return size_of(a->g, v); }
static value its_count(const analysis *a, value v) { return op_like(a->g, v, 1); }
static value at_most(const analysis *a, value v) { return plus(a->g, v, a->off[v]); }
static value at_least(const analysis *a, value v) { return a->off[v] ? op_sub(a->g, v, a->off[v]) : v; }

static opcode combiner_of(const node *n) {
  if (n->op == OP_REDUCE) return (opcode)((const reduce_attr *)n->attr)->combine;
  if (n->op == OP_SCATTER) return ((const index_attr *)n->attr)->combine;
  return n->op == OP_REDUCE_WINDOW || n->op == OP_SELECT_AND_SCATTER ? ((const window_attr *)n->attr)->combine
                                                                     : n->op;
}

static value bound_sum(const analysis *a, const node *n) {
  graph *g = a->g;
  bool is_even = n->op == OP_REDUCE || n->op == OP_REDUCE_WINDOW;
  value terms = is_even ? op_like(g, n->id, terms_of(g, n)) : moved(a, n, its_count);
  value off = op_add(g, moved(a, n, or_zero), summing(a, n->id, moved(a, n, its_size), terms));
  return n->op == OP_SELECT_AND_SCATTER && a->off[n->in.at[0]] ? op_add(g, off, swing(a, n, true)) : off;
}

static value bound_select(const analysis *a, const node *n) {
  graph *g = a->g;
  value t = n->in.at[1], f = n->in.at[2], off = a->off[t] || a->off[f] ? moved(a, n, or_zero) : NO_VALUE;
  if (!a->off[n->in.at[0]]) return off;
  value apart = plus(g, size_of(g, op_sub(g, t, f)), plus(g, a->off[t], a->off[f]));
  return op_select(g, a->off[n->in.at[0]], apart, off ? off : op_like(g, t, 0));
}

/* These are often written with a sum that cancels, as in 1 + erf(x). */
static bool may_cancel(opcode op) {
  return op == OP_LOGISTIC || op == OP_TANH || op == OP_ERFC || op == OP_LOG1P || op == OP_EXPM1;
}

/* A factor may be all error, as a difference from a mean may. A divisor that may be zero, as a count of tied
 * winners may, leaves no bound. */
static value bound_arithmetic(const analysis *a, const node *n) {
  graph *g = a->g;
  value off = NO_VALUE, last = n->in.at[n->in.n - 1];
  bool adds = n->op == OP_ADD || n->op == OP_SUBTRACT;
  for (int k = 0; k < n->in.n; k++) {
    value own = a->off[n->in.at[k]], share = own && !adds ? derivative_rules[n->op](g, n, k, own) : own;
    if (share && node_may_be_singular(g, n)) share = op_mask(g, op_compare_to(g, NE, own, 0), share);
    if (share) off = plus(g, off, adds ? share : size_of(g, share));
  }
  if (n->op == OP_MULTIPLY && a->off[n->in.at[0]] && a->off[last])
    off = op_add(g, off, op_mul(g, a->off[n->in.at[0]], a->off[last]));
  if (n->op == OP_DIVIDE && a->off[last])
    off = op_div(g, off,
                 op_binary(g, OP_MAXIMUM, op_from(g, 1, op_div(g, a->off[last], size_of(g, last))),
                           op_like(g, last, 0)));
  value size = size_of(g, n->id);
  off = plus(
      g, off,
      op_scale(g, may_cancel(n->op) ? op_shift(g, size, 1) : size, a->how.ulps * unit_of(a->how.working)));
  if (n->op != OP_EXP) return off;
  double least = least_of(a->how.working) / dtype_epsilon(a->how.working);
  return op_select(g, op_compare_to(g, LT, size, 4 / least), op_shift(g, off, least),
                   op_like(g, off, INFINITY));
}

static value bound_conversion(const analysis *a, const node *n) {
  graph *g = a->g;
  dtype from = element_of(g, n->in.at[0]), to = n->type.element;
  value off = a->off[n->in.at[0]] ? op_convert(g, a->off[n->in.at[0]], to) : NO_VALUE;
  if (off && from != I1 && !dtype_is_float(from))
    return op_mask(g, a->off[n->in.at[0]], op_like(g, off, INFINITY));
  bool is_kept = from == I1 || from == to || (to == F32 && dtype_is_float(from) && from != F64);
  return is_kept || to == F64 || (!is_narrow(a, to) && !dtype_is_float(from))
             ? off
             : with_rounding(g, n->id, off, to, 1);
}

static value bound_leaf(const analysis *a, const node *n) {
  graph *g = a->g;
  value off = op_scale(g, size_of(g, n->id), unit_of(a->how.working));
  if (values_find(a->how.variable, n->id) >= 0) return op_shift(g, off, least_of(a->how.working));
  if (n->op != OP_CONSTANT) return NO_VALUE;
  const cell *c = n->attr;
  a->has_infinity[n->id] = !cells_are_finite(c, (int64_t)(n->attr_size / sizeof *c));
  bool is_short = n->type.element != BF16 && dtype_round(BF16, c->f) == c->f;
  if (node_is_splat(n) && (c->f == trunc(c->f) || is_short)) return NO_VALUE;
  return is_narrow(a, n->type.element) ? with_rounding(g, n->id, NO_VALUE, n->type.element, 1) : off;
}

/* Sets `rounds` if the op makes a new number. */
static value bound_of(const analysis *a, const node *n, bool *rounds) {
  graph *g = a->g;
  opcode combine = combiner_of(n);
  bool is_exact = true;
  for (int k = 0; k < n->in.n; k++) is_exact &= !a->off[n->in.at[k]];
  if (n->in.n == 0) return bound_leaf(a, n);
  if (n->op == OP_CONVERT) return bound_conversion(a, n);
  if (n->op == OP_SELECT) return bound_select(a, n);
  if (n->op == OP_NEGATE || n->op == OP_ABS || n->op == OP_STOP_GRADIENT) return a->off[n->in.at[0]];
  if (n->op == OP_BITCAST) return is_exact ? NO_VALUE : op_like(g, n->id, INFINITY);
  if (n->op == OP_SIGN || op_rounds(n->op)) return is_exact ? NO_VALUE : swing(a, n, false);
  if (combine == OP_MAXIMUM || combine == OP_MINIMUM)
    return is_exact ? NO_VALUE : size_of(g, op_sub(g, moved(a, n, at_most), moved(a, n, at_least)));
  *rounds = op_is_elementwise(n->op) || combine == OP_ADD || n->op == OP_DOT || n->op == OP_CONVOLUTION;
  if (op_is_elementwise(n->op))
    return derivative_rules[n->op] ? bound_arithmetic(a, n) : op_like(g, n->id, INFINITY);
  if (n->op == OP_DOT || n->op == OP_CONVOLUTION) return bound_product(a, n);
  if (combine == OP_ADD) return bound_sum(a, n);
  if (n->op == OP_SCATTER && combine != OP_REPLACE) return op_like(g, n->id, INFINITY);
  return is_exact ? NO_VALUE : moved(a, n, or_zero);
}

static value analyse_float(const analysis *a, const node *n) {
  graph *g = a->g;
  bool rounds = false;
  value off = bound_of(a, n, &rounds);
  dtype t = dtype_precision(n->type.element) < dtype_precision(a->how.each) ? n->type.element : a->how.each;
  if (rounds && is_narrow(a, t)) off = with_rounding(g, n->id, off, t, 2);
  value doubt = op_is_elementwise(n->op) ? NO_VALUE : inherited_doubt(a, n);
  if (doubt) off = plus(g, off, op_mask(g, doubt, op_like(g, n->id, INFINITY)));
  /* A score that is hidden by an infinity is so exactly. */
  for (int k = 0; k < n->in.n; k++) a->has_infinity[n->id] |= a->has_infinity[n->in.at[k]] && n->op != OP_EXP;
  return off && a->has_infinity[n->id] ? op_mask(g, op_unary(g, OP_IS_FINITE, n->id), off) : off;
}

values error_bounds(graph *g, values roots, care how) {
  value size = g->size;
  g_autofree bool *needed = graph_cone(g, roots), *has_infinity = g_new0(bool, size);
  g_autofree value *off = g_new0(value, size);
  analysis a = {g, how, off, has_infinity};
  for (value v = 1; v < size && !g->error; v++) {
    const node *n = node_at(g, v);
    if (needed[v] && n->count > 0) off[v] = is_float(g, v) ? analyse_float(&a, n) : doubt_of(&a, n);
  }
  values bounds = NO_VALUES;
  for (int i = 0; i < roots.n; i++) values_push(g, &bounds, or_zero(&a, roots.at[i]));
  return bounds;
}
