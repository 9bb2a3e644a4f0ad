/* Large magnitudes: the backward may not overflow its declared type where the forward and the true gradient
 * fit theirs. Values are still f64, but each is made infinite, or zero, where its type would be. */
#include "harness/verdict/judge.h"

#include "kernels/ops/build.h"

#include <math.h>

/* Its own values are the references; then, kept to their ranges, the outputs and the claims. */
typedef struct {
  judge base;
  const choice *usual;
} overflow_judge;

static double largest_finite(dtype t) { return cell_from_bits(t, cell_to_bits(t, dtype_highest(t)) - 1).f; }

value within_type(graph *g, const node *n, values operands, void *unused) {
  value v = n->in.n ? graph_copy_node(g, n, operands) : n->id;
  dtype t = n->type.element;
  if (!dtype_is_float(t) || t == F64 || op_is_view(n->op) || n->op == OP_CONSTANT) return v;
  value size = op_unary(g, OP_ABS, v);
  value small = op_select(g, op_compare_to(g, LT, size, cell_from_bits(t, 1).f / 2), op_like(g, v, 0), v);
  return op_select(g, op_compare_to(g, GT, size, largest_finite(t)), op_scale(g, v, INFINITY), small);
}

static bool truth_fits(const overflow_judge *j) {
  const problem *p = j->base.p;
  bool fits = true;
  for (int i = 0; i < p->outputs.n; i++)
    fits &= relative_distance(j->base.own[p->claim_count + i], j->base.outputs[i],
                              count_of(p->g, p->outputs.at[i]), 1) <= FITTING_FORWARD;
  for (int i = 0; i < p->claim_count; i++) {
    double multiple = isfinite(j->usual[i].multiple) ? j->usual[i].multiple : 1;
    double most = largest_finite(element_of(p->g, p->claims[i].input)) / GRADIENT_HEADROOM;
    for (int64_t k = 0; k < claim_size(p, i); k++) fits &= fabs(j->base.own[i][k].f * multiple) <= most;
  }
  return fits;
}

static const ruling *rule_on_overflow(judge *base, const visit *v, GError **error) {
  const problem *p = base->p;
  if (!judge_move_to(base, v->at, error) || !truth_fits((overflow_judge *)base)) return &base->ruling;
  for (int i = 0; i < p->claim_count; i++)
    if (!cells_are_finite(base->own[p->claim_count + p->outputs.n + i], claim_size(p, i)))
      judge_convict(base, i, (reason){REASON_OVERFLOWS});
  return judge_rule_by_claims(base);
}

judge *overflow_judge_new(const sampler *points, const choice *usual) {
  const problem *p = points->p;
  overflow_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_on_overflow});
  graph *g = p->g;
  g_autofree value *map = g_new0(value, g->size);
  values references = NO_VALUES, claimed = values_append(g, p->outputs, chosen_candidates(p, usual));
  for (int i = 0; i < p->claim_count; i++) values_push(g, &references, p->claims[i].reference);
  j->usual = usual;
  judge_watch(&j->base, values_append(g, references, graph_transform(g, g, claimed, map, within_type, NULL)));
  return &j->base;
}
