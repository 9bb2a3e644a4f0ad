/* Inlining a graph as straight-line code: loops are unrolled, and a case becomes selects among all its
 * branches. The oracles then need no rule for control flow. */
#pragma once

#include "kernels/eval/plan.h"

typedef struct {
  graph *into;
  /* The arguments of `into`, for loops whose count depends on them. If null, such a loop is unrolled once. */
  point at;
  int data_loop_line;   /* set to the line of such a loop, if there is one */
  const bool *stops;    /* by value of the source, or null: wrap it in a stop-gradient */
  bool passes_straight; /* gives rounding and sign the slope 1 */
  bool as_written;      /* leaves out the rounding of decide.h */
} straightener;

/* Returns a map from each value of `source` that its results or `also` need. Errors go to the graph. Free
 * with g_free. */
value *straighten(straightener *s, const graph *source, values arguments, values also);
