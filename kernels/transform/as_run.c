#include "kernels/transform/as_run.h"

#include "kernels/ops/build.h"

value op_rounded(graph *g, value v) {
  dtype t = element_of(g, v);
  return dtype_is_float(t) && t != F64 ? op_bitcast(g, op_bitcast(g, v, t == F32 ? U32 : U16), t) : v;
}

static value run_in_type(graph *g, const node *n, values operands, void *exact_sums) {
  if (n->in.n == 0) return n->id;
  bool scatters =
      n->op == OP_SCATTER && ((const index_attr *)n->attr)->combine == OP_ADD && is_float(g, n->id);
  bool is_exact = exact_sums && ((const bool *)exact_sums)[n->id] && (n->op == OP_ADD || scatters);
  if (is_exact || op_is_view(n->op)) return graph_copy_node(g, n, operands);
  if (!scatters) return op_rounded(g, graph_copy_node(g, n, operands));
  index_attr how = *(const index_attr *)n->attr;
  how.rounds = true;
  node rounding = *n;
  rounding.attr = &how;
  return graph_copy_node(g, &rounding, operands);
}

values graph_as_run(graph *g, values roots, value *map, const bool *exact_sums) {
  return graph_transform(g, g, roots, map, run_in_type, (void *)exact_sums);
}
