#pragma once

#include "harness/check/compare.h"

/* What a mismatch looks like, if it is simple: "scaled by 0.803", "axes 0 and 1 swapped". Otherwise NULL. */
const char *describe_pattern(arena *memory, const comparison *x, const dims *shape);
/* Whether the emitted tensor is some other multiple of the right one. */
bool is_rescaled(const comparison *x, int64_t count);
