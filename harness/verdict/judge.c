#include "harness/verdict/judge.h"

#include <math.h>
#include <string.h>

void *judge_alloc(size_t size, judge base) {
  base.memory = arena_new();
  base.ruling = (ruling){.p = base.p, .claims = arena_array(base.memory, claim_ruling, base.p->claim_count)};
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

const ruling *judge_point(judge *j, const visit *v, GError **error) {
  memset(j->ruling.claims, 0, sizeof(claim_ruling) * (size_t)j->p->claim_count);
  GError *failure = NULL;
  const ruling *r = j->rule(j, v, &failure);
  if (!failure && j->ruling.oracle) numeric_is_sound(j->ruling.oracle, &failure);
  if (failure) g_propagate_error(error, failure);
  return failure ? NULL : r;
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

/* A loop whose count depends on the data makes another problem of each point. */
typedef struct {
  judge base;
  coverage *branches;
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

static const ruling *rule_unrolled(judge *base, const visit *v, GError **error) {
  loop_judge *j = (loop_judge *)base;
  forget_unrolling(base);
  /* Once some point has been judged, a loop that runs away at another is a fact about that point. */
  g_autoptr(GError) runaway = NULL;
  j->unrolled = problem_read(&base->p->files, &base->p->options, v->at, v->thorough ? error : &runaway);
  if (runaway)
    return judge_rule(base, POINT_UNUSABLE, (reason){.words = arena_string(base->memory, runaway->message)});
  if (!j->unrolled) return NULL;
  if (!has_same_claims(base->p, j->unrolled))
    return judge_rule(base, POINT_UNUSABLE, (reason){REASON_LOOP_IDLES});
  j->inner = reference_judge_new(j->unrolled, j->branches);
  return judge_point(j->inner, v, error);
}

judge *judge_new(const problem *p, coverage *branches) {
  if (p->compiled) return compiled_judge_new(p);
  if (!p->data_loop_line) return reference_judge_new(p, branches);
  loop_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_unrolled, .clear = forget_unrolling});
  j->branches = branches;
  return &j->base;
}
