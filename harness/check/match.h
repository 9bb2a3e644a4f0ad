/* Finding which of the emitted backward's values are right: those that equal the true cotangent of some
 * forward value. Values are compared by two sums each, so that one more evaluation serves for any number of
 * them. */
#pragma once

#include "harness/check/judge.h"

/* Returns, by value of the problem's graph, the forward value whose cotangent it is, or NO_VALUE. Only
 * `suspects` are tried, and must agree to within `tolerance`, relative. Free with g_free. */
value *match_cotangents(const problem *p, point at, const ruling *r, values suspects, double tolerance,
                        GError **error);
