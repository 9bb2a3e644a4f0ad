/* Finding, among a graph's primitives, the larger operators that TorchLean has a kind for. */
#pragma once

#include "kernels/ops/composite.h"

typedef enum {
  AS_PRIMITIVE,
  AS_CONSTANT,
  AS_RELU,
  AS_SOFTPLUS,
  AS_SOFTMAX,
  AS_MEAN,
  AS_AVERAGE_POOL,
  AS_CONV
} idiom_kind;

typedef struct {
  idiom_kind kind;
  values in;        /* what must be written before it */
  const node *core; /* the node whose attributes it takes */
  value bias;       /* of a convolution, if it has one */
} idiom;

/* `g` must merge equal nodes: a guess is confirmed by building it again and getting the same value. `varies`
 * says by value what depends on an argument. */
idiom match_idiom(graph *g, value v, const bool *varies);

/* By value, whether its structure keeps it from being negative. Free with g_free. */
bool *find_nonnegative(graph *g, const idiom *idioms, int count, const bool *varies);
