/* The numeric oracle for code that has no graph, and so can be neither evaluated in f64 nor frozen.
 *
 * It looks at a residual r(t): how far a function moves along a direction, less what the claimed gradient
 * says. The claim is right if r has no slope at 0. A cubic is fitted to r over windows of many widths. What
 * the cubic leaves over is rounding noise, curvature or a kink, and whichever it is, it bounds the error of
 * the fitted slope. So noise is measured, and a window with a kink in it is simply a poor one. */
#pragma once

#include "oracles/differences/numeric.h"

typedef struct {
  /* r(t), where r(0) = 0. NaN outside the domain. */
  double (*residual)(void *context, double t);
  void *context;
  double epsilon;    /* of the function's float type */
  double quantum;    /* a change in r this small may be rounded away without leaving noise */
  double allowance;  /* for the rounding of the claim itself */
  double resolution; /* a tolerance larger than this confirms nothing */
} blackbox;

/* The estimate is the slope of r, and its radius includes the allowance. `window` numbers the width to try
 * first; start it at 0. It is left at one that confirmed the claim, or at the narrowest that told against it.
 */
estimate blackbox_confirm(const blackbox *b, int *window);
/* A few evaluations, to describe a claim that is known to be wrong. What it calls refuted is not proved so.
 */
estimate blackbox_glance(const blackbox *b, int *window);
double blackbox_half_width(int window);
/* The half width of the narrowest window. */
double blackbox_narrowest(const blackbox *b);

/* Whether the slope of r stays bounded as the window narrows: true at a kink, false at a pole or a jump. */
bool blackbox_is_bounded(const blackbox *b);
