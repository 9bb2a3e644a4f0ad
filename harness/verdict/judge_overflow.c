/* Large magnitudes: the backward may not overflow its declared type where the forward and the true gradient
 * fit theirs. Values are still f64, but each is made infinite, or zero, where its type would be. */
#include "harness/verdict/judge.h"

#include "kernels/ops/build.h"

#include <math.h>

/* Its own values are the references; the outputs and the claims, kept to their ranges; the claims with only
 * their overflows; and the claims over the reals. */
typedef struct {
  judge base;
  const double *usual;
} overflow_judge;

static bool has_a_range(const node *n) {
  return dtype_is_float(n->type.element) && n->type.element != F64 && !op_is_view(n->op) &&
         n->op != OP_CONSTANT;
}

static value with_overflow(graph *g, const node *n, values operands, void *unused) {
  value v = n->in.n ? graph_copy_node(g, n, operands) : n->id;
  if (!has_a_range(n)) return v;
  value is_past = op_compare_to(g, GT, op_unary(g, OP_ABS, v), dtype_largest(n->type.element));
  return op_select(g, is_past, op_scale(g, v, INFINITY), v);
}

value within_type(graph *g, const node *n, values operands, void *unused) {
  value v = with_overflow(g, n, operands, nullptr);
  if (!has_a_range(n)) return v;
  value is_lost = op_compare_to(g, LT, op_unary(g, OP_ABS, v), cell_from_bits(n->type.element, 1).f / 2);
  return op_select(g, is_lost, op_like(g, v, 0), v);
}

static bool truth_fits(const overflow_judge *j) {
  const problem *p = j->base.p;
  bool fits = true;
  for (int i = 0; i < p->outputs.n; i++)
    fits &= relative_distance(j->base.own[p->claim_count + i], j->base.outputs[i],
                              count_of(p->g, p->outputs.at[i]), 1) <= FITTING_FORWARD;
  for (int i = 0; i < p->claim_count; i++) {
    double most = dtype_largest(element_of(p->g, p->claims[i].input)) / GRADIENT_HEADROOM;
    for (int64_t k = 0; k < claim_size(p, i); k++)
      fits &= fabs(j->base.own[i][k].f) * fabs(p->claims[i].multiple) <= most;
  }
  return fits;
}

/* A quotient by what has overflowed is a quiet zero. That is harmless where the slope is all but zero. What
 * only underflow loses is a matter of accuracy. */
static bool overflows(const overflow_judge *j, int i) {
  const problem *p = j->base.p;
  const cell **in_range = j->base.own + p->claim_count + p->outputs.n;
  const cell *overflowed = in_range[p->claim_count + i], *real = in_range[2 * p->claim_count + i];
  double largest = j->usual[i] * fabs(p->claims[i].multiple), lost = 0;
  for (int64_t k = 0; k < claim_size(p, i); k++) {
    largest = fmax(largest, fabs(real[k].f));
    lost = fmax(lost, fmin(fabs(overflowed[k].f - real[k].f), fabs(in_range[i][k].f - real[k].f)));
  }
  return !cells_are_finite(in_range[i], claim_size(p, i)) || lost > OVERFLOW_SHARE * largest;
}

static const ruling *rule_on_overflow(judge *base, const visit *v, GError **error) {
  const problem *p = base->p;
  if (!judge_move_to(base, v->at, error) || !truth_fits((overflow_judge *)base)) return &base->ruling;
  for (int i = 0; i < p->claim_count; i++)
    if (overflows((overflow_judge *)base, i)) judge_convict(base, i, (reason){REASON_OVERFLOWS});
  return judge_rule_by_claims(base);
}

judge *overflow_judge_new(const sampler *points, const double *usual) {
  const problem *p = points->p;
  overflow_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_on_overflow});
  graph *g = p->g;
  g_autofree value *in_range = g_new0(value, g->size);
  values own = NO_VALUES, claimed = problem_claimed(p);
  for (int i = 0; i < p->claim_count; i++) values_push(g, &own, p->claims[i].reference);
  values both = values_append(g, p->outputs, claimed);
  own = values_append(g, own, graph_transform(g, g, both, in_range, within_type, nullptr));
  g_autofree value *overflowed = g_new0(value, g->size);
  own = values_append(g, own, graph_transform(g, g, claimed, overflowed, with_overflow, nullptr));
  j->usual = usual;
  judge_watch(&j->base, values_append(g, own, claimed));
  return &j->base;
}
