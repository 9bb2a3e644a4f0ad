#include "kernels/transform/simplify.h"

#include "kernels/ops/build.h"

static value rebuild(graph *g, const node *n, dims shape, values operands) {
  node changed = *n;
  changed.type.shape = shape;
  changed.in = operands;
  return graph_add(g, &changed);
}

static value splat_as(graph *g, const node *splat, dims shape) { return rebuild(g, splat, shape, NO_VALUES); }

/* Whether the axes longer than 1 keep their order, so that only unit axes move. */
static bool keeps_order(const dims *shape, const dims *places) {
  int64_t previous = -1;
  for (int a = 0; a < places->n; a++) {
    if (shape->at[a] == 1) continue;
    if (places->at[a] < previous) return false;
    previous = places->at[a];
  }
  return true;
}

/* Unit axes of the operand are dropped, so that two broadcasts of one thing look the same. */
static value simplify_broadcast(graph *g, const node *n, const node *x) {
  const dims *axes = n->attr;
  if (n->count == x->count && n->count > 0 && keeps_order(&x->type.shape, axes))
    return op_reshape(g, x->id, n->type.shape);
  if (x->op == OP_BROADCAST) return op_broadcast(g, x->in.at[0], n->type.shape, dims_pick(axes, x->attr));
  if (!dims_has(&x->type.shape, 1)) return NO_VALUE;
  dims shape = {}, places = {};
  for (int a = 0; a < axes->n; a++)
    if (x->type.shape.at[a] != 1) dims_push(&shape, x->type.shape.at[a]), dims_push(&places, axes->at[a]);
  return op_broadcast(g, op_reshape(g, x->id, shape), n->type.shape, places);
}

static value simplify_view(graph *g, const node *n) {
  const node *x = operand_of(g, n, 0);
  const dims *shape = &n->type.shape;
  if (node_is_splat(x)) return splat_as(g, x, *shape);
  if (x->op == OP_BROADCAST && shape_of(g, x->in.at[0])->n == 0)
    return op_broadcast(g, x->in.at[0], *shape, NO_DIMS);
  switch (n->op) {
  case OP_BROADCAST: return simplify_broadcast(g, n, x);
  case OP_RESHAPE:
    if (x->op == OP_RESHAPE) return op_reshape(g, x->in.at[0], *shape);
    return dims_equal(shape, &x->type.shape) ? x->id : NO_VALUE;
  case OP_TRANSPOSE:
    if (x->op == OP_TRANSPOSE) return op_transpose(g, x->in.at[0], dims_pick(x->attr, n->attr));
    return keeps_order(shape, n->attr) ? op_reshape(g, x->id, *shape) : NO_VALUE;
  case OP_SLICE: return dims_equal(shape, &x->type.shape) ? x->id : NO_VALUE;
  default: {
    dims reversed = dims_pick(shape, n->attr);
    return dims_all(&reversed, 1) ? x->id : NO_VALUE;
  }
  }
}

/* op(broadcast(a), broadcast(b)) is broadcast(op(a, b)): a per-channel rsqrt is taken once per channel. */
static value before_broadcast(graph *g, const node *n) {
  dims varying = {};
  for (int k = 0; k < n->in.n; k++) {
    const node *x = operand_of(g, n, k);
    if (x->op != OP_BROADCAST && !node_is_splat(x)) return NO_VALUE;
    for (int a = 0; x->op == OP_BROADCAST && a < ((const dims *)x->attr)->n; a++)
      if (!dims_has(&varying, ((const dims *)x->attr)->at[a]))
        dims_push(&varying, ((const dims *)x->attr)->at[a]);
  }
  dims constant = dims_others(n->type.shape.n, &varying);
  varying = dims_others(n->type.shape.n, &constant);
  dims shape = dims_pick(&n->type.shape, &varying);
  if (dims_product(&shape) >= n->count) return NO_VALUE;
  value small[3];
  for (int k = 0; k < n->in.n; k++) {
    const node *x = operand_of(g, n, k);
    dims places = x->op == OP_BROADCAST ? *(const dims *)x->attr : NO_DIMS;
    for (int a = 0; a < places.n; a++) places.at[a] = dims_find(&varying, places.at[a]);
    small[k] = x->op == OP_BROADCAST ? op_broadcast(g, x->in.at[0], shape, places) : splat_as(g, x, shape);
  }
  return op_broadcast(g, rebuild(g, n, shape, (values){n->in.n, small}), n->type.shape, varying);
}

/* op(reshape(a), reshape(b)) is reshape(op(a, b)), so the reshapes around a flattened layer cancel. */
static value before_reshape(graph *g, const node *n) {
  const dims *shape = nullptr;
  for (int k = 0; k < n->in.n; k++) {
    const node *x = operand_of(g, n, k);
    if (node_is_splat(x)) continue;
    if (x->op != OP_RESHAPE || (shape && !dims_equal(shape, shape_of(g, x->in.at[0])))) return NO_VALUE;
    shape = shape_of(g, x->in.at[0]);
  }
  if (!shape) return NO_VALUE;
  value inner[3];
  for (int k = 0; k < n->in.n; k++) inner[k] = op_reshape(g, n->in.at[k], *shape);
  return op_reshape(g, rebuild(g, n, *shape, (values){n->in.n, inner}), n->type.shape);
}

/* x + (slices added into zeros) is the slices added into x, which costs only as much as they do. */
static value scatter_into(graph *g, value x, const node *n) {
  bool adds = n->op == OP_SCATTER && ((const index_attr *)n->attr)->combine == OP_ADD &&
              is_constant(g, n->in.at[0], 0);
  return adds && 4 * operand_of(g, n, 2)->count < n->count
             ? rebuild(g, n, n->type.shape, VALUES(x, n->in.at[1], n->in.at[2]))
             : NO_VALUE;
}

static value simplify_elementwise(graph *g, const node *n) {
  value a = n->in.at[0], b = n->in.at[n->in.n - 1];
  bool adds = n->op == OP_ADD || n->op == OP_SUBTRACT, scales = n->op == OP_MULTIPLY || n->op == OP_DIVIDE;
  if ((adds && is_constant(g, b, 0)) || (scales && is_constant(g, b, 1))) return a;
  if ((n->op == OP_ADD && is_constant(g, a, 0)) || (n->op == OP_MULTIPLY && is_constant(g, a, 1))) return b;
  if ((n->op == OP_ADD || n->op == OP_MULTIPLY) && a > b) return op_binary(g, n->op, b, a);
  if (n->op == OP_JITTER) return NO_VALUE;
  value v = n->op == OP_ADD ? scatter_into(g, a, node_at(g, b)) : NO_VALUE;
  if (!v) v = before_broadcast(g, n);
  return v ? v : before_reshape(g, n);
}

/* A pad with zeros along spatial axes alone, seen through a convolution's numbering of its operand. */
static bool spatial_zero_pad(const graph *g, const node *x, const dims *axes, pad_attr *spatial) {
  if (x->op != OP_PAD || !is_constant(g, x->in.at[1], 0) || operand_of(g, x, 0)->count == 0) return false;
  const pad_attr *padding = x->attr;
  *spatial = (pad_attr){};
  for (int a = 0; a < axes->n; a++) {
    int64_t axis = axes->at[a], low = padding->low.at[axis], high = padding->high.at[axis];
    if (a < 2 && (low || high || padding->interior.at[axis])) return false;
    if (a < 2) continue;
    dims_push(&spatial->low, low);
    dims_push(&spatial->high, high);
    dims_push(&spatial->interior, padding->interior.at[axis]);
  }
  return true;
}

/* Transposes become dimension numbers, and zero pads become dilations, whose holes are never multiplied. */
static value simplify_convolution(graph *g, const node *n) {
  for (int side = 0; side < 2 && n->count > 0; side++) {
    conv_attr how = *(const conv_attr *)n->attr;
    value operands[2] = {n->in.at[0], n->in.at[1]};
    const node *x = operand_of(g, n, side);
    dims *axes = side ? &how.kernel_axes : &how.input_axes,
         *dilation = side ? &how.kernel_dilation : &how.input_dilation;
    pad_attr padding;
    if (x->op == OP_TRANSPOSE) {
      *axes = dims_pick(x->attr, axes);
    } else if (dims_all(dilation, 1) && spatial_zero_pad(g, x, axes, &padding)) {
      for (int a = 0; a < dilation->n; a++) {
        dilation->at[a] = padding.interior.at[a] + 1;
        how.low.at[a] += side ? -padding.low.at[a] : padding.low.at[a];
        how.high.at[a] += side ? -padding.high.at[a] : padding.high.at[a];
      }
    } else {
      continue;
    }
    operands[side] = x->in.at[0];
    return op_convolution(g, operands[0], operands[1], how);
  }
  return NO_VALUE;
}

/* A transposed operand is read in place, where that leaves the result's axes in order. */
static value simplify_dot(graph *g, const node *n) {
  for (int side = 0; side < 2; side++) {
    const node *x = operand_of(g, n, side);
    if (x->op != OP_TRANSPOSE) continue;
    dot_attr axes = *(const dot_attr *)n->attr;
    dims free = dot_free_axes(&x->type.shape, &axes, side), moved = dims_pick(x->attr, &free);
    if (!dims_ascend(&moved)) continue;
    axes.batch[side] = dims_pick(x->attr, &axes.batch[side]);
    axes.contract[side] = dims_pick(x->attr, &axes.contract[side]);
    return op_dot(g, side ? n->in.at[0] : x->in.at[0], side ? x->in.at[0] : n->in.at[1], axes);
  }
  return NO_VALUE;
}

static value simplify(graph *g, const node *n) {
  if (op_is_view(n->op)) return simplify_view(g, n);
  if (op_is_elementwise(n->op)) return simplify_elementwise(g, n);
  if (n->op == OP_CONVOLUTION) return simplify_convolution(g, n);
  if (n->op == OP_DOT) return simplify_dot(g, n);
  if (n->op == OP_REDUCE && n->count == operand_of(g, n, 0)->count)
    return op_reshape(g, n->in.at[0], n->type.shape);
  return NO_VALUE;
}

graph *graph_new_simplifying(void) {
  graph *g = graph_new();
  g->rewrite = simplify;
  graph_merge_equal_nodes(g);
  return g;
}
