#include "oracles/rounding.h"

#include "kernels/ops/build.h"
#include "kernels/transform/freeze.h"
#include "oracles/reverse/reverse.h"
#include "support/mix.h"

#include <float.h>
#include <math.h>

struct rounding {
  graph *base;
  frozen frozen;
  perturbation how;
  bool *moves; /* by value, while ties are being set free */
  int base_arguments;
  value seed;
  plan *recorder, *replayer;
  const cell **arguments;
};

/* A value whose later bits are all zero was almost surely meant exactly, as was a whole number of few digits.
 * One that does not fit its type was never rounded to it: it comes from a derivative rule. */
static bool may_be_rounded(dtype t, double x) {
  int precision = dtype_precision(t), exponent = 0;
  if (!isfinite(x) || dtype_round(t, x) != x) return false;
  double leading = ldexp(frexp(x, &exponent), precision / 2 - 1);
  return leading != floor(leading) && !(x == floor(x) && exponent <= precision - 2);
}

/* Half an ulp, relative, if `n` is a constant that may stand for a real which its type cannot hold. Otherwise
 * 0. */
static double constant_rounding(const node *n) {
  dtype t = n->type.element;
  if (n->op != OP_CONSTANT || !dtype_is_float(t) || t == F64) return 0;
  const cell *cells = n->attr;
  for (size_t i = 0; i < n->attr_size / sizeof *cells; i++)
    if (may_be_rounded(t, cells[i].f)) return ldexp(1, -dtype_precision(t));
  return 0;
}

double coarsest_rounding(const graph *g) {
  double coarsest = 0;
  for (value v = 1; v < g->size; v++) coarsest = fmax(coarsest, constant_rounding(node_at(g, v)));
  return coarsest;
}

/* Whether the result is one of the operand's elements, which a mask may then look for. */
static bool chooses(const node *n) {
  opcode op = n->op == OP_REDUCE          ? (opcode)((const reduce_attr *)n->attr)->combine
              : n->op == OP_REDUCE_WINDOW ? ((const window_attr *)n->attr)->combine
              : n->op == OP_SCATTER       ? ((const index_attr *)n->attr)->combine
                                          : n->op;
  return op == OP_MAXIMUM || op == OP_MINIMUM || op == OP_ABS;
}

static bool sums(const node *n) {
  if (n->op == OP_SCATTER) return ((const index_attr *)n->attr)->combine != OP_REPLACE;
  return n->op == OP_DOT || n->op == OP_CONVOLUTION || n->op == OP_REDUCE || n->op == OP_REDUCE_WINDOW;
}

static bool rounds(const node *n) {
  return sums(n) ||
         (op_is_elementwise(n->op) && n->op != OP_NEGATE && n->op != OP_SELECT && n->op != OP_CONVERT);
}

/* Noise is hashed from an element's value. Saturation makes distinct elements equal, so in a tensor that is
 * small enough to afford it, it is hashed from the position too. */
static value jitter(graph *g, value x, value seed, jitter_attr noise) {
  const int64_t small = 1 << 14;
  if (count_of(g, x) <= small)
    seed = op_add(g, op_broadcast(g, seed, *shape_of(g, x), NO_DIMS),
                  op_scale(g, op_positions(g, *shape_of(g, x)), 0x1E3779B97F4A7));
  return op_jitter(g, x, seed, noise);
}

/* A sum errs by the size of its terms, however much they cancel. Those that an op has made are perturbed
 * already. */
static value jitter_terms(graph *g, value sum, value seed, jitter_attr noise) {
  const node *n = node_at(g, sum);
  int terms = n->op == OP_SCATTER ? 2 : 0;
  if (behind_views(g, n->in.at[terms])->op == OP_JITTER) return sum;
  value operands[3];
  noise.salt = ~noise.salt;
  for (int k = 0; k < n->in.n; k++)
    operands[k] = k == terms ? jitter(g, n->in.at[k], seed, noise) : n->in.at[k];
  return graph_copy_node(g, n, (values){n->in.n, operands});
}

/* An exponent that is a whole number must stay one, or a negative base gives NaN. */
static value exact_power(graph *g, value v) {
  const node *n = node_at(g, v);
  value exponent = n->in.at[n->op == OP_POWER], nearest = op_unary(g, OP_ROUND_EVEN, exponent);
  value whole =
      op_compare(g, LE, op_unary(g, OP_ABS, op_sub(g, exponent, nearest)), op_like(g, exponent, 0x1p-36));
  exponent = op_select(g, whole, nearest, exponent);
  return n->op == OP_POWER ? op_binary(g, n->op, n->in.at[0], exponent)
                           : op_binary(g, n->op, exponent, n->in.at[1]);
}

static value perturb(graph *g, const node *original, value v, void *context) {
  rounding *r = context;
  if (!r->seed) r->seed = graph_argument(g, (tensor_type){.element = I64});
  double half_ulp = r->how.kind == ROUND_CONSTANTS ? constant_rounding(original) : 0;
  if (original->op == OP_POWER || original->op == OP_POLYGAMMA) v = exact_power(g, v);
  if (half_ulp > 0 && node_is_splat(original)) {
    value one = op_constant(g, (tensor_type){.element = original->type.element}, original->attr, 1);
    return op_broadcast(g, op_jitter(g, one, r->seed, (jitter_attr){half_ulp, 0, true}), original->type.shape,
                        NO_DIMS);
  }
  if (half_ulp > 0) return op_jitter(g, v, r->seed, (jitter_attr){half_ulp, 0, true});
  jitter_attr noise = {r->how.f64_ulps * DBL_EPSILON, (uint32_t)original->id, false};
  if (r->how.kind == ROUND_DECLARED)
    noise.amplitude =
        MAX(noise.amplitude, ldexp(r->how.declared_ulps, 1 - dtype_precision(original->type.element)));
  if (sums(original)) v = jitter_terms(g, v, r->seed, noise);
  bool narrows = r->how.kind == ROUND_DECLARED && original->op == OP_CONVERT;
  return rounds(original) || narrows ? jitter(g, v, r->seed, noise) : v;
}

/* What no gradient can flow into is left exact: it may be whole numbers held as floats. */
static value perturb_freely(graph *g, const node *n, values operands, void *context) {
  rounding *r = context;
  bool *moves = &r->moves[n->id], real = dtype_is_float(n->type.element);
  *moves = real && n->op == OP_ARGUMENT;
  for (int k = 0; k < n->in.n && real && derivative_rules[n->op]; k++) *moves |= r->moves[n->in.at[k]];
  value v = n->op == OP_ARGUMENT ? graph_arguments(g).at[node_number(n)] : graph_copy_node(g, n, operands);
  return *moves && !chooses(n) ? perturb(g, n, v, r) : v;
}

static frozen set_free(rounding *r, values roots) {
  graph *g = graph_new();
  g_autofree bool *moves = r->moves = g_new0(bool, r->base->size);
  g_autofree value *map = g_new0(value, r->base->size);
  graph_arguments_like(g, r->base, graph_arguments(r->base));
  graph_return(g, graph_transform(g, r->base, roots, map, perturb_freely, r));
  return (frozen){g};
}

rounding *rounding_new(graph *g, values roots, perturbation how) {
  rounding *r = g_memdup2(&(rounding){g, .how = how, .base_arguments = graph_arguments(g).n}, sizeof *r);
  r->frozen = how.kind == ROUND_TIES ? set_free(r, roots) : freeze(g, roots, perturb, r);
  r->arguments = g_new0(const cell *, graph_arguments(r->frozen.replay).n);
  return r;
}

void rounding_free(rounding *r) {
  if (!r) return;
  plan_free(r->recorder);
  plan_free(r->replayer);
  graph_free(r->frozen.replay);
  g_free(r->arguments);
  g_free(r);
}

static bool record_decisions(rounding *r, point at, GError **error) {
  if (!r->recorder) r->recorder = plan_new(r->base, r->frozen.tape, error);
  if (!r->recorder || !plan_run(r->recorder, at, error)) return false;
  values formal = graph_arguments(r->frozen.replay);
  for (int i = 0, entry = 0; i < formal.n; i++)
    if (formal.at[i] != r->seed)
      r->arguments[i] = i < r->base_arguments ? at[i] : plan_output(r->recorder, entry++);
  if (!r->replayer) r->replayer = plan_new(r->frozen.replay, r->frozen.replay->results, error);
  return r->replayer != NULL;
}

bool rounding_sample(rounding *r, point at, int sample, GError **error) {
  if (sample == 0 && !record_decisions(r, at, error)) return false;
  cell seed = {.i = (int64_t)mix((uint64_t)sample, 0)};
  if (r->seed) r->arguments[node_number(node_at(r->frozen.replay, r->seed))] = &seed;
  return plan_run(r->replayer, r->arguments, error);
}

const cell *rounding_output(const rounding *r, int root) { return plan_output(r->replayer, root); }
