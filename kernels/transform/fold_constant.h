#pragma once

#include "kernels/eval/plan.h"

/* The cells of `v`, in the graph's arena. null if `v` depends on an argument that is not in `known`
 * (which may itself be null); also if it is too large to evaluate, which fails the graph. */
const cell *fold_constant(graph *g, value v, point known);
