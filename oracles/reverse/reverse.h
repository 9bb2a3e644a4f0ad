/* The reference: reverse mode, as a transform that adds the backward to the forward's own graph. */
#pragma once

#include "kernels/graph/graph.h"

/* Both go by value, cover the values that were there before, and live as long as the graph. */
typedef struct {
  const value *cotangents; /* or NO_VALUE */
  const value **shares; /* what the node passes to each operand, or NO_VALUE; null if it has no cotangent */
} reverse_trace;

/* Adds the vector-Jacobian product of `outputs` with `cotangents`, and returns the gradient of each of
 * `inputs`. The graph must be straight-line (see straighten.h). `trace` may be null. */
values reverse_mode(graph *g, values outputs, values cotangents, values inputs, reverse_trace *trace);

/* What `roots` depend on by ways that carry a gradient. Free with g_free. */
bool *smooth_cone(const graph *g, values roots);

/* Whether a float op can give NaN or infinity, or have such a derivative, at finite operands of ordinary
 * size. */
bool node_may_be_singular(const graph *g, const node *n);

/* The share of operand `k` in the cotangent `dy` of `n`, or NO_VALUE for none. */
typedef value derivative_rule(graph *g, const node *n, int k, value dy);

/* The table of rules. null for ops that never carry a gradient. */
extern derivative_rule *const derivative_rules[OP_COUNT];
