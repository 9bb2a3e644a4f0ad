/* What tile_compile.c hands to tile_run.c. */
#pragma once

#include "kernels/eval/tiles.h"

enum { TILE = 512, NO_SLOT = -1 };

typedef enum {
  TILE_SPLAT,  /* fills its slot, once */
  TILE_DENSE,  /* points into a buffer */
  TILE_READ,   /* copies through strides */
  TILE_UNPACK, /* expands bits */
  TILE_APPLY,  /* an elementwise op */
  TILE_REDUCE, /* adds its operand into a result */
} tile_action;

typedef struct {
  tile_action action;
  const node *n;
  int operand[3]; /* earlier instructions */
  int slot;       /* which tile of scratch it writes */
  value source;
  layout where;
  lane_kernel *apply;
  dtype from;
} instruction;

struct tile_program {
  const instruction *code;
  int length, slots, cost;
  int64_t positions;
  const node *result; /* the first, if there are several reductions */
  layout targets;     /* of reductions */
};
