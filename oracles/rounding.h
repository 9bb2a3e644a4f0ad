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
  ROUND_TIES, /* operations on the arguments alone, with decisions free: what is tied to within rounding flips
               */
} rounding_kind;

rounding *rounding_new(graph *g, values roots, rounding_kind kind);
void rounding_free(rounding *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rounding, rounding_free)

/* Evaluates sample number `sample` at a point. Samples are taken in order from 0, which records the
 * decisions. */
bool rounding_sample(rounding *r, point at, int sample, GError **error);
const cell *rounding_output(const rounding *r, int root);

/* Half an ulp, relative, of the narrowest type in which a constant may have been rounded; 0 if none may. */
double coarsest_rounding(const graph *g);
