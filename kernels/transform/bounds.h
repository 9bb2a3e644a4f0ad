/* What is known of a graph's floats without evaluating it: a sum of squares is not negative, say. */
#pragma once

#include "kernels/graph/graph.h"

/* Over the reals. An end of DBL_MIN says that the value is positive. */
typedef struct {
  double low, high;
} interval;

/* By value, for any arguments. Free with g_free. */
interval *graph_bounds(const graph *g);

static inline bool may_be_zero(interval x) { return x.low <= 0 && x.high >= 0; }
