/* Points that a graph asks for by guarding against them: data as small as its epsilons, and missing values.
 */
#include "harness/points/sampler.h"

#include "kernels/ops/build.h"
#include "support/mix.h"

#include <math.h>

/* The usual styles reach any larger constant. */
constexpr double LARGEST_EPSILON = 1e-4;
/* An added epsilon moves a gradient of order one by about itself. This much less shows that both have it. */
constexpr double SHOWN_SHARE = 0.01;
/* Data is so small here that a value goes as a power of it. Under the least power, it does not follow. */
constexpr double FIRST_SCALE = 0x1p-6;
constexpr double LEAST_POWER = 0.4;
constexpr double MISSING_SHARE = 0.25;
enum { MOST_EPSILONS = 4 };

typedef struct {
  value guarded;
  double size;
} epsilon;

static epsilon epsilon_at(const problem *p, const node *n, double agreement) {
  bool decides = n->op == OP_MAXIMUM || n->op == OP_COMPARE;
  for (int k = 0; k < 2 && (decides || n->op == OP_ADD) && is_float(p->g, n->in.at[0]); k++) {
    cell c = {};
    if (constant_cell(p->g, n->in.at[k], &c) && c.f > 0 && c.f <= LARGEST_EPSILON &&
        (decides || agreement > SHOWN_SHARE * c.f))
      return (epsilon){n->in.at[!k], c.f};
  }
  return (epsilon){NO_VALUE};
}

/* The scale of data at which the guarded value is half of its epsilon, or NaN. */
static double scale_for(sampler *s, epsilon e, GError **error) {
  graph *g = s->p->g;
  g_autoptr(plan) sum = plan_new(g, VALUES(op_reduce_all(g, OP_ADD, op_unary(g, OP_ABS, e.guarded))), error);
  double mean[2] = {NAN, NAN};
  for (int i = 0; i < 2 && !*error; i++)
    if (plan_run(sum, sampler_draw_scaled(s, 0, pow(FIRST_SCALE, 1 + i)), error))
      mean[i] = plan_output(sum, 0)->f / (double)count_of(g, e.guarded);
  double power = log(mean[1] / mean[0]) / log(FIRST_SCALE);
  return power > LEAST_POWER && isfinite(power) ? FIRST_SCALE * pow(e.size / 2 / mean[0], 1 / power) : NAN;
}

/* Only the forward's count: a backward may keep clear of 0 / 0 by an epsilon of its own. */
GArray *sampler_epsilon_scales(sampler *s, double agreement, GError **error) {
  const problem *p = s->p;
  GArray *scales = g_array_new(FALSE, FALSE, sizeof(double));
  double tried[MOST_EPSILONS];
  for (int v = 1, count = 0; v < p->known && count < MOST_EPSILONS && !*error; v++) {
    epsilon e = p->forward[v] ? epsilon_at(p, node_at(p->g, v), agreement) : (epsilon){NO_VALUE};
    bool is_new = e.guarded != NO_VALUE;
    for (int i = 0; i < count; i++) is_new &= tried[i] != e.size;
    if (!is_new) continue;
    tried[count++] = e.size;
    double scale = scale_for(s, e, error);
    if (scale < 1) g_array_append_val(scales, scale);
  }
  return scales;
}

static bool tests_for_nan(const node *n) {
  return n->op == OP_IS_FINITE || (n->op == OP_COMPARE && n->in.at[0] == n->in.at[1]);
}

point sampler_draw_missing(sampler *s) {
  const problem *p = s->p;
  gsl_rng *rng = nullptr;
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    const role *r = p->forward[v] && tests_for_nan(n) ? role_behind(p->g, s->roles, n->in.at[0]) : nullptr;
    if (!r || !is_free(r)) continue;
    if (!rng) sampler_draw_scaled(s, 0, 1);
    int i = (int)(r - s->roles);
    rng = seeded(mix(s->seed, ~(uint64_t)i));
    for (int64_t k = 0; k < argument_at(p, i)->count; k++)
      if (k == 0 || gsl_rng_uniform(rng) < MISSING_SHARE) s->at[i][k].f = NAN;
  }
  return rng ? (point)s->at : nullptr;
}
