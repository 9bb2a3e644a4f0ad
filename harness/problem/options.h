/* What a user can say about a check. docs/checking.md says what each option does. */
#pragma once

#include "harness/formats/program.h"

typedef enum { ORACLE_AUTO, ORACLE_JACOBIAN, ORACLE_PROBE } oracle_choice;
typedef enum { FORM_AUTO, FORM_PAIR, FORM_VALUE_AND_GRADIENT, FORM_STEP, FORM_FUSED } form;

/* For --loss. */
#define NO_LOSS "none"

typedef struct {
  int candidate; /* counted from the update, which holds however often a loop is unrolled; or -1 */
  double multiple;
  bool is_right, has_other_loss;
} gradient_choice;

/* Lists end in null, or are null. The values of --input are in `model`. */
typedef struct {
  uint64_t seed;
  oracle_choice oracle;
  form form;
  const char *function, *backward, *same_forward, *loss;
  char **labels, **gradients, **wrt, **skip, **ranges, **stops, **unique;
  double scale; /* 0 to infer it */
  double rtol;
  gboolean per_layer_scale, straight_through, edges, no_edges, accuracy;
  int saved;
  model_options model;
  const char *save_point, *load_point; /* folders: for the first failing point, and of one to visit too */
  bool tries_options;                  /* a failure is judged again under those that might accept it */
  bool exhibits;                       /* a report will draw the wrong gradients */
  /* What a step's values have shown. Without these, its likeliest loss and gradients are taken. */
  int loss_rank;
  gradient_choice *choices; /* by argument */
  /* For a mutant: the `rewrite` of the backward's graph, and its context. */
  value (*plant)(graph *g, const node *n);
  void *planted;
} check_options;
