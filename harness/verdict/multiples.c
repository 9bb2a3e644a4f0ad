#include "harness/verdict/multiples.h"

#include "harness/problem/optimizer.h"
#include "harness/verdict/agreement.h"
#include "support/parallel.h"

#include <math.h>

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

static double distance_from_multiple(const choice *c, int k, int64_t count, double *multiple) {
  *multiple = fit_multiple(c->candidates[k], c->reference, count);
  return relative_distance(c->candidates[k], c->reference, count, *multiple);
}

void rule_out_candidates(const problem *p, int i, choice *c) {
  for (int k = 0; k < p->claims[i].candidates.n; k++)
    if (k != c->chosen && !c->ruled_out[k])
      c->ruled_out[k] = distance_from_multiple(c, k, claim_size(p, i), &(double){0}) > CLEAN;
}

static void choose(choice *c, int k, double multiple) {
  c->chosen = k;
  c->multiple = multiple;
}

/* Takes the candidate nearest to a multiple; of equals, the latest. Returns how far it is from one. */
static double fit(const problem *p, int i, choice *c) {
  double least = INFINITY, least_off = 1, multiple = NAN;
  c->multiple = NAN;
  for (int k = 0; k < p->claims[i].candidates.n; k++) {
    double distance = c->ruled_out[k] ? NAN : distance_from_multiple(c, k, claim_size(p, i), &multiple);
    if (!isfinite(distance) || distance > ALIKE_DISTANCE * least + DISTANCE_FLOOR) continue;
    double off = elementwise_error(c->candidates[k], c->reference, claim_size(p, i), multiple);
    if (ALIKE_DISTANCE * distance + DISTANCE_FLOOR >= least && off > ALIKE_ERROR * least_off + NEGLIGIBLE)
      continue;
    least = distance;
    least_off = off;
    choose(c, k, multiple);
  }
  return least;
}

/* The claim nearest the loss, unless the next two agree against it: then it is the one that is wrong. */
static int find_anchor(const problem *p, choice *choices) {
  int clean[WITNESSES], count = 0, fallback = -1;
  for (int i = 0; i < p->claim_count && count < WITNESSES; i++) {
    double distance = fit(p, i, &choices[i]);
    if (distance < CLEAN && claim_size(p, i) > 1) clean[count++] = i;
    if (fallback < 0 && isfinite(distance)) fallback = i;
  }
  if (count < WITNESSES) return count ? clean[0] : fallback;
  double first = choices[clean[0]].multiple, second = choices[clean[1]].multiple,
         third = choices[clean[2]].multiple;
  return OUTVOTING * fabs(second - third) < MIN(fabs(first - second), fabs(first - third)) &&
                 fabs(first / second - 1) > OTHER_MULTIPLE
             ? clean[1]
             : clean[0];
}

static double response(const problem *p, int i, int k, double x, point at) {
  const claim *c = &p->claims[i];
  return c->update ? optimizer_response(p->g, c->update, c->candidates.at[k], x, at) : NAN;
}

/* How much of the candidate the update takes, if it is linear in it. Otherwise NaN. */
static double linear_gain(const problem *p, int i, int k, point at) {
  double zero = response(p, i, k, 0, at), one = response(p, i, k, 1, at) - zero, far = -64;
  return fabs(response(p, i, k, far, at) - zero - far * one) <= NEGLIGIBLE * fabs(one) ? one : NAN;
}

/* What the anchor allows the others' multiples to be. */
typedef struct {
  double latest, earliest; /* of its own candidates that are multiples: around a clip that does not bite */
  double step;             /* how far its update moves per unit of true gradient, if it is linear */
} precedent;

/* Weight decay on some parameters puts their last multiple before the learning rate, and the others' after
 * it. So a candidate may also have whichever multiple makes the same step of the same gradient. */
static void follow_anchor(const problem *p, int i, choice *c, const precedent *set, point at) {
  double least = INFINITY;
  int candidates = p->claims[i].candidates.n;
  c->multiple = set->latest;
  for (int k = 0; k < candidates; k++) {
    if (c->ruled_out[k]) continue;
    double options[3] = {set->latest};
    double others[] = {candidates > 1 ? set->earliest : NAN, set->step / linear_gain(p, i, k, at)};
    int count = 1;
    for (int o = 0; o < 2; o++)
      if (isnormal(others[o]) && fabs(others[o] / set->latest - 1) > NEGLIGIBLE) options[count++] = others[o];
    for (int o = 0; o < count && count * candidates > 1; o++) {
      double apart = 0, size = 0;
      for (int64_t e = 0; e < claim_size(p, i); e++) {
        apart += fabs(c->candidates[k][e].f / options[o] - c->reference[e].f);
        size += fabs(c->reference[e].f);
      }
      if (!(apart < least)) continue;
      apart = MAX(apart, DISTANCE_FLOOR * size) *
              (1 + elementwise_error(c->candidates[k], c->reference, claim_size(p, i), options[o]));
      if (apart < least) choose(c, k, options[o]);
      least = fmin(least, apart);
    }
  }
}

static precedent precedent_of(const problem *p, int i, const choice *c, point at) {
  double earliest = NAN;
  bool clean = c->chosen && distance_from_multiple(c, 0, claim_size(p, i), &earliest) < CLEAN;
  return (precedent){c->multiple, clean ? earliest : NAN, c->multiple * linear_gain(p, i, c->chosen, at)};
}

int choose_multiples(const problem *p, point at, choice *choices) {
  int anchor = p->rule == MULTIPLE_FIXED ? -1 : find_anchor(p, choices);
  precedent set =
      anchor < 0 ? (precedent){p->multiple, NAN, NAN} : precedent_of(p, anchor, &choices[anchor], at);
  for (int i = 0; i < p->claim_count; i++) {
    choice *c = &choices[i];
    if (i != anchor && !(p->rule == MULTIPLE_PER_LAYER && fit(p, i, c) < CLEAN))
      follow_anchor(p, i, c, &set, at);
    double strong = STRONG_GRADIENT * c->multiple;
    c->motion = response(p, i, c->chosen, strong, at) - response(p, i, c->chosen, -strong, at);
  }
  return anchor;
}

values chosen_candidates(const problem *p, const choice *choices) {
  values chosen = NO_VALUES;
  for (int i = 0; i < p->claim_count; i++)
    values_push(p->g, &chosen, p->claims[i].candidates.at[choices[i].chosen]);
  return chosen;
}
