/* Pooling over windows that may overlap, leave gaps, or hang over the edge. */
#include "harness/bridges/layers.h"

static window_attr window_of(const attributes *how, opcode combine) {
  window_attr window = window_defaults(dims_join(DIMS(1, 1), how->extent), combine);
  window.stride = dims_join(DIMS(1, 1), how->stride);
  window.low = dims_join(DIMS(0, 0), how->low), window.high = dims_join(DIMS(0, 0), how->high);
  return window;
}

static value max_forward(graph *g, stage *s) {
  return op_reduce_window(g, s->x, window_of(s->how, OP_MAXIMUM));
}

/* A cell that wins several windows gets the sum of their cotangents. */
static value max_backward(graph *g, const stage *s, value dy, value *dw) {
  window_attr window = window_of(s->how, OP_ADD);
  window.keep = GE;
  return op_select_and_scatter(g, s->x, dy, op_splat(g, (tensor_type){element_of(g, dy)}, 0), window);
}

const layer max_pool_layer = {max_forward, max_backward, &max_pool_definition};

static value average(graph *g, value x, window_attr window) {
  return op_scale(g, op_reduce_window(g, x, window), 1 / (double)dims_product(&window.extent));
}

static value average_forward(graph *g, stage *s) { return average(g, s->x, window_of(s->how, OP_ADD)); }

/* The same average at unit stride, over dy with the stride put back as holes. */
static value average_backward(graph *g, const stage *s, value dy, value *dw) {
  window_attr window = window_of(s->how, OP_ADD);
  pad_attr padding = {NO_DIMS};
  for (int a = 0; a < window.extent.n; a++) {
    int64_t spread = (shape_of(g, dy)->at[a] - 1) * window.stride.at[a] + 1;
    dims_push(&padding.low, window.extent.at[a] - 1 - window.low.at[a]);
    dims_push(&padding.high, shape_of(g, s->x)->at[a] + window.low.at[a] - spread);
    dims_push(&padding.interior, window.stride.at[a] - 1);
  }
  return average(g, op_pad_zeros(g, dy, padding), window_defaults(window.extent, OP_ADD));
}

const layer average_pool_layer = {average_forward, average_backward, &average_pool_definition};

/* The sizes are the batch and the channels, then these for each of two axes. */
enum { SIZE = 2, WINDOW, STRIDE, LOW, HIGH, NEXT_AXIS = 5 };

static dims both(const int64_t *n, int which) { return DIMS(n[which], n[which + NEXT_AXIS]); }

/* A window of padding alone has no maximum. */
bool pool_fits(const int64_t *n) {
  for (const int64_t *a = n; a <= n + NEXT_AXIS; a += NEXT_AXIS)
    if (MAX(a[LOW], a[HIGH]) >= a[WINDOW] || a[LOW] + a[SIZE] + a[HIGH] < a[WINDOW]) return false;
  return true;
}

static void build_pool(chain *c, const int64_t *n, const layer *l) {
  chain_start(c, dims_join(DIMS(n[0], n[1]), both(n, SIZE)));
  chain_apply_as(c, l, NO_VALUES,
                 (attributes){both(n, WINDOW), both(n, STRIDE), DIMS(1, 1), both(n, LOW), both(n, HIGH)});
}

void build_max_pool(chain *c, const int64_t *n) { build_pool(c, n, &max_pool_layer); }
void build_average_pool(chain *c, const int64_t *n) { build_pool(c, n, &average_pool_layer); }
