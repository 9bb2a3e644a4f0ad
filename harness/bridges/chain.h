/* A bridge is a chain of layers. Each layer brings its forward, its hand-derived backward, and its
 * definition; the chain plugs each backward into the cotangent of the one before, which is the chain rule as
 * substitution. */
#pragma once

#include "kernels/eval/plan.h"
#include "kernels/ops/build.h"
#include "oracles/definitions/definitions.h"

enum { MAX_OPERANDS = 3, MAX_STAGES = 40, MAX_INPUTS = 16, MAX_OUTPUTS = 3 };

typedef struct layer layer;

/* One use of a layer. */
typedef struct {
  const layer *layer;
  value x, y;
  values w;    /* its other operands: parameters, or earlier values */
  value saved; /* anything else that the forward keeps for the backward */
  const attributes *how;
} stage;

struct layer {
  value (*forward)(graph *g, stage *s);
  /* Returns the cotangent of x, and sets those of the float operands in `dw`. */
  value (*backward)(graph *g, const stage *s, value dy, value *dw);
  const definition *definition;
};

typedef struct {
  graph *g;
  value end; /* the value that the next layer takes */
  stage stages[MAX_STAGES];
  int stage_count;
  const char *names[MAX_INPUTS];
  value inputs[MAX_INPUTS], outputs[MAX_OUTPUTS];
  int input_count, output_count;
  /* Set by chain_finish. A gradient is NO_VALUE for an integer input. */
  value cotangents[MAX_OUTPUTS], gradients[MAX_INPUTS];
} chain;

value chain_input(chain *c, const char *name, dtype element, dims shape);
static inline const dims *chain_shape(const chain *c) { return shape_of(c->g, c->end); }
/* Declares the input x, at which the chain starts. */
void chain_start(chain *c, dims shape);
void chain_apply(chain *c, const layer *l, values w);
void chain_apply_as(chain *c, const layer *l, values w, attributes how);
void chain_reshape(chain *c, dims shape);
/* Returns the current value too, besides the last. */
void chain_output(chain *c);
/* Adds the cotangents as arguments, and emits the backward. */
void chain_finish(chain *c);

/* Runs the layers' definitions and closed-form VJPs. It is a `definer` (problem.h) whose context is the
 * chain. */
void chain_define(const void *context, point at, arena *memory, const cell **outputs, const cell **gradients);

/* A module with @forward and @backward, appended to `out`. */
bool chain_write(const chain *c, GString *out, GError **error);
