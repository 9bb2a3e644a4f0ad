/* The sum of the rulings at a problem's points, and the verdict that it supports. */
#pragma once

#include "harness/verdict/judge.h"

typedef struct {
  int shown[SHOWINGS]; /* at how many points */
  bool dead;           /* at the last */
  const reason *unconfirmed, *caveat;
} tally;

typedef enum { AT_ORDINARY, AT_EXACT_VALUES, AT_LARGE_VALUES, AT_EDGES, AT_HUGE_VALUES, AS_RUN } point_kind;

/* A point that showed more to be wrong than those before it. */
typedef struct {
  visit where;
  point_kind kind;
  int wrong; /* how many gradients */
} failure;

typedef struct {
  const problem *p;
  sampler *points;
  case_result *result;
  scope seen; /* its parts are null if points are not steered */
  judge *judge;
  const ruling *fresh; /* the last failure's, if no point has been judged since */
  failure *failures;   /* each has a new wrong gradient, or more of them at once, or is the last */
  GError *error;
  tally *tallies; /* by argument */
  double *usual;  /* by claim: its size at the first point */
  const claim
      *doubted_claim; /* in a step: one whose head or update is in doubt, and those ops of the flat graph */
  values doubted;
  int failure_count, tied_points, failing_points, most_wrong;
  bool was_swamped; /* at the last point, some gradient showed nothing */
  bool is_settled;  /* more points would add nothing */
  const reason *obstacle, *doubt;
} evidence;

/* verdict.c: visits as many points as the effort allows, and fills in the verdict, the gradients and the
 * notes. Its arguments must outlive the evidence. */
evidence *reach_verdict(sampler *points, case_result *result);
void evidence_free(evidence *e);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evidence, evidence_free)
/* The entry of the result for a claim. */
gradient_result *gradient_of(const case_result *result, const claim *c);

/* For verdict.c. */
evidence *evidence_new(sampler *points, case_result *result);
void evidence_add(evidence *e, const visit *v, const ruling *r);
/* Only counts what is wrong, for a point that was not drawn as the ordinary ones are. */
void evidence_add_failure(evidence *e, point_kind kind, const visit *v, const ruling *r);
/* Whether more points could still change the verdict. */
bool evidence_is_thin(const evidence *e);
/* Whether some gradient has been exactly zero throughout. */
bool evidence_has_dead(const evidence *e);
/* Sets the verdict. Only a failure that is added later can change it. */
void evidence_conclude(evidence *e);
/* unchecked.c: reports how closely the ops were checked, and withholds a pass for what could have been. */
void conclude_power(const evidence *e);
