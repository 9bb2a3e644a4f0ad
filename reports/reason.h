/* Why a case or a gradient has its verdict. It is data until a report puts it into words; reason.c shows
 * which fields each kind has. */
#pragma once

#include "kernels/tensor/type.h"
#include "support/arena.h"

// clang-format off
typedef enum {
  REASON_NONE, REASON_INTERRUPTED,
  /* Of a point. */
  REASON_FORWARD_NOT_FINITE, REASON_GRADIENT_NOT_FINITE, REASON_TIED, REASON_ARITHMETIC_OVERFLOWS,
  REASON_ROUNDS_TO_NAN, REASON_LOOP_IDLES, REASON_SLOPE, REASON_CLOSED_FORM, REASON_MISDEFINED,
  /* Of a check that is inconclusive. */
  REASON_DISPUTED, REASON_NO_POINT, REASON_NO_RANGE, REASON_DOUBT, REASON_MOSTLY_TIED, REASON_SWAMPED,
  REASON_SATURATED, REASON_DEAD, REASON_ZERO_AS_GIVEN, REASON_HIDDEN, REASON_OPAQUE, REASON_HIDDEN_OPS,
  REASON_SIDE_UNCHECKED,
  /* Of a train step. */
  REASON_LOST_UPDATE, REASON_SWAPPED_UPDATES, REASON_OTHER_MULTIPLE, REASON_TERM_OF_LOSS, REASON_OTHER_LOSS,
  REASON_SEVERAL_LOSSES,  REASON_HEAD_CURLS, REASON_HEAD_NOT_FINITE, REASON_AFTER_GRADIENT, REASON_DATA_LEAKS, REASON_UNEVEN,
  REASON_OTHER_RATE, REASON_ASCENDS, REASON_STRAYS, REASON_STALLS,
  /* What a wrong gradient looks like. */
  REASON_NAN, REASON_INFINITE, REASON_ZERO, REASON_NOT_ZERO, REASON_ONE_ELEMENT, REASON_SIGN_FLIPPED,
  REASON_SCALED, REASON_AXES_SWAPPED, REASON_REVERSED, REASON_SHIFTED, REASON_BORDERS, REASON_NO_UPDATE,
  REASON_WRONG_WHERE_SMOOTH, REASON_EDGE_TIE, REASON_NOT_FINITE,
  REASON_OVERFLOWS, REASON_WRONG_IN_TIES, REASON_WRONG_IN_BLOCK,
  /* Of a compiled kernel. */
  REASON_GIVES_UP, REASON_WRITES_PAST, REASON_WRITES_BEFORE, REASON_CHANGES_INPUT, REASON_UNSET,
  REASON_OVERWRITTEN, REASON_NOT_IN_PLACE, REASON_NOT_OPTIONAL, REASON_SAMPLED, REASON_BLURRED,
  /* Of an emitter or a plug-in. */
  REASON_SKIPPED, REASON_CRASH, REASON_HANG, REASON_NONSENSE, REASON_UNREADABLE, REASON_OTHER_SHAPES,
  /* Of the other jobs. */
  REASON_LOGITS_DIFFER, REASON_NO_LOGITS, REASON_SAME_LOGITS, REASON_SAME_OPS, REASON_MUST_PASS,
  REASON_STALE_POINT, REASON_NO_MUTANT, REASON_MUTANTS, REASON_UNDECIDED_MUTANTS,
  REASON_KINDS
} reason_kind;
// clang-format on

typedef struct reason {
  reason_kind kind;
  const char *name, *text; /* what it is about, and a detail */
  double numbers[4];
  dims at;
  const struct reason *because;
  const char *words; /* for an error, or a reason that was stored: all that there is to say */
} reason;

/* With all that it points to. null stays null. */
const reason *reason_copy(arena *memory, const reason *r);
/* null stays null. Free with g_free. */
char *reason_words(const reason *r);
