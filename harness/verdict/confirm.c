#include "harness/verdict/confirm.h"

#include "support/mix.h"
#include "support/parallel.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

confirmer confirmer_new(arena *memory, const problem *p, const role *roles, numeric *oracle,
                        const comparison *comparisons) {
  confirmer c = {p, roles, oracle, comparisons, arena_array(memory, cell *, p->claim_count)};
  c.unit = arena_array(memory, double, p->claim_count);
  c.along = arena_array(memory, const cell *, argument_count(p));
  for (int i = 0; i < p->claim_count; i++)
    c.direction[i] = arena_alloc(memory, sizeof(cell) * (size_t)claim_size(p, i));
  return c;
}

/* Where a few elements dwarf the rest, steps of the root mean square would leap over all that the rest do. */
static double unit_of(const cell *x, int64_t count, bool *has_outliers) {
  enum { SAMPLED = 31, OUTLYING = 64 };
  double sizes[SAMPLED], typical = cells_typical_size(x, count);
  int64_t taken = MIN(count, SAMPLED), dwarfed = 0;
  for (int64_t k = 0; k < taken; k++) {
    sizes[k] = fabs(x[k * count / taken].f);
    dwarfed += typical > OUTLYING * sizes[k];
  }
  double median = dwarfed > taken / 2 ? gsl_stats_select(sizes, 1, (size_t)taken, (size_t)taken / 2) : 0;
  *has_outliers = median > 0;
  return *has_outliers ? median : typical;
}

void confirmer_move_to(confirmer *c, point at, uint64_t seed) {
  c->at = at;
  for (int i = 0; i < c->p->claim_count; i++) {
    const cell *x = at[c->p->claims[i].index];
    bool has_outliers = false;
    const role *r = &c->roles[c->p->claims[i].index];
    c->unit[i] = r->gain > 0 ? 1 / r->gain : unit_of(x, claim_size(c->p, i), &has_outliers);
    draw_uniform(c->direction[i], claim_size(c->p, i), c->unit[i], mix(seed, (uint64_t)i));
    for (int64_t k = 0; has_outliers && k < claim_size(c->p, i); k++)
      c->direction[i][k].f *= MAX(1, fabs(x[k].f) / c->unit[i]);
    for (int64_t k = 0; is_discrete(r) && k < claim_size(c->p, i); k++)
      if (role_holds(r, x[k].f)) c->direction[i][k].f = 0;
  }
}

VECTORIZED static void predict(const cell *gradient, const cell *x, const cell *u, int64_t count,
                               prediction *sum) {
  double slope = 0, squares = 0, levers = 0;
#pragma omp simd reduction(+ : slope, squares, levers)
  for (int64_t k = 0; k < count; k++) {
    double term = gradient[k].f * u[k].f, lever = gradient[k].f * x[k].f;
    slope += term;
    squares += term * term;
    levers += lever * lever;
  }
  *sum = (prediction){sum->slope + slope, sqrt(sum->size * sum->size + squares),
                      sqrt(sum->lever * sum->lever + levers)};
}

static slope_verdict ask(confirmer *c, const heading *h, const prediction *expected, bool screen,
                         const char *about) {
  estimate e = numeric_confirm(c->oracle, h, expected, screen);
  if (e.verdict != SLOPE_CONFIRMED)
    c->found = (reason){REASON_SLOPE, about, .numbers = {expected->slope, e.value, e.radius}};
  return e.verdict;
}

/* Moves the claims that `along` points at. */
static slope_verdict probe(confirmer *c, double least_size, const char *about) {
  prediction expected = {};
  for (int i = 0; i < c->p->claim_count; i++)
    if (c->along[c->p->claims[i].index])
      predict(c->comparisons[i].want, c->at[c->p->claims[i].index], c->direction[i], claim_size(c->p, i),
              &expected);
  expected.size = MAX(expected.size, least_size);
  return ask(c, &(heading){.along = c->along}, &expected, c->p->effort.screens, about);
}

static void move_only(confirmer *c, int only) {
  for (int i = 0; i < c->p->claim_count; i++)
    c->along[c->p->claims[i].index] = only < 0 || i == only ? c->direction[i] : nullptr;
}

static double least_size(const confirmer *c) {
  double largest = 0;
  for (int i = 0; i < c->p->claim_count; i++) largest = MAX(largest, c->comparisons[i].largest * c->unit[i]);
  return LEAST_SHARE * largest;
}

static slope_verdict confirm_jacobian(confirmer *c) {
  double least = least_size(c);
  for (int i = 0; i < c->p->claim_count; i++) {
    const comparison *x = &c->comparisons[i];
    for (int64_t k = 0; k < claim_size(c->p, i); k++) {
      heading h = {nullptr, c->p->claims[i].index, k, c->unit[i]};
      if (role_holds(&c->roles[h.argument], c->at[h.argument][k].f)) continue;
      prediction expected = {x->want[k].f * h.length, MAX(x->largest * h.length, least),
                             fabs(x->want[k].f * c->at[h.argument][k].f)};
      slope_verdict answer = ask(c, &h, &expected, true, c->p->claims[i].name);
      if (answer != SLOPE_CONFIRMED) return answer;
    }
  }
  return SLOPE_CONFIRMED;
}

slope_verdict confirm_reference(confirmer *c, bool thorough) {
  const problem *p = c->p;
  bool jacobian = p->options.oracle == ORACLE_JACOBIAN || (thorough && p->effort.full_jacobian);
  slope_verdict answer = jacobian ? confirm_jacobian(c) : SLOPE_CONFIRMED;
  bool each = !jacobian && thorough && p->effort.probe_per_input;
  for (int i = 0; i < (each ? p->claim_count : 1) && answer == SLOPE_CONFIRMED; i++) {
    move_only(c, each ? i : -1);
    answer = each ? probe(c, least_size(c), p->claims[i].name) : probe(c, 0, "a random direction");
  }
  return answer;
}

slope_verdict confirm_difference(confirmer *c) {
  for (int i = 0; i < c->p->claim_count; i++) {
    const comparison *x = &c->comparisons[i];
    cell *u = c->direction[i];
    c->along[c->p->claims[i].index] = x->worst.count ? u : nullptr;
    double furthest = 0;
    for (int64_t k = 0; k < claim_size(c->p, i) && x->worst.count; k++) {
      u[k].f = x->got[k].f / x->multiple - x->want[k].f;
      if (!isfinite(u[k].f)) u[k].f = x->largest + 1;
      furthest = MAX(furthest, fabs(u[k].f));
    }
    for (int64_t k = 0; k < claim_size(c->p, i) && x->worst.count; k++)
      u[k].f = u[k].f / furthest * c->unit[i];
  }
  return probe(c, least_size(c), "the difference between the two");
}

bool confirm_smooth(confirmer *c) {
  const frozen *decisions = numeric_decisions(c->oracle);
  double count = 1;
  for (int i = 0; i < decisions->deciders.n; i++)
    count += (double)count_of(c->p->g, node_at(c->p->g, decisions->deciders.at[i])->in.at[0]);
  move_only(c, -1);
  return numeric_is_smooth(c->oracle, &(heading){.along = c->along}, MIN(TIE_MARGIN, TIE_CHANCE / count));
}
