/* Evaluating a graph in its declared types. Each op's result is rounded. Products and reductions accumulate
 * without loss, as hardware nearly does; a scatter adds in its own type, one update at a time. */
#pragma once

#include "kernels/graph/compose.h"

/* Adds that to `g`, and gives `map` an entry for each value on the way. With `exact_sums`, by value, the
 * additions that it marks lose nothing. The arguments are taken to be rounded already. */
values graph_as_run(graph *g, values roots, value *map, const bool *exact_sums);
/* `v`, rounded to its type. */
value op_rounded(graph *g, value v);
