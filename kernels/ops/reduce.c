/* Reductions by one associative op. They have no initial value: an empty one gives the op's identity. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "support/parallel.h"

#include <math.h>

bool combiner_identity(opcode op, dtype element, cell *identity) {
  switch (op) {
  case OP_ADD:
  case OP_OR:
  case OP_XOR: *identity = (cell){}; break;
  case OP_MULTIPLY: *identity = cell_from_real(element, 1); break;
  case OP_MAXIMUM: *identity = dtype_lowest(element); break;
  case OP_MINIMUM: *identity = dtype_highest(element); break;
  case OP_AND: *identity = cell_from_bits(element, UINT64_MAX); break;
  default: return false;
  }
  /* Float products are lowered to a tree, whose derivative stays right where a factor is zero. */
  return lane_kernel_for(op, element) && !(op == OP_MULTIPLY && dtype_is_float(element));
}

value op_reduce(graph *g, opcode combine, value x, dims axes) {
  const tensor_type *type = type_of(g, x);
  cell identity;
  if (!dims_are_axes(&axes, type->shape.n) || !combiner_identity(combine, type->element, &identity))
    return graph_fail(g, "%s cannot be reduced by %s along %s", type_text(type).s, op_table(combine)->name,
                      dims_text(&axes).s);
  if (axes.n == 0) return x;
  dims kept = dims_others(type->shape.n, &axes);
  reduce_attr how = {dims_others(type->shape.n, &kept), combine};
  return add_op(g, OP_REDUCE, (tensor_type){type->element, dims_pick(&type->shape, &kept)}, VALUES(x), &how,
                sizeof how);
}

value op_reduce_all(graph *g, opcode combine, value x) {
  return op_reduce(g, combine, x, dims_range(0, shape_of(g, x)->n));
}

layout reduce_targets(const dims *input, const dims *axes) {
  layout l = layout_dense(input);
  int64_t stride = 1;
  for (int a = l.rank - 1; a >= 0; a--) {
    l.stride[a] = dims_has(axes, a) ? 0 : stride;
    if (!dims_has(axes, a)) stride *= l.extent[a];
  }
  layout_merge(&l);
  return l;
}

enum { PARTIAL_SUMS = 16 };

static inline double sum_of(const cell *x, int64_t n) {
  double total = 0;
  int64_t k = 0;
  if (n >= PARTIAL_SUMS) {
    double sums[PARTIAL_SUMS] = {};
    for (; k + PARTIAL_SUMS <= n; k += PARTIAL_SUMS) {
#pragma omp simd
      for (int s = 0; s < PARTIAL_SUMS; s++) sums[s] += x[k + s].f;
    }
    for (int s = 0; s < 4; s++) total += (sums[s] + sums[s + 4]) + (sums[s + 8] + sums[s + 12]);
  }
  for (; k < n; k++) total += x[k].f;
  return total;
}

/* The largest of `best` and sign * x, or NaN if there is one. */
static inline double extreme_of(const cell *x, int64_t n, double sign, double best) {
  for (int64_t k = 0; k < n; k++) {
    if (isnan(x[k].f)) return NAN;
    best = sign * x[k].f > best ? sign * x[k].f : best;
  }
  return best;
}

VECTORIZED void reduce_into(opcode combine, dtype element, const layout *targets, int64_t start,
                            int64_t count, const cell *from, cell *totals) {
  if (count == 0) return;
  lane_kernel *step = lane_kernel_for(combine, element);
  bool across = targets->stride[targets->rank - 1] == 0;
  double sign = combine == OP_MAXIMUM ? 1 : -1;
  cursor c;
  cursor_start(&c, targets, start);
  for (int64_t n = 0; count > 0; count -= n, from += n) {
    n = cursor_run(&c, count);
    cell *total = totals + c.offset;
    if (!across)
      step(&(lanes){n, total, from, nullptr, total, element, element, nullptr});
    else if (dtype_is_float(element))
      total->f =
          combine == OP_ADD ? total->f + sum_of(from, n) : sign * extreme_of(from, n, sign, sign * total->f);
    else
      for (int64_t k = 0; k < n; k++)
        step(&(lanes){1, total, from + k, nullptr, total, element, element, nullptr});
    cursor_advance(&c, n);
  }
}

void run_reduce(const graph *g, const node *n, const cell *const *in, cell *out) {
  const reduce_attr *how = n->attr;
  const node *x = operand_of(g, n, 0);
  layout targets = reduce_targets(&x->type.shape, &how->axes);
  cell identity = {};
  combiner_identity((opcode)how->combine, n->type.element, &identity);
  cells_fill(out, n->count, identity);
  reduce_into((opcode)how->combine, n->type.element, &targets, 0, x->count, in[0], out);
}
