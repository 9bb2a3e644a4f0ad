/* Arguments that only make sense at a few values: masks, and data with a sentinel. */
#include "harness/points/roles.h"

#include "kernels/ops/build.h"

#include <math.h>

/* BERT's -10000 is the smallest that people use to hide a score. */
constexpr double LEAST_HIDING = 1e4;
enum { DEEPEST_MASK = 12 };

bool role_holds(const role *r, double x) {
  bool holds = r->kind == ROLE_MASK && r->gain == 0;
  for (int i = 0; i < r->landmark_count; i++) holds |= x == r->landmarks[i];
  return holds;
}

/* Marks the arguments that `v` is made of, if it is made of masks alone. Returns whether it is. */
static bool mark_masks(const graph *g, role *roles, value v, role mask, int depth) {
  const node *n = behind_views(g, v);
  role *r = role_behind(g, roles, v);
  if (r && (r->kind == ROLE_WEIGHT || r->indexes || n->type.element == I1)) return n->type.element == I1;
  if (r) *r = mask;
  if (r || n->op == OP_CONSTANT || n->type.element == I1) return true;
  bool inverts = n->op == OP_SUBTRACT || n->op == OP_ADD;
  if (inverts && behind_views(g, n->in.at[0])->op != OP_CONSTANT &&
      behind_views(g, n->in.at[1])->op != OP_CONSTANT)
    return false;
  bool combines = n->op == OP_MULTIPLY || n->op == OP_MINIMUM || n->op == OP_MAXIMUM || n->op == OP_AND;
  if (depth == DEEPEST_MASK || !(inverts || combines || n->op == OP_CONVERT || n->op == OP_NEGATE))
    return false;
  if (inverts) mask = (role){ROLE_MASK, .low = mask.high, .high = mask.low, .gain = mask.gain};
  bool all = true;
  for (int k = 0; k < n->in.n; k++) all = all && mark_masks(g, roles, n->in.at[k], mask, depth + 1);
  return all;
}

static bool takes_a_maximum(const node *n) {
  return n->op == OP_REDUCE && (((const reduce_attr *)n->attr)->combine == OP_MAXIMUM ||
                                ((const reduce_attr *)n->attr)->combine == OP_MINIMUM);
}

/* A huge multiple of it is added to scores, on their way to an exponential or a maximum. */
static void find_additive_masks(const problem *p, role *roles) {
  const graph *g = p->g;
  g_autofree bool *scores = g_new0(bool, p->known), *added = g_new0(bool, p->known);
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(g, v);
    bool passes = op_is_elementwise(n->op) || op_is_view(n->op);
    for (int k = 0; p->forward[v] && k < n->in.n; k++) {
      value x = n->in.at[k];
      scores[x] |= (scores[v] && passes) || n->op == OP_EXP || n->op == OP_LOGISTIC || takes_a_maximum(n);
      added[x] |= (added[v] && passes) || (scores[v] && (n->op == OP_ADD || n->op == OP_SUBTRACT));
      cell c = {};
      if (n->op != OP_MULTIPLY || !added[v] || !is_float(g, v) || !constant_cell(g, n->in.at[!k], &c) ||
          !(fabs(c.f) >= dtype_round(n->type.element, LEAST_HIDING)))
        continue;
      g_autofree role *trial = g_memdup2(roles, sizeof(role) * (size_t)argument_count(p));
      role mask = {ROLE_MASK, .low = 1, .high = 0, .gain = fabs(c.f)};
      if (mark_masks(g, trial, x, mask, 0)) mark_masks(g, roles, x, mask, 0);
    }
  }
}

static void note_equality(const graph *g, const node *n, role *roles) {
  for (int k = 0; k < 2; k++) {
    role *r = role_behind(g, roles, n->in.at[k]);
    cell c = {};
    if (r && is_free(r) && constant_cell(g, n->in.at[!k], &c) && isfinite(c.f) && !role_holds(r, c.f) &&
        r->landmark_count < MOST_LANDMARKS)
      r->landmarks[r->landmark_count++] = c.f;
  }
}

void roles_find_masks(const problem *p, role *roles) {
  const graph *g = p->g;
  find_additive_masks(p, roles);
  g_autofree bool *is_number = g_new0(bool, argument_count(p));
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(g, v);
    if (!p->forward[v] || n->viewed != v) continue;
    bool tests = n->op == OP_COMPARE && is_float(g, n->in.at[0]) && ((const compare_attr *)n->attr)->is < LT;
    if (tests) note_equality(g, n, roles);
    for (int k = 0; k < n->in.n && !tests; k++)
      if (role_behind(g, roles, n->in.at[k])) is_number[role_behind(g, roles, n->in.at[k]) - roles] = true;
  }
  for (int i = 0; i < argument_count(p); i++) {
    role *r = &roles[i];
    bool is_binary = r->landmark_count && (r->landmarks[0] == 0 || r->landmarks[0] == 1);
    if (is_free(r) && is_binary && !is_number[i] && values_find(p->outputs, argument_at(p, i)->id) < 0)
      *r = (role){ROLE_MASK, .low = 0, .high = 1};
  }
}
