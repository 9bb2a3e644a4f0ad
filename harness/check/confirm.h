/* Putting questions about the reference to the numeric oracle: which directions, and what the reference
 * predicts. */
#pragma once

#include "harness/check/compare.h"
#include "harness/check/problem.h"
#include "oracles/differences/numeric.h"

typedef struct confirmer confirmer;

/* Lives in `memory`. `comparisons` has one entry per claim, whose `want` is the reference at the current
 * point. */
confirmer *confirmer_new(arena *memory, const problem *p, numeric *oracle, const comparison *comparisons);
/* Draws the random direction for a point at which the oracle stands. */
void confirmer_move_to(confirmer *c, point at, uint64_t seed);

/* Each stops at the first question that is not confirmed, and says in `why` what the oracle found. */
slope_verdict confirm_jacobian(confirmer *c, const char **why);
/* One probe along all inputs at once, or one for each. */
slope_verdict confirm_probes(confirmer *c, bool each_input, const char **why);
/* One probe along emitted - reference, for the claims that differ. It replaces the random direction. */
slope_verdict confirm_difference(confirmer *c, const char **why);

/* Whether no decision that matters flips within a margin along the random direction: 2^-20 of each input's
 * size, less in proportion where a graph takes so many decisions that some are bound to lie closer. */
bool confirm_smooth(confirmer *c);
