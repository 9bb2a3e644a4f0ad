/* Putting questions about the reference to the numeric oracle: which directions, and what the reference
 * predicts. */
#pragma once

#include "harness/verdict/agreement.h"

typedef struct {
  const problem *p;
  const role *roles;
  numeric *oracle;
  const comparison *comparisons; /* by claim, as are the next two; `want` is the reference at the point */
  cell **direction;
  double *unit;       /* the root mean square of its input, or with outliers the median */
  const cell **along; /* by argument */
  point at;
  reason found; /* at the last question that was not confirmed */
} confirmer;

confirmer confirmer_new(arena *memory, const problem *p, const role *roles, numeric *oracle,
                        const comparison *comparisons);
/* Draws the random direction for a point at which the oracle stands. */
void confirmer_move_to(confirmer *c, point at, uint64_t seed);

/* As far as the effort allows: element by element, by a probe for each input, or by one for all. */
slope_verdict confirm_reference(confirmer *c, bool thorough);
/* One probe along emitted - reference, for the claims that differ. It replaces the random direction. */
slope_verdict confirm_difference(confirmer *c);
/* Whether no decision that matters flips within a margin along the random direction. */
bool confirm_smooth(confirmer *c);
