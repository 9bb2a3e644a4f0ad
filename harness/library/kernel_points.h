/* Drawing a kernel's inputs and cotangents. */
#pragma once

#include "harness/library/runner.h"

typedef enum {
  DRAW_UNIT,
  DRAW_WIDE,
  DRAW_NARROW,
  /* The edges. */
  DRAW_SOME_ZEROS,
  DRAW_TIES,
  DRAW_ALL_ZEROS,
  DRAW_LARGE,
  DRAW_HUGE,
  DRAW_STYLES
} draw_style;

/* Where floats go that declare no range. A forward that is not finite in one is tried in the next. */
typedef enum { RANGE_ANY, RANGE_POSITIVE, RANGE_UNIT, RANGE_ABOVE_ONE, RANGE_GUESSES } range_guess;

/* `at` has room for the inputs, then the cotangents. */
void kernel_draw(const runner *r, draw_style style, range_guess guess, uint64_t seed, cell **at);
