/* The reference: reverse mode, as a transform that adds the backward to the forward's own graph. */
#pragma once

#include "kernels/graph/graph.h"

/* Adds the vector-Jacobian product of `outputs` with `cotangents`, and returns the gradient of each of
 * `inputs`. The graph must be straight-line (see straighten.h). If `all` is given, it is set to an array,
 * which lives as long as the graph, of the cotangent of each earlier value, or NO_VALUE. */
values reverse_mode(graph *g, values outputs, values cotangents, values inputs, const value **all);

/* Whether a float op can give NaN or infinity, or have such a derivative, at finite operands of ordinary
 * size. */
bool node_may_be_singular(const graph *g, const node *n);

/* The share of operand `k` in the cotangent `dy` of `n`, or NO_VALUE for none. */
typedef value derivative_rule(graph *g, const node *n, int k, value dy);

/* The table of rules. NULL for ops that never carry a gradient. */
extern derivative_rule *const derivative_rules[OP_COUNT];
