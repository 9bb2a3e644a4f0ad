/* A short list of integers, held by value: a shape, a set of axes, strides or padding. */
#pragma once

#include <stdint.h>

enum { MAX_RANK = 10 };

/* Entries past `n` stay zero, so that equal lists have equal bytes. */
typedef struct {
  int64_t n;
  int64_t at[MAX_RANK];
} dims;

#define DIMS(...) ((dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define NO_DIMS ((dims){})

/* A list that overflows keeps counting, so that whoever takes it can refuse it. */
static inline void dims_push(dims *d, int64_t item) {
  if (d->n < MAX_RANK) d->at[d->n] = item;
  d->n++;
}

static inline int64_t dims_product(const dims *d) {
  int64_t product = 1;
  for (int i = 0; i < d->n; i++) product *= d->at[i];
  return product;
}

bool dims_equal(const dims *a, const dims *b);
/* The position of `item`, or -1. */
int dims_find(const dims *d, int64_t item);
static inline bool dims_has(const dims *d, int64_t item) { return dims_find(d, item) >= 0; }
bool dims_all(const dims *d, int64_t item);
/* Whether `d` names distinct axes of a tensor of this rank. */
bool dims_are_axes(const dims *d, int64_t rank);
bool dims_ascend(const dims *d);

dims dims_filled(int64_t n, int64_t item);
/* from, from + 1, ..., to - 1 */
dims dims_range(int64_t from, int64_t to);
dims dims_join(dims a, dims b);
/* d[axes[0]], d[axes[1]], ... */
dims dims_pick(const dims *d, const dims *axes);
/* d[from], ..., d[to - 1] */
dims dims_part(const dims *d, int64_t from, int64_t to);
/* The axes below `rank` that `axes` leaves out, ascending. */
dims dims_others(int64_t rank, const dims *axes);
dims dims_inverse(const dims *permutation);
/* Row-major strides of a shape. */
dims dims_strides(const dims *shape);
/* The coordinates of a row-major position, and back. */
dims dims_coordinates(const dims *shape, int64_t position);
int64_t dims_position(const dims *shape, const dims *coordinates);
