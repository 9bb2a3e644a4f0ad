/* Whether two computations agree, to within what rounding can explain. A tight floor is tried first. Past it,
 * constants that were rounded to a narrow type may take other values. Only past that is the tolerance
 * measured, element by element, from how far perturbations move the difference. */
#pragma once

#include "harness/points/sampler.h"
#include "harness/verdict/thresholds.h"
#include "kernels/tensor/layout.h"
#include "oracles/rounding.h"
#include "reports/result.h"

typedef struct {
  /* `got` is compared with `multiple` times `want`. Either value may be NO_VALUE, for data from elsewhere. */
  value got_value, want_value;
  const cell *got, *want;
  double multiple;
  const cell *terms; /* the sum of the sizes of each element's terms, or null */

  /* Found: */
  mismatch worst;
  double largest, mean; /* of the wanted entries */
  double error;         /* the largest difference, over `largest` */
  double loosest;       /* the largest tolerance, unless they agree to within the floor */
  double precision;     /* the least share by which a whole tensor could be off and fail */
  double blur;          /* the share of the wanted side's norm that rounding may account for */
  int64_t sampled;      /* if not 0, both sides hold only so many of the elements */
  bool resolved;        /* they agree, by no more excuse than the cap allows */
  bool zero;            /* both are zero, up to rounding */
  bool unmeasurable;    /* the perturbations gave NaN where the two differ */
} comparison;

typedef struct {
  graph *g;
  values roots; /* every value that is ever compared */
  perturbation noise;
  int samples, least_samples;
  double relative, absolute; /* the floor */
  double rtol;               /* the user's share of the largest entry */
  double constants;          /* the coarsest rounding of any constant */
  rounding *noisy, *shifted;
  cell *shifts; /* of the unknowns, as last fitted */
} comparer;

/* With `exact`, only the rounding of f64 is forgiven. */
comparer comparer_for(const problem *p, values roots, bool exact);
/* The share of a gradient that a check of the problem never objects to. */
double least_precision(const problem *p);
void comparer_clear(comparer *c);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(comparer, comparer_clear)

bool compare_all(comparer *c, point at, comparison *list, int count, GError **error);
/* Whether the rounding of f64 alone moves the wanted sides by more than a negligible share. */
bool is_volatile(const comparer *c, point at, const comparison *list, int count, GError **error);

/* within_bounds.c: the same question, where each element comes with a bound on its rounding. */
typedef struct {
  const tensor_type *type;
  const cell *bounds; /* one that is not finite excuses anything */
  double *spread;     /* more tolerance for each element, or null */
  double floor;       /* and for all */
} bounded;

/* Fills in what is found. They are `resolved` if most of the wanted side's norm is held to a few digits. */
void compare_within(comparison *x, const bounded *b);

/* constants.c: chooses the unknowns so as to remove the differences in `list`. Gives each comparison that
 * some choice could mend, in `fitted`, both sides as they then are. */
bool fit_constants(comparer *c, point at, const comparison *list, int count, comparison *fitted,
                   GError **error);

/* The factor that best takes `want` to `got`, unmoved by a few wrong elements. NaN if `want` is zero. */
double fit_multiple(const cell *got, const cell *want, int64_t count);
/* The norm of got / multiple - want, over that of want. Infinite rather than NaN. */
double relative_distance(const cell *got, const cell *want, int64_t count, double multiple);

/* same_values.c: the same question, over drawn points, of two lists of values in a problem's graph. */
typedef struct {
  values got, want;
  bool exact; /* as for comparer_for */
  int points;
  double forgiven; /* a difference of this share of the largest entry does not count */

  /* Found: */
  int judged;    /* how many points had finite values */
  bool resolved; /* at some point they agreed, and were not zero */
  int index;     /* of the first pair that differs, if `worst` has a count */
  mismatch worst;
  double error;
} sameness;

bool same_values(sampler *points, sameness *s, GError **error);
