/* The way from each gradient of a train step to its update, in the flat graph. */
#pragma once

#include "harness/problem/problem.h"

/* What holds of a value, as bits. */
enum {
  OWNED = 1,        /* it depends on a gradient, other than through a number that all share */
  LINEAR = 2,       /* it is linear in one gradient, but for added terms */
  AFFINE = 4,       /* likewise, and it depends on no state */
  UNEVEN = 8,       /* on its way, that gradient's elements were moved or weighted */
  STATE = 16,       /* it depends on a tensor that the loss does not read */
  LEAK = 32,        /* it depends on data, other than through a gradient */
  SCALAR_LEAK = 64, /* likewise, by way of one number */
  LOSS_LEAK = 128, /* it is smooth in the loss, other than by way of a gradient's norm, as Polyak's rate is */
};
enum { SEVERAL_OWNERS = -1 };

typedef struct {
  value opening;       /* the last affine value that all of the gradient passes */
  int opening_ops;     /* how many such there are after the gradient */
  uint64_t arithmetic; /* a hash of the ops that read it alone */
} route;

typedef struct {
  const problem *p;
  graph *flat;
  uint8_t *bits; /* by value, as is the next */
  int *owner;    /* one more than the only claim whose gradient it depends on, or SEVERAL_OWNERS; or 0 */
  route *of;     /* by claim */
} routes;

routes routes_trace(const problem *p, arena *memory);

/* One number that several gradients make, such as their norm. It is the same for all, and so belongs to none.
 */
static inline bool is_shared(const routes *r, value v) {
  return r->owner[v] == SEVERAL_OWNERS && count_of(r->flat, v) == 1;
}
