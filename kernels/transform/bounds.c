#include "kernels/transform/bounds.h"

#include "kernels/ops/kernel.h"

#include <float.h>
#include <math.h>

static const interval ANY = {-INFINITY, INFINITY};

static interval hull(interval a, interval b) { return (interval){fmin(a.low, b.low), fmax(a.high, b.high)}; }
static interval negated(interval x) { return (interval){-x.high, -x.low}; }
static double times(double a, double b) {
  return a == 0 || b == 0 ? 0 : copysign(fmax(fabs(a * b), DBL_MIN), a * b);
}

static interval product(interval a, interval b) {
  double ends[] = {times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)};
  return (interval){fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3])),
                    fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3]))};
}

static interval reciprocal(interval x) {
  if (may_be_zero(x)) return x.low == 0 ? (interval){DBL_MIN, INFINITY} : ANY;
  return x.low > 0    ? (interval){fmax(1 / x.high, DBL_MIN), 1 / x.low}
         : x.high < 0 ? negated(reciprocal(negated(x)))
                      : ANY;
}

static interval magnitude(interval x) {
  return (interval){may_be_zero(x) ? 0 : fmin(fabs(x.low), fabs(x.high)), fmax(-x.low, x.high)};
}

static interval of_constant(const node *n) {
  interval all = {INFINITY, -INFINITY};
  for (size_t i = 0; i < n->attr_size / sizeof(cell); i++) {
    double x = cell_to_real(n->type.element, ((const cell *)n->attr)[i]);
    all = hull(all, (interval){x, x});
  }
  return all;
}

/* Whether `top` is a maximum that `x` took part in, as in a softmax. */
static bool is_maximum_of(const graph *g, value top, value x) {
  const node *n = behind_views(g, top);
  if (n->op == OP_MAXIMUM)
    return is_maximum_of(g, n->in.at[behind_views(g, n->in.at[0])->op == OP_CONSTANT], x);
  if (n->op == OP_SELECT && behind_views(g, n->in.at[0])->op == OP_IS_FINITE)
    return is_maximum_of(g, n->in.at[1], x);
  return n->op == OP_REDUCE && ((const reduce_attr *)n->attr)->combine == OP_MAXIMUM &&
         behind_views(g, n->in.at[0]) == behind_views(g, x);
}

static interval of_node(const graph *g, const node *n, const interval *known) {
  if (n->op == OP_CONSTANT) return of_constant(n);
  if (n->type.element == I1) return (interval){0, 1};
  if (n->in.n == 0 || !is_float(g, n->id)) return ANY;
  interval a = known[n->in.at[0]], b = known[n->in.at[n->in.n - 1]];
  if (op_is_view(n->op)) return a;
  switch (n->op) {
  case OP_CONVERT:
  case OP_STOP_GRADIENT: return a;
  case OP_NEGATE: return negated(a);
  case OP_ABS: return magnitude(a);
  case OP_ADD: return (interval){a.low + b.low, a.high + b.high};
  case OP_SUBTRACT:
    return (interval){a.low - b.high, is_maximum_of(g, n->in.at[1], n->in.at[0]) ? 0 : a.high - b.low};
  case OP_MULTIPLY: return n->in.at[0] == n->in.at[1] ? product(magnitude(a), magnitude(a)) : product(a, b);
  case OP_DIVIDE: return product(a, reciprocal(b));
  case OP_MAXIMUM: return (interval){fmax(a.low, b.low), fmax(a.high, b.high)};
  case OP_MINIMUM: return (interval){fmin(a.low, b.low), fmin(a.high, b.high)};
  case OP_SELECT: return hull(known[n->in.at[1]], b);
  case OP_SQRT: return (interval){sqrt(fmax(a.low, 0)), sqrt(a.high)};
  case OP_RSQRT: return reciprocal((interval){sqrt(fmax(a.low, 0)), sqrt(a.high)});
  case OP_EXP: return (interval){fmax(exp(a.low), DBL_MIN), exp(a.high)};
  case OP_LOGISTIC: return (interval){DBL_MIN, 1};
  case OP_TANH:
  case OP_ERF:
  case OP_SIN:
  case OP_COS:
  case OP_SIGN: return (interval){-1, 1};
  case OP_REDUCE: {
    double terms = (double)count_of(g, n->in.at[0]) / (double)MAX(n->count, 1);
    return ((const reduce_attr *)n->attr)->combine == OP_ADD ? product(a, (interval){terms, terms}) : a;
  }
  default: return ANY;
  }
}

interval *graph_bounds(const graph *g) {
  interval *known = g_new0(interval, g->size);
  known[NO_VALUE] = ANY;
  for (value v = 1; v < g->size; v++) {
    interval x = of_node(g, node_at(g, v), known);
    known[v] = x.low <= x.high ? x : ANY;
  }
  return known;
}
