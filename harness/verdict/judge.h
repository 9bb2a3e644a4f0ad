/* A judge rules on one point at a time. It knows nothing of verdicts, or of how points are chosen. */
#pragma once

#include "harness/points/branches.h"
#include "harness/verdict/agreement.h"
#include "harness/verdict/caller.h"
#include "harness/verdict/power.h"

typedef enum {
  POINT_AGREES,
  POINT_DIFFERS,  /* a gradient is wrong, for certain */
  POINT_OUTSIDE,  /* the forward's results, or the true gradient, are not finite here */
  POINT_UNUSABLE, /* it is not smooth, it overflows, or differences cannot resolve it */
  POINT_TIED,     /* a claim differs, but where the function is not smooth */
  POINT_DOUBTFUL, /* a claim differs, but differences cannot resolve the reference */
  POINT_DISPUTED, /* the oracles disagree */
  POINT_BROKEN,   /* the forward differs from its definition, or a kernel misuses its buffers */
  POINT_RANDOM,   /* a kernel's forward does not repeat itself */
} point_outcome;

/* What a point shows of one gradient. */
typedef enum {
  SHOWS_NOTHING,
  SHOWS_RIGHT,   /* it agrees to several digits */
  SHOWS_ZERO,    /* it is zero, to within a tolerance that is small beside the cotangents */
  SHOWS_BLURRED, /* it may be zero, but the tolerance is too wide to tell */
  SHOWS_SWAMPED, /* it is not zero, and the tolerance lets a large error through */
  SHOWS_WRONG,
  SHOWINGS
} showing;

typedef struct {
  showing shows;
  double error;
  mismatch worst;
  bool dead; /* it is exactly zero, though the forward reads its input */
  const reason *looks_like;
  /* What the points so far have left open, if anything. The first withholds a pass; the second is a note. */
  const reason *unconfirmed, *caveat;
  double size; /* of an element of the gradient, or of its tolerance if that is larger */
} claim_ruling;

typedef struct {
  point at;
  uint64_t seed; /* of the probes' directions */
  bool thorough; /* every element may be differenced */
  point plain;   /* for a special point: the one that it was made from, or null */
} visit;

/* Valid until the next point. */
typedef struct {
  point_outcome outcome;
  reason why;       /* for all but the first two outcomes */
  const problem *p; /* as unrolled for the point */
  point at;         /* the visit's, or a simpler one that shows the same */
  claim_ruling *claims;
  comparison *comparisons; /* by claim, from a judge with a reference; otherwise null */
  numeric *oracle;         /* it stands at the point */
} ruling;

/* The first member of each kind of judge. */
typedef struct judge judge;
struct judge {
  arena *memory;
  const problem *p;
  const ruling *(*rule)(judge *j, const visit *v, GError **error);
  void (*clear)(judge *j);              /* or null */
  void (*explain)(judge *j, int claim); /* if set, only this fills in a ruling's comparison */
  caller *kernel;                       /* if the problem is a compiled kernel */
  ruling ruling;
  values wanted; /* the oracle's tape, the outputs, their cotangents, and then the judge's own */
  plan *plan;
  const cell **data, **outputs, **own; /* their values at the point, from each of those places on */
};

/* What a graph's points have reached, and could have shown. */
typedef struct {
  coverage *branches;
  power *power;
} scope;

/* The values that both watch, of which the first `branch_count` are for the branches. */
values scope_watch(scope seen, const problem *p, int *branch_count);
/* Adds a point, where `watched` holds those. */
void scope_add(scope seen, const ruling *r, point watched, int branch_count);

/* For ordinary points. It adds them to `seen`, whose parts may be null. */
judge *judge_new(const sampler *points, scope seen);
/* For the special points of a graph: where the function is differentiable, where it is not, at large
 * magnitudes, and where digits may be lost. `usual` is each claim's `size` at an ordinary point. */
typedef judge *special_judge_maker(const sampler *points, const double *usual);
special_judge_maker smooth_judge_new, edge_judge_new, overflow_judge_new, accuracy_judge_new;
void judge_free(judge *j);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(judge, judge_free)

/* null on an error. */
const ruling *judge_point(judge *j, const visit *v, GError **error);

/* For the kinds of judge. The first makes a zeroed one of this size. */
void *judge_alloc(size_t size, judge base);
/* Gives it an oracle, and these values to evaluate. */
void judge_watch(judge *j, values own);
/* Moves it, and its oracle, to a point. False on an error, or with a ruling that the point is outside. */
bool judge_move_to(judge *j, point at, GError **error);
const ruling *judge_rule(judge *j, point_outcome outcome, reason why);
/* The same, if every claim has been ruled on. */
const ruling *judge_rule_by_claims(judge *j);
void judge_convict(judge *j, int i, reason looks_like);
judge *reference_judge_new(const problem *p, const role *roles, scope seen);
/* The share of a gradient by which a claim must differ at a special point. */
double special_precision(const problem *p);
/* Moves it as above, where its own values start with the claims. A kernel is then called for those. */
bool judge_move_with_claims(judge *j, point at, GError **error);
/* Calls its kernel at the point. Returns a ruling if the kernel refuses that, or breaks a promise. */
const ruling *judge_call(judge *j, point at);
/* A ruling, if the kernel or its twin has done something wrong. */
const ruling *judge_offence(judge *j, const compiled *c);
const ruling *judge_wrong_output(judge *j, const buffer *y, const mismatch *m);
judge *kernel_judge_new(const problem *p, const role *roles, scope seen);
/* Whether a value inside the forward may be rounded to a narrow type, and so cross a threshold. */
bool rounds_on_the_way(const problem *p);
/* With `usual`, it is for special points, where only a gross error counts. */
judge *black_box_judge_new(const problem *p, const double *usual);
/* judge_overflow.c: the hook that makes each value infinite, or zero, where its declared type would. */
copy_hook within_type;
