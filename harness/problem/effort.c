#include "harness/problem/problem.h"

/* Work is in additions, of which a core does some billions in a second. */
static const double POINTS_WORK = 2e9, STEERING_WORK = 2e9, DOMAIN_WORK = 1e10, EDGES_WORK = 2e10;
/* For the numeric oracle. A campaign has thousands of cases, so each gets less. */
static const double JACOBIAN_WORK = 2e7, CAMPAIGN_JACOBIAN_WORK = 1e6, PROBES_WORK = 2e7;
/* Past either of the first two a problem is large, and past the last its branches are not searched. */
static const double LARGE_WORK = 2e7, LARGE_ELEMENTS = 5e5, BRANCH_SEARCH_WORK = 2e8;
/* What things cost: drawing, comparing and displacing an element; then, in evaluations, a point that differs,
 * an edge, and bringing a dead network to life. */
static const double ELEMENT_WORK = 60, DIFFERING_COST = 100, EDGE_COST = 300, RESCUE_COST = 60;

/* Every count of points but 1 matters: at each point, half of a ReLU's units are hidden. */
enum { MOST_POINTS = 48, PERSISTENCE = 3, LEAST_ATTEMPTS = 4, FEW_ATTEMPTS = 12 };
enum { LEAST_EDGES = 3, MOST_EDGES = 70, LARGE_POINTS = 15 };
enum { MOST_SAMPLES = 24, FEW_SAMPLES = 6, LEAST_DOMAIN_TRIES = 6, MOST_DOMAIN_TRIES = 4000 };

const char *const shortcut_names[SHORTCUTS] = {
    "pooled floor", "estimated rounding", "forward decisions only", "no search for branches",
    "no steering",  "no second opinion",  "quick domain search",    "no slopes at edges"};

static const effort COMPILED_EFFORT = {.points = 3,
                                       .attempts = FEW_ATTEMPTS,
                                       .thorough_points = 3,
                                       .failing_points = 1,
                                       .edge_points = 4,
                                       .large_points = 2,
                                       .domain_tries = MOST_DOMAIN_TRIES,
                                       .takes[SHORTCUT_NO_STEERING] = true};

effort effort_of(const problem *p) {
  if (p->compiled) return COMPILED_EFFORT;
  bool large = p->work > LARGE_WORK || p->elements > LARGE_ELEMENTS, quick = p->is_bridge;
  bool chooses = p->options.oracle == ORACLE_AUTO;
  double point_work = p->work + ELEMENT_WORK * p->elements,
         search_work = 1 + (large ? p->forward_work : p->work);
  int points = (int)CLAMP(POINTS_WORK / point_work, 1, MOST_POINTS);
  return (effort){
      .points = quick ? 1 : points,
      .attempts = quick ? FEW_ATTEMPTS : MAX(PERSISTENCE * points, LEAST_ATTEMPTS),
      .thorough_points = 1,
      .failing_points =
          large || quick || p->options.plant ? 1 : 1 + (int)(POINTS_WORK / (DIFFERING_COST * p->work)),
      .edge_points =
          (int)CLAMP(EDGES_WORK / (EDGE_COST * p->forward_work + p->work), LEAST_EDGES, MOST_EDGES),
      .large_points = large ? 1 : LARGE_POINTS,
      .rounding_samples = large ? FEW_SAMPLES : MOST_SAMPLES,
      .domain_tries = (int)CLAMP(DOMAIN_WORK / search_work, LEAST_DOMAIN_TRIES, MOST_DOMAIN_TRIES),
      .point_work = point_work,
      .steering_work = STEERING_WORK,
      .rescue_work = MAX(STEERING_WORK, RESCUE_COST * point_work),
      .full_jacobian =
          chooses && p->elements * p->forward_work <= (quick ? CAMPAIGN_JACOBIAN_WORK : JACOBIAN_WORK),
      .probe_per_input = chooses && p->claim_count * p->forward_work <= PROBES_WORK,
      .screens = large,
      .single_point = points == 1,
      .all_cores = large,
      .takes = {[SHORTCUT_POOLED_FLOOR] = large || quick,
                [SHORTCUT_ESTIMATED_ROUNDING] = large,
                [SHORTCUT_FORWARD_DECISIONS] = large,
                [SHORTCUT_NO_BRANCH_SEARCH] = p->work >= BRANCH_SEARCH_WORK,
                [SHORTCUT_NO_STEERING] = quick,
                [SHORTCUT_NO_SECOND_OPINION] = large,
                [SHORTCUT_QUICK_DOMAIN] = large,
                [SHORTCUT_NO_EDGE_SLOPES] = large && p->options.edges}};
}
