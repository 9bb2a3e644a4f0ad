#include "harness/check/roles.h"

#include "kernels/graph/compose.h"
#include "kernels/ops/build.h"

#include <math.h>

static role *role_behind(const graph *g, role *roles, value v) {
  const node *n = behind_views(g, v);
  return n->op == OP_ARGUMENT ? &roles[node_number(n)] : NULL;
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
    if (r->kind == ROLE_DATA) r->kind = ROLE_WEIGHT, r->fan_in = MAX(fan_in(g, n), 1);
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

/* Labels get no gradient, have the shape of a softmax, and do not feed one. */
static void find_labels(const problem *p, role *roles, const bool *claimed) {
  const graph *g = p->g;
  g_autoptr(GArray) exponentials = g_array_new(FALSE, FALSE, sizeof(value));
  for (value v = 1; v < p->known; v++)
    if (p->forward[v] && node_at(g, v)->op == OP_EXP && shape_of(g, v)->n > 0)
      g_array_append_val(exponentials, v);
  values all = values_from_array(p->g, exponentials), arguments = graph_arguments(g);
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
        roles[i].kind = ROLE_ONE_HOT;
    }
  }
}

/* What the uses of an integer value ask of it. */
typedef struct {
  double least, most; /* most is infinite where it indexes nothing */
  double compared;    /* the largest constant that it is compared with */
  bool distinct;
} demand;

static void require(demand *d, demand more) {
  *d = (demand){MAX(d->least, more.least), MIN(d->most, more.most), MAX(d->compared, more.compared),
                d->distinct || more.distinct};
}

/* Index vectors that are concatenated from parts put their own bound on each part. */
static void require_in_range(const graph *g, const node *n, demand *demands) {
  const index_attr *how = n->attr;
  const node *indices = node_at(g, n->in.at[1]);
  while (indices->op == OP_CONVERT || indices->op == OP_MINIMUM || indices->op == OP_MAXIMUM)
    indices = operand_of(g, indices, 0);
  bool in_parts = indices->op == OP_CONCATENATE && node_number(indices) == how->index_axis &&
                  indices->in.n == how->index_map.n;
  for (int i = 0; i < how->index_map.n; i++) {
    int64_t axis = how->index_map.at[i],
            last = shape_of(g, n->in.at[0])->at[axis] - how->slice_sizes.at[axis];
    require(&demands[in_parts ? indices->in.at[i] : indices->id], (demand){0, (double)last, 0, how->unique});
  }
}

static void require_comparable(const graph *g, const node *n, demand *demands) {
  direction is = ((const compare_attr *)n->attr)->is;
  for (int k = 0; k < 2; k++) {
    const node *other = behind_views(g, n->in.at[1 - k]);
    while (other->op == OP_CONVERT) other = behind_views(g, other->in.at[0]);
    if (other->op == OP_IOTA) {
      bool is_length = is != EQ && is != NE;
      double extent = (double)other->type.shape.at[node_number(other)];
      require(&demands[n->in.at[k]], (demand){is_length, extent - !is_length, 0, false});
    } else if (node_is_splat(other)) {
      require(&demands[n->in.at[k]],
              (demand){0, INFINITY, MIN(cell_to_real(other->type.element, *(const cell *)other->attr), 1000),
                       false});
    }
  }
}

static void bound_integers(const problem *p, role *roles) {
  const graph *g = p->g;
  g_autofree demand *demands = g_new0(demand, p->known);
  for (value v = 0; v < p->known; v++) demands[v] = (demand){0, INFINITY, 2, false};
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(g, v);
    bool passes = op_is_view(n->op) || n->op == OP_CONVERT || n->op == OP_SELECT || n->op == OP_ADD ||
                  n->op == OP_CONCATENATE || n->op == OP_MAXIMUM || n->op == OP_MINIMUM || n->op == OP_PAD ||
                  n->op == OP_GATHER;
    if (n->op == OP_ARGUMENT && roles[node_number(n)].kind == ROLE_INTEGER) {
      role *r = &roles[node_number(n)];
      /* What only the optimizer reads is a step count. */
      r->low = p->forward[v] ? demands[v].least : 1;
      r->high = MIN(isfinite(demands[v].most) ? demands[v].most : demands[v].compared + 1,
                    cell_to_real(n->type.element, dtype_highest(n->type.element)));
      r->distinct = demands[v].distinct, r->indexes = isfinite(demands[v].most);
    }
    if (!p->forward[v]) continue;
    if (n->op == OP_GATHER || n->op == OP_SCATTER) require_in_range(g, n, demands);
    if (n->op == OP_COMPARE) require_comparable(g, n, demands);
    for (int k = n->op == OP_SELECT; passes && k < (n->op == OP_GATHER ? 1 : n->in.n); k++)
      require(&demands[n->in.at[k]], demands[v]);
  }
}

/* A padding id, or a label that is to be ignored. A bound is only crossed where that is no index out of
 * range. */
static void find_landmarks(const graph *g, const node *n, role *roles) {
  direction is = ((const compare_attr *)n->attr)->is;
  for (int k = 0; k < 2; k++) {
    const node *x = behind_views(g, n->in.at[k]);
    while (x->op == OP_CONVERT) x = behind_views(g, x->in.at[0]);
    cell c = {0};
    role *r = role_behind(g, roles, x->id);
    if (!r || r->kind != ROLE_INTEGER || r->distinct || !constant_cell(g, n->in.at[1 - k], &c)) continue;
    double at = cell_to_real(element_of(g, n->in.at[1 - k]), c);
    for (int side = is >= LT ? -1 : 0; side <= (is >= LT); side++) {
      double landmark = at + side;
      bool fits = fabs(landmark) < 0x1p53 &&
                  cell_to_real(x->type.element, cell_from_real(x->type.element, landmark)) == landmark;
      if (fits && (is < LT || (!r->indexes && at != 0)) && r->landmark_count < MOST_LANDMARKS)
        r->landmarks[r->landmark_count++] = landmark;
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
      roles[i].kind = ROLE_INTEGER, integers = true;
    else
      roles[i].kind =
          !in_forward(p, x) && !claimed[i] && count_of(g, x) == 1 ? ROLE_HYPERPARAMETER : ROLE_DATA;
    unclaimed |= roles[i].kind == ROLE_DATA && !claimed[i];
  }
  for (value v = 1; v < p->known; v++)
    if (p->forward[v] && is_float(g, v)) note_float_use(g, node_at(g, v), roles, claimed);
  if (unclaimed) find_labels(p, roles, claimed);
  if (integers) bound_integers(p, roles);
  for (value v = 1; integers && v < p->known; v++)
    if (p->forward[v] && node_at(g, v)->op == OP_COMPARE) find_landmarks(g, node_at(g, v), roles);
  return roles;
}
