#include "harness/verdict/agreement.h"

#include <math.h>

void compare_within(comparison *x, const bounded *b) {
  int64_t count = type_count(b->type), worst = 0;
  double most = dtype_largest(b->type->element) / GRADIENT_HEADROOM;
  double furthest = 0, worst_distance = -1, sum = 0, squares = 0, seen = 0, blur = 0;
  bool is_zero = true;
  *x = (comparison){x->got_value, x->want_value, x->got, x->want, 1, .precision = INFINITY};
  for (int64_t k = 0; k < count; k++) {
    double size = fabs(x->want[k].f), distance = fabs(x->got[k].f - x->want[k].f);
    double tolerance = b->bounds[k].f + b->floor + (b->spread ? b->spread[k] : 0);
    if (!(size + tolerance <= most)) tolerance = INFINITY;
    x->largest = MAX(x->largest, size);
    x->loosest = MAX(x->loosest, tolerance);
    sum += size;
    squares += size * size;
    is_zero &= size <= tolerance;
    if (isinf(tolerance) || (!isfinite(distance) && b->bounds[k].f > size + b->floor)) continue;
    if (tolerance < SEEN_SHARE * size) {
      seen += size * size;
      blur += tolerance * tolerance;
      if (2 * tolerance < x->precision * size) x->precision = 2 * tolerance / size;
    }
    if (distance > furthest && (tolerance < SEEN_SHARE * size || distance > tolerance)) furthest = distance;
    if (distance <= tolerance) continue;
    x->worst.count++;
    if (isnan(worst_distance) || distance <= worst_distance) continue;
    worst_distance = distance;
    worst = k;
    x->worst.tolerance = tolerance;
  }
  if (x->worst.count)
    x->worst = (mismatch){dims_coordinates(&b->type->shape, worst), x->got[worst].f, x->want[worst].f,
                          x->worst.tolerance, x->worst.count};
  x->mean = sum / (double)MAX(count, 1);
  x->error = isnan(worst_distance) ? NAN : furthest ? furthest / x->largest : 0;
  x->blur = seen ? sqrt(blur / seen) : 0;
  x->resolved = seen > squares / 2;
  x->zero = is_zero;
}
