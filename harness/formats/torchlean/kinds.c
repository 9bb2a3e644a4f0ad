/* What each kind of TorchLean node denotes. */
#include "harness/formats/torchlean/site.h"

#include <string.h>

static const dims *parent_shape(const torchlean_site *s) { return shape_of(s->g, s->in.at[0]); }

static value constant(torchlean_site *s) {
  if (json_at(s->json, "value_shape")) field_expect(s, "value_shape", &s->type.shape);
  return field_weight(s, "values", "bits", s->type.shape);
}

static value unary(torchlean_site *s) { return op_unary(s->g, (opcode)s->variant, s->in.at[0]); }
static value binary(torchlean_site *s) {
  return op_binary(s->g, (opcode)s->variant, s->in.at[0], s->in.at[1]);
}
static value relu(torchlean_site *s) { return op_relu(s->g, s->in.at[0]); }
static value softplus(torchlean_site *s) { return op_softplus(s->g, s->in.at[0]); }
static value inverse(torchlean_site *s) { return op_over(s->g, 1, s->in.at[0]); }
static value clamped_root(torchlean_site *s) { return op_unary(s->g, OP_SQRT, relu(s)); }
static value sum(torchlean_site *s) { return op_reduce_all(s->g, OP_ADD, s->in.at[0]); }
static value matmul(torchlean_site *s) { return op_matmul(s->g, s->in.at[0], s->in.at[1]); }
static value permute(torchlean_site *s) { return op_transpose(s->g, s->in.at[0], field_dims(s, "perm")); }
static value softmax(torchlean_site *s) { return op_softmax(s->g, s->in.at[0], DIMS(field_axis(s, "axis"))); }

/* Whether a string field is `yes`, as against `no`. */
static bool either(torchlean_site *s, const char *key, const char *no, const char *yes) {
  const char *given = field_text(s->json, key);
  if (strcmp(given, no) != 0 && strcmp(given, yes) != 0)
    graph_fail(s->g, "%s must be \"%s\" or \"%s\"", key, no, yes);
  return !strcmp(given, yes);
}

static value gelu(torchlean_site *s) {
  return op_gelu(s->g, s->in.at[0], either(s, "approximate", "none", "tanh"));
}

static value divide(torchlean_site *s) {
  graph *g = s->g;
  value q = op_div(g, s->in.at[0], s->in.at[1]);
  if (!json_at(s->json, "rounding_mode") || cJSON_IsNull(json_at(s->json, "rounding_mode"))) return q;
  value down = op_unary(g, OP_FLOOR, q);
  if (either(s, "rounding_mode", "trunc", "floor")) return down;
  return op_select(g, op_compare_to(g, LT, q, 0), op_unary(g, OP_CEIL, q), down);
}

static value safe_log(torchlean_site *s) {
  value epsilon = op_broadcast(s->g, s->in.at[1], *parent_shape(s), NO_DIMS);
  return op_unary(s->g, OP_LOG, op_add(s->g, softplus(s), epsilon));
}

static value transpose(torchlean_site *s) {
  dims order = dims_range(0, parent_shape(s)->n);
  int first = field_axis(s, "axis1"), second = field_axis(s, "axis2");
  order.at[first] = second, order.at[second] = first;
  return op_transpose(s->g, s->in.at[0], order);
}

static value reshape(torchlean_site *s) {
  field_expect(s, "in_shape", parent_shape(s));
  return op_reshape(s->g, s->in.at[0], field_dims(s, "out_shape"));
}

static value flatten(torchlean_site *s) {
  field_expect(s, "value_shape", parent_shape(s));
  return op_flatten(s->g, s->in.at[0]);
}

static value broadcast(torchlean_site *s) {
  field_expect(s, "from_shape", parent_shape(s));
  return op_expand(s->g, s->in.at[0], field_dims(s, "to_shape"));
}

static value concat(torchlean_site *s) {
  return s->in.n < 2 ? graph_fail(s->g, "it takes 2 parents or more")
                     : op_concatenate(s->g, s->in, field_axis(s, "axis"));
}

static value slice(torchlean_site *s) {
  int64_t start = field_natural(s, "start");
  return op_slice_axis(s->g, s->in.at[0], field_axis(s, "axis"), start, start + field_natural(s, "length"));
}

static dims filled_axes(torchlean_site *s, dims axes) {
  for (int a = 0; a < parent_shape(s)->n; a++)
    if (dims_has(&axes, a) && parent_shape(s)->at[a] == 0)
      graph_fail(s->g, "axis %d is empty, so it cannot be reduced", a);
  return axes;
}

static value reduce(torchlean_site *s) {
  dims axes = filled_axes(s, field_dims(s, "axes"));
  value y = (s->variant ? op_mean : op_sum)(s->g, s->in.at[0], axes);
  return field_flag(s, "keepdim") ? op_keep_axes(s->g, y, *parent_shape(s), axes) : y;
}

static value mse_loss(torchlean_site *s) {
  return op_mean(s->g, op_square(s->g, op_sub(s->g, s->in.at[0], s->in.at[1])),
                 dims_range(0, parent_shape(s)->n));
}

/* An entry is among the k largest if fewer than k of its row beat it. */
static value top_k_mask(torchlean_site *s) {
  graph *g = s->g;
  const dims *shape = parent_shape(s);
  int64_t rank = shape->n;
  if (rank == 0 || rank == MAX_RANK) return graph_fail(g, "it takes from 1 to %d axes", MAX_RANK - 1);
  tensor_type pairs = {I64, dims_join(*shape, DIMS(shape->at[rank - 1]))};
  value own = op_unreduce(g, s->in.at[0], pairs.shape, DIMS(rank)),
        rival = op_unreduce(g, s->in.at[0], pairs.shape, DIMS(rank - 1));
  value earlier = op_compare(g, LT, op_iota(g, pairs, rank), op_iota(g, pairs, rank - 1));
  value beaten = op_select(g, earlier, op_compare(g, GE, rival, own), op_compare(g, GT, rival, own));
  value place = op_sum(g, op_convert(g, beaten, I64), DIMS(rank));
  return op_convert(g, op_compare_to(g, LT, place, (double)field_natural(s, "k")), s->type.element);
}

static value affine_map(torchlean_site *s, value x, const char *prefix, int64_t inputs, int64_t outputs) {
  graph *g = s->g;
  value weight =
      field_weight(s, arena_printf(g->memory, "%sweight", prefix), "weight_bits", DIMS(outputs, inputs));
  value bias = field_weight(s, arena_printf(g->memory, "%sbias", prefix), "bias_bits", DIMS(outputs));
  value y = op_contract(g, x, (int)shape_of(g, x)->n - 1, weight, 1);
  return op_add(g, y, op_expand(g, bias, *shape_of(g, y)));
}

static value linear(torchlean_site *s) {
  return affine_map(s, s->in.at[0], "", field_natural(s, "in_dim"), field_natural(s, "out_dim"));
}

static dims spatial_list(torchlean_site *s, const char *key) {
  dims list = field_dims(s, key);
  if (list.n != field_natural(s, "spatial_rank") || list.n > parent_shape(s)->n)
    graph_fail(s->g, "%s must have one entry for each of the parent's spatial_rank last axes", key);
  return list;
}

static window_attr read_window(torchlean_site *s) {
  window_attr w = window_defaults(spatial_list(s, "kernel"), OP_MAXIMUM);
  w.stride = spatial_list(s, "stride");
  w.low = w.high = spatial_list(s, "padding");
  return w;
}

/* Of a dense kernel, the blocks on its diagonal of groups. */
static value grouped_kernel(graph *g, value dense, int64_t groups) {
  dims shape = *shape_of(g, dense);
  if (groups == 1 || g->error) return dense;
  int64_t outputs = shape.at[0] / groups, inputs = shape.at[1] / groups;
  value *blocks = values_new(g, (int)groups);
  for (int64_t k = 0; k < groups; k++)
    blocks[k] = op_slice_axis(g, op_slice_axis(g, dense, 0, k * outputs, (k + 1) * outputs), 1, k * inputs,
                              (k + 1) * inputs);
  return op_concatenate(g, (values){(int)groups, blocks}, 0);
}

static value conv(torchlean_site *s) {
  graph *g = s->g;
  window_attr w = read_window(s);
  w.high = spatial_list(s, "padding_after"), w.dilation = spatial_list(s, "dilation");
  int axis = field_axis(s, "channel_axis");
  int64_t groups = field_natural(s, "groups"), inputs = field_natural(s, "in_channels"),
          outputs = field_natural(s, "out_channels");
  if (!groups || !inputs || !outputs || inputs % groups || outputs % groups || dims_has(&w.extent, 0))
    return graph_fail(
        g, "the kernel, groups and channels must be positive, and the groups must divide the channels");
  dims batch = dims_part(parent_shape(s), 0, axis),
       image = dims_part(parent_shape(s), axis, parent_shape(s)->n);
  dims spatial = dims_part(&image, 1, image.n);
  field_expect(s, "input_spatial", &spatial);
  value kernel = grouped_kernel(
      g, field_weight(s, "weight", "weight_bits", dims_join(DIMS(outputs, inputs), w.extent)), groups);
  value x = op_reshape(g, s->in.at[0], dims_join(DIMS(dims_product(&batch)), image));
  if (g->error) return NO_VALUE;
  value y = op_convolution(g, x, kernel, conv_sliding(&w, groups));
  y = op_add(g, y, op_along_axis(g, field_weight(s, "bias", "bias_bits", DIMS(outputs)), y, 1));
  image = dims_part(shape_of(g, y), 1, shape_of(g, y)->n);
  if (dims_has(&image, 0)) return graph_fail(g, "the window is larger than the padded input");
  return op_reshape(g, y, dims_join(batch, image));
}

static value pool(torchlean_site *s) {
  graph *g = s->g;
  window_attr w = read_window(s);
  if (w.extent.n == 0 || g->error) return graph_fail(g, "spatial_rank must be positive");
  w = window_over_trailing(parent_shape(s)->n, w);
  value y = (s->variant ? op_window_mean : op_reduce_window)(g, s->in.at[0], w);
  /* An axis that is empty, or padded by more than half the window, has no windows. */
  for (int a = 0; y && a < w.extent.n; a++)
    if (parent_shape(s)->at[a] == 0 || w.low.at[a] > w.extent.at[a] / 2) y = op_slice_axis(g, y, a, 0, 0);
  return y;
}

static value layer_norm(torchlean_site *s) {
  graph *g = s->g;
  dims shape = *parent_shape(s), axes = filled_axes(s, dims_range(field_axis(s, "axis"), shape.n));
  value y = op_standardize(g, s->in.at[0], axes, field_real(s, "eps")).at[0];
  y = op_mul(g, y, op_expand(g, field_weight(s, "gamma", nullptr, dims_pick(&shape, &axes)), shape));
  return op_add(g, y, op_expand(g, field_weight(s, "beta", nullptr, dims_pick(&shape, &axes)), shape));
}

static value batch_norm(torchlean_site *s) {
  static const char *const keys[] = {"gamma", "beta", "mean", "var"};
  value w[4];
  for (int k = 0; k < 4; k++) w[k] = field_weight(s, keys[k], nullptr, DIMS(field_natural(s, "channels")));
  return op_batch_norm_inference(s->g, s->in.at[0], w[0], w[1], w[2], w[3], field_real(s, "eps"),
                                 field_axis(s, "channel_axis"));
}

static value custom(torchlean_site *s) {
  if (either(s, "primitive", "cast", "call"))
    return graph_fail(s->g, "an external call has no body to evaluate");
  return s->in.n == 1 ? op_convert(s->g, s->in.at[0], s->type.element)
                      : graph_fail(s->g, "a cast takes 1 parent");
}

/* The node's value is the first of its tuple, which is the only one that can be taken. */
static value attention(torchlean_site *s) {
  graph *g = s->g;
  value x = s->in.at[0];
  int64_t width = field_natural(s, "embed_dim");
  if (x != s->in.at[1] || x != s->in.at[2] || parent_shape(s)->n != 3 || field_natural(s, "num_heads") != 1 ||
      !field_flag(s, "batch_first") || !field_flag(s, "dropout_zero"))
    return graph_fail(
        g, "only self-attention on [batch, sequence, embedding] is defined, with one head and no dropout");
  value q = affine_map(s, x, "q_", width, width), k = affine_map(s, x, "k_", width, width);
  value v = affine_map(s, x, "v_", width, width);
  value scores = op_scale(g, op_matmul(g, q, op_transpose(g, k, DIMS(0, 2, 1))), field_real(s, "scale"));
  return affine_map(s, op_matmul(g, op_softmax(g, scores, DIMS(2)), v), "out_", width, width);
}

static value tuple_item(torchlean_site *s) {
  return field_natural(s, "index") == 0 ? s->in.at[0] : graph_fail(s->g, "only index 0 is defined");
}

static value random_kind(torchlean_site *s) { return graph_fail(s->g, "random kinds are not supported"); }

// clang-format off
static const torchlean_rule rules[] = {
    {"const", 0, constant},                {"detach", 1, unary, OP_STOP_GRADIENT},
    {"add", 2, binary, OP_ADD},            {"sub", 2, binary, OP_SUBTRACT},
    {"mul_elem", 2, binary, OP_MULTIPLY},  {"div", 2, divide, OP_DIVIDE},
    {"max_elem", 2, binary, OP_MAXIMUM},   {"min_elem", 2, binary, OP_MINIMUM},
    {"pow", 2, binary, OP_POWER},          {"clamp_min", 2, binary, OP_MAXIMUM},
    {"abs", 1, unary, OP_ABS},             {"neg", 1, unary, OP_NEGATE},
    {"exp", 1, unary, OP_EXP},             {"log", 1, unary, OP_LOG},
    {"sin", 1, unary, OP_SIN},             {"cos", 1, unary, OP_COS},
    {"tanh", 1, unary, OP_TANH},           {"sigmoid", 1, unary, OP_LOGISTIC},
    {"erf", 1, unary, OP_ERF},             {"rsqrt", 1, unary, OP_RSQRT},
    {"sqrt", 1, clamped_root},             {"inv", 1, inverse},
    {"relu", 1, relu},                     {"softplus", 1, softplus},
    {"safe_log", 2, safe_log},             {"gelu", 1, gelu},
    {"permute", 1, permute},               {"transpose", 1, transpose},
    {"reshape", 1, reshape},               {"flatten", 1, flatten},
    {"broadcast_to", 1, broadcast},        {"concat", -1, concat},
    {"slice", 1, slice},                   {"sum", 1, sum},
    {"reduce_sum", 1, reduce, false},      {"reduce_mean", 1, reduce, true},
    {"matmul", 2, matmul},                 {"softmax", 1, softmax},
    {"mse_loss", 2, mse_loss},             {"top_k_mask", 1, top_k_mask},
    {"linear", 1, linear},                 {"conv", 1, conv},
    {"max_pool", 1, pool, false},          {"avg_pool", 1, pool, true},
    {"layernorm", 1, layer_norm},          {"batch_norm_eval", 1, batch_norm},
    {"multihead_attention", 3, attention}, {"tuple_getitem", 1, tuple_item},
    {"rand_uniform", 0, random_kind},      {"bernoulli_mask", 1, random_kind},
    {"custom", -1, custom},
};
// clang-format on

const torchlean_rule *torchlean_rule_for(const char *kind) {
  for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
    if (!strcmp(rules[i].kind, kind)) return &rules[i];
  return nullptr;
}

const char *torchlean_kind_of(opcode op) {
  for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
    if (op_is_elementwise(op) && rules[i].variant == (int)op) return rules[i].kind;
  return nullptr;
}
