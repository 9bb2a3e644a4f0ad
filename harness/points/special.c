#include "harness/points/sampler.h"

#include "support/mix.h"

#include <math.h>

/* ZERO_SLICES zeroes the same rows and channels of every tensor, so that a layer's results are zero there
 * too; LANDMARK_SLICES then puts a landmark in the bias. COPIES gives rows of one argument to another. */
// clang-format off
typedef enum {
  ZERO_SLICES, SOME_ZEROS, FEW_LEVELS, LANDMARKS, COPIES, HALVES, LANDMARK_SLICES, SOME_LANDMARKS,
  /* These change one argument, since a zero in another may leave the function undefined. */
  ONE_ZERO, ALL_ZERO, ONE_LANDMARK, ALL_EQUAL, SPECIAL_KINDS
} special_kind;
// clang-format on

/* A black box's point costs many calls, so it gets few, with every input at its edges. */
static const special_kind BLACK_BOX_KINDS[] = {SOME_LANDMARKS, ALL_ZERO, SOME_ZEROS, FEW_LEVELS};
constexpr double SOME = 0.3;
constexpr double LOW_LEVEL = 0.375;
constexpr double HIGH_LEVEL = 1.25;
constexpr double BETWEEN_LEVELS = 0.6;
/* At one large point all data is near the limit, where sums are largest. */
enum { SLICE_PERIOD = 8, ALL_LARGE = 4 };
/* Data that meets weights is smaller, so that their products reach the limit. */
static const double LARGE_SCALES[] = {25, 12, 25, 6}, BEFORE_WEIGHTS = 0.3;
/* Past where exp overflows each type, and squares overflow f16. */
static const double HUGE_SCALES[] = {100, 8, 1000, 30, 1e5};
/* Nothing says where a black box has its thresholds, so its points span what programs clamp at. */
static const double BLACK_BOX_SCALES[] = {25, 1000, 1e5, 0.01}, BLACK_BOX_HUGE_SCALES[] = {130, 1300};

typedef struct {
  sampler *s;
  special_kind kind;
  int round; /* how often the kinds have been gone through */
  bool borders;
  gsl_rng *rng;
} shaper;

bool sampler_is_landmark(const sampler *s, double x) {
  bool landmark = x == 0 || fabs(x) == 1;
  for (int t = 0; t < s->threshold_count; t++) landmark |= fabs(x) == fabs(s->thresholds[t]);
  return landmark;
}

static double draw_landmark(const shaper *h, double x) {
  unsigned long pick = gsl_rng_uniform_int(h->rng, 2 * (unsigned long)h->s->threshold_count + 3);
  if (pick < 3) return pick ? copysign(1, x) : 0;
  double threshold = h->s->thresholds[(pick - 3) / 2];
  return pick % 2 ? threshold : copysign(threshold, x);
}

/* An axis of one element is all or nothing, so it takes turns. */
static bool is_chosen(const shaper *h, int64_t index, int64_t extent) {
  uint64_t key = mix(h->s->seed, (uint64_t)(extent + h->round));
  return extent == 1 ? h->round % 2 == 0
                     : (uint64_t)index % SLICE_PERIOD == key % (uint64_t)MIN(extent, SLICE_PERIOD);
}

static bool is_in_slice(const shaper *h, const node *x, int64_t k) {
  const dims *shape = &x->type.shape;
  int64_t first = shape->n ? shape->at[0] : 1, last = shape->n ? shape->at[shape->n - 1] : 1;
  return (first > 1 && is_chosen(h, k / (x->count / first), first)) || is_chosen(h, k % last, last);
}

static double special_value(const shaper *h, int i, int64_t k, int64_t lone, const cell *twin) {
  const node *x = argument_at(h->s->p, i);
  double now = h->s->at[i][k].f;
  switch (h->kind) {
  case ZERO_SLICES: return is_in_slice(h, x, k) ? 0 : now;
  case LANDMARK_SLICES:
    return !is_in_slice(h, x, k) ? now : h->s->roles[i].kind == ROLE_BIAS ? draw_landmark(h, now) : 0;
  case SOME_ZEROS: return gsl_rng_uniform(h->rng) < SOME ? 0 : now;
  case FEW_LEVELS: return copysign(fabs(now) < BETWEEN_LEVELS ? LOW_LEVEL : HIGH_LEVEL, now);
  case LANDMARKS: return draw_landmark(h, now);
  case SOME_LANDMARKS: return gsl_rng_uniform(h->rng) < SOME ? draw_landmark(h, now) : now;
  case COPIES: return twin && (h->round % 2 || is_in_slice(h, x, k)) ? twin[k].f : now;
  case HALVES: return round(ldexp(now, 1 + h->round % 3)) / 2 + 0.0;
  case ONE_ZERO: return k == lone ? 0 : now;
  case ONE_LANDMARK: return k == lone ? draw_landmark(h, now) : now;
  case ALL_EQUAL: return h->s->at[i][0].f;
  default: return 0;
  }
}

static bool is_allowed(const shaper *h, int i, double x) {
  static const double ends[DOMAIN_COUNT][2] = {{-INFINITY, INFINITY}, {0, INFINITY}, {0, 1}, {-1, 1},
                                               {1, INFINITY},         {-INFINITY, 0}};
  const role *r = &h->s->roles[i];
  if (r->kind == ROLE_RANGE) return x >= r->low && x <= r->high;
  const double *end = ends[h->s->domains ? h->s->domains[i] : DOMAIN_ANY];
  return h->borders ? x >= end[0] && x <= end[1] : x > end[0] && x < end[1];
}

static bool can_be_special(const role *r) { return is_free(r) || r->kind == ROLE_RANGE; }

/* The last argument before this one that has its shape, or null. */
static const cell *twin_of(const sampler *s, int i) {
  for (int other = i - 1; other >= 0; other--)
    if (can_be_special(&s->roles[other]) &&
        dims_equal(&argument_at(s->p, other)->type.shape, &argument_at(s->p, i)->type.shape))
      return s->at[other];
  return nullptr;
}

static void make_special(const shaper *h, int i) {
  int64_t count = argument_at(h->s->p, i)->count, lone = (int64_t)(gsl_rng_uniform(h->rng) * (double)count);
  const cell *twin = h->kind == COPIES ? twin_of(h->s, i) : nullptr;
  for (int64_t k = 0; k < count; k++) {
    double x = special_value(h, i, k, lone, twin);
    if (is_allowed(h, i, x)) h->s->at[i][k].f = x;
  }
}

/* Makes some indices negative, without changing what they select. */
static void count_some_from_the_end(const sampler *s, int i, gsl_rng *rng) {
  for (cell *x = s->at[i]; x < s->at[i] + argument_at(s->p, i)->count; x++)
    if (x->i >= 0 && gsl_rng_uniform(rng) < 0.5) x->i -= (int64_t)s->roles[i].high + 1;
}

point sampler_make_special(sampler *s, int number, bool borders) {
  special_kind kind = is_black_box(s->p) ? BLACK_BOX_KINDS[number % G_N_ELEMENTS(BLACK_BOX_KINDS)]
                                         : (special_kind)(number % SPECIAL_KINDS);
  shaper h = {s, kind, number / SPECIAL_KINDS, borders, seeded(mix(~s->seed, (uint64_t)number))};
  int candidates = 0;
  for (int i = 0; i < argument_count(s->p); i++) candidates += can_be_special(&s->roles[i]);
  for (int i = 0, seen = 0; i < argument_count(s->p); i++) {
    if (borders && s->roles[i].wraps && number % 2) count_some_from_the_end(s, i, h.rng);
    if (can_be_special(&s->roles[i]) &&
        (seen++ == h.round % MAX(candidates, 1) || kind < ONE_ZERO || is_black_box(s->p)))
      make_special(&h, i);
  }
  return (point)s->at;
}

/* A small cotangent would let a gradient fit its type although the slope itself does not. */
static point with_unit_cotangents(sampler *s) {
  for (int i = 0; i < argument_count(s->p); i++)
    for (int64_t k = 0; s->roles[i].kind == ROLE_COTANGENT && k < argument_at(s->p, i)->count; k++)
      s->at[i][k].f = copysign(1, s->at[i][k].f);
  return (point)s->at;
}

static void draw_ordinarily_large(sampler *s, int number) {
  double scale = 1;
  for (int i = 0; i < argument_count(s->p); i++)
    if (s->roles[i].kind == ROLE_WEIGHT) scale = BEFORE_WEIGHTS;
  sampler_draw_scaled(s, number, scale * LARGE_SCALES[number % G_N_ELEMENTS(LARGE_SCALES)]);
  for (int i = 0; i < argument_count(s->p); i++)
    for (int64_t k = 0; is_free(&s->roles[i]) && k < argument_at(s->p, i)->count; k++)
      s->at[i][k].f = number == ALL_LARGE && scale == 1
                          ? ORDINARY_LIMIT - fabs(fmod(s->at[i][k].f, ORDINARY_LIMIT / 4))
                          : fmod(s->at[i][k].f, ORDINARY_LIMIT);
}

point sampler_draw_large(sampler *s, int number, bool huge) {
  if (is_black_box(s->p))
    return sampler_draw_scaled(s, ALL_ALIKE + number,
                               huge ? BLACK_BOX_HUGE_SCALES[number % G_N_ELEMENTS(BLACK_BOX_HUGE_SCALES)]
                                    : BLACK_BOX_SCALES[number % G_N_ELEMENTS(BLACK_BOX_SCALES)]);
  if (huge)
    sampler_draw_scaled(s, number, HUGE_SCALES[number % G_N_ELEMENTS(HUGE_SCALES)]);
  else
    draw_ordinarily_large(s, number);
  return with_unit_cotangents(s);
}
