/* True kinks, and the borders of the domain. There the gradient must be finite if the function's slopes are,
 * and match along directions that keep every tie. */
#include "harness/verdict/judge.h"

#include "support/mix.h"

#include <math.h>

/* Each claim that is tried by itself costs evaluations, so they take turns. */
enum { CLAIMS_TRIED = 4, ELEMENTS_TRIED = 4 };

typedef struct {
  judge base;
  const sampler *points;
  double precision;
  point at;
  cell **direction;   /* by claim */
  const cell **along; /* by argument */
} edge_judge;

/* Turns the direction on for one claim, or for all if `only` is negative. Returns what the emitted gradient
 * predicts. */
static prediction aim(edge_judge *j, int only) {
  const problem *p = j->base.p;
  prediction sum = {};
  for (int i = 0; i < p->claim_count; i++) {
    int argument = p->claims[i].index;
    const cell *u = j->along[argument] = only < 0 || only == i ? j->direction[i] : nullptr;
    for (int64_t k = 0; u && k < claim_size(p, i); k++) {
      double gradient = j->base.own[i][k].f / p->claims[i].multiple, term = gradient * u[k].f;
      sum = (prediction){sum.slope + term, hypot(sum.size, term),
                         hypot(sum.lever, gradient * j->at[argument][k].f)};
    }
  }
  return sum;
}

static estimate slope_along(edge_judge *j, double size, uint64_t seed) {
  for (int i = 0; i < j->base.p->claim_count; i++) {
    draw_uniform(j->direction[i], claim_size(j->base.p, i), size, mix(seed, (uint64_t)i));
    j->along[j->base.p->claims[i].index] = j->direction[i];
  }
  return numeric_one_sided(j->base.ruling.oracle, &(heading){.along = j->along});
}

static bool is_finite_slope(estimate e) {
  return e.verdict == SLOPE_CONFIRMED && e.radius <= TAME_BAR * (fabs(e.value) + FLAT_SLOPE);
}

/* Whether the function is continuous here, with finite slopes on both sides. */
static bool is_tame(edge_judge *j, uint64_t seed) {
  for (int d = 0; d < 4; d++)
    if (!is_finite_slope(slope_along(j, d % 2 ? -1 : 1, seed + d / 2))) return false;
  return true;
}

/* Whether some argument leads out of the domain from here, and none that stays inside makes the results jump.
 */
static bool is_on_a_border(edge_judge *j, uint64_t seed) {
  const problem *p = j->base.p;
  bool leaves = false, jumps = false;
  for (int n = 0; n < 2 * MIN(p->claim_count, CLAIMS_TRIED); n++) {
    int i = (int)((seed + (uint64_t)n / 2) % (uint64_t)p->claim_count);
    cells_fill(j->direction[i], claim_size(p, i), (cell){.f = n % 2 ? -1 : 1});
    aim(j, i);
    jumps |= numeric_free_change(j->base.ruling.oracle, &(heading){.along = j->along}, NEAREST, &leaves) >
             SPECIAL_SHARE;
  }
  return leaves && !jumps;
}

/* On how many sides an element has a finite slope. 0 unless every other side leaves the domain. */
static int finite_sides(edge_judge *j, int i, int64_t k) {
  int sides = 0;
  for (int length = -1; length <= 1; length += 2) {
    estimate e =
        numeric_one_sided(j->base.ruling.oracle, &(heading){nullptr, j->base.p->claims[i].index, k, length});
    if (!is_finite_slope(e) && !isnan(e.value)) return 0;
    sides += is_finite_slope(e);
  }
  return sides;
}

/* The slope of log(x) sqrt(y) at y = 0 is finite only by the accident that x is 1. So an element that is
 * itself on the border is tried with all the others at ordinary values. */
static bool fails_alone(edge_judge *j, const visit *v, int i, int64_t k, GError **error) {
  const problem *p = j->base.p;
  g_autoptr(arena) memory = arena_new();
  cell **alone = point_copy(p, v->plain ? v->plain : v->at, memory);
  alone[p->claims[i].index][k] = v->at[p->claims[i].index][k];
  bool fails =
      judge_move_to(&j->base, (point)alone, error) && !isfinite(j->base.own[i][k].f) && finite_sides(j, i, k);
  return !*error && judge_move_to(&j->base, v->at, error) && fails;
}

/* Whether an element that is not finite has a finite slope, on each side that is inside the domain. */
static bool has_slope_inside(edge_judge *j, const visit *v, int i, GError **error) {
  for (int64_t k = 0, tried = 0; k < claim_size(j->base.p, i) && tried < ELEMENTS_TRIED && !*error; k++) {
    if (isfinite(j->base.own[i][k].f)) continue;
    int sides = finite_sides(j, i, k);
    if (sides == 2 || (sides == 1 && fails_alone(j, v, i, k, error))) return true;
    tried++;
  }
  return false;
}

static bool differs(const edge_judge *j, const estimate *found, const prediction *claimed, double radius) {
  return fabs(found->value - claimed->slope) >
         CLEAR * radius + j->precision * MAX(claimed->size, fabs(found->value));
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
static void match_along_ties(edge_judge *j, uint64_t seed) {
  const problem *p = j->base.p;
  for (int i = 0; i < p->claim_count; i++)
    for (int64_t k = 0; k < claim_size(p, i); k++) {
      cell x = j->at[p->claims[i].index][k];
      j->direction[i][k].f =
          sampler_is_landmark(j->points, x.f) ? 0 : (double)(mix((uint64_t)x.i, seed) % 256) / 128 - 1;
    }
  bool broken = false;
  for (int n = 0; n < MIN(p->claim_count, CLAIMS_TRIED); n++)
    broken |= breaks_along_ties(j, (int)((seed + (uint64_t)n) % (uint64_t)p->claim_count));
  if (!broken) breaks_along_ties(j, -1);
}

static const ruling *rule_at_edge(judge *base, const visit *v, GError **error) {
  edge_judge *j = (edge_judge *)base;
  const problem *p = base->p;
  j->at = v->at;
  if (!judge_move_with_claims(base, v->at, error)) return &base->ruling;
  bool finite = true, comparable = true;
  for (int i = 0; i < p->claim_count; i++) {
    finite &= cells_are_finite(j->base.own[i], claim_size(p, i));
    comparable &= !p->claims[i].opaque_line;
  }
  bool tame = !finite && is_tame(j, v->seed), on_a_border = !finite && !tame && is_on_a_border(j, v->seed);
  for (int i = 0; i < p->claim_count; i++)
    if (tame ? !cells_are_finite(j->base.own[i], claim_size(p, i))
             : on_a_border && has_slope_inside(j, v, i, error))
      judge_convict(&j->base, i, (reason){REASON_NOT_FINITE});
  if (finite && comparable) match_along_ties(j, v->seed);
  return judge_rule_by_claims(base);
}

judge *edge_judge_new(const sampler *points, const double *usual) {
  const problem *p = points->p;
  edge_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_at_edge});
  arena *memory = j->base.memory;
  *j = (edge_judge){j->base, points, special_precision(p)};
  j->direction = arena_array(memory, cell *, p->claim_count);
  j->along = arena_array(memory, const cell *, argument_count(p));
  for (int i = 0; i < p->claim_count; i++) j->direction[i] = arena_array(memory, cell, claim_size(p, i));
  judge_watch(&j->base, problem_claimed(p));
  return &j->base;
}
