#include "oracles/reverse/reverse.h"

#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

#include <math.h>

bool node_may_be_singular(const graph *g, const node *n) {
  cell c;
  switch (n->op) {
  case OP_CONSTANT: return !node_is_splat(n) || !isfinite(((const cell *)n->attr)->f);
  case OP_DIVIDE: return !constant_cell(g, n->in.at[1], &c);
  default: return op_is_elementwise(n->op) && !op_has(n->op, TAME);
  }
}

/* A branch that is not taken gets a zero cotangent, and must pass on exactly zero even where its own values
 * are NaN. Marks the nodes where that can arise: those between an op that may be singular and a select. */
static bool *find_guarded(const graph *g, const bool *needed) {
  bool *guarded = g_new0(bool, g->size);
  g_autofree bool *selected = g_new0(bool, g->size);
  for (value v = 1; v < g->size; v++) {
    const node *n = node_at(g, v);
    if (!needed[v] || !is_float(g, v)) continue;
    guarded[v] = node_may_be_singular(g, n);
    for (int k = 0; k < n->in.n; k++) guarded[v] |= guarded[n->in.at[k]];
  }
  for (value v = g->size - 1; v > NO_VALUE; v--) {
    const node *n = node_at(g, v);
    for (int k = 0; needed[v] && is_float(g, v) && k < n->in.n; k++)
      selected[n->in.at[k]] |= selected[v] || n->op == OP_SELECT;
    guarded[v] &= selected[v];
  }
  return guarded;
}

static value guarded_share(graph *g, const node *n, int k, value dy, const bool *guarded) {
  derivative_rule *rule = derivative_rules[n->op];
  if (n->op == OP_DOT || n->op == OP_CONVOLUTION) {
    /* Where the results are finite, an element of the other factor that is not finite meets only zeros. */
    value other = n->in.at[!k];
    if (guarded[other]) other = op_mask(g, op_unary(g, OP_IS_FINITE, other), other);
    value factors[2] = {k ? other : n->in.at[0], k ? n->in.at[1] : other};
    node finite = *n;
    finite.in.at = factors;
    return rule(g, &finite, k, dy);
  }
  value share = rule(g, n, k, dy);
  bool reads_values = op_is_elementwise(n->op) && n->op != OP_ADD && n->op != OP_SUBTRACT &&
                      n->op != OP_NEGATE && n->op != OP_SELECT && n->op != OP_CONVERT &&
                      n->op != OP_MAXIMUM && n->op != OP_MINIMUM;
  return share && reads_values ? op_mask(g, op_compare_to(g, NE, dy, 0), share) : share;
}

static void accumulate(graph *g, value *total, value share) {
  if (share) *total = *total ? op_add(g, *total, share) : share;
}

values reverse_mode(graph *g, values outputs, values cotangents, values inputs, reverse_trace *trace) {
  int size = g->size;
  g_autofree bool *needed = graph_cone(g, outputs), *active = g_new0(bool, size);
  g_autofree bool *guarded = find_guarded(g, needed);
  for (int i = 0; i < inputs.n; i++) active[inputs.at[i]] = true;
  for (value v = 1; v < size; v++) {
    const node *n = node_at(g, v);
    if (!needed[v] || !is_float(g, v) || !derivative_rules[n->op]) continue;
    for (int k = 0; k < n->in.n; k++) active[v] |= active[n->in.at[k]];
  }

  value *cotangent = values_new(g, size);
  const value **shares = arena_array(g->memory, const value *, size);
  for (int i = 0; i < outputs.n; i++) accumulate(g, &cotangent[outputs.at[i]], cotangents.at[i]);
  for (value v = size - 1; v > NO_VALUE && !g->error; v--) {
    const node *n = node_at(g, v);
    if (!cotangent[v] || !active[v] || n->count == 0) continue;
    g->cursor = n->from;
    value *share = values_new(g, n->in.n);
    shares[v] = share;
    for (int k = 0; k < n->in.n; k++) {
      value x = n->in.at[k];
      if (!active[x] || count_of(g, x) == 0) continue;
      share[k] = guarded[v] ? guarded_share(g, n, k, cotangent[v], guarded)
                            : derivative_rules[n->op](g, n, k, cotangent[v]);
      accumulate(g, &cotangent[x], share[k]);
    }
  }

  value *gradients = values_new(g, inputs.n);
  for (int i = 0; i < inputs.n; i++)
    gradients[i] = cotangent[inputs.at[i]] ? cotangent[inputs.at[i]] : op_like(g, inputs.at[i], 0);
  if (trace) *trace = (reverse_trace){cotangent, shares};
  return (values){inputs.n, gradients};
}

bool *smooth_cone(const graph *g, values roots) {
  bool *cone = g_new0(bool, g->size);
  for (int i = 0; i < roots.n; i++) cone[roots.at[i]] = true;
  for (value v = g->size - 1; v > NO_VALUE; v--) {
    const node *n = node_at(g, v);
    for (int k = 0; cone[v] && derivative_rules[n->op] && k < n->in.n; k++)
      cone[n->in.at[k]] |= is_float(g, n->in.at[k]);
  }
  return cone;
}
