#include "kernels/transform/decide.h"

#include "kernels/ops/build.h"

/* Further back, as behind a product or a sum, a value is rounded only once. */
enum { DEEPEST = 64 };

static value rounded_once(graph *g, value v, origin from) {
  dtype t = element_of(g, v);
  g->cursor = from;
  return t == F64 ? v : op_bitcast(g, op_bitcast(g, v, t == F32 ? I32 : I16), t);
}

/* A running product is read as a tree of ops on one line, and has no set order. */
static bool is_part_of_a_fold(const graph *g, const node *n) {
  for (int k = 0; n->op == OP_MULTIPLY && k < 2; k++)
    if (operand_of(g, n, k)->op == OP_MULTIPLY && operand_of(g, n, k)->from.line == n->from.line) return true;
  return false;
}

static value rounded_at_each_op(graph *g, value v, origin from, int depth, GHashTable *rounded) {
  const node *n = node_at(g, v);
  if (!is_float(g, v) || !v || n->op == OP_CONSTANT || n->op == OP_BITCAST) return v;
  value result = GPOINTER_TO_INT(g_hash_table_lookup(rounded, n));
  if (result) return result;
  bool follows = (op_is_elementwise(n->op) || op_is_view(n->op)) && !op_rounds(n->op) &&
                 !is_part_of_a_fold(g, n) && depth < DEEPEST;
  value operands[3];
  bool is_changed = false;
  for (int k = 0; follows && k < n->in.n; k++) {
    operands[k] = rounded_at_each_op(g, n->in.at[k], from, depth + 1, rounded);
    is_changed |= operands[k] != n->in.at[k];
  }
  result = is_changed ? graph_copy_node(g, n, (values){n->in.n, operands}) : v;
  if (!follows || !op_is_view(n->op)) result = rounded_once(g, result, from);
  g_hash_table_insert(rounded, (node *)n, GINT_TO_POINTER(result));
  return result;
}

value copy_as_decided(graph *g, const node *n, values operands, GHashTable *rounded) {
  bool truncates = n->op == OP_CONVERT && !dtype_is_float(n->type.element) && n->type.element != I1;
  if (!truncates && !op_rounds(n->op)) return graph_copy_node(g, n, operands);
  return graph_copy_node(g, n, VALUES(rounded_at_each_op(g, operands.at[0], n->from, 0, rounded)));
}

value straight_through(graph *g, value v, value x) {
  return op_add(g, v, op_sub(g, x, op_unary(g, OP_STOP_GRADIENT, x)));
}

value behind_rounding(const graph *g, const node *n, values operands) {
  const node *bits = node_at(g, n->op == OP_BITCAST ? operands.at[0] : NO_VALUE);
  return bits->op == OP_BITCAST && type_equal(type_of(g, bits->in.at[0]), &n->type) ? bits->in.at[0]
                                                                                    : NO_VALUE;
}
