/* A train step that is being read. Dataflow says which values could be its loss and its gradients, and which
 * are likeliest. Their values have the last word: see harness/verdict/step_search.c. */
#pragma once

#include "harness/problem/forms.h"

typedef struct {
  int result;    /* its position; -1 if no result is made of the argument */
  bool changes;  /* the result is not just the argument */
  bool averages; /* it is a weighted mean of the argument and something else, as a teacher's weights are */
} update;

typedef struct {
  const draft *d;
  graph *g, *flat;
  values arguments;
  update *updates; /* by argument */
  bool *in_rivals; /* by argument's value: whether a result that could be another loss depends on it */
} train_step;

/* step_updates.c */
update *find_updates(const draft *d);

/* step_loss.c and step_head.c. Both leave `loss` as NO_VALUE if there is none. */
bool step_find_loss(const train_step *s, value *loss, GError **error);
void step_find_heads(const train_step *s, value *loss);

/* step_gradients.c: what each value of the flat graph depends on. Free with g_free. */
enum { IN_LOSS = 1, ON_DATA = 2, CARRIES_DATA = 4 /* other than through a single number */, ON_STATE = 8 };
uint8_t *step_dataflow(const train_step *s, value loss);
/* Of the flat graph: the values that could be an argument's gradient, and the likeliest or NO_VALUE. */
values step_candidates(const train_step *s, int i, const uint8_t *flow);
value step_likeliest(const train_step *s, int i, const uint8_t *flow);

/* step.c: the gradient that a candidate stands for. */
value step_gradient(const problem *p, const claim *c, value held);

/* The values that every way from the `marked` ones to `last` passes, latest first, back to a `final` one that
 * is an input or of another size. Both are bits of `flags`. */
values narrows_before(graph *g, value last, const uint8_t *flags, uint8_t marked, uint8_t final);
/* Whether `n` is linear in those of its operands that `vary`, a bit for each, but for an added term. */
bool is_affine(const graph *g, const node *n, unsigned vary);
/* Whether `v` is one number, however often it is repeated. */
static inline bool is_one_number(const graph *g, value v) {
  return behind_views(g, v)->count == 1 || node_is_splat(behind_views(g, v));
}

/* How much an argument that a step does not change looks like a parameter. Nothing in a graph marks a frozen
 * layer or a lost update, so where one does, the user has to say. */
typedef enum {
  LIKE_DATA,
  LIKE_EITHER, /* a scalar, a table that is looked up, or a left factor, as an adjacency matrix is */
  LIKE_SHARED, /* the same for each example of a batch */
  LIKE_LAYER,  /* a weight, or a bias */
} likeness;

/* `changed` is by argument, as is the result. Free with g_free. */
likeness *find_untrained(const graph *g, const bool *in_loss, const bool *changed);
