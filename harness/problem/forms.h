/* Inferring what a problem's files claim: which results are gradients or updates, and of what. */
#pragma once

#include "harness/problem/problem.h"

/* A problem whose form is not known yet. */
typedef struct {
  problem *p;
  graph *g;
  const program *file; /* the forward's */
  values inputs;       /* its arguments, in `g` */
  values results;      /* in `g`: its results, or for a pair the backward's */
  const value
      *named; /* by value of the file: that of the flat graph, for what it returns or what options name */
  const bool *selected;
} draft;

/* By argument, whether --wrt and --skip let it be checked; by value, whether --stop-gradient names it. Free
 * with g_free. */
bool *find_selection(const program *p, const check_options *o, GError **error);
bool *find_stops(const program *p, const check_options *o, GError **error);
/* In the flat graph: a value of the forward's file by name, or one of its results by number. */
value draft_find(const draft *d, const char *key, GError **error);
/* "%a, %b and 3 more", for the inputs that are marked. null if none is. */
const char *draft_list(const draft *d, const bool *marked);
void draft_note(const draft *d, const char *what, const bool *marked);
void draft_set_loss(const draft *d, form f, value loss);

bool infer_pair(const draft *d, GError **error);
bool infer_single_function(const draft *d, GError **error);
/* Leaves the form as it is, with no error, if no result updates an argument; or if no loss is found and
 * another form fits. */
bool infer_step(const draft *d, bool has_other_form, GError **error);
