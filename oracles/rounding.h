/* How far rounding can move a graph's values, measured by moving what is rounded. */
#pragma once

#include "kernels/eval/plan.h"

typedef struct rounding rounding;

/* A scalar constant that may stand for any real within half an ulp of it. */
typedef struct {
  dtype type;
  double value, half_ulp;
  int uses;
} unknown;

/* Whatever is left zero is not moved. */
typedef struct {
  double f64_ulps;      /* by which each inexact operation is perturbed */
  double declared_ulps; /* the same, as if it ran in its declared type */
  double slope_share;   /* the same, relative, for the elementwise operations from `first_slope` on */
  value first_slope;
  bool constants; /* each that may have been rounded moves by half an ulp, unless it is an unknown */
  /* Frozen decisions measure conditioning alone. With free ones, near ties flip too. */
  bool frees_decisions;
  const unknown *unknowns;
  int unknown_count;
  const cell *shifts; /* by unknown, in half ulps. They are read at each sample. */
} perturbation;

rounding *rounding_new(graph *g, values roots, perturbation how);
void rounding_free(rounding *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rounding, rounding_free)

/* Evaluates sample number `sample` at a point. Sample 0 comes first, and records the decisions. */
bool rounding_sample(rounding *r, point at, int sample, GError **error);
const cell *rounding_output(const rounding *r, int root);

/* Half an ulp, relative, of the narrowest type in which a constant may have been rounded; 0 if none may. */
double coarsest_rounding(const graph *g, const bool *among);
/* The first `most` distinct ones that are narrower than f32, of the values that are marked. They live as long
 * as the graph. */
int find_unknowns(graph *g, const bool *among, int most, const unknown **found);
