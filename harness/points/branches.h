/* The places where a graph can go two ways: comparisons, maxima, minima and abs, and the functions that are
 * flat outside a range. Each has a margin, which is positive on one side and negative on the other. */
#pragma once

#include "harness/problem/problem.h"

typedef struct {
  const node *at;
  bool in_backward;
  bool saturates; /* it has no kink, and only the positive side, where it is not flat, is of interest */
  value margin;
  /* If it lies in a branch of a select: the margin of that branch being taken. Otherwise NO_VALUE. */
  value guard;
  value mask; /* the margin's sign, as the numeric oracle records it; NO_VALUE if that does not */
} branch;

/* Those of the forward, and unless it takes that shortcut those of the claims, in dependency order. Adds
 * their margins to the graph. Returns an array of `branch`. */
GArray *find_branches(const problem *p);
/* The margin of being on one side, within the guard. */
value branch_side(graph *g, const branch *b, bool positive);

/* coverage.c: which sides of them have been seen, at points that were judged. */
typedef struct {
  const problem *p;
  GArray *branches;
  GHashTable *records;
} coverage;

coverage *coverage_new(void);
void coverage_free(coverage *c);
/* Turns to a problem, or to its next unrolling. Returns what is to be evaluated. */
values coverage_watch(coverage *c, const problem *p);
/* `watched` holds those values at a point. */
void coverage_add(coverage *c, point watched);

static inline const branch *branch_at(const coverage *c, guint i) {
  return &g_array_index(c->branches, branch, i);
}
/* Whether that side has still to be seen. */
bool coverage_lacks(const coverage *c, const branch *b, bool positive);
/* The lines, ascending, of the forward's decisions that have only gone one way. Free with g_array_unref. */
GArray *coverage_gaps(const coverage *c);
/* The first branch of the forward that depends on `input` and lacks a side, or NULL. Unless `least_change` is
 * 0, its margin must have changed by that share from point to point. */
const branch *coverage_gate(const coverage *c, value input, bool saturating, double least_change);
