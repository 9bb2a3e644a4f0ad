/* Which sides of a problem's branches have been seen, at points that were judged. */
#pragma once

#include "harness/check/branches.h"

typedef struct coverage coverage;

coverage *coverage_new(void);
void coverage_free(coverage *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(coverage, coverage_free)

/* Turns to a problem, or to its next form if that depends on the point. Returns what is to be evaluated. */
values coverage_watch(coverage *c, const problem *p);
/* `watched` holds those values at a point. */
void coverage_add(coverage *c, const cell *const *watched);

/* Of `branch`. */
const GArray *coverage_branches(const coverage *c);
/* Whether that side has still to be seen. */
bool coverage_lacks(const coverage *c, const branch *b, bool positive);
/* The lines, ascending, of the forward's decisions that have only gone one way. Free with g_array_unref. */
GArray *coverage_gaps(const coverage *c);
/* The first branch of the forward that depends on `input` and lacks a side, or NULL. `points_vary` unless
 * some values are given. */
const branch *coverage_gate(const coverage *c, value input, bool saturating, bool points_vary);
