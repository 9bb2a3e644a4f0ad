/* Large 3x3 correlations by Winograd's F(2x2, 3x3), with 16 products per tile of four outputs in place of 36:
 *
 *     y = A^T [(G w G^T) . (B^T x B)] A,    and for a weight gradient its transpose,
 *     w = G^T [sum over tiles of (A y A^T) . (B^T x B)] G.
 *
 * Every coefficient is 0, 1 or 1/2, so it rounds about as the plain sum does. Larger tiles save more, but
 * lose digits. Rows are turned channels-last as they are read, so that the transforms vectorize however
 * narrow the image is. */
#include "kernels/ops/correlate.h"

#include "kernels/tensor/matmul.h"
#include "support/parallel.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { TERMS = 16, BLOCK_TILES = 112, LEAST_TILES = 1024, LEAST_CHANNELS = 32, MOST_WIDTH = 1024, SKEW = 8 };

/* [image, channel, row, column] */
typedef struct {
  layout l;
  double *data;
} images;

typedef struct {
  images x, y;
  int64_t top, left; /* padding */
  int64_t channels, filters, tile_rows, across, block_rows, blocks, parts;
  double *weights; /* [part][term][channel][filter] */
} job;

/* Pitches are skewed off powers of two, at which sixteen streams would fight over one cache set. */
typedef struct {
  double *rows, *x, *y; /* x and y are [term][tile][channel or filter] */
  int64_t row_pitch, x_term, y_term;
} workspace;

static workspace workspace_new(const job *j) {
  int64_t tiles = j->block_rows * j->across;
  workspace w = {.row_pitch = (2 * j->across + 2) * (MAX(j->channels, j->filters) + SKEW),
                 .x_term = tiles * j->channels + SKEW,
                 .y_term = tiles * j->filters + SKEW};
  w.rows = g_new(double, 4 * w.row_pitch + TERMS * (w.x_term + w.y_term));
  w.x = w.rows + 4 * w.row_pitch, w.y = w.x + TERMS * w.x_term;
  return w;
}

/* Copies `width` columns of one row to or from [column][channel]. Outside the image, it reads zeros. */
static void move_row(const images *t, int64_t image, int64_t row, int64_t left, int64_t width, double *flat,
                     bool writes) {
  int64_t channels = t->l.extent[1], pitch = channels + SKEW, step = t->l.stride[3], apart = t->l.stride[1];
  bool inside = row >= 0 && row < t->l.extent[2];
  int64_t first = inside ? CLAMP(left, 0, width) : width,
          end = inside ? CLAMP(t->l.extent[3] + left, first, width) : width;
  if (!writes)
    memset(flat, 0, sizeof *flat * (size_t)(first * pitch)),
        memset(flat + end * pitch, 0, sizeof *flat * (size_t)((width - end) * pitch));
  if (first == end) return;
  double *line =
      t->data + t->l.offset + image * t->l.stride[0] + row * t->l.stride[2] + (first - left) * step;
  for (int64_t c = 0; c < channels; c += 8)
    for (int64_t k = 0, some = MIN(8, channels - c); k < end - first; k++) {
      double *near = flat + (first + k) * pitch + c, *far = line + c * apart + k * step;
      if (writes)
        for (int64_t i = 0; i < some; i++) far[i * apart] = near[i];
      else
        for (int64_t i = 0; i < some; i++) near[i] = far[i * apart];
    }
}

/* B^T d B, where B^T takes (d0, d1, d2, d3) to (d0 - d2, d1 + d2, d2 - d1, d1 - d3). */
VECTORIZED static void spread_input(double *const rows[4], int64_t channels, int64_t across, double *to,
                                    int64_t term) {
  int64_t pitch = channels + SKEW;
  for (int64_t t = 0; t < across; t++)
    for (int i = 0; i < 4; i++) {
      const double *a = rows[(int[]){0, 1, 2, 1}[i]] + 2 * t * pitch,
                   *b = rows[(int[]){2, 2, 1, 3}[i]] + 2 * t * pitch;
      double *out = to + 4 * i * term + t * channels, sign = i == 1 ? 1 : -1;
#pragma omp simd
      for (int64_t c = 0; c < channels; c++) {
        double d0 = a[c] + sign * b[c], d1 = a[pitch + c] + sign * b[pitch + c];
        double d2 = a[2 * pitch + c] + sign * b[2 * pitch + c],
               d3 = a[3 * pitch + c] + sign * b[3 * pitch + c];
        out[c] = d0 - d2, out[term + c] = d1 + d2, out[2 * term + c] = d2 - d1, out[3 * term + c] = d1 - d3;
      }
    }
}

/* A^T m A, where A^T takes (m0, m1, m2, m3) to (m0 + m1 + m2, m1 - m2 - m3). */
VECTORIZED static void gather_output(const double *from, int64_t term, int64_t filters, int64_t across,
                                     double *const rows[2]) {
  int64_t pitch = filters + SKEW;
  for (int64_t t = 0; t < across; t++)
    for (int i = 0; i < 2; i++) {
      const double *m = from + 4 * i * term + t * filters;
      double *out = rows[i] + 2 * t * pitch, sign = i ? -1 : 1;
#pragma omp simd
      for (int64_t f = 0; f < filters; f++) {
        double m0 = m[f] + sign * (m[4 * term + f] + m[8 * term + f]),
               m1 = m[term + f] + sign * (m[5 * term + f] + m[9 * term + f]);
        double m2 = m[2 * term + f] + sign * (m[6 * term + f] + m[10 * term + f]),
               m3 = m[3 * term + f] + sign * (m[7 * term + f] + m[11 * term + f]);
        out[f] = m0 + m1 + m2, out[pitch + f] = m1 - m2 - m3;
      }
    }
}

/* A y A^T, where A takes (y0, y1) to (y0, y0 + y1, y0 - y1, -y1). */
VECTORIZED static void spread_output(double *const rows[2], int64_t filters, int64_t across, double *to,
                                     int64_t term) {
  int64_t pitch = filters + SKEW;
  for (int64_t t = 0; t < across; t++)
    for (int i = 0; i < 4; i++) {
      const double *a = rows[0] + 2 * t * pitch, *b = rows[1] + 2 * t * pitch, upper = i < 3,
                   lower = (double[]){0, 1, -1, -1}[i];
      double *out = to + 4 * i * term + t * filters;
#pragma omp simd
      for (int64_t f = 0; f < filters; f++) {
        double y0 = upper * a[f] + lower * b[f], y1 = upper * a[pitch + f] + lower * b[pitch + f];
        out[f] = y0, out[term + f] = y0 + y1, out[2 * term + f] = y0 - y1, out[3 * term + f] = -y1;
      }
    }
}

/* Tile rows are numbered through all the images. Returns how many tiles the block has. */
static int64_t load_block(const job *j, const workspace *w, int64_t block, bool with_output) {
  int64_t first = block * j->block_rows, end = MIN(first + j->block_rows, j->x.l.extent[0] * j->tile_rows);
  double *rows[4];
  for (int64_t r = first; r < end; r++) {
    int64_t row = r % j->tile_rows * 2;
    for (int i = 0; i < 4; i++) {
      rows[i] = w->rows + (row + i) % 4 * w->row_pitch;
      if (i >= 2 || r == first || row == 0)
        move_row(&j->x, r / j->tile_rows, row + i - j->top, j->left, 2 * j->across + 2, rows[i], false);
    }
    spread_input(rows, j->channels, j->across, w->x + (r - first) * j->across * j->channels, w->x_term);
    /* The upper two rows are done with; the lower two serve the next row of tiles. */
    for (int i = 0; i < 2 && with_output; i++)
      move_row(&j->y, r / j->tile_rows, row + i, 0, 2 * j->across, rows[i], false);
    if (with_output)
      spread_output(rows, j->filters, j->across, w->y + (r - first) * j->across * j->filters, w->y_term);
  }
  return (end - first) * j->across;
}

static void forward_blocks(void *context, int64_t part) {
  const job *j = context;
  workspace w = workspace_new(j);
  double *rows[2] = {w.rows, w.rows + w.row_pitch};
  for (int64_t block = part_start(j->blocks, j->parts, part);
       block < part_start(j->blocks, j->parts, part + 1); block++) {
    int64_t tiles = load_block(j, &w, block, false);
    for (int term = 0; term < TERMS; term++)
      matmul(tiles, j->filters, j->channels, (matrix){w.x + term * w.x_term, j->channels, 1},
             (matrix){j->weights + term * j->channels * j->filters, j->filters, 1}, w.y + term * w.y_term,
             j->filters, false);
    for (int64_t t = 0, r = block * j->block_rows; t < tiles; t += j->across, r++) {
      gather_output(w.y + t * j->filters, w.y_term, j->filters, j->across, rows);
      for (int i = 0; i < 2; i++)
        move_row(&j->y, r / j->tile_rows, r % j->tile_rows * 2 + i, 0, 2 * j->across, rows[i], true);
    }
  }
  g_free(w.rows);
}

static void gradient_blocks(void *context, int64_t part) {
  const job *j = context;
  workspace w = workspace_new(j);
  int64_t first = part_start(j->blocks, j->parts, part);
  for (int64_t block = first; block < part_start(j->blocks, j->parts, part + 1); block++) {
    int64_t tiles = load_block(j, &w, block, true);
    for (int term = 0; term < TERMS; term++)
      matmul(j->channels, j->filters, tiles, (matrix){w.x + term * w.x_term, 1, j->channels},
             (matrix){w.y + term * w.y_term, j->filters, 1},
             j->weights + (part * TERMS + term) * j->channels * j->filters, j->filters, block > first);
  }
  g_free(w.rows);
}

static const double G[4][3] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};

typedef struct {
  const job *j;
  images taps; /* [filter, channel, 3, 3] */
  bool gradient;
} weight_job;

/* G w G^T, or its transpose summed over the parts: a tap and a term are coupled by one product of two entries
 * of G. */
VECTORIZED static void transform_weights(void *context, int64_t first, int64_t end) {
  const weight_job *wj = context;
  const job *j = wj->j;
  const layout *l = &wj->taps.l;
  int64_t filters = j->filters, plane = j->channels * filters;
  g_autofree double *tap = g_new0(double, filters);
  for (int64_t c = first; c < end; c++) {
    for (int term = 0; term < TERMS && !wj->gradient; term++)
      memset(j->weights + term * plane + c * filters, 0, sizeof *tap * (size_t)filters);
    for (int k = 0; k < 9; k++) {
      double *place =
          wj->taps.data + l->offset + c * l->stride[1] + k / 3 * l->stride[2] + k % 3 * l->stride[3];
      for (int64_t f = 0; f < filters; f++) tap[f] = wj->gradient ? 0 : place[f * l->stride[0]];
      for (int term = 0; term < TERMS * (wj->gradient ? j->parts : 1); term++) {
        double coupling = G[term % TERMS / 4][k / 3] * G[term % 4][k % 3],
               *spread = j->weights + term * plane + c * filters;
        double *to = wj->gradient ? tap : spread, *from = wj->gradient ? spread : tap;
        if (coupling == 0) continue;
        for (int64_t f = 0; f < filters; f++) to[f] += coupling * from[f];
      }
      for (int64_t f = 0; f < filters && wj->gradient; f++) place[f * l->stride[0]] = tap[f];
    }
  }
}

typedef struct {
  const cell *data;
  int found;
} scan;

static void scan_part(void *context, int64_t start, int64_t end) {
  scan *s = context;
  if (!cells_are_finite(s->data + start, end - start)) g_atomic_int_set(&s->found, true);
}

/* A tile would spread a NaN or an infinity to outputs that do not depend on it. Either leaves its mark on the
 * result. */
static bool is_finite(const layout *l, const cell *data) {
  scan s = {data, false};
  parallel_ranges(layout_count(l), 1, scan_part, &s);
  return !s.found;
}

bool correlate_by_winograd(const correlation *c) {
  if (c->groups != 1 || c->x.rank != 4 || !dims_all(&c->stride, 1) || !dims_all(&c->dilation, 1))
    return false;
  bool gradient = c->y.extent[2] == 3 && c->y.extent[3] == 3;
  if (!gradient && (c->w.extent[2] != 3 || c->w.extent[3] != 3)) return false;
  images x = {c->x, (double *)&c->x_data->f}, w = {c->w, (double *)&c->w_data->f}, y = {c->y, &c->y_data->f};
  if (gradient)
    x.l = layout_swap_leading(x.l), w.l = layout_swap_leading(w.l), y.l = layout_swap_leading(y.l);
  job j = {x, gradient ? w : y, c->low.at[0], c->low.at[1], x.l.extent[1], c->w.extent[0]};
  j.tile_rows = divide_up(j.y.l.extent[2], 2), j.across = divide_up(j.y.l.extent[3], 2);
  int64_t rows = x.l.extent[0] * j.tile_rows;
  if (MIN(j.channels, j.filters) < LEAST_CHANNELS || rows * j.across < LEAST_TILES || j.across > MOST_WIDTH)
    return false;

  j.block_rows = divide_up(BLOCK_TILES, j.across), j.blocks = divide_up(rows, j.block_rows);
  j.parts = MIN(j.blocks, gradient ? CLAMP((1 << 17) / (j.channels * j.filters), 2, 16) : 16);
  g_autofree double *weights = g_new(double, (gradient ? j.parts : 1) * TERMS * j.channels * j.filters);
  j.weights = weights;
  weight_job taps = {&j, gradient ? y : w, gradient};
  if (!gradient) parallel_ranges(j.channels, 64 * j.filters, transform_weights, &taps);
  parallel_tasks(j.parts, INFINITY, gradient ? gradient_blocks : forward_blocks, &j);
  if (gradient) parallel_ranges(j.channels, 64 * j.filters, transform_weights, &taps);
  return is_finite(&c->y, c->y_data);
}
