/* Correlation as matrix products. The input is unfolded, a cache-sized block at a time, into a matrix with a
 * row per (channel, tap) and a column per (image, place). Then either
 *
 *     placed[f, (image, place)] = tapped[f, (channel, tap)] unfolded          (the usual way), or
 *     tapped[f, (channel, tap)] = placed[f, (image, place)] unfolded^T        (a weight gradient).
 *
 * A weight gradient arrives as a correlation with a huge kernel and a tiny output. The formula is symmetric
 * in o and k, so exchanging them, and images with channels, turns it into the second form. */
#include "kernels/ops/correlate.h"

#include "kernels/tensor/matmul.h"
#include "support/arena.h"
#include "support/parallel.h"

#include <glib.h>
#include <string.h>

enum { BLOCK_ROWS = 288, BLOCK_COLUMNS = 400, WIDEST_BLOCK = 2048, ENOUGH_TASKS = 8 };

typedef struct {
  bool weight_gradient;
  int spatial_rank;
  int64_t groups, filters, images, channels, places, taps;
  /* The input [image, channel, spatial...], and the window of it that is read, which may stick out. */
  layout x;
  int64_t x_group, placed_group;
  const cell *x_data;
  dims low, window, place_extent, place_step, tap_extent, tap_step;
  bool copies_input;
  /* placed is a layout [image, place...] per filter; tapped is dense, [group, filter, channel, tap]. */
  layout placed;
  int64_t placed_filter;
  const cell *placed_in, *tapped_in;
  cell *placed_out, *tapped_out;
  /* The work is cut into blocks of images, of channels, and of columns within a block of images. */
  int64_t image_block, image_blocks, channel_block, channel_blocks, column_block, parts;
} job;

typedef struct {
  int64_t offset, length;
} run;

/* One task's scratch, and the block of the input that it is reading. */
typedef struct {
  arena *memory;
  cell *padded, *unfolded, *placed;
  run *runs;
  int64_t *tap_offsets;
  const cell *input;
  layout columns;
  int64_t channel_stride;
} workspace;

static int64_t padded_stride(const job *j, int axis) {
  int64_t stride = 1;
  for (int a = axis + 1; a < j->spatial_rank; a++) stride *= j->window.at[a];
  return stride;
}

static void workspace_init(workspace *w, const job *j, int64_t channels) {
  int64_t plane = dims_product(&j->window);
  size_t padded_bytes = j->copies_input ? sizeof(cell) * (size_t)(j->image_block * channels * plane) : 0;
  w->memory = arena_new();
  w->padded = arena_zeroed(w->memory, padded_bytes);
  w->unfolded = arena_alloc(w->memory, sizeof(cell) * (size_t)(j->channel_block * j->taps * j->column_block));
  w->placed = arena_alloc(w->memory, sizeof(cell) * (size_t)(j->filters * j->column_block));
  w->runs = arena_alloc(w->memory, sizeof(run) * (size_t)j->column_block);
  w->tap_offsets = arena_alloc(w->memory, sizeof(int64_t) * (size_t)j->taps);
  w->channel_stride = j->copies_input ? plane : j->x.stride[1];

  layout taps = {};
  w->columns = taps;
  layout_push(&w->columns, j->image_block, j->copies_input ? channels * plane : j->x.stride[0]);
  for (int a = 0; a < j->spatial_rank; a++) {
    int64_t stride = j->copies_input ? padded_stride(j, a) : j->x.stride[a + 2];
    layout_push(&taps, j->tap_extent.at[a], j->tap_step.at[a] * stride);
    layout_push(&w->columns, j->place_extent.at[a], j->place_step.at[a] * stride);
    if (!j->copies_input) taps.offset -= j->low.at[a] * stride;
  }
  layout_merge(&taps);
  layout_merge(&w->columns);
  cursor c;
  cursor_start(&c, &taps, 0);
  for (int64_t t = 0; t < j->taps; t++, cursor_advance(&c, 1)) w->tap_offsets[t] = c.offset;
}

static inline void copy_run(cell *to, const cell *from, int64_t n, int64_t step) {
  if (step != 1 || n < 4) {
    for (int64_t k = 0; k < n; k++) to[k].i = from[k * step].i;
    return;
  }
  /* Runs are short. Four at a time, the last four overlapping, beats both memcpy and a loop with a tail. */
  for (int64_t k = 0; k < n - 4; k += 4) memcpy(to + k, from + k, 4 * sizeof(cell));
  memcpy(to + n - 4, from + n - 4, 4 * sizeof(cell));
}

/* Points the workspace at some images and channels. The zeros around a copy are never overwritten. */
VECTORIZED static void load_input(workspace *w, const job *j, int64_t group, int64_t image, int64_t images,
                                  int64_t channel, int64_t channels, int64_t room_for_channels) {
  w->input = j->x_data + j->x.offset + group * j->x_group + image * j->x.stride[0] + channel * j->x.stride[1];
  if (!j->copies_input) return;
  layout from = {}, to = {};
  layout_push(&from, images, j->x.stride[0]);
  layout_push(&to, images, room_for_channels * w->channel_stride);
  layout_push(&from, channels, j->x.stride[1]);
  layout_push(&to, channels, w->channel_stride);
  for (int a = 0; a < j->spatial_rank; a++) {
    int64_t first = MAX(-j->low.at[a], 0), end = MIN(j->x.extent[a + 2], j->window.at[a] - j->low.at[a]);
    layout_push(&from, MAX(end - first, 0), j->x.stride[a + 2]);
    layout_push(&to, MAX(end - first, 0), padded_stride(j, a));
    from.offset += first * j->x.stride[a + 2];
    to.offset += (first + j->low.at[a]) * padded_stride(j, a);
  }
  int64_t count = layout_count(&from), n = from.extent[from.rank - 1], step = from.stride[from.rank - 1];
  if (count > 0) {
    cursor reading, writing;
    cursor_start(&reading, &from, 0);
    cursor_start(&writing, &to, 0);
    for (; count > 0; count -= n, cursor_advance(&reading, n), cursor_advance(&writing, n))
      copy_run(w->padded + writing.offset, w->input + reading.offset, n, step);
  }
  w->input = w->padded;
}

/* Columns [start, start + count) of the loaded images, for some of the loaded channels. */
VECTORIZED static matrix unfold(workspace *w, const job *j, int64_t channel, int64_t channels, int64_t start,
                                int64_t count) {
  const cell *input = w->input + channel * w->channel_stride;
  int64_t runs = 0, step = w->columns.stride[w->columns.rank - 1];
  cursor c;
  cursor_start(&c, &w->columns, start);
  for (int64_t left = count; left > 0; runs++) {
    w->runs[runs] = (run){c.offset, cursor_run(&c, left)};
    left -= w->runs[runs].length;
    cursor_advance(&c, w->runs[runs].length);
  }
  if (j->taps == 1 && runs == 1 && step == 1 && w->channel_stride >= count)
    return (matrix){&input[w->tap_offsets[0] + w->runs[0].offset].f, w->channel_stride, 1};

  cell *to = w->unfolded;
  const run *first = w->runs, *end = first + runs;
  for (int64_t ch = 0; ch < channels; ch++)
    for (int64_t t = 0; t < j->taps; t++) {
      const cell *from = input + ch * w->channel_stride + w->tap_offsets[t];
      for (const run *r = first; r < end; r++) {
        int64_t length = r->length;
        copy_run(to, from + r->offset, length, step);
        to += length;
      }
    }
  return (matrix){&w->unfolded->f, count, 1};
}

/* If these columns of `placed` are consecutive, says where they start. */
static bool placed_in_one_run(const job *j, int64_t start, int64_t count, int64_t *offset) {
  cursor c;
  cursor_start(&c, &j->placed, start);
  *offset = c.offset;
  return cursor_run(&c, count) == count && j->placed.stride[j->placed.rank - 1] == 1 &&
         (j->placed_filter >= count || j->filters == 1);
}

static void forward_columns(workspace *w, const job *j, int64_t group, int64_t image, int64_t start,
                            int64_t count) {
  int64_t rows = j->channels * j->taps, offset = 0;
  cell *y = j->placed_out + group * j->placed_group;
  bool direct = placed_in_one_run(j, image * j->places + start, count, &offset);
  for (int64_t channel = 0; channel < j->channels; channel += j->channel_block) {
    int64_t channels = MIN(j->channel_block, j->channels - channel);
    matrix weights = {&j->tapped_in[group * j->filters * rows + channel * j->taps].f, rows, 1};
    matmul(j->filters, count, channels * j->taps, weights, unfold(w, j, channel, channels, start, count),
           direct ? &y[offset].f : &w->placed->f, direct ? j->placed_filter : count, channel > 0);
  }
  for (int64_t f = 0; f < j->filters && !direct; f++)
    layout_write(&j->placed, y + f * j->placed_filter, image * j->places + start, count,
                 w->placed + f * count);
}

/* An item is one part of the columns of one block of images of one group. */
static void forward_items(void *context, int64_t first, int64_t end) {
  const job *j = context;
  workspace w;
  workspace_init(&w, j, j->channels);
  for (int64_t item = first; item < end; item++) {
    int64_t part = item % j->parts, block = item / j->parts % j->image_blocks;
    int64_t group = item / j->parts / j->image_blocks, image = block * j->image_block;
    int64_t images = MIN(j->image_block, j->images - image);
    if (item == first || part == 0) load_input(&w, j, group, image, images, 0, j->channels, j->channels);
    int64_t stop = part_start(images * j->places, j->parts, part + 1);
    for (int64_t start = part_start(images * j->places, j->parts, part); start < stop;
         start += j->column_block)
      forward_columns(&w, j, group, image, start, MIN(j->column_block, stop - start));
  }
  arena_free(w.memory);
}

static matrix placed_columns(workspace *w, const job *j, int64_t group, int64_t start, int64_t count) {
  const cell *placed = j->placed_in + group * j->placed_group;
  int64_t offset = 0;
  if (placed_in_one_run(j, start, count, &offset)) return (matrix){&placed[offset].f, j->placed_filter, 1};
  for (int64_t f = 0; f < j->filters; f++)
    layout_read(&j->placed, placed + f * j->placed_filter, start, count, w->placed + f * count);
  return (matrix){&w->placed->f, count, 1};
}

/* An item is one block of channels of one group, summed over one part of the images into that part's own
 * total. */
static void gradient_items(void *context, int64_t first, int64_t end) {
  const job *j = context;
  int64_t rows = j->channels * j->taps;
  workspace w;
  workspace_init(&w, j, j->channel_block);
  for (int64_t item = first; item < end; item++) {
    int64_t channel = item % j->channel_blocks * j->channel_block,
            group = item / j->channel_blocks % j->groups;
    int64_t part = item / j->channel_blocks / j->groups,
            channels = MIN(j->channel_block, j->channels - channel);
    cell *total = j->tapped_out + (part * j->groups + group) * j->filters * rows + channel * j->taps;
    bool started = false;
    for (int64_t block = part_start(j->image_blocks, j->parts, part);
         block < part_start(j->image_blocks, j->parts, part + 1); block++) {
      int64_t image = block * j->image_block, images = MIN(j->image_block, j->images - image);
      load_input(&w, j, group, image, images, channel, channels, j->channel_block);
      for (int64_t start = 0; start < images * j->places; start += j->column_block, started = true) {
        int64_t count = MIN(j->column_block, images * j->places - start);
        matrix unfolded = unfold(&w, j, 0, channels, start, count);
        matmul(j->filters, channels * j->taps, count,
               placed_columns(&w, j, group, image * j->places + start, count),
               (matrix){unfolded.data, 1, unfolded.row}, &total->f, rows, started);
      }
    }
  }
  arena_free(w.memory);
}

static dims spatial_extents(const layout *l) {
  dims extents = {};
  for (int a = 2; a < l->rank; a++) dims_push(&extents, l->extent[a]);
  return extents;
}

/* The largest block of at most `most` that cuts `count` into near-equal pieces. */
static int64_t even_block(int64_t count, int64_t most) {
  return divide_up(count, divide_up(count, MAX(most, 1)));
}

static void choose_blocks(job *j) {
  j->channel_block = even_block(j->channels, BLOCK_ROWS / j->taps);
  j->channel_blocks = divide_up(j->channels, j->channel_block);
  /* A thin product gains nothing from BLAS's blocking, and wants its operands in the nearest cache. */
  int64_t rows = j->channel_block * j->taps;
  int64_t width = j->filters == 1 ? 4096 / rows : BLOCK_ROWS * BLOCK_COLUMNS / (rows + j->filters);
  width = CLAMP(width, j->filters == 1 ? 128 : BLOCK_COLUMNS, WIDEST_BLOCK);
  j->image_block = even_block(j->images, width / j->places);
  j->image_blocks = divide_up(j->images, j->image_block);
  j->column_block = even_block(j->image_block * j->places, width);
  int64_t tasks = j->groups * (j->weight_gradient ? j->channel_blocks : j->image_blocks);
  int64_t divisible = j->weight_gradient ? j->image_blocks : j->image_block * j->places / j->column_block;
  j->parts = CLAMP(ENOUGH_TASKS / tasks, 1, divisible);
}

/* Returns the layout of `tapped` within one group. */
static layout assign_roles(job *j, const correlation *c) {
  dims outputs = spatial_extents(&c->y), kernel = spatial_extents(&c->w);
  bool swap = j->weight_gradient = dims_product(&kernel) > dims_product(&outputs);
  layout by_filter = layout_swap_leading(c->y);
  j->spatial_rank = (int)outputs.n;
  j->groups = c->groups, j->filters = c->w.extent[0];
  j->x = swap ? layout_swap_leading(c->x) : c->x;
  j->x_group = c->x_group, j->x_data = c->x_data, j->low = c->low;
  j->images = j->x.extent[0], j->channels = j->x.extent[1];
  j->place_extent = swap ? kernel : outputs, j->place_step = swap ? c->dilation : c->stride;
  j->tap_extent = swap ? outputs : kernel, j->tap_step = swap ? c->stride : c->dilation;
  j->places = dims_product(&j->place_extent), j->taps = dims_product(&j->tap_extent);
  j->placed = swap ? c->w : by_filter;
  j->placed_group = swap ? c->w_group : c->y_group;
  j->placed_filter = j->placed.stride[0];
  j->placed.extent[0] = 1;
  layout_merge(&j->placed);

  j->window = NO_DIMS;
  j->copies_input = j->taps > 1 && j->x.stride[j->x.rank - 1] != 1;
  for (int a = 0; a < outputs.n; a++) {
    dims_push(&j->window, (outputs.at[a] - 1) * c->stride.at[a] + (kernel.at[a] - 1) * c->dilation.at[a] + 1);
    j->copies_input |= c->low.at[a] > 0 || j->window.at[a] - c->low.at[a] > c->x.extent[a + 2];
  }
  layout tapped = swap ? by_filter : c->w;
  tapped.extent[0] *= c->groups; /* each group's filters follow the previous group's */
  return tapped;
}

void correlate(const correlation *c) {
  job j;
  layout tapped = assign_roles(&j, c);
  choose_blocks(&j);
  int64_t size = layout_count(&tapped), work = size / j.groups * j.images * j.places / 2;
  layout_merge(&tapped);
  if (!j.weight_gradient) {
    g_autofree cell *packed = layout_is_dense(&tapped) ? nullptr : g_new(cell, size);
    if (packed) layout_read_all(tapped, c->w_data, packed);
    j.tapped_in = packed ? packed : c->w_data + tapped.offset;
    j.placed_out = c->y_data;
    int64_t items = j.image_blocks * j.parts;
    parallel_ranges(j.groups * items, work / items, forward_items, &j);
    return;
  }
  g_autofree cell *totals = g_new(cell, size * j.parts);
  j.placed_in = c->w_data, j.tapped_out = totals;
  int64_t items = j.channel_blocks * j.parts;
  parallel_ranges(j.groups * items, work / items, gradient_items, &j);
  for (int64_t part = 1; part < j.parts; part++)
    for (int64_t i = 0; i < size; i++) totals[i].f += totals[part * size + i].f;
  layout_write_all(tapped, c->y_data, totals);
}
