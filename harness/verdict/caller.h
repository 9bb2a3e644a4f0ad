/* Calling a compiled kernel for a judge, and holding it to what it promises about its buffers. */
#pragma once

#include "harness/problem/problem.h"

typedef struct {
  const problem *p;
  compiled *c;
  arena *memory;
  cell **fitted[2];
  yield got, again; /* at the point; and for whoever calls it once more */
  bool has_run;     /* the outputs were finite, and so there are gradients */
} caller;

caller *caller_new(const problem *p, arena *memory);
/* Replaces each point that is not null by the nearest that the kernel's types can hold. */
void caller_fit(caller *k, point *at, point *plain);
/* Calls the forward and the backward. At the first point where both run, it then tries each promise. What
 * goes wrong is left in the kernel's `offence` or `refusal`. */
void caller_run(caller *k, point at);
/* Calls the backward after a forward, and reads the gradients. */
bool caller_call_backward(caller *k, const yield *into);
/* Calls the forward a few times more. If it does not repeat itself, that is the offence. */
bool caller_repeats(caller *k, int times);
