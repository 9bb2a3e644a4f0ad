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
  ROLE_LABELS,         /* rows that sum to one */
  ROLE_MASK,           /* 0 or 1: `high` lets an element through, and `low` hides it */
  ROLE_HYPERPARAMETER, /* a scalar that only the optimizer reads: positive, and the same at every point */
  ROLE_INTEGER,        /* uniform in [low, high] */
  ROLE_RANGE,          /* likewise, for floats; an end may be infinite */
  ROLE_GIVEN,
} role_kind;

enum { MOST_LANDMARKS = 4 };

typedef struct {
  role_kind kind;
  double fan_in, low, high;
  double gain;    /* of a mask: the huge constant that multiplies it, or 0 */
  bool soft;      /* labels that need not be one-hot */
  bool distinct;  /* integers that a scatter promises not to repeat */
  bool indexes;   /* integers whose range is that of what they index */
  bool is_number; /* integers that no index is made of, other than through a cap: they may be of any size */
  bool wraps;     /* indices that the graph counts from the end if they are negative */
  bool under_a_root; /* goes straight into a square root or logarithm, as a running variance does */
  bool restricted;   /* by the user, so the function may be alive elsewhere */
  const cell *given;
  int landmark_count;
  double landmarks[MOST_LANDMARKS]; /* values that it is tested for, which it would seldom take by chance */
} role;

/* Whether it is a float that may take any value. */
static inline bool is_free(const role *r) { return r->kind >= ROLE_DATA && r->kind <= ROLE_BIAS; }

/* Whether it has values that a redraw reaches, and no step does. */
static inline bool is_discrete(const role *r) {
  return r->kind == ROLE_INTEGER || r->kind == ROLE_MASK || r->kind == ROLE_LABELS || r->landmark_count;
}
/* Whether a float at this value must stay there: the function jumps if it moves. */
bool role_holds(const role *r, double x);

/* One role per argument, living as long as the problem: what the user declares, or else what is inferred. */
role *roles_for(problem *p, GError **error);

/* For the files of this stage. */
role *roles_infer(const problem *p);
/* The role of the argument that `v` is a view of, or null. */
role *role_behind(const graph *g, role *roles, value v);
void roles_bound_integers(const problem *p, role *roles);
void roles_find_masks(const problem *p, role *roles);
