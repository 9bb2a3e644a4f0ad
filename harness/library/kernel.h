/* Checking a compiled kernel, where the numeric oracle judges alone. */
#pragma once

#include "harness/library/runner.h"
#include "reports/result.h"

/* Fills in `result`. Returns the last point tried, inputs then cotangents, which after a failure is the one
 * that failed. It lives as long as the runner. */
cell **kernel_examine(runner *r, uint64_t seed, bool edges, case_result *result);

/* The same at one point. Only a failure there says anything. */
void kernel_examine_at(runner *r, point at, uint64_t seed, case_result *result);
