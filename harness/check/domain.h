/* Searching for where the forward's results are finite. */
#pragma once

#include "harness/check/sampler.h"
#include "harness/check/steer.h"

/* Fills in a domain for each argument, restricting as few as it can. `found` says whether the results were
 * finite there. Returns false on an error. */
bool domain_search(const problem *p, const role *roles, sampler *s, domain_kind *domains, bool *found,
                   GError **error);
/* Steers the point into the domains of the forward's roots, logarithms and the like, one after another.
 * Returns whether it moved, and the results are then finite. */
bool domain_enter(const problem *p, steerer *s);
