#pragma once

#include "kernels/ops/build.h"

/* NumPy's einsum, such as "bij,...jk->b...ik", as products taken from left to right. */
value op_einsum(graph *g, const char *equation, values operands);
