/* Searching for where the forward's results are finite. */
#pragma once

#include "harness/check/sampler.h"

/* Fills in a domain for each argument, restricting as few as it can. `found` says whether the results were
 * finite there. Returns false on an error. */
bool domain_search(const problem *p, const role *roles, sampler *s, domain_kind *domains, bool *found,
                   GError **error);
