/* Drawing points. Point number n is a function of the seed, the roles and the domains alone. Successive
 * numbers go through different styles: larger and smaller scales, mixed scales, and values near the graph's
 * own thresholds. The constants of this stage only choose points, and judge nothing. */
#pragma once

#include "harness/points/roles.h"

#include <gsl/gsl_rng.h>

// clang-format off
typedef enum {
  DOMAIN_ANY, DOMAIN_POSITIVE, DOMAIN_UNIT, DOMAIN_SIGNED_UNIT, DOMAIN_ABOVE_ONE, DOMAIN_NEGATIVE, DOMAIN_COUNT
} domain_kind;
// clang-format on

enum { MOST_THRESHOLDS = 32 };

typedef struct {
  arena *memory; /* the problem's */
  const problem *p;
  role *roles;
  uint64_t seed;
  point extra;          /* one that must be visited besides those drawn, or NULL */
  domain_kind *domains; /* by argument: where the results are finite. NULL unless a search found that. */
  bool searched;
  cell **at;
  int threshold_count;
  double thresholds[MOST_THRESHOLDS]; /* the constants that the graph compares with */
} sampler;

/* It lives as long as `p`, in which it notes the roles. */
sampler *sampler_new(problem *p, uint64_t seed, GError **error);

/* `domains` has one entry per argument, or is NULL. A point is valid until the next draw. */
point sampler_draw(sampler *s, int number, const domain_kind *domains);
/* Within the sampler's domains, in the first style, but with data that is `scale` times as large. */
point sampler_draw_scaled(sampler *s, int number, double scale);
/* One that stays valid. An argument that is never drawn is zero. */
cell **point_copy(const problem *p, point at, arena *memory);
/* Uniform in [-size, size], across threads when there are many. */
void draw_uniform(cell *to, int64_t count, double size, uint64_t seed);

/* domain.c: sets the sampler's domains, restricting as few arguments as it can. It only searches once. */
bool domain_search(sampler *s, GError **error);

/* special.c: points with exact zeros, ties or values at the thresholds; and those with large magnitudes. */
point sampler_draw_edge(sampler *s, int number);
point sampler_draw_large(sampler *s, int number);
/* Whether the graph may have a kink where an input has this value: at 0, 1, -1 and its thresholds. */
bool sampler_is_landmark(const sampler *s, double x);

/* For the files of this stage. The generator is the thread's own, and valid until the next call. */
gsl_rng *seeded(uint64_t seed);
void draw_integers(const role *r, const node *x, int number, gsl_rng *rng, cell *to);
