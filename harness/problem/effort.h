/* How much work a problem gets. It goes by an estimate that does not depend on the machine, and says how many
 * points and tries there are, never which rules apply. */
#pragma once

typedef struct {
  int points, attempts; /* drawn points: those planned, and the most while the evidence is thin */
  int thorough_points;  /* the first so many may be differenced element by element */
  int failing_points;   /* more may show more gradients to be wrong */
  int spare_points;     /* for what only chance finds */
  int special_points, edge_points, large_points;
  int sides, isolating_tries; /* at a special point: see judge_smooth.c */
  int rounding_samples,
      least_samples; /* a difference is only hopeless after the second: a tie flips by chance */
  int domain_tries, relaxed_points;
  int starts;         /* of the search for each side of a branch; with none, no point is steered */
  int unrolled_nodes; /* of all points together, where each is unrolled afresh */
  double point_work;
  double steering_work, most_steering_work; /* past the first, only what a verdict needs is sought */
  bool full_jacobian, probe_per_input;      /* at a thorough point */
  bool screens;                             /* two evaluations may confirm a probe */
  bool single_point;                        /* it could not afford a second */
  bool is_large; /* it does not run beside others, and takes no point that its ops show to be needless */
} effort;
