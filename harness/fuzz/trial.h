/* A trial checks one op at one setting. Fetching talks to the source, so trials do that in turn; they can
 * then be checked side by side. */
#pragma once

#include "harness/fuzz/source.h"
#include "harness/verdict/evidence.h"

typedef struct {
  const lowering *op;
  setting setting;
  check_options options;
  bool wants_values;
  const cJSON *saved_values; /* to try as well as drawn ones, or null */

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
/* against_built_in.c: an emitter that claims a built-in must compute it, not merely differentiate what it
 * computes. */
void compare_with_built_in(const graph *forward, problem *built_in, case_result *result);

/* witness.c: simple values that fail as the evidence's point did. null if there are none, or too many. */
cJSON *witness_simplify(const evidence *e, GError **error);
/* null, with a note, if the values no longer fit the tensors. The point lives as long as the sampler. */
point witness_read(const sampler *points, const cJSON *saved, case_result *result);

/* saved.c: a trial as a file. Version 1 must stay readable for ever: fields may be added, and readers pass
 * over those that they do not know. A case names parameters and values, never a case number, so it outlives
 * the generator. */
/* The file's text, and a name for it that is the same whenever its op, cause and parameters are. Free both
 * with g_free. */
char *saved_text(const trial *t, const cJSON *witness, char **file_name);
/* The same two for a case of `check`, whose name has no extension. */
char *saved_check_text(const cJSON *words, bool has_point, const char *cause);
char *saved_name(const char *op, const char *identity);

/* Has a format that is known, either "check" or an op and a seed, and fields of the right types. */
cJSON *saved_read(const char *path, GError **error);
/* The same, from text. `path` is for errors. */
cJSON *saved_parse(const char *path, const char *text, GError **error);
/* `saved` must outlive the trial. */
bool saved_trial(const cJSON *saved, const source *from, trial *t, GError **error);
