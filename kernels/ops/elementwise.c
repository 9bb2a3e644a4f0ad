/* Elementwise ops: their type rules, and evaluating one over whole tensors. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "support/parallel.h"

static bool same_types(graph *g, opcode op, value a, value b) {
  return type_equal(type_of(g, a), type_of(g, b)) ||
         graph_fail(g, "%s needs operands of one type, not %s and %s", op_table(op)->name,
                    type_text(type_of(g, a)).s, type_text(type_of(g, b)).s);
}

static value elementwise(graph *g, opcode op, dtype result, values in, const void *attr, size_t attr_size) {
  dtype t = element_of(g, in.at[0]);
  domain given = dtype_is_float(t) ? ON_FLOATS : t == I1 ? ON_BOOLEANS : ON_INTEGERS;
  const op_row *row = op_table(op);
  if (row->arity != in.n) return graph_fail(g, "%s takes %d operands, not %d", row->name, row->arity, in.n);
  if (!(row->domain & given)) return graph_fail(g, "%s is not defined on %s", row->name, dtype_name(t));
  return add_op(g, op, (tensor_type){result, *shape_of(g, in.at[0])}, in, attr, attr_size);
}

value op_unary(graph *g, opcode op, value x) {
  return elementwise(g, op, op == OP_IS_FINITE ? I1 : element_of(g, x), VALUES(x), nullptr, 0);
}

value op_binary(graph *g, opcode op, value a, value b) {
  return same_types(g, op, a, b) ? elementwise(g, op, element_of(g, a), VALUES(a, b), nullptr, 0) : NO_VALUE;
}

value op_compare_as(graph *g, compare_attr how, value a, value b) {
  return same_types(g, OP_COMPARE, a, b) ? elementwise(g, OP_COMPARE, I1, VALUES(a, b), &how, sizeof how)
                                         : NO_VALUE;
}

value op_compare(graph *g, direction is, value a, value b) {
  return op_compare_as(g, (compare_attr){is, false}, a, b);
}

static value spread_scalar(graph *g, value x, value like) {
  bool spread = shape_of(g, x)->n == 0 && shape_of(g, like)->n > 0;
  return spread ? op_broadcast(g, x, *shape_of(g, like), NO_DIMS) : x;
}

value op_select(graph *g, value predicate, value on_true, value on_false) {
  predicate = spread_scalar(g, predicate, on_true);
  if (!same_types(g, OP_SELECT, on_true, on_false)) return NO_VALUE;
  if (element_of(g, predicate) != I1 || !dims_equal(shape_of(g, predicate), shape_of(g, on_true)))
    return graph_fail(g, "%s cannot select among %s", type_text(type_of(g, predicate)).s,
                      type_text(type_of(g, on_true)).s);
  return elementwise(g, OP_SELECT, element_of(g, on_true), VALUES(predicate, on_true, on_false), nullptr, 0);
}

value op_clamp(graph *g, value low, value x, value high) {
  value raised = op_binary(g, OP_MAXIMUM, x, spread_scalar(g, low, x));
  return op_binary(g, OP_MINIMUM, raised, spread_scalar(g, high, x));
}

value op_convert(graph *g, value x, dtype to) {
  return element_of(g, x) == to ? x : elementwise(g, OP_CONVERT, to, VALUES(x), nullptr, 0);
}

static dtype unsigned_of_width(int bits) {
  return bits == 8 ? U8 : bits == 16 ? U16 : bits == 32 ? U32 : U64;
}

/* A wide element is its narrow parts along a last axis, least significant first. */
static value bitcast_across_widths(graph *g, value x, dtype to) {
  int from_bits = dtype_bits(element_of(g, x)), to_bits = dtype_bits(to);
  int narrow = MIN(from_bits, to_bits), parts = MAX(from_bits, to_bits) / narrow;
  dims shape = *shape_of(g, x);
  if (from_bits > to_bits) dims_push(&shape, parts);
  if (narrow == 1 || shape.n == 0 || shape.n > MAX_RANK || shape.at[shape.n - 1] != parts)
    return graph_fail(g, "%s cannot be bitcast to %s", type_text(type_of(g, x)).s, dtype_name(to));
  dims last = DIMS(shape.n - 1);
  value words = op_convert(g, op_bitcast(g, x, unsigned_of_width(from_bits)), U64);
  value shifts = op_scale(g, op_iota(g, (tensor_type){U64, shape}, shape.n - 1), narrow);
  words = from_bits > to_bits ? op_binary(g, OP_SHIFT_RIGHT, op_unreduce(g, words, shape, last), shifts)
                              : op_reduce(g, OP_OR, op_binary(g, OP_SHIFT_LEFT, words, shifts), last);
  return op_bitcast(g, op_convert(g, words, unsigned_of_width(to_bits)), to);
}

value op_bitcast(graph *g, value x, dtype to) {
  if (g->error || element_of(g, x) == to) return x;
  if (dtype_bits(element_of(g, x)) != dtype_bits(to)) return bitcast_across_widths(g, x, to);
  return elementwise(g, OP_BITCAST, to, VALUES(x), nullptr, 0);
}

value op_jitter(graph *g, value x, value seed, jitter_attr how) {
  return elementwise(g, OP_JITTER, element_of(g, x), VALUES(x, spread_scalar(g, seed, x)), &how, sizeof how);
}

typedef struct {
  lane_kernel *run;
  lanes all;
} elementwise_job;

static void run_part(void *context, int64_t start, int64_t end) {
  const elementwise_job *job = context;
  lanes l = job->all;
  job->run(&(lanes){end - start, l.a + start, l.b + start, l.c + start, l.out + start, l.from, l.to, l.attr});
}

void run_elementwise(const graph *g, const node *n, const cell *const *in, cell *out) {
  dtype from = element_of(g, n->in.at[0]);
  elementwise_job job = {
      lane_kernel_for(n->op, from),
      {n->count, in[0], in[n->in.n > 1], in[n->in.n - 1], out, from, n->type.element, n->attr}};
  parallel_ranges(n->count, op_table(n->op)->cost, run_part, &job);
}
