/* A train step that is being read: step.c finds its parameters and gradients, and step_loss.c its loss. */
#pragma once

#include "harness/problem/forms.h"
#include "harness/problem/optimizer.h"

typedef struct {
  const draft *d;
  graph *g;
  const check_options *options;
  values arguments;
  value *update_of; /* by argument: the result that updates it, or NO_VALUE */
} train_step;

dataflow step_dataflow(const train_step *s, value loss);
void dataflow_clear(dataflow *d);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dataflow, dataflow_clear)

/* Leaves `loss` as NO_VALUE if there is none. */
bool step_find_loss(const train_step *s, value *loss, GError **error);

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
