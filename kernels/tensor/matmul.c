#include "kernels/tensor/matmul.h"

#include "support/parallel.h"

#include <cblas.h>
#include <glib.h>

enum { SMALL_PRODUCT = 2048, STRIP = 16 };

/* For a b whose rows are contiguous. A strip of c stays in registers while the rows of b pass by. */
VECTORIZED static void add_scaled_rows(int64_t n, int64_t k, const double *a, int64_t a_step, matrix b,
                                       double *c) {
  int64_t j = 0;
  for (; j + STRIP <= n; j += STRIP) {
    double sum[STRIP] = {};
    for (int64_t p = 0; p < k; p++) {
#pragma omp simd
      for (int s = 0; s < STRIP; s++) sum[s] += a[p * a_step] * b.data[p * b.row + j + s];
    }
    for (int s = 0; s < STRIP; s++) c[j + s] += sum[s];
  }
  for (; j + 4 <= n; j += 4) {
    double sum[4] = {};
    for (int64_t p = 0; p < k; p++) {
#pragma omp simd
      for (int s = 0; s < 4; s++) sum[s] += a[p * a_step] * b.data[p * b.row + j + s];
    }
    for (int s = 0; s < 4; s++) c[j + s] += sum[s];
  }
  for (; j < n; j++) {
    double sum = 0;
    for (int64_t p = 0; p < k; p++) sum += a[p * a_step] * b.data[p * b.row + j];
    c[j] += sum;
  }
}

/* For a b whose columns are contiguous. */
VECTORIZED static void add_inner_products(int64_t n, int64_t k, const double *a, int64_t a_step, matrix b,
                                          double *c) {
  for (int64_t j = 0; j < n; j++) {
    const double *column = b.data + j * b.column;
    double sum = 0;
    if (a_step == 1 && k >= 64 && k <= G_MAXINT) {
      sum = cblas_ddot((int)k, a, 1, column, 1);
    } else {
      for (int64_t p = 0; p < k; p++) sum += a[p * a_step] * column[p];
    }
    c[j] += sum;
  }
}

/* BLAS wants a leading dimension no smaller than the contiguous extent, even where it is never used. */
static int64_t leading_dimension(matrix x, int64_t rows, int64_t columns, enum CBLAS_TRANSPOSE *order) {
  bool by_rows = x.column == 1 && (x.row >= columns || rows == 1);
  *order = by_rows ? CblasNoTrans : CblasTrans;
  return by_rows ? MAX(x.row, columns) : MAX(x.column, rows);
}

void matmul(int64_t m, int64_t n, int64_t k, matrix a, matrix b, double *c, int64_t c_row, bool accumulate) {
  enum CBLAS_TRANSPOSE a_order = CblasNoTrans, b_order = CblasNoTrans;
  int64_t a_lead = leading_dimension(a, m, k, &a_order), b_lead = leading_dimension(b, k, n, &b_order);
  bool fits_blas = (m | n | k | a_lead | b_lead | c_row) <= G_MAXINT;
  if (m > 1 && (double)m * (double)n * (double)k > SMALL_PRODUCT && fits_blas) {
    cblas_dgemm(CblasRowMajor, a_order, b_order, (int)m, (int)n, (int)k, 1, a.data, (int)a_lead, b.data,
                (int)b_lead, accumulate, c, (int)c_row);
    return;
  }
  for (int64_t i = 0; i < m; i++) {
    double *row = c + i * c_row;
    for (int64_t j = 0; j < n && !accumulate; j++) row[j] = 0;
    if (b.column == 1)
      add_scaled_rows(n, k, a.data + i * a.row, a.column, b, row);
    else
      add_inner_products(n, k, a.data + i * a.row, a.column, b, row);
  }
}
