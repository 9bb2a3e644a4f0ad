#include "harness/verdict/judge.h"

#include <math.h>
#include <string.h>

void *judge_alloc(size_t size, judge base) {
  base.memory = arena_new();
  base.ruling = (ruling){.p = base.p, .claims = arena_array(base.memory, claim_ruling, base.p->claim_count)};
  base.kernel = base.p->compiled ? caller_new(base.p, base.memory) : nullptr;
  return memcpy(arena_zeroed(base.memory, size), &base, sizeof base);
}

void judge_free(judge *j) {
  if (!j) return;
  if (j->clear) j->clear(j);
  plan_free(j->plan);
  numeric_free(j->ruling.oracle);
  arena_free(j->memory);
}

void judge_watch(judge *j, values own) {
  graph *g = j->p->g;
  j->ruling.oracle = numeric_new(g, j->p->outputs, NUMERIC_BARS);
  values tape = numeric_decisions(j->ruling.oracle)->tape;
  j->wanted =
      values_append(g, values_append(g, tape, j->p->outputs), values_append(g, j->p->cotangents, own));
  j->data = arena_array(j->memory, const cell *, j->wanted.n);
  j->outputs = j->data + tape.n;
  j->own = j->data + j->wanted.n - own.n;
}

bool judge_move_to(judge *j, point at, GError **error) {
  values outputs = j->p->outputs;
  judge_rule(j, POINT_OUTSIDE, (reason){REASON_FORWARD_NOT_FINITE});
  if (!j->plan) j->plan = plan_new(j->p->g, j->wanted, error);
  if (!j->plan || !plan_run(j->plan, at, error)) return false;
  for (int i = 0; i < j->wanted.n; i++) j->data[i] = plan_output(j->plan, i);
  for (int i = 0; i < outputs.n; i++)
    if (!cells_are_finite(j->outputs[i], count_of(j->p->g, outputs.at[i]))) return false;
  return numeric_move_to(j->ruling.oracle, &(base_point){at, j->data, j->outputs, j->outputs + outputs.n},
                         error);
}

const ruling *judge_offence(judge *j, const compiled *c) {
  if (!c->offence) return nullptr;
  return judge_rule(j, c->offence->kind == REASON_RANDOM ? POINT_RANDOM : POINT_BROKEN, *c->offence);
}

const ruling *judge_call(judge *j, point at) {
  const compiled *c = j->p->compiled;
  caller_run(j->kernel, at);
  if (judge_offence(j, c)) return &j->ruling;
  return c->refusal ? judge_rule(j, POINT_OUTSIDE, (reason){REASON_REFUSED, .numbers = {c->refusal}})
                    : nullptr;
}

const ruling *judge_wrong_output(judge *j, const buffer *y, const mismatch *m) {
  if (!caller_repeats(j->kernel, REPEATS)) return judge_offence(j, j->p->compiled);
  return judge_rule(j, POINT_BROKEN,
                    (reason){REASON_WRONG_OUTPUT,
                             y->name,
                             nullptr,
                             {m->emitted, m->reference, m->tolerance, (double)m->count},
                             m->element});
}

bool judge_move_with_claims(judge *j, point at, GError **error) {
  if (!judge_move_to(j, at, error)) return false;
  if (!j->kernel) return true;
  for (int i = 0; i < j->p->claim_count; i++) j->own[i] = j->kernel->got.gradients[j->p->claims[i].index];
  return !judge_call(j, at) && j->kernel->has_run;
}

const ruling *judge_point(judge *j, const visit *v, GError **error) {
  visit fitted = *v;
  if (j->kernel) {
    caller_fit(j->kernel, &fitted.at, &fitted.plain);
    v = &fitted;
  }
  memset(j->ruling.claims, 0, sizeof(claim_ruling) * (size_t)j->p->claim_count);
  j->ruling.at = v->at;
  GError *failure = nullptr;
  const ruling *r = j->rule(j, v, &failure);
  if (!failure && j->ruling.oracle) numeric_is_sound(j->ruling.oracle, &failure);
  if (failure) g_propagate_error(error, failure);
  return failure ? nullptr : r;
}

const ruling *judge_rule(judge *j, point_outcome outcome, reason why) {
  j->ruling.outcome = outcome;
  j->ruling.why = why;
  return &j->ruling;
}

const ruling *judge_rule_by_claims(judge *j) {
  j->ruling.outcome = POINT_AGREES;
  for (int i = 0; i < j->p->claim_count; i++)
    if (j->ruling.claims[i].shows == SHOWS_WRONG) j->ruling.outcome = POINT_DIFFERS;
  return &j->ruling;
}

void judge_convict(judge *j, int i, reason looks_like) {
  j->ruling.claims[i] = (claim_ruling){SHOWS_WRONG, NAN, .looks_like = reason_copy(j->memory, &looks_like)};
}

values scope_watch(scope seen, const problem *p, int *branch_count) {
  values watched = seen.branches ? coverage_watch(seen.branches, p) : NO_VALUES;
  *branch_count = watched.n;
  return seen.power ? values_append(p->g, watched, power_watch(seen.power, p)) : watched;
}

/* A side is only shown where every gradient could have shown a fault on it. */
void scope_add(scope seen, const ruling *r, point watched, int branch_count) {
  g_autofree double *precisions = g_new(double, r->p->claim_count);
  bool is_clear = true;
  for (int i = 0; i < r->p->claim_count; i++) {
    showing shows = r->claims[i].shows;
    is_clear &= shows != SHOWS_SWAMPED && shows != SHOWS_BLURRED;
    precisions[i] = shows == SHOWS_RIGHT                        ? r->comparisons[i].precision
                    : shows == SHOWS_ZERO && !r->claims[i].dead ? POWER_CANCELS
                                                                : INFINITY;
  }
  if (is_clear) coverage_add(seen.branches, watched);
  power_add(seen.power, watched + branch_count, precisions);
}

double special_precision(const problem *p) {
  double coarsest =
      fmax(coarsest_rounding(p->g, nullptr), p->compiled ? dtype_epsilon(p->compiled->coarsest) / 2 : 0);
  return MAX(SPECIAL_SHARE, SPECIAL_ROUNDINGS * coarsest) + p->options.rtol;
}

/* A loop whose count depends on the data makes another problem of each point. */
typedef struct {
  judge base;
  const role *roles;
  scope seen;
  problem *unrolled;
  judge *inner;
} loop_judge;

static void forget_unrolling(judge *base) {
  loop_judge *j = (loop_judge *)base;
  g_clear_pointer(&j->inner, judge_free);
  g_clear_pointer(&j->unrolled, problem_free);
}

static bool has_same_claims(const problem *p, const problem *other) {
  int shared = 0;
  for (int i = 0; i < p->claim_count; i++)
    for (int k = 0; k < other->claim_count; k++) shared += p->claims[i].index == other->claims[k].index;
  return shared == p->claim_count && shared == other->claim_count;
}

static const ruling *unroll_and_rule(judge *base, const visit *v, GError **error) {
  loop_judge *j = (loop_judge *)base;
  forget_unrolling(base);
  /* Once some point has been judged, a loop that runs away at another is a fact about that point. */
  g_autoptr(GError) runaway = nullptr;
  j->unrolled = problem_read(&base->p->files, &base->p->options, v->at, v->thorough ? error : &runaway);
  if (runaway)
    return judge_rule(base, POINT_UNUSABLE, (reason){.words = arena_string(base->memory, runaway->message)});
  if (!j->unrolled) return nullptr;
  if (!has_same_claims(base->p, j->unrolled))
    return judge_rule(base, POINT_UNUSABLE, (reason){REASON_LOOP_IDLES});
  j->inner = reference_judge_new(j->unrolled, j->roles, j->seen);
  return judge_point(j->inner, v, error);
}

static double worst_error(const ruling *r) {
  double worst = 0;
  for (int i = 0; r && r->outcome == POINT_DIFFERS && i < r->p->claim_count; i++)
    if (r->claims[i].shows == SHOWS_WRONG && !(r->claims[i].error <= worst)) worst = r->claims[i].error;
  return worst;
}

/* A loop that stops once its value has converged may stop before its slope has. That is a small part of one
 * stretch between two counts, whereas a fault is still there as far away as it takes to outweigh rounding. */
static const ruling *rule_unrolled(judge *base, const visit *v, GError **error) {
  const problem *p = base->p;
  const ruling *r = unroll_and_rule(base, v, error);
  double found = worst_error(r), distance = fmin(F32_FLOOR / found, FURTHEST_NEIGHBOUR);
  if (!(found > 0 && found < UNCONVERGED)) return r;
  g_autoptr(arena) memory = arena_new();
  visit beside = {(point)point_copy(p, v->at, memory), v->seed};
  for (int side = -1; side <= 1; side += 2) {
    for (const claim *c = p->claims; c < p->claims + p->claim_count; c++)
      for (int64_t k = 0; k < count_of(p->g, c->input); k++)
        ((cell *)beside.at[c->index])[k].f = v->at[c->index][k].f * (1 + side * distance);
    r = unroll_and_rule(base, &beside, error);
    if (r && worst_error(r) >= found / PERSISTING) return unroll_and_rule(base, v, error);
    if (!r) return nullptr;
  }
  return judge_rule(base, POINT_TIED, (reason){REASON_TIED});
}

judge *judge_new(const sampler *points, scope seen) {
  const problem *p = points->p;
  if (p->compiled)
    return is_black_box(p) ? black_box_judge_new(p, nullptr) : kernel_judge_new(p, points->roles, seen);
  if (!p->data_loop_line) return reference_judge_new(p, points->roles, seen);
  loop_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_unrolled, .clear = forget_unrolling});
  j->roles = points->roles;
  j->seen = seen;
  return &j->base;
}
