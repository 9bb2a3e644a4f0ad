/* Gives each task's result a place in one block of memory, before anything runs. When the block would grow
 * too large, a value that is not needed for a while is dropped, and its task is run again when it is. */
#pragma once

#include "kernels/eval/schedule.h"

typedef struct {
  const task *what;
  int64_t offset; /* in the scratch, unless its results last */
  bool again;
} placed_task;

typedef struct {
  const placed_task *steps;
  int count;
  int64_t scratch_cells, lasting_cells;
  const int64_t *lasting; /* by value: the offset of one that lasts, among those */
} placement;

bool place_buffers(const schedule *s, int64_t most_bytes, arena *memory, placement *result, GError **error);
