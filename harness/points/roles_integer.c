/* The values that integer arguments may take, read from what they index and what they are tested for. */
#include "harness/points/roles.h"

#include "kernels/ops/build.h"

#include <math.h>

/* An integer that indexes nothing is drawn to just past what it is compared with, kept within these. */
constexpr double LEAST_COMPARED = 2;
constexpr double MOST_COMPARED = 1000;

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
              (demand){0, INFINITY,
                       MIN(cell_to_real(other->type.element, *(const cell *)other->attr), MOST_COMPARED),
                       false});
    }
  }
}

static void bound_integers(const problem *p, role *roles) {
  const graph *g = p->g;
  g_autofree demand *demands = g_new0(demand, p->known);
  for (value v = 0; v < p->known; v++) demands[v] = (demand){0, INFINITY, LEAST_COMPARED, false};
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
      r->distinct = demands[v].distinct;
      r->indexes = isfinite(demands[v].most);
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
    cell c = {};
    role *r = role_behind(g, roles, x->id);
    if (!r || r->kind != ROLE_INTEGER || r->distinct || !constant_cell(g, n->in.at[1 - k], &c)) continue;
    double at = cell_to_real(element_of(g, n->in.at[1 - k]), c);
    r->wraps |= r->indexes && is == LT && k == 0 && at == 0 && dtype_is_signed(x->type.element);
    for (int side = is >= LT ? -1 : 0; side <= (is >= LT); side++) {
      double landmark = at + side;
      bool fits = fabs(landmark) < 0x1p53 &&
                  cell_to_real(x->type.element, cell_from_real(x->type.element, landmark)) == landmark;
      if (fits && (is < LT || ((!r->indexes || r->is_number) && at != 0)) &&
          r->landmark_count < MOST_LANDMARKS)
        r->landmarks[r->landmark_count++] = landmark;
    }
  }
}

/* A forward that caps an integer expects larger ones. A slice's own clamp, on its own line, does not. */
static void find_numbers(const problem *p, role *roles) {
  const graph *g = p->g;
  g_autofree const node **indexed = g_new0(const node *, p->known);
  g_autofree bool *capped = g_new0(bool, p->known);
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(g, v);
    if (!p->forward[v]) continue;
    if (n->op == OP_GATHER || n->op == OP_SCATTER) indexed[n->in.at[1]] = n;
    bool passes = indexed[v] && n->op != OP_MINIMUM && n->op != OP_REMAINDER;
    for (int k = 0; passes && k < n->in.n; k++) indexed[n->in.at[k]] = indexed[v];
    bool caps = n->op == OP_MINIMUM && !(indexed[v] && indexed[v]->from.line == n->from.line);
    for (int k = 0; !is_float(g, v) && k < (n->op == OP_GATHER ? 1 : n->in.n); k++)
      capped[n->in.at[k]] |= caps || (capped[v] && n->type.element != I1);
    role *r = n->op == OP_ARGUMENT ? &roles[node_number(n)] : nullptr;
    if (r)
      r->is_number =
          r->kind == ROLE_INTEGER && !indexed[v] && (!r->indexes || capped[v]) && n->type.element != I1;
  }
}

void roles_bound_integers(const problem *p, role *roles) {
  bound_integers(p, roles);
  find_numbers(p, roles);
  for (value v = 1; v < p->known; v++)
    if (p->forward[v] && node_at(p->g, v)->op == OP_COMPARE) find_landmarks(p->g, node_at(p->g, v), roles);
}
