/* Writes a graph as torchlean.ir.v2. What cannot be written fails the working copy of the graph. */
#include "harness/formats/torchlean/torchlean.h"

#include "harness/formats/torchlean/match.h"
#include "harness/formats/torchlean/site.h"
#include "kernels/ops/kernel.h"
#include "kernels/transform/fold_constant.h"
#include "support/error.h"

#include <math.h>
#include <string.h>

enum { MOST_STORED = 1 << 26, MOST_GATHERED = 1 << 12 };

/* A node that has been written. Its fields are added after it is made. */
typedef struct {
  int id;
  dims shape;
  cJSON *json;
} written;

typedef struct {
  graph *g;
  dtype element;
  cJSON *nodes;
  int count;
  const node_source *source; /* to name new nodes after, or null */
  written *image;            /* by value */
  const bool *nonnegative;
} writer;

static void put_dims(cJSON *object, const char *key, dims list) {
  cJSON *array = cJSON_AddArrayToObject(object, key);
  for (int i = 0; i < list.n; i++) cJSON_AddItemToArray(array, cJSON_CreateNumber((double)list.at[i]));
}

static written with(written n, const char *key, int64_t x) {
  return cJSON_AddNumberToObject(n.json, key, (double)x), n;
}
static written with_dims(written n, const char *key, dims list) { return put_dims(n.json, key, list), n; }

static written put(writer *w, const char *kind, dims shape, int count, const written *parents) {
  written n = {w->count++, shape, cJSON_CreateObject()};
  cJSON_AddItemToArray(w->nodes, with(n, "id", n.id).json);
  cJSON_AddStringToObject(n.json, "kind", kind);
  cJSON *ids = cJSON_AddArrayToObject(n.json, "parents");
  for (int k = 0; k < count; k++) cJSON_AddItemToArray(ids, cJSON_CreateNumber(parents[k].id));
  put_dims(n.json, "shape", shape);
  cJSON_AddStringToObject(n.json, "dtype", torchlean_dtype(w->element));
  for (int k = 0; w->source && k < 2; k++) {
    g_autofree char *text = g_utf8_make_valid(k ? w->source->op : w->source->name, -1);
    cJSON_AddStringToObject(n.json, k ? "onnx_op_type" : "onnx_name", text);
  }
  return n;
}

static written cannot(writer *w, const char *what) {
  return graph_fail(w->g, "TorchLean has no kind for %s", what), (written){};
}

/* cJSON would print doubles inexactly, and 64-bit integers too. */
static const cell *append_nested(writer *w, GString *out, const dims *shape, int axis, const cell *next,
                                 bool as_bits) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (axis == shape->n) {
    double x = dtype_round(w->element, next->f);
    if (!isfinite(x)) graph_fail(w->g, "a value is NaN or infinite, which JSON cannot hold");
    if (as_bits)
      g_string_append_printf(out, "%" G_GUINT64_FORMAT, cell_to_bits(w->element, *next));
    else
      g_string_append(
          out, g_ascii_formatd(digits, sizeof digits, x == floor(x) && fabs(x) < 1e17 ? "%.1f" : "%.17g", x));
    return next + 1;
  }
  g_string_append_c(out, '[');
  for (int64_t i = 0; i < shape->at[axis]; i++)
    next = append_nested(w, g_string_append(out, i ? ", " : ""), shape, axis + 1, next, as_bits);
  g_string_append_c(out, ']');
  return next;
}

static void put_cells(writer *w, written n, const char *key, dims shape, const cell *cells, bool as_bits) {
  g_autoptr(GString) text = g_string_new(nullptr);
  if (cells) append_nested(w, text, &shape, 0, cells, as_bits);
  cJSON_AddRawToObject(n.json, key, text->str);
}

static written stored(writer *w, dims shape, const cell *cells) {
  written n = put(w, "const", shape, 0, nullptr);
  for (int as_bits = 0; as_bits < 2; as_bits++)
    put_cells(w, n, as_bits ? "bits" : "values", DIMS(dims_product(&shape)), cells, as_bits);
  return n;
}

static written reshaped(writer *w, written x, dims shape) {
  if (dims_equal(&x.shape, &shape)) return x;
  return with_dims(with_dims(put(w, "reshape", shape, 1, &x), "in_shape", x.shape), "out_shape", shape);
}

static written expanded(writer *w, written x, dims shape) {
  if (dims_equal(&x.shape, &shape)) return x;
  return with_dims(with_dims(put(w, "broadcast_to", shape, 1, &x), "from_shape", x.shape), "to_shape", shape);
}

static written splat(writer *w, dims shape, double x) {
  return expanded(w, stored(w, NO_DIMS, &(cell){.f = x}), shape);
}

static written permuted(writer *w, written x, dims order) {
  return dims_ascend(&order)
             ? x
             : with_dims(put(w, "permute", dims_pick(&x.shape, &order), 1, &x), "perm", order);
}

static written sliced(writer *w, written x, int axis, int64_t start, int64_t length) {
  dims shape = x.shape;
  if (length == shape.at[axis]) return x;
  shape.at[axis] = length;
  return with(with(with(put(w, "slice", shape, 1, &x), "axis", axis), "start", start), "length", length);
}

static written joined(writer *w, int count, const written *parts, int axis) {
  dims shape = parts[0].shape;
  for (int k = 1; k < count; k++) shape.at[axis] += parts[k].shape.at[axis];
  return count == 1 ? parts[0] : with(put(w, "concat", shape, count, parts), "axis", axis);
}

/* The entries of one axis at these positions, as a slice for each. */
static written picked(writer *w, written x, int axis, int64_t count, const cell *positions, int64_t start,
                      int64_t step) {
  if (!positions && step == 1) return sliced(w, x, axis, start, count);
  if (count == 0 || count > MOST_GATHERED) return cannot(w, "gathering no positions, or more than 4096");
  g_autofree written *parts = g_new(written, count);
  for (int64_t k = 0; k < count; k++) {
    int64_t at = positions ? positions[k].i : start + k * step;
    parts[k] = sliced(w, x, axis, CLAMP(at, 0, x.shape.at[axis] - 1), 1);
  }
  return joined(w, (int)count, parts, axis);
}

static written gathered(writer *w, const node *n, written x) {
  const index_attr *how = n->attr;
  const node *indices = operand_of(w->g, n, 1);
  const cell *positions = fold_constant(w->g, indices->id, nullptr);
  int axis = (int)how->index_map.at[0];
  dims sizes = x.shape, places = dims_others(n->type.shape.n, &how->offset_axes),
       in_place = dims_range(axis, axis + places.n);
  sizes.at[axis] = 1;
  if (!positions || how->index_map.n != 1 || how->operand_batch_axes.n ||
      !dims_equal(&sizes, &how->slice_sizes) || !dims_equal(&how->collapsed_axes, &how->index_map) ||
      !dims_equal(&places, &in_place))
    return cannot(w, "a gather, except of whole slices at constant indices");
  return reshaped(w, picked(w, x, axis, indices->count, positions, 0, 0), n->type.shape);
}

static written padded(writer *w, const pad_attr *padding, written x, written fill) {
  if (!dims_all(&padding->interior, 0)) return cannot(w, "interior padding");
  for (int k = 0; k < 2 * x.shape.n; k++) {
    dims margin = x.shape;
    margin.at[k / 2] = (k % 2 ? &padding->high : &padding->low)->at[k / 2];
    if (!margin.at[k / 2]) continue;
    written edge = expanded(w, fill, margin);
    x = joined(w, 2, k % 2 ? (written[]){x, edge} : (written[]){edge, x}, k / 2);
  }
  return x;
}

static written spread(writer *w, written x, const dims *axes, dims shape) {
  dims aligned = dims_filled(shape.n, 1), order = {};
  for (int a = 0; a < shape.n; a++)
    if (dims_has(axes, a))
      dims_push(&order, dims_find(axes, a)), aligned.at[a] = x.shape.at[dims_find(axes, a)];
  return expanded(w, reshaped(w, permuted(w, x, order), aligned), shape);
}

static written product(writer *w, const node *n, const written *in) {
  const dot_attr *axes = n->attr;
  dims batch = dims_pick(&in[0].shape, &axes->batch[0]), inner = dims_pick(&in[0].shape, &axes->contract[0]),
       shape = batch;
  written sides[2];
  if (batch.n + 2 > MAX_RANK) return cannot(w, "a product with so many batch axes");
  for (int k = 0; k < 2; k++) {
    dims free = dot_free_axes(&in[k].shape, axes, k), outer = dims_pick(&in[k].shape, &free);
    dims order = dims_join(axes->batch[k],
                           k ? dims_join(axes->contract[k], free) : dims_join(free, axes->contract[k]));
    int64_t own = dims_product(&outer), shared = dims_product(&inner);
    sides[k] =
        reshaped(w, permuted(w, in[k], order), dims_join(batch, k ? DIMS(shared, own) : DIMS(own, shared)));
    dims_push(&shape, own);
  }
  return reshaped(w, put(w, "matmul", shape, 2, sides), n->type.shape);
}

static written with_window(written n, const window_attr *window, int first) {
  int64_t end = window->extent.n;
  with_dims(with(n, "spatial_rank", end - first), "kernel", dims_part(&window->extent, first, end));
  return with_dims(with_dims(n, "stride", dims_part(&window->stride, first, end)), "padding",
                   dims_part(&window->low, first, end));
}

static written pooled(writer *w, const char *kind, written x, const window_attr *window, dims shape) {
  int first = 0;
  while (first < MIN(shape.n - 1, 2) && window->extent.at[first] == 1 && window->stride.at[first] == 1)
    first++;
  for (int a = 0; a < shape.n; a++)
    if (window->dilation.at[a] != 1 || window->low.at[a] != window->high.at[a] || window->low.at[a] < 0 ||
        window->low.at[a] > window->extent.at[a] / 2)
      return cannot(w, "a pool with dilation, ceil mode, uneven padding, or padding over half its window");
  return with_window(put(w, kind, shape, 1, &x), window, first);
}

static written reduced(writer *w, const char *kind, const node *n, written x) {
  written y = with_dims(put(w, kind, n->type.shape, 1, &x), "axes", ((const reduce_attr *)n->attr)->axes);
  cJSON_AddFalseToObject(y.json, "keepdim");
  return y;
}

/* A maximum is a pool over all of each row. */
static written largest(writer *w, const node *n, written x) {
  const dims *axes = &((const reduce_attr *)n->attr)->axes;
  dims extents = dims_pick(&x.shape, axes);
  x = reshaped(w, permuted(w, x, dims_join(dims_others(x.shape.n, axes), *axes)),
               DIMS(n->count, dims_product(&extents)));
  window_attr row = window_defaults(DIMS(1, x.shape.at[1]), OP_MAXIMUM);
  return reshaped(w, pooled(w, "max_pool", x, &row, DIMS(n->count, 1)), n->type.shape);
}

static written convolved(writer *w, const idiom *m, written x) {
  graph *g = w->g;
  const conv_attr *how = m->core->attr;
  dims shape = *shape_of(g, m->core->in.at[1]), taps = dims_part(&shape, 2, shape.n), dense = shape;
  window_attr window = {taps, how->stride, how->kernel_dilation, how->low, how->high};
  conv_attr plain = conv_sliding(&window, how->feature_groups);
  if (memcmp(&plain, how, sizeof plain) != 0)
    return cannot(w, "a strided transposed convolution, or one that is not channels first");
  const cell *weights = fold_constant(g, m->core->in.at[1], nullptr);
  const cell *bias = fold_constant(
      g, m->bias ? m->bias : op_splat(g, (tensor_type){w->element, DIMS(shape.at[0])}, 0), nullptr);
  if (!weights || !bias) return graph_fail(g, "a convolution's weight and bias must be initializers"), x;
  dense.at[1] = x.shape.at[1];
  if ((double)count_of(g, m->core->in.at[1]) * (double)how->feature_groups > MOST_STORED)
    return cannot(w, "a dense kernel of more than 2^26 elements");
  g_autofree cell *cells = g_new0(cell, dims_product(&dense) + 1);
  int64_t block = shape.at[1] * dims_product(&taps), groups = how->feature_groups;
  for (int64_t o = 0; o < shape.at[0]; o++)
    memcpy(cells + (o * groups + o / (shape.at[0] / groups)) * block, weights + o * block,
           sizeof(cell) * (size_t)block);
  written y = with_window(put(w, "conv", m->core->type.shape, 1, &x), &window, 0);
  with_dims(with_dims(y, "padding_after", how->high), "dilation", how->kernel_dilation);
  with(with(with(with(y, "groups", groups), "channel_axis", 1), "in_channels", dense.at[1]), "out_channels",
       dense.at[0]);
  with_dims(y, "input_spatial", dims_part(&x.shape, 2, x.shape.n));
  put_cells(w, y, "weight", dense, cells, false);
  put_cells(w, y, "bias", DIMS(dense.at[0]), bias, false);
  return y;
}

/* Kinds that only later importers know are avoided where another says the same. */
static written elementwise(writer *w, const node *n, const written *in) {
  dims shape = n->type.shape;
  if (n->op == OP_NEGATE) return put(w, "mul_elem", shape, 2, (written[]){in[0], splat(w, shape, -1)});
  if (n->op == OP_POWER && is_constant(w->g, n->in.at[1], 2))
    return put(w, "mul_elem", shape, 2, (written[]){in[0], in[0]});
  if (n->op != OP_SQRT && n->op != OP_RSQRT)
    return torchlean_kind_of(n->op) ? put(w, torchlean_kind_of(n->op), shape, n->in.n, in)
                                    : cannot(w, op_table(n->op)->name);
  if (!w->nonnegative[n->in.at[0]])
    graph_fail(w->g, "a square root may see a negative operand, which TorchLean would take for 0");
  written root = put(w, "sqrt", shape, 1, in);
  return n->op == OP_SQRT ? root : put(w, "inv", shape, 1, &root);
}

static written primitive(writer *w, const node *n, const written *in) {
  written x = in[0];
  const slice_attr *range = n->attr;
  const window_attr *window = n->attr;
  switch (n->op) {
  case OP_RESHAPE: return reshaped(w, x, n->type.shape);
  case OP_BROADCAST: return spread(w, x, n->attr, n->type.shape);
  case OP_TRANSPOSE: return permuted(w, x, *(const dims *)n->attr);
  case OP_SLICE:
    for (int a = 0; a < x.shape.n; a++)
      x = picked(w, x, a, n->type.shape.at[a], nullptr, range->start.at[a], range->stride.at[a]);
    return x;
  case OP_REVERSE:
    for (int a = 0; a < x.shape.n; a++)
      if (dims_has(n->attr, a)) x = picked(w, x, a, x.shape.at[a], nullptr, x.shape.at[a] - 1, -1);
    return x;
  case OP_PAD: return padded(w, n->attr, x, in[1]);
  case OP_CONCATENATE: return joined(w, n->in.n, in, node_number(n));
  case OP_GATHER: return gathered(w, n, x);
  case OP_DOT: return product(w, n, in);
  case OP_REDUCE: {
    int64_t combine = ((const reduce_attr *)n->attr)->combine;
    return combine == OP_ADD       ? reduced(w, "reduce_sum", n, x)
           : combine == OP_MAXIMUM ? largest(w, n, x)
                                   : cannot(w, "a minimum along axes");
  }
  case OP_REDUCE_WINDOW:
    if (window->combine == OP_MAXIMUM) return pooled(w, "max_pool", x, window, n->type.shape);
    if (window->combine != OP_ADD) return cannot(w, "a minimum over windows");
    x = pooled(w, "avg_pool", x, window, n->type.shape);
    return put(w, "mul_elem", x.shape, 2,
               (written[]){x, splat(w, x.shape, (double)dims_product(&window->extent))});
  default: return elementwise(w, n, in);
  }
}

static written write_idiom(writer *w, value v, const idiom *m) {
  graph *g = w->g;
  const node *n = node_at(g, v);
  g_autofree written *in = g_new0(written, m->in.n + 2);
  for (int k = 0; k < m->in.n; k++) in[k] = w->image[m->in.at[k]];
  switch (m->kind) {
  case AS_CONSTANT:
    return node_is_splat(n) && n->count != 1 ? splat(w, n->type.shape, ((const cell *)n->attr)->f)
                                             : stored(w, n->type.shape, fold_constant(g, v, nullptr));
  case AS_RELU: return put(w, "relu", n->type.shape, 1, in);
  case AS_SOFTPLUS: return put(w, "softplus", n->type.shape, 1, in);
  case AS_SOFTMAX:
    return with(put(w, "softmax", n->type.shape, 1, in), "axis",
                ((const reduce_attr *)m->core->attr)->axes.at[0]);
  case AS_MEAN: return reduced(w, "reduce_mean", m->core, in[0]);
  case AS_AVERAGE_POOL: return pooled(w, "avg_pool", in[0], m->core->attr, n->type.shape);
  case AS_CONV: return convolved(w, m, in[0]);
  case AS_PRIMITIVE: break;
  }
  return primitive(w, n, in);
}

/* The idiom of each value that has to be written. The others have no core. */
static idiom *choose_idioms(graph *g, const bool *varies) {
  int size = g->size;
  idiom *idioms = arena_array(g->memory, idiom, size);
  g_autofree bool *needed = g_new0(bool, size);
  values roots = values_append(g, g->results, graph_arguments(g));
  for (int i = 0; i < roots.n; i++) needed[roots.at[i]] = true;
  for (value v = size - 1; v > NO_VALUE; v--) {
    if (needed[v]) idioms[v] = match_idiom(g, v, varies);
    for (int k = 0; k < idioms[v].in.n; k++) needed[idioms[v].in.at[k]] = true;
  }
  return idioms;
}

static bool write_nodes(writer *w, const program *p, bool debug_names, GError **error) {
  graph *g = w->g;
  int size = g->size;
  g_autofree bool *varies = graph_dependents(g, graph_arguments(g));
  const idiom *idioms = choose_idioms(g, varies);
  g_autofree bool *nonnegative = find_nonnegative(g, idioms, size, varies);
  w->nonnegative = nonnegative;
  for (value v = 1; v < size; v++) {
    const node *n = node_at(g, v);
    const node_source *source = program_node_source(p, n->from.line);
    if (!idioms[v].core) continue;
    w->source = debug_names ? source : nullptr;
    if (n->type.element != w->element || !is_float(g, v))
      graph_fail(g, "mixed types: TorchLean takes one float type throughout, and here is %s",
                 type_text(&n->type).s);
    else
      w->image[v] =
          n->op == OP_ARGUMENT ? put(w, "input", n->type.shape, 0, nullptr) : write_idiom(w, v, &idioms[v]);
    if (g->error && source)
      return refuse(error, "%s: node %d \"%s\" (%s): %s", p->path, n->from.line, source->name, source->op,
                    g->error);
    if (g->error) return refuse(error, "%s: %s", p->path, g->error);
  }
  return true;
}

static void put_ids(const writer *w, cJSON *root, const char *key, values list) {
  cJSON *ids = cJSON_AddArrayToObject(root, key);
  for (int i = 0; i < list.n; i++) cJSON_AddItemToArray(ids, cJSON_CreateNumber(w->image[list.at[i]].id));
}

char *torchlean_write(const program *p, bool debug_names, GError **error) {
  g_autoptr(graph) g = graph_new();
  graph_merge_equal_nodes(g);
  values arguments = graph_arguments_like(g, p->g, graph_arguments(p->g));
  graph_return(g, graph_instantiate(g, p->g, arguments));
  if (arguments.n == 0) return refuse(error, "%s: a TorchLean graph needs an input", p->path), nullptr;
  g_autoptr(cJSON) root = cJSON_CreateObject();
  cJSON_AddStringToObject(root, "format", "torchlean.ir.v2");
  writer w = {g, element_of(g, arguments.at[0]), cJSON_AddArrayToObject(root, "nodes"),
              .image = arena_array(g->memory, written, g->size)};
  if (!write_nodes(&w, p, debug_names, error)) return nullptr;
  put_ids(&w, root, "input_ids", arguments);
  put_ids(&w, root, "output_ids", g->results);
  g_autofree char *text = cJSON_Print(root);
  return text ? g_strconcat(text, "\n", nullptr)
              : (refuse(error, "%s: its JSON would pass 2 GB", p->path), nullptr);
}
