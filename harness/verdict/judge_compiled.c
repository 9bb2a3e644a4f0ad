#include "harness/verdict/judge_compiled.h"

#include "support/mix.h"

#include <math.h>

/* An input gets as many single-element probes as this many elements read and written buy. If those are not
 * all of its elements, blocks cover the rest. */
constexpr double WORK_FOR_SINGLES = 3e5;
enum { LEAST_SINGLES = 12, BLOCKS = 4, TIE_PROBES = 4 };
/* Where the gradient is within this many tolerances of zero, a relative error would only show the noise. */
constexpr double REPORTED_FROM = 100;

typedef struct {
  probe probe;
  bool confirmed; /* at some point */
} question;

/* Of one claim. The single elements come first. */
typedef struct {
  question *questions;
  int64_t singles, count;
  int window;
} inquiry;

typedef struct {
  judge base;
  snapshot snapshot;
  inquiry inquiries[VJPCHECK_MAX_TENSORS];
} compiled_judge;

static bool is_single(const probe *p) { return p->end - p->first == 1; }

static inquiry plan_questions(const problem *p, int input, arena *memory) {
  int64_t count = argument_at(p, input)->count;
  int64_t singles = MIN(count, MAX(LEAST_SINGLES, (int64_t)WORK_FOR_SINGLES / MAX(p->compiled->elements, 1)));
  inquiry q = {arena_array(memory, question, singles + BLOCKS), singles};
  /* One from each of equal stretches; and the ends, where loops go wrong. */
  for (int64_t k = 0; k < singles; k++) {
    int64_t from = k * count / singles, width = (k + 1) * count / singles - from;
    int64_t drawn = from + (int64_t)(mix(p->options.seed, (uint64_t)k) % (uint64_t)width);
    int64_t element = k == 0 ? 0 : k == singles - 1 ? count - 1 : drawn;
    q.questions[q.count++].probe = (probe){input, element, element + 1};
  }
  for (int k = 0; singles < count && k < BLOCKS; k++)
    q.questions[q.count++].probe = (probe){input, k * count / BLOCKS, (k + 1) * count / BLOCKS};
  return q;
}

/* Halves a refuted block for as long as one half is refuted too. */
static void convict(compiled_judge *j, int i, probe p, measurement m) {
  compiled *c = j->base.p->compiled;
  for (int side = 0; side < 2 && !is_single(&p) && !p.ties; side++) {
    int64_t middle = (p.first + p.end) / 2;
    probe half = {p.input, side ? middle : p.first, side ? p.end : middle};
    measurement found = probe_kernel(c, &j->snapshot, &half, &j->inquiries[i].window);
    if (found.verdict != SLOPE_REFUTED) continue;
    convict(j, i, half, found);
    return;
  }
  reason looks = {!isfinite(m.claimed) ? REASON_NOT_FINITE
                  : p.ties             ? REASON_WRONG_IN_TIES
                                       : REASON_WRONG_IN_BLOCK};
  j->base.ruling.claims[i] = (claim_ruling){
      SHOWS_WRONG, fabs(m.claimed - m.measured) / fmax(j->snapshot.largest[p.input], fabs(m.measured)),
      .worst = {dims_coordinates(&c->inputs[p.input].type.shape, p.first), m.claimed, m.measured, m.tolerance,
                1},
      .looks_like = isfinite(m.claimed) && is_single(&p) ? nullptr : reason_copy(j->base.memory, &looks)};
}

static bool ask(compiled_judge *j, int i, probe p) {
  claim_ruling *r = &j->base.ruling.claims[i];
  if (r->shows == SHOWS_WRONG || j->base.p->compiled->offence) return false;
  measurement m = probe_kernel(j->base.p->compiled, &j->snapshot, &p, &j->inquiries[i].window);
  if (m.verdict == SLOPE_REFUTED) convict(j, i, p, m);
  if (m.verdict != SLOPE_CONFIRMED) return false;
  if (r->shows != SHOWS_RIGHT) r->shows = fabs(m.claimed) <= m.tolerance ? SHOWS_ZERO : SHOWS_RIGHT;
  if (fabs(m.claimed) > REPORTED_FROM * m.tolerance)
    r->error = fmax(r->error, fabs(m.claimed - m.measured) / j->snapshot.largest[p.input]);
  return true;
}

/* What sampling could miss: the first entry that is not finite, and groups of tied elements. */
static void ask_about_oddities(compiled_judge *j, int i) {
  int input = j->base.p->claims[i].index;
  const buffer *x = &j->base.p->compiled->inputs[input];
  int64_t odd = 0;
  while (odd < x->count && isfinite(j->snapshot.gradients[input][odd])) odd++;
  if (odd < x->count) ask(j, i, (probe){input, odd, odd + 1});
  for (int64_t first = 0, asked = 0; first < MIN(x->count, 4 * TIE_PROBES) && asked < TIE_PROBES; first++) {
    int64_t other = 0;
    while (other < x->count && (other == first || buffer_get(x, other) != buffer_get(x, first))) other++;
    if (other < first || other == x->count) continue;
    ask(j, i, (probe){input, first, x->count, true});
    asked++;
  }
}

static void rule_on_claim(compiled_judge *j, int i, bool thorough) {
  const inquiry *q = &j->inquiries[i];
  const claim *c = &j->base.p->claims[i];
  const question *open = nullptr;
  for (question *next = q->questions; next < q->questions + q->count; next++) {
    if (thorough || (!next->confirmed && is_single(&next->probe))) next->confirmed |= ask(j, i, next->probe);
    if (!open && !next->confirmed) open = next;
  }
  ask_about_oddities(j, i);
  claim_ruling *r = &j->base.ruling.claims[i];
  reason sampled = {REASON_SAMPLED, c->name, .numbers = {(double)q->singles},
                    .because = open ? &(reason){REASON_BLURRED} : nullptr};
  if (q->singles < q->count) r->caveat = reason_copy(j->base.memory, &sampled);
  if (!open || !is_single(&open->probe)) return;
  dims at = dims_coordinates(shape_of(j->base.p->g, c->input), open->probe.first);
  r->unconfirmed = reason_copy(j->base.memory, &(reason){REASON_HIDDEN, c->name, .at = at});
}

static const ruling *rule_by_differences(judge *base, const visit *v, GError **error) {
  compiled_judge *j = (compiled_judge *)base;
  compiled *c = base->p->compiled;
  bool finite = snapshot_take(&j->snapshot, c, v->at);
  for (int i = 0; finite && i < base->p->claim_count; i++) rule_on_claim(j, i, v->thorough);
  if (c->offence) return judge_rule(base, POINT_BROKEN, *c->offence);
  return finite ? judge_rule_by_claims(base)
                : judge_rule(base, POINT_OUTSIDE, (reason){REASON_FORWARD_NOT_FINITE});
}

judge *compiled_judge_new(const problem *p) {
  compiled_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_by_differences});
  j->snapshot = snapshot_new(p->compiled, j->base.memory);
  for (int i = 0; i < p->claim_count; i++)
    j->inquiries[i] = plan_questions(p, p->claims[i].index, j->base.memory);
  return &j->base;
}
