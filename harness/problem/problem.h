/* What is to be checked: a forward, the gradients that are claimed for it, and the reference, all in one
 * graph. */
#pragma once

#include "harness/problem/compiled_buffers.h"
#include "harness/problem/effort.h"
#include "harness/problem/options.h"
#include "kernels/graph/compose.h"
#include "oracles/reverse/reverse.h"

typedef struct {
  const char *name;
  int index; /* of the argument */
  value input, reference, emitted;
  double multiple; /* of the reference, that the emitted gradient is claimed to be */
  int opaque_line; /* if not 0, the input reaches a result through bits that become a float there */
  /* Only in a train step, and of the flat graph. Each may be missing. */
  value update, held; /* the new parameter, and what holds the emitted gradient */
  values candidates;  /* whatever could hold it, latest first */
  bool is_named;      /* by the user */
} claim;

typedef struct {
  int loss_count;                /* how many results could be the loss */
  bool loss_is_open;             /* the step may differentiate more than the problem's output */
  bool loss_is_term;             /* of another result */
  values heads, head_cotangents; /* if no loss is returned */
  double folded;                 /* the multiple that a constant rate divides out, or 1 */
} step_reading;

/* A bridge's plain loops. They fill in a tensor for each output, and for each argument with a gradient. */
typedef void definer(const void *context, point at, arena *memory, const cell **outputs,
                     const cell **gradients);

typedef struct {
  graph *g;
  check_options options;
  const char **names; /* by argument; null for a cotangent */
  form form;
  values outputs, cotangents;
  claim *claims; /* nearest the outputs first */
  int claim_count;
  step_reading step;
  const reason *reservation; /* if set, it cannot pass even if every claim is right */
  GSList *notes;             /* what was inferred */

  /* If it was read from files: */
  programs files;
  graph *flat;         /* their graphs as written, but straight-line: for pointing at lines */
  value *image;        /* by value of `flat`: what stands for it in `g`, or NO_VALUE */
  int backward_from;   /* the first value of `flat` that comes from the backward's file */
  int data_loop_line;  /* if not 0, the problem only holds at points with the same trip counts */
  bool fits_gradients; /* its results have the shapes of a loss and its gradients */

  /* A bridge is only claimed at smooth points. */
  bool is_bridge;
  definer *define; /* or null */
  const void *definition;
  int first_point;

  /* If set, it gives the gradients, and each claim's `emitted` only holds a place. Without a reference, `g`
   * has arguments alone. */
  compiled *compiled;

  /* Set by problem_finish. The arrays cover the first `known` values. */
  int known;
  const bool *forward;       /* whether the outputs depend on it */
  reverse_trace trace;       /* the true cotangents */
  double elements;           /* of the claims */
  double forward_work, work; /* of the outputs; and of those, the claims and the reference together */
  effort effort;
} problem;

/* Loops whose count depends on the data are unrolled for `at`, which may be null. The files, and what the
 * options point to, must outlive the problem. */
problem *problem_read(const programs *files, const check_options *options, point at, GError **error);
/* `reference` is the graph of its forward, or null. */
problem *problem_of_kernel(const vjpcheck_kernel *kernel, const graph *reference,
                           const check_options *options, GError **error);
void problem_free(problem *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(problem, problem_free)

/* For those who make problems. The first takes the graph, which must have all its arguments. */
problem *problem_new(graph *g, const check_options *options);
claim *problem_claim(problem *p, int index, value emitted);
void problem_reserve(problem *p, reason why);
void problem_note(problem *p, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Orders the claims, and adds their references and the effort. Errors go to the graph. */
void problem_finish(problem *p);
effort effort_of(const problem *p);
/* opaque.c: marks the claims that the reference cannot follow. */
void find_opaque_claims(problem *p);

/* The emitted gradients. */
values problem_claimed(const problem *p);

static inline int argument_count(const problem *p) { return graph_arguments(p->g).n; }
static inline const node *argument_at(const problem *p, int i) {
  return node_at(p->g, graph_arguments(p->g).at[i]);
}
static inline int64_t claim_size(const problem *p, int i) { return count_of(p->g, p->claims[i].input); }
static inline bool in_forward(const problem *p, value v) { return v < p->known && p->forward[v]; }

static inline bool is_black_box(const problem *p) { return p->compiled && !p->outputs.n; }

/* Whether this is a step's parameter that no result updates. It claims a gradient of zero. */
static inline bool is_left_alone(const problem *p, const claim *c) {
  return p->form == FORM_STEP && !c->update && !c->held;
}
