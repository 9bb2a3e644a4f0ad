#include "harness/check/compare.h"

#include "kernels/graph/compose.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <float.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

static const double F64_FLOOR = 256 * DBL_EPSILON;
/* The square of anything smaller underflows, and a quotient rule may well square it. */
static const double UNDERFLOW = 0x1p-500;
/* The tolerance is this many times the furthest that any sample moved the two sides. */
static const double SPREAD_MARGIN = 3;
/* A difference this many times the largest spread in its tensor will not be explained by more samples. */
static const double HOPELESS = 1e4;
static const double FEW_DIGITS = 1e-3;

/* One sample may by chance leave a value where it was, which would make any difference look hopeless. */
enum { LEAST_SAMPLES = 4 };
enum { MOST_SAMPLES = 24, MOST_COSTLY_SAMPLES = 6, FIT_SAMPLES = 1001 };

void comparer_init(comparer *c, graph *g, values roots, rounding_kind kind, bool pooled, bool costly) {
  *c = (comparer){
      g, roots, kind, pooled || costly, costly, kind == ROUND_CONSTANTS ? coarsest_rounding(g) : 0, NULL};
}

void comparer_clear(comparer *c) { g_clear_pointer(&c->rounding, rounding_free); }

static const node *node_of(const comparer *c, const comparison *x) {
  return node_at(c->g, x->want_value ? x->want_value : x->got_value);
}

/* An element's tolerance is relative |want| + absolute + F64_FLOOR terms + SPREAD_MARGIN spread. In a costly
 * comparison it may use `pooled` too: see is_noise. */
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
    sum += size, total += distance;
  }
  x->largest = largest;
  x->error = isnan(total) ? NAN : furthest == 0 ? 0 : furthest / largest;
  a->mean_size = sum / (double)MAX(count, 1), a->mean_distance = total / (double)MAX(count, 1);
}

/* Rounding that is typical of a tensor explains an error that is small beside its own element. It explains a
 * large one only where a sum happened to cancel: in a few elements, by no more than the others are off. A
 * part that is tiny beside the rest, and wrong, is neither. */
static bool is_noise(const comparison *x, const allowance *a, double want, double excess,
                     int64_t *cancellations_left) {
  if (!(excess <= a->pooled)) return false;
  return excess <= FEW_DIGITS * fabs(want) || x->largest <= a->pooled ||
         (excess <= 64 * a->mean_distance && --*cancellations_left >= 0);
}

/* Finds the worst element past its tolerance. Returns the largest tolerance that the reference alone calls
 * for. */
static double apply(const comparer *c, comparison *x, const allowance *a) {
  const node *n = node_of(c, x);
  double scale = 1 / x->multiple, furthest = -1, floors = 0;
  int64_t worst = 0, cancellations_left = 4 + n->count / 1000;
  x->worst.count = 0;
  for (int64_t k = 0; k < n->count; k++) {
    double got = x->got[k].f * scale, want = x->want[k].f, distance = fabs(got - want);
    double floor = a->relative * fabs(want) + a->absolute + (x->terms ? F64_FLOOR * x->terms[k].f : 0);
    double tolerance = floor + (a->spread ? SPREAD_MARGIN * a->spread[k] : 0);
    floors = floor > floors ? floor : floors;
    if (distance <= tolerance || is_noise(x, a, want, distance - tolerance, &cancellations_left)) continue;
    x->worst.count++;
    if (isnan(furthest) || distance <= furthest) continue;
    furthest = distance, worst = k;
    x->worst.emitted = got, x->worst.reference = want, x->worst.tolerance = tolerance;
  }
  if (x->worst.count) x->worst.element = dims_coordinates(&n->type.shape, worst);
  x->loosest = floors + SPREAD_MARGIN * a->widest;
  return floors + SPREAD_MARGIN * a->widest_of_reference;
}

/* Noise in the emitted side is no reason to take a solid reference for zero. */
static void classify(const comparer *c, comparison *x, double reference_noise) {
  x->resolved = x->largest > 0 && x->error <= MAX(FEW_DIGITS, 32 * c->constants);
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
  if (c->costly) a->pooled = MAX(a->pooled, SPREAD_MARGIN * sum / (double)count);
}

static bool is_open(const comparison *x, const allowance *a, bool sampled_enough) {
  double distance = fabs(x->worst.emitted - x->worst.reference);
  return x->worst.count > 0 && isfinite(distance) && (!sampled_enough || distance < HOPELESS * a->widest);
}

/* Cancellation can leave both sides exactly zero where the reals would not. */
static bool has_vanished(const comparer *c, const comparison *x) {
  return !c->pooled && x->largest == 0 && x->want_value && node_of(c, x)->op != OP_CONSTANT;
}

bool compare_all(comparer *c, point at, comparison *list, int count, GError **error) {
  allowance *allowed = g_new0(allowance, count);
  bool open = false, evaluated = true;
  for (int i = 0; i < count; i++) {
    allowance *a = &allowed[i];
    double constants = c->costly ? 4 * MIN(c->constants, FLT_EPSILON / 2) : 0;
    measure_sizes(&list[i], node_of(c, &list[i])->count, a);
    a->relative = F64_FLOOR + constants, a->pooled = constants * a->mean_size;
    a->absolute = UNDERFLOW + (c->pooled ? F64_FLOOR * a->mean_size : 0);
    list[i].unmeasurable = false;
    list[i].worst.count = 0;
    bool within_floor = list[i].largest > 0 && list[i].error * list[i].largest <= allowed[i].absolute &&
                        list[i].error <= FEW_DIGITS;
    classify(c, &list[i], within_floor ? 0 : apply(c, &list[i], &allowed[i]));
    open |= is_open(&list[i], &allowed[i], false) || has_vanished(c, &list[i]);
  }
  for (int sample = 0; open && sample < (c->costly ? MOST_COSTLY_SAMPLES : MOST_SAMPLES); sample++) {
    if (!c->rounding) c->rounding = rounding_new(c->g, c->roots, c->kind);
    if (c->costly) progress_extend(2 * graph_work(c->g, c->roots));
    if (!(evaluated = rounding_sample(c->rounding, at, sample, error))) break;
    open = false;
    for (int i = 0; i < count; i++) {
      if (list[i].worst.count == 0 && (sample > 0 || !has_vanished(c, &list[i]))) continue;
      widen(c, &list[i], &allowed[i]);
      classify(c, &list[i], apply(c, &list[i], &allowed[i]));
      open |= is_open(&list[i], &allowed[i], c->costly || sample + 1 >= LEAST_SAMPLES);
    }
  }
  for (int i = 0; i < count; i++) {
    list[i].unmeasurable &= list[i].worst.count > 0;
    g_free(allowed[i].spread);
  }
  g_free(allowed);
  if (c->costly) comparer_clear(c);
  return evaluated;
}

bool hangs_on_ties(const comparer *c, point at, const comparison *list, int count, GError **error) {
  g_auto(comparer) loose = *c;
  loose.rounding = rounding_new(c->g, c->roots, ROUND_TIES);
  g_autofree bool *excused = g_new0(bool, count);
  bool all = false;
  for (int sample = 0; !all && sample < MOST_SAMPLES && rounding_sample(loose.rounding, at, sample, error);
       sample++) {
    all = true;
    for (int i = 0; i < count; i++) {
      const comparison *x = &list[i];
      dims strides = dims_strides(&node_of(c, x)->type.shape);
      int64_t k = 0;
      for (int a = 0; x->worst.count && a < strides.n; a++) k += strides.at[a] * x->worst.element.at[a];
      double moved =
          x->worst.count ? movement(x, sampled(&loose, x->got_value), sampled(&loose, x->want_value), k) : 0;
      excused[i] |=
          !x->worst.count || (isfinite(moved) && 4 * moved >= fabs(x->worst.emitted - x->worst.reference));
      all &= excused[i];
    }
  }
  return all;
}

bool is_volatile(const comparer *c, point at, const comparison *list, int count, GError **error) {
  g_auto(comparer) plain = *c;
  plain.rounding = rounding_new(c->g, c->roots, ROUND_F64);
  for (int sample = 0; sample < LEAST_SAMPLES && rounding_sample(plain.rounding, at, sample, error); sample++)
    for (const comparison *x = list; x < list + count; x++) {
      const cell *want = sampled(&plain, x->want_value);
      for (int64_t k = 0; !x->zero && k < node_of(c, x)->count; k++)
        if (movement(x, NULL, want, k) > 1e-9 * x->largest) return true;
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
    apart += difference * difference, size += want[k].f * want[k].f;
  }
  return apart == 0 ? 0 : isnan(apart / size) ? INFINITY : sqrt(apart / size);
}
