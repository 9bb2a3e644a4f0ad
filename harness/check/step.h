/* A train step that is being read: step.c finds its parameters and gradients, and step_loss.c its loss. */
#pragma once

#include "harness/check/optimizer.h"
#include "harness/check/subject.h"

typedef struct {
  assembly *a;
  graph *g;
  const program *file;
  values arguments;
  value *update_of; /* by argument: the result that updates it, or NO_VALUE */
  int updates;
} step;

/* By value. See optimizer_context for the last three. */
typedef struct {
  bool *in_loss, *state, *stateful, *learned;
} dataflow;

dataflow step_dataflow(const step *s, value loss);
void dataflow_clear(dataflow *d);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dataflow, dataflow_clear)
/* The values that could be the gradient of argument `i`. */
values step_candidates(const step *s, const dataflow *d, int i);

/* Leaves `loss` as NO_VALUE if there is none. */
bool step_find_loss(step *s, value *loss, case_result *notes, GError **error);
