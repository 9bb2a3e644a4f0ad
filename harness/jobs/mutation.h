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
/* The `rewrite` of a graph whose context is a mutation. It plants that in whatever is added. */
value mutation_plant(graph *g, const node *n);
