/* Floats are reals, except where rounding decides something: int(10 * 0.7) is 7 in f32, and 6 in f64. */
#pragma once

#include "kernels/graph/graph.h"

/* graph_copy_node, except that if `n` makes a whole number of a float, that float is computed as the hardware
 * would. `rounded` keeps such values between calls, for one graph. */
value copy_as_decided(graph *g, const node *n, values operands, GHashTable *rounded);
/* If `n`, on these operands, would round a value in that way: that value. Otherwise NO_VALUE. */
value behind_rounding(const graph *g, const node *n, values operands);

/* Floor, ceil, and the two rounds. */
static inline bool op_rounds(opcode op) { return op >= OP_FLOOR && op <= OP_ROUND_AWAY; }
/* `v`, with the slope of `x`. */
value straight_through(graph *g, value v, value x);
