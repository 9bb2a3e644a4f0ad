/* Whether two computations agree, to within what rounding can explain. A tight floor is tried first. Only
 * past it is the tolerance measured, element by element, from how far perturbations move both sides. */
#pragma once

#include "harness/points/sampler.h"
#include "harness/verdict/thresholds.h"
#include "kernels/tensor/layout.h"
#include "oracles/rounding.h"
#include "reports/result.h"

typedef struct comparison {
  /* `got` is compared with `multiple` times `want`. Either value may be NO_VALUE, for data from elsewhere. */
  value got_value, want_value;
  const cell *got, *want;
  double multiple;
  const cell *terms;               /* the sum of the sizes of each element's terms, or NULL */
  const struct comparison *anchor; /* where the multiple was read, if it was: it has its own rounding */

  /* Found: */
  mismatch worst;
  double largest, error; /* the largest wanted entry, and the largest difference over it */
  double loosest;        /* the largest tolerance, unless they agree to within the floor */
  bool resolved;         /* they agree to several digits of `largest` */
  bool zero;             /* both are zero, up to rounding */
  bool unmeasurable;     /* the perturbations gave NaN where the two differ */
} comparison;

typedef struct {
  graph *g;
  values roots; /* every value that is ever compared */
  rounding_kind kind;
  int samples;
  double relative, absolute; /* the floor */
  /* Lets the floor scale with the tensor's mean size too. Without it, nearly every sum has an element that
   * cancels enough to need measuring: slower, but right even for elements that are tiny beside the rest. */
  bool pools;
  bool estimates;   /* puts the rounding of f32 constants in the floor */
  double constants; /* the coarsest rounding of any constant */
  rounding *rounding;
} comparer;

comparer comparer_for(const problem *p, values roots, rounding_kind kind);
void comparer_clear(comparer *c);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(comparer, comparer_clear)

bool compare_all(comparer *c, point at, comparison *list, int count, GError **error);
/* Whether each mismatch hangs on a decision that is tied to within rounding. Saturation makes such ties
 * between values whose slopes still differ, too slightly for differences to tell, and either may win. */
bool hangs_on_ties(const comparer *c, point at, const comparison *list, int count, GError **error);
/* Whether the rounding of f64 alone moves the wanted sides by more than a negligible share. */
bool is_volatile(const comparer *c, point at, const comparison *list, int count, GError **error);

/* The factor that best takes `want` to `got`, unmoved by a few wrong elements. NaN if `want` is zero. */
double fit_multiple(const cell *got, const cell *want, int64_t count);
/* The norm of got / multiple - want, over that of want. Infinite rather than NaN. */
double relative_distance(const cell *got, const cell *want, int64_t count, double multiple);

/* same_values.c: the same question, over drawn points, of two lists of values in a problem's graph. */
typedef struct {
  values got, want;
  rounding_kind kind;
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
