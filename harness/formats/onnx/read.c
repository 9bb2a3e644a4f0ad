/* Walks an ONNX graph in file order, lowering each node by its rule. Node i, counted from 1, is line i. */
#include "harness/formats/onnx/read.h"

#include "harness/formats/onnx/site.h"
#include "support/error.h"

#include <string.h>

typedef struct {
  model_reader *model;
  graph *g;
  const Onnx__Graph *source;
  const char *folder;
  int opset;
  bool symbolic; /* if so, the declared output extents may be those of the exporter's sample input */
} reader;

static void model_free(Onnx__Model *m) { onnx__model__free_unpacked(m, nullptr); }
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Onnx__Model, model_free)

static bool is_standard(const char *domain) { return !*domain || !strcmp(domain, "ai.onnx"); }

static bool fine(const reader *r, const char *what, const char *name, GError **error) {
  return !r->g->error || refuse(error, " %s \"%s\": %s", what, name, r->g->error);
}

static int64_t bound_extent(reader *r, const Onnx__Port *port, size_t axis) {
  const Onnx__Extent *extent = port->type->tensor->shape->extents[axis];
  if (extent->has_size && extent->size >= 0) return extent->size;
  r->symbolic = true;
  g_autofree char *place = g_strdup_printf("%s:%zu", port->name, axis);
  int64_t size = model_dimension(r->model->options, place);
  if (size < 0) size = model_dimension(r->model->options, extent->symbol);
  if (size >= 0) return size;
  return graph_fail(r->g, "axis %zu has no fixed extent: give one with --dim %s=N", axis,
                    *extent->symbol ? extent->symbol : place);
}

static void read_input(reader *r, const Onnx__Port *port) {
  const Onnx__TensorType *declared = port->type ? port->type->tensor : nullptr;
  if (!declared || !declared->shape) {
    graph_fail(r->g, "it is not a tensor of known rank");
    return;
  }
  tensor_type type = {.element = onnx_element(r->g, declared->element)};
  for (size_t a = 0; a < declared->shape->n_extents; a++) dims_push(&type.shape, bound_extent(r, port, a));
  model_define(r->model, port->name, model_input(r->model, port->name, type));
}

/* Older models list their initializers among the inputs too. */
static bool read_arguments(reader *r, GError **error) {
  const Onnx__Graph *source = r->source;
  g_autoptr(GHashTable) initialized = g_hash_table_new(g_str_hash, g_str_equal);
  for (size_t i = 0; i < source->n_initializers; i++)
    g_hash_table_add(initialized, source->initializers[i]->name);
  for (size_t i = 0; i < source->n_inputs; i++) {
    if (!g_hash_table_contains(initialized, source->inputs[i]->name)) read_input(r, source->inputs[i]);
    if (!fine(r, "input", source->inputs[i]->name, error)) return false;
  }
  for (size_t i = 0; i < source->n_initializers; i++) {
    const Onnx__Tensor *t = source->initializers[i];
    model_define(r->model, t->name, model_weight(r->model, t->name, onnx_constant(r->g, t, r->folder)));
    if (!fine(r, "initializer", t->name, error)) return false;
  }
  return true;
}

static const value *read_operands(reader *r, const Onnx__Node *n, const onnx_rule *rule) {
  int count = (int)n->n_inputs;
  bool variadic = rule->most_inputs == VARIADIC;
  value *in = values_new(r->g, MAX(count, variadic ? 1 : rule->most_inputs) + 1);
  if (count < rule->least_inputs || count > rule->most_inputs)
    graph_fail(r->g, "it cannot take %d inputs", count);
  for (int k = 0; k < count; k++)
    if (*n->inputs[k] || k < rule->least_inputs || variadic) in[k] = model_use(r->model, n->inputs[k]);
  return in;
}

static void lower(reader *r, const Onnx__Node *n) {
  graph *g = r->g;
  const onnx_rule *rule = is_standard(n->domain) ? onnx_rule_for(n->op) : nullptr;
  if (!is_standard(n->domain))
    graph_fail(g, "only the standard operator domain is supported, not %s", n->domain);
  else if (!rule)
    graph_fail(g, "this op is not supported");
  else if (r->opset < rule->since)
    graph_fail(g, "this op is only supported from opset %d", rule->since);
  if (!rule || g->error) return;
  onnx_site s = {g,
                 r->model,
                 n,
                 rule,
                 r->opset,
                 r->folder,
                 read_operands(r, n, rule),
                 (int)n->n_inputs,
                 values_new(g, (int)n->n_outputs + MOST_OUTPUTS),
                 arena_array(g->memory, bool, n->n_attributes)};
  if (n->n_outputs == 0) graph_fail(g, "it has no output");
  if (g->error) return;
  onnx_ignore(&s, "consumed_inputs");
  s.out[0] = rule->lower(&s);
  for (size_t i = 0; i < n->n_attributes; i++)
    if (!s.consulted[i]) graph_fail(g, "the attribute %s is not supported here", n->attributes[i]->name);
  for (size_t i = 0; i < n->n_outputs; i++) {
    if (!*n->outputs[i]) continue;
    if (!s.out[i]) graph_fail(g, "its output number %zu is not supported", i);
    model_define(r->model, n->outputs[i], s.out[i]);
  }
}

static void append_names(GString *line, char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++) g_string_append_printf(line, "%s%%%s", i ? ", " : "", names[i]);
}

static bool read_node(reader *r, const Onnx__Node *n, GError **error) {
  g_autoptr(GString) line = g_string_new(nullptr);
  append_names(line, n->outputs, n->n_outputs);
  g_string_append_printf(line, " = %s(", n->op);
  append_names(line, n->inputs, n->n_inputs);
  g_string_append_c(line, ')');
  model_begin_node(r->model, line->str, n->name, n->op);
  lower(r, n);
  const char *name = *n->name || !n->n_outputs ? n->name : n->outputs[0];
  return !r->g->error || refuse(error, " node %d \"%s\" (%s, opset %d): %s", r->g->cursor.line, name, n->op,
                                r->opset, r->g->error);
}

static void check_declared(reader *r, value v, const Onnx__TensorType *declared) {
  const tensor_type *type = type_of(r->g, v);
  const Onnx__Shape *shape = declared->shape;
  bool fits = (!declared->element || onnx_element(r->g, declared->element) == type->element) &&
              (!shape || (int64_t)shape->n_extents == type->shape.n);
  for (int a = 0; fits && shape && !r->symbolic && a < type->shape.n; a++)
    fits = !shape->extents[a]->has_size || shape->extents[a]->size < 0 ||
           shape->extents[a]->size == type->shape.at[a];
  if (!fits)
    graph_fail(r->g, "it is computed as %s, which is not what the model declares", type_text(type).s);
}

static bool read_results(reader *r, GError **error) {
  int count = (int)r->source->n_outputs;
  value *results = values_new(r->g, count);
  for (int i = 0; i < count; i++) {
    const Onnx__Port *port = r->source->outputs[i];
    results[i] = model_use(r->model, port->name);
    if (port->type && port->type->tensor) check_declared(r, results[i], port->type->tensor);
    if (!fine(r, "output", port->name, error)) return false;
  }
  graph_return(r->g, (values){count, results});
  return count > 0 || refuse(error, " the model has no outputs");
}

bool onnx_read(program *p, const void *bytes, size_t size, const model_options *options, GError **error) {
  g_autoptr(Onnx__Model) m = onnx__model__unpack(nullptr, size, bytes);
  if (!m || !m->graph)
    return refuse(error, " this is not an ONNX model: %s", m ? "it has no graph" : "it does not decode");
  if (m->graph->n_sparse_initializers) return refuse(error, " sparse initializers are not supported");
  int64_t opset = 0;
  for (size_t i = 0; i < m->n_opsets; i++)
    if (is_standard(m->opsets[i]->domain)) opset = m->opsets[i]->version;
  if (opset < 0 || opset > NEWEST_OPSET)
    return refuse(error, " opset %" G_GINT64_FORMAT " is not supported: the newest is %d", opset,
                  NEWEST_OPSET);

  g_autofree char *folder = strcmp(p->path, "-") ? g_path_get_dirname(p->path) : nullptr;
  g_auto(model_reader) model = model_start(p, options);
  reader r = {&model, p->g, m->graph, folder, (int)opset};
  if (!read_arguments(&r, error)) return false;
  for (size_t i = 0; i < m->graph->n_nodes; i++)
    if (!read_node(&r, m->graph->nodes[i], error)) return false;
  return read_results(&r, error) && model_finish(&model, error);
}
