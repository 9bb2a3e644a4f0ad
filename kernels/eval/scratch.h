/* The memory that fused plans work in. Nothing in it outlasts a run, so one plan after another gets the same
 * pages, which saves the system from zeroing fresh ones for each. */
#pragma once

#include "kernels/tensor/type.h"

#include <glib.h>

typedef struct {
  cell *cells;
  size_t bytes;
} mapping;

bool mapping_new(mapping *m, size_t bytes, GError **error);
void mapping_clear(mapping *m);

/* At least `bytes`: what was last given back, if no one else has taken it. */
bool scratch_take(mapping *m, size_t bytes, GError **error);
void scratch_give_back(mapping *m);
/* How much is waiting to be taken. */
size_t scratch_kept(void);
void scratch_release(void);
