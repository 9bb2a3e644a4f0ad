/* A value that passes through a float's bits, as in frexp, has a slope that no derivative rule sees. Its sign
 * and its exponent are only decisions. */
#include "harness/problem/problem.h"

#include "kernels/ops/build.h"

static bool keeps_fraction(const graph *g, const node *n, int k, int fraction_bits) {
  cell c = {};
  bool is_fixed = n->in.n == 2 && constant_cell(g, n->in.at[!k], &c);
  if (n->op == OP_AND && is_fixed) return c.i & ((INT64_C(1) << fraction_bits) - 1);
  if ((n->op == OP_SHIFT_RIGHT || n->op == OP_SHIFT_RIGHT_SIGNED) && is_fixed)
    return k == 0 && c.i < fraction_bits;
  return n->op != OP_COMPARE;
}

/* The next float that a fraction's bits become, on a smooth way to a result. */
static value next_passage(const problem *p, const bool *smooth, const value *sources, value after) {
  for (value v = after + 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    if (smooth[v] && (n->op == OP_BITCAST || n->op == OP_CONVERT) && sources[n->in.at[0]]) return v;
  }
  return NO_VALUE;
}

void find_opaque_claims(problem *p) {
  const graph *g = p->g;
  g_autofree value *sources = nullptr; /* by integer value: the float whose fraction it holds */
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(g, v);
    if (!p->forward[v] || is_float(g, v)) continue;
    if (n->op == OP_BITCAST && is_float(g, n->in.at[0])) {
      if (!sources) sources = g_new0(value, p->known);
      sources[v] = n->in.at[0];
    }
    for (int k = 0; sources && k < n->in.n; k++) {
      value source = sources[n->in.at[k]];
      if (source && keeps_fraction(g, n, k, dtype_precision(element_of(g, source)) - 1)) sources[v] = source;
    }
  }
  g_autofree bool *smooth = sources ? smooth_cone(g, p->outputs) : nullptr;
  for (value v = NO_VALUE; sources && (v = next_passage(p, smooth, sources, v));) {
    g_autofree bool *before = smooth_cone(g, VALUES(sources[node_at(g, v)->in.at[0]]));
    for (claim *c = p->claims; c < p->claims + p->claim_count; c++)
      if (before[c->input]) c->opaque_line = MAX(node_at(g, v)->from.line, 1);
  }
}
