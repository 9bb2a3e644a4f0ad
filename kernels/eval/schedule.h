/* What a fused plan computes, and in which order. Only some values are stored. Views are read through
 * strides, and cheap elementwise values are computed again inside each task that uses them. */
#pragma once

#include "kernels/eval/tiles.h"

typedef struct {
  values results;            /* one, or several small reductions that share a pass over their input */
  values reads;              /* stored values */
  const tile_program *tiles; /* or null, for the result's own kernel */
  double work;
} task;

typedef struct {
  const graph *g;
  const task *tasks;
  int count;
  const bool *lasts; /* by value: an output, or too small to be worth freeing */
} schedule;

/* `order` is the cone of `outputs` in dependency order; `home` takes each value through its aliases. */
schedule *schedule_new(const graph *g, values order, values outputs, const value *home, arena *memory);
