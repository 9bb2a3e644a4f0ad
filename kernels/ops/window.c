/* Sliding windows: reducing each, or picking one element of each. */
#include "kernels/ops/build.h"
#include "kernels/ops/lanes.h"
#include "support/parallel.h"

window_attr window_defaults(dims extent, opcode combine) {
  dims ones = dims_filled(extent.n, 1), zeros = dims_filled(extent.n, 0);
  return (window_attr){extent, ones, ones, zeros, zeros, combine, combine == OP_MINIMUM ? LE : GE};
}

bool window_result_shape(graph *g, const dims *input, const window_attr *w, dims *result) {
  if (!check_list(g, "the window", &w->extent, input->n, 1) ||
      !check_list(g, "the window stride", &w->stride, input->n, 1) ||
      !check_list(g, "the window dilation", &w->dilation, input->n, 1) ||
      !check_list(g, "the low padding", &w->low, input->n, -MAX_ELEMENTS) ||
      !check_list(g, "the high padding", &w->high, input->n, -MAX_ELEMENTS))
    return false;
  *result = *input;
  double taps = 1;
  for (int a = 0; a < input->n; a++) {
    taps *= (double)w->extent.at[a];
    result->at[a] = window_places(w->low.at[a] + input->at[a] + w->high.at[a],
                                  dilated_extent(w->extent.at[a], w->dilation.at[a]), w->stride.at[a]);
  }
  return taps <= 0x1p24 || graph_fail(g, "the window has more than 2^24 elements");
}

static value over_windows(graph *g, opcode op, dtype element, value x, const window_attr *window) {
  tensor_type type = {.element = element};
  if (!window_result_shape(g, shape_of(g, x), window, &type.shape)) return NO_VALUE;
  return add_op(g, op, type, VALUES(x), window, sizeof *window);
}

value op_reduce_window(graph *g, value x, window_attr window) {
  cell identity;
  if (!combiner_identity(window.combine, element_of(g, x), &identity))
    return graph_fail(g, "windows of %s cannot be reduced by %s", type_text(type_of(g, x)).s,
                      op_table(window.combine)->name);
  window.keep = window.combine == OP_MINIMUM ? LE : GE;
  return over_windows(g, OP_REDUCE_WINDOW, element_of(g, x), x, &window);
}

value op_window_pick(graph *g, value x, window_attr window) {
  window.combine = OP_INVALID;
  return over_windows(g, OP_WINDOW_PICK, I64, x, &window);
}

value op_select_and_scatter(graph *g, value x, value source, value initial, window_attr window) {
  tensor_type expected = {.element = element_of(g, x)};
  if (!type_equal(type_of(g, initial), &expected) || !lane_kernel_for(window.combine, expected.element))
    return graph_fail(g, "%s cannot be scattered into %s", type_text(type_of(g, x)).s,
                      type_text(type_of(g, initial)).s);
  if (!window_result_shape(g, shape_of(g, x), &window, &expected.shape)) return NO_VALUE;
  if (!type_equal(type_of(g, source), &expected))
    return graph_fail(g, "the source is %s, where the windows call for %s", type_text(type_of(g, source)).s,
                      type_text(&expected).s);
  return add_op(g, OP_SELECT_AND_SCATTER, *type_of(g, x), VALUES(x, source, initial), &window, sizeof window);
}

/* Windows are visited a row of results at a time, and within a row a tap at a time, in row-major order. */
typedef struct {
  const window_attr *window;
  const dims *input, *result;
  dims strides;
  dtype element;
  bool picks;
  cell identity;
  const cell *x;
  cell *out;
} windows;

static inline bool keeps(const windows *w, cell held, cell next) {
  direction is = w->window->keep;
  if (dtype_is_float(w->element))
    return direction_holds(is, next.f > held.f, held.f == next.f, held.f > next.f);
  bool less = w->element == U64 ? (uint64_t)held.i < (uint64_t)next.i : held.i < next.i;
  return direction_holds(is, less, held.i == next.i, !less && held.i != next.i);
}

/* One tap of `n` neighbouring windows, whose elements lie `step` apart from position `first`. */
static inline void visit_tap(const windows *w, int64_t first, int64_t step, int64_t n, cell *out) {
  const cell *x = w->x + first;
  bool floats = dtype_is_float(w->element);
  if (w->picks && floats && w->window->keep == GE) {
    for (int64_t k = 0; k < n; k++) {
      int64_t next = first + k * step, held = out[k].i < 0 ? next : out[k].i;
      int64_t stays = -(int64_t)(w->x[held].f >= x[k * step].f); /* a branch here would be a coin toss */
      out[k].i = (held & stays) | (next & ~stays);
    }
  } else if (w->picks) {
    for (int64_t k = 0; k < n; k++)
      if (out[k].i < 0 || !keeps(w, w->x[out[k].i], x[k * step])) out[k].i = first + k * step;
  } else if (floats && w->window->combine == OP_ADD) {
    for (int64_t k = 0; k < n; k++) out[k].f += x[k * step].f;
  } else if (floats && w->window->combine == OP_MAXIMUM) {
    for (int64_t k = 0; k < n; k++) {
      double next = x[k * step].f, larger = next > out[k].f ? next : out[k].f;
      out[k].f = next != next ? next : larger;
    }
  } else {
    lane_kernel *combine = lane_kernel_for(w->window->combine, w->element);
    for (int64_t k = 0; k < n; k++)
      combine(&(lanes){1, out + k, x + k * step, nullptr, out + k, w->element, w->element, nullptr});
  }
}

/* `spans` holds, for each tap along the last axis, the first and the end of the results that it reaches. */
static void visit_taps(const windows *w, const int64_t *place, const int64_t *spans, int axis, int64_t offset,
                       cell *row) {
  const window_attr *window = w->window;
  int64_t stride = window->stride.at[axis], at = -window->low.at[axis];
  bool last = axis == w->input->n - 1;
  for (int64_t k = 0; k < window->extent.at[axis]; k++, at += window->dilation.at[axis]) {
    int64_t index = at + (last ? spans[2 * k] : place[axis]) * stride;
    if (index < 0 || index >= w->input->at[axis]) continue;
    if (last)
      visit_tap(w, offset + index, stride, spans[2 * k + 1] - spans[2 * k], row + spans[2 * k]);
    else
      visit_taps(w, place, spans, axis + 1, offset + index * w->strides.at[axis], row);
  }
}

static void visit_rows(void *context, int64_t first, int64_t end) {
  const windows *w = context;
  int last = (int)w->input->n - 1;
  int64_t width = w->result->at[last], stride = w->window->stride.at[last];
  g_autofree int64_t *spans = g_new0(int64_t, 2 * w->window->extent.at[last]);
  for (int64_t k = 0; k < w->window->extent.at[last]; k++) {
    int64_t at = k * w->window->dilation.at[last] - w->window->low.at[last];
    spans[2 * k] = MIN(width, window_places(-at, 1, stride));
    spans[2 * k + 1] = MIN(width, window_places(w->input->at[last] - at, 1, stride));
  }
  layout results = layout_dense(w->result);
  cursor c = {};
  cursor_start(&c, &results, first * width);
  cells_fill(w->out + first * width, (end - first) * width, w->identity);
  for (; first < end; first++, cursor_advance(&c, width))
    visit_taps(w, c.index, spans, 0, 0, w->out + c.offset);
}

static void visit_windows(const node *input, const dims *result, const window_attr *window, bool picks,
                          const cell *x, cell *out) {
  windows w = {window,
               &input->type.shape,
               result,
               dims_strides(&input->type.shape),
               input->type.element,
               picks,
               {.i = -1},
               x,
               out};
  if (result->n == 0) {
    *out = picks ? (cell){} : *x;
    return;
  }
  if (!picks) combiner_identity(window->combine, w.element, &w.identity);
  int64_t width = result->at[result->n - 1];
  parallel_ranges(dims_product(result) / width, width * MIN(dims_product(&window->extent), 1 << 20),
                  visit_rows, &w);
}

void run_reduce_window(const graph *g, const node *n, const cell *const *in, cell *out) {
  visit_windows(operand_of(g, n, 0), &n->type.shape, n->attr, false, in[0], out);
}

void run_window_pick(const graph *g, const node *n, const cell *const *in, cell *out) {
  visit_windows(operand_of(g, n, 0), &n->type.shape, n->attr, true, in[0], out);
}

void run_select_and_scatter(const graph *g, const node *n, const cell *const *in, cell *out) {
  const window_attr *window = n->attr;
  const node *source = operand_of(g, n, 1);
  dtype t = n->type.element;
  layout_read_all((layout){.rank = 1, .extent = {n->count}}, in[2], out);
  if (source->count == 0) return;
  g_autofree cell *picked = g_new(cell, source->count);
  visit_windows(operand_of(g, n, 0), &source->type.shape, window, true, in[0], picked);
  lane_kernel *combine = lane_kernel_for(window->combine, t);
  for (int64_t k = 0; k < source->count; k++) {
    if (picked[k].i < 0) continue;
    cell *place = out + picked[k].i;
    if (combine == float_add)
      place->f += in[1][k].f;
    else
      combine(&(lanes){1, place, in[1] + k, nullptr, place, t, t, nullptr});
  }
}
