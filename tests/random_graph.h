/* Random uses of every op that takes floats, for property tests. */
#pragma once

#include "tests/helpers.h"

/* Applies one op to `x`, with random attributes. Other operands are new arguments of the graph, or made from
 * `x`. */
typedef value op_maker(graph *g, value x);

op_maker make_smooth_unary, make_binary, make_select, make_reshape, make_broadcast, make_transpose,
    make_slice, make_reverse, make_pad, make_concatenate, make_gather, make_scatter, make_dynamic_slice,
    make_dot, make_convolution, make_reduce, make_reduce_window, make_select_and_scatter, make_sort,
    make_product;

/* Random attributes for convolving `x`, and the shape of a kernel to go with them. */
conv_attr random_convolution(const dims *x, dims *weights);
/* Random numbering for `operand`, and a constant of indices for it, some of them out of range. */
index_attr random_indexing(graph *g, const dims *operand, value *indices);
window_attr random_window(const dims *x, opcode combine, bool dilated);

/* Continues from `x` with `length` random ops, which fan out and meet again, and returns two results. */
void random_program(graph *g, value x, int length);
