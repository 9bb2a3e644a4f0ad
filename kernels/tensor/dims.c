#include "kernels/tensor/dims.h"

bool dims_equal(const dims *a, const dims *b) {
  if (a->n != b->n) return false;
  for (int i = 0; i < a->n; i++)
    if (a->at[i] != b->at[i]) return false;
  return true;
}

int dims_find(const dims *d, int64_t item) {
  for (int i = 0; i < d->n; i++)
    if (d->at[i] == item) return i;
  return -1;
}

bool dims_all(const dims *d, int64_t item) {
  for (int i = 0; i < d->n; i++)
    if (d->at[i] != item) return false;
  return true;
}

bool dims_are_axes(const dims *d, int64_t rank) {
  if (d->n > rank || rank > MAX_RANK) return false;
  for (int i = 0; i < d->n; i++)
    if (d->at[i] < 0 || d->at[i] >= rank || dims_find(d, d->at[i]) != i) return false;
  return true;
}

bool dims_ascend(const dims *d) {
  for (int i = 1; i < d->n; i++)
    if (d->at[i] <= d->at[i - 1]) return false;
  return true;
}

dims dims_filled(int64_t n, int64_t item) {
  dims d = {};
  while (d.n < n) dims_push(&d, item);
  return d;
}

dims dims_range(int64_t from, int64_t to) {
  dims d = {};
  for (int64_t i = from; i < to; i++) dims_push(&d, i);
  return d;
}

dims dims_join(dims a, dims b) {
  for (int i = 0; i < b.n; i++) dims_push(&a, i < MAX_RANK ? b.at[i] : 0);
  return a;
}

dims dims_pick(const dims *d, const dims *axes) {
  dims picked = {.n = axes->n};
  for (int i = 0; i < axes->n; i++) picked.at[i] = d->at[axes->at[i]];
  return picked;
}

dims dims_part(const dims *d, int64_t from, int64_t to) {
  dims axes = dims_range(from, to);
  return dims_pick(d, &axes);
}

dims dims_others(int64_t rank, const dims *axes) {
  dims others = {};
  for (int i = 0; i < rank; i++)
    if (!dims_has(axes, i)) dims_push(&others, i);
  return others;
}

dims dims_inverse(const dims *permutation) {
  dims inverse = {.n = permutation->n};
  for (int i = 0; i < permutation->n; i++) inverse.at[permutation->at[i]] = i;
  return inverse;
}

dims dims_strides(const dims *shape) {
  dims strides = {.n = shape->n};
  int64_t stride = 1;
  for (int64_t i = shape->n - 1; i >= 0; i--) {
    strides.at[i] = stride;
    stride *= shape->at[i];
  }
  return strides;
}

dims dims_coordinates(const dims *shape, int64_t position) {
  dims index = {.n = shape->n};
  for (int64_t i = shape->n - 1; i >= 0; i--) {
    index.at[i] = position % shape->at[i];
    position /= shape->at[i];
  }
  return index;
}

int64_t dims_position(const dims *shape, const dims *coordinates) {
  int64_t position = 0;
  for (int a = 0; a < shape->n; a++) position = position * shape->at[a] + coordinates->at[a];
  return position;
}
