/* What the commands and the library do, apart from reading options and writing reports. */
#pragma once

#include "harness/points/sampler.h"
#include "reports/result.h"

/* check.c. With `beside_others`, a problem that wants every core is left unchecked and null is returned, so
 * that the caller can come back to it. */
case_result *check_programs(const char *name, const programs *files, const check_options *options,
                            bool beside_others);
/* Returns options that read the same loss and gradients of a step again. They last as long as the result. */
check_options check_problem(problem *p, case_result *result);

/* saved_point.c. One that no longer fits the problem is null, and withholds a pass. */
bool point_save(const problem *p, point at, const char *folder, GError **error);
point point_load(const sampler *points, const char *folder, case_result *result);

/* same_forward.c: whether the inference graph that --same-forward names computes the logits that a step
 * trains. */
case_result *compare_with_step(const char *name, const programs *step, const check_options *options);

/* mutate.c: plants single faults in a backward that passes, and fails if one that matters is not caught. */
case_result *mutate_programs(const char *name, const programs *files, const check_options *options);

/* emit.c: appends a backward as StableHLO, and returns the result of checking that very text. null, with an
 * error, if there can be none. */
case_result *emit_backward(program *forward, const check_options *options, GString *text, GError **error);

/* run.c: evaluates a program as it stands, and honours its check.* calls. */
typedef struct {
  int line;
  mismatch worst;
} unmet_expectation;

typedef struct {
  graph *g;
  plan *plan; /* its first outputs are the program's results */
  unmet_expectation *unmet;
  guint unmet_count;
} execution;

bool execute(const program *p, point arguments, execution *e, GError **error);
void execution_clear(execution *e);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(execution, execution_clear)

/* mutate_faults.c: a fault in one line, planted in every copy of it: each call, and each iteration of a loop.
 */
typedef struct {
  int line;
  opcode op;
  int kind;
} mutation;

extern const int mutation_kinds;
const char *mutation_name(int kind);
/* Whether this kind of fault can be made of `n`, a node of `g`, and still type-check. */
bool mutation_fits(const graph *g, const node *n, int kind);
/* The `rewrite` of a graph whose context is a mutation. It plants that in whatever is added. */
value mutation_plant(graph *g, const node *n);
