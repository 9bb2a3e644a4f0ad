#include "harness/problem/step.h"

enum { SEVERAL = -1 };

/* By value, the one unchanged argument that it is made from, with constants and parameters and by no product:
 * 1 + scale, or V over its norm. NO_VALUE if there is none, and SEVERAL for all else that data reaches. */
static value *find_sources(const graph *g, const bool *changed) {
  value *source = g_new0(value, g->size);
  for (value v = 1; v < g->size; v++) {
    const node *n = node_at(g, v);
    bool keeps = op_is_elementwise(n->op) || op_is_view(n->op) || n->op == OP_REDUCE;
    if (n->op == OP_ARGUMENT && !changed[node_number(n)]) source[v] = v;
    for (int k = 0; k < n->in.n; k++) {
      value from = source[n->in.at[k]];
      if (from) source[v] = keeps && (!source[v] || source[v] == from) ? from : SEVERAL;
    }
  }
  return source;
}

static bool is_vector(const node *x) { return x->count > 1 && dims_has(&x->type.shape, x->count); }

/* Data is multiplied by parameters and constants alone, or row by row with something of its own batch. */
static likeness as_factor(const graph *g, const node *n, int k, value other_source) {
  const node *other = behind_views(g, n->in.at[1 - k]);
  bool row_by_row = n->op == OP_DOT && (((const dot_attr *)n->attr)->batch[0].n > 0 || n->count == 1);
  if (!other_source || row_by_row || (k == 0 && other_source != SEVERAL && other->type.shape.n > 1))
    return LIKE_DATA;
  bool on_a_vector = other->type.shape.n == 1 && shape_of(g, n->in.at[k])->n == 2;
  return k == 1 || on_a_vector ? LIKE_LAYER : LIKE_EITHER;
}

/* What operand `k` of `n`, which holds the whole of `x`, says of it. */
static likeness likeness_of_use(const graph *g, const node *n, int k, const node *x, const value *source) {
  switch (n->op) {
  case OP_DOT:
  case OP_CONVOLUTION: return as_factor(g, n, k, source[n->in.at[1 - k]]);
  case OP_GATHER: return k == 0 && source[n->in.at[1]] ? LIKE_EITHER : LIKE_DATA;
  case OP_ADD:
    return is_vector(x) && behind_views(g, n->in.at[k]) == x &&
                   (n->count > x->count || behind_views(g, n->in.at[1 - k])->op == OP_DOT)
               ? LIKE_LAYER
               : LIKE_DATA;
  case OP_BROADCAST: {
    int leading = dims_find(n->attr, 0);
    bool repeats = n->type.shape.at[0] > 1 && (leading < 0 || shape_of(g, n->in.at[0])->at[leading] == 1);
    return repeats ? LIKE_SHARED : LIKE_DATA;
  }
  default: return LIKE_DATA;
  }
}

likeness *find_untrained(const graph *g, const bool *in_loss, const bool *changed) {
  g_autofree value *source = find_sources(g, changed);
  likeness *found = g_new0(likeness, graph_arguments(g).n + 1);
  for (value v = 1; v < g->size; v++) {
    const node *n = node_at(g, v);
    for (int k = 0; in_loss[v] && k < n->in.n; k++) {
      const node *x = node_at(g, MAX(source[n->in.at[k]], NO_VALUE));
      if (!x->id || !is_float(g, x->id) || behind_views(g, n->in.at[k])->count != x->count) continue;
      likeness use = x->count == 1 ? LIKE_EITHER : likeness_of_use(g, n, k, x, source);
      found[node_number(x)] = MAX(found[node_number(x)], use);
    }
  }
  return found;
}
