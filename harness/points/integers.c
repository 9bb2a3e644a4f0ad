/* Drawing an integer or boolean argument `x`. */
#include "harness/points/sampler.h"

#include "kernels/tensor/layout.h"

#include <gsl/gsl_randist.h>
#include <math.h>

/* The shares of elements that are negative, are a landmark, and repeat an earlier one. */
static const double NEGATIVES = 0.3, LANDMARKS = 0.25, REPEATS = 0.125;
static const double LARGEST_NUMBER = 1e6;
enum { ROOM_FOR_ENDS = 8, ALIKE_EVERY = 5 };

static int64_t below(gsl_rng *rng, double count) { return (int64_t)(gsl_rng_uniform(rng) * count); }
static double choices_of(const role *r) { return MAX(floor(r->high) - ceil(r->low) + 1, 1); }

static void draw_distinct(const role *r, int64_t count, gsl_rng *rng, cell *to) {
  for (int64_t k = 0, next = 0; k < count; k++) {
    while (gsl_rng_uniform(rng) * (choices_of(r) - (double)next) >= (double)(count - k)) next++;
    to[k].i = (int64_t)ceil(r->low) + next++;
  }
  if (count > 1) gsl_ran_shuffle(rng, to, (size_t)count, sizeof(cell));
}

/* Of any order of magnitude. A scalar is likely a count of steps, and stays positive. */
static cell draw_number(const node *x, gsl_rng *rng) {
  double most = MIN(cell_to_real(x->type.element, dtype_highest(x->type.element)), LARGEST_NUMBER),
         size = pow(most + 1, gsl_rng_uniform(rng));
  bool negative = x->count > 1 && dtype_is_signed(x->type.element) && gsl_rng_uniform(rng) < NEGATIVES;
  return cell_from_real(x->type.element, negative ? -size : size);
}

/* Some repeat an earlier one on purpose: a backward that overwrites where it should add shows only then. Both
 * ends of the range are there too, as a padding row may be. */
static void draw_mixed(const role *r, const node *x, bool wide, gsl_rng *rng, cell *to) {
  for (int64_t k = 0; k < x->count; k++) {
    to[k] = wide ? draw_number(x, rng) : (cell){.i = (int64_t)ceil(r->low) + below(rng, choices_of(r))};
    if (r->landmark_count && gsl_rng_uniform(rng) < LANDMARKS)
      to[k].i = (int64_t)r->landmarks[below(rng, r->landmark_count)];
    if (k > 0 && gsl_rng_uniform(rng) < REPEATS) to[k] = to[below(rng, (double)k)];
  }
  for (int end = 0; end < 2 && x->count >= ROOM_FOR_ENDS; end++)
    to[below(rng, (double)x->count)].i = (int64_t)(end ? floor(r->high) : ceil(r->low));
}

void draw_integers(const role *r, const node *x, int number, gsl_rng *rng, cell *to) {
  /* Now and then all are alike: a batch in which everything is masked, or padding. */
  double alike[] = {ceil(r->low), floor(r->high), r->landmark_count ? r->landmarks[0] : ceil(r->low)};
  if (r->distinct && (double)x->count <= choices_of(r))
    draw_distinct(r, x->count, rng, to);
  else if (x->count > 1 && number % ALIKE_EVERY == ALIKE_EVERY - 1)
    cells_fill(to, x->count, (cell){.i = (int64_t)alike[number / ALIKE_EVERY % G_N_ELEMENTS(alike)]});
  else
    draw_mixed(r, x, r->is_number && number % 2, rng, to);
}
