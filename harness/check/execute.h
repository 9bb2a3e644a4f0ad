/* Evaluating a program as it stands, and honouring its check.* calls. */
#pragma once

#include "harness/formats/program.h"
#include "kernels/eval/plan.h"

typedef struct {
  graph *g;
  plan *plan;          /* its first outputs are the program's results */
  GPtrArray *failures; /* a message for each check that failed */
} execution;

bool execute(const program *p, point arguments, execution *e, GError **error);
void execution_clear(execution *e);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(execution, execution_clear)
