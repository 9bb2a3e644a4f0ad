#include "harness/verdict/judge.h"

#include <math.h>
#include <string.h>

void *judge_alloc(size_t size, judge base) {
  base.memory = arena_new();
  base.ruling = (ruling){.p = base.p, .claims = arena_array(base.memory, claim_ruling, base.p->claim_count)};
  return memcpy(arena_zeroed(base.memory, size), &base, sizeof base);
}

void judge_free(judge *j) {
  if (j && j->clear) j->clear(j);
  if (j) arena_free(j->memory);
}

const ruling *judge_point(judge *j, const visit *v, GError **error) {
  memset(j->ruling.claims, 0, sizeof(claim_ruling) * (size_t)j->p->claim_count);
  GError *failure = NULL;
  const ruling *r = j->rule(j, v, &failure);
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
