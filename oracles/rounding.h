/* How far rounding can move a graph's values, measured by moving what is rounded. Each inexact operation is
 * perturbed by a few dozen ulps of f64, and each constant that may have been rounded by half an ulp of its
 * declared type. Decisions stay frozen, so that a sample measures conditioning and not a crossed kink. */
#pragma once

#include "kernels/eval/plan.h"

typedef struct rounding rounding;

typedef enum {
  ROUND_F64,       /* operations alone */
  ROUND_CONSTANTS, /* and constants */
  ROUND_DECLARED,  /* operations alone, but as if each ran in its declared type */
  ROUND_TIES,      /* operations on the arguments, with decisions free, so that near ties flip */
} rounding_kind;

typedef struct {
  rounding_kind kind;
  double f64_ulps, declared_ulps; /* by which an operation is perturbed; the second is for ROUND_DECLARED */
} perturbation;

rounding *rounding_new(graph *g, values roots, perturbation how);
void rounding_free(rounding *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rounding, rounding_free)

/* Evaluates sample number `sample` at a point. Samples are taken in order from 0, which records the
 * decisions. */
bool rounding_sample(rounding *r, point at, int sample, GError **error);
const cell *rounding_output(const rounding *r, int root);

/* Half an ulp, relative, of the narrowest type in which a constant may have been rounded; 0 if none may. */
double coarsest_rounding(const graph *g);
