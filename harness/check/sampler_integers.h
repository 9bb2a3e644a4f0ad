/* Drawing an integer or boolean argument `x`. */
#pragma once

#include "harness/check/roles.h"

#include <gsl/gsl_rng.h>

/* For the point with this number. */
void draw_integers(const role *r, const node *x, int number, gsl_rng *rng, cell *to);
/* Makes some indices negative, without changing what they select. */
void count_some_from_the_end(const role *r, const node *x, gsl_rng *rng, cell *to);
