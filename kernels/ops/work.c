/* How long ops take, roughly. */
#include "kernels/ops/kernel.h"

double node_work(const graph *g, const node *n) {
  /* BLAS does about two multiply-adds in the time that a loop over memory takes for one addition. */
  const double per_product = 0.4;
  double count = (double)n->count;
  if (op_is_elementwise(n->op)) return count * op_table(n->op)->cost;
  if (n->op == OP_DOT) {
    dims contracted = dims_pick(shape_of(g, n->in.at[0]), &((const dot_attr *)n->attr)->contract[0]);
    return count * (1 + per_product * (double)dims_product(&contracted));
  }
  if (n->op == OP_CONVOLUTION) {
    const node *weights = operand_of(g, n, 1);
    int64_t filters = weights->type.shape.at[((const conv_attr *)n->attr)->kernel_axes.at[0]];
    return count * (1 + per_product * (double)weights->count / (double)MAX(filters, 1));
  }
  if (n->op == OP_REDUCE_WINDOW || n->op == OP_WINDOW_PICK)
    return count * 2 * (double)dims_product(&((const window_attr *)n->attr)->extent);
  if (n->op == OP_SORT_ORDER) return count * 1000;
  for (int i = 0; i < n->in.n; i++) count = MAX(count, (double)operand_of(g, n, i)->count);
  return op_is_view(n->op) || n->in.n == 0 ? (double)n->count / 2 : count;
}
