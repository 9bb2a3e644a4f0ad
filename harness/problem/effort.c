#include "harness/problem/problem.h"

/* Work is in additions, of which a core does some billions in a second. */
constexpr double POINTS_WORK = 2e9;
constexpr double STEERING_WORK = 2e9;
constexpr double DOMAIN_WORK = 1e10;
constexpr double SPECIAL_WORK = 2e9;
constexpr double EDGES_WORK = 2e10;
constexpr double SPARE_WORK = 2e8;
/* For the numeric oracle. A campaign has thousands of cases, so each gets less. */
constexpr double JACOBIAN_WORK = 2e7;
constexpr double CAMPAIGN_JACOBIAN_WORK = 1e6;
constexpr double PROBES_WORK = 2e7;
/* Past either of these a problem is large. */
constexpr double LARGE_WORK = 2e7;
constexpr double LARGE_ELEMENTS = 5e5;
/* What things cost: drawing, comparing and displacing an element; then, in points, one that differs, a
 * special one, an edge, and all the steering that a verdict is worth. */
constexpr double ELEMENT_WORK = 60;
constexpr double DIFFERING_COST = 100;
constexpr double SPECIAL_COST = 6;
constexpr double EDGE_COST = 100;
constexpr double STEERING_COST = 60;
/* A point of a kernel, at which the reference's rounding is bounded too. */
constexpr double BOUNDING_COST = 10;

/* Every count of points but 1 matters: at each point, half of a ReLU's units are hidden. */
enum { MOST_POINTS = 48, PERSISTENCE = 3, LEAST_ATTEMPTS = 4, FEW_ATTEMPTS = 12 };
enum { UNROLLED_NODES = 400000, MOST_SPARE_POINTS = 500 };
enum { LEAST_SPECIAL = 2, MOST_SPECIAL = 48, LEAST_EDGES = 3, MOST_EDGES = 144, LARGE_POINTS = 15 };
/* A kink that takes three conditions to enter shows on one side in eight, or fewer. */
enum { LEAST_SIDES = 8, MOST_SIDES = 1000, LEAST_TRIES = 16, MOST_TRIES = 200 };
enum { KERNEL_POINTS = 13, KERNEL_SPECIAL = 12, KERNEL_LARGE = 5 };
enum { MOST_SAMPLES = 24, FEW_SAMPLES = 6, LEAST_DOMAIN_TRIES = 6, MOST_DOMAIN_TRIES = 4000 };

static const effort BLACK_BOX_EFFORT = {.points = 3,
                                        .attempts = FEW_ATTEMPTS,
                                        .thorough_points = 3,
                                        .failing_points = 1,
                                        .special_points = 2,
                                        .edge_points = 4,
                                        .large_points = 4,
                                        .domain_tries = MOST_DOMAIN_TRIES,
                                        .relaxed_points = 4};

static int affordable(double work, double each, int least, int most) {
  return (int)CLAMP(work / (each + 1), least, most);
}

/* A kernel is fuzzed over thousands of sizes, so it gets one point of each style and of each special kind. */
static effort for_kernel(effort e) {
  e.points = MIN(e.points, KERNEL_POINTS);
  e.special_points = MIN(e.special_points, KERNEL_SPECIAL);
  e.edge_points = MIN(e.edge_points, 2 * KERNEL_SPECIAL);
  e.large_points = MIN(e.large_points, KERNEL_LARGE);
  e.spare_points = MIN(e.spare_points, KERNEL_POINTS);
  e.failing_points = 1;
  e.full_jacobian = false;
  return e;
}

effort effort_of(const problem *p) {
  if (is_black_box(p)) return BLACK_BOX_EFFORT;
  bool large = p->work > LARGE_WORK || p->elements > LARGE_ELEMENTS, quick = p->is_bridge;
  bool chooses = p->options.oracle == ORACLE_AUTO;
  double point_work = (p->compiled ? BOUNDING_COST : 1) * (p->work + ELEMENT_WORK * p->elements);
  int points = affordable(POINTS_WORK, point_work, 1, MOST_POINTS);
  effort e = {
      .points = quick ? 1 : points,
      .attempts = quick ? FEW_ATTEMPTS : MAX(PERSISTENCE * points, LEAST_ATTEMPTS),
      .thorough_points = 1,
      .failing_points =
          large || quick || p->options.plant ? 1 : 1 + (int)(POINTS_WORK / (DIFFERING_COST * p->work)),
      .spare_points = affordable(SPARE_WORK, point_work, 0, MOST_SPARE_POINTS),
      .special_points = affordable(SPECIAL_WORK, SPECIAL_COST * point_work, LEAST_SPECIAL, MOST_SPECIAL),
      .edge_points = affordable(EDGES_WORK, EDGE_COST * point_work, LEAST_EDGES, MOST_EDGES),
      .large_points = affordable(SPECIAL_WORK, SPECIAL_COST * point_work, 1, LARGE_POINTS),
      .sides = affordable(SPECIAL_WORK, point_work, LEAST_SIDES, MOST_SIDES),
      .isolating_tries = affordable(SPECIAL_WORK, SPECIAL_COST * point_work, LEAST_TRIES, MOST_TRIES),
      .rounding_samples = large ? FEW_SAMPLES : MOST_SAMPLES,
      .least_samples = large ? 2 : MOST_SAMPLES,
      .domain_tries = affordable(DOMAIN_WORK, p->work, LEAST_DOMAIN_TRIES, MOST_DOMAIN_TRIES),
      .relaxed_points = large ? 1 : 4,
      .starts = quick   ? 0
                : large ? 1
                        : 4,
      .unrolled_nodes = UNROLLED_NODES,
      .point_work = point_work,
      .steering_work = STEERING_WORK,
      .most_steering_work = 3 * STEERING_WORK + STEERING_COST * point_work,
      .full_jacobian =
          chooses && p->elements * p->forward_work <= (quick ? CAMPAIGN_JACOBIAN_WORK : JACOBIAN_WORK),
      .probe_per_input = chooses && p->claim_count * p->forward_work <= PROBES_WORK,
      .screens = large,
      .single_point = points == 1,
      .is_large = large};
  return p->compiled ? for_kernel(e) : e;
}
