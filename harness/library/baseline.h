/* What a kernel computes at one point, how noisy its backward is there, and whether it keeps the promises
 * that it makes about its buffers. */
#pragma once

#include "harness/library/runner.h"

typedef struct {
  double *outputs[VJPCHECK_MAX_TENSORS], *gradients[VJPCHECK_MAX_TENSORS];
  /* By input, over the finite entries of its gradient. */
  double typical[VJPCHECK_MAX_TENSORS], largest[VJPCHECK_MAX_TENSORS], noise[VJPCHECK_MAX_TENSORS];
  double epsilon;
  double weight; /* the norm of output times cotangent */
} baseline;

baseline *baseline_new(runner *r);
/* `at` has the inputs, then the cotangents. False if the outputs are not finite there, or on an offence. */
bool baseline_measure(baseline *b, runner *r, point at);
