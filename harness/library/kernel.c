#include "harness/library/kernel.h"

#include "harness/library/kernel_points.h"
#include "harness/library/probe.h"
#include "support/mix.h"

#include <math.h>

/* An input gets as many single-element probes as this many elements read and written buy. If those are not
 * all of its elements, blocks cover the rest. */
static const double WORK_FOR_SINGLES = 3e5;
enum { LEAST_SINGLES = 12, BLOCKS = 4, FULL_POINTS = 3, MOST_POINTS = 12, TIE_PROBES = 4 };

typedef struct {
  probe probe;
  bool confirmed; /* at some point */
} question;

typedef struct {
  runner *r;
  baseline *base;
  case_result *result;
  GArray *questions;
  gradient_result *entry[VJPCHECK_MAX_TENSORS];
  int window[VJPCHECK_MAX_TENSORS];
} inquiry;

static bool is_single(const probe *p) { return p->end - p->first == 1; }

static void ask_later(inquiry *q, int input, int64_t first, int64_t end) {
  g_array_append_vals(q->questions, &(question){{input, first, end}}, 1);
}

static void plan_questions(inquiry *q, int input, uint64_t seed) {
  int64_t count = q->r->inputs[input].count;
  int64_t singles = MIN(count, MAX(LEAST_SINGLES, (int64_t)WORK_FOR_SINGLES / MAX(q->r->elements, 1)));
  /* One from each of equal stretches; and the ends, where loops go wrong. */
  for (int64_t k = 0; k < singles; k++) {
    int64_t from = k * count / singles, width = (k + 1) * count / singles - from;
    int64_t element = k == 0             ? 0
                      : k == singles - 1 ? count - 1
                                         : from + (int64_t)(mix(seed, (uint64_t)k) % (uint64_t)width);
    ask_later(q, input, element, element + 1);
  }
  for (int k = 0; singles < count && k < BLOCKS; k++)
    ask_later(q, input, k * count / BLOCKS, (k + 1) * count / BLOCKS);
  if (singles < count)
    case_note(q->result,
              "%" G_GINT64_FORMAT " elements of %s were differenced singly, and the rest in blocks", singles,
              q->r->inputs[input].name);
}

static inquiry inquiry_new(runner *r, uint64_t seed, case_result *result) {
  inquiry q = {r, baseline_new(r), result, g_array_new(FALSE, FALSE, sizeof(question))};
  r->offence = NULL;
  result->gradients = arena_array(result->memory, gradient_result, r->kernel->input_count);
  for (int i = 0; i < r->kernel->input_count; i++) {
    if (!has_gradient(r, i)) continue;
    q.entry[i] = &result->gradients[result->gradient_count++];
    *q.entry[i] = (gradient_result){arena_string(result->memory, r->inputs[i].name), i,
                                    .elements = r->inputs[i].count, .zero = true};
    plan_questions(&q, i, seed);
  }
  return q;
}

/* Halves a refuted block for as long as one half is refuted too. */
static void narrow(inquiry *q, probe *p, measurement *f) {
  for (int side = 0; side < 2 && !is_single(p) && !p->ties; side++) {
    int64_t middle = (p->first + p->end) / 2;
    probe half = {p->input, side ? middle : p->first, side ? p->end : middle};
    measurement found = probe_kernel(q->r, q->base, &half, &q->window[p->input]);
    if (found.verdict == SLOPE_REFUTED) *p = half, *f = found, side = -1;
  }
}

static void convict(inquiry *q, probe p, measurement f) {
  narrow(q, &p, &f);
  gradient_result *g = q->entry[p.input];
  g->verdict = q->result->verdict = VERDICT_FAIL, g->zero = false;
  g->error = fabs(f.claimed - f.measured) / fmax(q->base->largest[p.input], fabs(f.measured));
  g->worst = (mismatch){dims_coordinates(&q->r->inputs[p.input].type.shape, p.first), f.claimed, f.measured,
                        f.tolerance, 1};
  g->looks_like = !isfinite(f.claimed) ? "not finite, where the forward has a finite slope"
                  : p.ties             ? "wrong when this element and those tied with it move together"
                  : !is_single(&p)     ? "wrong along a direction through the block that starts here"
                                       : NULL;
}

static bool ask(inquiry *q, const probe *p) {
  gradient_result *g = q->entry[p->input];
  if (!g || g->verdict == VERDICT_FAIL || q->r->offence) return false;
  measurement f = probe_kernel(q->r, q->base, p, &q->window[p->input]);
  if (f.verdict == SLOPE_REFUTED) convict(q, *p, f);
  if (f.verdict != SLOPE_CONFIRMED) return false;
  g->zero &= fabs(f.claimed) <= f.tolerance;
  /* Where the gradient is all but zero, a relative error would only show the noise. */
  if (fabs(f.claimed) > 100 * f.tolerance)
    g->error = fmax(g->error, fabs(f.claimed - f.measured) / q->base->largest[p->input]);
  return true;
}

/* What sampling could miss: the first entry that is not finite, and groups of tied elements. */
static void ask_about_oddities(inquiry *q, int input) {
  const buffer *x = &q->r->inputs[input];
  int64_t odd = 0;
  while (odd < x->count && isfinite(q->base->gradients[input][odd])) odd++;
  if (odd < x->count) ask(q, &(probe){input, odd, odd + 1});
  for (int64_t first = 0, asked = 0; first < MIN(x->count, 4 * TIE_PROBES) && asked < TIE_PROBES; first++) {
    int64_t earlier = 0, later = 0;
    for (int64_t k = 0; k < x->count; k++)
      if (buffer_get(x, k) == buffer_get(x, first)) earlier += k<first, later += k> first;
    if (later && !earlier) ask(q, &(probe){input, first, x->count, true}), asked++;
  }
}

/* False if the forward is not finite here. */
static bool visit(inquiry *q, point at, bool everything) {
  if (!baseline_measure(q->base, q->r, at)) return false;
  q->result->points++;
  for (guint i = 0; i < q->questions->len; i++) {
    question *next = &g_array_index(q->questions, question, i);
    if (everything || (!next->confirmed && is_single(&next->probe))) next->confirmed |= ask(q, &next->probe);
  }
  for (int i = 0; i < q->r->kernel->input_count; i++)
    if (has_gradient(q->r, i)) ask_about_oddities(q, i);
  return true;
}

static const question *open_question(const inquiry *q, bool single) {
  for (guint i = 0; i < q->questions->len; i++) {
    const question *next = &g_array_index(q->questions, question, i);
    if (!next->confirmed && is_single(&next->probe) == single) return next;
  }
  return NULL;
}

static bool has_failed(const inquiry *q) { return q->r->offence || q->result->verdict == VERDICT_FAIL; }

static void conclude(inquiry *q) {
  const question *single = open_question(q, true), *block = open_question(q, false);
  if (q->r->offence) case_conclude(q->result, VERDICT_FAIL, "%s", q->r->offence);
  if (!has_failed(q) && q->result->points == 0) {
    case_conclude(q->result, VERDICT_INCONCLUSIVE,
                  "the forward is not finite at any point tried: give its inputs a range");
  } else if (!has_failed(q) && single) {
    const buffer *x = &q->r->inputs[single->probe.input];
    q->entry[single->probe.input]->verdict = VERDICT_INCONCLUSIVE;
    case_conclude(q->result, VERDICT_INCONCLUSIVE,
                  "noise or a kink hides the gradient of %s at %s, at every point tried", x->name,
                  dims_text((dims[]){dims_coordinates(&x->type.shape, single->probe.first)}).s);
  } else if (!has_failed(q) && block) {
    case_note(q->result, "noise or kinks blur the blocks of %s, so a fault in a few elements could be missed",
              q->r->inputs[block->probe.input].name);
  }
  g_array_free(q->questions, TRUE);
}

cell **kernel_examine(runner *r, uint64_t seed, bool edges, case_result *result) {
  const vjpcheck_kernel *k = r->kernel;
  inquiry q = inquiry_new(r, seed, result);
  cell **at = arena_array(r->memory, cell *, k->input_count + k->output_count);
  for (int i = 0; i < k->input_count + k->output_count; i++) {
    const buffer *b = i < k->input_count ? &r->inputs[i] : &r->outputs[i - k->input_count];
    at[i] = arena_array(r->memory, cell, b->count + 1);
  }
  for (int n = 0; n < MOST_POINTS && !has_failed(&q) && (n < FULL_POINTS || open_question(&q, true)); n++)
    for (range_guess guess = 0; guess < RANGE_GUESSES && !r->offence; guess++) {
      kernel_draw(r, (draw_style)(n % DRAW_SOME_ZEROS), guess, mix(seed, (uint64_t)n), at);
      if (visit(&q, (point)at, n < FULL_POINTS)) break;
    }
  for (draw_style style = DRAW_SOME_ZEROS; edges && style < DRAW_STYLES && !has_failed(&q); style++) {
    kernel_draw(r, style, RANGE_ANY, mix(~seed, style), at);
    visit(&q, (point)at, true);
  }
  conclude(&q);
  return at;
}

void kernel_examine_at(runner *r, point at, uint64_t seed, case_result *result) {
  inquiry q = inquiry_new(r, seed, result);
  visit(&q, at, true);
  conclude(&q);
}
