#include "harness/diagnose/diagnose.h"

#include <math.h>

/* A description fits when it leaves this share of the error unexplained. */
constexpr double LEFT_OVER = 1e-3;
constexpr double CLEAR_OF_BLUR = 8;

typedef struct {
  const comparison *x;
  const dims *shape;
  int64_t count;
  double distance;
} difference;

/* What a description may leave unexplained. Rounding is allowed for where the error stands clear of it. */
static double leeway(const comparison *x, double distance) {
  return fmax(LEFT_OVER * MIN(distance, 1), fmin(x->blur, distance / CLEAR_OF_BLUR));
}

/* Whether part of the emitted tensor is part of the reference. The layouts have equal extents. */
static bool parts_agree(const difference *d, layout got, layout want) {
  int64_t count = layout_count(&got);
  g_autofree cell *a = g_new(cell, count), *b = g_new(cell, count);
  layout_read_all(got, d->x->got, a);
  layout_read_all(want, d->x->want, b);
  return relative_distance(a, b, count, d->x->multiple) <= leeway(d->x, d->distance);
}

static reason swapped(const difference *d) {
  for (int a = 0; a < d->shape->n; a++)
    for (int b = a + 1; b < d->shape->n; b++) {
      dims order = dims_range(0, d->shape->n);
      order.at[a] = b;
      order.at[b] = a;
      /* Where the extents differ, this is a reshape in place of a transpose. */
      if (d->shape->at[a] > 1 && d->shape->at[b] > 1 &&
          parts_agree(d, layout_dense(d->shape), layout_of_axes(d->shape, &order)))
        return (reason){REASON_AXES_SWAPPED, .numbers = {a, b}};
    }
  return (reason){REASON_NONE};
}

/* One axis, or a run of neighbouring ones, as a kernel's spatial axes are. */
static reason reversed(const difference *d) {
  for (int first = 0; first < d->shape->n; first++) {
    layout l = layout_dense(d->shape);
    for (int last = first; last < d->shape->n && d->shape->at[last] > 1; last++) {
      l.offset += (l.extent[last] - 1) * l.stride[last];
      l.stride[last] = -l.stride[last];
      if (parts_agree(d, layout_dense(d->shape), l))
        return (reason){REASON_REVERSED, .at = dims_range(first, last + 1)};
    }
  }
  return (reason){REASON_NONE};
}

static reason shifted(const difference *d) {
  for (int first = 0; first < d->shape->n; first++) {
    layout early = layout_dense(d->shape), late = early;
    for (int last = first; last < d->shape->n && d->shape->at[last] > 2; last++) {
      late.extent[last] = --early.extent[last];
      late.offset += late.stride[last];
      if (parts_agree(d, early, late) || parts_agree(d, late, early))
        return (reason){REASON_SHIFTED, .at = dims_range(first, last + 1)};
    }
  }
  return (reason){REASON_NONE};
}

/* The inside must be right, and large enough that this is no accident. */
static reason at_borders(const difference *d) {
  for (int width = 1; width <= 3; width++)
    for (int first = 0; first + width <= d->shape->n; first++) {
      layout inside = layout_dense(d->shape);
      for (int a = first; a < first + width; a++) {
        inside.extent[a] = MAX(inside.extent[a] - 2, 0);
        inside.offset += inside.stride[a];
      }
      if (4 * layout_count(&inside) >= d->count && parts_agree(d, inside, inside))
        return (reason){REASON_BORDERS, .at = dims_range(first, first + width)};
    }
  return (reason){REASON_NONE};
}

bool is_rescaled(const comparison *x, int64_t count) {
  double distance = relative_distance(x->got, x->want, count, x->multiple);
  return relative_distance(x->got, x->want, count, fit_multiple(x->got, x->want, count)) <=
         leeway(x, distance);
}

reason find_pattern(const comparison *x, const dims *shape) {
  static reason (*const tests[])(const difference *) = {swapped, reversed, shifted, at_borders};
  int64_t count = dims_product(shape), zeros = 0;
  for (int64_t k = 0; k < count; k++) {
    if (isnan(x->got[k].f)) return (reason){REASON_NAN};
    zeros += x->got[k].f == 0;
  }
  if (!cells_are_finite(x->got, count)) return (reason){REASON_INFINITE};
  if (zeros == count) return (reason){REASON_ZERO};
  if (x->largest == 0) return (reason){REASON_NOT_ZERO};
  if (x->worst.count == 1 && count > 1) return (reason){REASON_ONE_ELEMENT};
  double scale = fit_multiple(x->got, x->want, count) / x->multiple;
  if (is_rescaled(x, count))
    return (reason){fabs(scale + 1) < F32_FLOOR + x->blur ? REASON_SIGN_FLIPPED : REASON_SCALED,
                    .numbers = {scale}};
  difference d = {x, shape, count, relative_distance(x->got, x->want, count, x->multiple)};
  reason found = {REASON_NONE};
  for (size_t i = 0; i < G_N_ELEMENTS(tests) && !found.kind; i++) found = tests[i](&d);
  return found;
}
