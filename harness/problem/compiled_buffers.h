/* Calling a compiled kernel on buffers in its own float type, and watching what it does to them. Callers see
 * only cells. The first thing that the kernel does wrong is kept, and every later call at that point
 * fails. */
#pragma once

#include "harness/vjpcheck.h"
#include "kernels/eval/plan.h"
#include "reports/reason.h"

typedef struct {
  const char *name;
  tensor_type type;
  int64_t count;
  size_t bytes;
  unsigned char *data; /* between two guard zones */
  unsigned char *copy; /* what `data` should hold, for a buffer that the kernel may only read */
} buffer;

typedef struct {
  arena *memory;
  const vjpcheck_kernel *kernel;
  dtype real;
  buffer inputs[VJPCHECK_MAX_TENSORS], gradients[VJPCHECK_MAX_TENSORS];
  buffer outputs[VJPCHECK_MAX_TENSORS], cotangents[VJPCHECK_MAX_TENSORS];
  int64_t elements; /* of the inputs and outputs together */
  const reason *offence;
} compiled;

static inline bool has_gradient(const compiled *c, int input) {
  return c->kernel->inputs[input].role == VJPCHECK_VARIABLE;
}

/* Element `i` of memory in the buffer's type. */
cell buffer_read(const buffer *b, const void *data, int64_t i);
static inline double buffer_get(const buffer *b, int64_t i) { return buffer_read(b, b->data, i).f; }
/* Rounds to the buffer's type. */
void buffer_set(buffer *b, int64_t i, cell c);

/* Puts the inputs and the cotangents in place. Whatever the kernel did before is forgotten. */
void compiled_load(compiled *c, point at);
/* The outputs start as `start`. */
bool compiled_forward(compiled *c, double start);
/* The gradients start as `start`. Only those whose bit is in `wanted` are passed. With `in_place`, gradient 0
 * is passed as cotangent 0 too. */
bool compiled_backward(compiled *c, double start, uint32_t wanted, bool in_place);
/* Records an offence, and returns false. */
bool compiled_accuse(compiled *c, reason offence);
