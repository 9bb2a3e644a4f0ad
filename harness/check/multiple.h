/* In a train step, which candidate is each parameter's gradient, and what multiple of the true one it is. */
#pragma once

#include "harness/check/problem.h"
#include "kernels/eval/plan.h"

/* One claim's values at a point. */
typedef struct {
  const cell *reference, *const *candidates;
  /* Found: */
  int chosen;
  double multiple;
  double motion; /* of the parameter, per unit of true gradient: negative if it descends; NaN if not known */
} reading;

/* Returns the claim at which the multiple was read, or -1 if it is fixed or none has one to read. */
int choose_multiples(const problem *p, point at, reading *readings);
