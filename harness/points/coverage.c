#include "harness/points/branches.h"

#include "kernels/transform/freeze.h"
#include "support/mix.h"
#include "support/order.h"

#include <math.h>

enum { NEGATIVE = 1, POSITIVE = 2 };

typedef struct {
  int sides;
  double least, most; /* of the first element of its margin */
} record;

/* The iterations of a loop count together. */
static void *key_of(const branch *b) {
  return GSIZE_TO_POINTER(mix((uint64_t)b->at->from.line << 32 | (uint64_t)b->at->from.call_line,
                              2 * b->at->op + b->in_backward));
}

coverage *coverage_new(void) {
  return g_memdup2(&(coverage){.records = g_hash_table_new_full(NULL, NULL, NULL, g_free)}, sizeof(coverage));
}

void coverage_free(coverage *c) {
  if (!c) return;
  g_hash_table_destroy(c->records);
  if (c->branches) g_array_unref(c->branches);
  g_free(c);
}

static record *record_of(const coverage *c, const branch *b) {
  record *r = g_hash_table_lookup(c->records, key_of(b));
  if (!r)
    g_hash_table_insert(c->records, key_of(b),
                        r = g_memdup2(&(record){0, INFINITY, -INFINITY}, sizeof(record)));
  return r;
}

/* These are recorded anyway, for the numeric oracle. */
static bool reads_masks(const coverage *c) { return takes(c->p, SHORTCUT_FORWARD_DECISIONS); }

values coverage_watch(coverage *c, const problem *p) {
  if (c->branches) g_array_unref(c->branches);
  c->p = p;
  c->branches = find_branches(p);
  values watched = NO_VALUES;
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    if (reads_masks(c) && b->mask) values_push(p->g, &watched, tape_entry(p->g, b->mask));
    for (int positive = 0; !reads_masks(c) && positive < 2; positive++)
      values_push(p->g, &watched, branch_side(p->g, b, positive));
  }
  return watched;
}

static int sides_of_mask(const cell *recorded, int64_t count, bool packed) {
  int sides = 0;
  for (int64_t k = 0; k < count && sides != (NEGATIVE | POSITIVE); k++)
    sides |=
        (packed ? (uint64_t)recorded[k / 64].i >> k % 64 & 1 : (uint64_t)recorded[k].i) ? POSITIVE : NEGATIVE;
  return sides;
}

static bool any_positive(const cell *margins, int64_t count) {
  for (int64_t k = 0; k < count; k++)
    if (margins[k].f > 0) return true;
  return false;
}

void coverage_add(coverage *c, point watched) {
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    record *r = record_of(c, b);
    if (reads_masks(c) && b->mask)
      r->sides |= sides_of_mask(*watched++, b->at->count, tape_entry(c->p->g, b->mask) != b->mask);
    if (reads_masks(c)) continue;
    r->least = fmin(r->least, watched[0]->f);
    r->most = fmax(r->most, watched[0]->f);
    for (int side = NEGATIVE; side <= POSITIVE; side++)
      r->sides |= any_positive(*watched++, b->at->count) ? side : 0;
  }
}

bool coverage_lacks(const coverage *c, const branch *b, bool positive) {
  return (positive || !b->saturates) && !(record_of(c, b)->sides & (positive ? POSITIVE : NEGATIVE));
}

static bool is_one_sided(const coverage *c, const branch *b) {
  return !b->in_backward && (coverage_lacks(c, b, true) || coverage_lacks(c, b, false));
}

GArray *coverage_gaps(const coverage *c) {
  GArray *lines = g_array_new(FALSE, FALSE, sizeof(int));
  g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    if (!b->saturates && is_one_sided(c, b) && g_hash_table_add(listed, GINT_TO_POINTER(b->at->from.line)))
      g_array_append_val(lines, b->at->from.line);
  }
  g_array_sort(lines, compare_ints);
  return lines;
}

const branch *coverage_gate(const coverage *c, value input, bool saturating, double least_change) {
  g_autofree bool *after = graph_dependents(c->p->g, VALUES(input));
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    /* One in a branch that is never taken hides nothing. Nor does one whose operand is a constant in
     * disguise. */
    const record *r = record_of(c, b);
    bool reached = reads_masks(c) ||
                   (r->sides && (least_change == 0 || r->most - r->least > least_change * fabs(r->most)));
    if (b->saturates == saturating && after[b->at->id] && reached && is_one_sided(c, b)) return b;
  }
  return NULL;
}
