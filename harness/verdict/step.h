/* What is particular to the verdict on a train step. */
#pragma once

#include "harness/verdict/evidence.h"

/* step.c. Whether what was read as a step is a value and its gradients. */
bool step_returns_gradients(problem *p, GError **error);
/* Judges the head and the optimizer, once the gradients have their verdicts. */
void conclude_step(evidence *e);

/* step_search.c: finds the loss and each gradient by its value. Returns whether `found`, which starts as the
 * problem's options, now reads the step in another way. What it points to lasts as long as the result. */
bool search_step(const evidence *e, check_options *found, GError **error);
/* By argument: the gradients as the problem has them. */
gradient_choice *choices_of_problem(const problem *p, arena *memory);

/* symmetry.c: a field is the gradient of something just where its Jacobian is symmetric. */
typedef enum { FIELD_UNKNOWN, FIELD_CURLS, FIELD_GRADIENT, FIELD_CONCAVE_GRADIENT } field_kind;
field_kind judge_heads(evidence *e);
/* Of all the emitted gradients together, at a point. */
field_kind judge_whole_field(evidence *e, point at);

/* optimizer.c: what follows right gradients. With `is_negated`, they are those of minus the loss. */
void judge_optimizer(evidence *e, bool is_negated);
