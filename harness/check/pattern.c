#include "harness/check/pattern.h"

#include "kernels/tensor/layout.h"

#include <math.h>

/* A description fits when it leaves this share of the error unexplained. */
static const double LEFT_OVER = 1e-3;

typedef struct {
  const comparison *x;
  const dims *shape;
  int64_t count;
  double distance;
} evidence;

/* Whether part of the emitted tensor is part of the reference. The layouts have equal extents. */
static bool parts_agree(const evidence *e, layout got, layout want) {
  int64_t count = layout_count(&got);
  g_autofree cell *a = g_new(cell, count), *b = g_new(cell, count);
  layout_read_all(got, e->x->got, a);
  layout_read_all(want, e->x->want, b);
  return relative_distance(a, b, count, e->x->multiple) <= LEFT_OVER * MIN(e->distance, 1);
}

static const char *swapped(arena *memory, const evidence *e) {
  for (int a = 0; a < e->shape->n; a++)
    for (int b = a + 1; b < e->shape->n; b++) {
      dims order = dims_range(0, e->shape->n);
      order.at[a] = b, order.at[b] = a;
      /* Where the extents differ, this is a reshape in place of a transpose. */
      if (e->shape->at[a] > 1 && e->shape->at[b] > 1 &&
          parts_agree(e, layout_dense(e->shape), layout_of_axes(e->shape, &order)))
        return arena_printf(memory, "axes %d and %d swapped", a, b);
    }
  return NULL;
}

/* One axis, or a run of neighbouring ones, as a kernel's spatial axes are. */
static const char *reversed(arena *memory, const evidence *e) {
  for (int first = 0; first < e->shape->n; first++) {
    layout l = layout_dense(e->shape);
    for (int last = first; last < e->shape->n && e->shape->at[last] > 1; last++) {
      l.offset += (l.extent[last] - 1) * l.stride[last];
      l.stride[last] = -l.stride[last];
      if (!parts_agree(e, layout_dense(e->shape), l)) continue;
      dims axes = dims_range(first, last + 1);
      return first == last ? arena_printf(memory, "reversed along axis %d", first)
                           : arena_printf(memory, "reversed along axes %s", dims_text(&axes).s);
    }
  }
  return NULL;
}

static const char *shifted(arena *memory, const evidence *e) {
  for (int first = 0; first < e->shape->n; first++) {
    layout early = layout_dense(e->shape), late = early;
    for (int last = first; last < e->shape->n && e->shape->at[last] > 2; last++) {
      early.extent[last]--, late.extent[last]--;
      late.offset += late.stride[last];
      if (!parts_agree(e, early, late) && !parts_agree(e, late, early)) continue;
      dims axes = dims_range(first, last + 1);
      return first == last ? arena_printf(memory, "shifted by one along axis %d", first)
                           : arena_printf(memory, "shifted by one along axes %s", dims_text(&axes).s);
    }
  }
  return NULL;
}

/* The inside must be right, and large enough that this is no accident. */
static const char *at_borders(arena *memory, const evidence *e) {
  for (int width = 1; width <= 3; width++)
    for (int first = 0; first + width <= e->shape->n; first++) {
      layout inside = layout_dense(e->shape);
      for (int a = first; a < first + width; a++)
        inside.extent[a] = MAX(inside.extent[a] - 2, 0), inside.offset += inside.stride[a];
      dims axes = dims_range(first, first + width);
      if (4 * layout_count(&inside) >= e->count && parts_agree(e, inside, inside))
        return arena_printf(memory, "only at the borders of %s %s", width == 1 ? "axis" : "axes",
                            dims_text(&axes).s);
    }
  return NULL;
}

bool is_rescaled(const comparison *x, int64_t count) {
  double distance = relative_distance(x->got, x->want, count, x->multiple);
  return relative_distance(x->got, x->want, count, fit_multiple(x->got, x->want, count)) <=
         LEFT_OVER * MIN(distance, 1);
}

const char *describe_pattern(arena *memory, const comparison *x, const dims *shape) {
  int64_t count = dims_product(shape), zeros = 0, nans = 0;
  for (int64_t k = 0; k < count; k++) zeros += x->got[k].f == 0, nans += isnan(x->got[k].f);
  if (nans) return "NaN";
  if (!cells_are_finite(x->got, count)) return "infinite";
  if (zeros == count) return "zero";
  if (x->largest == 0) return "not zero, where the true gradient is";
  if (x->worst.count == 1 && count > 1) return "one element";
  if (is_rescaled(x, count)) {
    double scale = fit_multiple(x->got, x->want, count) / x->multiple;
    int digits = 3 + (int)CLAMP(-log10(fabs(fabs(scale) - 1)) - 1, 0, 13);
    return fabs(scale + 1) < 1e-6 ? "sign flipped" : arena_printf(memory, "scaled by %.*g", digits, scale);
  }
  evidence e = {x, shape, count, relative_distance(x->got, x->want, count, x->multiple)};
  const char *(*const tests[])(arena *, const evidence *) = {swapped, reversed, shifted, at_borders};
  const char *found = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(tests) && !found; i++) found = tests[i](memory, &e);
  return found;
}
