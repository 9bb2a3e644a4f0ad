/* The primitive ops and their attributes. Readers lower everything else to these. An op must stand in its
 * group, in any place but the first and last. */
#pragma once

#include "kernels/tensor/type.h"

// clang-format off
typedef enum {
  OP_INVALID, OP_ARGUMENT, OP_CONSTANT, OP_IOTA,
  /* Elementwise, one operand. */
  OP_NEGATE, OP_ABS, OP_SIGN, OP_FLOOR, OP_CEIL, OP_ROUND_EVEN, OP_ROUND_AWAY, OP_SQRT, OP_RSQRT, OP_CBRT,
  OP_EXP, OP_EXPM1, OP_LOG, OP_LOG1P, OP_LOGISTIC, OP_SIN, OP_COS, OP_TAN, OP_ASIN, OP_ACOS, OP_ATAN,
  OP_SINH, OP_COSH, OP_TANH, OP_ASINH, OP_ACOSH, OP_ATANH, OP_ERF, OP_ERFC, OP_ERF_INV, OP_LGAMMA, OP_DIGAMMA,
  OP_BESSEL_I1E, OP_BESSEL_I0E, OP_IS_FINITE, OP_NOT, OP_POPCOUNT, OP_LEADING_ZEROS, OP_CONVERT, OP_BITCAST,
  OP_STOP_GRADIENT,
  /* Elementwise, two operands; select has three. */
  OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_REMAINDER, OP_POWER, OP_ATAN2, OP_MAXIMUM, OP_MINIMUM,
  OP_POLYGAMMA, OP_ZETA, OP_NEXT_AFTER, OP_AND, OP_OR, OP_XOR, OP_SHIFT_LEFT, OP_SHIFT_RIGHT,
  OP_SHIFT_RIGHT_SIGNED, OP_COMPARE, OP_JITTER, OP_REPLACE, OP_SELECT,
  /* Views: the operand's elements, rearranged by strides. */
  OP_RESHAPE, OP_BROADCAST, OP_TRANSPOSE, OP_SLICE, OP_REVERSE,
  OP_PAD, OP_CONCATENATE, OP_GATHER, OP_SCATTER, OP_DOT, OP_CONVOLUTION,
  OP_REDUCE, OP_REDUCE_WINDOW, OP_WINDOW_PICK, OP_SELECT_AND_SCATTER, OP_PACK_BITS, OP_UNPACK_BITS,
  /* Ops with regions. While and case give tuples, which project takes apart. */
  OP_SORT_ORDER, OP_WHILE, OP_CASE, OP_PROJECT,
  OP_COUNT
} opcode;
// clang-format on

static inline bool op_is_elementwise(opcode op) { return op >= OP_NEGATE && op <= OP_SELECT; }
static inline bool op_is_view(opcode op) { return op >= OP_RESHAPE && op <= OP_REVERSE; }

/* Attributes are compared as bytes, so none of these structs may contain padding. The other ops have:
 *   constant: its cells, or one cell for a splat          broadcast, transpose, reverse: dims
 *   argument, project: a position                         iota, concatenate, sort order: an axis */

typedef enum { EQ, NE, LT, LE, GT, GE } direction;

typedef struct {
  direction is;
  int total_order;
} compare_attr;

/* x (1 + amplitude r), where r is hashed from x, the salt and the second operand. */
typedef struct {
  double amplitude;
  uint32_t salt;
  uint32_t full_swing; /* r is -1 or 1, not anything between */
} jitter_attr;

typedef struct {
  dims start, limit, stride;
} slice_attr;

typedef struct {
  dims low, high, interior;
} pad_attr;

typedef struct {
  dims batch[2], contract[2]; /* of the left and right operand */
} dot_attr;

/* Axis lists are (batch, feature, spatial...), and for the kernel (output feature, input feature,
 * spatial...). */
typedef struct {
  dims input_axes, kernel_axes, output_axes;
  dims stride, low, high, input_dilation, kernel_dilation;
  int64_t feature_groups, batch_groups;
} conv_attr;

typedef struct {
  dims axes;
  int64_t combine; /* an opcode: add, multiply, maximum, minimum, and, or, xor */
} reduce_attr;

/* Padding holds no elements. A pick keeps the element so far while `keep` holds against the next. */
typedef struct {
  dims extent, stride, dilation, low, high;
  opcode combine;
  direction keep;
} window_attr;

/* Gather and scatter, in StableHLO's gather terms. The "slices" tensor is gather's result or scatter's
 * updates. */
typedef struct {
  dims offset_axes, collapsed_axes, operand_batch_axes, index_batch_axes, index_map, slice_sizes;
  int index_axis;
  opcode combine; /* scatter only */
  int inside;     /* scatter only: every slice is known to lie within the operand */
  int16_t unique; /* scatter only: its author promises that no two updates meet */
  int16_t rounds; /* scatter only: each sum is rounded to the element type */
} index_attr;
