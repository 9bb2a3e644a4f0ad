#include "harness/verdict/agreement.h"

#include "support/parallel.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

enum { FIT_SAMPLES = 1001 };

comparer comparer_for(const problem *p, values roots, bool exact) {
  comparer c = {p->g,
                roots,
                {OPERATION_ULPS, .frees_decisions = true},
                p->effort.rounding_samples,
                p->effort.least_samples,
                F64_FLOOR,
                UNDERFLOW};
  if (exact) return c;
  c.rtol = p->options.rtol;
  g_autofree bool *needed = graph_cone(p->g, roots);
  bool is_narrow = false;
  for (value v = 1; v < p->g->size; v++)
    is_narrow |= needed[v] && is_float(p->g, v) && element_of(p->g, v) != F64;
  if (!is_narrow) return c;
  c.relative += F32_FLOOR;
  c.absolute = F32_UNDERFLOW;
  c.constants = coarsest_rounding(p->g, needed);
  c.noise.constants = true;
  c.noise.unknown_count = find_unknowns(p->g, needed, MOST_UNKNOWNS, &c.noise.unknowns);
  c.shifts = arena_array(p->g->memory, cell, c.noise.unknown_count);
  return c;
}

static double floor_share(const comparer *c) { return c->relative + c->rtol + USE_MARGIN * c->constants; }

double least_precision(const problem *p) {
  comparer c = comparer_for(p, values_append(p->g, p->outputs, problem_claimed(p)), false);
  return floor_share(&c);
}

void comparer_clear(comparer *c) {
  g_clear_pointer(&c->noisy, rounding_free);
  g_clear_pointer(&c->shifted, rounding_free);
}

static const node *node_of(const comparer *c, const comparison *x) {
  return node_at(c->g, x->want_value ? x->want_value : x->got_value);
}

/* An element's tolerance is relative |want| + absolute + F64_FLOOR terms + SPREAD_MARGIN spread. It may use
 * `pooled` too: see is_noise. */
typedef struct {
  const comparison *sides; /* as they are judged, which is with any constants fitted */
  double absolute, pooled, mean_distance;
  int64_t cancellations; /* how many elements may be sums that cancelled */
  double *spread, widest, widest_of_reference;
} allowance;

typedef struct {
  double largest, mean, furthest, mean_distance;
} extent;

VECTORIZED static extent measure(const comparison *x, int64_t count) {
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
  double n = (double)MAX(count, 1);
  return (extent){largest, sum / n, isnan(total) ? NAN : furthest, total / n};
}

/* An error that is typical of its tensor is noise if it is small beside its own element. A large one is noise
 * only where a sum happened to cancel, which few do. A part that is tiny beside the rest, and wrong, is
 * neither. */
static bool is_noise(const comparison *x, const allowance *a, double want, double excess,
                     int64_t *cancellations_left) {
  if (!(excess <= a->pooled && excess <= TYPICAL_ERROR * a->mean_distance)) return false;
  return excess <= FEW_DIGITS * fabs(want) || x->largest <= a->pooled || --*cancellations_left >= 0;
}

/* Finds the worst element past its tolerance. Returns the largest tolerance that the reference alone calls
 * for. */
static double apply(const comparer *c, comparison *x, const allowance *a) {
  const node *n = node_of(c, x);
  const cell *got = a->sides->got, *want = a->sides->want;
  double scale = 1 / a->sides->multiple, furthest = -1, floors = 0;
  int64_t worst = 0, cancellations_left = a->cancellations;
  x->worst.count = 0;
  for (int64_t k = 0; k < n->count; k++) {
    double distance = fabs(got[k].f * scale - want[k].f);
    double floor = c->relative * fabs(want[k].f) + a->absolute + (x->terms ? F64_FLOOR * x->terms[k].f : 0);
    double tolerance = floor + (a->spread ? SPREAD_MARGIN * a->spread[k] : 0);
    floors = floor > floors ? floor : floors;
    if (distance <= tolerance || is_noise(x, a, want[k].f, distance - tolerance, &cancellations_left))
      continue;
    x->worst.count++;
    if (isnan(furthest) || distance <= furthest) continue;
    furthest = distance;
    worst = k;
    x->worst.tolerance = tolerance;
  }
  if (x->worst.count)
    x->worst = (mismatch){dims_coordinates(&n->type.shape, worst), x->got[worst].f / x->multiple,
                          x->want[worst].f, x->worst.tolerance, x->worst.count};
  x->loosest = floors + SPREAD_MARGIN * a->widest;
  return floors + SPREAD_MARGIN * a->widest_of_reference;
}

/* The largest error that still shows anything. A constant moves a gradient by about its own shift each time
 * that it is used. More than that is cancellation, with which a backward could excuse whatever it liked. */
static double cap_of(const comparer *c, bool is_fitted) {
  double cap = c->rtol + MAX(NOISE_CAP, CONSTANT_ROUNDINGS * c->constants);
  for (int j = 0; is_fitted && j < c->noise.unknown_count; j++) {
    const unknown *u = &c->noise.unknowns[j];
    cap += USE_MARGIN * u->uses * fabs(c->shifts[j].f * u->half_ulp / u->value);
  }
  return cap;
}

/* Noise in the emitted side is no reason to take a solid reference for zero. */
static void judge_elements(const comparer *c, comparison *x, const allowance *a) {
  double reference_noise = apply(c, x, a);
  x->resolved = x->largest > 0 && x->error <= cap_of(c, a->sides != x);
  x->zero = !x->resolved && x->worst.count == 0 && x->largest <= reference_noise;
  x->precision = fmax(x->precision, fmax(x->error, x->loosest / x->largest));
}

static const cell *sampled(const comparer *c, const rounding *r, value v) {
  return v ? rounding_output(r, values_find(c->roots, v)) : nullptr;
}

/* What moves both sides alike, as a forward that they share does, excuses nothing. */
static void widen(const comparer *c, comparison *x, allowance *a) {
  const cell *got = sampled(c, c->noisy, x->got_value), *want = sampled(c, c->noisy, x->want_value);
  int64_t count = node_of(c, x)->count;
  double sum = 0;
  if (!a->spread) a->spread = g_new0(double, count);
  for (int64_t k = 0; k < count; k++) {
    double ours = want ? want[k].f - x->want[k].f : 0,
           theirs = got ? (got[k].f - x->got[k].f) / x->multiple : 0;
    double moved = fabs(theirs - ours);
    if (!isfinite(moved)) {
      x->unmeasurable |= isfinite(x->got[k].f);
      continue;
    }
    sum += a->spread[k] = MAX(a->spread[k], moved);
    a->widest = MAX(a->widest, moved);
    a->widest_of_reference = MAX(a->widest_of_reference, fabs(ours));
  }
  /* Some elements will have moved little by chance. */
  a->pooled = MAX(a->pooled, SPREAD_MARGIN * sum / (double)count);
}

static bool is_open(const comparison *x, const allowance *a, bool sampled_enough) {
  double distance = fabs(x->worst.emitted - x->worst.reference);
  return x->worst.count > 0 && isfinite(distance) && (!sampled_enough || distance < HOPELESS * a->widest);
}

/* Cancellation can leave both sides exactly zero where the reals would not. */
static bool has_vanished(const comparer *c, const comparison *x) {
  return x->largest == 0 && x->want_value && node_of(c, x)->op != OP_CONSTANT;
}

static allowance hold_to_floor(const comparer *c, comparison *x, const comparison *sides, int64_t spare) {
  int64_t count = node_of(c, x)->count;
  extent e = measure(sides, count);
  if (sides == x) {
    x->largest = e.largest;
    x->mean = e.mean;
    x->error = e.furthest == 0 ? 0 : e.furthest / e.largest;
  }
  allowance a = {sides, c->absolute + c->rtol * e.largest, c->relative * e.mean, e.mean_distance,
                 spare + count / ELEMENTS_PER_CANCELLATION};
  /* Winograd's transform spreads the rounding of each element over its neighbours. */
  if (behind_views(c->g, node_of(c, x)->id)->op == OP_CONVOLUTION) a.absolute += F64_FLOOR * e.mean;
  x->precision = floor_share(c);
  x->resolved = e.largest > 0 && e.furthest == 0 && sides == x;
  if (!x->resolved) judge_elements(c, x, &a);
  return a;
}

static bool measure_noise(comparer *c, point at, comparison *list, allowance *allowed, int count,
                          GError **error) {
  bool open = false;
  for (int i = 0; i < count; i++) open |= is_open(&list[i], &allowed[i], false) || has_vanished(c, &list[i]);
  for (int sample = 0; open && sample < c->samples; sample++) {
    if (!c->noisy) c->noisy = rounding_new(c->g, c->roots, c->noise);
    if (!rounding_sample(c->noisy, at, sample, error)) return false;
    open = false;
    for (int i = 0; i < count; i++) {
      if (list[i].worst.count == 0 && (sample > 0 || !has_vanished(c, &list[i]))) continue;
      widen(c, &list[i], &allowed[i]);
      judge_elements(c, &list[i], &allowed[i]);
      open |= is_open(&list[i], &allowed[i], sample + 1 >= c->least_samples);
    }
  }
  return true;
}

bool compare_all(comparer *c, point at, comparison *list, int count, GError **error) {
  g_autofree allowance *allowed = g_new(allowance, count);
  int64_t elements = 0;
  for (int i = 0; i < count; i++) elements += node_of(c, &list[i])->count;
  int64_t spare = MIN(elements / ELEMENTS_PER_CANCELLATION, FEW_CANCELLATIONS);
  for (int i = 0; i < count; i++) allowed[i] = hold_to_floor(c, &list[i], &list[i], spare);

  g_autofree comparison *fitted = c->noise.unknown_count ? g_new0(comparison, count) : nullptr;
  bool evaluated = !fitted || fit_constants(c, at, list, count, fitted, error);
  for (int i = 0; evaluated && fitted && i < count; i++)
    if (fitted[i].got) allowed[i] = hold_to_floor(c, &list[i], &fitted[i], spare);

  evaluated = evaluated && measure_noise(c, at, list, allowed, count, error);
  for (int i = 0; i < count; i++) {
    list[i].unmeasurable &= list[i].worst.count > 0;
    g_free(allowed[i].spread);
  }
  return evaluated;
}

bool is_volatile(const comparer *c, point at, const comparison *list, int count, GError **error) {
  g_autoptr(rounding) plain = rounding_new(c->g, c->roots, (perturbation){OPERATION_ULPS});
  for (int sample = 0; sample < VOLATILITY_SAMPLES && rounding_sample(plain, at, sample, error); sample++)
    for (const comparison *x = list; x < list + count; x++) {
      const cell *want = sampled(c, plain, x->want_value);
      for (int64_t k = 0; !x->zero && k < node_of(c, x)->count; k++)
        if (fabs(want[k].f - x->want[k].f) > NEGLIGIBLE * x->largest) return true;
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
