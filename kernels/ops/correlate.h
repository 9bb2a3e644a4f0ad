/* For each group: y[n, f, o] = sum over c and k of x[n, c, o stride + k dilation - low] w[f, c, k],
 * where o and k range over the spatial axes and x is zero outside its extents. */
#pragma once

#include "kernels/tensor/layout.h"

typedef struct {
  int64_t groups, x_group, w_group, y_group; /* how far each tensor moves from one group to the next */
  layout x, w, y;                            /* of one group, with axes as above; none is empty */
  dims stride, dilation, low;
  const cell *x_data, *w_data;
  cell *y_data;
} correlation;

void correlate(const correlation *c);

/* The same with fewer products, for a `y` that is a whole dense tensor. False if the shapes do not suit it,
 * or the values are not all finite: `y` is then still to be computed. */
bool correlate_by_winograd(const correlation *c);
