#include "oracles/definitions/definitions.h"

/* With the batch first, each of its rows holds the parts' rows end to end. */
static int64_t row_length(const array *a) { return dims_product(&a->shape) / a->shape.at[0]; }

static void place(const array *part, int64_t start, array *whole) {
  for (int64_t b = 0, n = row_length(part); b < part->shape.at[0]; b++)
    for (int64_t i = 0; i < n; i++) whole->at[b * row_length(whole) + start + i] = part->at[b * n + i];
}

static void cut(const array *whole, int64_t start, array *part) {
  for (int64_t b = 0, n = row_length(part); b < part->shape.at[0]; b++)
    for (int64_t i = 0; i < n; i++) part->at[b * n + i] = whole->at[b * row_length(whole) + start + i];
}

static int64_t length_of(const array *parts, int count) {
  return count ? row_length(parts) + length_of(parts + 1, count - 1) : 0;
}

static void pack_value(const array *x, const array *w, array *y) {
  place(x, 0, y);
  for (int k = 0; k < 2; k++) place(&w[k], row_length(x) + length_of(w, k), y);
}

static void pack_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {
  cut(dy, 0, dx);
  for (int k = 0; k < 2; k++) cut(dy, row_length(x) + length_of(w, k), &dw[k]);
}

const definition pack_definition = {pack_value, pack_vjp};

#define PART(k)                                                                                              \
  static void part##k##_value(const array *x, const array *w, array *y) { cut(x, length_of(w, k), y); }      \
  static void part##k##_vjp(const array *x, const array *w, const array *dy, array *dx, array *dw) {         \
    place(dy, length_of(w, k), dx);                                                                          \
  }
PART(0)
PART(1)
PART(2)

const definition unpacked_definitions[3] = {
    {part0_value, part0_vjp}, {part1_value, part1_vjp}, {part2_value, part2_vjp}};
