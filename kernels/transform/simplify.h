/* Rewrites that keep every value and save work. They apply as nodes are added, so whatever is built in such a
 * graph (a copy, a reverse mode) comes out simplified, and a forward that an emitter recomputes is computed
 * once. */
#pragma once

#include "kernels/graph/graph.h"

/* An empty graph that simplifies and merges what is added to it. */
graph *graph_new_simplifying(void);
