#include "kernels/transform/fold_constant.h"

#include "kernels/graph/compose.h"

/* A short file can describe a huge constant. Reading it must stay quick. */
constexpr double MOST_WORK = 1 << 28;

const cell *fold_constant(graph *g, value v, point known) {
  if (g->error) return nullptr;
  const node *n = node_at(g, v);
  if (n->op == OP_CONSTANT && (!node_is_splat(n) || n->count <= 1)) return n->attr;
  g_autoptr(graph) alone = graph_extract(g, graph_arguments(g), VALUES(v));
  g_autofree bool *needed = graph_cone(alone, alone->results);
  for (int i = 0; i < graph_arguments(alone).n; i++)
    if (needed[graph_arguments(alone).at[i]] && !(known && known[i])) return nullptr;
  g_autoptr(GError) error = nullptr;
  g_autoptr(plan) p =
      graph_work(alone, alone->results) <= MOST_WORK ? plan_new(alone, alone->results, &error) : nullptr;
  if (p && plan_run(p, known, &error))
    return arena_copy(g->memory, plan_output(p, 0), sizeof(cell) * (size_t)n->count);
  graph_fail(g, "the constant %s cannot be folded: %s", type_text(&n->type).s,
             error ? error->message : "it takes more than 2^28 operations");
  return nullptr;
}
