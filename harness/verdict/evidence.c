#include "harness/verdict/evidence.h"

#include "kernels/ops/kernel.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_INPUTS = 4 };

static int by_argument(const void *left, const void *right) {
  return ((const gradient_result *)left)->index - ((const gradient_result *)right)->index;
}

gradient_result *gradient_of(const case_result *result, const claim *c) {
  return bsearch(&(gradient_result){.index = c->index}, result->gradients, (size_t)result->gradient_count,
                 sizeof(gradient_result), by_argument);
}

static void report_problem(const problem *p, case_result *result) {
  result->gradient_count = p->claim_count;
  result->gradients = arena_array(result->memory, gradient_result, p->claim_count);
  for (int i = 0; i < p->claim_count; i++)
    result->gradients[i] = (gradient_result){arena_string(result->memory, p->claims[i].name),
                                             p->claims[i].index, .elements = claim_size(p, i), .depth = i};
  qsort(result->gradients, (size_t)p->claim_count, sizeof(gradient_result), by_argument);
  for (const GSList *note = p->notes; note; note = note->next) case_note(result, "%s", (char *)note->data);
  result->planned_points = p->effort.points;
}

evidence *evidence_new(sampler *points, case_result *result) {
  const problem *p = points->p;
  scope seen = p->effort.starts ? (scope){coverage_new(points->roles), power_new()} : (scope){};
  report_problem(p, result);
  evidence *e = arena_array(points->memory, evidence, 1);
  *e = (evidence){p, points, result, seen, judge_new(points, seen)};
  e->failures = arena_array(points->memory, failure, 2 * p->claim_count + 1);
  e->tallies = arena_array(points->memory, tally, argument_count(p));
  e->usual = arena_array(points->memory, double, p->claim_count);
  return e;
}

void evidence_free(evidence *e) {
  if (!e) return;
  judge_free(e->judge);
  coverage_free(e->seen.branches);
  power_free(e->seen.power);
  g_clear_error(&e->error);
}

/* The input's own value there, and then that of each other argument of its shape, or of none. */
static void record_inputs(const evidence *e, const claim *c, point at, gradient_result *g) {
  const dims *shape = shape_of(e->p->g, c->input);
  int64_t k = dims_position(shape, &g->worst.element);
  g->inputs = arena_array(e->result->memory, named_number, MOST_INPUTS);
  for (int n = 0; n < argument_count(e->p) && g->input_count < MOST_INPUTS; n++) {
    int i = (c->index + n) % argument_count(e->p);
    const node *x = argument_at(e->p, i);
    bool is_read = e->p->compiled || in_forward(e->p, x->id) || !e->p->names[i];
    if (!at[i] || (x->count != 1 && !dims_equal(shape, &x->type.shape)) ||
        (n > 0 && (!is_read || e->points->roles[i].kind == ROLE_WEIGHT)))
      continue;
    const char *name = e->p->names[i] ? e->p->names[i] : "the cotangent";
    g->inputs[g->input_count++] = (named_number){arena_string(e->result->memory, name),
                                                 cell_to_real(x->type.element, at[i][k % x->count])};
  }
}

static void fail_gradient(evidence *e, const claim *c, const claim_ruling *found, point at) {
  gradient_result *g = gradient_of(e->result, c);
  if (g->verdict == VERDICT_FAIL) return;
  g->verdict = VERDICT_FAIL;
  g->error = found->error;
  g->worst = found->worst;
  g->looks_like = reason_copy(e->result->memory, found->looks_like);
  if (g->worst.count) record_inputs(e, c, at, g);
}

void evidence_add_failure(evidence *e, point_kind kind, const visit *v, const ruling *r) {
  if (r->outcome != POINT_BROKEN && r->outcome != POINT_DIFFERS) return;
  case_conclude(e->result, VERDICT_FAIL, r->outcome == POINT_BROKEN ? &r->why : nullptr);
  /* The plain point does not outlive its visit. */
  failure f = {{v->at, v->seed, v->thorough}, kind};
  bool is_news = r->outcome == POINT_BROKEN;
  for (int i = 0; i < r->p->claim_count; i++) {
    if (r->claims[i].shows != SHOWS_WRONG) continue;
    f.wrong++;
    is_news |= gradient_of(e->result, &r->p->claims[i])->verdict != VERDICT_FAIL;
    fail_gradient(e, &r->p->claims[i], &r->claims[i], r->at);
  }
  e->failing_points++;
  e->is_settled = r->outcome == POINT_BROKEN || f.wrong == e->p->claim_count ||
                  e->failing_points >= e->p->effort.failing_points;
  if (!is_news && f.wrong <= e->most_wrong) return;
  if (!e->is_settled || kind != AT_ORDINARY || e->p->compiled)
    f.where.at = (point)point_copy(e->p, r->at, e->points->memory);
  e->failures[e->failure_count++] = f;
  e->most_wrong = MAX(e->most_wrong, f.wrong);
  e->fresh = r;
}

static void add_claim(evidence *e, const ruling *r, int i) {
  const claim *c = &r->p->claims[i];
  const claim_ruling *found = &r->claims[i];
  tally *t = &e->tallies[c->index];
  t->shown[found->shows]++;
  e->was_swamped |= found->shows == SHOWS_SWAMPED || found->shows == SHOWS_BLURRED;
  t->dead = found->dead;
  t->unconfirmed = found->unconfirmed;
  t->caveat = found->caveat;
  if (e->result->points == 0) e->usual[i] = found->size;
  if (found->shows != SHOWS_RIGHT) return;
  gradient_result *g = gradient_of(e->result, c);
  if (g->verdict != VERDICT_FAIL) g->error = MAX(g->error, found->error);
}

void evidence_add(evidence *e, const visit *v, const ruling *r) {
  evidence_add_failure(e, AT_ORDINARY, v, r);
  if (r->outcome == POINT_AGREES || r->outcome == POINT_DIFFERS) {
    e->was_swamped = false;
    for (int i = 0; i < r->p->claim_count; i++) add_claim(e, r, i);
    e->result->points++;
    return;
  }
  if (r->outcome == POINT_DISPUTED)
    case_conclude(e->result, VERDICT_INCONCLUSIVE, &(reason){REASON_DISPUTED, .because = &r->why});
  if (r->outcome == POINT_RANDOM) case_conclude(e->result, VERDICT_INCONCLUSIVE, &r->why);
  e->is_settled |= r->outcome == POINT_DISPUTED || r->outcome == POINT_RANDOM;
  e->tied_points += r->outcome == POINT_TIED;
  if (r->outcome == POINT_DOUBTFUL && !e->doubt) e->doubt = reason_copy(e->points->memory, &r->why);
  if (!e->obstacle) e->obstacle = reason_copy(e->points->memory, &r->why);
  if (r->why.words) case_note(e->result, "a point was left out: %s", r->why.words);
}

/* Agreeing at a few points says little if the tolerance was useless at most: a fault may vanish at small
 * scales. */
static bool is_swamped(const tally *t) {
  const int *n = t->shown;
  return n[SHOWS_RIGHT] ? n[SHOWS_SWAMPED] + n[SHOWS_BLURRED] > n[SHOWS_RIGHT] + n[SHOWS_ZERO]
                        : n[SHOWS_SWAMPED] || n[SHOWS_BLURRED] > n[SHOWS_ZERO];
}

bool evidence_has_dead(const evidence *e) {
  bool dead = false;
  for (int i = 0; e->seen.branches && i < argument_count(e->p); i++)
    dead |= e->tallies[i].dead && !e->tallies[i].shown[SHOWS_RIGHT];
  return dead;
}

bool evidence_is_thin(const evidence *e) {
  bool thin = e->result->points == 0 || e->doubt;
  for (const tally *t = e->tallies; t < e->tallies + argument_count(e->p); t++)
    thin |= is_swamped(t) || t->unconfirmed;
  return thin;
}

/* Of an argument that `v` depends on, and that the user has restricted; or null. */
static const role *restriction_of(const evidence *e, value v) {
  g_autofree bool *read = graph_cone(e->p->g, VALUES(v));
  for (int i = 0; i < argument_count(e->p); i++)
    if (e->points->roles[i].restricted && read[argument_at(e->p, i)->id]) return &e->points->roles[i];
  return nullptr;
}

/* A gradient that is zero everywhere is no reason to withhold a pass. One that is only zero where the points
 * happened to lie has not been checked at all. */
static reason why_silent(const evidence *e, const claim *c, const tally *t) {
  const problem *p = e->p;
  if (!e->seen.branches || t->shown[SHOWS_RIGHT] || !count_of(p->g, c->input) ||
      node_at(p->g, c->reference)->op == OP_CONSTANT)
    return (reason){REASON_NONE};
  const role *restriction = restriction_of(e, c->reference);
  /* With free inputs, what steering has left shut cannot be opened. */
  if (!t->dead || !restriction) return (reason){REASON_NONE};
  const branch *flat = coverage_gate(e->seen.branches, c->input, true),
               *shut = coverage_gate(e->seen.branches, c->input, false);
  if (flat) return (reason){REASON_SATURATED, c->name, op_table(flat->at->op)->name, {flat->at->from.line}};
  if (shut) return (reason){REASON_DEAD, c->name, .numbers = {shut->at->from.line}};
  return (reason){REASON_ZERO_AS_GIVEN, c->name, restriction->kind == ROLE_GIVEN ? "--input" : "--range"};
}

/* Returns why the gradient cannot pass, if it has not failed and cannot. */
static reason conclude_claim(evidence *e, const claim *c) {
  gradient_result *g = gradient_of(e->result, c);
  const tally *t = &e->tallies[c->index];
  if (g->verdict == VERDICT_FAIL) return (reason){REASON_NONE};
  g_autofree char *caveat = reason_words(t->caveat);
  if (caveat) case_note(e->result, "%s", caveat);
  reason why = c->opaque_line ? (reason){REASON_OPAQUE, c->name, .numbers = {c->opaque_line}}
               : e->result->points == 0
                   ? (reason){e->p->compiled ? REASON_NO_RANGE : REASON_NO_POINT, .because = e->obstacle}
               : t->unconfirmed ? *t->unconfirmed
               : is_swamped(t)  ? (reason){REASON_SWAMPED, c->name}
                                : why_silent(e, c, t);
  g->zero = !why.kind && !t->shown[SHOWS_RIGHT];
  g->verdict = why.kind ? VERDICT_INCONCLUSIVE : VERDICT_PASS;
  if (why.kind) g->error = NAN;
  return why;
}

/* Why it cannot pass although nothing has failed. `weak` is that of its first gradient that has one. */
static reason why_inconclusive(const evidence *e, reason weak) {
  const problem *p = e->p;
  if (e->result->points == 0) return weak;
  if (e->doubt) return (reason){REASON_DOUBT, .because = e->doubt};
  if (e->tied_points > e->result->points && !p->is_bridge) return (reason){REASON_MOSTLY_TIED};
  if (weak.kind) return weak;
  return p->reservation ? *p->reservation : weak;
}

void evidence_conclude(evidence *e) {
  case_result *result = e->result;
  reason weak = {REASON_NONE};
  for (const claim *c = e->p->claims; c < e->p->claims + e->p->claim_count; c++) {
    reason why = conclude_claim(e, c);
    if (!weak.kind) weak = why;
    if (gradient_of(result, c)->verdict == VERDICT_FAIL) case_conclude(result, VERDICT_FAIL, nullptr);
  }
  if (result->verdict != VERDICT_PASS) return;
  reason why = why_inconclusive(e, weak);
  if (why.kind) case_conclude(result, VERDICT_INCONCLUSIVE, &why);
  if (e->seen.power && result->points) conclude_power(e);
}
