/* Operators as they are defined on paper, with their closed-form VJPs, in plain loops. They share no code
 * with the evaluator or with reverse mode, which is the point of them. */
#pragma once

#include "kernels/tensor/type.h"

typedef struct {
  dims shape;
  double *at;
} array;

/* `y`, `dx` and each of `dw` arrive shaped and zeroed. `w` holds the operator's parameters. */
typedef struct {
  void (*value)(const array *x, const array *w, array *y);
  void (*vjp)(const array *x, const array *w, const array *dy, array *dx, array *dw);
} definition;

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

#define NORM_EPSILON 1e-5
#define GELU_CUBIC 0.044715
