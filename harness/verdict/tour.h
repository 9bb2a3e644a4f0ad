/* A problem's way through its points: verdict.c draws them, and seek.c looks for what they left out. */
#pragma once

#include "harness/points/steer.h"
#include "harness/verdict/evidence.h"

typedef struct {
  evidence *e;
  const problem *p;
  sampler *points;
  steerer *steerer; /* null until it is needed */
  int number;       /* of the next point */
  int64_t unrolled; /* nodes, so far */
  visit last;
} tour;

static inline bool is_open(const tour *t) { return !t->e->error && !t->e->is_settled; }
static inline bool is_clean(const tour *t) { return is_open(t) && !t->e->failing_points; }

/* null on an error. */
const ruling *judge_at(tour *t, point at);
steerer *start_steering(tour *t, point from);
/* Visits each side of a branch that the drawn points did not show, and then just beside each threshold. */
void seek_branches(tour *t);
/* A loop whose count depends on the data cannot be steered, so the data grows while the count does. */
void seek_longer_loops(tour *t);
