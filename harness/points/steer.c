#include "harness/points/steer.h"

#include "kernels/ops/build.h"
#include "kernels/tensor/layout.h"
#include "kernels/transform/decide.h"
#include "oracles/rounding.h"

#include <math.h>
#include <string.h>

/* A side is entered by this share of the way to it, and each step must leave at most this much to go. */
constexpr double OVERSHOOT = 0.25;
constexpr double LEAST_PROGRESS = 0.8;
enum { ACROSS_STEPS = 6, EDGE_STEPS = 12, LIFT_STEPS = 8, HALVINGS = 8 };
/* Relative to the inputs: ten times the margin within which a decision counts as tied, and many times
 * what the rounding of a constant can move a threshold. */
constexpr double LEAST_CLEARANCE = 1e-5;
constexpr double ROUNDINGS_OF_CLEARANCE = 64;
/* The work of moving an element, of planning a node, and of looking at one. */
constexpr double STEP_WORK = 4;
constexpr double PLANNING_WORK = 4000;
constexpr double COPYING_WORK = 10;
/* Past this an input no longer stands for anything that a graph is given. */
constexpr double LARGEST_INPUT = 1e9;

struct steerer {
  const problem *p;
  const role *roles;
  double budget, clearance;
  GError **error;
  int count;
  double spent;
  const cell **at;
  cell **moved, **before, **start; /* now, and before the last step and search; null for one that stays */
  double *unit;                    /* by argument: its root mean square, in which steps are measured */
};

static int64_t size_of(const steerer *s, int i) { return argument_at(s->p, i)->count; }

static cell **moving_buffers(const steerer *s) {
  cell **buffers = arena_array(s->p->g->memory, cell *, s->count);
  for (int i = 0; i < s->count; i++)
    if (is_free(&s->roles[i]) || s->roles[i].kind == ROLE_COTANGENT || s->roles[i].kind == ROLE_RANGE)
      buffers[i] = arena_alloc(s->p->g->memory, sizeof(cell) * (size_t)size_of(s, i));
  return buffers;
}

steerer *steerer_new(const sampler *points, double work, GError **error) {
  double clearance = ROUNDINGS_OF_CLEARANCE * coarsest_rounding(points->p->g, nullptr);
  steerer s = {
      points->p, points->roles, work, MAX(LEAST_CLEARANCE, clearance), error, argument_count(points->p)};
  s.at = arena_array(points->memory, const cell *, s.count);
  s.unit = arena_array(points->memory, double, s.count);
  s.moved = moving_buffers(&s);
  s.before = moving_buffers(&s);
  s.start = moving_buffers(&s);
  return arena_copy(points->memory, &s, sizeof s);
}

void steerer_start(steerer *s, point at) {
  for (int i = 0; i < s->count; i++) {
    s->at[i] = s->moved[i] ? memmove(s->moved[i], at[i], sizeof(cell) * (size_t)size_of(s, i)) : at[i];
    if (s->moved[i]) s->unit[i] = cells_typical_size(at[i], size_of(s, i));
  }
}

point steerer_point(const steerer *s) { return s->at; }

bool steerer_spend(steerer *s, double work) { return (s->spent += work) < s->budget; }
double steerer_spent(const steerer *s) { return s->spent; }

plan *steerer_plan(steerer *s, const graph *g, values outputs) {
  return *s->error ? nullptr : plan_new(g, outputs, s->error);
}

bool steerer_run(steerer *s, plan *p, double work) {
  return !*s->error && (work == 0 || steerer_spend(s, work)) && plan_run(p, s->at, s->error);
}

static void copy_moving(const steerer *s, cell **to, cell *const *from) {
  for (int i = 0; i < s->count; i++)
    if (s->moved[i]) memcpy(to[i], from[i], sizeof(cell) * (size_t)size_of(s, i));
}

/* One scalar of the problem, in a graph of its own, with its gradient. */
typedef struct {
  graph *g;
  plan *alone, *with_gradient; /* output 1 + i is the gradient in argument i, if that can move */
  double work, now;
} objective;

static void objective_clear(objective *o) {
  plan_free(o->alone);
  plan_free(o->with_gradient);
  graph_free(o->g);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(objective, objective_clear)

/* A step should climb a staircase, and a value that passes no gradient on still moves with its inputs. */
static value see_through(graph *g, const node *n, values in, void *unused) {
  if (n->op == OP_STOP_GRADIENT) return in.at[0];
  if (behind_rounding(g, n, in)) return behind_rounding(g, n, in);
  value v = graph_copy_node(g, n, in);
  return op_rounds(n->op) ? straight_through(g, v, in.at[0]) : v;
}

static value objective_start(steerer *s, objective *o, value margin) {
  const graph *source = s->p->g;
  o->g = graph_new();
  g_autofree value *map = graph_bind(source, graph_arguments_like(o->g, source, graph_arguments(source)));
  return graph_transform(o->g, source, VALUES(margin), map, see_through, nullptr).at[0];
}

static double evaluate(steerer *s, const objective *o, plan *p) {
  return steerer_run(s, p, o->work * (p == o->alone ? 1 : 3)) ? plan_output(p, 0)->f : NAN;
}

static void objective_finish(steerer *s, objective *o, value scalar) {
  value *inputs = values_new(o->g, s->count);
  for (int i = 0; i < s->count; i++) inputs[i] = s->moved[i] ? graph_arguments(o->g).at[i] : NO_VALUE;
  values gradients = reverse_mode(o->g, VALUES(scalar), VALUES(op_like(o->g, scalar, 1)),
                                  (values){s->count, inputs}, nullptr);
  o->work = graph_work(o->g, VALUES(scalar)) + STEP_WORK * s->p->elements;
  steerer_spend(s, PLANNING_WORK * o->g->size + COPYING_WORK * s->p->g->size);
  o->alone = steerer_plan(s, o->g, VALUES(scalar));
  o->with_gradient = steerer_plan(s, o->g, values_append(o->g, VALUES(scalar), gradients));
}

static double slope_at(const objective *o, int i, int64_t k) {
  double slope = plan_output(o->with_gradient, 1 + i)[k].f;
  return isfinite(slope) ? slope : 0;
}

/* How much the objective changes if every input moves by its own size. */
static double reach_of(const steerer *s, const objective *o) {
  double reach = 0;
  for (int i = 0; i < s->count; i++)
    for (int64_t k = 0; s->moved[i] && k < size_of(s, i); k++)
      reach += fabs(slope_at(o, i, k)) * MAX(s->unit[i], fabs(s->at[i][k].f));
  return reach;
}

/* False if the step is absurdly long. */
static bool move(steerer *s, const objective *o, double rate) {
  for (int i = 0; i < s->count; i++) {
    const role *r = &s->roles[i];
    for (int64_t k = 0; s->moved[i] && k < size_of(s, i); k++) {
      double x = s->before[i][k].f + rate * s->unit[i] * s->unit[i] * slope_at(o, i, k);
      if (r->kind == ROLE_RANGE)
        x = fmin(fmax(x, r->low), r->high);
      else if (!(fabs(x) <= LARGEST_INPUT))
        return false;
      if (!role_holds(r, s->before[i][k].f)) s->moved[i][k].f = x;
    }
  }
  return true;
}

/* The shortest step that would reach `target` if the objective were linear, halved until it comes nearer. */
static bool step_towards(steerer *s, objective *o, double target) {
  double squares = 0;
  for (int i = 0; i < s->count; i++)
    for (int64_t k = 0; s->moved[i] && k < size_of(s, i); k++)
      squares += pow(s->unit[i] * slope_at(o, i, k), 2);
  copy_moving(s, s->before, s->moved);
  double rate = (target - o->now) / squares;
  for (int halving = 0; isfinite(rate) && halving < HALVINGS; halving++) {
    /* Where the objective is nearly flat, the first guess is wild. */
    if (!move(s, o, ldexp(rate, -halving * (halving + 1) / 2))) continue;
    double then = evaluate(s, o, o->alone);
    if (!(fabs(target - then) < fabs(target - o->now))) continue;
    o->now = then;
    return true;
  }
  copy_moving(s, s->moved, s->before);
  return false;
}

bool steer_to_edge(steerer *s, value margin) {
  g_auto(objective) o = {};
  value m = objective_start(s, &o, margin), size = op_unary(o.g, OP_ABS, m);
  graph *g = o.g;
  /* An exact zero is a tie that the graph makes by itself, and no step will undo. */
  size = op_select(g, op_compare_to(g, GT, size, 0), size, op_like(g, size, INFINITY));
  value nearest =
      op_compare(g, EQ, size, op_broadcast(g, op_reduce_all(g, OP_MINIMUM, size), *shape_of(g, m), NO_DIMS));
  objective_finish(s, &o, op_reduce_all(g, OP_MAXIMUM, op_select(g, nearest, m, op_like(g, m, -INFINITY))));
  for (int step = 0; step < EDGE_STEPS && isfinite(o.now = evaluate(s, &o, o.with_gradient)); step++) {
    double target = s->clearance * reach_of(s, &o);
    if (o.now > target / 2 && o.now < 2 * target) return true;
    if (!step_towards(s, &o, target)) return o.now > target / 2;
  }
  return false;
}

bool steer_across(steerer *s, value margin, double depth) {
  g_auto(objective) o = {};
  value m = objective_start(s, &o, margin);
  objective_finish(s, &o, op_reduce_all(o.g, OP_MAXIMUM, m));
  double target = NAN, before = INFINITY;
  for (int step = 0;
       step < (depth > 0 ? EDGE_STEPS : ACROSS_STEPS) && isfinite(o.now = evaluate(s, &o, o.with_gradient));
       step++) {
    if (step == 0) target = depth > 0 ? depth : OVERSHOOT * fabs(o.now);
    if (o.now > 0) return true;
    /* A variance comes ever nearer to a bound of zero, by ever smaller steps. */
    if (step > 1 && depth == 0 && target - o.now > LEAST_PROGRESS * before) return false;
    before = target - o.now;
    if (!step_towards(s, &o, target)) return false;
  }
  return o.now > 0;
}

static int64_t count_positive(steerer *s, plan *margin, int64_t count) {
  int64_t positive = 0;
  for (int64_t k = 0, ran = steerer_run(s, margin, 0); ran && k < count; k++)
    positive += plan_output(margin, 0)[k].f > 0;
  return positive;
}

bool steer_lift(steerer *s, value margin, double height) {
  g_auto(objective) o = {};
  value m = objective_start(s, &o, margin);
  graph *g = o.g;
  value low = op_binary(g, OP_AND, op_compare_to(g, LT, m, 0), op_unary(g, OP_IS_FINITE, m));
  objective_finish(
      s, &o,
      op_unary(g, OP_SQRT, op_reduce_all(g, OP_ADD, op_square(g, op_mask(g, low, op_from(g, height, m))))));
  g_autoptr(plan) whole = steerer_plan(s, g, VALUES(m));
  int64_t count = count_of(g, m), lifted = count_positive(s, whole, count);
  copy_moving(s, s->start, s->moved);
  for (int step = 0; step < LIFT_STEPS && (o.now = evaluate(s, &o, o.with_gradient)) > 0; step++)
    if (!step_towards(s, &o, 0)) break;
  if (count_positive(s, whole, count) > lifted) return true;
  /* Chasing a side that cannot be reached leads to absurd inputs. */
  copy_moving(s, s->moved, s->start);
  return false;
}
