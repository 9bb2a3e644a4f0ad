/* Evaluating gather and scatter. Both walk the same slices; they differ in which way the elements move, and
 * in what a start out of range means: gather moves it into range, scatter drops the elements that fall
 * outside. */
#include "kernels/ops/kernel.h"
#include "support/parallel.h"

typedef struct {
  const index_attr *how;
  const dims *operand;
  dims operand_strides;
  dtype index_type, element;
  int64_t index_step;
  /* One position per slice: where its index vector, its elements and its batch of the operand start. */
  layout each_index, each_slice, each_batch;
  /* One position per element of a slice. Axis a of both is axis a of the operand. */
  layout in_operand, in_slice;
  const cell *indices, *from;
  cell *to;
} slices;

static slices describe(const graph *g, const node *n, const dims *shape) {
  const index_attr *how = n->attr;
  const dims *index = shape_of(g, n->in.at[1]);
  slices s = {.how = how, .operand = shape_of(g, n->in.at[0]), .element = n->type.element};
  s.index_type = element_of(g, n->in.at[1]);
  s.operand_strides = dims_strides(s.operand);
  s.index_step = how->index_axis < index->n ? dims_strides(index).at[how->index_axis] : 0;

  dims index_axes = dims_others(index->n, &DIMS(how->index_axis));
  dims batch_axes = dims_others(shape->n, &how->offset_axes), strides = dims_strides(shape);
  s.each_index = layout_of_axes(index, &index_axes);
  s.each_slice = layout_of_axes(shape, &batch_axes);
  for (int i = 0; i < index_axes.n; i++) {
    int b = dims_find(&how->index_batch_axes, index_axes.at[i]);
    layout_push(&s.each_batch, s.each_index.extent[i],
                b < 0 ? 0 : s.operand_strides.at[how->operand_batch_axes.at[b]]);
  }
  layout_merge(&s.each_index);
  layout_merge(&s.each_slice);
  layout_merge(&s.each_batch);

  for (int a = 0, w = 0; a < s.operand->n; a++) {
    bool dropped = dims_has(&how->collapsed_axes, a) || dims_has(&how->operand_batch_axes, a);
    layout_push(&s.in_operand, how->slice_sizes.at[a], s.operand_strides.at[a]);
    layout_push(&s.in_slice, how->slice_sizes.at[a], dropped ? 0 : strides.at[how->offset_axes.at[w++]]);
  }
  return s;
}

/* Kept within a range where adding extents cannot overflow. */
static int64_t start_index(const slices *s, int64_t vector, int entry) {
  int64_t start = s->indices[vector + entry * s->index_step].i;
  return s->index_type == U64 && start < 0 ? MAX_ELEMENTS : CLAMP(start, -MAX_ELEMENTS, MAX_ELEMENTS);
}

/* Combines the elements of one slice into `to`. The layouts are merged, and have `count` positions. */
static void move_slice(const slices *s, lane_kernel *combine, int64_t count, const layout *source,
                       const cell *from, const layout *target, cell *to) {
  if (count == 1 || (layout_is_dense(source) && layout_is_dense(target))) {
    combine(&(lanes){count, to + target->offset, from + source->offset, nullptr, to + target->offset,
                     s->element, s->element, nullptr});
    return;
  }
  cursor reading, writing;
  cursor_start(&reading, source, 0);
  cursor_start(&writing, target, 0);
  bool in_runs = source->stride[source->rank - 1] == 1 && target->stride[target->rank - 1] == 1;
  for (int64_t n = 0; count > 0; count -= n) {
    n = in_runs ? cursor_run(&reading, cursor_run(&writing, count)) : 1;
    cell *place = to + writing.offset;
    combine(&(lanes){n, place, from + reading.offset, nullptr, place, s->element, s->element, nullptr});
    cursor_advance(&reading, n);
    cursor_advance(&writing, n);
  }
}

typedef struct {
  cursor index, slice, batch;
} slice_cursor;

static void slice_start(slice_cursor *c, const slices *s, int64_t position) {
  cursor_start(&c->index, &s->each_index, position);
  cursor_start(&c->slice, &s->each_slice, position);
  cursor_start(&c->batch, &s->each_batch, position);
}

static void slice_advance(slice_cursor *c) {
  cursor_advance(&c->index, 1);
  cursor_advance(&c->slice, 1);
  cursor_advance(&c->batch, 1);
}

/* Where in the operand the slice starts, once moved into range. Returns whether it was in range already. */
static inline bool locate_slice(const slices *s, const slice_cursor *c, int64_t *offset) {
  bool inside = true;
  *offset = c->batch.offset;
  for (int i = 0; i < s->how->index_map.n; i++) {
    int64_t axis = s->how->index_map.at[i], last = s->operand->at[axis] - s->how->slice_sizes.at[axis];
    int64_t first = start_index(s, c->index.offset, i);
    inside &= first >= 0 && first <= last;
    *offset += CLAMP(first, 0, last) * s->operand_strides.at[axis];
  }
  return inside;
}

static void gather_part(void *context, int64_t start, int64_t end) {
  const slices *s = context;

  int64_t count = layout_count(&s->in_slice);
  lane_kernel *copy = lane_kernel_for(OP_REPLACE, s->element);
  slice_cursor c;
  for (slice_start(&c, s, start); start < end; start++, slice_advance(&c)) {
    int64_t offset = 0;
    locate_slice(s, &c, &offset);
    const cell *from = s->from + offset;
    if (count == 1)
      s->to[c.slice.offset] = *from;
    else
      move_slice(s, copy, count, &s->in_operand, from, &s->in_slice, s->to + c.slice.offset);
  }
}

void run_gather(const graph *g, const node *n, const cell *const *in, cell *out) {
  slices s = describe(g, n, &n->type.shape);
  s.from = in[0], s.indices = in[1], s.to = out;
  layout_merge(&s.in_operand);
  layout_merge(&s.in_slice);
  parallel_ranges(layout_count(&s.each_slice), 8 + layout_count(&s.in_slice), gather_part, &s);
}

/* Scatters the part of a slice that lies inside the operand. */
static void scatter_clipped(const slices *s, lane_kernel *combine, const slice_cursor *c) {
  layout target = s->in_operand, source = s->in_slice;
  for (int i = 0; i < s->how->index_map.n; i++) {
    int64_t axis = s->how->index_map.at[i], first = start_index(s, c->index.offset, i),
            skipped = MAX(-first, 0);
    int64_t kept = MIN(target.extent[axis], s->operand->at[axis] - first) - skipped;
    if (kept <= 0) return;
    target.extent[axis] = source.extent[axis] = kept;
    target.offset += (first + skipped) * target.stride[axis];
    source.offset += skipped * source.stride[axis];
  }
  layout_merge(&target);
  layout_merge(&source);
  move_slice(s, combine, layout_count(&source), &source, s->from + c->slice.offset, &target,
             s->to + c->batch.offset);
}

static void add_and_round(const lanes *l) {
  for (int64_t k = 0; k < l->n; k++) l->out[k].f = dtype_round(l->to, l->a[k].f + l->b[k].f);
}

void run_scatter(const graph *g, const node *n, const cell *const *in, cell *out) {
  if (in[0] != out) layout_read_all(layout_dense(&n->type.shape), in[0], out);
  if (operand_of(g, n, 2)->count == 0) return;
  slices s = describe(g, n, shape_of(g, n->in.at[2]));
  s.indices = in[1], s.from = in[2], s.to = out;
  lane_kernel *combine = s.how->rounds ? add_and_round : lane_kernel_for(s.how->combine, s.element);
  slice_cursor c;
  slice_start(&c, &s, 0);
  layout target = s.in_operand, source = s.in_slice;
  layout_merge(&target);
  layout_merge(&source);
  for (int64_t left = layout_count(&s.each_slice), count = layout_count(&source); left > 0;
       left--, slice_advance(&c)) {
    int64_t offset = 0;
    if (locate_slice(&s, &c, &offset))
      move_slice(&s, combine, count, &source, s.from + c.slice.offset, &target, out + offset);
    else
      scatter_clipped(&s, combine, &c);
  }
}
