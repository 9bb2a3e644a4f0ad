#define HAVE_INLINE /* for GSL's generators */
#include "harness/check/sampler.h"

#include "harness/check/sampler_integers.h"
#include "kernels/ops/build.h"
#include "support/mix.h"
#include "support/parallel.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <string.h>

typedef enum { PLAIN, NEAR_THRESHOLDS, SCALE_PER_ARGUMENT, SCALE_PER_ELEMENT } variation;

typedef struct {
  double data, weights, cotangents;
  variation varies;
} style;

static const style styles[] = {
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
};
/* A graph that deserves one point is only drawn again because its first point overflowed, saturated or died.
 */
static const style costly_styles[] = {
    {1, 1, 1, PLAIN}, {1, 0.5, 1, PLAIN}, {0.3, 0.15, 1, PLAIN}, {1, 1.4, 1, PLAIN}};

enum { MOST_THRESHOLDS = 32, CHUNK = 1 << 15 };

struct sampler {
  arena *memory;
  const problem *problem;
  const role *roles;
  uint64_t seed;
  cell **buffers;
  const cell **values;
  int argument_count, threshold_count;
  double thresholds[MOST_THRESHOLDS];
};

/* One generator for each thread, seeded afresh for each chunk. It is Tausworthe's, whose state is three
 * words. */
static gsl_rng *seeded(uint64_t seed) {
  static GPrivate own = G_PRIVATE_INIT((GDestroyNotify)gsl_rng_free);
  gsl_rng *rng = g_private_get(&own);
  if (!rng) g_private_set(&own, rng = gsl_rng_alloc(gsl_rng_taus2));
  gsl_rng_set(rng, (uint32_t)seed);
  return rng;
}

/* The constants that the forward or the backward compares with, or clips at. */
static void find_thresholds(sampler *s) {
  const graph *g = s->problem->g;
  for (value v = 1; v < s->problem->known; v++) {
    const node *n = node_at(g, v);
    if (n->op != OP_COMPARE && n->op != OP_MAXIMUM && n->op != OP_MINIMUM) continue;
    for (int k = 0; k < 2 && is_float(g, n->in.at[k]); k++) {
      cell c = {0};
      bool usable = constant_cell(g, n->in.at[k], &c) && c.f != 0 && fabs(c.f) < 1e8;
      for (int t = 0; t < s->threshold_count; t++) usable &= s->thresholds[t] != c.f;
      if (usable && s->threshold_count < MOST_THRESHOLDS) s->thresholds[s->threshold_count++] = c.f;
    }
  }
}

sampler *sampler_new(const problem *p, const role *roles, uint64_t seed) {
  arena *memory = arena_new();
  sampler *s = arena_array(memory, sampler, 1);
  values arguments = graph_arguments(p->g);
  s->memory = memory, s->problem = p, s->roles = roles, s->seed = seed, s->argument_count = arguments.n;
  s->buffers = arena_array(memory, cell *, arguments.n);
  s->values = arena_array(memory, const cell *, arguments.n);
  for (int i = 0; i < arguments.n; i++) {
    if (roles[i].kind != ROLE_UNUSED && roles[i].kind != ROLE_GIVEN)
      s->buffers[i] = arena_alloc(memory, sizeof(cell) * (size_t)count_of(p->g, arguments.at[i]));
    s->values[i] = roles[i].kind == ROLE_GIVEN ? roles[i].given : s->buffers[i];
  }
  find_thresholds(s);
  return s;
}

void sampler_free(sampler *s) {
  if (s) arena_free(s->memory);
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
} draw;

static double into_domain(domain_kind domain, double x) {
  switch (domain) {
  case DOMAIN_POSITIVE: return fabs(x);
  case DOMAIN_UNIT: return 0.5 + 0.48 * x / (1 + fabs(x));
  case DOMAIN_SIGNED_UNIT: return 0.98 * x / (1 + fabs(x));
  case DOMAIN_ABOVE_ONE: return 1.02 + fabs(x);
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
  if (d->varies == NEAR_THRESHOLDS && s->threshold_count > 0) {
    double threshold = s->thresholds[gsl_rng_uniform_int(rng, (unsigned long)s->threshold_count)];
    return (gsl_rng_uniform(rng) < 0.25 ? -threshold : threshold) * (1 + x * exp(gsl_ran_flat(rng, -6, 0)));
  }
  return x * exp(gsl_ran_flat(rng, -7, 3.5));
}

static void draw_chunk(void *context, int64_t chunk) {
  const draw *d = context;
  gsl_rng *rng = seeded(mix(d->seed, (uint64_t)chunk));
  cell *to = d->to + chunk * CHUNK, *end = d->to + MIN((chunk + 1) * CHUNK, d->count);
  if (d->role->kind == ROLE_RANGE || d->role->kind == ROLE_WEIGHT) {
    double low = d->role->kind == ROLE_RANGE ? d->role->low : -d->scale;
    double step = (d->role->kind == ROLE_RANGE ? d->role->high - low : 2 * d->scale) * 0x1p-32;
    for (cell *c = to; c < end; c++) c->f = low + step * ((double)gsl_rng_get(rng) + 0.5);
  } else if (d->role->kind == ROLE_GAIN && d->varies == PLAIN) {
    for (cell *c = to; c < end; c++) c->f = d->scale * draw_gain(rng);
  } else {
    for (cell *c = to; c < end; c++) c->f = gsl_ran_gaussian_ziggurat(rng, d->scale);
    for (cell *c = to; c < end && d->varies != PLAIN; c++) c->f = vary(d, rng, c->f);
  }
  for (cell *c = to; c < end && d->domain != DOMAIN_ANY && d->role->kind != ROLE_RANGE; c++)
    c->f = into_domain(d->domain, c->f);
}

static void draw_chunks(draw *d) {
  parallel_tasks(divide_up(d->count, CHUNK), 8.0 * (double)d->count, draw_chunk, d);
}

void draw_uniform(cell *to, int64_t count, double size, uint64_t seed) {
  draw_chunks(&(draw){
      .role = &(role){ROLE_RANGE, .low = -size, .high = size}, .to = to, .count = count, .seed = seed});
}

static void draw_floats(draw *d, const style *look) {
  switch (d->role->kind) {
  /* Uniform weights of variance 1.5 / fan-in keep activations of order one, with or without ReLUs. */
  case ROLE_WEIGHT: d->scale = look->weights * sqrt(4.5 / d->role->fan_in); break;
  case ROLE_GAIN: d->scale = look->weights; break;
  case ROLE_BIAS: d->scale = 0.3 * look->data; break;
  case ROLE_COTANGENT: d->scale = look->cotangents; break;
  default: d->scale = look->data;
  }
  if (look->varies == SCALE_PER_ARGUMENT)
    d->scale *= exp(gsl_ran_flat(seeded(d->seed), -4, 2.5));
  else
    d->varies = look->varies;
  draw_chunks(d);
}

static void draw_one_hot(const draw *d, const dims *shape) {
  gsl_rng *rng = seeded(d->seed);
  int64_t width = shape->n ? shape->at[shape->n - 1] : 1;
  memset(d->to, 0, sizeof(cell) * (size_t)d->count);
  for (int64_t row = 0; row < d->count; row += width)
    d->to[row + (int64_t)(gsl_rng_uniform(rng) * (double)width)].f = 1;
}

static point draw_point(sampler *s, const style *look, int number, const domain_kind *domains) {
  const graph *g = s->problem->g;
  for (int i = 0; i < s->argument_count; i++) {
    const node *x = node_at(g, graph_arguments(g).at[i]);
    if (!s->buffers[i]) continue;
    draw d = {s,
              &s->roles[i],
              s->buffers[i],
              x->count,
              mix(mix(s->seed, (uint64_t)i), (uint64_t)number),
              1,
              PLAIN,
              domains ? domains[i] : DOMAIN_ANY};
    if (d.role->kind == ROLE_HYPERPARAMETER)
      d.to->f = gsl_ran_flat(seeded(mix(s->seed, (uint64_t)i)), 0.05, 0.25);
    else if (d.role->kind == ROLE_INTEGER)
      draw_integers(d.role, x, number, seeded(d.seed), d.to);
    else if (d.role->kind == ROLE_ONE_HOT)
      draw_one_hot(&d, &x->type.shape);
    else
      draw_floats(&d, look);
  }
  return s->values;
}

point sampler_draw(sampler *s, int number, const domain_kind *domains) {
  const style *look = points_deserved(s->problem) == 1 ? &costly_styles[number % G_N_ELEMENTS(costly_styles)]
                                                       : &styles[number % G_N_ELEMENTS(styles)];
  return draw_point(s, look, number, domains);
}

point sampler_draw_scaled(sampler *s, int number, const domain_kind *domains, double scale) {
  return draw_point(s, &(style){scale, 1, 1, PLAIN}, number, domains);
}

bool sampler_is_landmark(const sampler *s, double x) {
  bool landmark = x == 0 || fabs(x) == 1;
  for (int t = 0; t < s->threshold_count; t++) landmark |= x == s->thresholds[t];
  return landmark;
}

/* A lone special value leaves the rest of the function differentiable, so that the whole gradient is held to
 * account. */
typedef enum {
  FEW_LEVELS,
  SOME_ZEROS,
  ONE_ZERO,
  ONE_LANDMARK,
  ALL_EQUAL,
  SOME_LANDMARKS,
  ALL_ZERO,
  EDGE_KINDS
} edge_kind;

static double edge_value(const sampler *s, edge_kind kind, gsl_rng *rng, double x, double first) {
  unsigned long pick = gsl_rng_uniform_int(rng, (unsigned long)s->threshold_count + 2);
  switch (kind) {
  case FEW_LEVELS: return copysign(fabs(x) < 0.6 ? 0.375 : 1.25, x);
  case ALL_EQUAL: return first;
  case ONE_LANDMARK:
  case SOME_LANDMARKS: return pick < 2 ? copysign(1, x) : s->thresholds[pick - 2];
  default: return 0;
  }
}

static bool can_take_edges(const role *r) { return r->kind >= ROLE_DATA && r->kind <= ROLE_BIAS; }

point sampler_draw_edge(sampler *s, int number, const domain_kind *domains) {
  point at = draw_point(s, &styles[0], number, domains);
  edge_kind kind = (edge_kind)(number % EDGE_KINDS);
  bool everywhere = kind == FEW_LEVELS || kind == SOME_ZEROS || kind == SOME_LANDMARKS;
  int candidates = 0;
  for (int i = 0; i < s->argument_count; i++) candidates += can_take_edges(&s->roles[i]);
  gsl_rng *rng = seeded(mix(~s->seed, (uint64_t)number));
  for (int i = 0, seen = 0; i < s->argument_count; i++) {
    if (s->roles[i].wraps && number % 2)
      count_some_from_the_end(&s->roles[i], node_at(s->problem->g, graph_arguments(s->problem->g).at[i]), rng,
                              s->buffers[i]);
    if (!can_take_edges(&s->roles[i]) || (seen++ != number / EDGE_KINDS % MAX(candidates, 1) && !everywhere))
      continue;
    int64_t count = count_of(s->problem->g, graph_arguments(s->problem->g).at[i]),
            lone = (int64_t)(gsl_rng_uniform(rng) * (double)count);
    cell *x = s->buffers[i];
    for (int64_t k = 0; k < count; k++) {
      bool changes = kind == ONE_ZERO || kind == ONE_LANDMARK       ? k == lone
                     : kind == SOME_ZEROS || kind == SOME_LANDMARKS ? gsl_rng_uniform(rng) < 0.3
                                                                    : true;
      if (changes) x[k].f = edge_value(s, kind, rng, x[k].f, x[0].f);
    }
  }
  return at;
}
