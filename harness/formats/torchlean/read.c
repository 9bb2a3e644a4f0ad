#include "harness/formats/torchlean/torchlean.h"

#include "harness/formats/torchlean/site.h"
#include "support/error.h"

#include <string.h>

typedef struct {
  model_reader *model;
  graph *g;
  int count;
  const cJSON **nodes;
  value *values; /* by id */
  dtype usual;   /* of a node that declares none and has no parent */
} reader;

const char *torchlean_dtype(dtype t) {
  static const char *const names[] = {
      [F64] = "float64", [F32] = "float32", [F16] = "float16", [BF16] = "bfloat16"};
  return names[t];
}

static bool text_is(const cJSON *object, const char *key, const char *text) {
  return !strcmp(field_text(object, key), text);
}
static bool number_is(const cJSON *object, const char *key, int x) {
  return cJSON_GetNumberValue(json_at(object, key)) == x;
}

static dtype read_dtype(graph *g, const cJSON *n, dtype otherwise) {
  const cJSON *given = json_at(n, "dtype");
  if (!given) return otherwise;
  if (text_is(n, "dtype", "real") || text_is(n, "dtype", "rational") || text_is(n, "dtype", "context"))
    return F64;
  for (dtype t = 0; dtype_is_float(t); t++) {
    int exponent_bits = dtype_bits(t) - dtype_precision(t);
    if (text_is(n, "dtype", torchlean_dtype(t)) ||
        (text_is(given, "kind", "binary") && text_is(given, "encoding", "ieee") &&
         number_is(given, "exponent_bits", exponent_bits) &&
         number_is(given, "fraction_bits", dtype_precision(t) - 1) &&
         number_is(given, "bias", (1 << (exponent_bits - 1)) - 1)))
      return t;
  }
  g_autofree char *text = json_print(given);
  graph_fail(g, "the dtype %.100s is not supported: only floats of up to 64 bits are", text);
  return otherwise;
}

static bool is_tuple(const reader *r, int64_t id) {
  return text_is(r->nodes[id], "kind", "multihead_attention");
}

static tensor_type declared_type(const reader *r, int id, dtype otherwise) {
  const cJSON *n = r->nodes[id];
  const char *kind = is_tuple(r, id) ? "tuple" : "tensor";
  if (json_at(n, "value_kind") ? !text_is(n, "value_kind", kind) : is_tuple(r, id))
    graph_fail(r->g, "value_kind must be \"%s\"", kind);
  const cJSON *shape =
      is_tuple(r, id) ? cJSON_GetArrayItem(json_at(n, "tuple_shapes"), 0) : json_at(n, "shape");
  return (tensor_type){read_dtype(r->g, n, otherwise), item_shape(r->g, shape, "shape")};
}

/* The values of a list of ids below `limit`. They are added to `line`, if there is one. */
static values read_ids(const reader *r, const cJSON *list, const char *what, int limit, bool tuples,
                       GString *line) {
  if (!cJSON_IsArray(list)) graph_fail(r->g, "%s must be in an array", what);
  value *found = values_new(r->g, cJSON_GetArraySize(list) + 1);
  int count = 0;
  const cJSON *item = nullptr;
  cJSON_ArrayForEach (item, list) {
    int64_t id = item_natural(r->g, item, what, limit);
    if (is_tuple(r, id) != tuples)
      graph_fail(r->g, "a tuple can be taken by tuple_getitem alone, which takes nothing else");
    if (line) g_string_append_printf(line, " %%n%d", (int)id);
    found[count++] = r->values[id];
  }
  return (values){count, found};
}

static value lower(reader *r, int id, values parents) {
  graph *g = r->g;
  const cJSON *n = r->nodes[id];
  const torchlean_rule *rule = torchlean_rule_for(field_text(n, "kind"));
  if (text_is(n, "kind", "input"))
    return r->values[id] && !parents.n
               ? r->values[id]
               : graph_fail(g, "an input must be among the input ids, and have no parents");
  if (!rule) return graph_fail(g, "this kind is not known");
  if (rule->parents >= 0 && rule->parents != parents.n)
    return graph_fail(g, "it takes %d parents, not %d", rule->parents, parents.n);
  tensor_type type = declared_type(r, id, parents.n ? element_of(g, parents.at[0]) : r->usual);
  value v =
      g->error ? NO_VALUE : rule->lower(&(torchlean_site){g, r->model, n, id, rule->variant, parents, type});
  if (type_equal(type_of(g, v), &type)) return v;
  return graph_fail(g, "it declares %s, but gives %s", type_text(&type).s, type_text(type_of(g, v)).s);
}

static bool read_node(reader *r, int id, GError **error) {
  const cJSON *n = r->nodes[id];
  const char *kind = field_text(n, "kind");
  g_autoptr(GString) line = g_string_new(nullptr);
  g_string_printf(line, "%%n%d = %s", id, kind);
  if (!number_is(n, "id", id)) graph_fail(r->g, "its id must be its position");
  values parents = read_ids(r, json_at(n, "parents"), "a parent", id, !strcmp(kind, "tuple_getitem"), line);
  const char *name = field_text(n, json_at(n, "onnx_name") ? "onnx_name" : "debug_target");
  /* Lines count from 1. Node 0 can have no parents, so it is never at fault. */
  if (id > 0) model_begin_node(r->model, line->str, name, field_text(n, "onnx_op_type"));
  if (!r->g->error) r->values[id] = lower(r, id, parents);
  model_define(r->model, arena_printf(r->g->memory, "n%d", id), r->values[id]);
  return !r->g->error || refuse(error, " node %d (%s): %s", id, kind, r->g->error);
}

static void read_input(reader *r, const cJSON *item) {
  int id = (int)item_natural(r->g, item, "an input id", r->count);
  if (r->values[id] || !text_is(r->nodes[id], "kind", "input"))
    graph_fail(r->g, "node %d is not an input, or is listed twice", id);
  tensor_type type = declared_type(r, id, r->usual);
  r->usual = type.element;
  r->values[id] = model_input(r->model, arena_printf(r->g->memory, "n%d", id), type);
}

static bool is_filled(const cJSON *list) { return cJSON_IsArray(list) && list->child; }

static bool read_graph(model_reader *model, const cJSON *root, bool first_version, GError **error) {
  graph *g = model->p->g;
  const cJSON *nodes = json_at(root, "nodes"), *inputs = json_at(root, "input_ids"), *item = nullptr;
  if (json_at(root, first_version ? "input_ids" : "input_id"))
    return refuse(error, " v1 has input_id, and v2 has input_ids");
  if (!is_filled(nodes) || !is_filled(json_at(root, "output_ids")) || !(first_version || is_filled(inputs)))
    return refuse(error, " nodes, input_ids and output_ids must be arrays that are not empty");
  int size = cJSON_GetArraySize(nodes);
  reader r = {model, g, 0, arena_array(g->memory, const cJSON *, size), values_new(g, size), F64};
  cJSON_ArrayForEach (item, nodes) r.nodes[r.count++] = item;
  if (first_version) read_input(&r, json_at(root, "input_id"));
  cJSON_ArrayForEach (item, inputs) read_input(&r, item);
  if (g->error) return refuse(error, " the inputs: %s", g->error);
  for (int id = 0; id < r.count; id++)
    if (!read_node(&r, id, error)) return false;
  graph_return(g, read_ids(&r, json_at(root, "output_ids"), "an output id", r.count, false, nullptr));
  return !g->error || refuse(error, " the outputs: %s", g->error);
}

/* cJSON holds numbers as doubles, which would corrupt the bit patterns of float64. */
static char *with_long_integers_quoted(const char *text, GError **error) {
  g_autoptr(GRegex) integer =
      g_regex_new("\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*FAIL)|(?<=[\\[,\\s])\\d{16,}+(?=[\\],\\s])",
                  G_REGEX_RAW, 0, nullptr);
  return g_regex_replace(integer, text, (gssize)strlen(text), 0, "\"\\0\"", 0, error);
}

bool torchlean_read(program *p, const char *text, const model_options *options, GError **error) {
  g_autofree char *quoted = with_long_integers_quoted(text, error);
  g_autoptr(cJSON) root = quoted ? json_parse(quoted, error) : nullptr;
  if (!root) return false;
  if (text_is(root, "format", "torchlean.ir") || text_is(json_at(root, "artifact"), "format", "torchlean.ir"))
    return refuse(error,
                  " the later layout \"torchlean.ir\" is not supported: only torchlean.ir.v2 and v1 are");
  bool first_version = text_is(root, "format", "torchlean.ir.v1");
  if (!first_version && !text_is(root, "format", "torchlean.ir.v2"))
    return refuse(error, " the format is \"%s\", not torchlean.ir.v2 or torchlean.ir.v1",
                  field_text(root, "format"));
  g_auto(model_reader) model = model_start(p, options);
  return read_graph(&model, root, first_version, error) && model_finish(&model, error);
}
