/* In a train step, which candidate is each parameter's gradient, and what multiple of the true one it is. */
#pragma once

#include "harness/problem/problem.h"

typedef struct {
  const cell *reference, *const *candidates; /* at the point */
  bool *ruled_out;                           /* by candidate, for good */
  /* Found: */
  int chosen;
  double multiple;
  double size;   /* of an element of the gradient, or of its tolerance if that is larger */
  double motion; /* of the parameter, along the true gradient: negative if it descends; NaN if not known */
} choice;

/* `choices` is by claim. Returns the claim at which the multiple was read, or -1 if none was. */
int choose_multiples(const problem *p, point at, choice *choices);
/* Once the chosen candidate has agreed: others that are no multiple here are never the gradient. */
void rule_out_candidates(const problem *p, int i, choice *c);
values chosen_candidates(const problem *p, const choice *choices);
