#include "harness/points/branches.h"

#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "support/mix.h"
#include "support/order.h"

#include <float.h>
#include <math.h>

/* A side is shown if its cotangents add up to this share of a typical one. */
constexpr double LEAST_WEIGHT = 1e-3;
/* Nearer to zero than this, an exponent is the largest of a softmax, whose share cancels. */
constexpr double LEAST_EXPONENT = 1e-4;

/* A margin that changes by less from point to point is a constant in disguise. */
constexpr double LEAST_CHANGE = 1e-9;

typedef struct {
  side_state sides[2];
  double nearest; /* of a function that saturates: the largest margin on its flat side, at the last point */
  bool is_fixed;  /* that has never changed */
  int points;
} record;

/* The iterations of a loop count together. */
static void *key_of(const branch *b) {
  return GSIZE_TO_POINTER(mix((uint64_t)b->at->from.line << 32 | (uint64_t)b->at->from.call_line,
                              4 * b->at->op + 2 * (b->depth > 0) + b->in_backward));
}

coverage *coverage_new(const role *roles) {
  return g_memdup2(
      &(coverage){.roles = roles, .records = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)},
      sizeof(coverage));
}

void coverage_free(coverage *c) {
  if (!c) return;
  g_hash_table_destroy(c->records);
  if (c->branches) g_array_unref(c->branches);
  g_free(c);
}

static record *record_of(const coverage *c, const branch *b) {
  record *r = g_hash_table_lookup(c->records, key_of(b));
  if (!r) g_hash_table_insert(c->records, key_of(b), r = g_new0(record, 1));
  return r;
}

/* Positive wherever there is an element, so that a side with no cotangent still counts as reached. */
static value weights_of(graph *g, const branch *b) {
  if (!b->cotangent) return op_like(g, b->margin, 1);
  return op_shift(g, op_convert(g, op_unary(g, OP_ABS, b->cotangent), F64), DBL_MIN);
}

static value elements_on(graph *g, const branch *b, bool positive) {
  value there = op_compare_to(g, GT, branch_side(g, b, positive), 0);
  if (!positive || b->at->op != OP_EXP) return there;
  return op_binary(g, OP_AND, there,
                   op_compare_to(g, GT, op_unary(g, OP_ABS, b->at->in.at[0]), LEAST_EXPONENT));
}

values coverage_watch(coverage *c, const problem *p) {
  graph *g = p->g;
  if (c->branches) g_array_unref(c->branches);
  c->p = p;
  c->branches = find_branches(p, c->roles);
  values watched = NO_VALUES;
  for (guint i = 0; i < 2 * c->branches->len; i++) {
    const branch *b = branch_at(c, i / 2);
    values_push(g, &watched,
                op_reduce_all(g, OP_ADD, op_mask(g, elements_on(g, b, i % 2), weights_of(g, b))));
  }
  for (guint i = 0; i < c->branches->len; i++) {
    value margin = branch_at(c, i)->margin;
    if (!branch_at(c, i)->saturates) continue;
    value flat = op_select(g, op_compare_to(g, LE, margin, 0), margin, op_like(g, margin, -DBL_MAX));
    values_push(g, &watched, op_reduce_all(g, OP_MAXIMUM, flat));
  }
  return watched;
}

void coverage_add(coverage *c, point watched) {
  for (guint i = 0; i < 2 * c->branches->len; i++) {
    const branch *b = branch_at(c, i / 2);
    double weight = watched[i]->f, typical = (weight + watched[i ^ 1]->f) / (double)b->at->count;
    bool shown = weight >= LEAST_WEIGHT * typical && typical > 2 * DBL_MIN;
    if (weight != 0) coverage_mark(c, b, i % 2, shown ? SIDE_SHOWN : SIDE_REACHED);
  }
  watched += 2 * (size_t)c->branches->len;
  for (guint i = 0; i < c->branches->len; i++) {
    if (!branch_at(c, i)->saturates) continue;
    record *r = record_of(c, branch_at(c, i));
    double nearest = (*watched++)->f;
    r->is_fixed = (r->points++ == 1 || r->is_fixed) &&
                  (nearest == r->nearest || fabs(nearest - r->nearest) <= LEAST_CHANGE * fabs(nearest));
    r->nearest = nearest;
  }
}

side_state coverage_state(const coverage *c, const branch *b, bool positive) {
  return record_of(c, b)->sides[positive];
}

void coverage_mark(const coverage *c, const branch *b, bool positive, side_state state) {
  record *r = record_of(c, b);
  r->sides[positive] = MAX(r->sides[positive], state);
}

bool coverage_lacks(const coverage *c, const branch *b, bool positive) {
  side_state own = coverage_state(c, b, positive), other = coverage_state(c, b, !positive);
  /* A function that was never flat is not saturated. A decision that no cotangent passes shows nothing. */
  bool is_moot = b->saturates ? other < SIDE_REACHED || record_of(c, b)->is_fixed
                              : own == SIDE_REACHED && other == SIDE_REACHED;
  return !b->is_shut[positive] && own != SIDE_SHOWN && !is_moot;
}

GArray *coverage_lines(const coverage *c, side_state state) {
  GArray *lines = g_array_new(FALSE, FALSE, sizeof(int));
  g_autoptr(GHashTable) listed = g_hash_table_new(nullptr, nullptr);
  for (guint i = 0; i < 2 * c->branches->len; i++) {
    const branch *b = branch_at(c, i / 2);
    bool counts = !b->saturates && !b->is_bound && coverage_lacks(c, b, i % 2) &&
                  MAX(coverage_state(c, b, i % 2), SIDE_GUARD) == state;
    if (counts && (!b->in_backward || state == SIDE_UNCHECKED) &&
        g_hash_table_add(listed, GINT_TO_POINTER(b->at->from.line)))
      g_array_append_val(lines, b->at->from.line);
  }
  g_array_sort(lines, compare_ints);
  return lines;
}

const branch *coverage_gate(const coverage *c, value v, bool saturating) {
  g_autofree bool *after = graph_dependents(c->p->g, VALUES(v));
  for (guint i = 0; i < 2 * c->branches->len; i++) {
    const branch *b = branch_at(c, i / 2);
    /* One in a branch that is never taken hides nothing. */
    if (b->saturates == saturating && !b->in_backward && after[b->at->id] && coverage_lacks(c, b, i % 2) &&
        coverage_state(c, b, !(i % 2)) >= (saturating ? SIDE_SHOWN : SIDE_REACHED))
      return b;
  }
  return nullptr;
}
