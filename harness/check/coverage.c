#include "harness/check/coverage.h"

#include "kernels/ops/build.h"

#include <math.h>

enum { SEEN_FALSE = 1, SEEN_TRUE = 2 };

/* Keyed by line and call site, so that the iterations of a loop count together. */
struct coverage {
  GHashTable *sides;
};

coverage *coverage_new(void) {
  return g_memdup2(&(coverage){g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)},
                   sizeof(coverage));
}

void coverage_free(coverage *c) {
  if (c) g_hash_table_destroy(c->sides);
  g_free(c);
}

/* A test for equality, or against an infinity, has no second side at a smooth point. */
static bool has_two_sides(const graph *g, const node *decider) {
  cell c = {0};
  for (int k = 0; k < decider->in.n; k++)
    if (constant_cell(g, decider->in.at[k], &c) && !isfinite(c.f)) return false;
  if (decider->op == OP_COMPARE) return ((const compare_attr *)decider->attr)->is >= LT;
  return decider->op == OP_MAXIMUM || decider->op == OP_MINIMUM || decider->op == OP_ABS;
}

static int sides_of(const cell *recorded, int64_t count, bool packed) {
  int sides = 0;
  for (int64_t k = 0; k < count && sides != (SEEN_FALSE | SEEN_TRUE); k++)
    sides |= (packed ? (uint64_t)recorded[k / 64].i >> k % 64 & 1 : (uint64_t)recorded[k].i) ? SEEN_TRUE
                                                                                             : SEEN_FALSE;
  return sides;
}

void coverage_add(coverage *c, const problem *p, const frozen *decisions, const cell *const *tape) {
  for (int i = 0; i < decisions->tape.n; i++) {
    const node *decider = node_at(p->g, decisions->deciders.at[i]);
    value mask = tape_mask(p->g, decisions->tape.at[i]);
    if (!mask || !has_two_sides(p->g, decider)) continue;
    gint64 key = (gint64)decider->from.line << 32 | decider->from.call_line;
    int sides = GPOINTER_TO_INT(g_hash_table_lookup(c->sides, &key)) |
                sides_of(tape[i], count_of(p->g, mask), mask != decisions->tape.at[i]);
    g_hash_table_insert(c->sides, g_memdup2(&key, sizeof key), GINT_TO_POINTER(sides));
  }
}

static int ascending(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

GArray *coverage_gaps(const coverage *c) {
  GArray *lines = g_array_new(FALSE, FALSE, sizeof(int));
  GHashTableIter each;
  void *key = NULL, *sides = NULL;
  for (g_hash_table_iter_init(&each, c->sides); g_hash_table_iter_next(&each, &key, &sides);) {
    int line = (int)(*(gint64 *)key >> 32);
    if (GPOINTER_TO_INT(sides) == (SEEN_FALSE | SEEN_TRUE) ||
        g_array_binary_search(lines, &line, ascending, NULL))
      continue;
    g_array_append_val(lines, line);
    g_array_sort(lines, ascending);
  }
  return lines;
}
