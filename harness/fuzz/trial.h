/* A trial checks one op at one setting. Fetching talks to the source, so trials do that in turn; they can
 * then be checked side by side. */
#pragma once

#include "harness/fuzz/source.h"

typedef struct {
  const lowering *op;
  setting setting;
  check_options options;
  bool wants_values;
  const cJSON *saved_values; /* to try as well as drawn ones, or NULL */

  cJSON *answer;
  /* Found: */
  reason_kind mishap; /* what kept it from being checked, if anything did */
  bool lacks_edges;   /* they were asked for, and left out */
  case_result *result;
  cJSON *values; /* if they were wanted, and there are simple ones */
} trial;

void trial_fetch(trial *t);
void trial_check(trial *t);
/* Both. */
void trial_run(trial *t);
void trial_clear(trial *t);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, trial_clear)

/* The check itself, into the trial's result, with its values. */
void trial_check_problem(trial *t, problem *p);
/* What failures with one cause have in common, in words. Free with g_free. */
char *trial_cause(const trial *t);
/* claimed.c: an emitter that claims a built-in must compute it, not merely differentiate what it computes. */
void compare_with_built_in(const graph *forward, problem *built_in, case_result *result);
