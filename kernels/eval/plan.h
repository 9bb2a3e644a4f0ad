/* Evaluating a graph. A plan is made once for some outputs, and run at any number of points.
 *
 * A small graph gets a plain plan: one kernel call and one buffer per node. A large one gets a fused plan, in
 * which elementwise chains run over cache-sized tiles and buffers are reused, or recomputed, to fit the
 * memory budget. */
#pragma once

#include "kernels/graph/graph.h"

typedef struct plan plan;

/* One dense tensor per argument of a graph, by position. Those that the outputs do not need may be null. */
typedef const cell *const *point;

typedef enum { PLAN_BY_SIZE, PLAN_PLAIN, PLAN_FUSED } plan_style;

/* `g` must outlive the plan. It may grow. Fails if `g` has, or if the plan cannot fit the budget. */
plan *plan_new(const graph *g, values outputs, GError **error);
/* `memory` is in bytes; 0 means what is left of the budget. */
plan *plan_new_as(const graph *g, values outputs, plan_style style, int64_t memory, GError **error);
void plan_free(plan *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan, plan_free)

/* False if a loop passed its limits, the system refused the memory, or the run was interrupted. */
bool plan_run(plan *p, point arguments, GError **error);
/* The same, when only this argument differs from the previous run. */
bool plan_rerun(plan *p, point arguments, int changed, GError **error);

/* What an op with regions has spent so far, with those inside it. */
typedef struct {
  int64_t iterations;
  double work;
} loop_tally;
/* plan_run, for the plan of a region. */
bool plan_run_inside(plan *p, point arguments, loop_tally *tally, GError **error);
/* Valid until the next run, and as long as the arguments are. */
const cell *plan_output(const plan *p, int i);
/* The bytes that a run touches. */
int64_t plan_memory(const plan *p);

/* An estimate of the time for `outputs`, in additions. */
double graph_work(const graph *g, values outputs);
/* Refuses one evaluation that would take many hours. */
bool work_is_within_limit(double work, GError **error);
