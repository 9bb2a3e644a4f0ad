/* Pointing at the lines where the backward first goes wrong. */
#pragma once

#include "harness/check/judge.h"

/* Adds faults to `result`, and marks the gradients that are wrong only as a result of one. */
bool locate_faults(const assembly *a, point at, const ruling *r, case_result *result, GError **error);
