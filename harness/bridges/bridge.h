/* The built-in bridges. */
#pragma once

#include "harness/bridges/chain.h"
#include "harness/problem/problem.h"

enum { MAX_PARAMETERS = 26 };

/* A size that takes the values least, least + step, ... up to most. Its first `small` ones are enumerated.
 * If `large` is set, the fuzzer now and then goes that far. */
typedef struct {
  const char *name;
  int least, step, most, small, large;
} size_range;

typedef struct {
  const char *name, *summary;
  void (*build)(chain *c, const int64_t *sizes);
  size_range sizes[MAX_PARAMETERS]; /* ends at one with no name */
  /* If set, says whether sizes go together. The least ones must. */
  bool (*fits)(const int64_t *sizes);
  bool strict_maxima; /* its backward is not claimed at ties, so --edges leaves it out */
  /* Its layers meet their definitions in their own bridges. Chained at random, the plain loops add rounding
   * of their own, which no tolerance measured on the graph covers. */
  bool random_chain;
} bridge;

/* catalog.c. The list ends at one with no name. */
extern const bridge bridges[];
const bridge *bridge_named(const char *name);

/* The sizes must go together. The chain lives as long as its graph, which takes any error. */
chain *bridge_build(const bridge *b, const int64_t *sizes);
/* Takes the chain's graph, whatever has been done to its gradients since it was built. */
problem *bridge_problem(const bridge *b, const chain *c, const check_options *options);
