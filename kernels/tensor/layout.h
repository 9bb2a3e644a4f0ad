/* Where the elements of a tensor lie in a buffer: offset + sum of index[a] * stride[a].
 * Positions count elements in row-major order of the extents, whatever the strides are. */
#pragma once

#include "kernels/tensor/type.h"

typedef struct {
  int rank;
  int64_t offset, extent[MAX_RANK], stride[MAX_RANK];
} layout;

layout layout_dense(const dims *shape);
/* Some axes of a dense tensor, in the given order. */
layout layout_of_axes(const dims *shape, const dims *axes);

static inline void layout_push(layout *l, int64_t extent, int64_t stride) {
  l->extent[l->rank] = extent;
  l->stride[l->rank++] = stride;
}

/* Exchanges axes 0 and 1. */
layout layout_swap_leading(layout l);
int64_t layout_count(const layout *l);
/* Joins axes that continue one another and drops unit ones. At least one axis remains. */
void layout_merge(layout *l);
/* Of a merged layout. */
static inline bool layout_is_dense(const layout *l) { return l->rank == 1 && l->stride[0] == 1; }
/* Gives `l` another shape with the same elements in the same order, if strides can express that. */
bool layout_reshape(layout *l, const dims *shape);

/* Walks a non-empty layout of rank 1 or more, a run along its last axis at a time. */
typedef struct {
  const layout *of;
  int64_t offset, index[MAX_RANK];
} cursor;

static inline void cursor_start(cursor *c, const layout *l, int64_t position) {
  c->of = l;
  c->offset = l->offset;
  for (int a = l->rank - 1; a >= 0; a--) {
    c->index[a] = position < l->extent[a] ? position : position % l->extent[a];
    position = position < l->extent[a] ? 0 : position / l->extent[a];
    c->offset += c->index[a] * l->stride[a];
  }
}

/* How many elements the current run still has, up to `most`. */
static inline int64_t cursor_run(const cursor *c, int64_t most) {
  int64_t left = c->of->extent[c->of->rank - 1] - c->index[c->of->rank - 1];
  return left < most ? left : most;
}

/* `n` may not pass the end of the current run. */
static inline void cursor_advance(cursor *c, int64_t n) {
  const layout *l = c->of;
  int a = l->rank - 1;
  c->index[a] += n;
  c->offset += n * l->stride[a];
  for (; a > 0 && c->index[a] == l->extent[a]; a--) {
    c->offset += l->stride[a - 1] - l->extent[a] * l->stride[a];
    c->index[a] = 0;
    c->index[a - 1]++;
  }
}

/* Positions [start, start + count) of a merged layout, to or from consecutive cells. */
void layout_read(const layout *l, const cell *buffer, int64_t start, int64_t count, cell *to);
void layout_write(const layout *l, cell *buffer, int64_t start, int64_t count, const cell *from);
/* The whole of any layout, across threads when it is large. */
void layout_read_all(layout l, const cell *buffer, cell *to);
void layout_write_all(layout l, cell *buffer, const cell *from);

void cells_fill(cell *to, int64_t count, cell value);
bool cells_are_finite(const cell *x, int64_t count);
/* The root mean square; or 1, if that is zero or not finite. */
double cells_typical_size(const cell *x, int64_t count);
