/* The places where a graph can go two ways: comparisons, maxima, minima and abs, and the functions that are
 * flat outside a range. Each has a margin, which is positive on one side and negative on the other. */
#pragma once

#include "harness/check/problem.h"

typedef struct {
  const node *at;
  bool in_backward;
  bool saturates; /* it has no kink, and only the positive side, where it is not flat, is of interest */
  value margin;
  /* If it lies in a branch of a select: the margin of that branch being taken. Otherwise NO_VALUE. */
  value guard;
  value mask; /* the margin's sign, as the numeric oracle records it; NO_VALUE if that does not */
} branch;

/* Those of the forward, and in a cheap problem those of the claims too, in dependency order. Adds their
 * margins to the graph. Returns an array of `branch`. */
GArray *find_branches(const problem *p);
/* The margin of being on one side, within the guard. */
value branch_side(graph *g, const branch *b, bool positive);
