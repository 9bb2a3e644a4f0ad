#include "harness/library/kernel_points.h"

#include "support/mix.h"

#include <math.h>

static double uniform(uint64_t seed, int64_t k) { return (double)(mix(seed, (uint64_t)k) >> 11) * 0x1p-53; }

static double draw_unbounded(draw_style style, uint64_t seed, int64_t k) {
  /* exp overflows f32 at 89, and f64 at 710. */
  static const double sizes[DRAW_STYLES] = {1.5, 8, 0.25, 1.5, 1.5, 0, 200, 2000};
  double x = (2 * uniform(seed, k) - 1) * sizes[style];
  if (style == DRAW_SOME_ZEROS && uniform(~seed, k) < 0.3) return 0;
  return style == DRAW_TIES ? round(x) + 0.0 : x;
}

static double draw_real(double low, double high, draw_style style, uint64_t seed, int64_t k) {
  double x = draw_unbounded(style, seed, k), u = uniform(seed, k);
  if (style >= DRAW_SOME_ZEROS && x >= low && x <= high) return x;
  if (style == DRAW_TIES) u = round(2 * u) / 2;
  if (isfinite(low) && isfinite(high)) return low * (1 - u) + high * u;
  return isfinite(low) ? low + fabs(x) : isfinite(high) ? high - fabs(x) : x;
}

void kernel_draw(const runner *r, draw_style style, range_guess guess, uint64_t seed, cell **at) {
  static const double guesses[RANGE_GUESSES][2] = {
      {-INFINITY, INFINITY}, {0.1, INFINITY}, {0.05, 0.95}, {1.1, INFINITY}};
  const vjpcheck_kernel *kernel = r->kernel;
  for (int i = 0; i < kernel->input_count; i++) {
    const vjpcheck_tensor *t = &kernel->inputs[i];
    bool declared = t->low != 0 || t->high != 0;
    double low = declared ? t->low : guesses[guess][0], high = declared ? t->high : guesses[guess][1];
    uint64_t own = mix(seed, (uint64_t)i);
    for (int64_t k = 0; k < r->inputs[i].count; k++) {
      if (t->values)
        at[i][k] = buffer_read(&r->inputs[i], t->values, k);
      else if (t->role == VJPCHECK_INDEX)
        at[i][k].i = (int64_t)(ceil(t->low) + floor(uniform(own, k) * (floor(t->high) - ceil(t->low) + 1)));
      else
        at[i][k].f = dtype_round(r->real, draw_real(low, high, style, own, k));
    }
  }
  /* A cotangent near zero would hide whatever is wrong behind it. */
  for (int i = 0; i < kernel->output_count; i++)
    for (int64_t k = 0; k < r->outputs[i].count; k++) {
      double u = 2 * uniform(mix(~seed, (uint64_t)i), k) - 1;
      at[kernel->input_count + i][k].f = dtype_round(r->real, u + copysign(0.5, u));
    }
}
