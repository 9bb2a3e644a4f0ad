/* dot_general: a batch of matrix products. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "kernels/tensor/matmul.h"
#include "support/parallel.h"

dims dot_free_axes(const dims *shape, const dot_attr *axes, int side) {
  dims used = dims_join(axes->batch[side], axes->contract[side]);
  return dims_others(shape->n, &used);
}

static bool extents_match(graph *g, const char *what, const value operands[2], const dims axes[2]) {
  dims left = dims_pick(shape_of(g, operands[0]), &axes[0]),
       right = dims_pick(shape_of(g, operands[1]), &axes[1]);
  return dims_equal(&left, &right) || graph_fail(g, "the %s extents differ: %s of %s, and %s of %s", what,
                                                 dims_text(&left).s, type_text(type_of(g, operands[0])).s,
                                                 dims_text(&right).s, type_text(type_of(g, operands[1])).s);
}

/* BLAS has no integers, so theirs is a sum over all products. */
static value integer_dot(graph *g, const value operands[2], const dot_attr *axes, dims result) {
  dims all = dims_join(result, dims_pick(shape_of(g, operands[0]), &axes->contract[0]));
  dims summed = dims_range(result.n, all.n);
  if (all.n > MAX_RANK) return graph_fail(g, "an integer product has more than %d axes in all", MAX_RANK);
  value spread[2];
  int64_t next_free = axes->batch[0].n;
  for (int side = 0; side < 2; side++) {
    dims places = {};
    for (int a = 0; a < shape_of(g, operands[side])->n; a++) {
      int batch = dims_find(&axes->batch[side], a), contract = dims_find(&axes->contract[side], a);
      dims_push(&places, batch >= 0 ? batch : contract >= 0 ? result.n + contract : next_free++);
    }
    spread[side] = op_broadcast(g, operands[side], all, places);
  }
  return op_sum(g, op_mul(g, spread[0], spread[1]), summed);
}

value op_dot(graph *g, value a, value b, dot_attr axes) {
  const value operands[2] = {a, b};
  if (element_of(g, a) != element_of(g, b))
    return graph_fail(g, "%s and %s cannot be multiplied", type_text(type_of(g, a)).s,
                      type_text(type_of(g, b)).s);
  for (int side = 0; side < 2; side++) {
    dims used = dims_join(axes.batch[side], axes.contract[side]);
    if (!dims_are_axes(&used, shape_of(g, operands[side])->n))
      return graph_fail(g, "the batching and contracting axes %s do not fit %s", dims_text(&used).s,
                        type_text(type_of(g, operands[side])).s);
  }
  if (!extents_match(g, "batch", operands, axes.batch) ||
      !extents_match(g, "contracted", operands, axes.contract))
    return NO_VALUE;
  tensor_type type = {element_of(g, a), dims_pick(shape_of(g, a), &axes.batch[0])};
  for (int side = 0; side < 2; side++) {
    dims free = dot_free_axes(shape_of(g, operands[side]), &axes, side);
    type.shape = dims_join(type.shape, dims_pick(shape_of(g, operands[side]), &free));
  }
  if (!is_float(g, a)) return integer_dot(g, operands, &axes, type.shape);
  return add_op(g, OP_DOT, type, VALUES(a, b), &axes, sizeof axes);
}

value op_contract(graph *g, value a, int a_axis, value b, int b_axis) {
  return op_dot(g, a, b, (dot_attr){.contract = {DIMS(a_axis), DIMS(b_axis)}});
}

/* An operand as a batch of matrices [free, contracted]. */
typedef struct {
  layout batch;
  int64_t free, contracted, free_step, contracted_step;
  const cell *data;
  cell *copy;
} factor;

static void as_matrices(factor *f, const dims *shape, const dot_attr *axes, int side, const cell *data) {
  dims strides = dims_strides(shape);
  layout free = {}, contracted = {};
  f->batch = free;
  for (int a = 0; a < shape->n; a++)
    if (!dims_has(&axes->batch[side], a) && !dims_has(&axes->contract[side], a))
      layout_push(&free, shape->at[a], strides.at[a]);
  for (int i = 0; i < axes->contract[side].n; i++)
    layout_push(&contracted, shape->at[axes->contract[side].at[i]], strides.at[axes->contract[side].at[i]]);
  if (axes->batch[side].n) f->batch = layout_of_axes(shape, &axes->batch[side]);
  layout_merge(&free);
  layout_merge(&contracted);
  layout_merge(&f->batch);
  f->free = layout_count(&free), f->contracted = layout_count(&contracted);
  f->free_step = free.stride[0], f->contracted_step = contracted.stride[0];
  f->data = data, f->copy = nullptr;
  if (free.rank == 1 && contracted.rank == 1 && (f->free_step == 1 || f->contracted_step == 1)) return;

  dims order =
      dims_join(dims_join(axes->batch[side], dot_free_axes(shape, axes, side)), axes->contract[side]);
  f->data = f->copy = g_new(cell, dims_product(shape));
  layout_read_all(layout_of_axes(shape, &order), data, f->copy);
  f->free_step = f->contracted, f->contracted_step = 1;
  f->batch = (layout){.rank = 1, .extent = {layout_count(&f->batch)}, .stride = {f->free * f->contracted}};
}

typedef struct {
  factor a, b;
  int64_t row_parts, column_parts;
  cell *out;
} products;

static void multiply_part(void *context, int64_t task) {
  const products *p = context;
  int64_t m = p->a.free, n = p->b.free, parts = p->row_parts * p->column_parts;
  int64_t row = 0, rows = m, column = 0, columns = n, batch = task;
  if (parts > 1) {
    int64_t row_part = task % parts / p->column_parts, column_part = task % p->column_parts;
    batch = task / parts;
    row = part_start(m, p->row_parts, row_part);
    rows = part_start(m, p->row_parts, row_part + 1) - row;
    column = part_start(n, p->column_parts, column_part);
    columns = part_start(n, p->column_parts, column_part + 1) - column;
  }
  cursor a, b;
  cursor_start(&a, &p->a.batch, batch);
  cursor_start(&b, &p->b.batch, batch);
  matmul(rows, columns, p->a.contracted,
         (matrix){&p->a.data[a.offset + row * p->a.free_step].f, p->a.free_step, p->a.contracted_step},
         (matrix){&p->b.data[b.offset + column * p->b.free_step].f, p->b.contracted_step, p->b.free_step},
         &p->out[(batch * m + row) * n + column].f, n, false);
}

/* Every part packs the other operand again, so parts stay large. */
static int64_t parts_of(int64_t extent) {
  int64_t parts = extent >= 64 ? 2 : 1;
  while (parts < 64 && extent / parts >= 768) parts *= 2;
  return parts;
}

void run_dot(const graph *g, const node *n, const cell *const *in, cell *out) {
  if (operand_of(g, n, 0)->count == 0) {
    cells_fill(out, n->count, (cell){});
    return;
  }
  products p;
  p.out = out, p.row_parts = p.column_parts = 1;
  as_matrices(&p.a, shape_of(g, n->in.at[0]), n->attr, 0, in[0]);
  as_matrices(&p.b, shape_of(g, n->in.at[1]), n->attr, 1, in[1]);
  int64_t batches = layout_count(&p.a.batch);
  double work = (double)n->count * (double)p.a.contracted / 4;
  if (batches < 8 && work > 1e5) {
    if (p.a.free >= p.b.free)
      p.row_parts = parts_of(p.a.free);
    else
      p.column_parts = parts_of(p.b.free);
  }
  parallel_tasks(batches * p.row_parts * p.column_parts, work, multiply_part, &p);
  g_free(p.a.copy);
  g_free(p.b.copy);
}
