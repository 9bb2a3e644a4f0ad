/* The numeric oracle: central differences of t -> <cotangents, f(x + t u)> with decisions frozen. It knows no
 * derivative rule. It is asked to confirm a slope, and works only as hard as that takes. */
#pragma once

#include "kernels/eval/plan.h"
#include "kernels/transform/freeze.h"

typedef struct numeric numeric;

/* How good an estimate must be. The caller's thresholds say what each means. */
typedef struct {
  double screen, sharp, usable, flat, seconding, kink, operation_ulps;
} numeric_bars;

/* Adds the recording of decisions to `g`. */
numeric *numeric_new(graph *g, values outputs, numeric_bars bars);
void numeric_free(numeric *n);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(numeric, numeric_free)

/* The caller evaluates the tape at the base point, along with whatever else it needs there. */
const frozen *numeric_decisions(const numeric *n);

/* Each list holds dense tensors that must outlive the questions asked about this point. */
typedef struct {
  point arguments, tape, outputs, cotangents;
} base_point;

bool numeric_move_to(numeric *n, const base_point *at, GError **error);

/* A direction: whole tensors for some arguments, or one element of one. */
typedef struct {
  point along; /* by argument, null where it does not move; or null for one element */
  int argument;
  int64_t element;
  double length; /* of the one element's step */
} heading;

/* What the reference says about a direction. */
typedef struct {
  double slope;
  double size;  /* of the terms that make up the slope: agreement is judged against this */
  double lever; /* the norm of gradient * x over what moves: x + t u is itself rounded */
} prediction;

typedef enum { SLOPE_CONFIRMED, SLOPE_UNRESOLVED, SLOPE_REFUTED } slope_verdict;

typedef struct {
  slope_verdict verdict;
  double value, radius;
} estimate;

/* One plain central difference, with no error bar. */
double numeric_difference(numeric *n, const heading *h, double step);

/* If `screen`, two evaluations come first, and settle the question when they agree to seven digits. */
estimate numeric_confirm(numeric *n, const heading *h, const prediction *expected, bool screen);

/* Whether freezing changes nothing for `distance` either way along a direction: no decision that matters is
 * that close to a tie. Ties between values that move together, and in values that reach no output, do not
 * matter. */
bool numeric_is_smooth(numeric *n, const heading *h, double distance);

/* Whether every decision, tied or not, is the same at `distance` either way along a direction. */
bool numeric_keeps_ties(numeric *n, const heading *h, double distance);

/* The furthest that any result moves in one step, with decisions free. One that becomes NaN sets `leaves`. */
double numeric_free_change(numeric *n, const heading *h, double step, bool *leaves);

/* The slope just past the base point, with decisions free. Its verdict is unresolved where the function jumps
 * there, leaves its domain or is infinitely steep. */
estimate numeric_one_sided(numeric *n, const heading *h);

/* False if evaluating has failed. Answers since then mean nothing. */
bool numeric_is_sound(const numeric *n, GError **error);
