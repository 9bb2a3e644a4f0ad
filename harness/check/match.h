/* Finding which of the emitted backward's values are right: those that equal the true cotangent of some
 * forward value. Values are compared by two sums each, so that one more evaluation serves for any number of
 * them. */
#pragma once

#include "harness/check/judge.h"

typedef struct {
  value owner;   /* the forward value whose cotangent it is, or NO_VALUE */
  bool rescaled; /* it is that cotangent times the factor that a wrong gradient is off by */
} match;

/* Returns a match for each value of the problem's graph. Only `suspects` are tried, and must agree to within
 * `tolerance`, relative. Free with g_free. */
match *match_cotangents(const problem *p, point at, const ruling *r, values suspects, double tolerance,
                        GError **error);
