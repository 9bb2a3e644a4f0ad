/* For each op between a checked input and a result: how small an error in its backward would have shown.
 *
 * An op passes a relative error on to the gradient behind it. That is diluted only where its share of a
 * cotangent meets larger ones, so the sizes of those shares are all that has to be evaluated. */
#pragma once

#include "harness/problem/problem.h"

/* Beside INFINITY, for a cotangent that dies: one that cancels, so that no error in it could matter. */
#define POWER_CANCELS 1e300

typedef struct power power;

power *power_new(void);
void power_free(power *w);
/* Turns to a problem, or to its next unrolling. Returns the scalars that are to be evaluated. */
values power_watch(power *w, const problem *p);
/* `watched` holds those at a point. `precisions` is by claim: the least error that would have failed it. */
void power_add(power *w, point watched, const double *precisions);
/* The least relative error that would have shown at some point; NaN for a value that has no backward. */
double power_of(const power *w, value v);
