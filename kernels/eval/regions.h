/* Running the ops that have regions, each through plans of its own. */
#pragma once

#include "kernels/graph/graph.h"

enum { MAX_ITERATIONS = 1000000 };

bool run_regions(const graph *g, const node *n, const cell *const *in, cell *out, GError **error);
/* Runs a while, and says how many times its body ran. */
bool run_loop(const node *n, const cell *const *in, cell *out, int64_t *iterations, GError **error);
