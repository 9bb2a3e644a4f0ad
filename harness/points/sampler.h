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

enum { MOST_THRESHOLDS = 32, STYLE_COUNT = 13 };
/* The first point whose integers are all alike. Every so many are. */
enum { ALL_ALIKE = 4, ALIKE_EVERY = ALL_ALIKE + 1 };
/* Up to this size of input, nothing may overflow. exp(2 x) still fits f32 there. */
constexpr double ORDINARY_LIMIT = 40;

typedef struct {
  arena *memory; /* the problem's */
  const problem *p;
  role *roles;
  uint64_t seed;
  point extra;          /* one that must be visited besides those drawn, or null */
  domain_kind *domains; /* by argument: where the results are finite. null unless a search found that. */
  bool searched;
  cell **at;
  int threshold_count;
  double thresholds[MOST_THRESHOLDS]; /* the constants that the graph compares with */
} sampler;

/* It lives as long as `p`, in which it notes the roles. */
sampler *sampler_new(problem *p, uint64_t seed, GError **error);

/* `domains` has one entry per argument, or is null. A point is valid until the next draw. */
point sampler_draw(sampler *s, int number, const domain_kind *domains);
/* Within the sampler's domains, in the first style, but with data that is `scale` times as large. */
point sampler_draw_scaled(sampler *s, int number, double scale);
/* Likewise, but with rows and channels of many sizes, up to `reach` times the usual. */
point sampler_draw_spread(sampler *s, int number, double reach);
/* discrete.c: draws the integers, masks and labels of the last point again. Integers may take a value that is
 * made of the `constants`. */
point sampler_redraw_discrete(sampler *s, int number, const GArray *constants);
/* Adds to each integer of the last point, within its range. */
point sampler_shift_integers(sampler *s, double by);
/* One that stays valid. An argument that is never drawn is zero. */
cell **point_copy(const problem *p, point at, arena *memory);
/* Uniform in [-size, size], across threads when there are many. */
void draw_uniform(cell *to, int64_t count, double size, uint64_t seed);

/* domain.c: sets the sampler's domains, restricting as few arguments as it can. It only searches once. */
bool domain_search(sampler *s, GError **error);

/* special.c: changes the last point, so that it has exact zeros, ties or values at the thresholds. Only with
 * `borders` may they lie on the border of a domain, and indices count from the end. */
point sampler_make_special(sampler *s, int number, bool borders);
/* Points with large magnitudes: up to about 40, or with `huge` far beyond. */
point sampler_draw_large(sampler *s, int number, bool huge);
/* Whether the graph may have a kink where an input has this value: at 0, 1, -1 and its thresholds. */
bool sampler_is_landmark(const sampler *s, double x);

/* strain.c: points at which rounding adds up or cancels. Each strain has many, by `number`. */
enum { STRAINS = 7 };
point sampler_draw_straining(sampler *s, int strain, int number);
const char *sampler_strain_words(int strain);

/* rare.c: the scales of data at which the forward's epsilons take over, as an array of double. An added one
 * is left out if the gradients agree so well that it has been checked. */
GArray *sampler_epsilon_scales(sampler *s, double agreement, GError **error);
/* With NaN in some elements of each argument that the forward tests for it. null if there is none. */
point sampler_draw_missing(sampler *s);

/* hazards.c: false if the graph's ops alone show that special points, or large ones, can find nothing. */
bool special_points_matter(const problem *p);
bool large_points_matter(const problem *p);

/* For the files of this stage. The generator is the thread's own, and valid until the next call. */
gsl_rng *seeded(uint64_t seed);
void draw_discrete(const role *r, const node *x, int number, gsl_rng *rng, cell *to);
/* Gives some integers of argument `i` the value of the integer argument before it, as a self-loop has. */
void repeat_across_arguments(sampler *s, int i, gsl_rng *rng);
