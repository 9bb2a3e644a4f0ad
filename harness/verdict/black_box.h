/* Judging a compiled kernel that has no graph, by differences of its forward or of its twin in f64. */
#pragma once

#include "harness/verdict/judge.h"
#include "oracles/differences/blackbox.h"

/* Of one input's gradient, over its finite entries. */
typedef struct {
  double typical, largest, noise;
  double usual; /* the largest that `typical` has been at ordinary points */
  double unit;  /* of steps in the input */
  int window;   /* as for blackbox_confirm */
} gradient_scale;

/* A kernel at one point. */
typedef struct {
  const problem *p;
  caller *kernel;
  compiled *differenced; /* the kernel, or its twin */
  yield base, moved;     /* the outputs of that, at the point and beside it */
  point at;
  gradient_scale *scales; /* by input */
  double weight;          /* the norm of output times cotangent */
  bool is_special;
  bool is_exact; /* the point was given exact values */
} black_box;

black_box black_box_new(const problem *p, caller *kernel, arena *memory);
/* The kernel has run at the point. False if its twin does not, or on an offence. */
bool black_box_move_to(black_box *b, point at);
/* Notes in the kernel's `grain` whether the forward rounds to a type that it does not declare. */
void black_box_find_grain(black_box *b, uint64_t seed);
/* The share of a gradient that the backward may lose. */
double black_box_allowance(const black_box *b);
/* Whether the forward is linear close around the point, in all its inputs together. */
bool black_box_is_smooth(black_box *b);
/* Runs the forward where its buffers now are. Returns the change in the outputs times the cotangents, or NaN.
 */
double black_box_change(black_box *b);

/* Elements `first` up to `end` of an input move together, each its own way. With `ties`, just those that
 * equal the first do, and all the same way. */
typedef struct {
  int input;
  int64_t first, end;
  bool ties;
  int direction;  /* 0 follows the claim, and the others are random */
  bool is_glance; /* see blackbox_glance */
} probe;

typedef struct {
  slope_verdict verdict;
  double claimed, measured, tolerance; /* for one element, its gradient */
} measurement;

/* The kernel is left at the point. */
measurement probe_kernel(black_box *b, const probe *p);
/* Measures the elements of a wrong gradient, or if they are too many a sample. */
void black_box_explain(black_box *b, int input, arena *memory, comparison *x);
