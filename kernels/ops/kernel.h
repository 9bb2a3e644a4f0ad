/* How each op is evaluated. Operands and results are dense, row-major and distinct,
 * except that a scatter may be given its first operand to update in place. */
#pragma once

#include "kernels/graph/graph.h"
#include "kernels/tensor/layout.h"

/* Never called for an empty result. */
typedef void kernel(const graph *g, const node *n, const cell *const *in, cell *out);

/* A stretch of an elementwise op. `out` may be one of the operands. */
typedef struct {
  int64_t n;
  const cell *a, *b, *c;
  cell *out;
  dtype from, to; /* the element types of the first operand and of the result */
  const void *attr;
} lanes;
typedef void lane_kernel(const lanes *l);

typedef enum { ON_FLOATS = 1, ON_INTEGERS = 2, ON_BOOLEANS = 4 } domain;

/* What the rest of the program must know of an elementwise op on floats. With none, the op is taken to be
 * StableHLO's, and able to give NaN or infinity anywhere, which is safe. */
typedef enum {
  IN_CHLO = 1 << 0,
  TAME = 1 << 1,     /* it and its slope are finite at every operand of ordinary size */
  GROWS = 1 << 2,    /* it can overflow at operands that are far from doing so */
  FLATTENS = 1 << 3, /* its slope vanishes away from 0 */
  /* Where its first operand must lie: */
  ABOVE_ZERO = 1 << 4,
  ABOVE_MINUS_ONE = 1 << 5,
  ABOVE_ONE = 1 << 6,
  WITHIN_ONE = 1 << 7,
} op_trait;

typedef struct {
  const char *name;
  kernel *run; /* null for what the evaluator does itself: arguments, and ops that run regions */
  /* Elementwise ops only: */
  int arity, domain;
  int cost; /* per element, where an addition is 1 */
  lane_kernel *on_floats, *on_integers;
  int traits;
} op_row;

const op_row *op_table(opcode op);
static inline bool op_has(opcode op, int any_of_traits) { return op_table(op)->traits & any_of_traits; }
lane_kernel *lane_kernel_for(opcode op, dtype operands);
/* An estimate of a node's time, in additions. */
double node_work(const graph *g, const node *n);
/* The bytes that each thread may need for padding, which can be far more than the operands hold. */
double convolution_scratch(const graph *g, const node *n);

/* Turns the layout of a view's operand into that of the view. Only a reshape can fail. */
bool view_apply(const node *view, layout *l);

/* For each position of a reduction's input, where in the result it goes. Merged. */
layout reduce_targets(const dims *input, const dims *axes);
/* Combines input positions [start, start + count), held in `from`, into `totals`. */
void reduce_into(opcode combine, dtype element, const layout *targets, int64_t start, int64_t count,
                 const cell *from, cell *totals);

void bits_pack(const cell *mask, int64_t count, cell *bits);
void bits_unpack(const cell *bits, int64_t start, int64_t count, cell *mask);

/* The types of a while's or case's results are those of this region's. */
static inline const graph *tuple_parts(const node *n) { return n->regions[n->op == OP_WHILE].body; }

kernel run_constant, run_iota, run_elementwise, run_view, run_pad, run_concatenate, run_gather, run_scatter,
    run_dot, run_convolution, run_reduce, run_reduce_window, run_window_pick, run_select_and_scatter,
    run_pack_bits, run_unpack_bits, run_project;

/* For builders: appends an op whose shape rule has been applied. */
static inline value add_op(graph *g, opcode op, tensor_type type, values in, const void *attr,
                           size_t attr_size) {
  return graph_add(g, &(node){.op = op, .type = type, .in = in, .attr = attr, .attr_size = attr_size});
}

/* Whether every entry lies in [least, MAX_ELEMENTS] and there are `n` of them; otherwise fails the graph. */
bool check_list(graph *g, const char *what, const dims *list, int64_t n, int64_t least);
/* The extent after `dilation - 1` holes go between neighbours; past MAX_ELEMENTS it stays just past it. */
int64_t dilated_extent(int64_t extent, int64_t dilation);
/* How many places a window of this reach has along a padded axis. */
static inline int64_t window_places(int64_t padded, int64_t reach, int64_t stride) {
  return padded <= 0 || reach > padded ? 0 : (padded - reach) / stride + 1;
}
