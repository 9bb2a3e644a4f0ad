#include "harness/check/coverage.h"

#include "kernels/ops/build.h"
#include "oracles/freeze.h"
#include "support/mix.h"
#include "support/order.h"

enum { NEGATIVE = 1, POSITIVE = 2 };

struct coverage {
  GHashTable *sides; /* by key_of */
  const problem *p;
  GArray *branches;
};

/* The iterations of a loop count together. */
static void *key_of(const branch *b) {
  return GSIZE_TO_POINTER(mix((uint64_t)b->at->from.line << 32 | (uint64_t)b->at->from.call_line,
                              2 * b->at->op + b->in_backward));
}

coverage *coverage_new(void) {
  return g_memdup2(&(coverage){g_hash_table_new(NULL, NULL)}, sizeof(coverage));
}

void coverage_free(coverage *c) {
  if (!c) return;
  g_hash_table_destroy(c->sides);
  if (c->branches) g_array_unref(c->branches);
  g_free(c);
}

const GArray *coverage_branches(const coverage *c) { return c->branches; }
static const branch *branch_at(const coverage *c, guint i) { return &g_array_index(c->branches, branch, i); }

/* A costly problem only looks at the masks that are recorded anyway. */
values coverage_watch(coverage *c, const problem *p) {
  if (c->branches) g_array_unref(c->branches);
  c->p = p, c->branches = find_branches(p);
  value *watched = values_new(p->g, 2 * (int)c->branches->len);
  int count = 0;
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    if (is_costly(p) && b->mask) watched[count++] = tape_entry(p->g, b->mask);
    for (int positive = 0; !is_costly(p) && positive < 2; positive++)
      watched[count++] = branch_side(p->g, b, positive);
  }
  return (values){count, watched};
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

void coverage_add(coverage *c, const cell *const *watched) {
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    int sides = GPOINTER_TO_INT(g_hash_table_lookup(c->sides, key_of(b)));
    if (is_costly(c->p) && b->mask)
      sides |= sides_of_mask(*watched++, b->at->count, tape_entry(c->p->g, b->mask) != b->mask);
    for (int side = NEGATIVE; !is_costly(c->p) && side <= POSITIVE; side++)
      sides |= any_positive(*watched++, b->at->count) ? side : 0;
    g_hash_table_insert(c->sides, key_of(b), GINT_TO_POINTER(sides));
  }
}

bool coverage_lacks(const coverage *c, const branch *b, bool positive) {
  return (positive || !b->saturates) &&
         !(GPOINTER_TO_INT(g_hash_table_lookup(c->sides, key_of(b))) & (positive ? POSITIVE : NEGATIVE));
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

const branch *coverage_gate(const coverage *c, value input, bool saturating) {
  g_autofree bool *after = graph_dependents(c->p->g, VALUES(input));
  for (guint i = 0; i < c->branches->len; i++) {
    const branch *b = branch_at(c, i);
    /* One in a branch that is never taken has been seen on neither side. */
    bool reached = is_costly(c->p) || g_hash_table_lookup(c->sides, key_of(b));
    if (b->saturates == saturating && after[b->at->id] && reached && is_one_sided(c, b)) return b;
  }
  return NULL;
}
