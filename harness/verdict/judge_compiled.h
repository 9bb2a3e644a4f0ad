/* Judging a compiled kernel, where the black-box oracle has no reference to confirm. */
#pragma once

#include "harness/verdict/judge.h"
#include "oracles/differences/blackbox.h"

/* What a kernel computes at one point, and how noisy its backward is there. */
typedef struct {
  double *outputs[VJPCHECK_MAX_TENSORS], *gradients[VJPCHECK_MAX_TENSORS];
  /* By input, over the finite entries of its gradient. */
  double typical[VJPCHECK_MAX_TENSORS], largest[VJPCHECK_MAX_TENSORS], noise[VJPCHECK_MAX_TENSORS];
  double epsilon;
  double weight; /* the norm of output times cotangent */
} snapshot;

snapshot snapshot_new(const compiled *c, arena *memory);
/* False if the outputs are not finite there, or if the kernel breaks a promise about its buffers. */
bool snapshot_take(snapshot *s, compiled *c, point at);

/* Elements `first` up to `end` of an input move together, each its own way. With `ties`, just those that
 * equal the first do, and all the same way. */
typedef struct {
  int input;
  int64_t first, end;
  bool ties;
} probe;

typedef struct {
  slope_verdict verdict;
  double claimed, measured, tolerance; /* for one element, its gradient */
} measurement;

/* The kernel is at the snapshot's point, and is left there. `window` is as for blackbox_confirm. */
measurement probe_kernel(compiled *c, const snapshot *s, const probe *p, int *window);
