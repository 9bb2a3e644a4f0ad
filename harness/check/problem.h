/* What is to be checked: a forward, the gradients that are claimed for it, and the reference, all in one
 * graph. */
#pragma once

#include "kernels/graph/graph.h"

typedef struct {
  const char *name;
  int index; /* of the argument */
  value input, reference;
  /* The claimed gradient. In a train step, the values on the way to the update that could be it, earliest
   * first. */
  values candidates;
  value update; /* train steps only */
} claim;

typedef enum {
  MULTIPLE_FIXED,     /* the claims are `multiple` times the gradient */
  MULTIPLE_SHARED,    /* some one multiple of it */
  MULTIPLE_PER_LAYER, /* each some multiple of it */
} multiple_rule;

typedef struct {
  graph *g;
  values outputs, cotangents;
  claim *claims; /* nearest the outputs first */
  int claim_count;
  bool is_step;
  multiple_rule rule;
  double multiple;
  const char *reservation; /* if set, why it cannot pass even if every claim is right */
                           /* Set by problem_differentiate. Both arrays cover the first `known` values. */
  int known;
  const bool *forward;       /* whether the outputs depend on it */
  const value *cotangent_of; /* its true cotangent, or NO_VALUE */
  double elements;           /* of the claims */
  double forward_work, work; /* of the outputs; and of those, the claims and the reference together */
} problem;

/* Orders the claims and adds their references. Errors go to the graph. */
void problem_differentiate(problem *p);

/* The candidates of all the claims. */
values problem_claimed(const problem *p);
/* Refuses a problem whose inputs alone, with the directions to move them in, would not fit the memory budget.
 */
bool problem_fits(const problem *p, GError **error);

static inline int64_t claim_size(const problem *p, int i) { return count_of(p->g, p->claims[i].input); }
static inline bool in_forward(const problem *p, value v) { return v < p->known && p->forward[v]; }

/* Whether this is a step's parameter that no result updates. It claims a gradient of zero. */
static inline bool is_left_alone(const problem *p, const claim *c) {
  return p->is_step && !c->update && node_at(p->g, c->candidates.at[0])->op == OP_CONSTANT;
}

/* A costly problem gets the cheapest confirmations, and every core. The bound is a few milliseconds. */
static inline bool is_costly(const problem *p) { return p->work > 2e7 || p->elements > 5e5; }

/* Each element is also drawn, compared and displaced. */
static inline double point_work(const problem *p) { return p->work + 60 * p->elements; }
/* As many as a few tenths of a second buy. More than one matters: at each, half of a ReLU's units are hidden.
 */
static inline int points_deserved(const problem *p) { return (int)CLAMP(2e9 / point_work(p), 1, 48); }
