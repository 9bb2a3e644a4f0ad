/* Fused elementwise work: a short program that is run over one tile of positions after another, so that its
 * intermediate values never leave the cache. It ends in a store, some reductions, or packed bits. */
#pragma once

#include "kernels/ops/kernel.h"

/* The scheduler's decisions, by value. */
typedef struct {
  const graph *g;
  const value *home;
  const bool *stored;
  const bool *opaque; /* a stored view that must be read from its own buffer */
} fusion;

/* Whether `v` is computed inside the programs that use it. */
bool fusion_inlines(const fusion *f, value v);
/* The stored value or splat behind any views, and how `v` lies in it. */
value fusion_source(const fusion *f, value v, layout *l);

typedef struct tile_program tile_program;

/* Also gives the stored values that the program reads, and its cost in additions. */
const tile_program *tiles_compile(const fusion *f, values results, arena *memory, values *reads,
                                  double *work);
/* `data` holds, by value, the buffers of what is read and of the results. */
void tiles_run(const tile_program *program, const cell *const *data);
