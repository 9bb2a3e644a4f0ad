/* Drawing points. Point number n is a function of the seed, the roles and the domains alone. Successive
 * numbers go through different styles: larger and smaller scales, mixed scales, and values near the graph's
 * own thresholds. */
#pragma once

#include "harness/check/roles.h"
#include "kernels/eval/plan.h"

#include <gsl/gsl_rng.h>

typedef enum {
  DOMAIN_ANY,
  DOMAIN_POSITIVE,
  DOMAIN_UNIT,
  DOMAIN_SIGNED_UNIT,
  DOMAIN_ABOVE_ONE,
  DOMAIN_NEGATIVE,
  DOMAIN_COUNT
} domain_kind;

typedef struct sampler sampler;

/* `p` and `roles` must outlive the sampler. */
sampler *sampler_new(const problem *p, const role *roles, uint64_t seed);
void sampler_free(sampler *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sampler, sampler_free)

/* `domains` has one entry per argument, or is NULL. The point is valid until the next draw. */
point sampler_draw(sampler *s, int number, const domain_kind *domains);

/* The same, but with exact zeros, ties, or values at the graph's thresholds. */
point sampler_draw_edge(sampler *s, int number, const domain_kind *domains);
/* The same, but with data that is `scale` times as large. */
point sampler_draw_scaled(sampler *s, int number, const domain_kind *domains, double scale);
/* Whether the graph may have a kink where an input has this value: at 0, 1, -1 and its thresholds. */
bool sampler_is_landmark(const sampler *s, double x);

/* Uniform in [-size, size], across threads when there are many. */
void draw_uniform(cell *to, int64_t count, double size, uint64_t seed);
