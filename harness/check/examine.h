/* Judging a problem at as many points as it deserves, and drawing a verdict from them. */
#pragma once

#include "harness/check/evidence.h"

typedef struct {
  const problem *problem;
  const role *roles;
  judge_settings judging;
  uint64_t seed;
  int first_point; /* which style to start from */
  /* For a problem whose shape depends on the point: returns the one for `at`, to be valid until the next
   * call. */
  const problem *(*problem_at)(void *context, point at, GError **error);
  /* Called once on a failure, at the point where most gradients are wrong. */
  bool (*diagnose)(void *context, point at, const ruling *r, GError **error);
  void *context;
  bool first_failure_only;
  double *multiple; /* if set, is given the multiple that a step's gradients have */
} examination;

/* Fills in the verdict, the gradients (in the order of their arguments), and notes. */
void examine(const examination *e, case_result *result);
