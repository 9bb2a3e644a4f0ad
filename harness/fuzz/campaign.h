/* Fuzzing some ops: drawing cases in turns, shrinking the failures, and grouping them by cause. */
#pragma once

#include "harness/fuzz/trial.h"

enum { DEFAULT_CASES = 200 };

typedef struct {
  check_options options;
  bool exhaustive;       /* see generate.h. Its failures are reported as they are found, with no summary. */
  int64_t first, end;    /* of each op's case numbers */
  int64_t shard, shards; /* this run takes the numbers that leave `shard` over */
  double seconds;        /* or 0 for no limit */
  int64_t listed_passes; /* passing cases from this number on are only counted */
  int64_t most_failures; /* after which an op is left alone */
  const char *corpus;    /* or null */
  const char *command;   /* that reruns a case, once its op and number are added */
} campaign;

/* Of one op's settings and points. */
uint64_t campaign_seed(const campaign *c, const lowering *op);
/* Adds the cases to `r`, and says in `summary` what was covered and found. False if a case could not be
 * saved; the run goes on all the same. */
bool campaign_run(const campaign *c, const GPtrArray *ops, run_result *r, GString *summary, GError **error);

/* shrink.c: replaces a failure by the simplest that fails in the same way. Every candidate is checked under
 * one seed, so its outcome can be kept in the op's `memory`, and the result does not depend on which cases
 * came before. It stops early when the clock reaches `deadline`. */
void shrink(trial *t, uint64_t seed, GHashTable *memory, double deadline);
