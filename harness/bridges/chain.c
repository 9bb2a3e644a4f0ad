#include "harness/bridges/chain.h"

#include "harness/formats/stablehlo/write.h"

value chain_input(chain *c, const char *name, dtype element, dims shape) {
  c->names[c->input_count] = name;
  return c->inputs[c->input_count++] = graph_argument(c->g, (tensor_type){element, shape});
}

void chain_start(chain *c, dims shape) { c->end = chain_input(c, "%x", F64, shape); }

static void apply(chain *c, const layer *l, values w, const attributes *how) {
  if (!l->definition) graph_fail(c->g, "a layer has no definition");
  stage *s = &c->stages[c->stage_count++];
  *s = (stage){l, c->end, NO_VALUE, values_append(c->g, w, NO_VALUES), NO_VALUE, how};
  c->end = s->y = c->g->error ? NO_VALUE : l->forward(c->g, s);
}

void chain_apply(chain *c, const layer *l, values w) { apply(c, l, w, nullptr); }

void chain_apply_as(chain *c, const layer *l, values w, attributes how) {
  apply(c, l, w, arena_copy(c->g->memory, &how, sizeof how));
}

static value reshape_backward(graph *g, const stage *s, value dy, value *dw) {
  return op_reshape(g, dy, *shape_of(g, s->x));
}

void chain_reshape(chain *c, dims shape) {
  static const layer reshape = {nullptr, reshape_backward, &reshape_definition};
  stage *s = &c->stages[c->stage_count++];
  *s = (stage){&reshape, c->end, op_reshape(c->g, c->end, shape), NO_VALUES, NO_VALUE};
  c->end = s->y;
}

void chain_output(chain *c) { c->outputs[c->output_count++] = c->end; }

static void accumulate(graph *g, value *total, value share) {
  if (share) *total = *total ? op_add(g, *total, share) : share;
}

void chain_finish(chain *c) {
  graph *g = c->g;
  chain_output(c);
  value *cotangent = values_new(g, g->size);
  for (int i = 0; i < c->output_count; i++)
    cotangent[c->outputs[i]] = c->cotangents[i] = graph_argument(g, *type_of(g, c->outputs[i]));
  for (int i = c->stage_count - 1; i >= 0 && !g->error; i--) {
    const stage *s = &c->stages[i];
    value dw[MAX_OPERANDS] = {NO_VALUE}, dx = s->layer->backward(g, s, cotangent[s->y], dw);
    accumulate(g, &cotangent[s->x], dx);
    for (int k = 0; k < s->w.n; k++) accumulate(g, &cotangent[s->w.at[k]], dw[k]);
  }
  for (int i = 0; i < c->input_count; i++) c->gradients[i] = cotangent[c->inputs[i]];
}

static array zeros(const graph *g, value like, arena *memory) {
  return (array){*shape_of(g, like), arena_array(memory, double, count_of(g, like))};
}

/* `share` may become the total, so it must be the caller's to give away. */
static void add_share(double **total, const array *share) {
  for (int64_t k = 0, count = *total ? dims_product(&share->shape) : 0; k < count; k++)
    (*total)[k] += share->at[k];
  if (!*total) *total = share->at;
}

void chain_define(const void *context, point at, arena *memory, const cell **outputs,
                  const cell **gradients) {
  const chain *c = context;
  const graph *g = c->g;
  double **held = arena_array(memory, double *, c->cotangents[0]),
         **cotangent = arena_array(memory, double *, c->cotangents[0]);
  for (int i = 0; i < c->input_count; i++) {
    value x = c->inputs[i];
    held[x] = is_float(g, x) ? (double *)&at[i]->f : zeros(g, x, memory).at;
    for (int64_t k = 0; !is_float(g, x) && k < count_of(g, x); k++) held[x][k] = (double)at[i][k].i;
  }
  array x[MAX_STAGES], w[MAX_STAGES][MAX_OPERANDS];
  for (int i = 0; i < c->stage_count; i++) {
    const stage *s = &c->stages[i];
    x[i] = (array){*shape_of(g, s->x), held[s->x], s->how};
    for (int k = 0; k < s->w.n; k++) w[i][k] = (array){*shape_of(g, s->w.at[k]), held[s->w.at[k]]};
    array y = zeros(g, s->y, memory);
    s->layer->definition->value(&x[i], w[i], &y);
    held[s->y] = y.at;
  }
  for (int i = 0; i < c->output_count; i++) {
    outputs[i] = (const cell *)held[c->outputs[i]];
    cotangent[c->outputs[i]] =
        arena_copy(memory, at[c->input_count + i], sizeof(cell) * (size_t)count_of(g, c->outputs[i]));
  }
  for (int i = c->stage_count - 1; i >= 0; i--) {
    const stage *s = &c->stages[i];
    array dx = zeros(g, s->x, memory), dw[MAX_OPERANDS];
    for (int k = 0; k < s->w.n; k++) dw[k] = zeros(g, s->w.at[k], memory);
    s->layer->definition->vjp(&x[i], w[i], &(array){*shape_of(g, s->y), cotangent[s->y]}, &dx, dw);
    add_share(&cotangent[s->x], &dx);
    for (int k = 0; k < s->w.n; k++) add_share(&cotangent[s->w.at[k]], &dw[k]);
  }
  for (int i = 0; i < c->input_count; i++) gradients[i] = (const cell *)cotangent[c->inputs[i]];
}

bool chain_write(const chain *c, GString *out, GError **error) {
  static const char *const cotangent_names[MAX_OUTPUTS] = {"dy", "dy1", "dy2"};
  const char *names[MAX_INPUTS + MAX_OUTPUTS];
  value gradients[MAX_INPUTS];
  int count = 0;
  for (int i = 0; i < c->input_count; i++) {
    names[i] = c->names[i] + 1;
    if (c->gradients[i]) gradients[count++] = c->gradients[i];
  }
  for (int i = 0; i < MAX_OUTPUTS; i++) names[c->input_count + i] = cotangent_names[i];
  g_autoptr(graph) forward =
      graph_extract(c->g, (values){c->input_count, c->inputs}, (values){c->output_count, c->outputs});
  g_autoptr(graph) backward = graph_extract(c->g, graph_arguments(c->g), (values){count, gradients});
  g_string_append(out, "module {\n");
  bool written = stablehlo_write(out, forward, "forward", names, error) &&
                 stablehlo_write(out, backward, "backward", names, error);
  g_string_append(out, "}\n");
  return written;
}
