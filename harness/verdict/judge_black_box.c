/* Probes go along directions through blocks of an input. A block is only split to find an element that is
 * wrong, or to get round a kink. */
#include "harness/verdict/black_box.h"

#include "support/mix.h"

#include <math.h>

/* In a block of this many, an error of a few times the allowance in one element shows. An input gets as many
 * blocks as this many elements read and written buy. If those are larger, a sample of single elements is
 * probed too. */
enum { BLOCK = 32, LEAST_BLOCKS = 4, SINGLES = 12, TIE_PROBES = 4 };
constexpr double WORK_FOR_BLOCKS = 1e6;
/* A direction may be square to an error by chance, so a block is confirmed by this many. */
enum { DIRECTIONS = 3, ALL_DIRECTIONS = (1 << DIRECTIONS) - 1 };
/* After so many elements that a point does not resolve, the rest wait for another. */
enum { MOST_UNRESOLVED = 4 };
/* Where the gradient is within this many tolerances of zero, a relative error would only show the noise. */
constexpr double REPORTED_FROM = 100;

/* Of one claim. */
typedef struct {
  int64_t blocks, singles;
  uint8_t *confirmed; /* by element: a bit for each direction */
  int unresolved;     /* at this one */
} inquiry;

typedef struct {
  judge base;
  black_box box;
  inquiry *inquiries;
  int visits; /* to ordinary points */
  bool has_begun, has_seen_a_number;
} black_box_judge;

static bool is_single(const probe *p) { return p->end - p->first == 1; }

static probe half_of(const probe *p, int side) {
  int64_t middle = (p->first + p->end) / 2;
  return (probe){p->input, side ? middle : p->first, side ? p->end : middle, .direction = p->direction};
}

/* Halves a block for as long as one half looks wrong. */
static probe narrow_down(black_box_judge *j, probe p) {
  for (int side = 0; side < 2 && !is_single(&p); side++) {
    probe half = half_of(&p, side);
    half.is_glance = true;
    if (probe_kernel(&j->box, &half).verdict == SLOPE_REFUTED) return narrow_down(j, half);
  }
  p.is_glance = false;
  return p;
}

static void convict(black_box_judge *j, int i, probe p, measurement m) {
  if (!is_single(&p) && !p.ties) {
    probe least = narrow_down(j, p);
    measurement found = probe_kernel(&j->box, &least);
    if (found.verdict == SLOPE_REFUTED) {
      p = least;
      m = found;
    }
  }
  /* At a special point only an element convicts; and at a kink, only where edges are asked for. */
  if (j->box.is_special && !is_single(&p) && !p.ties) return;
  if (j->box.is_exact && !j->base.p->options.edges && !black_box_is_smooth(&j->box)) return;
  reason looks = {!isfinite(m.claimed) ? REASON_NOT_FINITE
                  : p.ties             ? REASON_WRONG_IN_TIES
                                       : REASON_WRONG_IN_BLOCK};
  j->base.ruling.claims[i] = (claim_ruling){
      SHOWS_WRONG, fabs(m.claimed - m.measured) / fmax(j->box.scales[p.input].largest, fabs(m.measured)),
      .worst = {dims_coordinates(&argument_at(j->base.p, p.input)->type.shape, p.first), m.claimed,
                m.measured, m.tolerance, 1},
      .looks_like = isfinite(m.claimed) && is_single(&p) ? nullptr : reason_copy(j->base.memory, &looks)};
}

/* Steps in a narrow type are too long to confirm anything closely. They can still show a gross error. */
static bool is_coarse(const black_box_judge *j) {
  return j->box.differenced->grain != working_type(j->box.differenced->grain);
}

/* The first element that lacks one of these directions, or -1. */
static int64_t first_open(const inquiry *q, const probe *p, int directions) {
  int64_t k = p->first;
  while (k < p->end && (q->confirmed[k] & directions) == directions) k++;
  return k < p->end ? k : -1;
}

static void ask(black_box_judge *j, int i, probe p) {
  claim_ruling *r = &j->base.ruling.claims[i];
  inquiry *q = &j->inquiries[i];
  if (r->shows == SHOWS_WRONG || j->box.differenced->offence || j->base.p->compiled->offence) return;
  measurement m = probe_kernel(&j->box, &p);
  if (m.verdict == SLOPE_REFUTED) convict(j, i, p, m);
  bool splits =
      m.verdict != SLOPE_CONFIRMED && !p.ties && !is_single(&p) && p.end - p.first <= BLOCK && !is_coarse(j);
  q->unresolved += m.verdict != SLOPE_CONFIRMED && is_single(&p);
  for (int side = 0; side < 2 && splits && q->unresolved < MOST_UNRESOLVED; side++)
    ask(j, i, half_of(&p, side));
  if (m.verdict != SLOPE_CONFIRMED) return;
  for (int64_t k = p.first; k < p.end && !p.ties; k++)
    q->confirmed[k] |= is_single(&p) ? ALL_DIRECTIONS : 1 << p.direction;
  if (r->shows != SHOWS_RIGHT)
    r->shows = j->box.scales[p.input].largest <= m.tolerance ? SHOWS_ZERO : SHOWS_RIGHT;
  if (fabs(m.claimed) > REPORTED_FROM * m.tolerance)
    r->error = fmax(r->error, fabs(m.claimed - m.measured) / j->box.scales[p.input].largest);
}

/* What sampling could miss: the first entry that is not finite, and with edges, groups of tied elements. */
static void ask_about_oddities(black_box_judge *j, int i) {
  int input = j->base.p->claims[i].index;
  const cell *x = j->box.at[input];
  int64_t odd = 0, count = claim_size(j->base.p, i);
  while (odd < count && isfinite(j->base.kernel->got.gradients[input][odd].f)) odd++;
  if (odd < count) ask(j, i, (probe){input, odd, odd + 1});
  for (int64_t first = 0, asked = 0;
       j->base.p->options.edges && first < MIN(count, 4 * TIE_PROBES) && asked < TIE_PROBES; first++) {
    int64_t other = 0;
    while (other < count && (other == first || x[other].f != x[first].f)) other++;
    if (other < first || other == count) continue;
    ask(j, i, (probe){input, first, count, true});
    asked++;
  }
}

/* The blocks come first. The singles are one from each of equal stretches; and the ends, where loops go
 * wrong. */
static probe question(const black_box_judge *j, int i, int64_t n) {
  const inquiry *q = &j->inquiries[i];
  int input = j->base.p->claims[i].index;
  int64_t count = claim_size(j->base.p, i), k = n - q->blocks;
  if (k < 0) return (probe){input, n * count / q->blocks, (n + 1) * count / q->blocks};
  int64_t from = k * count / q->singles, width = (k + 1) * count / q->singles - from;
  int64_t element = k == 0 ? 0
                    : k == q->singles - 1
                        ? count - 1
                        : from + (int64_t)(mix(j->base.p->options.seed, (uint64_t)k) % (uint64_t)width);
  return (probe){input, element, element + 1};
}

/* A thorough point asks every question along one direction. Any other asks what is still open. */
static void ask_questions(black_box_judge *j, int i, bool thorough) {
  inquiry *q = &j->inquiries[i];
  if (is_coarse(j)) q->singles = MIN(SINGLES, claim_size(j->base.p, i));
  q->unresolved = 0;
  ask_about_oddities(j, i);
  for (int64_t n = 0; n < q->blocks + q->singles; n++)
    for (probe p = question(j, i, n); p.direction < DIRECTIONS; p.direction++) {
      bool is_open = p.end - p.first <= BLOCK && q->unresolved < MOST_UNRESOLVED && !is_coarse(j) &&
                     first_open(q, &p, 1 << p.direction) >= 0;
      if (thorough ? p.direction == j->visits % DIRECTIONS : is_open) ask(j, i, p);
    }
}

static void report_what_is_open(black_box_judge *j, int i) {
  const inquiry *q = &j->inquiries[i];
  const claim *c = &j->base.p->claims[i];
  int64_t hidden = -1;
  bool is_blurred = false;
  for (int64_t n = 0; n < q->blocks + q->singles; n++) {
    probe p = question(j, i, n);
    int64_t open = first_open(q, &p, ALL_DIRECTIONS);
    if (p.end - p.first <= BLOCK && hidden < 0) hidden = open;
    is_blurred |= open >= 0;
  }
  claim_ruling *r = &j->base.ruling.claims[i];
  r->size = j->box.scales[c->index].typical;
  if (!q->blocks) return;
  reason sampled = {REASON_SAMPLED, c->name, .numbers = {(double)q->singles},
                    .because = is_blurred ? &(reason){REASON_BLURRED} : nullptr};
  reason open = !j->has_seen_a_number ? (reason){REASON_ONLY_ZEROS}
                : is_coarse(j) ? (reason){REASON_COARSE, c->name, dtype_name(j->box.differenced->grain)}
                : hidden >= 0  ? (reason){REASON_HIDDEN, c->name,
                                          .at = dims_coordinates(shape_of(j->base.p->g, c->input), hidden)}
                               : (reason){REASON_NONE};
  if (open.kind) r->unconfirmed = reason_copy(j->base.memory, &open);
  if (q->singles && !open.kind) r->caveat = reason_copy(j->base.memory, &sampled);
}

/* The twin's own conditioning is unknown, so an output may lose as much as a gradient. */
static const ruling *objection_of_twin(black_box_judge *j) {
  const compiled *c = j->base.p->compiled;
  for (int i = 0; i < c->outputs.n && j->box.differenced != c && !j->box.is_special; i++) {
    const buffer *y = &c->outputs.at[i];
    if (!has_role(y, VJPCHECK_VARIABLE)) continue;
    comparison x = {.got = j->base.kernel->got.outputs[i], .want = j->box.base.outputs[i]};
    double share = black_box_allowance(&j->box);
    cell *bounds = j->box.moved.outputs[i];
    for (int64_t k = 0; k < y->count; k++) bounds[k].f = share * fabs(x.want[k].f);
    compare_within(&x, &(bounded){&y->type, bounds,
                                  .floor = share * fmax(cells_typical_size(x.want, y->count), TAIL_SHARE)});
    if (x.worst.count) return judge_wrong_output(&j->base, y, &x.worst);
  }
  return nullptr;
}

static bool has_a_number(const black_box *b) {
  const compiled *c = b->p->compiled;
  bool is_empty = true;
  for (int i = 0; i < c->outputs.n; i++) is_empty &= c->cotangents.at[i].count == 0;
  return is_empty || b->weight > 0;
}

static const ruling *rule_by_differences(judge *base, const visit *v, GError **error) {
  black_box_judge *j = (black_box_judge *)base;
  const compiled *c = base->p->compiled;
  if (judge_call(base, v->at)) return &base->ruling;
  j->box.is_exact = v->plain != nullptr;
  bool stands = base->kernel->has_run && black_box_move_to(&j->box, v->at);
  if (stands && objection_of_twin(j)) return &base->ruling;
  if (stands && !j->box.is_special && v->thorough && !j->has_begun) black_box_find_grain(&j->box, v->seed);
  j->has_begun |= stands && j->box.weight > 0;
  j->has_seen_a_number |= stands && has_a_number(&j->box);
  for (int i = 0; stands && i < base->p->claim_count; i++) {
    ask_questions(j, i, v->thorough);
    report_what_is_open(j, i);
  }
  j->visits += stands && !j->box.is_special;
  if (stands && judge_rule_by_claims(base)->outcome == POINT_DIFFERS && !c->offence) {
    compiled_load(base->kernel->c, v->at);
    caller_repeats(base->kernel, REPEATS);
  }
  if (judge_offence(base, c) || judge_offence(base, j->box.differenced)) return &base->ruling;
  return stands ? &base->ruling : judge_rule(base, POINT_OUTSIDE, (reason){REASON_FORWARD_NOT_FINITE});
}

static void explain(judge *base, int i) {
  black_box_explain(&((black_box_judge *)base)->box, base->p->claims[i].index, base->memory,
                    &base->ruling.comparisons[i]);
}

judge *black_box_judge_new(const problem *p, const double *usual) {
  black_box_judge *j =
      judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_by_differences, .explain = explain});
  arena *memory = j->base.memory;
  j->box = black_box_new(p, j->base.kernel, memory);
  j->box.is_special = usual != nullptr;
  j->base.ruling.comparisons = arena_array(memory, comparison, p->claim_count);
  j->inquiries = arena_array(memory, inquiry, p->claim_count);
  int64_t affordable =
      MAX(LEAST_BLOCKS, (int64_t)WORK_FOR_BLOCKS / MAX(p->compiled->elements, 1) / p->claim_count);
  for (int i = 0; i < p->claim_count; i++) {
    int64_t count = claim_size(p, i), needed = (count + BLOCK - 1) / BLOCK;
    j->inquiries[i] = (inquiry){MIN(needed, affordable), needed > affordable ? SINGLES : 0,
                                arena_array(memory, uint8_t, count + 1)};
    if (usual) j->box.scales[p->claims[i].index].usual = usual[i];
  }
  return &j->base;
}
