/* How much work a problem gets. It goes by an estimate that does not depend on the machine. */
#pragma once

#include <stdbool.h>

/* Each leaves a rule out, so a case reports those that it took. docs/method.md says what each can miss. */
typedef enum {
  SHORTCUT_POOLED_FLOOR,
  SHORTCUT_ESTIMATED_ROUNDING,
  SHORTCUT_FORWARD_DECISIONS,
  SHORTCUT_NO_BRANCH_SEARCH,
  SHORTCUT_NO_STEERING,
  SHORTCUT_NO_SECOND_OPINION,
  SHORTCUT_QUICK_DOMAIN,
  SHORTCUT_NO_EDGE_SLOPES,
  SHORTCUTS
} shortcut;

extern const char *const shortcut_names[SHORTCUTS];

typedef struct {
  int points, attempts; /* drawn points: those planned, and the most while the evidence is thin */
  int thorough_points;  /* the first so many may be differenced element by element */
  int failing_points;   /* more may show more gradients to be wrong */
  int edge_points, large_points, rounding_samples, domain_tries;
  double point_work, steering_work;
  double rescue_work;                  /* what steering gets if there is no verdict without it */
  bool full_jacobian, probe_per_input; /* at a thorough point */
  bool screens;                        /* two evaluations may confirm a probe */
  bool single_point;                   /* it could not afford a second */
  bool all_cores;                      /* it does not run beside others */
  bool takes[SHORTCUTS];
} effort;
