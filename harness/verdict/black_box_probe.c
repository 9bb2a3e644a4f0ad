#include "harness/verdict/black_box.h"

#include "support/mix.h"

#include <math.h>

enum { STEADY_TRIALS = 12, LEAST_STEP_ULPS = 16, HIDDEN_ULPS = 256 };
constexpr double FAR_STEP = 0x1p-5;

typedef struct {
  black_box *b;
  const probe *p;
  int64_t count;
  double low, high;
  /* From the probe's first element on: */
  const cell *start, *claimed;
  cell *along, *moved;
} path;

static double finite_or_zero(double x) { return isfinite(x) ? x : 0; }

/* False if that is out of range. */
static bool move_along(const path *w, compiled *c, double t) {
  for (int64_t k = 0; k < w->count; k++) {
    w->moved[k].f = w->start[k].f + t * w->along[k].f;
    if (t * w->along[k].f != 0 && (w->moved[k].f < w->low || w->moved[k].f > w->high)) return false;
  }
  buffer_write(&c->inputs.at[w->p->input], w->p->first, w->count, w->moved);
  return true;
}

/* The claim is applied to the step as it was rounded, so that the inputs' rounding adds no noise. */
static double residual(void *context, double t) {
  const path *w = context;
  if (!move_along(w, w->b->differenced, t)) return NAN;
  double change = black_box_change(w->b);
  for (int64_t k = 0; k < w->count; k++)
    change -= finite_or_zero(w->claimed[k].f) * (w->moved[k].f - w->start[k].f);
  return change;
}

/* How far the one-sided slopes can differ. Kinks in two outputs may cancel in the residual and leave it
 * looking smooth, so this adds them by size. Curvature and noise only make it larger. `moves` is set if any
 * output does. */
static double bend(const path *w, double h, bool *moves) {
  const black_box *b = w->b;
  const compiled *c = b->differenced;
  g_autofree double *sums = g_new0(double, c->elements);
  double total = 0;
  for (int side = -1; side <= 1; side += 2) {
    if (!isfinite(residual((void *)w, side * h))) return INFINITY;
    double *sum = sums;
    point cotangent = b->at + c->inputs.n;
    for (int i = 0; i < c->outputs.n; cotangent += c->cotangents.at[i++].data != nullptr)
      for (int64_t e = 0; e < c->cotangents.at[i].count; e++, sum++) {
        *sum += b->moved.outputs[i][e].f - b->base.outputs[i][e].f;
        *moves |= *sum != 0;
        if (side > 0) total += fabs(*sum * (*cotangent)[e].f);
      }
  }
  return total / h;
}

/* How much the claimed slope has changed at `t`. Nothing, if the kernel does not run there. */
static double drift_of_claim(const path *w, double t) {
  caller *k = w->b->kernel;
  if (!move_along(w, k->c, t) || !compiled_forward(k->c, NAN) || !caller_call_backward(k, &k->again))
    return 0;
  const cell *again = k->again.gradients[w->p->input] + w->p->first;
  double drift = 0;
  for (int64_t e = 0; e < w->count; e++) drift += (again[e].f - w->claimed[e].f) * w->along[e].f;
  return drift;
}

/* Whether the claim is straight across the window: through its value at the point, or, if it is
 * only wrong at that exact value, through what differences say. */
static bool is_steady(const path *w, double h, double difference) {
  bool as_claimed = true, as_measured = w->b->is_exact;
  if (w->b->kernel->c != w->b->differenced) compiled_load(w->b->kernel->c, w->b->at);
  for (int n = 1; n <= STEADY_TRIALS && (as_claimed || as_measured); n++) {
    double t = h * fmod(n * M_SQRT2, 1), right = drift_of_claim(w, t),
           drift = (right + drift_of_claim(w, -t)) / 2;
    as_claimed &= fabs(drift) <= STEADY_SHARE * fabs(difference);
    as_measured &= fabs(drift - difference) <= STEADY_SHARE * fabs(difference);
  }
  return as_claimed || as_measured;
}

/* At large values, a staircase that is meant has steps narrower than any window; beside the end of its type's
 * range, a forward has few digits; and a wave may be shorter than an ulp. At small values, sums inside may be
 * of order one, and far coarser than the outputs. A clamp is none of these. */
static bool holds_near_and_far(const path *w, const blackbox *box, double difference) {
  const double steps[] = {LEAST_STEP_ULPS * box->epsilon, FAR_STEP};
  bool holds = fabs(difference) * box->epsilon < fmax(w->b->weight, 1) &&
               fabs(difference) * FAR_STEP > HIDDEN_ULPS * box->epsilon;
  for (int n = 0; n < 4 && holds; n++) {
    double t = n % 2 ? steps[n / 2] : -steps[n / 2];
    holds = residual((void *)w, t) / (t * difference) > 0.5;
  }
  return holds;
}

static bool is_excused(const path *w, const blackbox *box, const estimate *e, double length) {
  double h = blackbox_narrowest(box), difference = fabs(e->value);
  bool moves = false;
  double narrow = bend(w, h / 2, &moves), wide = bend(w, 4 * h, &(bool){});
  bool kinked = !(narrow >= NOISY_BEND * wide || wide >= CURVED_BEND * narrow) || isinf(wide);
  if (kinked && !(difference > KINK_MARGIN * fmin(fmin(narrow, wide), bend(w, 32 * h, &(bool){}))))
    return true;
  /* Beside a jump, only the windows that span many have a slope. */
  if (bend(w, h, &(bool){}) * h > MEANT_JUMP * difference / (double)w->count) return true;
  /* Outputs that stand still may be on a step of a sum that cancels, which hides a slope this small. */
  if (!moves && difference <= TAIL_SHARE * black_box_allowance(w->b) * length) return true;
  if (w->b->is_special && !w->b->is_exact && !holds_near_and_far(w, box, e->value)) return true;
  return !is_steady(w, blackbox_half_width(w->b->scales[w->p->input].window), e->value);
}

/* The first follows the claim, so that a wrong factor, or what a clamp should have masked, adds up. */
static void choose_direction(const path *w, const gradient_scale *s) {
  for (int64_t k = 0; k < w->count; k++) {
    double x = w->start[k].f, size = fmax(s->unit, fabs(x) / 4), room = fmin(x - w->low, w->high - x);
    double factor =
        (double)(mix((uint64_t)w->start->i + (uint64_t)w->p->direction, (uint64_t)k) >> 11) * 0x1p-53 - 0.5;
    if (w->p->direction == 0) factor = copysign(factor, w->claimed[k].f);
    w->along[k].f = w->p->ties     ? size * (x == w->start->f)
                    : w->count > 1 ? fmin(size, 4 * room) * (factor + copysign(0.5, factor))
                                   : size;
  }
}

/* A gradient far smaller than the others is lost in the forward's noise. */
static double least_size(const black_box *b) {
  double largest = 0;
  for (int i = 0; i < b->differenced->inputs.n; i++) largest = fmax(largest, b->scales[i].typical);
  return LEAST_SHARE * largest;
}

measurement probe_kernel(black_box *b, const probe *p) {
  const vjpcheck_tensor *declared = b->differenced->inputs.at[p->input].declared;
  gradient_scale *s = &b->scales[p->input];
  int64_t count = p->end - p->first;
  g_autofree cell *room = g_new(cell, 2 * count);
  bool has_range = declared->low < declared->high;
  path w = {b,
            p,
            count,
            has_range ? declared->low : -INFINITY,
            has_range ? declared->high : INFINITY,
            b->at[p->input] + p->first,
            b->kernel->got.gradients[p->input] + p->first,
            room,
            room + count};
  choose_direction(&w, s);
  double slope = 0, terms = 0, length = 0;
  for (int64_t k = 0; k < count; k++) {
    double along = w.along[k].f, term = MAX(finite_or_zero(fabs(w.claimed[k].f)), s->typical) * along;
    slope += w.claimed[k].f * along;
    length += along * along;
    terms += term * term;
  }
  length = sqrt(length);
  terms = sqrt(terms);
  /* A tail excuses as much as a larger gradient would. At an ordinary point, that only stays a failure. */
  double excused = fmax(terms, TAIL_SHARE * s->usual * length);
  if (b->is_special) terms = excused;
  double epsilon = dtype_epsilon(b->differenced->grain), share = black_box_allowance(b);
  double enough = CLAMP(CONFIRMING_MARGIN * share, FINEST_CONFIRMATION, COARSEST_CONFIRMATION);
  blackbox box = {residual,
                  &w,
                  epsilon,
                  .quantum = 2 * epsilon * b->weight,
                  .allowance = share * terms + s->noise * length,
                  .resolution = enough * (terms > 0 ? fmax(terms, least_size(b) * length) : length)};
  estimate e = {SLOPE_UNRESOLVED, NAN, 0};
  if (isfinite(slope) && length > 0 && p->is_glance) {
    e = blackbox_glance(&box, &s->window);
  } else if (isfinite(slope) && length > 0) {
    e = blackbox_confirm(&box, &s->window);
    bool is_only_a_lead = b->is_special && count > 1 && !p->ties;
    if (e.verdict == SLOPE_REFUTED && !is_only_a_lead &&
        (fabs(e.value) < 2 * share * excused || is_excused(&w, &box, &e, length)))
      e.verdict = SLOPE_UNRESOLVED;
    /* Where the whole gradient is zero but for rounding, it is judged beside the cotangents, of order one. */
    bool is_zero = s->largest <= fmax(s->noise, sqrt(dtype_epsilon(working_type(b->p->compiled->grain))));
    if (e.verdict == SLOPE_UNRESOLVED && is_zero && fabs(e.value) <= e.radius && e.radius <= enough * length)
      e.verdict = SLOPE_CONFIRMED;
  } else if (count == 1 && blackbox_is_bounded(&box)) {
    e = (estimate){SLOPE_REFUTED,
                   (residual(&w, sqrt(epsilon)) - residual(&w, -sqrt(epsilon))) / 2 / sqrt(epsilon)};
  }
  move_along(&w, b->differenced, 0);
  double per = p->ties ? w.along->f : length;
  return (measurement){e.verdict, slope / per, (finite_or_zero(slope) + e.value) / per, e.radius / per};
}
