/* The arguments of a train step that are used as parameters are, though it does not change them. Nothing
 * in a graph marks a frozen layer, so the user has to say whether that is meant. */
#pragma once

#include "kernels/graph/graph.h"

/* `changed` is by argument, as is the result; `in_loss` covers the first `size` values. Free with g_free. */
bool *find_untrained(const graph *g, const bool *in_loss, int size, const bool *changed);
