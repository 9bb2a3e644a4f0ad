/* A constant of a narrow type stands for some real within half an ulp of it, the same for every element. This
 * looks for the reals that make two sides agree: Gauss-Newton on a sample of their elements, within that box.
 */
#include "harness/verdict/agreement.h"

#include "support/parallel.h"

#include <gsl/gsl_linalg.h>
#include <math.h>
#include <string.h>

enum { ROWS_PER_TENSOR = 128, FIT_ROUNDS = 6 };
/* In half ulps: small enough for the slopes to be true, and far above the rounding of f64. */
constexpr double SLOPE_STEP = 1e-3;
/* Slopes are kept while they cut the residual by this factor; a round that does not halve it is the last. */
constexpr double GOOD_PROGRESS = 30;
constexpr double ANY_PROGRESS = 2;
/* Keeps unknowns that do the same thing, or nothing, where they are. */
constexpr double RIDGE = 1e-13;

typedef struct {
  int owner;
  int64_t element;
  double residual, floor, weight, slopes[MOST_UNKNOWNS];
} row;

typedef struct {
  comparer *c;
  point at;
  const comparison *list;
  comparison *fitted;
  int count, unknowns, samples;
  GArray *rows;
} fitter;

static row *row_at(const fitter *f, guint i) { return &g_array_index(f->rows, row, i); }
static int64_t size_of(const fitter *f, const comparison *x) { return count_of(f->c->g, x->want_value); }

static double difference_at(const comparison *x, int64_t k) {
  return x->got[k].f / x->multiple - x->want[k].f;
}

/* From each stretch of the tensor, the element that differs most. */
static void choose_rows(fitter *f, int i) {
  const comparison *x = &f->list[i];
  int64_t count = size_of(f, x), parts = MIN(count, ROWS_PER_TENSOR);
  for (int64_t part = 0; part < parts; part++) {
    int64_t worst = part_start(count, parts, part);
    for (int64_t k = worst; k < part_start(count, parts, part + 1); k++)
      if (fabs(difference_at(x, k)) > fabs(difference_at(x, worst))) worst = k;
    double floor = F32_FLOOR * (fabs(x->want[worst].f) + FEW_DIGITS * x->largest) + UNDERFLOW;
    g_array_append_vals(f->rows, &(row){i, worst, .floor = floor}, 1);
  }
}

static const cell *shifted(const fitter *f, value v) {
  return rounding_output(f->c->shifted, values_find(f->c->roots, v));
}

static bool evaluate(fitter *f, GError **error) {
  if (!rounding_sample(f->c->shifted, f->at, f->samples++, error)) return false;
  for (int i = 0; i < f->count; i++) {
    const comparison *x = &f->list[i];
    if (!f->fitted[i].got) continue;
    f->fitted[i].got = shifted(f, x->got_value);
    f->fitted[i].want = shifted(f, x->want_value);
    f->fitted[i].multiple = x->multiple;
  }
  return true;
}

static double residual_of(const fitter *f, const row *r) {
  return difference_at(&f->fitted[r->owner], r->element);
}

/* Returns the largest, in floors. */
static double take_residuals(const fitter *f) {
  double largest = 0;
  for (guint i = 0; i < f->rows->len; i++) {
    row *r = row_at(f, i);
    if (!f->fitted[r->owner].got) continue;
    r->residual = residual_of(f, r);
    largest = fmax(largest, fabs(r->residual) / r->floor);
  }
  return largest;
}

/* Rows are weighted to half ulps of their own size, so that a small part of a tensor counts as much as a
 * large one. */
static bool take_slopes(fitter *f, GError **error) {
  for (guint i = 0; i < f->rows->len; i++)
    row_at(f, i)->weight = F32_FLOOR / f->c->constants / row_at(f, i)->floor;
  for (int j = 0; j < f->unknowns; j++) {
    double before = f->c->shifts[j].f;
    f->c->shifts[j].f += SLOPE_STEP;
    bool evaluated = evaluate(f, error);
    f->c->shifts[j].f = before;
    if (!evaluated) return false;
    for (guint i = 0; i < f->rows->len; i++) {
      row *r = row_at(f, i);
      double slope = f->fitted[r->owner].got ? (residual_of(f, r) - r->residual) / SLOPE_STEP : 0;
      r->slopes[j] = isfinite(slope) ? slope : 0;
      r->weight = fmin(r->weight, 1 / fabs(r->slopes[j]));
    }
  }
  return true;
}

/* The sum of squares is constant + 2 gradient . d + d . curvature . d, for a step d. */
typedef struct {
  double constant, gradient[MOST_UNKNOWNS], curvature[MOST_UNKNOWNS][MOST_UNKNOWNS];
} quadratic;

/* Of one tensor's rows; or of all that are still being fitted, if `only` is negative. */
static void add_up(const fitter *f, int only, quadratic *q) {
  memset(q, 0, sizeof *q);
  for (guint i = 0; i < f->rows->len; i++) {
    const row *r = row_at(f, i);
    if (only < 0 ? !f->fitted[r->owner].got : r->owner != only) continue;
    double residual = r->weight * r->residual;
    q->constant += residual * residual;
    for (int j = 0; j < f->unknowns; j++) {
      q->gradient[j] += r->weight * r->slopes[j] * residual;
      for (int k = 0; k < f->unknowns; k++)
        q->curvature[j][k] += (r->weight * r->slopes[j]) * (r->weight * r->slopes[k]);
    }
  }
}

static void newton_step(const quadratic *q, int n, const bool *held, double *step) {
  double matrix[MOST_UNKNOWNS * MOST_UNKNOWNS], trace = 1;
  size_t order[MOST_UNKNOWNS];
  for (int j = 0; j < n; j++) trace += q->curvature[j][j];
  for (int j = 0; j < n; j++) {
    step[j] = held[j] ? 0 : -q->gradient[j];
    for (int k = 0; k < n; k++)
      matrix[j * n + k] = (held[j] || held[k] ? 0 : q->curvature[j][k]) + (j == k) * RIDGE * trace;
  }
  gsl_matrix_view a = gsl_matrix_view_array(matrix, (size_t)n, (size_t)n);
  gsl_vector_view x = gsl_vector_view_array(step, (size_t)n);
  gsl_permutation pivots = {(size_t)n, order};
  gsl_linalg_pcholesky_decomp(&a.matrix, &pivots);
  gsl_linalg_pcholesky_svx(&a.matrix, &pivots, &x.vector);
}

static void advance(quadratic *q, int n, const double *step, double share, cell *shifts) {
  for (int j = 0; j < n; j++) {
    double change = 0;
    for (int k = 0; k < n; k++) change += q->curvature[j][k] * share * step[k];
    q->constant += share * step[j] * (2 * q->gradient[j] + change);
    q->gradient[j] += change;
    shifts[j].f = CLAMP(shifts[j].f + share * step[j], -1, 1);
  }
}

/* By active sets: an unknown that meets its bound is held there, until the gradient draws it back in. */
static void minimise_in_box(quadratic *q, int n, cell *shifts) {
  bool held[MOST_UNKNOWNS] = {false};
  for (int round = 0, changed = 0; changed >= 0 && isfinite(q->constant) && round < 4 * n; round++) {
    double step[MOST_UNKNOWNS], share = 1, pull = 0;
    newton_step(q, n, held, step);
    changed = -1;
    for (int j = 0; j < n; j++) {
      double room = step[j] == 0 ? 1 : (copysign(1, step[j]) - shifts[j].f) / step[j];
      if (room < share) changed = j;
      share = fmin(share, room);
    }
    advance(q, n, step, share, shifts);
    for (int j = 0; j < n && share == 1; j++) {
      if (!held[j] || q->gradient[j] * shifts[j].f <= pull) continue;
      pull = q->gradient[j] * shifts[j].f;
      changed = j;
    }
    if (changed >= 0) held[changed] = !held[changed];
  }
}

/* One that is plainly wrong would drag the unknowns away from where the others need them. Returns whether any
 * is left. */
static bool drop_the_hopeless(fitter *f, quadratic *q) {
  bool any = false;
  for (int i = 0; i < f->count; i++) {
    if (!f->fitted[i].got) continue;
    cell shifts[MOST_UNKNOWNS];
    memcpy(shifts, f->c->shifts, sizeof(cell) * (size_t)f->unknowns);
    add_up(f, i, q);
    minimise_in_box(q, f->unknowns, shifts);
    if (!(q->constant <= MIN(size_of(f, &f->list[i]), ROWS_PER_TENSOR) * pow(HOPELESS_SHIFT, 2)))
      f->fitted[i].got = nullptr;
    any |= f->fitted[i].got != nullptr;
  }
  return any;
}

bool fit_constants(comparer *c, point at, const comparison *list, int count, comparison *fitted,
                   GError **error) {
  g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(row));
  fitter f = {c, at, list, fitted, count, c->noise.unknown_count, .rows = rows};
  for (int i = 0; i < count; i++) {
    if (!list[i].worst.count || !isfinite(list[i].worst.emitted)) continue;
    fitted[i] = list[i];
    choose_rows(&f, i);
  }
  if (rows->len == 0) return true;
  perturbation how = {.unknowns = c->noise.unknowns, .unknown_count = f.unknowns, .shifts = c->shifts};
  if (!c->shifted) c->shifted = rounding_new(c->g, c->roots, how);
  g_autofree quadratic *q = g_new(quadratic, 1);
  double before = 0;
  for (int round = 0; evaluate(&f, error); round++) {
    double now = take_residuals(&f);
    bool has_stalled = round > 1 && ANY_PROGRESS * now > before;
    if (now <= FEW_DIGITS || has_stalled || round == FIT_ROUNDS) return true;
    if (GOOD_PROGRESS * now > before && !take_slopes(&f, error)) return false;
    if (round == 0 && !drop_the_hopeless(&f, q)) return true;
    add_up(&f, -1, q);
    minimise_in_box(q, f.unknowns, c->shifts);
    before = now;
  }
  return false;
}
