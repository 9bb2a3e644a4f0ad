#include "harness/check/multiple.h"

#include "harness/check/compare.h"
#include "harness/check/optimizer.h"
#include "support/parallel.h"

#include <float.h>
#include <math.h>

/* Only a gradient that is this close to some multiple of the reference is trusted to say what the multiple
 * is. */
static const double CLEAN = 1e-2;
enum { WITNESSES = 3 };

/* The mean over the elements of each one's own relative error, from 0 to 1. It tells candidates apart where a
 * few huge elements hide a weight decay from any norm. */
VECTORIZED static double elementwise_error(const cell *got, const cell *want, int64_t count,
                                           double multiple) {
  double sum = 0, scale = 1 / multiple;
#pragma omp simd reduction(+ : sum)
  for (int64_t k = 0; k < count; k++)
    sum += fabs(got[k].f * scale - want[k].f) / (fabs(got[k].f * scale) + fabs(want[k].f) + DBL_MIN);
  return isfinite(sum) ? sum / (double)MAX(count, 1) : 1;
}

/* Takes the candidate that is nearest to a multiple; of equals, the latest. Returns how far it is from one.
 */
static double fit(const problem *p, int i, reading *r) {
  double least = INFINITY, least_off = 1;
  r->chosen = 0, r->multiple = NAN;
  for (int k = 0; k < p->claims[i].candidates.n; k++) {
    double multiple = fit_multiple(r->candidates[k], r->reference, claim_size(p, i));
    double distance = relative_distance(r->candidates[k], r->reference, claim_size(p, i), multiple);
    if (!isfinite(distance) || distance > 4 * least + 1e-13) continue;
    double off = elementwise_error(r->candidates[k], r->reference, claim_size(p, i), multiple);
    if (4 * distance + 1e-13 < least || off <= 1.01 * least_off + 1e-9)
      least = distance, least_off = off, r->chosen = k, r->multiple = multiple;
  }
  return least;
}

/* The claim nearest the loss, unless the next two agree against it: then it is the one that is wrong. */
static int find_anchor(const problem *p, reading *readings) {
  int clean[WITNESSES], count = 0, fallback = -1;
  for (int i = 0; i < p->claim_count && count < WITNESSES; i++) {
    double distance = fit(p, i, &readings[i]);
    if (distance < CLEAN && claim_size(p, i) > 1) clean[count++] = i;
    if (fallback < 0 && isfinite(distance)) fallback = i;
  }
  if (count < WITNESSES) return count ? clean[0] : fallback;
  double first = readings[clean[0]].multiple, second = readings[clean[1]].multiple,
         third = readings[clean[2]].multiple;
  return 100 * fabs(second - third) < MIN(fabs(first - second), fabs(first - third)) &&
                 fabs(first / second - 1) > 1e-5
             ? clean[1]
             : clean[0];
}

static double response(const problem *p, int i, int k, double x, point at) {
  const claim *c = &p->claims[i];
  return c->update ? optimizer_response(p->g, c->update, c->candidates.at[k], x, at) : NAN;
}

/* How much of the candidate the update takes, if it is linear in it. Otherwise NaN. */
static double linear_gain(const problem *p, int i, int k, point at) {
  double zero = response(p, i, k, 0, at), one = response(p, i, k, 1, at) - zero;
  return fabs(response(p, i, k, -64, at) - zero + 64 * one) <= 1e-9 * fabs(one) ? one : NAN;
}

/* What the anchor allows the others' multiples to be. */
typedef struct {
  double latest,
      earliest; /* of its own candidates that are multiples: before and after a clip that does not bite */
  double step;  /* how far its update moves per unit of true gradient, if it is linear */
} precedent;

/* Weight decay on some parameters puts their last multiple before the learning rate, and the others' after
 * it. So a candidate may also have whichever multiple makes the same step of the same gradient. */
static void follow_anchor(const problem *p, int i, reading *r, const precedent *set, point at) {
  double least = INFINITY;
  r->chosen = 0, r->multiple = set->latest;
  for (int k = 0; k < p->claims[i].candidates.n; k++) {
    double options[3] = {set->latest}, others[] = {set->earliest, set->step / linear_gain(p, i, k, at)};
    int count = 1;
    for (int o = 0; o < 2; o++)
      if (isnormal(others[o]) && fabs(others[o] / set->latest - 1) > 1e-9 &&
          (o == 1 || p->claims[i].candidates.n > 1))
        options[count++] = others[o];
    if (count == 1 && p->claims[i].candidates.n == 1) return;
    for (int o = 0; o < count; o++) {
      double apart = 0, size = 0;
      for (int64_t e = 0; e < claim_size(p, i); e++)
        apart += fabs(r->candidates[k][e].f / options[o] - r->reference[e].f),
            size += fabs(r->reference[e].f);
      if (!(apart < least)) continue;
      apart = MAX(apart, 1e-13 * size) *
              (1 + elementwise_error(r->candidates[k], r->reference, claim_size(p, i), options[o]));
      if (apart < least) least = apart, r->chosen = k, r->multiple = options[o];
    }
  }
}

static precedent precedent_of(const problem *p, int i, const reading *r, point at) {
  double earliest = r->chosen ? fit_multiple(r->candidates[0], r->reference, claim_size(p, i)) : NAN;
  bool clean =
      r->chosen && relative_distance(r->candidates[0], r->reference, claim_size(p, i), earliest) < CLEAN;
  return (precedent){r->multiple, clean ? earliest : NAN, r->multiple * linear_gain(p, i, r->chosen, at)};
}

int choose_multiples(const problem *p, point at, reading *readings) {
  /* Large enough to outweigh a scalar parameter's momentum. */
  const double strong = 1e4;
  int anchor = p->rule == MULTIPLE_FIXED ? -1 : find_anchor(p, readings);
  precedent set =
      anchor < 0 ? (precedent){p->multiple, NAN, NAN} : precedent_of(p, anchor, &readings[anchor], at);
  for (int i = 0; i < p->claim_count; i++) {
    reading *r = &readings[i];
    if (i != anchor && !(p->rule == MULTIPLE_PER_LAYER && fit(p, i, r) < CLEAN))
      follow_anchor(p, i, r, &set, at);
    r->motion = (response(p, i, r->chosen, strong * r->multiple, at) -
                 response(p, i, r->chosen, -strong * r->multiple, at)) /
                (2 * strong);
  }
  return anchor;
}
