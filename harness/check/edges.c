#include "harness/check/edges.h"

#include "harness/check/compare.h"
#include "harness/check/examine.h"
#include "kernels/graph/compose.h"
#include "oracles/differences/numeric.h"
#include "support/mix.h"

#include <math.h>

static const double WORK_FOR_POINTS = 2e10, TIE_DISTANCE = 0x1p-24;
/* A mismatch counts when it is this many times the error bars, which also bound how far from linear the
 * slopes are. */
static const double CLEAR = 30;
/* A function such as a median is odd without being linear, and passes for linear in one sum of three by
 * chance. */
enum { DIRECTIONS = 16, LEAST_POINTS = 3, MOST_POINTS = 70, SHOWN_ELEMENTS = 12 };

typedef struct {
  const problem *p;
  const sampler *sampler;
  const reading *usual;
  case_result *result;
  numeric *oracle;
  double precision;         /* what the rounding of constants can do to a slope, relative */
  point at, emitted;        /* emitted is by claim */
  cell **direction, **part; /* by claim */
  const cell **along;       /* by argument */
} visit;

void fail_at_edge(const problem *p, int i, point at, const char *why, case_result *result) {
  const claim *c = &p->claims[i];
  gradient_result *g = gradient_of(result, c);
  g_autoptr(GString) text = g_string_new(NULL);
  for (int64_t k = 0; k < MIN(g->elements, SHOWN_ELEMENTS); k++)
    g_string_append_printf(text, "%s%.4g", k ? ", " : "", at[c->index][k].f);
  case_note(result, "at that point, %s is %s%s", c->name, text->str,
            g->elements > SHOWN_ELEMENTS ? ", ..." : "");
  result->verdict = g->verdict = VERDICT_FAIL;
  g->looks_like = why, g->error = NAN;
}

/* Turns the direction on for one claim, or for all if `only` is negative. Returns what the emitted gradient
 * predicts. */
static prediction aim(visit *v, int only) {
  prediction sum = {0};
  for (int i = 0; i < v->p->claim_count; i++) {
    int argument = v->p->claims[i].index;
    v->along[argument] = only < 0 || only == i ? v->direction[i] : NULL;
    for (int64_t k = 0; v->along[argument] && k < claim_size(v->p, i); k++) {
      double gradient = v->emitted[i][k].f / v->usual[i].multiple, term = gradient * v->direction[i][k].f;
      sum = (prediction){sum.slope + term, hypot(sum.size, term),
                         hypot(sum.lever, gradient * v->at[argument][k].f)};
    }
  }
  return sum;
}

/* Sets the direction to a u + b w, for the random directions with these two seeds. */
static void combine(visit *v, double a, uint64_t u, double b, uint64_t w) {
  for (int i = 0; i < v->p->claim_count; i++) {
    draw_uniform(v->direction[i], claim_size(v->p, i), 1, mix(u, (uint64_t)i));
    draw_uniform(v->part[i], claim_size(v->p, i), 1, mix(w, (uint64_t)i));
    for (int64_t k = 0; k < claim_size(v->p, i); k++)
      v->direction[i][k].f = a * v->direction[i][k].f + b * v->part[i][k].f;
  }
}

static estimate slope_along(visit *v, double a, uint64_t u, double b, uint64_t w) {
  combine(v, a, u, b, w);
  aim(v, -1);
  return numeric_one_sided(v->oracle, &(heading){.along = v->along});
}

/* Whether the function is continuous here, with finite slopes on both sides. */
static bool is_tame(visit *v, uint64_t seed) {
  for (int d = 0; d < 4; d++) {
    estimate e = slope_along(v, d % 2 ? -1 : 1, seed + d / 2, 0, seed);
    if (e.verdict != SLOPE_CONFIRMED || e.radius > 1e-2 * (fabs(e.value) + 1e-3)) return false;
  }
  return true;
}

/* If the slopes are linear in the direction, returns how closely they are known to be. Otherwise infinity. */
static double linear_to_within(visit *v, uint64_t seed) {
  double widest = 0;
  estimate previous = slope_along(v, 1, seed, 0, seed);
  for (uint64_t d = seed + 1; d <= seed + DIRECTIONS; d++) {
    estimate next = slope_along(v, 1, d, 0, d), back = slope_along(v, -1, d - 1, -1, d);
    double radius = previous.radius + next.radius + back.radius;
    if (next.verdict != SLOPE_CONFIRMED || back.verdict != SLOPE_CONFIRMED ||
        !(fabs(previous.value + next.value + back.value) <= radius))
      return INFINITY;
    widest = MAX(widest, radius), previous = next;
  }
  return widest;
}

static bool differs(const visit *v, const estimate *found, const prediction *claimed, double radius) {
  return fabs(found->value - claimed->slope) >
         CLEAR * radius + v->precision * MAX(claimed->size, fabs(found->value));
}

static void match_derivative(visit *v, uint64_t seed, double linear) {
  combine(v, 1, seed, 0, seed);
  for (int i = 0; i < v->p->claim_count; i++) {
    prediction claimed = aim(v, i);
    estimate found = numeric_one_sided(v->oracle, &(heading){.along = v->along});
    if (found.verdict == SLOPE_CONFIRMED && differs(v, &found, &claimed, MAX(linear, found.radius)))
      fail_at_edge(v->p, i, v->at,
                   arena_printf(v->result->memory,
                                "wrong at an edge where the function is differentiable: along one direction "
                                "it gives %.6g, and the slope is %.6g",
                                claimed.slope, found.value),
                   v->result);
  }
}

static bool breaks_along_ties(visit *v, int only, const char **why) {
  prediction claimed = aim(v, only);
  heading h = {.along = v->along};
  if (!isfinite(claimed.slope) || !numeric_keeps_ties(v->oracle, &h, TIE_DISTANCE)) return false;
  estimate found = numeric_confirm(v->oracle, &h, &claimed, true);
  if (found.verdict != SLOPE_REFUTED || !differs(v, &found, &claimed, found.radius)) return false;
  *why = arena_printf(v->result->memory,
                      "wrong at a tie: as tied values move together it gives %.6g, and the slope is %.6g",
                      claimed.slope, found.value);
  return true;
}

/* Equal values move alike, and those at a landmark stay. A tie between two inputs needs both to move, and
 * then no one input is to blame. */
static void match_along_ties(visit *v, uint64_t seed) {
  for (int i = 0; i < v->p->claim_count; i++)
    for (int64_t k = 0; k < claim_size(v->p, i); k++) {
      cell x = v->at[v->p->claims[i].index][k];
      v->direction[i][k].f =
          sampler_is_landmark(v->sampler, x.f) ? 0 : (double)(mix((uint64_t)x.i, seed) % 256) / 128 - 1;
    }
  const char *why = NULL;
  for (int i = 0; i < v->p->claim_count && !is_costly(v->p); i++)
    if (breaks_along_ties(v, i, &why)) fail_at_edge(v->p, i, v->at, why, v->result);
  if (why || !breaks_along_ties(v, -1, &why)) return;
  for (int i = 0; i < v->p->claim_count; i++) fail_at_edge(v->p, i, v->at, why, v->result);
}

static void judge_edge(visit *v, uint64_t seed) {
  bool finite = true, comparable = true;
  for (int i = 0; i < v->p->claim_count; i++)
    finite &= cells_are_finite(v->emitted[i], claim_size(v->p, i)),
        comparable &= isfinite(v->usual[i].multiple);
  for (int i = 0, tame = !finite && is_tame(v, seed); tame && i < v->p->claim_count; i++)
    if (!cells_are_finite(v->emitted[i], claim_size(v->p, i)))
      fail_at_edge(v->p, i, v->at, "NaN or infinite at an edge where the function has finite slopes",
                   v->result);
  if (!finite || !comparable) return;
  match_along_ties(v, seed);
  double linear =
      v->result->verdict == VERDICT_PASS && !is_costly(v->p) ? linear_to_within(v, seed) : INFINITY;
  if (isfinite(linear)) match_derivative(v, seed, linear);
}

static bool visit_edges(visit *v, sampler *s, const domain_kind *domains, uint64_t seed, arena *memory,
                        GError **error) {
  const problem *p = v->p;
  values tape = numeric_decisions(v->oracle)->tape;
  value *claimed = values_new(p->g, p->claim_count);
  for (int i = 0; i < p->claim_count; i++) claimed[i] = p->claims[i].candidates.at[v->usual[i].chosen];
  values wanted = values_append(p->g, values_append(p->g, tape, p->outputs),
                                values_append(p->g, p->cotangents, (values){p->claim_count, claimed}));
  g_autoptr(plan) at_edge = plan_new(p->g, wanted, error);
  const cell **data = arena_array(memory, const cell *, wanted.n), **outputs = data + tape.n;
  v->emitted = outputs + p->outputs.n + p->outputs.n;

  int most = (int)CLAMP(WORK_FOR_POINTS / (300 * p->forward_work + p->work), LEAST_POINTS, MOST_POINTS),
      visited = 0;
  for (int number = 0; at_edge && number < most && v->result->verdict == VERDICT_PASS; number++) {
    if (!plan_run(at_edge, v->at = sampler_draw_edge(s, number, domains), error)) return false;
    bool inside = true;
    for (int i = 0; i < wanted.n; i++) data[i] = plan_output(at_edge, i);
    for (int i = 0; i < p->outputs.n; i++)
      inside &= cells_are_finite(outputs[i], count_of(p->g, p->outputs.at[i]));
    if (!inside) continue;
    if (!numeric_move_to(v->oracle, &(base_point){v->at, data, outputs, outputs + p->outputs.n}, error))
      return false;
    judge_edge(v, mix(seed, (uint64_t)number));
    visited++;
  }
  if (numeric_error(v->oracle)) g_propagate_error(error, g_error_copy(numeric_error(v->oracle)));
  if (v->result->verdict == VERDICT_PASS)
    case_note(v->result, "%d edge points were visited%s", visited,
              is_costly(p)
                  ? ", for NaNs and ties alone: the graph is too large to test them for differentiability"
                  : "");
  return at_edge && !numeric_error(v->oracle);
}

void check_edges(const problem *p, sampler *s, const domain_kind *domains, const reading *usual,
                 uint64_t seed, case_result *result) {
  g_autoptr(arena) memory = arena_new();
  g_autoptr(numeric) oracle = numeric_new(p->g, p->outputs);
  g_autoptr(GError) error = NULL;
  visit v = {p,
             s,
             usual,
             result,
             oracle,
             .direction = arena_array(memory, cell *, p->claim_count),
             .part = arena_array(memory, cell *, p->claim_count),
             .along = arena_array(memory, const cell *, graph_arguments(p->g).n)};
  v.precision = 32 * coarsest_rounding(p->g);
  for (int i = 0; i < p->claim_count; i++)
    v.direction[i] = arena_array(memory, cell, claim_size(p, i)),
    v.part[i] = arena_array(memory, cell, claim_size(p, i));
  if (visit_edges(&v, s, domains, seed, memory, &error) && result->verdict == VERDICT_PASS)
    check_overflow(p, s, domains, usual, result, &error);
  if (error) case_conclude(result, VERDICT_ERROR, "%s", error->message);
}
