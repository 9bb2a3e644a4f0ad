/* Constants, and ops that change a tensor's shape. Shapes are static, so Shape gives a constant, and
 * arithmetic on it is folded when an op needs the result. */
#include "harness/formats/onnx/site.h"

#include "kernels/ops/pack.h"

#include <math.h>

static value constant(onnx_site *s) {
  static const char *const names[] = {"value", "value_float", "value_floats", "value_int", "value_ints"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
    if (onnx_has(s, names[i])) return onnx_attribute_value(s, names[i]);
  return graph_fail(s->g, "only dense numeric constants are supported");
}

static dims static_dims(onnx_site *s, int k) { return onnx_dims(s, onnx_static_ints(s, k)); }

static value constant_of_shape(onnx_site *s) {
  value fill = onnx_attribute_value(s, "value");
  fill = fill ? op_reshape(s->g, fill, NO_DIMS) : op_splat(s->g, (tensor_type){.element = F32}, 0);
  return op_expand(s->g, fill, static_dims(s, 0));
}

static value shape(onnx_site *s) {
  const dims *extents = onnx_shape(s, 0);
  int64_t start = onnx_bound(onnx_int(s, "start", 0), extents->n, 0, extents->n);
  int64_t end = onnx_bound(onnx_int(s, "end", extents->n), extents->n, start, extents->n);
  return onnx_vector(s->g, dims_part(extents, start, end));
}

static value size(onnx_site *s) {
  return op_splat(s->g, (tensor_type){.element = I64}, (double)count_of(s->g, s->in[0]));
}

static value range(onnx_site *s) {
  graph *g = s->g;
  double start = onnx_static_number(s, 0, 0), limit = onnx_static_number(s, 1, 0);
  dtype element = element_of(g, s->in[0]);
  double steps = (limit - start) / onnx_static_number(s, 2, 1);
  double count = ceil(dtype_is_float(element) ? dtype_round(element, steps) : steps);
  if (!(fabs(count) <= MAX_ELEMENTS)) return graph_fail(g, "the range does not have a length of up to 2^36");
  dims length = DIMS((int64_t)MAX(count, 0));
  value offsets =
      op_mul(g, op_iota(g, (tensor_type){element, length}, 0), op_expand(g, onnx_scalar(s, 2), length));
  return op_add(g, op_expand(g, onnx_scalar(s, 0), length), offsets);
}

/* Inferring a -1 is unpacking the flattened input into one part. */
static value reshape(onnx_site *s) {
  graph *g = s->g;
  dims wanted = static_dims(s, 1);
  bool copies_zeros = !onnx_int(s, "allowzero", 0);
  for (int a = 0; a < wanted.n; a++) {
    if (wanted.at[a] != 0 || !copies_zeros) continue;
    if (a >= onnx_rank(s, 0))
      return graph_fail(g, "the 0 at position %d of the shape has no extent to copy", a);
    wanted.at[a] = onnx_shape(s, 0)->at[a];
  }
  const pack_plan *p =
      pack_plan_for_packed(g->memory, (pack_pattern){}, &DIMS(count_of(g, s->in[0])), 1, &wanted, nullptr);
  return p ? op_reshape(g, s->in[0], p->stars[0])
           : graph_fail(g, "%s cannot be reshaped to %s", type_text(type_of(g, s->in[0])).s,
                        dims_text(&wanted).s);
}

static value flatten(onnx_site *s) {
  int64_t axis = onnx_int(s, "axis", 1), rank = onnx_rank(s, 0);
  return onnx_as_matrix(s, axis == rank ? (int)rank : onnx_axis(s, axis, rank));
}

static value squeeze(onnx_site *s) {
  const dims *from = onnx_shape(s, 0);
  integers given = onnx_moved_ints(s, "axes", 1, 13);
  dims axes = onnx_axes(s, given, from->n), kept = {};
  for (int a = 0; a < from->n; a++) {
    if (dims_has(&axes, a) && from->at[a] != 1)
      return graph_fail(s->g, "axis %d of %s is not 1", a, dims_text(from).s);
    if (given.at ? !dims_has(&axes, a) : from->at[a] != 1) dims_push(&kept, from->at[a]);
  }
  return op_reshape(s->g, s->in[0], kept);
}

static value unsqueeze(onnx_site *s) {
  integers given = onnx_moved_ints(s, "axes", 1, 13);
  int64_t rank = onnx_rank(s, 0) + given.n;
  dims axes = onnx_axes(s, given, rank), to = {};
  if (!given.at || s->g->error) return graph_fail(s->g, "the axes are missing");
  for (int a = 0, next = 0; a < rank; a++)
    dims_push(&to, dims_has(&axes, a) ? 1 : onnx_shape(s, 0)->at[next++]);
  return op_reshape(s->g, s->in[0], to);
}

static value transpose(onnx_site *s) {
  integers given = onnx_ints(s, "perm");
  dims order = onnx_dims(s, given);
  for (int64_t a = onnx_rank(s, 0) - 1; !given.at && a >= 0; a--) dims_push(&order, a);
  return op_transpose(s->g, s->in[0], order);
}

static value expand(onnx_site *s) {
  return op_expand(s->g, s->in[0], broadcast_shapes(s->g, *onnx_shape(s, 0), static_dims(s, 1)));
}

/* One axis at a time, as [before, repeats, the rest], so that the rank cannot pass its limit. */
static value tile(onnx_site *s) {
  graph *g = s->g;
  dims repeats = static_dims(s, 1);
  value x = s->in[0];
  if (repeats.n != onnx_rank(s, 0)) return graph_fail(g, "there must be one repeat count per axis");
  for (int a = 0; a < repeats.n && !g->error; a++) {
    dims to = *shape_of(g, x), before = dims_part(&to, 0, a), rest = dims_part(&to, a, to.n);
    int64_t rows = dims_product(&before), length = dims_product(&rest);
    if (repeats.at[a] == 1) continue;
    x = op_broadcast(g, op_reshape(g, x, DIMS(rows, length)), DIMS(rows, repeats.at[a], length), DIMS(0, 2));
    if (x) to.at[a] *= repeats.at[a];
    x = op_reshape(g, x, to);
  }
  return x;
}

static value concat(onnx_site *s) {
  int axis = onnx_axis(s, onnx_required_int(s, "axis"), onnx_rank(s, 0));
  return s->in_count == 1 ? s->in[0] : op_concatenate(s->g, (values){s->in_count, s->in}, axis);
}

/* Splitting is unpacking, with a star of one extent for each part. */
static value split(onnx_site *s) {
  graph *g = s->g;
  const dims *from = onnx_shape(s, 0);
  int axis = onnx_axis(s, onnx_int(s, "axis", 0), from->n), count = (int)s->node->n_outputs;
  integers sizes = onnx_moved_ints(s, "split", 1, 13);
  if ((sizes.at && sizes.n != count) || onnx_int(s, "num_outputs", count) != count)
    return graph_fail(g, "the number of parts is not that of its %d outputs", count);
  int64_t extent = from->at[axis], share = (extent + (s->opset >= 18 ? count - 1 : 0)) / count;
  g_autofree dims *stars = g_new(dims, count);
  for (int i = 0; i < count; i++) {
    stars[i] = DIMS(sizes.at ? sizes.at[i] : CLAMP(extent - i * share, 0, share));
    if (stars[i].at[0] < 0) graph_fail(g, "part %d has a negative size", i);
  }
  if (g->error) return NO_VALUE;
  g_autoptr(GError) error = nullptr;
  const pack_plan *p = pack_plan_for_packed(g->memory, (pack_pattern){axis, (int)from->n - axis - 1}, from,
                                            count, stars, &error);
  if (!p) return graph_fail(g, "%s", error->message);
  values parts = op_unpack(g, p, s->in[0]);
  for (int i = 0; i < parts.n; i++) s->out[i] = parts.at[i];
  return s->out[0];
}

static value move_blocks(onnx_site *s) {
  graph *g = s->g;
  const int64_t *x = onnx_shape(s, 0)->at, b = onnx_required_int(s, "blocksize");
  if (onnx_rank(s, 0) != 4 || b < 1 || b > 1 << 12)
    return graph_fail(g, "it takes 4 axes and a blocksize from 1 to 4096");
  if (!s->rule->variant) {
    value blocks = op_reshape(g, s->in[0], DIMS(x[0], x[1], x[2] / b, b, x[3] / b, b));
    return op_reshape(g, op_transpose(g, blocks, DIMS(0, 3, 5, 1, 2, 4)),
                      DIMS(x[0], x[1] * b * b, x[2] / b, x[3] / b));
  }
  int64_t c = x[1] / (b * b);
  bool depth_first = ONNX_CHOICE(s, "mode", "DCR", "CRD") == 0;
  value blocks = op_reshape(g, s->in[0],
                            depth_first ? DIMS(x[0], b, b, c, x[2], x[3]) : DIMS(x[0], c, b, b, x[2], x[3]));
  blocks = op_transpose(g, blocks, depth_first ? DIMS(0, 3, 4, 1, 5, 2) : DIMS(0, 1, 4, 2, 5, 3));
  return op_reshape(g, blocks, DIMS(x[0], c, x[2] * b, x[3] * b));
}

// clang-format off
const onnx_rule onnx_shape_rules[] = {
    {"Constant", 1, 0, 0, constant},             {"ConstantOfShape", 9, 1, 1, constant_of_shape},
    {"Shape", 1, 1, 1, shape},                   {"Size", 1, 1, 1, size},
    {"Range", 11, 3, 3, range},                  {"Reshape", 5, 2, 2, reshape},
    {"Flatten", 1, 1, 1, flatten},               {"Transpose", 1, 1, 1, transpose},
    {"Squeeze", 1, 1, 2, squeeze},               {"Unsqueeze", 1, 1, 2, unsqueeze},
    {"Expand", 8, 2, 2, expand},                 {"Tile", 6, 2, 2, tile},
    {"Concat", 4, 1, VARIADIC, concat},          {"Split", 2, 1, 2, split},
    {"DepthToSpace", 1, 1, 1, move_blocks, true}, {"SpaceToDepth", 1, 1, 1, move_blocks, false},
    {nullptr},
};
// clang-format on
