#include "harness/check/examine.h"

#include "harness/check/domain.h"
#include "harness/check/edges.h"
#include "support/mix.h"

#include <math.h>

/* While the evidence is thin, a problem gets PERSISTENCE times the points that it deserves. */
enum { PERSISTENCE = 3, LEAST_ATTEMPTS = 4, GENERATED_ATTEMPTS = 12, STARTS = 3 };
/* A few tenths of a second. Steering gets that, or so many evaluations if there is no verdict without it. */
static const double SPARE_WORK = 2e9, RESCUE_EVALUATIONS = 60;

typedef struct {
  const examination *e;
  case_result *result;
  const problem *p; /* at the last point */
  judge *judge;
  sampler *sampler;
  steerer *steerer; /* NULL until it is needed */
  evidence evidence;
  domain_kind *domains; /* NULL until they have been searched for */
  bool searched;
  int worst_point, most_wrong, last_point, next_point, failed_points;
  const ruling *last;
  point at;
  GError *error;
} examiner;

static bool has_same_claims(const examiner *x, const problem *p) {
  bool same = p->claim_count == x->result->gradient_count;
  for (int i = 0; same && i < p->claim_count; i++) same = gradient_of(x->result, &p->claims[i]) != NULL;
  return same;
}

static const ruling *judge_at(examiner *x, point at, int number) {
  static const ruling failed = {.outcome = POINT_ERROR};
  static const ruling changed = {.outcome = POINT_UNUSABLE,
                                 .why = "a loop that does not run leaves a parameter unread"};
  const examination *e = x->e;
  x->at = at;
  if (e->problem_at) {
    g_clear_pointer(&x->judge, judge_free);
    /* A loop may run away at one point, and be fine at the next. */
    g_autoptr(GError) runaway = NULL;
    x->p = e->problem_at(e->context, at, &runaway);
    if (!x->p && x->result->points == 0) g_propagate_error(&x->error, g_steal_pointer(&runaway));
    if (!x->p || !has_same_claims(x, x->p)) return x->error ? &failed : &changed;
  }
  if (!x->judge)
    x->judge = judge_new(x->p, &e->judging,
                         x->evidence.coverage ? coverage_watch(x->evidence.coverage, x->p) : NO_VALUES);
  return judge_point(x->judge, at, mix(~e->seed, (uint64_t)number), x->result->points == 0, &x->error);
}

static point draw(examiner *x, int number, const domain_kind *domains) {
  return sampler_draw(x->sampler, x->e->first_point + number, domains);
}

static steerer *start_steering(examiner *x, point from, bool rescues) {
  const problem *p = x->e->problem;
  if (!x->steerer)
    x->steerer = steerer_new(p, x->e->roles, MAX(SPARE_WORK, rescues * RESCUE_EVALUATIONS * point_work(p)));
  steerer_start(x->steerer, from);
  return x->steerer;
}

/* A cheap problem tries each point unrestricted first, since at another scale the restriction may not be
 * needed. */
static const ruling *judge_numbered(examiner *x, int number) {
  const problem *p = x->e->problem;
  const domain_kind *first = is_costly(p) ? x->domains : NULL;
  const ruling *r = judge_at(x, draw(x, number, first), number);
  if (r->outcome == POINT_OUTSIDE && !x->searched) {
    domain_kind *domains = arena_array(p->g->memory, domain_kind, graph_arguments(p->g).n);
    bool found = false;
    x->searched = true;
    domain_search(p, x->e->roles, x->sampler, domains, &found, &x->error);
    x->domains = found ? domains : NULL;
  }
  if (r->outcome == POINT_OUTSIDE && x->domains != first && !x->error)
    r = judge_at(x, draw(x, number, x->domains), number);
  if (r->outcome != POINT_OUTSIDE || x->error || x->e->judging.generated ||
      !domain_enter(p, start_steering(x, draw(x, number, x->domains), true)))
    return r;
  return judge_at(x, steerer_point(x->steerer), number);
}

static void record(examiner *x, int number, const ruling *r) {
  int wrong = evidence_add(&x->evidence, x->p, x->judge, x->at, r);
  x->last = r, x->last_point = number, x->failed_points += wrong > 0;
  if (wrong > x->most_wrong) x->most_wrong = wrong, x->worst_point = number;
}

static bool is_open(const examiner *x) { return !x->error && x->result->verdict == VERDICT_PASS; }

/* More points may show more gradients to be wrong, but each that differs takes dozens of evaluations. */
static bool has_failed_enough(const examiner *x) {
  const problem *p = x->e->problem;
  return x->e->first_failure_only || is_costly(p) || x->most_wrong == p->claim_count ||
         100 * x->failed_points * p->work > SPARE_WORK;
}

static void visit_drawn(examiner *x, bool revives) {
  const problem *p = x->e->problem;
  bool generated = x->e->judging.generated;
  int wanted = generated ? 1 : points_deserved(p),
      most = generated ? GENERATED_ATTEMPTS : MAX(PERSISTENCE * wanted, LEAST_ATTEMPTS);
  for (; x->next_point < most && is_open(x); x->next_point++) {
    if (x->most_wrong && has_failed_enough(x)) break;
    bool thin =
        !x->most_wrong && (evidence_is_thin(&x->evidence) || (revives && evidence_has_dead(&x->evidence)));
    if (x->next_point >= wanted && x->result->points >= (wanted + 1) / 2 && !thin) break;
    record(x, x->next_point, judge_numbered(x, x->next_point));
  }
}

/* Returns whether the point could be judged. */
static bool visit_steered(examiner *x) {
  if (x->searched) domain_enter(x->p, x->steerer);
  steerer_spend(x->steerer, point_work(x->p));
  const ruling *r = judge_at(x, steerer_point(x->steerer), x->next_point);
  /* A point that was pushed against a kink says nothing by being tied. */
  if (r->outcome != POINT_TIED) record(x, x->next_point, r);
  x->next_point++;
  return r->outcome == POINT_AGREES;
}

static bool can_steer(const examiner *x) {
  return is_open(x) && !x->most_wrong && (!x->steerer || steerer_spend(x->steerer, 0));
}

static point draw_plain(examiner *x, int attempt) {
  return sampler_draw_scaled(x->sampler, x->next_point + attempt, x->domains, ldexp(1, -2 * attempt));
}

/* In a dead network one gate lies behind another, so each search starts from where the last one ended. */
static void open_branches(examiner *x) {
  const coverage *seen = x->evidence.coverage;
  const GArray *branches = coverage_branches(seen);
  bool dead = evidence_has_dead(&x->evidence), carries_on = false;
  for (guint i = 0; i < 2 * branches->len && (dead || x->p->work < SPARE_WORK / 10); i++) {
    const branch *b = &g_array_index(branches, branch, i / 2);
    if (b->saturates && is_costly(x->p) && !evidence_has_dead(&x->evidence)) continue;
    for (int attempt = 0; attempt < STARTS && coverage_lacks(seen, b, i % 2) && can_steer(x); attempt++) {
      steerer *s = carries_on && attempt == 0 ? x->steerer : start_steering(x, draw_plain(x, attempt), dead);
      value side = branch_side(x->p->g, b, i % 2);
      bool moved = attempt < STARTS - 1 ? steer_lift(s, side, 1) : steer_to_edge(s, side);
      carries_on =
          (moved || (carries_on && attempt == 0)) && visit_steered(x) && !coverage_lacks(seen, b, i % 2);
      if (b->saturates && is_costly(x->p)) break;
    }
  }
}

/* A fault may hide in a narrow window beside a threshold, or between the forward's and the backward's. */
static void visit_thresholds(examiner *x) {
  const GArray *branches = coverage_branches(x->evidence.coverage);
  guint stride = 1 + branches->len / (guint)points_deserved(x->p);
  for (guint i = 0; i < branches->len && !is_costly(x->p); i += stride) {
    const branch *b = &g_array_index(branches, branch, i);
    for (int positive = 0; positive < 2 && !b->saturates && can_steer(x); positive++)
      if (steer_to_edge(start_steering(x, draw_plain(x, 0), false), branch_side(x->p->g, b, positive)))
        visit_steered(x);
  }
}

static void diagnose(examiner *x) {
  const ruling *r = x->last_point == x->worst_point ? x->last : judge_numbered(x, x->worst_point);
  g_autoptr(GError) error = NULL;
  if (r->outcome == POINT_DIFFERS && !x->e->diagnose(x->e->context, x->at, r, &error))
    case_note(x->result, "the fault could not be located: %s", error->message);
}

void examine(const examination *e, case_result *result) {
  const problem *p = e->problem;
  g_autoptr(GError) too_large = NULL;
  if (!problem_fits(p, &too_large)) {
    case_conclude(result, VERDICT_ERROR, "%s", too_large->message);
    return;
  }
  g_autoptr(coverage) branches = e->judging.generated ? NULL : coverage_new();
  g_autoptr(sampler) points = sampler_new(p, e->roles, e->seed);
  examiner x = {e, result, p, .sampler = points, .evidence = evidence_new(p, e->roles, branches, result)};
  visit_drawn(&x, false);
  if (branches && !e->problem_at && result->points) open_branches(&x), visit_thresholds(&x);
  if (!x.most_wrong) visit_drawn(&x, true);
  if (branches && e->problem_at) coverage_watch(branches, p);
  evidence_conclude(&x.evidence, p);
  if (x.error) case_conclude(result, VERDICT_ERROR, "%s", x.error->message);
  if (e->multiple) *e->multiple = x.evidence.multiple;
  if (x.most_wrong && e->diagnose && !x.error) diagnose(&x);
  judge_free(x.judge), steerer_free(x.steerer), g_clear_error(&x.error);
  if (!e->judging.edges || result->verdict != VERDICT_PASS) return;
  if (e->problem_at)
    case_conclude(result, VERDICT_ERROR, "--edges cannot follow a loop whose count depends on the data");
  else
    check_edges(p, points, x.domains, x.evidence.usual, e->seed, result);
}
