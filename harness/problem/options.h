/* What a user can say about a check. docs/checking.md says what each option does. */
#pragma once

#include "harness/formats/program.h"

typedef enum { ORACLE_AUTO, ORACLE_JACOBIAN, ORACLE_PROBE } oracle_choice;
typedef enum { FORM_AUTO, FORM_PAIR, FORM_VALUE_AND_GRADIENT, FORM_STEP } form;

/* Lists end in NULL, or are NULL. The values of --input are in `model`. */
typedef struct {
  uint64_t seed;
  oracle_choice oracle;
  form form;
  const char *function, *backward, *same_forward, *loss;
  char **labels, **gradients, **wrt, **skip, **ranges, **stops;
  double scale; /* 0 to infer it */
  gboolean per_layer_scale, edges;
  int saved;
  model_options model;
  bool exhibits; /* a report will draw the wrong gradients */
  /* For a mutant: the `rewrite` of the backward's graph, and its context. */
  value (*plant)(graph *g, const node *n);
  void *planted;
} check_options;
