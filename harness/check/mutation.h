/* Single faults, of the kinds that people write. */
#pragma once

#include "kernels/graph/graph.h"

/* A fault in one line. It is planted in every copy of that line: each call, and each iteration of a loop. */
typedef struct {
  int line;
  opcode op;
  int kind;
} mutation;

extern const int mutation_kinds;
const char *mutation_name(int kind);
/* Whether this kind of fault can be made of `n`, a node of `g`, and still type-check. */
bool mutation_fits(const graph *g, const node *n, int kind);
/* Plants the fault, if it is not NULL, in whatever is added to `g` from now on. It must outlive that. */
void mutation_apply(graph *g, mutation *m);
