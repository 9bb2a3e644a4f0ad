#include "harness/check/execute.h"

#include "kernels/graph/compose.h"
#include "kernels/transform/simplify.h"
#include "kernels/transform/straighten.h"
#include "oracles/rounding.h"
#include "support/error.h"
#include "support/progress.h"

#include <math.h>

/* Expected values were computed in the declared type, and ours in f64. So they may differ by a few ulps of
 * that type, and beyond that by however far such rounding in every op is measured to move the result. */
enum { CLOSE_ULPS = 4, SAMPLES = 12, SPREAD_MARGIN = 3 };

typedef struct {
  const program *p;
  point arguments;
  const expectation *check;
  const node *n;
  const cell *actual, *expected;
  double *spread; /* or NULL, until it is measured */
} trial;

static bool element_holds(const trial *t, int64_t k) {
  dtype type = t->n->type.element;
  if (!dtype_is_float(type)) return t->actual[k].i == t->expected[k].i;
  double actual = dtype_round(type, t->actual[k].f), expected = dtype_round(type, t->expected[k].f);
  if (actual == expected || (isnan(actual) && isnan(expected))) return true;
  /* Hardware flushes subnormals to zero. */
  double smallest_normal = ldexp(cell_from_bits(type, 1).f, dtype_precision(type) - 1);
  double close = ldexp(CLOSE_ULPS * fabs(expected), 1 - dtype_precision(type)) + smallest_normal;
  return isfinite(expected) && fabs(actual - expected) <= (t->check->exact ? 0 : close) +
                                                              (t->spread ? SPREAD_MARGIN * t->spread[k] : 0);
}

static int64_t first_failure(const trial *t) {
  for (int64_t k = 0; k < t->n->count; k++)
    if (!element_holds(t, k)) return k;
  return -1;
}

static bool measure_spread(trial *t, GError **error) {
  g_autoptr(graph) g = graph_new_simplifying();
  values sides = VALUES(t->check->actual, t->check->expected);
  straightener into = {.into = g, .at = t->arguments};
  g_autofree value *map =
      straighten(&into, t->p->g, graph_arguments_like(g, t->p->g, graph_arguments(t->p->g)), sides);
  if (g->error) return refuse(error, "%s", g->error);
  g_autoptr(rounding) r = rounding_new(g, values_map(g, sides, map), ROUND_DECLARED);
  for (int sample = 0; sample < SAMPLES && first_failure(t) >= 0; sample++) {
    if (!rounding_sample(r, t->arguments, sample, error)) return false;
    for (int64_t k = 0; k < t->n->count; k++) {
      double moved = fabs(rounding_output(r, 0)[k].f - t->actual[k].f) +
                     fabs(rounding_output(r, 1)[k].f - t->expected[k].f);
      if (isfinite(moved)) t->spread[k] = MAX(t->spread[k], moved);
    }
  }
  return true;
}

static bool honour(trial t, GPtrArray *failures, GError **error) {
  if (first_failure(&t) < 0) return true;
  dtype type = t.n->type.element;
  g_autofree double *spread = t.spread = g_new0(double, t.n->count);
  if (spread && dtype_is_float(type) && !measure_spread(&t, error)) return false;
  int64_t k = first_failure(&t);
  if (k < 0) return true;
  dims element = dims_coordinates(&t.n->type.shape, k);
  g_ptr_array_add(failures,
                  g_strdup_printf("%s:%d: at %s, the value is %.17g where %.17g is expected", t.p->path,
                                  t.check->line, dims_text(&element).s, cell_to_real(type, t.actual[k]),
                                  cell_to_real(type, t.expected[k])));
  return true;
}

bool execute(const program *p, point arguments, execution *e, GError **error) {
  graph *g = e->g = graph_new_simplifying();
  e->failures = g_ptr_array_new_with_free_func(g_free);
  const expectation *checks = (const expectation *)(const void *)p->expectations->data;
  g_autoptr(GArray) sides = g_array_new(FALSE, FALSE, sizeof(value));
  for (guint i = 0; i < p->expectations->len; i++)
    g_array_append_vals(sides, (value[]){checks[i].actual, checks[i].expected}, 2);
  values strays = values_from_array(g, p->stray_indices), formal = graph_arguments(p->g);
  values wanted = values_append(g, values_append(g, p->g->results, values_from_array(g, sides)), strays);
  g_autofree bool *needed = graph_cone(p->g, wanted);
  g_autofree value *map = g_new0(value, p->g->size);
  for (int i = 0; i < formal.n; i++) {
    const char *name = program_argument_name(p, i);
    if (needed[formal.at[i]] && !arguments[i])
      return refuse(error, "%s: the argument %s, %s, needs a value: give --input %s=FILE", p->path, name,
                    type_text(type_of(p->g, formal.at[i])).s, name + 1);
    map[formal.at[i]] = graph_argument(g, *type_of(p->g, formal.at[i]));
  }
  wanted = graph_substitute(g, p->g, wanted, map);
  if (g->error) return refuse(error, "%s: %s", p->path, g->error);
  progress_extend(graph_work(g, wanted));
  e->plan = plan_new(g, wanted, error);
  bool done = e->plan && plan_run(e->plan, arguments, error);
  for (int i = 0; done && i < strays.n; i++) {
    int line = node_at(p->g, strays.at[i])->from.line;
    if (plan_output(e->plan, wanted.n - strays.n + i)->i)
      done = refuse(error, "node %d (%s): an index is out of range", line, program_node_source(p, line)->op);
  }
  for (int i = 0, first = p->g->results.n; done && i < (int)p->expectations->len; i++, first += 2)
    done = honour((trial){p, arguments, &checks[i], node_at(g, wanted.at[first]), plan_output(e->plan, first),
                          plan_output(e->plan, first + 1), NULL},
                  e->failures, error);
  if (!done) g_prefix_error(error, "%s: ", p->path);
  return done;
}

void execution_clear(execution *e) {
  plan_free(e->plan);
  graph_free(e->g);
  if (e->failures) g_ptr_array_free(e->failures, TRUE);
}
