/* What smooth points leave out: exact zeros, ties and bounds. Decisions are free here, and the reference has
 * no say, since at a kink it is just one more choice among right answers.
 *
 * Where the one-sided slope is linear in the direction, the function is differentiable and the gradient must
 * match it. Elsewhere the gradient must be finite, and match along directions that keep every tie. */
#include "harness/verdict/judge.h"

#include "support/mix.h"

#include <math.h>

typedef struct {
  judge base;
  const sampler *points;
  const choice *usual;
  double precision; /* what the rounding of constants can do to a slope, relative */
  point at;
  cell **direction, **part; /* by claim */
  const cell **along;       /* by argument */
} edge_judge;

/* Turns the direction on for one claim, or for all if `only` is negative. Returns what the emitted gradient
 * predicts. */
static prediction aim(edge_judge *j, int only) {
  const problem *p = j->base.p;
  prediction sum = {0};
  for (int i = 0; i < p->claim_count; i++) {
    int argument = p->claims[i].index;
    const cell *u = j->along[argument] = only < 0 || only == i ? j->direction[i] : NULL;
    for (int64_t k = 0; u && k < claim_size(p, i); k++) {
      double gradient = j->base.own[i][k].f / j->usual[i].multiple, term = gradient * u[k].f;
      sum = (prediction){sum.slope + term, hypot(sum.size, term),
                         hypot(sum.lever, gradient * j->at[argument][k].f)};
    }
  }
  return sum;
}

/* Along a u + b w, for the random directions with these two seeds. */
static estimate slope_along(edge_judge *j, double a, uint64_t u, double b, uint64_t w) {
  for (int i = 0; i < j->base.p->claim_count; i++) {
    int64_t count = claim_size(j->base.p, i);
    draw_uniform(j->direction[i], count, a, mix(u, (uint64_t)i));
    if (b != 0) draw_uniform(j->part[i], count, b, mix(w, (uint64_t)i));
    for (int64_t k = 0; b != 0 && k < count; k++) j->direction[i][k].f += j->part[i][k].f;
    j->along[j->base.p->claims[i].index] = j->direction[i];
  }
  return numeric_one_sided(j->base.ruling.oracle, &(heading){.along = j->along});
}

/* Whether the function is continuous here, with finite slopes on both sides. */
static bool is_tame(edge_judge *j, uint64_t seed) {
  for (int d = 0; d < 4; d++) {
    estimate e = slope_along(j, d % 2 ? -1 : 1, seed + d / 2, 0, 0);
    if (e.verdict != SLOPE_CONFIRMED || e.radius > TAME_BAR * (fabs(e.value) + FLAT_SLOPE)) return false;
  }
  return true;
}

/* If the slopes are linear in the direction, returns how closely they are known to be. Otherwise infinity. */
static double linear_to_within(edge_judge *j, uint64_t seed) {
  double widest = 0;
  estimate previous = slope_along(j, 1, seed, 0, 0);
  for (uint64_t d = seed + 1; d <= seed + LINEARITY_DIRECTIONS; d++) {
    estimate next = slope_along(j, 1, d, 0, 0), back = slope_along(j, -1, d - 1, -1, d);
    double radius = previous.radius + next.radius + back.radius;
    if (next.verdict != SLOPE_CONFIRMED || back.verdict != SLOPE_CONFIRMED ||
        !(fabs(previous.value + next.value + back.value) <= radius))
      return INFINITY;
    widest = MAX(widest, radius);
    previous = next;
  }
  return widest;
}

static bool differs(const edge_judge *j, const estimate *found, const prediction *claimed, double radius) {
  return fabs(found->value - claimed->slope) >
         CLEAR * radius + j->precision * MAX(claimed->size, fabs(found->value));
}

static void match_derivative(edge_judge *j, uint64_t seed) {
  const problem *p = j->base.p;
  double linear = linear_to_within(j, seed);
  for (int i = 0; i < p->claim_count && isfinite(linear); i++) {
    draw_uniform(j->direction[i], claim_size(p, i), 1, mix(seed, (uint64_t)i));
    prediction claimed = aim(j, i);
    estimate found = numeric_one_sided(j->base.ruling.oracle, &(heading){.along = j->along});
    if (found.verdict == SLOPE_CONFIRMED && differs(j, &found, &claimed, MAX(linear, found.radius)))
      judge_convict(&j->base, i, (reason){REASON_EDGE_SLOPE, .numbers = {claimed.slope, found.value}});
  }
}

static bool breaks_along_ties(edge_judge *j, int only) {
  prediction claimed = aim(j, only);
  heading h = {.along = j->along};
  if (!isfinite(claimed.slope) || !numeric_keeps_ties(j->base.ruling.oracle, &h, TIE_DISTANCE)) return false;
  estimate found = numeric_confirm(j->base.ruling.oracle, &h, &claimed, true);
  if (found.verdict != SLOPE_REFUTED || !differs(j, &found, &claimed, found.radius)) return false;
  for (int i = 0; i < j->base.p->claim_count; i++)
    if (only < 0 || i == only)
      judge_convict(&j->base, i, (reason){REASON_EDGE_TIE, .numbers = {claimed.slope, found.value}});
  return true;
}

/* Equal values move alike, and those at a landmark stay. A tie between two inputs needs both to move, and
 * then no one input is to blame. */
static bool matches_along_ties(edge_judge *j, uint64_t seed) {
  const problem *p = j->base.p;
  for (int i = 0; i < p->claim_count; i++)
    for (int64_t k = 0; k < claim_size(p, i); k++) {
      cell x = j->at[p->claims[i].index][k];
      j->direction[i][k].f =
          sampler_is_landmark(j->points, x.f) ? 0 : (double)(mix((uint64_t)x.i, seed) % 256) / 128 - 1;
    }
  bool broken = false;
  for (int i = 0; i < p->claim_count && !takes(p, SHORTCUT_NO_EDGE_SLOPES); i++)
    broken |= breaks_along_ties(j, i);
  return !broken && !breaks_along_ties(j, -1);
}

static const ruling *rule_at_edge(judge *base, const visit *v, GError **error) {
  edge_judge *j = (edge_judge *)base;
  const problem *p = base->p;
  if (!judge_move_to(base, j->at = v->at, error)) return &base->ruling;
  bool finite = true, comparable = true;
  for (int i = 0; i < p->claim_count; i++) {
    finite &= cells_are_finite(j->base.own[i], claim_size(p, i));
    comparable &= isfinite(j->usual[i].multiple);
  }
  for (int i = 0, tame = !finite && is_tame(j, v->seed); tame && i < p->claim_count; i++)
    if (!cells_are_finite(j->base.own[i], claim_size(p, i)))
      judge_convict(&j->base, i, (reason){REASON_NOT_FINITE});
  if (finite && comparable && matches_along_ties(j, v->seed) && !takes(p, SHORTCUT_NO_EDGE_SLOPES))
    match_derivative(j, v->seed);
  return judge_rule_by_claims(base);
}

judge *edge_judge_new(const sampler *points, const choice *usual) {
  const problem *p = points->p;
  edge_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_at_edge});
  arena *memory = j->base.memory;
  *j = (edge_judge){j->base, points, usual, CONSTANT_ROUNDINGS * coarsest_rounding(p->g)};
  j->direction = arena_array(memory, cell *, p->claim_count);
  j->part = arena_array(memory, cell *, p->claim_count);
  j->along = arena_array(memory, const cell *, argument_count(p));
  for (int i = 0; i < p->claim_count; i++) {
    j->direction[i] = arena_array(memory, cell, claim_size(p, i));
    j->part[i] = arena_array(memory, cell, claim_size(p, i));
  }
  judge_watch(&j->base, chosen_candidates(p, usual));
  return &j->base;
}
