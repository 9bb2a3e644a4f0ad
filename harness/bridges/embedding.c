/* Rows of a table, looked up by id. An id may repeat, so the backward adds where it scatters. */
#include "harness/bridges/layers.h"

static index_attr by_row(const graph *g, const stage *s) {
  return (index_attr){.offset_axes = DIMS(1),
                      .collapsed_axes = DIMS(0),
                      .index_map = DIMS(0),
                      .slice_sizes = DIMS(1, shape_of(g, s->x)->at[1]),
                      .index_axis = 1};
}

static value embedding_forward(graph *g, stage *s) { return op_gather(g, s->x, s->w.at[0], by_row(g, s)); }

static value embedding_backward(graph *g, const stage *s, value dy, value *dw) {
  index_attr how = by_row(g, s);
  how.combine = OP_ADD;
  return op_scatter(g, op_like(g, s->x, 0), s->w.at[0], dy, how);
}

static const layer embedding_layer = {embedding_forward, embedding_backward, &embedding_definition};

void build_embedding(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  chain_apply(c, &embedding_layer, VALUES(chain_input(c, "%ids", I32, DIMS(n[2]))));
}
