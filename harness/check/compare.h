/* Comparing tensors to within what rounding can explain. A tight floor is tried first. Only past it is the
 * tolerance measured, element by element, from how far perturbations move both sides (oracles/rounding.h). */
#pragma once

#include "kernels/tensor/layout.h"
#include "oracles/rounding.h"
#include "reports/result.h"

typedef struct comparison {
  /* `got` is compared with `multiple` times `want`. Either value may be NO_VALUE, for data from elsewhere. */
  value got_value, want_value;
  const cell *got, *want;
  double multiple;
  const cell *terms; /* the sum of the sizes of each element's terms, or NULL */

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
  /* Lets each element's floor scale with the tensor's mean size too. Without it, nearly every sum has an
   * element that cancels enough to need measuring: slower, but right even for elements that are tiny beside
   * the rest. */
  bool pooled;
  bool costly;      /* takes few samples, and puts the rounding of f32 constants in the floor */
  double constants; /* set by comparer_init: the coarsest rounding of any constant */
  rounding *rounding;
} comparer;

void comparer_init(comparer *c, graph *g, values roots, rounding_kind kind, bool pooled, bool costly);
void comparer_clear(comparer *c);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(comparer, comparer_clear)

bool compare_all(comparer *c, point at, comparison *list, int count, GError **error);

/* Whether each mismatch hangs on a decision that is tied to within rounding. Saturation makes such ties
 * between values whose slopes still differ, too slightly for finite differences to tell, and either of them
 * may rightly win. */
bool hangs_on_ties(const comparer *c, point at, const comparison *list, int count, GError **error);

/* Whether the rounding of f64 alone moves the wanted sides in their ninth digit. They then change wholly
 * within the smallest step that differences can take, as sin does of a huge argument. */
bool is_volatile(const comparer *c, point at, const comparison *list, int count, GError **error);

/* The factor that best takes `want` to `got`, unmoved by a minority of wrong elements. NaN if `want` is zero.
 */
double fit_multiple(const cell *got, const cell *want, int64_t count);
/* The norm of got / multiple - want, over that of want. Infinite rather than NaN. */
double relative_distance(const cell *got, const cell *want, int64_t count, double multiple);
