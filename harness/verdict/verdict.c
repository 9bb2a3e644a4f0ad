/* Which points a problem is judged at, and in what order: drawn ones, steered ones, then special ones. */
#include "harness/verdict/tour.h"

#include "support/error.h"
#include "support/mix.h"

#include <math.h>

/* A special point that is outside the domain is replaced, up to this many in all. */
enum { SPECIAL_ATTEMPTS = 12 };

const ruling *judge_at(tour *t, point at) {
  evidence *e = t->e;
  e->fresh = nullptr;
  t->last = (visit){at, mix(~t->points->seed, (uint64_t)t->number),
                    e->result->points < t->p->effort.thorough_points};
  return e->error ? nullptr : judge_point(e->judge, &t->last, &e->error);
}

static point draw(const tour *t, const domain_kind *domains) {
  return sampler_draw(t->points, t->p->first_point + t->number, domains);
}

steerer *start_steering(tour *t, point from) {
  if (!t->steerer) t->steerer = steerer_new(t->points, t->p->effort.most_steering_work, &t->e->error);
  steerer_start(t->steerer, from);
  return t->steerer;
}

static bool is_outside(const ruling *r) { return r && r->outcome == POINT_OUTSIDE; }

/* Where points are cheap, each is tried unrestricted first, since at another scale the restriction may not be
 * needed. */
static const ruling *judge_drawn(tour *t) {
  const domain_kind *first = t->p->effort.is_large ? t->points->domains : nullptr;
  const ruling *r = judge_at(t, draw(t, first));
  if (is_outside(r) && domain_search(t->points, &t->e->error) && t->points->domains != first)
    r = judge_at(t, draw(t, t->points->domains));
  if (is_outside(r) && t->p->effort.starts && is_open(t) &&
      domain_enter(t->p, start_steering(t, draw(t, t->points->domains))))
    r = judge_at(t, steerer_point(t->steerer));
  return r;
}

static void visit_drawn(tour *t, bool revives) {
  evidence *e = t->e;
  int wanted = t->p->effort.points;
  for (; t->number < t->p->effort.attempts && is_open(t); t->number++) {
    bool thin = is_clean(t) && (evidence_is_thin(e) || (revives && evidence_has_dead(e)));
    if (t->number >= wanted && e->result->points >= (wanted + 1) / 2 && !thin) break;
    if (t->unrolled > t->p->effort.unrolled_nodes && e->result->points && !thin) break;
    const ruling *r = judge_drawn(t);
    if (r && r->p != t->p) t->unrolled += r->p->known;
    if (r) evidence_add(e, &t->last, r);
  }
}

static bool may_pass(const evidence *e) {
  return !e->error && (e->result->verdict == VERDICT_PASS || e->result->verdict == VERDICT_INCONCLUSIVE);
}

/* null for the evidence's own. That of a kernel with a reference knows its types' ranges, and allows any
 * slope at a tie; so it serves at every kind of point, and another only where ties are exact. */
static judge *judge_for(evidence *e, point_kind kind) {
  static special_judge_maker *const makers[] = {nullptr,        smooth_judge_new,   overflow_judge_new,
                                                edge_judge_new, overflow_judge_new, accuracy_judge_new};
  const problem *p = e->p;
  if (kind == AT_ORDINARY || !may_pass(e)) return nullptr;
  if (is_black_box(p)) return black_box_judge_new(p, e->usual);
  if (p->compiled &&
      (makers[kind] == overflow_judge_new || !special_points_matter(p) || rounds_on_the_way(p)))
    return nullptr;
  if (p->effort.is_large && !p->compiled) g_clear_pointer(&e->judge, judge_free);
  return makers[kind](e->points, e->usual);
}

/* Returns whether it could be judged. */
static bool visit_special(evidence *e, judge *j, point_kind kind, visit v) {
  v.seed = mix(e->points->seed, v.seed);
  v.thorough = true;
  const ruling *r = may_pass(e) ? judge_point(j ? j : e->judge, &v, &e->error) : nullptr;
  if (r) evidence_add_failure(e, kind, &v, r);
  if (j && e->p->compiled && !is_black_box(e->p)) visit_special(e, nullptr, kind, v);
  return r && r->outcome == POINT_AGREES;
}

/* A zero may put a point outside the domain, and then another kind is tried in its place. */
static void visit_exact_values(evidence *e, point_kind kind, int wanted) {
  g_autoptr(judge) j = judge_for(e, kind);
  int visited = 0, most = is_black_box(e->p) ? wanted : MAX(wanted, SPECIAL_ATTEMPTS);
  for (int n = 0; n < most && visited < wanted && may_pass(e); n++) {
    g_autoptr(arena) memory = arena_new();
    point plain = (point)point_copy(e->p, sampler_draw_scaled(e->points, 2 * n, 1), memory);
    point at = sampler_make_special(e->points, n, kind == AT_EDGES);
    visited += visit_special(e, j, kind, (visit){at, (uint64_t)n, .plain = plain});
  }
  if (kind == AT_EDGES && may_pass(e)) case_note(e->result, "%d edge points were visited", visited);
}

static void visit_large_values(evidence *e, point_kind kind) {
  g_autoptr(judge) j = judge_for(e, kind);
  for (int n = 0; n < e->p->effort.large_points && may_pass(e); n++)
    visit_special(e, j, kind, (visit){sampler_draw_large(e->points, n, kind == AT_HUGE_VALUES), (uint64_t)n});
}

static void visit_rare_data(evidence *e) {
  double agreement = e->p->effort.single_point ? 0 : INFINITY;
  for (int i = 0; i < e->result->gradient_count; i++)
    if (!e->result->gradients[i].zero) agreement = fmax(agreement, e->result->gradients[i].error);
  g_autoptr(GArray) scales = sampler_epsilon_scales(e->points, agreement, &e->error);
  for (guint n = 0; n < scales->len && may_pass(e); n++)
    visit_special(e, nullptr, AT_ORDINARY,
                  (visit){sampler_draw_scaled(e->points, 0, g_array_index(scales, double, n)), n});
  point missing = may_pass(e) ? sampler_draw_missing(e->points) : nullptr;
  if (missing) visit_special(e, nullptr, AT_ORDINARY, (visit){missing});
}

static void visit_straining_points(evidence *e) {
  if (e->p->data_loop_line)
    refuse(&e->error, "--accuracy cannot follow a loop whose count depends on the data");
  g_autoptr(judge) j = judge_for(e, AS_RUN);
  for (int strain = 0; strain < STRAINS && may_pass(e); strain++)
    for (int n = 0; n < LOSING_POINTS; n++) {
      visit v = {sampler_draw_straining(e->points, strain, n)};
      const ruling *r = judge_point(j, &v, &e->error);
      if (!r || r->outcome != POINT_DIFFERS) break;
      if (n < LOSING_POINTS - 1) continue;
      evidence_add_failure(e, AS_RUN, &v, r);
      case_note(e->result, "it is right over the reals, and loses its digits %s",
                sampler_strain_words(strain));
    }
  if (may_pass(e)) case_note(e->result, "in its declared types it is about as accurate as the reference");
}

static bool visits_special_points(const problem *p) {
  return (p->flat || p->compiled) && !p->options.no_edges && !p->data_loop_line;
}

/* One that was saved may be of any kind. */
static void visit_extra(evidence *e) {
  point_kind last = !visits_special_points(e->p) ? AT_ORDINARY
                    : e->p->options.edges        ? AT_EDGES
                                                 : AT_LARGE_VALUES;
  for (point_kind kind = AT_ORDINARY; kind <= last; kind++) {
    g_autoptr(judge) j = judge_for(e, kind);
    visit_special(e, j, kind, (visit){e->points->extra});
  }
}

static void visit_special_points(evidence *e) {
  const problem *p = e->p;
  const effort *may = &p->effort;
  if (p->options.edges && p->data_loop_line && may_pass(e))
    refuse(&e->error, "--edges cannot follow a loop whose count depends on the data");
  bool is_default = visits_special_points(p) && may_pass(e);
  if (is_default ? !may->is_large || special_points_matter(p) : p->options.edges && p->is_bridge)
    visit_exact_values(e, AT_EXACT_VALUES, may->special_points);
  if (is_default && (p->compiled || large_points_matter(p))) visit_large_values(e, AT_LARGE_VALUES);
  if (!p->options.edges) return;
  visit_exact_values(e, AT_EDGES, may->edge_points);
  visit_large_values(e, AT_HUGE_VALUES);
}

evidence *reach_verdict(sampler *points, case_result *result) {
  const problem *p = points->p;
  evidence *e = evidence_new(points, result);
  tour t = {e, p, points};
  visit_drawn(&t, false);
  if (e->seen.branches && !p->data_loop_line && result->points) seek_branches(&t);
  if (p->data_loop_line && result->points && t.unrolled < p->effort.unrolled_nodes) seek_longer_loops(&t);
  if (is_clean(&t)) visit_drawn(&t, true);
  if (e->seen.branches && p->data_loop_line) {
    coverage_watch(e->seen.branches, p);
    power_watch(e->seen.power, p);
  }
  evidence_conclude(e);
  if (result->points && visits_special_points(p) && !is_black_box(p) && may_pass(e)) visit_rare_data(e);
  if (points->extra && may_pass(e)) visit_extra(e);
  if (result->points) visit_special_points(e);
  if (result->points && p->options.accuracy && may_pass(e)) visit_straining_points(e);
  case_report_error(result, e->error);
  return e;
}
