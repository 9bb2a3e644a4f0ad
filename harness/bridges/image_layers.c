/* Layers on images: x[batch, channel, height, width]. */
#include "harness/bridges/layers.h"

static conv_attr same_padding(const dims *kernel) {
  conv_attr how = conv_defaults(2);
  how.low = DIMS((kernel->at[2] - 1) / 2, (kernel->at[3] - 1) / 2);
  how.high = DIMS(kernel->at[2] / 2, kernel->at[3] / 2);
  return how;
}

static value swap_leading(graph *g, value x) { return op_transpose(g, x, DIMS(1, 0, 2, 3)); }

static value conv_forward(graph *g, stage *s) {
  value y = op_convolution(g, s->x, s->w.at[0], same_padding(shape_of(g, s->w.at[0])));
  return op_add(g, y, op_broadcast(g, s->w.at[1], *shape_of(g, y), DIMS(1)));
}

/* dx is the same convolution of dy, with the kernel transposed and reversed. That holds for odd kernels
 * alone: reversing an even one moves its centre. dW convolves x with dy, with batch and channel exchanged. */
static value conv_backward(graph *g, const stage *s, value dy, value *dw) {
  conv_attr how = same_padding(shape_of(g, s->w.at[0]));
  value by_channel = swap_leading(g, s->x);
  dw[0] = swap_leading(g, op_convolution(g, by_channel, swap_leading(g, dy), how));
  dw[1] = op_sum(g, dy, DIMS(0, 2, 3));
  return op_convolution(g, dy, op_reverse(g, swap_leading(g, s->w.at[0]), DIMS(2, 3)), how);
}

const layer conv_layer = {conv_forward, conv_backward, &conv_definition};

static value maxpool_forward(graph *g, stage *s) {
  window_attr window = window_defaults(DIMS(1, 1, 2, 2), OP_MAXIMUM);
  window.stride = window.extent;
  return op_reduce_window(g, s->x, window);
}

/* Repeats each element over its 2x2 window. */
static value tile(graph *g, value pooled, const dims *full) {
  const int64_t *n = shape_of(g, pooled)->at;
  return op_reshape(g, op_broadcast(g, pooled, DIMS(n[0], n[1], n[2], 2, n[3], 2), DIMS(0, 1, 2, 4)), *full);
}

/* Tile, compare and select. That holds for strict maxima alone: at a tie, each tied cell gets the whole
 * cotangent. */
static value maxpool_backward(graph *g, const stage *s, value dy, value *dw) {
  value is_maximum = op_compare(g, EQ, s->x, tile(g, s->y, shape_of(g, s->x)));
  return op_mask(g, is_maximum, tile(g, dy, shape_of(g, s->x)));
}

const layer maxpool_layer = {maxpool_forward, maxpool_backward, &maxpool_definition};
