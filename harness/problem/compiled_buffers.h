/* Calling a compiled kernel on buffers in its own types, and watching what it does to them. Callers see only
 * dense cells. The first thing that the kernel does wrong is kept, and every later call at that point fails.
 */
#pragma once

#include "harness/vjpcheck.h"
#include "kernels/eval/plan.h"
#include "kernels/tensor/layout.h"
#include "reports/reason.h"

typedef struct {
  const char *name;
  const vjpcheck_tensor *declared;
  tensor_type type;
  int64_t count; /* 0 for a gradient or a cotangent that does not exist */
  layout where;
  size_t bytes;
  unsigned char *data; /* between two guard zones; or null */
  unsigned char *copy; /* what `data` should hold, for a buffer that the kernel may only read */
} buffer;

typedef struct {
  int n;
  buffer *at;
  void **addresses; /* for the kernel. The entry before the first is `at`. */
} buffer_list;

/* How the inputs and cotangents lie: each in turn takes the next of these. */
typedef enum { LIES_DENSE, LIES_TRANSPOSED, LIES_SLICED, LIES_BROADCAST, LAYOUTS } layout_kind;

typedef struct {
  arena *memory;
  const vjpcheck_kernel *kernel;
  vjpcheck_forward *forward;
  buffer_list inputs, gradients, outputs, cotangents;
  dtype coarsest;   /* of its floats, other than those that are saved or scratch */
  dtype grain;      /* the same, or a coarser one that its forward was seen to round to */
  int64_t elements; /* of the inputs and outputs together */
  bool has_kept_promises;
  const reason *offence;
  int32_t refusal;     /* what the last forward returned */
  void (*watch)(void); /* if set, is told as each call starts and ends */
} compiled;

/* The kernel must be valid. */
compiled *compiled_new(arena *memory, const vjpcheck_kernel *kernel);
/* The same kernel on other buffers, of which the first input lies in this way. */
compiled *compiled_laid_out(arena *memory, const compiled *c, layout_kind first);
/* Its reference callback, on buffers of f64. */
compiled *compiled_twin(arena *memory, const compiled *c);

static inline bool has_role(const buffer *b, int role) { return b->declared->role == role; }

static inline bool has_flag(const compiled *c, int flag) { return c->kernel->flags & flag; }
/* The type of a careful kernel's arithmetic, if its tensors are of this one. */
static inline dtype working_type(dtype t) { return t == F64 ? F64 : F32; }

/* Dense memory in the buffer's type, as cells; and back, which rounds. */
void buffer_decode(const buffer *b, const void *data, cell *to, int64_t count);
static inline void buffer_read(const buffer *b, cell *to) { buffer_decode(b, b->data, to, b->count); }
/* Some elements of a dense buffer. Each of `from` is left as it was rounded. */
void buffer_write(buffer *b, int64_t first, int64_t count, cell *from);

/* A point has the inputs, and then the cotangents. Makes it one that the buffers can hold: rounded, and equal
 * along any axis that is broadcast. */
void compiled_fit(const compiled *c, cell **at);
/* Puts such a point in place. Whatever the kernel did before is forgotten. */
void compiled_load(compiled *c, point at);
/* Outputs that it must set start as `start`, and others at zero. False on an offence, or if the point is
 * outside the forward's domain. */
bool compiled_forward(compiled *c, double start);
/* The gradients start as `start`. If `only` is not negative, no other is passed. With `in_place`, gradient 0
 * is passed as cotangent 0 too. */
bool compiled_backward(compiled *c, double start, int only, bool in_place);
/* Moves each float that the forward left for the backward by `ulps`, up or down as the seed says. `truths`
 * has each output that is a variable; an element's error counts as an ulp where it is larger. */
void compiled_jitter_outputs(compiled *c, uint64_t seed, double ulps, point truths);
/* Records an offence, and returns false. */
bool compiled_accuse(compiled *c, reason offence);

/* What a kernel gave at a point: by output, where that is a variable; and by input. */
typedef struct {
  cell **outputs, **gradients;
} yield;

yield yield_new(const compiled *c, arena *memory);
/* Reads the outputs. Returns whether they are finite. */
bool compiled_take_outputs(const compiled *c, const yield *into);
void compiled_take_gradients(const compiled *c, const yield *into);
/* Calls the forward, and then the backward if the outputs are finite. What they must set starts as `start`.
 * Returns whether both ran. */
bool compiled_run(compiled *c, point at, double start, const yield *into);
