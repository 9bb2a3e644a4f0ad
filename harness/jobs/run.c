#include "harness/jobs/jobs.h"

#include "harness/verdict/agreement.h"
#include "kernels/transform/decide.h"
#include "kernels/transform/simplify.h"
#include "kernels/transform/straighten.h"
#include "support/error.h"

#include <math.h>

/* At the first element that differs at all. */
static mismatch compare_bits(const node *n, const cell *got, const cell *want) {
  for (int64_t k = 0; k < n->count; k++)
    if (got[k].i != want[k].i)
      return (mismatch){dims_coordinates(&n->type.shape, k), cell_to_real(n->type.element, got[k]),
                        cell_to_real(n->type.element, want[k]), 0, 1};
  return (mismatch){.count = 0};
}

/* Expected values were computed in the declared type, and ours in f64. So they may differ by a few ulps of
 * that type, and beyond that by however far such rounding in every op is measured to move the result. */
static bool compare_floats(const program *p, point at, const expectation *check, const cell *actual,
                           const cell *expected, mismatch *worst, GError **error) {
  dtype t = element_of(p->g, check->actual);
  int64_t count = count_of(p->g, check->actual);
  g_autofree cell *got = g_new0(cell, count), *want = g_new0(cell, count);
  for (int64_t k = 0; k < count; k++) {
    double a = dtype_round(t, actual[k].f), b = dtype_round(t, expected[k].f);
    if (!isfinite(b) && (a == b || (isnan(a) && isnan(b)))) continue;
    got[k].f = isfinite(b) ? a : NAN;
    want[k].f = b;
  }
  g_autoptr(graph) g = graph_new_simplifying();
  g_auto(comparer)
      c = {p->g, VALUES(check->actual, check->expected), {OPERATION_ULPS, DECLARED_OPERATION_ULPS}};
  c.relative = check->exact ? 0 : ldexp(EXPECTED_ULPS, 1 - dtype_precision(t));
  /* Hardware flushes subnormals to zero. */
  c.absolute = check->exact ? 0 : ldexp(cell_from_bits(t, 1).f, dtype_precision(t) - 1);
  comparison x = {NO_VALUE, check->expected, got, want, 1};
  compare_all(&c, at, &x, 1, error);
  if (x.worst.count) {
    /* Only a program that is straight-line can be perturbed. */
    values inputs = graph_arguments_like(g, p->g, graph_arguments(p->g));
    g_autofree value *map = straighten(&(straightener){.into = g, .at = at}, p->g, inputs, c.roots);
    if (g->error) return refuse(error, "%s", g->error);
    c = (comparer){
        g, values_map(g, c.roots, map), c.noise, EXPECTED_SAMPLES, EXPECTED_SAMPLES, c.relative, c.absolute};
    x = (comparison){c.roots.at[0], c.roots.at[1], got, want, 1};
    if (!compare_all(&c, at, &x, 1, error)) return false;
  }
  *worst = x.worst;
  if (worst->count) worst->emitted = actual[dims_position(shape_of(p->g, check->actual), &worst->element)].f;
  return true;
}

static bool honour_expectations(const program *p, point at, execution *e, GError **error) {
  e->unmet = arena_array(e->g->memory, unmet_expectation, p->expectations->len);
  for (int i = 0, output = p->g->results.n; i < (int)p->expectations->len; i++, output += 2) {
    const expectation *check = &g_array_index(p->expectations, expectation, i);
    const cell *actual = plan_output(e->plan, output), *expected = plan_output(e->plan, output + 1);
    mismatch worst = compare_bits(node_at(p->g, check->actual), actual, expected);
    if (worst.count && is_float(p->g, check->actual) &&
        !compare_floats(p, at, check, actual, expected, &worst, error))
      return false;
    if (worst.count) e->unmet[e->unmet_count++] = (unmet_expectation){check->line, worst};
  }
  return true;
}

static value copy_for_running(graph *g, const node *n, values operands, void *rounded) {
  return copy_as_decided(g, n, operands, rounded);
}

bool execute(const program *p, point arguments, execution *e, GError **error) {
  graph *g = e->g = graph_new_simplifying();
  values sides = NO_VALUES, strays = p->stray_indices, formal = graph_arguments(p->g);
  for (guint i = 0; i < p->expectations->len; i++) {
    values_push(g, &sides, g_array_index(p->expectations, expectation, i).actual);
    values_push(g, &sides, g_array_index(p->expectations, expectation, i).expected);
  }
  values wanted = values_append(g, values_append(g, p->g->results, sides), strays);
  g_autofree bool *needed = graph_cone(p->g, wanted);
  for (int i = 0; i < formal.n; i++) {
    const char *name = program_argument_name(p, i);
    if (needed[formal.at[i]] && !arguments[i])
      return refuse(error, "%s: the argument %s, %s, needs a value: give --input %s=FILE", p->path, name,
                    type_text(type_of(p->g, formal.at[i])).s, name + 1);
  }
  g_autofree value *map = graph_bind(p->g, graph_arguments_like(g, p->g, formal));
  g_autoptr(GHashTable) rounded = g_hash_table_new(nullptr, nullptr);
  e->plan = plan_new(g, graph_transform(g, p->g, wanted, map, copy_for_running, rounded), error);
  bool done = e->plan && plan_run(e->plan, arguments, error);
  for (int i = 0; done && i < strays.n; i++) {
    int line = node_at(p->g, strays.at[i])->from.line;
    if (plan_output(e->plan, wanted.n - strays.n + i)->i)
      done = refuse(error, "node %d (%s): an index is out of range", line, program_node_source(p, line)->op);
  }
  if (done && honour_expectations(p, arguments, e, error)) return true;
  g_prefix_error(error, "%s: ", p->path);
  return false;
}

void execution_clear(execution *e) {
  plan_free(e->plan);
  graph_free(e->g);
}
