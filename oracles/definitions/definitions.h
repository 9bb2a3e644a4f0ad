/* Operators as they are defined on paper, with their closed-form VJPs, in plain loops. They share no code
 * with the evaluator or with reverse mode, which is the point of them. */
#pragma once

#include "kernels/tensor/type.h"

/* The attributes of the operators that have any. The lists have an entry per spatial axis. */
typedef struct {
  dims extent, stride, dilation, low, high;
  int64_t groups;
  bool causal, interleaved;
} attributes;

typedef struct {
  dims shape;
  double *at;
  const attributes *how; /* set on an operator's `x` */
} array;

/* `y`, `dx` and each of `dw` arrive shaped and zeroed. `w` holds the operator's parameters. */
typedef struct {
  void (*value)(const array *x, const array *w, array *y);
  void (*vjp)(const array *x, const array *w, const array *dy, array *dx, array *dw);
} definition;

/* layers.c */
/* x[b, m]; w = W[m, n], bias[n] */
extern const definition dense_definition;
/* GELU is the tanh form. */
extern const definition relu_definition, gelu_definition, swish_definition, sigmoid_definition;
/* x[b, c, h, w]; w = W[f, c, kh, kw], bias[f]; padded by (k - 1) / 2 before, to keep its size */
extern const definition conv_definition;
/* 2x2 windows. Of tied cells, the first gets the cotangent. */
extern const definition maxpool_definition;
/* x[b, c, n], per channel; affine has w = gamma[c], beta[c] */
extern const definition affine_definition, normalize_definition;
/* Along the rows of x[b, n]; cross_entropy has w = label[b], and gives a loss per row. */
extern const definition softmax_definition, cross_entropy_definition;
/* x times w[0], elementwise. */
extern const definition product_definition;
/* The same elements in another shape. */
extern const definition reshape_definition;

/* windows.c, on x[b, c, spatial...] */
/* w = W[f, c / groups, kernel...]. The transposed one is its adjoint in x: W[c, f / groups, ...]. */
extern const definition convolution_definition, transposed_definition;
/* Of tied cells, the first gets the cotangent. Padding counts as zeros in an average. */
extern const definition max_pool_definition, average_pool_definition;

/* sequences.c */
/* Along the rows of x[b, n]; rms has w = gain[n] */
extern const definition rms_definition, log_softmax_definition;
/* x = Q[heads, t, d]; w = K[shared, s, d], V[shared, s, e]. Consecutive heads share a key and a value. */
extern const definition attention_definition;
/* x[b, t, d]: pair i at position t turns by t ROPE_BASE^(-2i / d). */
extern const definition rope_definition;
/* x = table[rows, d]; w = ids[n] */
extern const definition embedding_definition;
/* x[steps, b, n]; w = h[b, n], c[b, n], U[n, n]. Each step is z = x + h U, c = c sigmoid(z) + tanh(z),
 * h = tanh(c). The result stacks the last h on the last c. */
extern const definition recurrent_definition;
/* x plus w[0]; and x[low], along the first axis */
extern const definition sum_definition, part_definition;

/* pack.c, under the pattern "b * c": x, w[0] and w[1]; and part k of x, where w holds those before. */
extern const definition pack_definition, unpacked_definitions[3];

#define ROPE_BASE 10000.0
#define NORM_EPSILON 1e-5
#define GELU_CUBIC 0.044715
