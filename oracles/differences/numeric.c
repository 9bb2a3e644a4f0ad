#include "oracles/differences/numeric.h"

#include "kernels/graph/compose.h"
#include "oracles/rounding.h"
#include "support/error.h"
#include "support/parallel.h"

#include <float.h>
#include <gsl/gsl_deriv.h>
#include <math.h>
#include <string.h>

/* Steps are in units of the direction. GSL only ever shrinks its step, so both larger and smaller ones
 * follow. */
constexpr double SCREEN_STEP = 0x1p-21;
constexpr double ONE_SIDED_STEP = 0x1p-20;
static const double STEPS[] = {0x1p-19, 0x1p-14, 0x1p-24, 0x1p-9, 0x1p-29, 0x1p-5};
/* GSL's error estimate is itself a difference of two rules, which may by chance be small. */
constexpr double GSL_MARGIN = 4;

enum { NOISE_SAMPLES = 3 };

struct numeric {
  arena *memory;
  graph *base;
  values outputs;
  numeric_bars bars;
  frozen frozen;
  graph *loose; /* the replay's arguments, but every decision is free */
  plan *replayer, *unfrozen, *decider;
  rounding *rounding;
  GError *error;
  int argument_count;
  base_point at;
  double magnitude, noise; /* sum of |cotangent * output|, and its measured rounding, or -1 */
  const cell **arguments;  /* of the replay */
  cell **displaced;        /* by argument, made when first needed */
  int stale;               /* the argument whose last displacement the replay still holds, or ALL */
  const heading *heading;
  double offset;
  double nearest; /* the smallest |t| that GSL has asked for */
};

enum { ALL = -1 };

numeric *numeric_new(graph *g, values outputs, numeric_bars bars) {
  arena *memory = arena_new();
  numeric *n = arena_array(memory, numeric, 1);
  *n = (numeric){memory, g, values_append(g, outputs, NO_VALUES), bars, freeze(g, outputs, nullptr, nullptr)};
  n->argument_count = graph_arguments(g).n;
  n->arguments = arena_array(memory, const cell *, n->argument_count + n->frozen.tape.n);
  n->displaced = arena_array(memory, cell *, n->argument_count);
  return n;
}

void numeric_free(numeric *n) {
  if (!n) return;
  plan_free(n->replayer);
  plan_free(n->unfrozen);
  plan_free(n->decider);
  rounding_free(n->rounding);
  graph_free(n->loose);
  graph_free(n->frozen.replay);
  g_clear_error(&n->error);
  arena_free(n->memory);
}

const frozen *numeric_decisions(const numeric *n) { return &n->frozen; }

bool numeric_is_sound(const numeric *n, GError **error) {
  return !n->error || refuse(error, "%s", n->error->message);
}

static GError **first_error(numeric *n) { return n->error ? nullptr : &n->error; }

static int64_t output_count(const numeric *n, int i) { return count_of(n->base, n->outputs.at[i]); }

bool numeric_move_to(numeric *n, const base_point *at, GError **error) {
  n->at = *at, n->noise = -1, n->magnitude = 0, n->stale = ALL;
  for (int i = 0; i < n->frozen.tape.n; i++) n->arguments[n->argument_count + i] = at->tape[i];
  for (int i = 0; i < n->outputs.n; i++)
    for (int64_t k = 0; k < output_count(n, i); k++)
      n->magnitude += fabs(at->cotangents[i][k].f * at->outputs[i][k].f);
  if (!n->replayer) n->replayer = plan_new(n->frozen.replay, n->frozen.replay->results, error);
  return n->replayer != nullptr;
}

static int64_t argument_size(const numeric *n, int i) {
  return count_of(n->base, graph_arguments(n->base).at[i]);
}

static cell *displaced_buffer(numeric *n, int i) {
  if (!n->displaced[i]) n->displaced[i] = arena_alloc(n->memory, sizeof(cell) * (size_t)argument_size(n, i));
  n->arguments[i] = n->displaced[i];
  return n->displaced[i];
}

typedef struct {
  const cell *x, *u;
  double t;
  cell *to;
} displacement;

VECTORIZED static void displace_part(void *context, int64_t start, int64_t end) {
  const displacement d = *(const displacement *)context;
#pragma omp simd
  for (int64_t k = start; k < end; k++) d.to[k].f = d.x[k].f + d.t * d.u[k].f;
}

/* Returns whether only the one argument has changed since the replay last ran. */
static bool displace(numeric *n, double t) {
  const heading *h = n->heading;
  bool same_argument = !h->along && n->stale == h->argument;
  for (int i = 0; i < n->argument_count && !same_argument; i++) {
    n->arguments[i] = n->at.arguments[i];
    if (h->along && h->along[i])
      parallel_ranges(argument_size(n, i), 1, displace_part,
                      &(displacement){n->at.arguments[i], h->along[i], t, displaced_buffer(n, i)});
    else if (!h->along && i == h->argument)
      memcpy(displaced_buffer(n, i), n->at.arguments[i], sizeof(cell) * (size_t)argument_size(n, i));
  }
  cell *element = h->along ? nullptr : &n->displaced[h->argument][h->element];
  if (element) element->f += t * h->length;
  return same_argument;
}

static void evaluate_at(numeric *n, double t) {
  const heading *h = n->heading;
  if (displace(n, t))
    plan_rerun(n->replayer, n->arguments, h->argument, first_error(n));
  else
    plan_run(n->replayer, n->arguments, first_error(n));
  n->stale = h->along ? ALL : h->argument;
}

/* An output may be the displaced argument itself, so this waits until the outputs have been read. */
static void put_element_back(numeric *n) {
  const heading *h = n->heading;
  if (!h->along) n->displaced[h->argument][h->element] = n->at.arguments[h->argument][h->element];
}

/* Subtracting before summing keeps the outputs that did not move from adding noise. */
VECTORIZED static double weighted_change(const cell *weights, const cell *after, const cell *before,
                                         int64_t count) {
  double change = 0;
#pragma omp simd reduction(+ : change)
  for (int64_t k = 0; k < count; k++) change += weights[k].f * (after[k].f - before[k].f);
  return change;
}

static double change_in(numeric *n, const plan *evaluated) {
  double change = n->error ? NAN : 0;
  for (int i = 0; i < n->outputs.n && !n->error; i++)
    change +=
        weighted_change(n->at.cotangents[i], plan_output(evaluated, i), n->at.outputs[i], output_count(n, i));
  put_element_back(n);
  return change;
}

static double change_at(numeric *n, double t) {
  evaluate_at(n, t);
  return change_in(n, n->replayer);
}

/* GSL takes the rounding of a value to be one ulp, so values are given the size at which that is true. */
static double value_at(double t, void *context) {
  numeric *n = context;
  n->nearest = MIN(n->nearest, fabs(t));
  return n->offset + change_at(n, t);
}

static double measured_noise(numeric *n) {
  if (n->noise >= 0 || n->error) return n->noise;
  if (!n->rounding) n->rounding = rounding_new(n->base, n->outputs, (perturbation){n->bars.operation_ulps});
  n->noise = 0;
  for (int s = 0; s < NOISE_SAMPLES && rounding_sample(n->rounding, n->at.arguments, s, &n->error); s++) {
    double squares = 0;
    for (int i = 0; i < n->outputs.n; i++)
      for (int64_t k = 0; k < output_count(n, i); k++)
        squares +=
            pow(n->at.cotangents[i][k].f * (rounding_output(n->rounding, i)[k].f - n->at.outputs[i][k].f), 2);
    n->noise = isnan(squares) ? INFINITY : MAX(n->noise, sqrt(squares));
  }
  return n->noise;
}

static bool covers(const estimate *e, const prediction *expected) {
  return fabs(e->value - expected->slope) <= e->radius;
}

/* GSL's own estimate is truncation plus rounding at one ulp a value, which is too hopeful to be a tolerance.
 * Its rule samples at h / 2 and h, with weights that add up to 3 / h, so noise in the values adds at most 3
 * noise / h. */
static estimate differentiate(numeric *n, double step, const prediction *expected) {
  estimate e = {SLOPE_UNRESOLVED, 0, 0};
  n->nearest = step;
  n->offset =
      n->magnitude + (isfinite(n->noise) ? MAX(n->noise, 0) / (n->bars.operation_ulps * DBL_EPSILON) : 0);
  gsl_deriv_central(&(gsl_function){value_at, n}, 0, step, &e.value, &e.radius);
  double gain = 3 / (2 * n->nearest);
  e.radius = GSL_MARGIN * e.radius + gain * DBL_EPSILON * (n->magnitude + expected->lever);
  /* A bar may be too narrow when it agrees, but must be honest when it does not. */
  if (!covers(&e, expected)) e.radius += gain * measured_noise(n);
  return e;
}

double numeric_difference(numeric *n, const heading *h, double step) {
  n->heading = h;
  double up = change_at(n, step), down = change_at(n, -step);
  return (up - down) / (2 * step);
}

/* Steps that straddle a pole give a bar that is narrow only beside the slope that they miss. To contradict
 * the reference, an estimate must know its own value, or know that it is zero. */
static bool stands_alone(const numeric *n, const estimate *e) {
  return e->radius <= n->bars.usable * fabs(e->value) ||
         (e->radius <= n->bars.flat * n->magnitude && isfinite(e->value));
}

estimate numeric_confirm(numeric *n, const heading *h, const prediction *expected, bool screen) {
  n->heading = h;
  if (screen) {
    estimate e = {SLOPE_CONFIRMED, numeric_difference(n, h, SCREEN_STEP), n->bars.screen * expected->size};
    if (covers(&e, expected)) return e;
  }
  estimate best = {SLOPE_UNRESOLVED, NAN, INFINITY}, tried[G_N_ELEMENTS(STEPS)] = {{0}};
  for (size_t i = 0; i < G_N_ELEMENTS(STEPS) && !n->error; i++) {
    estimate e = tried[i] = differentiate(n, STEPS[i], expected);
    if (e.radius < best.radius) best = e;
    if (covers(&e, expected) &&
        e.radius <= n->bars.sharp * expected->size + n->bars.flat * n->magnitude * (expected->size == 0)) {
      best = e;
      break;
    }
  }
  bool sharp = best.radius <= n->bars.usable * MAX(expected->size, fabs(best.value)) ||
               (best.radius <= n->bars.flat * (n->magnitude + expected->lever) &&
                expected->size <= best.radius / n->bars.usable);
  if (covers(&best, expected)) {
    if (sharp && isfinite(best.radius)) best.verdict = SLOPE_CONFIRMED;
    return best;
  }
  int witnesses = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(STEPS); i++)
    witnesses += !covers(&tried[i], expected) &&
                 fabs(tried[i].value - best.value) <= tried[i].radius + best.radius &&
                 tried[i].radius <= MAX(n->bars.seconding * fabs(best.value), best.radius / n->bars.usable);
  if (stands_alone(n, &best) && witnesses >= 2) best.verdict = SLOPE_REFUTED;
  return best;
}

/* A value whose gradient is stopped is no decision, and stays where it is. */
static bool have_unfrozen(numeric *n) {
  if (n->unfrozen || n->error) return !n->error;
  n->loose = graph_new();
  values arguments = graph_arguments_like(n->loose, n->frozen.replay, graph_arguments(n->frozen.replay));
  g_autofree value *map = graph_bind(n->base, (values){n->argument_count, arguments.at});
  for (int i = 0; i < n->frozen.tape.n; i++)
    if (node_at(n->base, n->frozen.tape.at[i])->op == OP_STOP_GRADIENT)
      map[n->frozen.tape.at[i]] = arguments.at[n->argument_count + i];
  n->unfrozen = plan_new(n->loose, graph_substitute(n->loose, n->base, n->outputs, map), &n->error);
  return !n->error;
}

bool numeric_keeps_ties(numeric *n, const heading *h, double distance) {
  values tape = n->frozen.tape;
  if (!n->decider && !n->error) n->decider = plan_new(n->base, tape, &n->error);
  bool kept = !n->error;
  n->heading = h, n->stale = ALL;
  for (int side = -1; side <= 1 && kept; side += 2) {
    displace(n, side * distance);
    plan_run(n->decider, n->arguments, first_error(n));
    for (int i = 0; i < tape.n && !n->error; i++)
      for (int64_t k = 0; k < count_of(n->base, tape.at[i]); k++)
        kept &= plan_output(n->decider, i)[k].i == n->at.tape[i][k].i;
    put_element_back(n);
  }
  return kept;
}

static double free_change_at(double t, void *context) {
  numeric *n = context;
  displace(n, t);
  plan_run(n->unfrozen, n->arguments, first_error(n));
  n->nearest = MIN(n->nearest, t);
  return n->offset + change_in(n, n->unfrozen);
}

double numeric_free_change(numeric *n, const heading *h, double step, bool *leaves) {
  if (!have_unfrozen(n)) return NAN;
  n->heading = h;
  n->stale = ALL;
  *leaves |= isnan(free_change_at(step, n));
  double furthest = 0;
  for (int i = 0; i < n->outputs.n && !n->error; i++)
    for (int64_t k = 0; k < output_count(n, i); k++)
      furthest = fmax(furthest, fabs(plan_output(n->unfrozen, i)[k].f - n->at.outputs[i][k].f));
  return furthest;
}

/* The share of the noise that is in the results which a step moves; the others cancel exactly. Sets the size
 * of one result, or of a cotangent, since a step may also be lost in a sum on the way. */
static double moved_share(numeric *n, double *one) {
  free_change_at(ONE_SIDED_STEP, n);
  double moved = 0, all = 0;
  for (int i = 0; i < n->outputs.n && !n->error; i++)
    for (int64_t k = 0; k < output_count(n, i); k++) {
      double weight = fabs(n->at.cotangents[i][k].f), y = n->at.outputs[i][k].f;
      all += weight * fabs(y);
      moved += plan_output(n->unfrozen, i)[k].f == y ? 0 : weight * fabs(y);
      *one = fmax(*one, weight * fmax(fabs(y), 1));
    }
  return all > *one ? fmax(moved, *one) / all : 1;
}

/* GSL's forward rule never reads the base point, so a jump or a root there shows only against the plain
 * quotient. Its weights add up to under 200 / h, and its nearest sample is at h / 4. */
estimate numeric_one_sided(numeric *n, const heading *h) {
  estimate e = {SLOPE_UNRESOLVED, NAN, INFINITY};
  if (!have_unfrozen(n)) return e;
  /* The measured noise is that of many ulps an op, where a few are enough beside such weights. */
  const double noise_ulps = 4, weights = 200;
  n->heading = h;
  n->stale = ALL;
  double one = 0, share = moved_share(n, &one);
  double noise = sqrt(share) * measured_noise(n) * noise_ulps / n->bars.operation_ulps +
                 DBL_EPSILON * fmax(share * n->magnitude, one);
  n->nearest = ONE_SIDED_STEP;
  n->offset = noise / DBL_EPSILON;
  gsl_deriv_forward(&(gsl_function){free_change_at, n}, 0, ONE_SIDED_STEP, &e.value, &e.radius);
  double t = n->nearest;
  e.radius = GSL_MARGIN * e.radius + weights * noise / (4 * t);
  if (fabs((free_change_at(t, n) - n->offset) / t - e.value) <= GSL_MARGIN * e.radius)
    e.verdict = SLOPE_CONFIRMED;
  return e;
}

bool numeric_is_smooth(numeric *n, const heading *h, double distance) {
  if (n->frozen.tape.n == 0) return true;
  n->heading = h;
  bool smooth = have_unfrozen(n);
  for (int side = -1; side <= 1 && smooth; side += 2) {
    evaluate_at(n, side * distance);
    plan_run(n->unfrozen, n->arguments, first_error(n));
    for (int i = 0; i < n->outputs.n && !n->error; i++) {
      const cell *held = plan_output(n->replayer, i), *loose = plan_output(n->unfrozen, i),
                 *base = n->at.outputs[i];
      /* The two round alike except in a few ops; a crossed kink shows as a share of the whole change. */
      for (int64_t k = 0; k < output_count(n, i); k++)
        smooth &= fabs(held[k].f - loose[k].f) <= n->bars.operation_ulps * DBL_EPSILON * fabs(base[k].f) +
                                                      n->bars.kink * fabs(held[k].f - base[k].f);
    }
    put_element_back(n);
  }
  return smooth;
}
