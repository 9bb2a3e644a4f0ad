/* What `check` is given, and turning it into a problem. */
#pragma once

#include "harness/check/mutation.h"
#include "harness/check/problem.h"
#include "harness/formats/program.h"
#include "kernels/eval/plan.h"
#include "reports/result.h"

typedef enum { ORACLE_AUTO, ORACLE_JACOBIAN, ORACLE_PROBE } oracle_choice;
typedef enum { FORM_AUTO, FORM_PAIR, FORM_VALUE_AND_GRADIENT, FORM_STEP } form;

/* Lists end in NULL, or are NULL. docs/checking.md says what each option does. */
typedef struct {
  uint64_t seed;
  oracle_choice oracle;
  form form;
  const char *function, *backward, *same_forward, *loss;
  char **labels, **gradients, **wrt, **skip, **ranges, **inputs, **stops;
  double scale; /* 0 to infer it */
  bool per_layer_scale, edges;
  int saved;
  model_options model;
} check_options;

typedef struct {
  const program *forward, *backward; /* no backward, unless it is a pair */
  const check_options *options;
  form form;         /* to try, or FORM_AUTO */
  mutation *planted; /* a fault to plant in the backward, or NULL */
} subject;

typedef struct {
  const subject *subject;
  graph *flat;    /* the files' graphs as written, but straight-line: for pointing at lines */
  value *image;   /* by value of `flat`: what stands for it in the problem's graph, or NO_VALUE */
  value *named;   /* by value of the forward's file: the same, for the values that it returns or that options
                     name */
  values results; /* in the problem's graph: the forward file's results, or for a pair the backward's */
  int backward_from;  /* the first value of `flat` that comes from the backward's file */
  int data_loop_line; /* if not 0, the problem only holds at points with the same trip counts */
  bool *selected;     /* see find_selection */
  form form;
  bool fits_value_and_gradient; /* though it was taken for a step */
  problem problem;
} assembly;

/* Loops whose count depends on the data are unrolled for `at`, which may be NULL. What is inferred goes to
 * `notes`, which may be NULL too. */
assembly *assemble(const subject *s, point at, case_result *notes, GError **error);
void assembly_free(assembly *a);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(assembly, assembly_free)

/* By argument, whether --wrt and --skip let it be checked; by value, whether --stop-gradient names it. Free
 * with g_free. */
bool *find_selection(const program *p, const check_options *o, GError **error);
bool *find_stops(const program *p, const check_options *o, GError **error);

/* For forms.c and step.c. */
/* A value of the forward's file by name, or one of its results by number. */
value assembly_find(const assembly *a, const char *key, GError **error);
void assembly_claim(assembly *a, int index, values candidates, value update);
/* "%a, %b and 3 more", for the arguments that are marked. Free with g_free. */
char *assembly_list(const assembly *a, const bool *marked);

bool infer_pair(assembly *a, values outputs, values cotangents, case_result *notes, GError **error);
bool infer_single_function(assembly *a, case_result *notes, GError **error);
/* `found` stays false, with no error, if no result updates an argument that a loss depends on. */
bool infer_step(assembly *a, bool *found, case_result *notes, GError **error);
