/* Kernels as people write them: f32 arithmetic on tensors of f32, bf16 or f16, each with a reference. */
#pragma once

#include "harness/vjpcheck.h"

#include <glib.h>

typedef enum {
  RMS_NORM,
  LAYER_NORM,
  SOFTMAX,
  CROSS_ENTROPY,
  ATTENTION,
  SWIGLU,
  ROPE,
  EMBEDDING,
  MATMUL,
  KERNEL_OPS
} kernel_op;

typedef enum {
  NO_FAULT,
  LOST_TAIL,   /* the backward's loops stop one short */
  N_MINUS_ONE, /* it divides by n - 1 */
  LOST_TERM,
  WRONG_SIGN,   /* of that term */
  TWO_PERCENT,  /* in the first gradient */
  FORWARD_TAIL, /* the forward's loops stop one short */
  IGNORES_STRIDES,
  ROUNDS_SUMS, /* to bf16 */
  KERNEL_FAULTS
} kernel_fault;

typedef struct {
  kernel_op op;
  int type;
  int64_t rows, n, m;
  bool in_lanes; /* sums run backwards in eight lanes, rather than in order; attention has other tiles, and
                    rounds its weights */
  kernel_fault fault;
  int flags;

  vjpcheck_kernel described;
  char text[2048];
  int calls;
} test_kernel;

extern const char *const KERNEL_NAMES[KERNEL_OPS];

/* Fills in `described`, and returns it. */
vjpcheck_kernel *kernel_describe(test_kernel *k, bool with_reference);
/* Whether the op has a place for the fault. */
bool kernel_can_have(kernel_op op, kernel_fault fault);

/* For kernel_ops.c: a call on dense f32 copies of the tensors. */
typedef struct {
  const test_kernel *k;
  bool is_backward;
  float *x[3], *y[2], *dy, *dx[3];
  float *terms; /* room for the longest sum */
} kernel_call;

typedef void kernel_body(const kernel_call *c);
extern kernel_body *const KERNEL_BODIES[KERNEL_OPS][2];
