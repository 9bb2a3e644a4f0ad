/* Printing straight-line graphs as StableHLO text, one op to a line. */
#pragma once

#include "kernels/graph/graph.h"

/* Appends `g` as a function, leaving out what its results do not need. `names` has one name per argument,
 * without the %, or is null. Fails on an op that StableHLO cannot express. */
bool stablehlo_write(GString *out, const graph *g, const char *function, const char *const *names,
                     GError **error);
