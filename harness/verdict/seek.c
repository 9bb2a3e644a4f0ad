#include "harness/verdict/tour.h"

#include "kernels/ops/build.h"
#include "support/mix.h"

#include <math.h>

/* Points with rows and channels of many sizes reach a side of many branches at once. */
static const double SPREADS[] = {8, 64, 1024};
/* Larger data may take a loop to the end of a tape. */
static const double LOOP_SCALES[] = {300, 3000, 30000};
/* Integers are drawn again so often, or for this much work. Most tests of an index are of its bounds. */
enum { MOST_REDRAWS = 600, INDEX_REDRAWS = 40, GAP_REDRAWS = 6, SCREENS_PER_POINT = 4 };
constexpr double REDRAWING_WORK = 1e8;

/* Side 2 i is the negative one of branch i, and 2 i + 1 the positive. */
static int side_count(const tour *t) { return 2 * (int)t->e->seen.branches->branches->len; }
static const branch *branch_of(const tour *t, int side) {
  return branch_at(t->e->seen.branches, (guint)side / 2);
}
static value margin_of(const tour *t, int side) { return branch_side(t->p->g, branch_of(t, side), side % 2); }
static bool lacks(const tour *t, int side) {
  return coverage_lacks(t->e->seen.branches, branch_of(t, side), side % 2);
}
static void mark(const tour *t, int side, side_state state) {
  coverage_mark(t->e->seen.branches, branch_of(t, side), side % 2, state);
}

/* Returns its outcome. */
static point_outcome visit_sought(tour *t, point at) {
  if (t->steerer) steerer_spend(t->steerer, t->p->effort.point_work);
  const ruling *r = judge_at(t, at);
  /* A point that was pushed against a kink says nothing by being tied. */
  if (r && r->outcome != POINT_TIED) evidence_add(t->e, &t->last, r);
  t->number++;
  return r ? r->outcome : POINT_UNUSABLE;
}

/* Such a point earns nothing by agreeing. Returns null unless it did. */
static const ruling *look_for_failure(tour *t, point at) {
  const ruling *r = judge_at(t, at);
  if (r) evidence_add_failure(t->e, AT_ORDINARY, &t->last, r);
  t->number++;
  return r && r->outcome == POINT_AGREES ? r : nullptr;
}

static point_outcome visit_steered(tour *t) {
  if (t->points->searched) domain_enter(t->p, t->steerer);
  return visit_sought(t, steerer_point(t->steerer));
}

/* Tells, for less than a point costs, whether a point is on a side that is lacking. */
typedef struct {
  GArray *sides;
  values tests;
  plan *plan;
} screen;

static void screen_clear(screen *s) {
  g_array_unref(s->sides);
  plan_free(s->plan);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(screen, screen_clear)

static screen screen_new(const tour *t, bool of_redraws) {
  graph *g = t->p->g;
  screen s = {g_array_new(FALSE, FALSE, sizeof(int))};
  for (int side = 0; side < side_count(t); side++) {
    if (!lacks(t, side) || branch_of(t, side)->can_redraw != of_redraws) continue;
    g_array_append_val(s.sides, side);
    values_push(g, &s.tests, op_reduce_all(g, OP_MAXIMUM, margin_of(t, side)));
  }
  if (s.tests.n && is_clean(t)) s.plan = plan_new(g, s.tests, &t->e->error);
  return s;
}

/* Each side is given one visit. */
static void visit_if_new(tour *t, screen *s, point at) {
  bool is_new = false;
  for (int i = 0, ran = plan_run(s->plan, at, &t->e->error); ran && i < s->tests.n; i++) {
    int *side = &g_array_index(s->sides, int, i);
    if (*side < 0 || !lacks(t, *side) || !(plan_output(s->plan, i)->f > 0)) continue;
    is_new = true;
    if (branch_of(t, *side)->can_redraw || !t->p->effort.is_large) *side = -1;
  }
  if (is_new) visit_sought(t, at);
}

static bool screen_lacks(const tour *t, const screen *s) {
  for (int i = 0; s->plan && is_clean(t) && i < s->tests.n; i++)
    if (g_array_index(s->sides, int, i) >= 0 && lacks(t, g_array_index(s->sides, int, i))) return true;
  return false;
}

static GArray *constants_behind(const graph *g, values roots) {
  GArray *found = g_array_new(FALSE, FALSE, sizeof(double));
  g_array_append_val(found, (double){1});
  g_autofree bool *needed = graph_cone(g, roots);
  for (value v = 1; v < g->size; v++) {
    const node *n = node_at(g, v);
    double x = needed[v] && node_is_splat(n) ? cell_to_real(n->type.element, *(const cell *)n->attr) : NAN;
    bool is_new = fabs(x) < G_MAXINT;
    for (guint i = 0; i < found->len; i++) is_new &= g_array_index(found, double, i) != x;
    if (is_new) g_array_append_val(found, x);
  }
  return found;
}

/* The margin of two integers being equal tells how far apart they are, though not which way. */
static void close_gaps(tour *t, screen *s) {
  for (int i = 0; i < s->tests.n; i++) {
    int side = g_array_index(s->sides, int, i);
    if (side < 0 || branch_of(t, side)->depth == 0 || !lacks(t, side) || !is_clean(t)) continue;
    double gap = round(0.5 - plan_output(s->plan, i)->f);
    if (!(gap > 0 && gap < G_MAXINT)) continue;
    visit_if_new(t, s, sampler_shift_integers(t->points, gap));
    if (is_clean(t)) visit_if_new(t, s, sampler_shift_integers(t->points, -2 * gap));
  }
}

static void seek_by_redrawing(tour *t) {
  g_auto(screen) s = screen_new(t, true);
  if (!s.plan) return;
  g_autoptr(GArray) constants = constants_behind(t->p->g, s.tests);
  int redraws = (int)CLAMP(REDRAWING_WORK / graph_work(t->p->g, s.tests), 2, MOST_REDRAWS);
  bool tests_bounds = true;
  for (guint i = 0; i < s.sides->len; i++)
    tests_bounds &= branch_of(t, g_array_index(s.sides, int, i))->is_bound;
  if (tests_bounds) redraws = MIN(redraws, INDEX_REDRAWS);
  for (int n = 0; n < redraws && screen_lacks(t, &s); n++) {
    if (n == 0) sampler_draw_scaled(t->points, t->number, 1);
    visit_if_new(t, &s, sampler_redraw_discrete(t->points, n, constants));
    if (n < GAP_REDRAWS) close_gaps(t, &s);
  }
}

/* Arithmetic on integers has corners that no comparison marks: a remainder that wraps, a slice that is
 * clamped, a shift in place of a quotient. */
static void try_many_numbers(tour *t) {
  const problem *p = t->p;
  bool has_numbers = false;
  for (int i = 0; i < argument_count(p); i++) has_numbers |= t->points->roles[i].kind == ROLE_INTEGER;
  if (!has_numbers) return;
  g_autoptr(GArray) constants = constants_behind(p->g, values_append(p->g, p->outputs, problem_claimed(p)));
  for (int n = 0; n < p->effort.spare_points && is_clean(t); n++) {
    if (n == 0) sampler_draw_scaled(t->points, t->number, 1);
    look_for_failure(t, sampler_redraw_discrete(t->points, n, constants));
  }
}

static void seek_by_spreading(tour *t) {
  g_auto(screen) s = screen_new(t, false);
  for (size_t n = 0; n < G_N_ELEMENTS(SPREADS) && screen_lacks(t, &s); n++)
    visit_if_new(t, &s, sampler_draw_spread(t->points, t->number, SPREADS[n]));
}

/* Steering cannot change which element wins a maximum, and chance can. */
static void seek_by_chance(tour *t) {
  g_auto(screen) s = screen_new(t, false);
  for (int n = 0; n < SCREENS_PER_POINT * t->p->effort.spare_points && screen_lacks(t, &s); n++)
    visit_if_new(t, &s, sampler_draw(t->points, t->number + n, t->points->domains));
}

static bool has_spent(const tour *t, double work) { return t->steerer && steerer_spent(t->steerer) > work; }

/* Each attempt starts from smaller data than the last. */
static steerer *start_afresh(tour *t, int attempt) {
  return start_steering(t, sampler_draw_scaled(t->points, t->number + attempt, ldexp(1, -2 * attempt)));
}

static bool steer_to_side(tour *t, steerer *s, int side, int attempt) {
  bool moves_all = attempt == 1 || attempt == 2 || branch_of(t, side)->saturates || evidence_has_dead(t->e);
  value margin = margin_of(t, side);
  return attempt == 3 ? steer_to_edge(s, margin)
         : moves_all  ? steer_lift(s, margin, 1)
                      : steer_across(s, margin, branch_of(t, side)->depth);
}

/* Layers repeat a decision on lines of their own. */
static void *kind_of(const tour *t, int side) {
  const node *n = branch_of(t, side)->at;
  uint64_t key = mix(n->op, (uint64_t)side % 2 + 2 * (uint64_t)(branch_of(t, side)->depth > 0));
  for (int k = 0; k < n->in.n; k++) {
    cell c = {.i = behind_views(t->p->g, n->in.at[k])->op};
    constant_cell(t->p->g, n->in.at[k], &c);
    key = mix(key, (uint64_t)c.i);
  }
  return GSIZE_TO_POINTER(key);
}

typedef struct {
  GHashTable *guards; /* the kinds of side that a search did not reach */
  bool has_spread;
  bool carries_on; /* in a dead network one gate lies behind another, so a search starts where the last ended
                    */
} search;

static void seek_side(tour *t, search *s, int side) {
  int starts = t->p->effort.starts + 2 * branch_of(t, side)->saturates;
  bool is_reached = false;
  for (int attempt = 0; attempt < starts && lacks(t, side) && is_clean(t); attempt++) {
    bool continues = s->carries_on && attempt == 0 && evidence_has_dead(t->e);
    bool moved =
        steer_to_side(t, continues ? t->steerer : start_afresh(t, MAX(attempt - 1, 0)), side, attempt % 4);
    is_reached |= moved;
    if (moved && t->p->effort.is_large && !s->has_spread) {
      s->has_spread = true;
      seek_by_spreading(t);
    }
    s->carries_on = false;
    if (!(moved || continues) || !lacks(t, side) || !is_clean(t)) continue;
    point_outcome outcome = visit_steered(t);
    s->carries_on = outcome == POINT_AGREES && !lacks(t, side);
    if (moved && (outcome == POINT_DOUBTFUL || (outcome == POINT_AGREES && t->e->was_swamped)))
      mark(t, side, SIDE_UNCHECKED);
  }
  if (!is_reached) g_hash_table_add(s->guards, kind_of(t, side));
}

static void seek_by_steering(tour *t) {
  g_autoptr(GHashTable) guards = g_hash_table_new(nullptr, nullptr);
  search s = {guards};
  const effort *may = &t->p->effort;
  for (int side = 0; side < side_count(t) && is_clean(t); side++) {
    if (!lacks(t, side) || !branch_of(t, side)->can_move) continue;
    if ((may->is_large || has_spent(t, may->steering_work)) &&
        g_hash_table_contains(guards, kind_of(t, side)))
      continue;
    if (!has_spent(t, may->most_steering_work)) seek_side(t, &s, side);
    if (has_spent(t, may->most_steering_work)) mark(t, side, SIDE_UNCHECKED);
  }
}

/* A fault may hide in a narrow window beside a threshold. */
static void visit_thresholds(tour *t) {
  const effort *may = &t->p->effort;
  int stride = 2 + 2 * (side_count(t) / 2 / may->points);
  for (int first = 0; first < side_count(t) && !may->is_large; first += stride)
    for (int side = first; side < first + 2 && is_clean(t) && !has_spent(t, may->steering_work); side++) {
      const branch *b = branch_of(t, side);
      if (b->can_move && !b->is_shut[0] && !b->is_shut[1] &&
          steer_to_edge(start_afresh(t, 0), margin_of(t, side)))
        visit_steered(t);
    }
}

void seek_branches(tour *t) {
  seek_by_redrawing(t);
  seek_by_steering(t);
  seek_by_chance(t);
  visit_thresholds(t);
  try_many_numbers(t);
}

void seek_longer_loops(tour *t) {
  int longest = 0;
  for (size_t n = 0; n < G_N_ELEMENTS(LOOP_SCALES) && is_clean(t); n++) {
    const ruling *r = look_for_failure(t, sampler_draw_scaled(t->points, t->number, LOOP_SCALES[n]));
    if (!r || r->p->known <= longest) return;
    t->unrolled += r->p->known;
    if (t->unrolled > t->p->effort.unrolled_nodes) return;
    longest = r->p->known;
  }
}
