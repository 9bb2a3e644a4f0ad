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
  bool *moves;  /* by value, while decisions are being set free */
  value *exact; /* likewise: the unperturbed copy of what no argument moves */
  int base_arguments;
  value seed, shifts;
  plan *recorder, *replayer;
  const cell **arguments;
};

/* A value whose later bits are all zero was almost surely meant exactly, as was a whole number where its type
 * has them all. One that does not fit its type was never rounded to it: it comes from a derivative rule. */
static bool may_be_rounded(dtype t, double x) {
  int precision = dtype_precision(t), exponent = 0;
  if (!isfinite(x) || dtype_round(t, x) != x) return false;
  double leading = ldexp(frexp(x, &exponent), precision / 2 - 1);
  return leading != floor(leading) && !(x == floor(x) && exponent <= precision);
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

double coarsest_rounding(const graph *g, const bool *among) {
  double coarsest = 0;
  for (value v = 1; v < g->size; v++)
    if (!among || among[v]) coarsest = fmax(coarsest, constant_rounding(node_at(g, v)));
  return coarsest;
}

static int position_among(const unknown *list, int count, const node *n) {
  for (int j = 0; j < count && node_is_splat(n); j++)
    if (list[j].type == n->type.element && list[j].value == ((const cell *)n->attr)->f) return j;
  return -1;
}

int find_unknowns(graph *g, const bool *among, int most, const unknown **found) {
  unknown *list = nullptr;
  int count = 0;
  for (value v = 1; v < g->size; v++)
    for (int k = 0; among[v] && k < node_at(g, v)->in.n; k++) {
      const node *x = operand_of(g, node_at(g, v), k);
      if (!node_is_splat(x) || constant_rounding(x) <= FLT_EPSILON) continue;
      if (!list) list = arena_array(g->memory, unknown, most);
      dtype t = x->type.element;
      double real = ((const cell *)x->attr)->f, subnormal = cell_from_bits(t, 1).f;
      if (position_among(list, count, x) < 0 && count < most)
        list[count++] = (unknown){t, real, fmax(ldexp(1, ilogb(real) - dtype_precision(t)), subnormal / 2)};
      if (position_among(list, count, x) >= 0) list[position_among(list, count, x)].uses++;
    }
  *found = list;
  return count;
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

static value seed_of(rounding *r, graph *g) {
  if (!r->seed) r->seed = graph_argument(g, (tensor_type){.element = I64});
  return r->seed;
}

static value shift_of(rounding *r, graph *g, int j) {
  if (!r->shifts) r->shifts = graph_argument(g, (tensor_type){F64, DIMS(r->how.unknown_count)});
  value shift = op_reshape(g, op_slice_axis(g, r->shifts, 0, j, j + 1), NO_DIMS);
  return op_convert(g, op_scale(g, shift, r->how.unknowns[j].half_ulp), r->how.unknowns[j].type);
}

/* Equal constants move alike, wherever they stand. */
static value perturb_constant(rounding *r, graph *g, const node *original, value v) {
  int j = position_among(r->how.unknowns, r->how.unknown_count, original);
  jitter_attr noise = {constant_rounding(original), 0, true};
  if (j >= 0 ? !r->how.shifts : !r->how.constants || noise.amplitude == 0) return v;
  if (!node_is_splat(original)) return op_jitter(g, v, seed_of(r, g), noise);
  value one = op_constant(g, (tensor_type){.element = original->type.element}, original->attr, 1);
  one = j >= 0 ? op_add(g, one, shift_of(r, g, j)) : op_jitter(g, one, seed_of(r, g), noise);
  return op_broadcast(g, one, original->type.shape, NO_DIMS);
}

static value perturb(graph *g, const node *original, value v, void *context) {
  rounding *r = context;
  const perturbation *how = &r->how;
  if (original->op == OP_CONSTANT) return perturb_constant(r, g, original, v);
  if (original->op == OP_POWER || original->op == OP_POLYGAMMA) v = exact_power(g, v);
  double declared = ldexp(how->declared_ulps, 1 - dtype_precision(original->type.element));
  jitter_attr noise = {MAX(how->f64_ulps * DBL_EPSILON, declared), (uint32_t)original->id, false};
  if (noise.amplitude == 0) return v;
  if (original->id >= how->first_slope && op_is_elementwise(original->op))
    noise.amplitude = MAX(noise.amplitude, how->slope_share);
  if (sums(original)) v = jitter_terms(g, v, seed_of(r, g), noise);
  bool narrows = declared > 0 && original->op == OP_CONVERT;
  return rounds(original) || narrows ? jitter(g, v, seed_of(r, g), noise) : v;
}

/* What no gradient can flow into is not perturbed, since it may be whole numbers held as floats. Nor is a
 * decision on constants alone. */
static value perturb_freely(graph *g, const node *n, values operands, void *context) {
  rounding *r = context;
  bool *moves = &r->moves[n->id], real = dtype_is_float(n->type.element), is_fixed = true;
  if (n->op == OP_ARGUMENT) {
    *moves = real;
    r->exact[n->id] = real ? NO_VALUE : graph_arguments(g).at[node_number(n)];
    return graph_arguments(g).at[node_number(n)];
  }
  bool carries = real && derivative_rules[n->op];
  for (int k = 0; k < n->in.n; k++) {
    *moves |= carries && r->moves[n->in.at[k]];
    is_fixed &= r->exact[n->in.at[k]] != NO_VALUE;
  }
  if (is_fixed) r->exact[n->id] = graph_copy_node(g, n, values_map(g, n->in, r->exact));
  if (n->op == OP_CONSTANT) return perturb_constant(r, g, n, r->exact[n->id]);
  if (is_fixed && !carries) return r->exact[n->id];
  value v = graph_copy_node(g, n, operands);
  return *moves && !chooses(n) ? perturb(g, n, v, r) : v;
}

static frozen set_free(rounding *r, values roots) {
  graph *g = graph_new();
  g_autofree bool *moves = r->moves = g_new0(bool, r->base->size);
  g_autofree value *map = g_new0(value, r->base->size), *exact = r->exact = g_new0(value, r->base->size);
  graph_arguments_like(g, r->base, graph_arguments(r->base));
  graph_return(g, graph_transform(g, r->base, roots, map, perturb_freely, r));
  return (frozen){g};
}

rounding *rounding_new(graph *g, values roots, perturbation how) {
  rounding *r = g_memdup2(&(rounding){g, .how = how, .base_arguments = graph_arguments(g).n}, sizeof *r);
  r->frozen = how.frees_decisions ? set_free(r, roots) : freeze(g, roots, perturb, r);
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
    if (formal.at[i] == r->shifts)
      r->arguments[i] = r->how.shifts;
    else if (formal.at[i] != r->seed)
      r->arguments[i] = i < r->base_arguments ? at[i] : plan_output(r->recorder, entry++);
  if (!r->replayer) r->replayer = plan_new(r->frozen.replay, r->frozen.replay->results, error);
  return r->replayer != nullptr;
}

bool rounding_sample(rounding *r, point at, int sample, GError **error) {
  if (sample == 0 && !record_decisions(r, at, error)) return false;
  cell seed = {.i = (int64_t)mix((uint64_t)sample, 0)};
  if (r->seed) r->arguments[node_number(node_at(r->frozen.replay, r->seed))] = &seed;
  return plan_run(r->replayer, r->arguments, error);
}

const cell *rounding_output(const rounding *r, int root) { return plan_output(r->replayer, root); }
