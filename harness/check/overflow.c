/* Large magnitudes. Values are still computed in f64, but each is made infinite, or zero, where its type
 * would be. */
#include "harness/check/edges.h"

#include "harness/check/compare.h"
#include "kernels/ops/build.h"

#include <math.h>

/* Past where exp overflows each type, and squares overflow f16. */
static const double SCALES[] = {100, 8, 1000, 30, 1e5};
enum { DRAWS_PER_SCALE = 3 };

static double largest_finite(dtype t) { return cell_from_bits(t, cell_to_bits(t, dtype_highest(t)) - 1).f; }

static value within_type(graph *g, value v) {
  dtype t = element_of(g, v);
  if (!dtype_is_float(t) || t == F64) return v;
  value size = op_unary(g, OP_ABS, v);
  value small = op_select(g, op_compare_to(g, LT, size, cell_from_bits(t, 1).f / 2), op_like(g, v, 0), v);
  return op_select(g, op_compare_to(g, GT, size, largest_finite(t)), op_scale(g, v, INFINITY), small);
}

/* Adds a second copy of the roots, in which every value keeps to the range of its type. */
static values narrowed(graph *g, values roots) {
  int size = g->size;
  g_autofree bool *needed = graph_cone(g, roots);
  g_autofree value *map = g_new0(value, size);
  for (value v = 1; v < size; v++) {
    const node *n = node_at(g, v);
    if (!needed[v]) continue;
    map[v] = n->in.n ? graph_copy_node(g, n, values_map(g, n->in, map)) : v;
    if (!op_is_view(n->op) && n->op != OP_CONSTANT) map[v] = within_type(g, map[v]);
  }
  return values_map(g, roots, map);
}

static bool fits(const cell *x, int64_t count, double multiple, dtype t) {
  bool inside = true;
  for (int64_t k = 0; k < count; k++) inside &= fabs(x[k].f * multiple) <= largest_finite(t) / 2;
  return inside;
}

/* The plan's outputs are the forward's results and the references, then the narrowed results and claims. */
static void judge_large(const problem *p, const plan *both, point at, const reading *usual,
                        case_result *result) {
  int narrow = p->outputs.n + p->claim_count;
  for (int i = 0; i < p->outputs.n; i++)
    if (relative_distance(plan_output(both, narrow + i), plan_output(both, i),
                          count_of(p->g, p->outputs.at[i]), 1) > 1e-2)
      return;
  for (int i = 0; i < p->claim_count; i++) {
    const node *x = node_at(p->g, p->claims[i].input);
    double multiple = isfinite(usual[i].multiple) ? usual[i].multiple : 1;
    if (!fits(plan_output(both, p->outputs.n + i), x->count, multiple, x->type.element)) return;
  }
  for (int i = 0; i < p->claim_count; i++)
    if (!cells_are_finite(plan_output(both, narrow + p->outputs.n + i), claim_size(p, i)))
      fail_at_edge(p, i, at,
                   "overflows its declared type on large inputs, where the forward and the true gradient fit",
                   result);
}

bool check_overflow(const problem *p, sampler *s, const domain_kind *domains, const reading *usual,
                    case_result *result, GError **error) {
  graph *g = p->g;
  value *references = values_new(g, p->claim_count), *claimed = values_new(g, p->claim_count);
  for (int i = 0; i < p->claim_count; i++)
    references[i] = p->claims[i].reference, claimed[i] = p->claims[i].candidates.at[usual[i].chosen];
  values narrow = narrowed(g, values_append(g, p->outputs, (values){p->claim_count, claimed}));
  g_autoptr(plan) both = plan_new(
      g, values_append(g, values_append(g, p->outputs, (values){p->claim_count, references}), narrow), error);
  int points = is_costly(p) ? 1 : DRAWS_PER_SCALE * (int)G_N_ELEMENTS(SCALES);
  for (int number = 0; both && number < points && result->verdict == VERDICT_PASS; number++) {
    point at = sampler_draw_scaled(s, number, domains, SCALES[number % G_N_ELEMENTS(SCALES)]);
    if (!plan_run(both, at, error)) return false;
    judge_large(p, both, at, usual, result);
  }
  return both != NULL;
}
