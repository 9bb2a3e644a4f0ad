/* Reading an optimizer without running it at full size. Its arithmetic is elementwise, so it is evaluated on
 * one number per tensor: optimizer state is 0, and whatever is not elementwise (a gradient, a norm) is 1. */
#pragma once

#include "kernels/eval/plan.h"

/* The update when `bound` holds `x`. Scalar arguments come from `at`; if that is NULL they are small and
 * positive. */
double optimizer_response(const graph *g, value update, value bound, double x, point at);

/* The argument that a result updates: one of its shape, of which it keeps about all. NO_VALUE if there is
 * none. */
value optimizer_updated_argument(const graph *g, value result);
/* Whether it keeps some of such an argument, as a moving average does. */
bool optimizer_accumulates(const graph *g, value result);

/* By value: what the loss depends on; the optimizer's state, and what depends on that; and what depends on
 * the loss's arguments. */
typedef struct {
  bool *in_loss, *state, *stateful, *learned;
} dataflow;

/* The values on the way back from a parameter's update that could be its gradient, earliest first. */
values optimizer_candidates(graph *g, value update, value parameter, const dataflow *flow);

/* What a candidate is a scalar multiple of: the gradient before any learning rate. */
value optimizer_unscaled(const graph *g, value candidate);
