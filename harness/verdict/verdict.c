/* Which points a problem is judged at, and in what order: drawn ones, steered ones, then special ones. */
#include "harness/verdict/evidence.h"

#include "harness/points/steer.h"
#include "support/error.h"
#include "support/mix.h"

#include <math.h>

/* For each side of a branch. Each starts from smaller data than the last. */
enum { STARTS = 3 };

typedef struct {
  evidence *e;
  const problem *p;
  sampler *points;
  steerer *steerer; /* NULL until it is needed */
  int number;       /* of the next point */
  visit last;
} tour;

static bool is_open(const tour *t) { return !t->e->error && !t->e->is_settled; }
static bool is_clean(const tour *t) { return is_open(t) && !t->e->failing_points; }

/* NULL on an error. */
static const ruling *judge_at(tour *t, point at) {
  evidence *e = t->e;
  e->fresh = NULL;
  t->last = (visit){at, mix(~t->points->seed, (uint64_t)t->number),
                    e->result->points < t->p->effort.thorough_points};
  return e->error ? NULL : judge_point(e->judge, &t->last, &e->error);
}

static point draw(const tour *t, const domain_kind *domains) {
  return sampler_draw(t->points, t->p->first_point + t->number, domains);
}

static steerer *start_steering(tour *t, point from, bool rescues) {
  const effort *may = &t->p->effort;
  if (!t->steerer)
    t->steerer = steerer_new(t->points, rescues ? may->rescue_work : may->steering_work, &t->e->error);
  steerer_start(t->steerer, from);
  return t->steerer;
}

static bool is_outside(const ruling *r) { return r && r->outcome == POINT_OUTSIDE; }

/* Each is tried unrestricted first, since at another scale the restriction may not be needed. */
static const ruling *judge_drawn(tour *t) {
  const domain_kind *first = takes(t->p, SHORTCUT_QUICK_DOMAIN) ? t->points->domains : NULL;
  const ruling *r = judge_at(t, draw(t, first));
  if (is_outside(r) && domain_search(t->points, &t->e->error) && t->points->domains != first)
    r = judge_at(t, draw(t, t->points->domains));
  if (is_outside(r) && !takes(t->p, SHORTCUT_NO_STEERING) && is_open(t) &&
      domain_enter(t->p, start_steering(t, draw(t, t->points->domains), true)))
    r = judge_at(t, steerer_point(t->steerer));
  return r;
}

static void visit_drawn(tour *t, bool revives) {
  evidence *e = t->e;
  int wanted = t->p->effort.points;
  for (; t->number < t->p->effort.attempts && is_open(t); t->number++) {
    bool thin = is_clean(t) && (evidence_is_thin(e) || (revives && evidence_has_dead(e)));
    if (t->number >= wanted && e->result->points >= (wanted + 1) / 2 && !thin) break;
    const ruling *r = judge_drawn(t);
    if (r) evidence_add(e, &t->last, r);
  }
}

/* Returns whether the point could be judged. */
static bool visit_steered(tour *t) {
  if (t->points->searched) domain_enter(t->p, t->steerer);
  steerer_spend(t->steerer, t->p->effort.point_work);
  const ruling *r = judge_at(t, steerer_point(t->steerer));
  /* A point that was pushed against a kink says nothing by being tied. */
  if (r && r->outcome != POINT_TIED) evidence_add(t->e, &t->last, r);
  t->number++;
  return r && r->outcome == POINT_AGREES;
}

static bool can_steer(const tour *t) { return is_clean(t) && (!t->steerer || steerer_spend(t->steerer, 0)); }

static point draw_start(const tour *t, int attempt) {
  return sampler_draw_scaled(t->points, t->number + attempt, ldexp(1, -2 * attempt));
}

/* In a dead network one gate lies behind another, so each search starts from where the last one ended. */
static void open_branches(tour *t) {
  const coverage *seen = t->e->branches;
  bool dead = evidence_has_dead(t->e), carries_on = false;
  for (guint i = 0; i < 2 * seen->branches->len && (dead || !takes(t->p, SHORTCUT_NO_BRANCH_SEARCH)); i++) {
    const branch *b = branch_at(seen, i / 2);
    bool unwatched = b->saturates && takes(t->p, SHORTCUT_FORWARD_DECISIONS);
    int starts = unwatched ? evidence_has_dead(t->e) : STARTS;
    for (int attempt = 0; attempt < starts && coverage_lacks(seen, b, i % 2) && can_steer(t); attempt++) {
      steerer *s = carries_on && attempt == 0 ? t->steerer : start_steering(t, draw_start(t, attempt), dead);
      value side = branch_side(t->p->g, b, i % 2);
      bool moved = attempt < STARTS - 1 ? steer_lift(s, side, 1) : steer_to_edge(s, side);
      carries_on =
          (moved || (carries_on && attempt == 0)) && visit_steered(t) && !coverage_lacks(seen, b, i % 2);
    }
  }
}

/* A fault may hide in a narrow window beside a threshold, or between the forward's and the backward's. */
static void visit_thresholds(tour *t) {
  const coverage *seen = t->e->branches;
  guint stride = 1 + seen->branches->len / (guint)t->p->effort.points;
  for (guint i = 0; i < seen->branches->len && !takes(t->p, SHORTCUT_FORWARD_DECISIONS); i += stride) {
    const branch *b = branch_at(seen, i);
    for (int positive = 0; positive < 2 && !b->saturates && can_steer(t); positive++)
      if (steer_to_edge(start_steering(t, draw_start(t, 0), false), branch_side(t->p->g, b, positive)))
        visit_steered(t);
  }
}

static bool passes(const evidence *e) { return !e->error && e->result->verdict == VERDICT_PASS; }

/* Returns whether it could be judged. */
static bool visit_special(evidence *e, judge *j, point at, int number) {
  visit v = {at, mix(e->points->seed, (uint64_t)number), true};
  const ruling *r = judge_point(j ? j : e->judge, &v, &e->error);
  if (r) evidence_add_failure(e, j ? j : e->judge, &v, r);
  return r && r->outcome == POINT_AGREES;
}

/* A compiled kernel has no reference to leave aside, so its own judge serves here too. A graph's gives up its
 * memory. */
static void visit_edges(evidence *e) {
  const problem *p = e->p;
  if (p->data_loop_line) refuse(&e->error, "--edges cannot follow a loop whose count depends on the data");
  if (!p->compiled) g_clear_pointer(&e->judge, judge_free);
  int visited = 0;
  judge *j = passes(e) && !p->compiled ? edge_judge_new(e->points, e->usual) : NULL;
  for (int n = 0; n < p->effort.edge_points && passes(e); n++)
    visited += visit_special(e, j, sampler_draw_edge(e->points, n), n);
  judge_free(j);
  if (passes(e)) case_note(e->result, "%d edge points were visited", visited);
  j = passes(e) && !p->compiled ? overflow_judge_new(p, e->usual) : NULL;
  for (int n = 0; n < p->effort.large_points && passes(e); n++)
    visit_special(e, j, sampler_draw_large(e->points, n), n);
  judge_free(j);
}

evidence *reach_verdict(sampler *points, case_result *result) {
  const problem *p = points->p;
  evidence *e = evidence_new(points, result);
  tour t = {e, p, points};
  visit_drawn(&t, false);
  if (e->branches && !p->data_loop_line && result->points) {
    open_branches(&t);
    visit_thresholds(&t);
  }
  if (is_clean(&t)) visit_drawn(&t, true);
  if (e->branches && p->data_loop_line) coverage_watch(e->branches, p);
  evidence_conclude(e);
  if (points->extra && passes(e)) visit_special(e, NULL, points->extra, 0);
  if (p->options.edges && passes(e)) visit_edges(e);
  case_report_error(result, e->error);
  return e;
}
