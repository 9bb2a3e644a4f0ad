/* The values at which a case fails: making them simple, and saving and reading them. */
#pragma once

#include "harness/check/judge.h"
#include "harness/check/roles.h"
#include "support/json.h"

typedef struct {
  const char *name;
  tensor_type type;
  bool fixed; /* such as labels, which mean nothing once changed */
} witness_tensor;

typedef struct {
  int count;
  const witness_tensor *tensors;
  bool (*fails)(void *context, point at);
  void *context;
} witness;

/* A simpler point that fails as `at` does. NULL if it does not fail, or is too large to be read. */
cJSON *witness_simplify(const witness *w, point at);
/* Fails `result` if the saved values do. Those that no longer fit the tensors are passed over, with a note.
 */
void witness_replay(const witness *w, const cJSON *saved, case_result *result);

/* For a graph: replays `saved` if there are any and `result` passes; and if it fails, looks for `simple`
 * values, unless that is NULL. `names` may be shorter than the arguments: the rest are cotangents. */
void witness_problem(const problem *p, const role *roles, judge_settings settings, const char *const *names,
                     const cJSON *saved, cJSON **simple, case_result *result);
