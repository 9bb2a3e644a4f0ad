/* Which sides of the forward's two-way decisions (comparisons, maxima, minima, abs) have been seen. */
#pragma once

#include "harness/check/problem.h"
#include "oracles/freeze.h"

typedef struct coverage coverage;

coverage *coverage_new(void);
void coverage_free(coverage *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(coverage, coverage_free)

void coverage_add(coverage *c, const problem *p, const frozen *decisions, const cell *const *tape);
/* The lines, ascending, of the decisions that have only gone one way. Free with g_array_unref. */
GArray *coverage_gaps(const coverage *c);
