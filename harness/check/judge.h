/* Judging a problem at one point: the claims against the reference, and the reference against the other
 * oracles. */
#pragma once

#include "harness/check/compare.h"
#include "harness/check/multiple.h"
#include "harness/check/subject.h"
#include "oracles/differences/numeric.h"

/* A bridge's plain-loop definition: fills in a dense tensor for each output, and for each argument with a
 * gradient. */
typedef void definer(const void *context, point at, arena *memory, const cell **outputs,
                     const cell **gradients);

typedef struct {
  oracle_choice oracle;
  bool generated; /* a bridge's case: the point must be smooth, and the floor is pooled (see compare.h) */
  definer *define;
  const void *context;
  bool edges; /* once the smooth points pass, visit zeros, ties, bounds and large magnitudes */
} judge_settings;

typedef enum {
  POINT_AGREES,
  POINT_DIFFERS,    /* a claim differs from a reference that the numeric oracle confirms */
  POINT_OUTSIDE,    /* the forward's results, or the true gradient, are not finite here */
  POINT_UNUSABLE,   /* it is not smooth, it overflows, or differences cannot resolve it */
  POINT_TIED,       /* a claim differs, but where the function is not smooth */
  POINT_DOUBTFUL,   /* a claim differs, but differences cannot resolve the reference */
  POINT_DISPUTED,   /* the oracles disagree */
  POINT_MISDEFINED, /* a bridge's forward differs from its definition */
  POINT_ERROR,
} point_outcome;

/* Valid until the next point. */
typedef struct {
  point_outcome outcome;
  const char *why;   /* for all but the first two */
  reading *readings; /* by claim */
  comparison *comparisons;
  int anchor;
  const cell **watched;
  double negligible; /* a tolerance below which a gradient that may be zero is known to be */
} ruling;

typedef struct judge judge;

/* The `watched` values are evaluated too, for the caller. */
judge *judge_new(const problem *p, const judge_settings *settings, values watched);
void judge_free(judge *j);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(judge, judge_free)

/* `thorough` allows the full Jacobian where the oracle is left to choose. `seed` is for the probes'
 * directions. */
const ruling *judge_point(judge *j, point at, uint64_t seed, bool thorough, GError **error);

/* It stands at the last point that agreed or differed. */
numeric *judge_oracle(const judge *j);
