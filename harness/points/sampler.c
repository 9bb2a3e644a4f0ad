#define HAVE_INLINE /* for GSL's generators */
#include "harness/points/sampler.h"

#include "kernels/eval/scratch.h"
#include "kernels/ops/build.h"
#include "support/budget.h"
#include "support/mix.h"
#include "support/parallel.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <string.h>

typedef enum { PLAIN, NEAR_THRESHOLDS, SCALE_PER_ARGUMENT, SCALE_PER_ELEMENT, OFF_CENTRE, UNIFORM } variation;

typedef struct {
  double data, weights, cotangents;
  variation varies;
} style;

static const style styles[STYLE_COUNT] = {
    {1, 1, 1, PLAIN},
    {4, 1, 1, PLAIN},
    {0.1, 1, 1, PLAIN},
    {1, 1, 1, NEAR_THRESHOLDS},
    {12, 1, 30, PLAIN},
    {0.01, 1, 0.01, PLAIN},
    {1, 1, 1, SCALE_PER_ELEMENT},
    {1, 0.3, 1, PLAIN},
    {1, 1, 1, SCALE_PER_ARGUMENT},
    {1e-3, 1, 1e-4, PLAIN},
    {40, 1, 1e3, PLAIN},
    {1, 3, 1, PLAIN},
    {1, 1, 1, OFF_CENTRE},
};
/* A graph that can afford one point is only drawn again because that overflowed, saturated or died. */
static const style gentle_styles[] = {
    {1, 1, 1, PLAIN}, {1, 0.5, 1, PLAIN}, {0.3, 0.15, 1, PLAIN}, {1, 1.4, 1, PLAIN}};
/* Code that rounds as it runs is only differenced well at moderate values. */
static const style black_box_styles[] = {{1.5, 1, 1, UNIFORM}, {8, 1, 1, UNIFORM}, {0.25, 1, 1, UNIFORM}};

/* Uniform weights of variance 1.5 / fan-in keep activations of order one, with or without ReLUs. */
constexpr double WEIGHT_VARIANCE = 1.5;
constexpr double BIAS_SIZE = 0.3;
constexpr double LEAST_RATE = 0.05;
constexpr double MOST_RATE = 0.25;
/* A larger constant is a mask or a sentinel, which no input is meant to come near. */
constexpr double LARGEST_THRESHOLD = 1e8;
/* Gates that all lie this far to one side stay open along a whole sequence. */
constexpr double CENTRE = 4;
/* A domain's open end is kept this far away. */
constexpr double CLEARANCE = 0.02;

/* The shares of a point's rows of data, and of its biases and gains, that are given another size. */
constexpr double SPREAD_ROWS = 0.5;
constexpr double SPREAD_CHANNELS = 0.125;

enum { CHUNK = 1 << 15 };

/* One generator for each thread, seeded afresh for each chunk. It is Tausworthe's, whose state is three
 * words. */
gsl_rng *seeded(uint64_t seed) {
  static GPrivate own = G_PRIVATE_INIT((GDestroyNotify)gsl_rng_free);
  gsl_rng *rng = g_private_get(&own);
  if (!rng) g_private_set(&own, rng = gsl_rng_alloc(gsl_rng_taus2));
  gsl_rng_set(rng, (uint32_t)seed);
  return rng;
}

/* The constants that the forward or the backward compares with, or clips at. */
static void find_thresholds(sampler *s) {
  const graph *g = s->p->g;
  for (value v = 1; v < s->p->known; v++) {
    const node *n = node_at(g, v);
    if (n->op != OP_COMPARE && n->op != OP_MAXIMUM && n->op != OP_MINIMUM) continue;
    for (int k = 0; k < 2 && is_float(g, n->in.at[k]); k++) {
      cell c = {};
      bool usable = constant_cell(g, n->in.at[k], &c) && c.f != 0 && fabs(c.f) < LARGEST_THRESHOLD;
      for (int t = 0; t < s->threshold_count; t++) usable &= s->thresholds[t] != c.f;
      if (usable && s->threshold_count < MOST_THRESHOLDS) s->thresholds[s->threshold_count++] = c.f;
    }
  }
}

/* A claim's input is also moved in a direction, and has two gradients. */
static bool inputs_fit(const problem *p, GError **error) {
  double cells = 3 * p->elements;
  for (int i = 0; i < argument_count(p); i++)
    if (in_forward(p, argument_at(p, i)->id) || !p->names[i]) cells += (double)argument_at(p, i)->count;
  return budget_allows(sizeof(cell) * cells - (double)scratch_kept(), "for its inputs alone, the graph",
                       error);
}

sampler *sampler_new(problem *p, uint64_t seed, GError **error) {
  role *roles = roles_for(p, error);
  if (!roles || !inputs_fit(p, error)) return nullptr;
  arena *memory = p->g->memory;
  sampler s = {memory, p, roles, seed, .at = arena_array(memory, cell *, argument_count(p))};
  find_thresholds(&s);
  return arena_copy(memory, &s, sizeof s);
}

typedef struct {
  const sampler *s;
  const role *role;
  cell *to;
  int64_t count;
  uint64_t seed;
  double scale;
  variation varies;
  domain_kind domain;
  double centre;
} draw;

static double into_domain(domain_kind domain, double x) {
  switch (domain) {
  case DOMAIN_POSITIVE: return fabs(x);
  case DOMAIN_UNIT: return 0.5 + (0.5 - CLEARANCE) * x / (1 + fabs(x));
  case DOMAIN_SIGNED_UNIT: return (1 - CLEARANCE) * x / (1 + fabs(x));
  case DOMAIN_ABOVE_ONE: return 1 + CLEARANCE + fabs(x);
  case DOMAIN_NEGATIVE: return -fabs(x);
  default: return x;
  }
}

/* Mostly near one and of either sign, with a few large enough that a normalized channel reaches ReLU6's
 * bound. */
static double draw_gain(gsl_rng *rng) {
  double size = gsl_rng_uniform(rng) < 0.125 ? gsl_ran_flat(rng, 1.5, 3) : gsl_ran_flat(rng, 0.4, 1.2);
  return gsl_rng_uniform(rng) < 0.25 ? -size : size;
}

static double vary(const draw *d, gsl_rng *rng, double x) {
  const sampler *s = d->s;
  if (d->varies == OFF_CENTRE) return x + d->centre;
  if (d->varies == NEAR_THRESHOLDS && s->threshold_count > 0) {
    double threshold = s->thresholds[gsl_rng_uniform_int(rng, (unsigned long)s->threshold_count)];
    return (gsl_rng_uniform(rng) < 0.25 ? -threshold : threshold) * (1 + x * exp(gsl_ran_flat(rng, -6, 0)));
  }
  return x * exp(gsl_ran_flat(rng, -7, 3.5));
}

static void draw_unbounded(const draw *d, gsl_rng *rng, cell *to, const cell *end) {
  if (d->role->kind == ROLE_GAIN && d->varies == PLAIN) {
    for (cell *c = to; c < end; c++) c->f = d->scale * draw_gain(rng);
    return;
  }
  for (cell *c = to; c < end; c++) c->f = gsl_ran_gaussian_ziggurat(rng, d->scale);
  for (cell *c = to; c < end && d->varies != PLAIN; c++) c->f = vary(d, rng, c->f);
}

static void draw_chunk(void *context, int64_t chunk) {
  const draw *d = context;
  const role *r = d->role;
  gsl_rng *rng = seeded(mix(d->seed, (uint64_t)chunk));
  cell *to = d->to + chunk * CHUNK, *end = d->to + MIN((chunk + 1) * CHUNK, d->count);
  bool ranged = r->kind == ROLE_RANGE && (isfinite(r->low) || isfinite(r->high));
  if (ranged || r->kind == ROLE_WEIGHT || d->varies == UNIFORM) {
    double low = !ranged ? -d->scale : isfinite(r->low) ? r->low : r->high - d->scale;
    double high = !ranged ? d->scale : isfinite(r->high) ? r->high : r->low + d->scale;
    double step = high * 0x1p-32 - low * 0x1p-32;
    for (cell *c = to; c < end; c++) c->f = low + step * ((double)gsl_rng_get(rng) + 0.5);
  } else {
    draw_unbounded(d, rng, to, end);
  }
  /* Where there is no reference, a cotangent near zero would hide whatever is wrong behind it. */
  for (cell *c = to; c < end && d->varies == UNIFORM && r->kind == ROLE_COTANGENT; c++)
    c->f += copysign(0.5, c->f);
  for (cell *c = to; c < end && d->domain != DOMAIN_ANY; c++) c->f = into_domain(d->domain, c->f);
}

static void draw_chunks(draw *d) {
  parallel_tasks(divide_up(d->count, CHUNK), 8.0 * (double)d->count, draw_chunk, d);
}

void draw_uniform(cell *to, int64_t count, double size, uint64_t seed) {
  draw_chunks(&(draw){
      .role = &(role){ROLE_RANGE, .low = -size, .high = size}, .to = to, .count = count, .seed = seed});
}

/* All arguments lie to one side, then all to the other, and then each to its own. */
static double centre_of(const draw *d, int round) {
  return d->role->kind == ROLE_COTANGENT ? 0 : (round < 2 ? (uint64_t)round : d->seed) % 2 ? -CENTRE : CENTRE;
}

static void draw_floats(draw *d, const style *look) {
  switch (d->role->kind) {
  case ROLE_WEIGHT: d->scale = look->weights * sqrt(3 * WEIGHT_VARIANCE / d->role->fan_in); break;
  case ROLE_GAIN: d->scale = look->weights; break;
  case ROLE_BIAS: d->scale = BIAS_SIZE * look->data; break;
  case ROLE_COTANGENT: d->scale = look->cotangents; break;
  default: d->scale = look->data;
  }
  if (look->varies == SCALE_PER_ARGUMENT)
    d->scale *= exp(gsl_ran_flat(seeded(d->seed), -4, 2.5));
  else
    d->varies = look->varies;
  draw_chunks(d);
}

static point draw_point(sampler *s, const style *look, int number, const domain_kind *domains) {
  for (int i = 0; i < argument_count(s->p); i++) {
    const node *x = argument_at(s->p, i);
    const role *r = &s->roles[i];
    if (r->kind == ROLE_GIVEN) s->at[i] = (cell *)r->given;
    if (r->kind == ROLE_GIVEN || r->kind == ROLE_UNUSED) continue;
    if (!s->at[i]) s->at[i] = arena_alloc(s->memory, sizeof(cell) * (size_t)x->count);
    uint64_t own = mix(s->seed, (uint64_t)i);
    draw d = {
        s, r, s->at[i], x->count, mix(own, (uint64_t)number), .domain = domains ? domains[i] : DOMAIN_ANY};
    d.centre = centre_of(&d, number / STYLE_COUNT);
    if (r->kind == ROLE_HYPERPARAMETER)
      d.to->f = gsl_ran_flat(seeded(own), LEAST_RATE, MOST_RATE);
    else if (is_free(r) || r->kind == ROLE_RANGE || r->kind == ROLE_COTANGENT)
      draw_floats(&d, look);
    if (is_discrete(r)) draw_discrete(r, x, number, seeded(~d.seed), d.to);
    if (r->kind == ROLE_INTEGER) repeat_across_arguments(s, i, seeded(mix(d.seed, own)));
  }
  return (point)s->at;
}

static const style *style_of(const problem *p, int number) {
  if (is_black_box(p)) return &black_box_styles[number % G_N_ELEMENTS(black_box_styles)];
  return p->effort.single_point ? &gentle_styles[number % G_N_ELEMENTS(gentle_styles)]
                                : &styles[number % G_N_ELEMENTS(styles)];
}

point sampler_draw(sampler *s, int number, const domain_kind *domains) {
  return draw_point(s, style_of(s->p, number), number, domains);
}

/* Most slices keep their size, so that a deep network does not blow up. */
static void spread_along(cell *x, const dims *shape, int axis, double share, double low, double high,
                         uint64_t seed) {
  int64_t extent = shape->at[axis], count = dims_product(shape);
  if (extent < 1 || count < extent) return;
  int64_t inner = axis == 0 ? MAX(count / extent, 1) : 1;
  g_autofree double *factors = g_new0(double, extent);
  gsl_rng *rng = seeded(seed);
  for (int64_t i = 0; i < extent; i++)
    factors[i] = gsl_rng_uniform(rng) < share ? exp(gsl_ran_flat(rng, log(low), log(high))) : 1;
  for (int64_t k = 0; k < count; k++) x[k].f *= factors[k / inner % extent];
}

point sampler_draw_spread(sampler *s, int number, double reach) {
  point at = sampler_draw_scaled(s, number, 1);
  for (int i = 0; i < argument_count(s->p); i++) {
    const role *r = &s->roles[i];
    const dims *shape = &argument_at(s->p, i)->type.shape;
    domain_kind domain = s->domains ? s->domains[i] : DOMAIN_ANY;
    if (!is_free(r) || r->landmark_count || shape->n == 0 ||
        (domain != DOMAIN_ANY && domain != DOMAIN_POSITIVE))
      continue;
    uint64_t seed = mix(mix(s->seed, (uint64_t)i), ~(uint64_t)number);
    if (r->kind == ROLE_DATA)
      spread_along(s->at[i], shape, 0, SPREAD_ROWS, 1 / (reach * reach), reach, seed);
    else
      spread_along(s->at[i], shape, (int)shape->n - 1,
                   r->kind == ROLE_WEIGHT ? 1 / (reach * reach) : SPREAD_CHANNELS, 1, reach, seed);
  }
  return at;
}

point sampler_draw_scaled(sampler *s, int number, double scale) {
  style look = *style_of(s->p, 0);
  look.data *= scale;
  return draw_point(s, &look, number, s->domains);
}

cell **point_copy(const problem *p, point at, arena *memory) {
  cell **copy = arena_array(memory, cell *, argument_count(p));
  for (int i = 0; i < argument_count(p); i++) {
    size_t bytes = sizeof(cell) * (size_t)argument_at(p, i)->count;
    copy[i] = at && at[i] ? arena_copy(memory, at[i], bytes) : arena_zeroed(memory, bytes);
  }
  return copy;
}
