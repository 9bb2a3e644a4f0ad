#include "harness/verdict/judge_compiled.h"

#include "support/mix.h"

#include <math.h>

typedef struct {
  compiled *c;
  const snapshot *s;
  const probe *p;
  double low, high;
  double *start, *along; /* from the probe's first element on */
} path;

static double finite_or_zero(double x) { return isfinite(x) ? x : 0; }

/* The claim is applied to the step as it was rounded, and outputs are subtracted before they are summed, so
 * that neither the inputs' rounding nor the outputs that stay put add any noise. */
static double residual(void *context, double t) {
  const path *w = context;
  compiled *c = w->c;
  buffer *x = &c->inputs[w->p->input];
  const double *claimed = w->s->gradients[w->p->input] + w->p->first;
  double change = 0;
  for (int64_t k = 0; k < w->p->end - w->p->first; k++) {
    double moved = w->start[k] + t * w->along[k];
    if (w->along[k] != 0 && (moved < w->low || moved > w->high)) return NAN;
    buffer_set(x, w->p->first + k, (cell){.f = moved});
    change -= finite_or_zero(claimed[k]) * (buffer_get(x, w->p->first + k) - w->start[k]);
  }
  if (!compiled_forward(c, 0)) return NAN;
  for (int i = 0; i < c->kernel->output_count; i++)
    for (int64_t e = 0; e < c->outputs[i].count; e++)
      change += buffer_get(&c->cotangents[i], e) * (buffer_get(&c->outputs[i], e) - w->s->outputs[i][e]);
  return change;
}

/* How far the one-sided slopes can differ. Kinks in two outputs may cancel in the residual and leave it
 * looking smooth, so this adds them by size. Curvature and noise only make it larger. */
static double bend(const path *w, double h) {
  const compiled *c = w->c;
  g_autofree double *sums = g_new0(double, c->elements);
  double total = 0;
  for (int side = -1; side <= 1; side += 2) {
    if (!isfinite(residual((void *)w, side * h))) return INFINITY;
    double *sum = sums;
    for (int i = 0; i < c->kernel->output_count; i++)
      for (int64_t e = 0; e < c->outputs[i].count; e++, sum++) {
        *sum += buffer_get(&c->outputs[i], e) - w->s->outputs[i][e];
        if (side > 0) total += fabs(*sum * buffer_get(&c->cotangents[i], e));
      }
  }
  return total / h;
}

static estimate measure_finite(const path *w, const blackbox *b, double negligible, int *window) {
  estimate e = blackbox_confirm(b, window);
  double h = sqrt(b->epsilon);
  if (e.verdict == SLOPE_REFUTED) {
    double narrow = bend(w, h / 4), wide = bend(w, 2 * h);
    bool kinked = !(narrow >= NOISY_BEND * wide || wide >= CURVED_BEND * narrow) || isinf(wide);
    if (kinked && !(fabs(e.value) > KINK_MARGIN * fmin(fmin(narrow, wide), bend(w, 16 * h))))
      e.verdict = SLOPE_UNRESOLVED;
  }
  if (e.verdict == SLOPE_UNRESOLVED && fabs(e.value) <= e.radius && e.radius <= negligible)
    e.verdict = SLOPE_CONFIRMED;
  return e;
}

/* Steps go by the size of the input as a whole: an element's own may be next to nothing. */
static double step_unit(const buffer *x) {
  enum { SAMPLED = 64 };
  double sum = 0;
  int64_t count = MIN(x->count, SAMPLED);
  for (int64_t k = 0; k < count; k++) sum += fabs(buffer_get(x, k * x->count / count));
  return sum > 0 && count > 1 ? sum / (double)count : fmax(sum, 1);
}

measurement probe_kernel(compiled *c, const snapshot *s, const probe *p, int *window) {
  const vjpcheck_tensor *declared = &c->kernel->inputs[p->input];
  buffer *x = &c->inputs[p->input];
  const double *claimed = s->gradients[p->input] + p->first;
  int64_t count = p->end - p->first;
  g_autofree double *start = g_new0(double, count), *along = g_new0(double, count);
  bool bounded = declared->low < declared->high;
  path w = {c, s, p, bounded ? declared->low : -INFINITY, bounded ? declared->high : INFINITY, start, along};
  double unit = step_unit(x), slope = 0, terms = 0, length = 0;
  for (int64_t k = 0; k < count; k++) {
    start[k] = buffer_get(x, p->first + k);
    double size = fmax(unit, fabs(start[k]) / 4), room = fmin(start[k] - w.low, w.high - start[k]);
    double factor = (double)(mix((uint64_t)p->first, (uint64_t)k) >> 11) * 0x1p-53 - 0.5;
    along[k] = p->ties     ? size * (start[k] == start[0])
               : count > 1 ? fmin(size, 4 * room) * (factor + copysign(0.5, factor))
                           : size;
    slope += claimed[k] * along[k];
    length = hypot(length, along[k]);
    terms = hypot(terms, fmax(finite_or_zero(fabs(claimed[k])), s->typical[p->input]) * along[k]);
  }
  /* Where the whole gradient is zero but for rounding, it is judged beside the cotangents, of order one. */
  double half_digits = sqrt(s->epsilon), noise = s->noise[p->input],
         enough = fmax(CONFIRMING_MARGIN * half_digits, FINEST_CONFIRMATION);
  bool zero = s->largest[p->input] <= fmax(noise, half_digits);
  blackbox b = {residual,
                &w,
                s->epsilon,
                .quantum = 2 * s->epsilon * s->weight,
                .allowance = half_digits * terms + noise * length,
                .resolution = enough * (terms > 0 ? terms : length)};
  estimate e = {SLOPE_UNRESOLVED, NAN, 0};
  if (isfinite(slope) && length > 0)
    e = measure_finite(&w, &b, zero ? enough * length : 0, window);
  else if (count == 1 && blackbox_is_bounded(&b))
    e = (estimate){SLOPE_REFUTED, (residual(&w, half_digits) - residual(&w, -half_digits)) / 2 / half_digits};
  for (int64_t k = 0; k < count; k++) buffer_set(x, p->first + k, (cell){.f = start[k]});
  double per = p->ties ? along[0] : length;
  return (measurement){e.verdict, slope / per, (finite_or_zero(slope) + e.value) / per, e.radius / per};
}
