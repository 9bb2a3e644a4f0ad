/* Operators that model formats name, built from the primitives. Like those of build.h, they fail the graph on
 * bad operands. Images are channels first: [batch, channels, spatial...]. */
#pragma once

#include "kernels/ops/build.h"

/* NumPy's broadcasting, which aligns shapes at their last axes. */
dims broadcast_shapes(graph *g, dims a, dims b);
value op_expand(graph *g, value x, dims shape);
/* A vector with exactly one entry per position along `axis` of `like`, in the shape of `like`. */
value op_along_axis(graph *g, value vector, value like, int64_t axis);
/* Puts back, with extent 1, the axes of `shape` that a reduction took from it. */
value op_keep_axes(graph *g, value reduced, dims shape, dims axes);

/* NumPy's take: the indices' axes stand in the place of `axis`. */
value op_take_slices(graph *g, value x, value indices, int axis);

/* NumPy's matmul: vectors are promoted, and batch axes broadcast. */
value op_matmul(graph *g, value a, value b);
value op_mean(graph *g, value x, dims axes);
/* (x - mean) / sqrt(variance + epsilon) over `axes`. Returns that, the mean and the inverse deviation. */
values op_standardize(graph *g, value x, dims axes, double epsilon);

/* The maximum over `axes`, which keeps exponentials in range. It cancels, so it carries no gradient. */
value op_exponent_shift(graph *g, value x, dims axes);
value op_softmax(graph *g, value x, dims axes);
value op_log_softmax(graph *g, value x, dims axes);

static inline value op_relu(graph *g, value x) { return op_binary(g, OP_MAXIMUM, x, op_like(g, x, 0)); }
value op_softplus(graph *g, value x);
value op_gelu(graph *g, value x, bool tanh_form);

/* The convolution whose kernel slides as this window over the spatial axes does. */
conv_attr conv_sliding(const window_attr *window, int64_t groups);
/* A window over the trailing axes, extended by unit steps to a tensor of this rank. */
window_attr window_over_trailing(int64_t rank, window_attr trailing);
/* The mean of each window, whose padding counts as zeros. */
value op_window_mean(graph *g, value x, window_attr window);

/* NumPy's einsum, such as "bij,...jk->b...ik", as products taken from left to right. */
value op_einsum(graph *g, const char *equation, values operands);
