#include "harness/verdict/agreement.h"

#include "support/parallel.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { FIT_SAMPLES = 1001 };

comparer comparer_for(const problem *p, values roots, rounding_kind kind) {
  comparer c = {p->g, roots, kind, p->effort.rounding_samples, F64_FLOOR, UNDERFLOW};
  c.pools = takes(p, SHORTCUT_POOLED_FLOOR);
  c.estimates = takes(p, SHORTCUT_ESTIMATED_ROUNDING);
  c.constants = kind == ROUND_CONSTANTS ? coarsest_rounding(p->g) : 0;
  return c;
}

static rounding *perturbed(const comparer *c, rounding_kind kind) {
  return rounding_new(c->g, c->roots, (perturbation){kind, OPERATION_ULPS, DECLARED_OPERATION_ULPS});
}

void comparer_clear(comparer *c) { g_clear_pointer(&c->rounding, rounding_free); }

static const node *node_of(const comparer *c, const comparison *x) {
  return node_at(c->g, x->want_value ? x->want_value : x->got_value);
}

/* An element's tolerance is relative |want| + absolute + F64_FLOOR terms + SPREAD_MARGIN spread. Where
 * rounding is estimated it may use `pooled` too: see is_noise. */
typedef struct {
  double relative, absolute, pooled;
  double mean_size, mean_distance;
  double *spread, widest, widest_of_reference;
} allowance;

VECTORIZED static void measure_sizes(comparison *x, int64_t count, allowance *a) {
  const cell *got = x->got, *want = x->want;
  double largest = 0, sum = 0, furthest = 0, total = 0, scale = 1 / x->multiple;
#pragma omp simd reduction(max : largest, furthest) reduction(+ : sum, total)
  for (int64_t k = 0; k < count; k++) {
    double size = fabs(want[k].f), distance = fabs(got[k].f * scale - want[k].f);
    largest = size > largest ? size : largest;
    furthest = distance > furthest ? distance : furthest;
    sum += size;
    total += distance;
  }
  x->largest = largest;
  x->error = isnan(total) ? NAN : furthest == 0 ? 0 : furthest / largest;
  a->mean_size = sum / (double)MAX(count, 1);
  a->mean_distance = total / (double)MAX(count, 1);
}

/* Rounding that is typical of a tensor explains an error that is small beside its own element. It explains a
 * large one only where a sum happened to cancel: in a few elements, by no more than the others are off. A
 * part that is tiny beside the rest, and wrong, is neither. */
static bool is_noise(const comparison *x, const allowance *a, double want, double excess,
                     int64_t *cancellations_left) {
  if (!(excess <= a->pooled)) return false;
  return excess <= FEW_DIGITS * fabs(want) || x->largest <= a->pooled ||
         (excess <= CANCELLATION_ERROR * a->mean_distance && --*cancellations_left >= 0);
}

/* Finds the worst element past its tolerance. Returns the largest tolerance that the reference alone calls
 * for. */
static double apply(const comparer *c, comparison *x, const allowance *a) {
  const node *n = node_of(c, x);
  double scale = 1 / x->multiple, furthest = -1, floors = 0;
  int64_t worst = 0, cancellations_left = FEW_CANCELLATIONS + n->count / ELEMENTS_PER_CANCELLATION;
  x->worst.count = 0;
  for (int64_t k = 0; k < n->count; k++) {
    double got = x->got[k].f * scale, want = x->want[k].f, distance = fabs(got - want);
    double floor = a->relative * fabs(want) + a->absolute + (x->terms ? F64_FLOOR * x->terms[k].f : 0);
    double tolerance = floor + (a->spread ? SPREAD_MARGIN * a->spread[k] : 0);
    floors = floor > floors ? floor : floors;
    if (distance <= tolerance || is_noise(x, a, want, distance - tolerance, &cancellations_left)) continue;
    x->worst.count++;
    if (isnan(furthest) || distance <= furthest) continue;
    furthest = distance;
    worst = k;
    x->worst.emitted = got;
    x->worst.reference = want;
    x->worst.tolerance = tolerance;
  }
  if (x->worst.count) x->worst.element = dims_coordinates(&n->type.shape, worst);
  x->loosest = floors + SPREAD_MARGIN * a->widest;
  return floors + SPREAD_MARGIN * a->widest_of_reference;
}

/* Noise in the emitted side is no reason to take a solid reference for zero. */
static void classify(const comparer *c, comparison *x, double reference_noise) {
  x->resolved = x->largest > 0 && x->error <= MAX(FEW_DIGITS, CONSTANT_ROUNDINGS * c->constants);
  x->zero = !x->resolved && x->worst.count == 0 && x->largest <= reference_noise;
}

static const cell *sampled(const comparer *c, value v) {
  return v ? rounding_output(c->rounding, values_find(c->roots, v)) : NULL;
}

/* Both sides count in full: a constant that moves them together may yet be rounded differently in each. */
static double movement(const comparison *x, const cell *got, const cell *want, int64_t k) {
  return (got ? fabs((got[k].f - x->got[k].f) / x->multiple) : 0) +
         (want ? fabs(want[k].f - x->want[k].f) : 0);
}

static double multiple_moved(const comparer *c, const comparison *anchor) {
  int64_t count = node_of(c, anchor)->count;
  double moved = fabs(fit_multiple(sampled(c, anchor->got_value), anchor->got, count) - 1) +
                 fabs(fit_multiple(sampled(c, anchor->want_value), anchor->want, count) - 1);
  return isfinite(moved) ? moved : 0;
}

static void widen(const comparer *c, comparison *x, allowance *a) {
  const cell *got = sampled(c, x->got_value), *want = sampled(c, x->want_value);
  int64_t count = node_of(c, x)->count;
  double sum = 0, rescaled = x->anchor ? multiple_moved(c, x->anchor) : 0;
  if (!a->spread) a->spread = g_new0(double, count);
  for (int64_t k = 0; k < count; k++) {
    double moved = movement(x, got, want, k) + rescaled * fabs(x->want[k].f);
    if (!isfinite(moved)) {
      x->unmeasurable |= isfinite(x->got[k].f);
      continue;
    }
    sum += a->spread[k] = MAX(a->spread[k], moved);
    a->widest = MAX(a->widest, moved);
    a->widest_of_reference = MAX(a->widest_of_reference, movement(x, NULL, want, k));
  }
  /* With few samples, some elements will have moved little by chance. */
  if (c->estimates) a->pooled = MAX(a->pooled, SPREAD_MARGIN * sum / (double)count);
}

static bool is_open(const comparison *x, const allowance *a, bool sampled_enough) {
  double distance = fabs(x->worst.emitted - x->worst.reference);
  return x->worst.count > 0 && isfinite(distance) && (!sampled_enough || distance < HOPELESS * a->widest);
}

/* Cancellation can leave both sides exactly zero where the reals would not. */
static bool has_vanished(const comparer *c, const comparison *x) {
  return !c->pools && x->largest == 0 && x->want_value && node_of(c, x)->op != OP_CONSTANT;
}

static allowance hold_to_floor(const comparer *c, comparison *x) {
  double constants = c->estimates ? ESTIMATED_CONSTANTS * MIN(c->constants, FLT_EPSILON / 2) : 0;
  allowance a = {c->relative + constants};
  measure_sizes(x, node_of(c, x)->count, &a);
  a.pooled = constants * a.mean_size;
  a.absolute = c->absolute + (c->pools ? F64_FLOOR * a.mean_size : 0);
  bool within = x->largest > 0 && x->error * x->largest <= a.absolute && x->error <= FEW_DIGITS;
  classify(c, x, within ? 0 : apply(c, x, &a));
  return a;
}

bool compare_all(comparer *c, point at, comparison *list, int count, GError **error) {
  g_autofree allowance *allowed = g_new(allowance, count);
  bool open = false, evaluated = true;
  for (int i = 0; i < count; i++) {
    allowed[i] = hold_to_floor(c, &list[i]);
    open |= is_open(&list[i], &allowed[i], false) || has_vanished(c, &list[i]);
  }
  for (int sample = 0; open && sample < c->samples; sample++) {
    if (!c->rounding) c->rounding = perturbed(c, c->kind);
    if (!(evaluated = rounding_sample(c->rounding, at, sample, error))) break;
    open = false;
    for (int i = 0; i < count; i++) {
      if (list[i].worst.count == 0 && (sample > 0 || !has_vanished(c, &list[i]))) continue;
      widen(c, &list[i], &allowed[i]);
      classify(c, &list[i], apply(c, &list[i], &allowed[i]));
      open |= is_open(&list[i], &allowed[i], c->estimates || sample + 1 >= LEAST_SAMPLES);
    }
  }
  for (int i = 0; i < count; i++) {
    list[i].unmeasurable &= list[i].worst.count > 0;
    g_free(allowed[i].spread);
  }
  /* It is seldom wanted twice then, and holds as much memory as the check does. */
  if (c->estimates) comparer_clear(c);
  return evaluated;
}

bool hangs_on_ties(const comparer *c, point at, const comparison *list, int count, GError **error) {
  g_auto(comparer) loose = *c;
  loose.rounding = perturbed(c, ROUND_TIES);
  g_autofree bool *excused = g_new0(bool, count);
  bool all = false;
  for (int sample = 0; !all && sample < c->samples && rounding_sample(loose.rounding, at, sample, error);
       sample++) {
    all = true;
    for (int i = 0; i < count; i++) {
      const comparison *x = &list[i];
      int64_t k = dims_position(&node_of(c, x)->type.shape, &x->worst.element);
      double moved =
          x->worst.count ? movement(x, sampled(&loose, x->got_value), sampled(&loose, x->want_value), k) : 0;
      excused[i] |= !x->worst.count ||
                    (isfinite(moved) && moved >= TIE_SHARE * fabs(x->worst.emitted - x->worst.reference));
      all &= excused[i];
    }
  }
  return all;
}

bool is_volatile(const comparer *c, point at, const comparison *list, int count, GError **error) {
  g_auto(comparer) plain = *c;
  plain.rounding = perturbed(c, ROUND_F64);
  for (int sample = 0; sample < LEAST_SAMPLES && rounding_sample(plain.rounding, at, sample, error); sample++)
    for (const comparison *x = list; x < list + count; x++) {
      const cell *want = sampled(&plain, x->want_value);
      for (int64_t k = 0; !x->zero && k < node_of(c, x)->count; k++)
        if (movement(x, NULL, want, k) > NEGLIGIBLE * x->largest) return true;
    }
  return false;
}

double fit_multiple(const cell *got, const cell *want, int64_t count) {
  double mean = 0, ratios[FIT_SAMPLES];
  for (int64_t k = 0; k < count; k++) mean += fabs(want[k].f) / (double)count;
  int64_t large = 0, seen = 0;
  for (int64_t k = 0; k < count; k++) large += fabs(want[k].f) >= mean / 2;
  size_t taken = 0;
  for (int64_t k = 0, stride = divide_up(large + 1, FIT_SAMPLES); k < count && mean > 0; k++)
    if (fabs(want[k].f) >= mean / 2 && seen++ % stride == 0 && isfinite(got[k].f / want[k].f))
      ratios[taken++] = got[k].f / want[k].f;
  return taken ? gsl_stats_select(ratios, 1, taken, taken / 2) : NAN;
}

double relative_distance(const cell *got, const cell *want, int64_t count, double multiple) {
  double apart = 0, size = 0;
  for (int64_t k = 0; k < count; k++) {
    double difference = got[k].f / multiple - want[k].f;
    apart += difference * difference;
    size += want[k].f * want[k].f;
  }
  return apart == 0 ? 0 : isnan(apart / size) ? INFINITY : sqrt(apart / size);
}
