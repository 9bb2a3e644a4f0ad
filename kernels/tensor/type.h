/* Element and tensor types. Whatever type an element declares, it is stored in one eight-byte cell:
 * floats as f64, integers extended from their width, booleans as 0 or 1. */
#pragma once

#include "kernels/tensor/dims.h"

#include <stddef.h>

typedef union {
  double f;
  int64_t i;
} cell;

typedef enum { F64, F32, F16, BF16, I1, I8, I16, I32, I64, U8, U16, U32, U64, DTYPE_COUNT } dtype;

typedef struct {
  dtype element;
  dims shape;
} tensor_type;

/* Large enough for any network, and small enough that sums of sizes in bytes cannot overflow. */
#define MAX_ELEMENTS (INT64_C(1) << 36)

static inline bool dtype_is_float(dtype t) { return t <= BF16; }
static inline bool dtype_is_signed(dtype t) { return t >= I8 && t <= I64; }
const char *dtype_name(dtype t);
int dtype_bits(dtype t);
/* Significant bits of a float type, the hidden one included. */
int dtype_precision(dtype t);

/* The nearest value of a float type, ties to even. */
double dtype_round(dtype t, double x);
/* The same for many, which may be rounded in place. Integers are copied. */
/* Of a float type: the largest that is finite. */
double dtype_largest(dtype t);
void cells_round(dtype t, const cell *from, cell *to, int64_t count);
/* The distance from 1 to the next float. */
static inline double dtype_epsilon(dtype t) { return 2 / (double)(INT64_C(1) << dtype_precision(t)); }
int64_t dtype_wrap(dtype t, uint64_t bits);
/* The smallest and largest values: infinities for floats. */
cell dtype_lowest(dtype t);
cell dtype_highest(dtype t);

cell cell_from_bits(dtype t, uint64_t bits);
uint64_t cell_to_bits(dtype t, cell c);
/* Floats are not rounded. Integers are truncated and saturate; NaN gives 0. */
cell cell_from_real(dtype t, double x);
double cell_to_real(dtype t, cell c);

static inline int64_t type_count(const tensor_type *t) { return dims_product(&t->shape); }
static inline bool type_equal(const tensor_type *a, const tensor_type *b) {
  return a->element == b->element && dims_equal(&a->shape, &b->shape);
}

/* Returned by value, so that a message can hold several: printf("%s", type_text(t).s). */
typedef struct {
  char s[256];
} short_text;

/* tensor<2x3xf32> */
short_text type_text(const tensor_type *t);
/* [2, 3] */
short_text dims_text(const dims *d);
