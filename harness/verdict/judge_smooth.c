/* Exact zeros, ties and thresholds, where the function is differentiable all the same.
 *
 * The reference has no say at such a point, since at a tie it is one choice among several. But it is right
 * beside the point. Where it is the same on every side, that is the gradient, and differences confirm it.
 * Where it is not, the function has a kink; the point is then made plainer, until only a suspect's own cause
 * is left. */
#include "harness/verdict/judge.h"

#include "kernels/ops/build.h"
#include "kernels/transform/decide.h"
#include "support/mix.h"

#include <math.h>
#include <string.h>

enum { MOST_SUSPECTS = 3 };

typedef struct {
  judge base;
  const sampler *points;
  const double *usual;
  double precision;
  plan *beside; /* the outputs, then the references */
  uint64_t seed;
  bool is_nearest; /* which of the two distances is in use */
  cell **at, **moved;
  /* By claim: the emitted gradient at the point, over its multiple; and the reference on the first side. */
  cell **emitted, **limit;
  bool **suspect;
  double *size, steepest;
  bool is_smooth; /* no side has differed from the first */
  GError **error;
} smooth_judge;

typedef struct {
  int claim;
  int64_t element;
} place;

static bool is_close(const smooth_judge *j, int i, double x, double limit) {
  return fabs(x - limit) <= j->precision * (fabs(limit) + j->size[i]);
}

/* For judging the function, where a gradient that is huge elsewhere must not hide a kink. Cotangents are of
 * order one. */
static double size_at(const smooth_judge *j, int i, double limit) {
  return fabs(limit) + fmin(j->size[i], 1);
}

/* A side is a random direction, its opposite, or with `towards` one in which the suspects lead. In later ones
 * the elements differ more in size. */
static void move_aside(smooth_judge *j, int side, double towards) {
  const problem *p = j->base.p;
  for (int i = 0; i < p->claim_count; i++) {
    int argument = p->claims[i].index;
    const cell *x = j->at[argument];
    cell *u = j->moved[argument];
    double unit = cells_typical_size(x, claim_size(p, i));
    draw_uniform(u, claim_size(p, i), 1, mix(j->seed + (uint64_t)side / 2, (uint64_t)i));
    for (int64_t k = 0; k < claim_size(p, i); k++) {
      double along = (side % 2 ? -1 : 1) *
                     (side < 4 ? u[k].f + copysign(0.25, u[k].f) : pow(u[k].f, 3) + copysign(0x1p-7, u[k].f));
      if (towards != 0)
        along =
            along / 16 + (j->suspect[i][k] ? j->emitted[i][k].f < j->limit[i][k].f ? -towards : towards : 0);
      double distance = !j->is_nearest ? NEAR * unit : x[k].f == 0 ? NEAREST_TO_ZERO : NEAREST * fabs(x[k].f);
      u[k].f = x[k].f + (j->points->roles[argument].kind == ROLE_MASK ? 0 : distance * along);
    }
  }
}

static const cell *reference_beside(const smooth_judge *j, int i) {
  return plan_output(j->beside, j->base.p->outputs.n + i);
}

static bool run_beside(smooth_judge *j) {
  return !*j->error && plan_run(j->beside, (point)j->moved, j->error);
}

/* Whether the results beside the point are finite, and have not jumped. */
static bool is_continuous(const smooth_judge *j) {
  const problem *p = j->base.p;
  bool continuous = true;
  for (int i = 0; i < p->outputs.n; i++) {
    const cell *here = j->base.outputs[i], *there = plan_output(j->beside, i);
    int64_t count = count_of(p->g, p->outputs.at[i]);
    double size = MAX(1, cells_typical_size(here, count));
    for (int64_t k = 0; k < count; k++)
      continuous &= fabs(there[k].f - here[k].f) <= CONTINUOUS_SHARE * size * MAX(1, j->steepest);
  }
  return continuous;
}

/* Takes the reference on a first side. Returns whether any element of the claims differs from it. */
static bool find_suspects(smooth_judge *j) {
  const problem *p = j->base.p;
  move_aside(j, 0, 0);
  if (!run_beside(j)) return false;
  for (int i = 0; i < p->claim_count; i++)
    memcpy(j->limit[i], reference_beside(j, i), sizeof(cell) * (size_t)claim_size(p, i));
  if (!judge_move_with_claims(&j->base, (point)j->at, j->error)) return false;
  j->base.ruling.outcome = POINT_AGREES;
  j->steepest = 0;
  bool any = false;
  for (int i = 0; i < p->claim_count; i++) {
    double sum = 0;
    for (int64_t k = 0; k < claim_size(p, i); k++)
      sum += isfinite(j->limit[i][k].f) ? fabs(j->limit[i][k].f) : 0;
    j->size[i] = fmax(j->usual[i], sum / (double)claim_size(p, i));
    for (int64_t k = 0; k < claim_size(p, i); k++) {
      double x = j->emitted[i][k].f = j->base.own[i][k].f / p->claims[i].multiple;
      j->steepest = fmax(j->steepest, fabs(j->limit[i][k].f));
      any |= j->suspect[i][k] = !p->claims[i].opaque_line && !is_close(j, i, x, j->limit[i][k].f);
    }
  }
  j->is_smooth = is_continuous(j) && !j->base.own[p->claim_count]->i;
  return any;
}

/* Clears each suspect whose reference is another on this side. Returns whether any is left. */
static bool look_aside(smooth_judge *j, int side, double towards) {
  const problem *p = j->base.p;
  move_aside(j, side, towards);
  if (!run_beside(j)) return false;
  j->is_smooth &= is_continuous(j);
  bool any = false;
  for (int i = 0; i < p->claim_count; i++) {
    const cell *reference = reference_beside(j, i);
    for (int64_t k = 0; k < claim_size(p, i); k++) {
      double limit = j->limit[i][k].f;
      bool same = isfinite(limit) && fabs(reference[k].f - limit) <= SMOOTH_SHARE * size_at(j, i, limit);
      j->is_smooth &= same;
      any |= j->suspect[i][k] &= same;
    }
  }
  return any;
}

/* One of many that tie for a maximum seldom wins by chance, so the suspects are also made to. */
static bool look_around(smooth_judge *j) {
  return look_aside(j, 1, 0) && look_aside(j, 2, 1) && look_aside(j, 3, -1);
}

static bool is_still_suspect(smooth_judge *j, place x) {
  return find_suspects(j) && j->suspect[x.claim][x.element] && look_aside(j, 1, 0) &&
         j->suspect[x.claim][x.element];
}

/* Some arguments; or with only one, some of its elements. */
typedef struct {
  int first, end;
  int64_t from, to;
} stretch;

/* Returns whether that changed anything. */
static bool copy_stretch(const smooth_judge *j, stretch s, point from) {
  bool changed = false;
  for (int i = s.first; i < s.end; i++)
    for (int64_t k = s.from; k < MIN(s.to, argument_at(j->base.p, i)->count) && from[i]; k++) {
      changed |= j->at[i][k].i != from[i][k].i;
      j->at[i][k] = from[i][k];
    }
  return changed;
}

static void add_halves(const smooth_judge *j, stretch s, GArray *queue) {
  int middle = (s.first + s.end) / 2;
  int64_t to = MIN(s.to, argument_at(j->base.p, s.first)->count), half = (s.from + to) / 2;
  if (middle > s.first)
    g_array_append_vals(queue, (stretch[]){{s.first, middle, 0, s.to}, {middle, s.end, 0, s.to}}, 2);
  else if (half > s.from)
    g_array_append_vals(queue, (stretch[]){{s.first, s.end, s.from, half}, {s.first, s.end, half, to}}, 2);
}

/* Gives back their plain values to ever smaller stretches, where the suspect stays one. True once there is no
 * kink left. */
static bool isolate(smooth_judge *j, const visit *v, place x) {
  g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(stretch));
  add_halves(j, (stretch){0, argument_count(j->base.p), 0, G_MAXINT64}, queue);
  for (guint next = 0, tries = 0; next < queue->len && (int)tries < j->base.p->effort.isolating_tries;
       next++) {
    stretch s = g_array_index(queue, stretch, next);
    if (!copy_stretch(j, s, v->plain)) continue;
    tries++;
    if (!is_still_suspect(j, x)) {
      copy_stretch(j, s, v->at);
      add_halves(j, s, queue);
    } else if (j->is_smooth && look_around(j) && j->is_smooth) {
      return true;
    }
  }
  return false;
}

/* Both one-sided slopes along the element are the limit, and not what is claimed. */
static bool slopes_agree(const smooth_judge *j, place x, double unit) {
  const claim *c = &j->base.p->claims[x.claim];
  double limit = j->limit[x.claim][x.element].f, emitted = j->emitted[x.claim][x.element].f;
  double size = size_at(j, x.claim, limit);
  for (int sign = -1; sign <= 1; sign += 2) {
    estimate e =
        numeric_one_sided(j->base.ruling.oracle, &(heading){nullptr, c->index, x.element, sign * unit});
    double slope = e.value / (sign * unit), radius = e.radius / unit;
    if (e.verdict != SLOPE_CONFIRMED || !(fabs(slope - limit) <= j->precision * size) ||
        fabs(emitted - slope) <= CLEAR * radius || radius > TAME_BAR * size)
      return false;
  }
  return true;
}

static bool differences_agree(const smooth_judge *j, place x) {
  const cell *input = j->at[j->base.p->claims[x.claim].index];
  bool agree = slopes_agree(j, x, cells_typical_size(input, claim_size(j->base.p, x.claim)));
  for (size_t i = 0; j->is_nearest && i < G_N_ELEMENTS(UNITS_WITHIN_GUARDS); i++)
    agree = agree || slopes_agree(j, x, UNITS_WITHIN_GUARDS[i]);
  return agree;
}

/* Each distance has a blind spot. The nearest may be lost in a sum, and so miss a kink. The other may leap
 * over a guard, within which the function is another, and the claim right. */
static bool holds_at_other_distance(smooth_judge *j, place x) {
  j->is_nearest = !j->is_nearest;
  move_aside(j, 0, 0);
  bool holds = run_beside(j);
  double there = holds ? reference_beside(j, x.claim)[x.element].f : NAN;
  if (j->is_nearest) holds &= !is_close(j, x.claim, j->emitted[x.claim][x.element].f, there);
  bool is_guarded =
      fabs(j->limit[x.claim][x.element].f) > GUARDED_STEEPNESS * (fabs(there) + j->usual[x.claim]);
  for (int side = 0; !j->is_nearest && !is_guarded && side < j->base.p->effort.sides && holds; side++)
    holds = look_aside(j, side, side == 2 ? 1 : side == 3 ? -1 : 0) && j->is_smooth;
  j->is_nearest = !j->is_nearest;
  return holds;
}

/* The suspect of this claim that is furthest off; its element is negative if there is none. */
static place worst_of(const smooth_judge *j, int i, int64_t *count) {
  place worst = {i, -1};
  double furthest = 0;
  for (int64_t k = 0; k < claim_size(j->base.p, i); k++) {
    double distance = fabs(j->emitted[i][k].f - j->limit[i][k].f);
    *count += j->suspect[i][k];
    if (!j->suspect[i][k] || isnan(furthest) || distance <= furthest) continue;
    furthest = distance;
    worst.element = k;
  }
  return worst;
}

static bool is_certain(smooth_judge *j, place x) {
  for (int side = 4; side < j->base.p->effort.sides && j->is_smooth; side++) look_aside(j, side, 0);
  return j->is_smooth && !*j->error && j->suspect[x.claim][x.element] && differences_agree(j, x) &&
         holds_at_other_distance(j, x);
}

static void convict(smooth_judge *j) {
  const problem *p = j->base.p;
  for (int i = 0; i < p->claim_count; i++) {
    int64_t count = 0, k = worst_of(j, i, &count).element;
    if (k < 0) continue;
    double emitted = j->emitted[i][k].f, limit = j->limit[i][k].f, largest = 0;
    for (int64_t e = 0; e < claim_size(p, i); e++) largest = fmax(largest, fabs(j->limit[i][e].f));
    judge_convict(&j->base, i, (reason){isfinite(emitted) ? REASON_WRONG_WHERE_SMOOTH : REASON_NOT_FINITE});
    claim_ruling *r = &j->base.ruling.claims[i];
    r->error = fabs(emitted - limit) / fmax(largest, j->size[i]);
    r->worst = (mismatch){dims_coordinates(shape_of(p->g, p->claims[i].input), k), emitted, limit,
                          j->precision * (fabs(limit) + j->size[i]), count};
  }
  j->base.ruling.at = (point)j->at;
}

static bool pursue_suspects(smooth_judge *j, const visit *v) {
  place suspects[MOST_SUSPECTS];
  int count = 0;
  for (int i = 0; i < j->base.p->claim_count && count < MOST_SUSPECTS; i++) {
    suspects[count] = worst_of(j, i, &(int64_t){});
    count += suspects[count].element >= 0;
  }
  bool was_smooth = j->is_smooth;
  for (int n = 0; n < count && (was_smooth || v->plain); n++) {
    if ((was_smooth || isolate(j, v, suspects[n])) && is_certain(j, suspects[n])) return true;
    copy_stretch(j, (stretch){0, argument_count(j->base.p), 0, G_MAXINT64}, v->at);
  }
  return false;
}

static value without_rounding(graph *g, const node *n, values operands, void *moves) {
  value plain = ((const bool *)moves)[n->id] ? behind_rounding(g, n, operands) : NO_VALUE;
  return plain ? plain : n->in.n ? graph_copy_node(g, n, operands) : n->id;
}

/* A step this small would be rounded away before it reached a floor, and so hide its jump. */
static plan *plan_beside(const problem *p, GError **error) {
  values wanted = NO_VALUES, inputs = NO_VALUES;
  for (int i = 0; i < p->claim_count; i++) {
    values_push(p->g, &wanted, p->claims[i].reference);
    values_push(p->g, &inputs, p->claims[i].input);
  }
  g_autofree bool *moves = graph_dependents(p->g, inputs);
  g_autofree value *map = g_new0(value, p->g->size);
  return plan_new(
      p->g,
      graph_transform(p->g, p->g, values_append(p->g, p->outputs, wanted), map, without_rounding, moves),
      error);
}

/* A claim that is the limit from some side, however near, is never suspect. */
static const ruling *rule_where_smooth(judge *base, const visit *v, GError **error) {
  smooth_judge *j = (smooth_judge *)base;
  const problem *p = base->p;
  if (!j->beside) j->beside = plan_beside(p, error);
  if (!j->beside) return nullptr;
  j->error = error;
  j->seed = v->seed;
  copy_stretch(j, (stretch){0, argument_count(p), 0, G_MAXINT64}, v->at);
  judge_rule(base, POINT_OUTSIDE, (reason){REASON_FORWARD_NOT_FINITE});
  j->is_nearest = true;
  if (!find_suspects(j)) return &base->ruling;
  bool is_wrong = look_around(j) && pursue_suspects(j, v);
  /* So near, the reference may have lost all its digits, or the step may be lost in a sum. */
  j->is_nearest = false;
  is_wrong = is_wrong || (find_suspects(j) && look_around(j) && pursue_suspects(j, v));
  if (is_wrong) convict(j);
  return judge_rule_by_claims(base);
}

/* Whether the forward compares a NaN. What it then returns is an accident, and it is seldom continuous there:
 * 0 / 0 is anything along some curve, which random sides miss. */
static value orders_a_nan(const problem *p) {
  graph *g = p->g;
  value any = op_splat(g, (tensor_type){.element = I1}, 0);
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(g, v);
    if (!p->forward[v] || n->op != OP_COMPARE || ((const compare_attr *)n->attr)->is < LT) continue;
    for (int k = 0; k < 2 && is_float(g, n->in.at[k]); k++)
      any = op_binary(g, OP_OR, any, op_reduce_all(g, OP_OR, op_compare(g, NE, n->in.at[k], n->in.at[k])));
  }
  return any;
}

static void clear(judge *base) { plan_free(((smooth_judge *)base)->beside); }

judge *smooth_judge_new(const sampler *points, const double *usual) {
  const problem *p = points->p;
  smooth_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_where_smooth, .clear = clear});
  arena *memory = j->base.memory;
  *j = (smooth_judge){j->base, points, usual, special_precision(p),
                      .at = point_copy(p, (point)points->at, memory)};
  j->moved = arena_copy(memory, j->at, sizeof(cell *) * (size_t)argument_count(p));
  j->emitted = arena_array(memory, cell *, p->claim_count);
  j->limit = arena_array(memory, cell *, p->claim_count);
  j->suspect = arena_array(memory, bool *, p->claim_count);
  j->size = arena_array(memory, double, p->claim_count);
  for (int i = 0; i < p->claim_count; i++) {
    j->moved[p->claims[i].index] = arena_array(memory, cell, claim_size(p, i));
    j->emitted[i] = arena_array(memory, cell, claim_size(p, i));
    j->limit[i] = arena_array(memory, cell, claim_size(p, i));
    j->suspect[i] = arena_array(memory, bool, claim_size(p, i));
  }
  judge_watch(&j->base, values_append(p->g, problem_claimed(p), VALUES(orders_a_nan(p))));
  return &j->base;
}
