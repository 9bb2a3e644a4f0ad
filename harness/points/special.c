#include "harness/points/sampler.h"

#include "support/mix.h"

#include <math.h>

/* A lone special value leaves the rest of the function differentiable, so that the whole gradient is held to
 * account. */
// clang-format off
typedef enum {
  FEW_LEVELS, SOME_ZEROS, ONE_ZERO, ONE_LANDMARK, ALL_EQUAL, SOME_LANDMARKS, ALL_ZERO, EDGE_KINDS
} edge_kind;
// clang-format on

/* A compiled kernel's point costs hundreds of calls, so it gets few, with every input at its edges. */
static const edge_kind COMPILED_KINDS[] = {SOME_ZEROS, FEW_LEVELS, SOME_LANDMARKS, ALL_ZERO};
static const double SOME = 0.3, LOW_LEVEL = 0.375, HIGH_LEVEL = 1.25, BETWEEN_LEVELS = 0.6;
/* Past where exp overflows each type, and squares overflow f16. */
static const double LARGE_SCALES[] = {100, 8, 1000, 30, 1e5}, COMPILED_LARGE_SCALES[] = {130, 1300};

bool sampler_is_landmark(const sampler *s, double x) {
  bool landmark = x == 0 || fabs(x) == 1;
  for (int t = 0; t < s->threshold_count; t++) landmark |= x == s->thresholds[t];
  return landmark;
}

static double edge_value(const sampler *s, edge_kind kind, gsl_rng *rng, double x, double first) {
  unsigned long pick = gsl_rng_uniform_int(rng, (unsigned long)s->threshold_count + 2);
  switch (kind) {
  case FEW_LEVELS: return copysign(fabs(x) < BETWEEN_LEVELS ? LOW_LEVEL : HIGH_LEVEL, x);
  case ALL_EQUAL: return first;
  case ONE_LANDMARK:
  case SOME_LANDMARKS: return pick < 2 ? copysign(1, x) : s->thresholds[pick - 2];
  default: return 0;
  }
}

static void put_edges(const sampler *s, int i, edge_kind kind, gsl_rng *rng) {
  const role *r = &s->roles[i];
  cell *x = s->at[i];
  int64_t count = argument_at(s->p, i)->count, lone = (int64_t)(gsl_rng_uniform(rng) * (double)count);
  for (int64_t k = 0; k < count; k++) {
    bool changes = kind == ONE_ZERO || kind == ONE_LANDMARK       ? k == lone
                   : kind == SOME_ZEROS || kind == SOME_LANDMARKS ? gsl_rng_uniform(rng) < SOME
                                                                  : true;
    if (changes) x[k].f = edge_value(s, kind, rng, x[k].f, x[0].f);
    if (r->kind == ROLE_RANGE) x[k].f = CLAMP(x[k].f, r->low, r->high);
  }
}

/* Makes some indices negative, without changing what they select. */
static void count_some_from_the_end(const sampler *s, int i, gsl_rng *rng) {
  for (cell *x = s->at[i]; x < s->at[i] + argument_at(s->p, i)->count; x++)
    if (x->i >= 0 && gsl_rng_uniform(rng) < 0.5) x->i -= (int64_t)s->roles[i].high + 1;
}

static bool can_take_edges(const role *r) { return is_free(r) || r->kind == ROLE_RANGE; }

point sampler_draw_edge(sampler *s, int number) {
  point at = sampler_draw_scaled(s, number, 1);
  edge_kind kind = s->p->compiled ? COMPILED_KINDS[number % G_N_ELEMENTS(COMPILED_KINDS)]
                                  : (edge_kind)(number % EDGE_KINDS);
  bool everywhere = s->p->compiled || kind == FEW_LEVELS || kind == SOME_ZEROS || kind == SOME_LANDMARKS;
  int candidates = 0;
  for (int i = 0; i < argument_count(s->p); i++) candidates += can_take_edges(&s->roles[i]);
  gsl_rng *rng = seeded(mix(~s->seed, (uint64_t)number));
  for (int i = 0, seen = 0; i < argument_count(s->p); i++) {
    if (s->roles[i].wraps && number % 2) count_some_from_the_end(s, i, rng);
    if (can_take_edges(&s->roles[i]) && (seen++ == number / EDGE_KINDS % MAX(candidates, 1) || everywhere))
      put_edges(s, i, kind, rng);
  }
  return at;
}

point sampler_draw_large(sampler *s, int number) {
  double scale = s->p->compiled ? COMPILED_LARGE_SCALES[number % G_N_ELEMENTS(COMPILED_LARGE_SCALES)]
                                : LARGE_SCALES[number % G_N_ELEMENTS(LARGE_SCALES)];
  return sampler_draw_scaled(s, number, scale);
}
