/* The places where a graph can go two ways: comparisons, maxima, minima and abs, and the functions that are
 * flat outside a range. Each has a margin, which is positive on one side and negative on the other. */
#pragma once

#include "harness/points/roles.h"

typedef struct {
  const node *at;
  bool in_backward;
  bool saturates;  /* it has no kink, and only the positive side, where it is not flat, is of interest */
  bool can_move;   /* its margin depends on floats that a step can move */
  bool can_redraw; /* it depends on integers, masks or labels */
  bool is_bound;   /* it tests an index, which is only drawn within its range */
  bool is_shut[2]; /* by side: the graph's ops alone show that no point is there */
  /* Of a window, where only the positive side is of interest: the largest that its margin can be; or else 0.
   * A window lies between a threshold of the backward and the forward's, or where two integers are equal. */
  double depth;
  value margin;
  /* If it lies in a branch of a select: the margin of that branch being taken. Otherwise NO_VALUE. */
  value guard;
  value cotangent; /* that the decision steers, in the margin's shape; or NO_VALUE */
} branch;

/* Those of the forward and of the claims, in dependency order. Adds their margins to the graph. Returns an
 * array of `branch`. */
GArray *find_branches(const problem *p, const role *roles);
/* The margin of being on one side, within the guard. */
value branch_side(graph *g, const branch *b, bool positive);

/* coverage.c: which sides of them have been shown, at points where an error would have been seen. */
typedef struct {
  const problem *p;
  const role *roles;
  GArray *branches;
  GHashTable *records;
} coverage;

/* A search that fails leaves a side a guard. One that gets there, in vain, leaves it unchecked. */
typedef enum { SIDE_UNSEEN, SIDE_GUARD, SIDE_UNCHECKED, SIDE_REACHED, SIDE_SHOWN } side_state;

coverage *coverage_new(const role *roles);
void coverage_free(coverage *c);
/* Turns to a problem, or to its next unrolling. Returns the scalars that are to be evaluated. */
values coverage_watch(coverage *c, const problem *p);
/* `watched` holds those at a point. */
void coverage_add(coverage *c, point watched);

static inline const branch *branch_at(const coverage *c, guint i) {
  return &g_array_index(c->branches, branch, i);
}
side_state coverage_state(const coverage *c, const branch *b, bool positive);
/* A side's state only ever rises. */
void coverage_mark(const coverage *c, const branch *b, bool positive, side_state state);
/* Whether that side is still to be sought. */
bool coverage_lacks(const coverage *c, const branch *b, bool positive);
/* The lines, ascending, of the decisions with a side in this state. Free with g_array_unref. */
GArray *coverage_lines(const coverage *c, side_state state);
/* The first branch of the forward that depends on `v` and has been seen on one side only, or null. */
const branch *coverage_gate(const coverage *c, value v, bool saturating);
