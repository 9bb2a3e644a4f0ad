/* Running the ops that have regions, each through plans of its own. */
#pragma once

#include "kernels/eval/plan.h"

/* For one loop together with those inside it. */
enum { MAX_ITERATIONS = 1000000 };

/* `tally` is that of the enclosing op, or null. */
bool run_regions(const node *n, const cell *const *in, cell *out, loop_tally *tally, GError **error);

/* By operand of a while, whether its number of iterations depends on it. Free with g_free. */
bool *loop_controls(const node *n);
/* How many times the body runs. Only the operands that control the loop are read. */
bool loop_count(const node *n, const cell *const *in, int64_t *iterations, GError **error);
