#include "kernels/tensor/layout.h"

#include "support/parallel.h"

#include <glib.h>
#include <math.h>

layout layout_dense(const dims *shape) {
  layout l = {.rank = (int)shape->n};
  int64_t stride = 1;
  for (int a = l.rank - 1; a >= 0; a--) {
    l.extent[a] = shape->at[a];
    l.stride[a] = stride;
    stride *= shape->at[a];
  }
  return l;
}

layout layout_of_axes(const dims *shape, const dims *axes) {
  dims strides = dims_strides(shape);
  layout l = {};
  for (int a = 0; a < axes->n; a++) layout_push(&l, shape->at[axes->at[a]], strides.at[axes->at[a]]);
  return l;
}

layout layout_swap_leading(layout l) {
  int64_t extent = l.extent[0], stride = l.stride[0];
  l.extent[0] = l.extent[1], l.stride[0] = l.stride[1];
  l.extent[1] = extent, l.stride[1] = stride;
  return l;
}

int64_t layout_count(const layout *l) {
  int64_t count = 1;
  for (int a = 0; a < l->rank; a++) count *= l->extent[a];
  return count;
}

void layout_merge(layout *l) {
  int rank = l->rank;
  l->rank = 0;
  for (int a = 0; a < rank; a++) {
    int64_t extent = l->extent[a], stride = l->stride[a];
    if (extent == 1) continue;
    if (l->rank > 0 && l->stride[l->rank - 1] == extent * stride) extent *= l->extent[--l->rank];
    layout_push(l, extent, stride);
  }
  if (l->rank == 0) layout_push(l, 1, 1);
}

bool layout_reshape(layout *l, const dims *shape) {
  layout runs = *l, reshaped = layout_dense(shape);
  layout_merge(&runs);
  reshaped.offset = l->offset;
  int run = runs.rank - 1;
  for (int a = reshaped.rank - 1; a >= 0 && layout_count(l) > 0; a--) {
    if (runs.extent[run] == 1 && run > 0) run--;
    if (runs.extent[run] % shape->at[a] != 0) return false;
    reshaped.stride[a] = runs.stride[run];
    runs.stride[run] *= shape->at[a];
    runs.extent[run] /= shape->at[a];
  }
  *l = reshaped;
  return true;
}

VECTORIZED void cells_fill(cell *to, int64_t count, cell value) {
  for (int64_t k = 0; k < count; k++) to[k].i = value.i;
}

VECTORIZED bool cells_are_finite(const cell *x, int64_t count) {
  int64_t others = 0;
  for (int64_t k = 0; k < count; k++) others += !(fabs(x[k].f) < INFINITY);
  return others == 0;
}

VECTORIZED double cells_typical_size(const cell *x, int64_t count) {
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (int64_t k = 0; k < count; k++) squares += x[k].f * x[k].f;
  return squares > 0 && isfinite(squares) ? sqrt(squares / (double)count) : 1;
}

VECTORIZED void layout_read(const layout *l, const cell *buffer, int64_t start, int64_t count, cell *to) {
  if (count == 0) return;
  int64_t step = l->stride[l->rank - 1];
  cursor c;
  cursor_start(&c, l, start);
  for (int64_t n = 0; count > 0; count -= n, to += n) {
    n = cursor_run(&c, count);
    const cell *from = buffer + c.offset;
    if (step == 0) {
      int64_t same = from->i;
      for (int64_t k = 0; k < n; k++) to[k].i = same;
    } else if (step == 1) {
#pragma omp simd
      for (int64_t k = 0; k < n; k++) to[k].i = from[k].i;
    } else {
      for (int64_t k = 0; k < n; k++) to[k].i = from[k * step].i;
    }
    cursor_advance(&c, n);
  }
}

VECTORIZED void layout_write(const layout *l, cell *buffer, int64_t start, int64_t count, const cell *from) {
  if (count == 0) return;
  int64_t step = l->stride[l->rank - 1];
  cursor c;
  cursor_start(&c, l, start);
  for (int64_t n = 0; count > 0; count -= n, from += n) {
    n = cursor_run(&c, count);
    cell *to = buffer + c.offset;
    for (int64_t k = 0; k < n; k++) to[k * step].i = from[k].i;
    cursor_advance(&c, n);
  }
}

typedef struct {
  const layout *strided;
  const cell *from;
  cell *to;
} transfer;

static void read_part(void *context, int64_t start, int64_t end) {
  const transfer *t = context;
  layout_read(t->strided, t->from, start, end - start, t->to + start);
}

static void write_part(void *context, int64_t start, int64_t end) {
  const transfer *t = context;
  layout_write(t->strided, t->to, start, end - start, t->from + start);
}

void layout_read_all(layout l, const cell *buffer, cell *to) {
  layout_merge(&l);
  parallel_ranges(layout_count(&l), 1, read_part, &(transfer){&l, buffer, to});
}

void layout_write_all(layout l, cell *buffer, const cell *from) {
  layout_merge(&l);
  parallel_ranges(layout_count(&l), 1, write_part, &(transfer){&l, from, buffer});
}
