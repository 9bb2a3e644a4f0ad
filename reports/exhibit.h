/* The numbers behind the pictures of one wrong gradient. Their count is bounded, whatever the tensor's. */
#pragma once

#include "kernels/tensor/dims.h"

#include <glib.h>

enum { MOST_GRID_CELLS = 2304, MOST_STEPS = 16 };

/* Two matrices to be laid side by side, each in row-major order. Absent if it has no rows. */
typedef struct {
  int rows, columns;
  double *emitted, *reference;
} grid;

typedef struct {
  int index; /* of the argument */
  dims shape;
  /* The tensor is read as a matrix whose rows run over the axes before `split`. Each cell of `map` stands for
   * a block of that matrix, and holds the block's element that differs most. */
  int split;
  int64_t block_rows, block_columns;
  grid map;
  grid jacobian; /* a row for each element of the results, a column for each of the argument */
  /* Central differences at the worst element, by size of step. */
  int step_count;
  double steps[MOST_STEPS], slopes[MOST_STEPS];
} exhibit;

/* Appends an empty exhibit to a list, which is made if it is null and frees its exhibits. */
exhibit *exhibit_add(GPtrArray **list);
/* How many numbers it holds. */
int64_t exhibit_size(const exhibit *x);
grid grid_new(int rows, int columns);
