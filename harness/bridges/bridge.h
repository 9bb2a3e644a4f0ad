/* The built-in bridges, and generating and checking their cases. */
#pragma once

#include "harness/bridges/chain.h"
#include "harness/check/judge.h"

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

typedef struct {
  const bridge *bridge;
  int number;
  uint64_t seed; /* of its points */
  int64_t sizes[MAX_PARAMETERS];
  bool edges;
} bridge_case;

/* The first cases are every combination of the smallest sizes; the rest are drawn. */
bridge_case bridge_generate(const bridge *b, uint64_t seed, int number);
int bridge_small_cases(const bridge *b);

/* The caller frees `c->g`, whose error says if the sizes do not fit. */
void bridge_build(const bridge_case *which, chain *c);
/* What is to be checked of a chain. It lives as long as the chain's graph, which takes any error. */
problem bridge_problem(const chain *c);
judge_settings bridge_judging(const bridge_case *which, const chain *c, oracle_choice oracle);
/* Checks the gradients of a chain built for the case, whatever has been done to them since. */
case_result *bridge_check(const bridge_case *which, const chain *c, oracle_choice oracle);
