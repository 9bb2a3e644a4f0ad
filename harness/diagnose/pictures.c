#include "harness/diagnose/diagnose.h"

#include "support/parallel.h"

#include <math.h>

enum { MOST_EXHIBITS = 6, MAP_SIDE = 32, JACOBIAN_SIDE = 48, STEP_COUNT = 14 };
static_assert(JACOBIAN_SIDE * JACOBIAN_SIDE <= MOST_GRID_CELLS, "a stored report must be readable");

/* What a case's first exhibit may spend on each of its curve and its Jacobian. Each later one gets less. */
constexpr double MOST_WORK = 2e9;
constexpr double LATER_SHARE = 0.1;

/* The split of the axes that gives the squarest matrix. A matrix keeps its own rows. */
static int squarest_split(const dims *shape) {
  double count = (double)dims_product(shape), rows = 1, best = INFINITY;
  int split = 0;
  for (int axis = 1; axis < shape->n; axis++) {
    rows *= (double)shape->at[axis - 1];
    double longer_side = MAX(rows, count / rows);
    if (longer_side <= best) split = axis;
    best = fmin(best, longer_side);
  }
  return split;
}

static double distance_between(double a, double b) { return isnan(a - b) ? INFINITY : fabs(a - b); }

static void gather_map(exhibit *x, const comparison *found) {
  x->split = squarest_split(&x->shape);
  int64_t rows = 1;
  for (int axis = 0; axis < x->split; axis++) rows *= x->shape.at[axis];
  int64_t columns = dims_product(&x->shape) / rows;
  /* What one side does not use of the map, the other may, up to twice its share. */
  x->block_rows = divide_up(rows, columns <= MAP_SIDE / 2 ? 2 * MAP_SIDE : MAP_SIDE);
  x->block_columns = divide_up(columns, rows <= MAP_SIDE / 2 ? 2 * MAP_SIDE : MAP_SIDE);
  grid map = grid_new((int)divide_up(rows, x->block_rows), (int)divide_up(columns, x->block_columns));
  x->map = map;
  for (int64_t i = 0, k = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++, k++) {
      int64_t to = i / x->block_rows * map.columns + j / x->block_columns;
      double got = found->got[k].f / found->multiple, want = found->want[k].f;
      double distance = distance_between(got, want),
             held = distance_between(map.emitted[to], map.reference[to]);
      if (distance < held || (distance == held && fabs(want) < fabs(map.reference[to]))) continue;
      map.emitted[to] = got;
      map.reference[to] = want;
    }
}

static void gather_steps(exhibit *x, const comparison *found, int argument, point at, numeric *oracle) {
  heading h = {nullptr, argument, dims_position(&x->shape, &found->worst.element), 1};
  double step = MAX(1, fabs(at[argument][h.element].f));
  for (; x->step_count < STEP_COUNT; x->step_count++) {
    x->steps[x->step_count] = step /= 10;
    x->slopes[x->step_count] = numeric_difference(oracle, &h, step);
  }
}

/* The results' elements, or 0 if some cotangent is not an argument and so cannot be chosen. */
static int64_t jacobian_rows(const problem *p) {
  int64_t rows = 0;
  for (int i = 0; i < p->cotangents.n; i++) {
    if (values_find(graph_arguments(p->g), p->cotangents.at[i]) < 0) return 0;
    rows += count_of(p->g, p->cotangents.at[i]);
  }
  return rows;
}

/* Each row is both gradients for a cotangent that is 1 at one element and 0 at the others. */
static bool gather_jacobian(exhibit *x, const problem *p, const comparison *found, point at, int rows,
                            GError **error) {
  g_autoptr(plan) both = plan_new(p->g, VALUES(found->got_value, found->want_value), error);
  g_autofree const cell **arguments = g_memdup2(at, sizeof(cell *) * (size_t)graph_arguments(p->g).n);
  cell unit[JACOBIAN_SIDE] = {};
  for (int64_t i = 0, first = 0; i < p->cotangents.n; first += count_of(p->g, p->cotangents.at[i++]))
    arguments[node_number(node_at(p->g, p->cotangents.at[i]))] = unit + first;
  grid *m = &x->jacobian;
  *m = grid_new(rows, (int)dims_product(&x->shape));
  for (int row = 0; row < m->rows; unit[row++].f = 0) {
    unit[row].f = 1;
    if (!both || !plan_run(both, arguments, error)) break;
    for (int k = 0; k < m->columns; k++) {
      m->emitted[row * m->columns + k] = plan_output(both, 0)[k].f / found->multiple;
      m->reference[row * m->columns + k] = plan_output(both, 1)[k].f;
    }
  }
  if (*error) m->rows = 0;
  return !*error;
}

bool gather_exhibit(const ruling *r, int i, point at, case_result *result, GError **error) {
  const problem *p = r->p;
  const comparison *found = &r->comparisons[i];
  if (result->exhibits && result->exhibits->len == MOST_EXHIBITS) return true;
  double affordable = result->exhibits ? LATER_SHARE * MOST_WORK : MOST_WORK;
  exhibit *x = exhibit_add(&result->exhibits);
  *x = (exhibit){p->claims[i].index, *shape_of(p->g, p->claims[i].input)};
  gather_map(x, found);
  if (p->compiled) return true;
  if (2 * STEP_COUNT * p->forward_work <= affordable) gather_steps(x, found, x->index, at, r->oracle);
  int64_t rows = jacobian_rows(p);
  bool fits =
      rows > 1 && MAX(rows, claim_size(p, i)) <= JACOBIAN_SIDE && (double)rows * p->work <= affordable;
  return numeric_is_sound(r->oracle, error) && (!fits || gather_jacobian(x, p, found, at, (int)rows, error));
}
