/* Adding up the rulings at a problem's points, and drawing a verdict from them. */
#pragma once

#include "harness/check/coverage.h"
#include "harness/check/judge.h"
#include "harness/check/roles.h"
#include "reports/result.h"

/* What has been seen of one gradient. The first four count points, each in one of them. */
typedef struct {
  int resolved;          /* it agreed to several digits */
  int zero;              /* it was zero, to within a tolerance that is small beside the cotangents */
  int blurred;           /* it may have been zero, but the tolerance was too wide to tell */
  int swamped;           /* it was not zero, and the tolerance let a large error through */
  bool dead;             /* it was last exactly zero, though the forward reads its input */
  bool descends, stalls; /* a step that accumulates gradients moves only now and then */
} sightings;

typedef struct {
  case_result *result;
  const role *roles;
  coverage *coverage; /* NULL for a generated case */
  sightings *seen;    /* by entry of the result */
  int tied_points;
  reading *usual;  /* by claim: the candidate and the multiple, NaN if that is not the same at every point */
  double multiple; /* as read at the first point */
  const char *obstacle, *doubt;
} evidence;

/* Gives `result` an entry for each claim, in the order of the arguments. */
evidence evidence_new(const problem *p, const role *roles, coverage *branches, case_result *result);
/* Returns how many gradients are wrong at the point. */
int evidence_add(evidence *e, const problem *p, const judge *j, point at, const ruling *r);
/* Whether more points could still change the verdict. */
bool evidence_is_thin(const evidence *e);
/* Whether some gradient has been exactly zero throughout. */
bool evidence_has_dead(const evidence *e);
void evidence_conclude(evidence *e, const problem *p);

/* The entry of `result` for a claim. */
gradient_result *gradient_of(const case_result *result, const claim *c);
