/* How much the arguments that a train step does not change look like parameters. Nothing in a graph marks a
 * frozen layer or a lost update, so where one does, the user has to say. */
#pragma once

#include "kernels/graph/graph.h"

typedef enum {
  LIKE_DATA,
  LIKE_EITHER, /* a scalar, a table that is looked up, or a left factor, as an adjacency matrix is */
  LIKE_SHARED, /* the same for each example of a batch */
  LIKE_LAYER,  /* a weight, or a bias */
} likeness;

/* `changed` is by argument, as is the result; `in_loss` covers the first `size` values. Free with g_free. */
likeness *find_untrained(const graph *g, const bool *in_loss, int size, const bool *changed);
