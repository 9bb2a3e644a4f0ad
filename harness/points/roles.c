#include "harness/points/roles.h"

#include "kernels/ops/build.h"

role *role_behind(const graph *g, role *roles, value v) {
  const node *n = behind_views(g, v);
  return n->op == OP_ARGUMENT ? &roles[node_number(n)] : nullptr;
}

static double fan_in(const graph *g, const node *n) {
  if (n->op == OP_DOT) {
    dims contracted = dims_pick(shape_of(g, n->in.at[0]), &((const dot_attr *)n->attr)->contract[0]);
    return (double)dims_product(&contracted);
  }
  const node *weights = operand_of(g, n, 1);
  return (double)weights->count /
         (double)MAX(weights->type.shape.at[((const conv_attr *)n->attr)->kernel_axes.at[0]], 1);
}

/* Of two factors that are both arguments, the weight is the one with a gradient; failing that, the second. */
static void find_weight(const graph *g, const node *n, role *roles, const bool *claimed) {
  for (int k = 1; k >= 0; k--) {
    role *r = role_behind(g, roles, n->in.at[k]);
    if (!r || !claimed[r - roles]) continue;
    if (r->kind == ROLE_DATA) *r = (role){ROLE_WEIGHT, MAX(fan_in(g, n), 1), .under_a_root = r->under_a_root};
    return;
  }
}

static void note_float_use(const graph *g, const node *n, role *roles, const bool *claimed) {
  if (n->op == OP_DOT || n->op == OP_CONVOLUTION) find_weight(g, n, roles, claimed);
  for (int k = 0; k < n->in.n && (n->op == OP_ADD || n->op == OP_MULTIPLY); k++) {
    role *r = role_behind(g, roles, n->in.at[k]);
    if (r && r->kind == ROLE_DATA && behind_views(g, n->in.at[k])->count < n->count)
      r->kind = n->op == OP_ADD ? ROLE_BIAS : ROLE_GAIN;
  }
  if (n->op != OP_SQRT && n->op != OP_RSQRT && n->op != OP_LOG) return;
  const node *x = behind_views(g, n->in.at[0]);
  for (int k = 0; k < (x->op == OP_ADD ? 2 : 1); k++) {
    role *r = role_behind(g, roles, x->op == OP_ADD ? x->in.at[k] : x->id);
    if (r) r->under_a_root = true;
  }
}

/* The exponentials of a cross-entropy: those that lead to a logarithm through no product of matrices. */
static values find_softmaxes(const problem *p) {
  values found = NO_VALUES;
  g_autofree bool *logged = g_new0(bool, p->known);
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(p->g, v);
    if (!p->forward[v] || n->op == OP_DOT || n->op == OP_CONVOLUTION) continue;
    if (n->op == OP_EXP && logged[v] && n->type.shape.n > 0) values_push(p->g, &found, v);
    for (int k = 0; k < n->in.n; k++)
      logged[n->in.at[k]] |= logged[v] || n->op == OP_LOG || n->op == OP_LOG1P;
  }
  return found;
}

/* Labels get no gradient, have the shape of such a softmax, and do not feed one. */
static void find_labels(const problem *p, role *roles, const bool *claimed) {
  const graph *g = p->g;
  values all = find_softmaxes(p), arguments = graph_arguments(g);
  g_autofree bool *feeds = graph_cone(g, all);
  for (int i = 0; i < arguments.n; i++) {
    const node *x = node_at(g, arguments.at[i]);
    if (claimed[i] || roles[i].kind != ROLE_DATA || !in_forward(p, x->id) || feeds[x->id] ||
        x->type.shape.n == 0)
      continue;
    for (int e = 0; e < all.n; e++) {
      const dims *shape = shape_of(g, all.at[e]);
      if (count_of(g, all.at[e]) == x->count &&
          shape->at[shape->n - 1] == x->type.shape.at[x->type.shape.n - 1])
        roles[i] = (role){ROLE_LABELS, .soft = true};
    }
  }
}

role *roles_infer(const problem *p) {
  graph *g = p->g;
  values arguments = graph_arguments(g), roots = p->outputs;
  role *roles = arena_array(g->memory, role, arguments.n);
  bool *claimed = arena_array(g->memory, bool, arguments.n), integers = false, unclaimed = false;
  for (int i = 0; i < p->claim_count; i++) claimed[p->claims[i].index] = true;
  g_autofree bool *needed = graph_cone(g, values_append(g, roots, problem_claimed(p)));
  for (int i = 0; i < arguments.n; i++) {
    value x = arguments.at[i];
    if (values_find(p->cotangents, x) >= 0)
      roles[i].kind = ROLE_COTANGENT;
    else if (!needed[x] && !claimed[i] && count_of(g, x) != 1)
      continue;
    else if (!is_float(g, x))
      roles[i].kind = ROLE_INTEGER;
    else
      roles[i].kind =
          !in_forward(p, x) && !claimed[i] && count_of(g, x) == 1 ? ROLE_HYPERPARAMETER : ROLE_DATA;
    integers |= roles[i].kind == ROLE_INTEGER;
    unclaimed |= roles[i].kind == ROLE_DATA && !claimed[i];
  }
  for (value v = 1; v < p->known; v++)
    if (p->forward[v] && is_float(g, v)) note_float_use(g, node_at(g, v), roles, claimed);
  if (unclaimed) find_labels(p, roles, claimed);
  if (integers) roles_bound_integers(p, roles);
  if (!p->is_bridge) roles_find_masks(p, roles);
  return roles;
}
