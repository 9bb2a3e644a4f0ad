/* What each argument is for, read from how the graph uses it. That decides how its values are drawn. */
#pragma once

#include "harness/problem/problem.h"

typedef enum {
  ROLE_UNUSED,
  ROLE_DATA,
  ROLE_WEIGHT, /* a factor of a product: scaled by its fan-in */
  ROLE_GAIN,   /* broadcast and multiplied: of order one */
  ROLE_BIAS,   /* broadcast and added */
  ROLE_COTANGENT,
  ROLE_ONE_HOT,        /* labels */
  ROLE_HYPERPARAMETER, /* a scalar that only the optimizer reads: positive, and the same at every point */
  ROLE_INTEGER,        /* uniform in [low, high] */
  ROLE_RANGE,          /* likewise, for floats; an end may be infinite */
  ROLE_GIVEN,
} role_kind;

enum { MOST_LANDMARKS = 4 };

typedef struct {
  role_kind kind;
  double fan_in, low, high;
  bool distinct;  /* integers that a scatter promises not to repeat */
  bool indexes;   /* integers whose range is that of what they index */
  bool is_number; /* integers that no index is made of, other than through a cap: they may be of any size */
  bool wraps;     /* indices that the graph counts from the end if they are negative */
  bool under_a_root; /* goes straight into a square root or logarithm, as a running variance does */
  bool restricted;   /* by the user, so the function may be alive elsewhere */
  const cell *given;
  int landmark_count;
  double landmarks[MOST_LANDMARKS]; /* integers that it is tested for, which its range would seldom give */
} role;

/* Whether it is a float that may take any value. */
static inline bool is_free(const role *r) { return r->kind >= ROLE_DATA && r->kind <= ROLE_BIAS; }

/* One role per argument, living as long as the problem: what the user declares, or else what is inferred. */
role *roles_for(problem *p, GError **error);

/* For the files of this stage. */
role *roles_infer(const problem *p);
/* The role of the argument that `v` is a view of, or NULL. */
role *role_behind(const graph *g, role *roles, value v);
void roles_bound_integers(const problem *p, role *roles);
