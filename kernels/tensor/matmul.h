/* Matrix products, through OpenBLAS unless they are too small or thin to repay the call. */
#pragma once

#include <stdint.h>

/* Element (i, j) is data[i * row + j * column]. One of the two steps is 1. */
typedef struct {
  const double *data;
  int64_t row, column;
} matrix;

/* c[m, n] = a[m, k] b[k, n], added to c if `accumulate`. Rows of c lie `c_row` apart. Uses one thread. */
void matmul(int64_t m, int64_t n, int64_t k, matrix a, matrix b, double *c, int64_t c_row, bool accumulate);
