/* Drawing integers, masks, labels and sentinels. */
#include "harness/points/sampler.h"

#include "kernels/tensor/layout.h"
#include "support/mix.h"

#include <gsl/gsl_randist.h>
#include <math.h>

/* The shares of elements that are negative, are a landmark, and repeat an earlier one. */
constexpr double NEGATIVES = 0.3;
constexpr double LANDMARKS = 0.25;
constexpr double REPEATS = 0.125;
/* Most numbers are counts. A few are times, and two of those can still be added in 32 bits. */
constexpr double LARGEST_COUNT = 1e6;
constexpr double LARGEST_NUMBER = 0x1p30;
enum { ROOM_FOR_ENDS = 8, LARGEST_EVERY = 8 };

static int64_t below(gsl_rng *rng, double count) { return (int64_t)(gsl_rng_uniform(rng) * count); }
static double choices_of(const role *r) { return MAX(floor(r->high) - ceil(r->low) + 1, 1); }

static void draw_distinct(const role *r, int64_t count, gsl_rng *rng, cell *to) {
  for (int64_t k = 0, next = 0; k < count; k++) {
    while (gsl_rng_uniform(rng) * (choices_of(r) - (double)next) >= (double)(count - k)) next++;
    to[k].i = (int64_t)ceil(r->low) + next++;
  }
  if (count > 1) gsl_ran_shuffle(rng, to, (size_t)count, sizeof(cell));
}

/* A scalar is likely a count of steps. */
static bool may_be_negative(const role *r, const node *x) {
  return x->count > 1 && !r->indexes && dtype_is_signed(x->type.element);
}

/* Of any order of magnitude. */
static cell draw_number(const role *r, const node *x, double largest, gsl_rng *rng) {
  double most = MIN(cell_to_real(x->type.element, dtype_highest(x->type.element)), largest),
         size = pow(most + 1, gsl_rng_uniform(rng));
  bool negative = may_be_negative(r, x) && gsl_rng_uniform(rng) < NEGATIVES;
  return cell_from_real(x->type.element, negative ? -size : size);
}

/* Some repeat an earlier one on purpose: a backward that overwrites where it should add shows only then. Both
 * ends of the range are there too, as a padding row may be. */
static void draw_mixed(const role *r, const node *x, int number, gsl_rng *rng, cell *to) {
  bool wide = r->is_number && number % 2;
  double largest = number % LARGEST_EVERY == LARGEST_EVERY - 1 ? LARGEST_NUMBER : LARGEST_COUNT;
  for (int64_t k = 0; k < x->count; k++) {
    to[k] = wide ? draw_number(r, x, largest, rng)
                 : (cell){.i = (int64_t)ceil(r->low) + below(rng, choices_of(r))};
    if (r->landmark_count && gsl_rng_uniform(rng) < LANDMARKS)
      to[k].i = (int64_t)r->landmarks[below(rng, r->landmark_count)];
    if (k > 0 && gsl_rng_uniform(rng) < REPEATS) to[k] = to[below(rng, (double)k)];
  }
  for (int end = 0; end < 2 && x->count >= ROOM_FOR_ENDS; end++)
    to[below(rng, (double)x->count)].i = (int64_t)(end ? floor(r->high) : ceil(r->low));
}

static void draw_integers(const role *r, const node *x, int number, gsl_rng *rng, cell *to) {
  /* Now and then all are alike: a batch in which everything is masked, or padding. */
  double alike[] = {ceil(r->low), floor(r->high), r->landmark_count ? r->landmarks[0] : ceil(r->low)};
  if (r->distinct && (double)x->count <= choices_of(r))
    draw_distinct(r, x->count, rng, to);
  else if (x->count > 1 && number % ALIKE_EVERY == ALL_ALIKE)
    cells_fill(to, x->count, (cell){.i = (int64_t)alike[number / ALIKE_EVERY % G_N_ELEMENTS(alike)]});
  else
    draw_mixed(r, x, number, rng, to);
}

static int64_t row_width(const node *x) {
  return x->type.shape.n ? x->type.shape.at[x->type.shape.n - 1] : 1;
}

/* The first of a row stays open: a score is lost beside the huge constant if all of its row are hidden. A
 * mask that is tested may mean either by 1. */
static void draw_mask(const role *r, const node *x, int number, gsl_rng *rng, cell *to) {
  static const double hidden[] = {0.25, 0, 0.5, 0.75, 0.25, 1};
  double share = hidden[number % G_N_ELEMENTS(hidden)];
  for (int64_t k = 0; k < x->count; k++) {
    bool stays_open = k % row_width(x) == 0 && (r->gain > 0 || share < 0.75);
    to[k] = cell_from_real(x->type.element, gsl_rng_uniform(rng) < share && !stays_open ? r->low : r->high);
  }
}

/* At every other point about half of the rows are soft, as mixup and smoothing make them. */
static void draw_labels(const role *r, const node *x, int number, gsl_rng *rng, cell *to) {
  int64_t width = row_width(x);
  for (cell *row = to; row < to + x->count; row += width) {
    bool soft = r->soft && number % 2 == 0 && (row == to || gsl_rng_uniform(rng) < 0.5);
    double sum = 1;
    for (int64_t k = 0; k < width; k++) sum += row[k].f = soft ? 2 * gsl_rng_uniform(rng) / (double)width : 0;
    row[below(rng, (double)width)].f += 1;
    for (int64_t k = 0; k < width; k++) row[k].f /= sum;
  }
}

void draw_discrete(const role *r, const node *x, int number, gsl_rng *rng, cell *to) {
  if (r->kind == ROLE_INTEGER)
    draw_integers(r, x, number, rng, to);
  else if (r->kind == ROLE_MASK)
    draw_mask(r, x, number, rng, to);
  else if (r->kind == ROLE_LABELS)
    draw_labels(r, x, number, rng, to);
  for (int64_t k = 0; is_free(r) && number % 2 && k < x->count; k++)
    if (gsl_rng_uniform(rng) < LANDMARKS) to[k].f = r->landmarks[below(rng, r->landmark_count)];
}

/* What a count is tested for is one of the graph's constants, or a sum or product of two, or beside that. */
static double made_of(const GArray *constants, gsl_rng *rng) {
  double a = g_array_index(constants, double, below(rng, constants->len));
  double b = g_array_index(constants, double, below(rng, constants->len));
  const double ways[] = {a, a, a * b, a + b, a - b, 2 * a};
  return ceil(ways[below(rng, G_N_ELEMENTS(ways))]) + (double)below(rng, 3) - 1;
}

static bool may_take(const role *r, const node *x, double number) {
  return r->is_number ? number >= 0 || may_be_negative(r, x) : number >= r->low && number <= r->high;
}

void repeat_across_arguments(sampler *s, int i, gsl_rng *rng) {
  int other = i - 1;
  while (other >= 0 && s->roles[other].kind != ROLE_INTEGER) other--;
  const role *r = &s->roles[i];
  const node *x = argument_at(s->p, i);
  if (other < 0 || r->distinct) return;
  for (int64_t k = 0; k < x->count && argument_at(s->p, other)->count; k++) {
    double theirs = (double)s->at[other][k % argument_at(s->p, other)->count].i;
    if (gsl_rng_uniform(rng) < REPEATS && may_take(r, x, theirs))
      s->at[i][k] = cell_from_real(x->type.element, theirs);
  }
}

point sampler_redraw_discrete(sampler *s, int number, const GArray *constants) {
  gsl_rng *rng = seeded(mix(~s->seed, ~(uint64_t)number));
  double wanted = made_of(constants, rng);
  for (int i = 0; i < argument_count(s->p); i++) {
    const role *r = &s->roles[i];
    const node *x = argument_at(s->p, i);
    if (is_discrete(r)) draw_discrete(r, x, number, rng, s->at[i]);
    if (r->kind != ROLE_INTEGER || r->distinct || !may_take(r, x, wanted) || gsl_rng_uniform(rng) < LANDMARKS)
      continue;
    for (int64_t k = 0; k < x->count; k++)
      if (x->count == 1 || number % 2 || gsl_rng_uniform(rng) < LANDMARKS)
        s->at[i][k] = cell_from_real(x->type.element, wanted);
  }
  return (point)s->at;
}

point sampler_shift_integers(sampler *s, double by) {
  for (int i = 0; i < argument_count(s->p); i++) {
    const role *r = &s->roles[i];
    const node *x = argument_at(s->p, i);
    for (int64_t k = 0; r->kind == ROLE_INTEGER && !r->distinct && k < x->count; k++) {
      double moved = (double)s->at[i][k].i + by;
      if (may_take(r, x, moved)) s->at[i][k] = cell_from_real(x->type.element, moved);
    }
  }
  return (point)s->at;
}
