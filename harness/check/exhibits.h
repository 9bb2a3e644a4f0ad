/* Gathering what the HTML report draws of a wrong gradient. It has no bearing on any verdict. */
#pragma once

#include "harness/check/compare.h"
#include "harness/check/problem.h"
#include "oracles/differences/numeric.h"

/* Nothing is gathered until a report asks for it. Call before any thread starts. */
void exhibits_enable(bool enabled);

/* Adds an exhibit to `result`, for the first few claims that differ. `oracle` must stand at `at`. */
void exhibits_gather(case_result *result, const problem *p, const claim *c, const comparison *found, point at,
                     numeric *oracle);
