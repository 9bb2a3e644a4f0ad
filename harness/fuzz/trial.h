/* Checking one op at one setting. Fetching talks to the source, so trials do that in turn; they can then be
 * judged side by side. */
#pragma once

#include "harness/fuzz/source.h"

/* From TRIAL_WRONG on, each is a failure that is shrunk to one of the same kind. */
typedef enum {
  TRIAL_PASSED,
  TRIAL_SKIPPED,
  TRIAL_INTERRUPTED,
  TRIAL_UNDECIDED,
  TRIAL_WRONG,
  TRIAL_UNREADABLE,
  TRIAL_CRASH,
  TRIAL_HANG,
  TRIAL_NONSENSE
} trial_kind;

typedef struct {
  const lowering *op;
  setting setting;
  uint64_t seed;
  bool edges, wants_values;
  oracle_choice oracle;
  const cJSON *saved_values; /* to try as well as drawn ones, or NULL */

  cJSON *answer;
  /* Found: */
  trial_kind kind;
  bool lacks_edges; /* they were asked for, and left out */
  case_result *result;
  cJSON *values; /* if they were wanted, and there are simple ones */
} trial;

void trial_fetch(trial *t);
void trial_judge(trial *t);
static inline void trial_run(trial *t) { trial_fetch(t), trial_judge(t); }
/* Leaves it ready to run again. */
void trial_clear(trial *t);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, trial_clear)

/* What failures with one cause have in common, in words. Free with g_free. */
char *trial_cause(const trial *t);
