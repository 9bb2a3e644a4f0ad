#include "harness/check/problem.h"

#include "kernels/eval/plan.h"
#include "kernels/eval/scratch.h"
#include "kernels/graph/compose.h"
#include "oracles/reverse/reverse.h"
#include "support/budget.h"

static int later_first(const void *left, const void *right, void *first_use) {
  const value *use = first_use;
  return use[((const claim *)right)->input] - use[((const claim *)left)->input];
}

/* The later an input is first used, the fewer backward ops lie between it and the outputs. */
static void order_claims(problem *p) {
  value *first_use = values_new(p->g, p->known);
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(p->g, v);
    if (!p->forward[v] || op_is_view(n->op) || node_is_alias(p->g, n)) continue;
    for (int k = 0; k < n->in.n; k++) first_use[behind_views(p->g, n->in.at[k])->id] = v;
  }
  g_qsort_with_data(p->claims, p->claim_count, sizeof(claim), later_first, first_use);
}

void problem_differentiate(problem *p) {
  graph *g = p->g;
  g_autofree bool *forward = graph_cone(g, p->outputs);
  p->known = g->size;
  p->forward = arena_copy(g->memory, forward, (size_t)g->size);
  order_claims(p);

  value *inputs = values_new(g, p->claim_count), *everything = values_new(g, 2 * p->claim_count);
  for (int i = 0; i < p->claim_count; i++) inputs[i] = p->claims[i].input;
  values references =
      reverse_mode(g, p->outputs, p->cotangents, (values){p->claim_count, inputs}, &p->cotangent_of);
  for (int i = 0; i < p->claim_count; i++) {
    everything[i] = p->claims[i].reference = references.at[i];
    p->elements += (double)count_of(g, inputs[i]);
    everything[p->claim_count + i] = p->claims[i].candidates.at[0];
  }
  p->forward_work = graph_work(g, p->outputs);
  p->work = graph_work(g, values_append(g, p->outputs, (values){2 * p->claim_count, everything}));
}

values problem_claimed(const problem *p) {
  g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(value));
  for (int i = 0; i < p->claim_count; i++)
    g_array_append_vals(all, p->claims[i].candidates.at, (guint)p->claims[i].candidates.n);
  return values_from_array(p->g, all);
}

bool problem_fits(const problem *p, GError **error) {

  double bytes = 0;
  for (int i = 0; i < graph_arguments(p->g).n; i++) {
    value x = graph_arguments(p->g).at[i];
    if (in_forward(p, x) || values_find(p->cotangents, x) >= 0)
      bytes += (double)sizeof(cell) * (double)count_of(p->g, x);
  }
  for (int i = 0; i < p->claim_count; i++) bytes += 3.0 * sizeof(cell) * (double)claim_size(p, i);
  return budget_allows(bytes - (double)scratch_kept(), "for its inputs alone, the graph", error);
}
