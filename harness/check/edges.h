/* What smooth points leave out: exact zeros, ties, bounds and large magnitudes. Decisions are free here, and
 * the reference has no say, since at a kink it is just one more choice among right answers.
 *
 * Where the one-sided slope is linear in the direction, the function is differentiable and the gradient must
 * match it. Elsewhere the gradient must be finite, and match along directions that keep every tie. */
#pragma once

#include "harness/check/multiple.h"
#include "harness/check/sampler.h"
#include "reports/result.h"

/* `usual` gives each claim's candidate and multiple at smooth points; with a multiple of NaN, it need only be
 * finite. */
void check_edges(const problem *p, sampler *s, const domain_kind *domains, const reading *usual,
                 uint64_t seed, case_result *result);

/* overflow.c: the backward may not overflow its declared type where the forward and the true gradient fit
 * theirs. */
bool check_overflow(const problem *p, sampler *s, const domain_kind *domains, const reading *usual,
                    case_result *result, GError **error);

/* Fails one gradient, and notes the start of its input at the point. */
void fail_at_edge(const problem *p, int i, point at, const char *why, case_result *result);
