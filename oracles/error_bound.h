/* How far a careful implementation could be from each element of a graph's values: a running error analysis,
 * to first order, as a transform. Unlike sampled rounding, it holds for any order of summation, and costs one
 * evaluation. Where a decision is too near a tie to be sure of, either side is allowed. */
#pragma once

#include "kernels/graph/graph.h"

typedef struct {
  dtype working;   /* of arithmetic and accumulators, unless an op declares a narrower one */
  dtype factors;   /* what a computed factor of a matrix product may be rounded to */
  dtype each;      /* what any op may round to */
  double ulps;     /* of the working type, by which one op may err; there is more than one way to write it */
  values variable; /* the arguments at whose kinks any slope is right */
} care;

/* A bound for each of `roots`, in its type and shape. It is infinite or NaN where nothing can be said. */
values error_bounds(graph *g, values roots, care how);
