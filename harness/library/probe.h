/* Asking the numeric oracle about some elements of one of a kernel's gradients. */
#pragma once

#include "harness/library/baseline.h"
#include "oracles/differences/blackbox.h"

/* Elements `first` up to `end` of an input move together, each its own way. With `ties`, just those that
 * equal the first do, and all the same way. */
typedef struct {
  int input;
  int64_t first, end;
  bool ties;
} probe;

typedef struct {
  slope_verdict verdict;
  double claimed, measured, tolerance; /* for one element, its gradient */
} measurement;

/* The runner is at the baseline's point, and is left there. `window` is as for blackbox_confirm. */
measurement probe_kernel(runner *r, const baseline *base, const probe *p, int *window);
