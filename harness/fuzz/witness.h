/* The values at which a case fails: making them simple, and saving and reading them. */
#pragma once

#include "harness/verdict/evidence.h"
#include "support/json.h"

/* A simple point that fails as the evidence's did. NULL if there is none, or it is too large to be read. */
cJSON *witness_simplify(const evidence *e, GError **error);
/* NULL, with a note, if the values no longer fit the tensors. The point lives as long as the sampler. */
point witness_read(const sampler *points, const cJSON *saved, case_result *result);
