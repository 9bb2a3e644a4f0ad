/* Reading the ops that have attributes but no regions. */
#include "harness/formats/stablehlo/ops.h"

value read_constant(site *s) {
  const mlir_attr *a = site_attr(s, "value");
  for (const mlir_attr *bare = s->op->attrs; !a && bare; bare = bare->next)
    if (bare->kind != ATTR_GROUP) a = bare;
  return attr_constant(s, a, s->result);
}

value read_constant_like(site *s) {
  return attr_constant(s, site_attr(s, "value"), *type_of(s->g, s->in.at[0]));
}
value read_iota(site *s) { return op_iota(s->g, s->result, site_int(s, "dim|iota_dimension")); }
value read_reshape(site *s) { return op_reshape(s->g, s->in.at[0], s->result.shape); }

value read_broadcast(site *s) {
  dims added = site_ints(s, "sizes|broadcast_sizes"), shape = dims_join(added, *shape_of(s->g, s->in.at[0]));
  return op_broadcast(s->g, s->in.at[0], shape, dims_range(added.n, shape.n));
}

value read_broadcast_in_dim(site *s) {
  return op_broadcast(s->g, s->in.at[0], s->result.shape, site_ints(s, "dims|broadcast_dimensions"));
}

value read_transpose(site *s) { return op_transpose(s->g, s->in.at[0], site_ints(s, "dims|permutation")); }
value read_reverse(site *s) { return op_reverse(s->g, s->in.at[0], site_ints(s, "dims|dimensions")); }
value read_concatenate(site *s) { return op_concatenate(s->g, s->in, site_int(s, "dim|dimension")); }

value read_slice(site *s) {
  const mlir_attr *ranges = site_attr(s, "ranges");
  if (!ranges)
    return op_slice(
        s->g, s->in.at[0],
        (slice_attr){site_ints(s, "start_indices"), site_ints(s, "limit_indices"), site_ints(s, "strides")});
  slice_attr range = {};
  for (const mlir_attr *axis = ranges->children; axis; axis = axis->next) {
    dims parts = attr_ints(s, axis);
    if (parts.n != 2 && parts.n != 3) return graph_fail(s->g, "a range is start:limit or start:limit:stride");
    dims_push(&range.start, parts.at[0]);
    dims_push(&range.limit, parts.at[1]);
    dims_push(&range.stride, parts.n == 3 ? parts.at[2] : 1);
  }
  return op_slice(s->g, s->in.at[0], range);
}

value read_pad(site *s) {
  return op_pad(s->g, s->in.at[0], s->in.at[1],
                (pad_attr){site_ints(s, "low|edge_padding_low"), site_ints(s, "high|edge_padding_high"),
                           site_ints(s, "interior|interior_padding")});
}

value read_dynamic_slice(site *s) {
  return op_dynamic_slice(s->g, s->in.at[0], values_drop(s->in, 1), site_ints(s, "sizes|slice_sizes"));
}

value read_dynamic_update_slice(site *s) {
  return op_dynamic_update_slice(s->g, s->in.at[0], s->in.at[1], values_drop(s->in, 2));
}

index_attr read_numbering(site *s) {
  int64_t index_axis = site_int_or(s, "index_vector_dim", 0);
  return (index_attr){
      .offset_axes = site_ints_or(s, "offset_dims|update_window_dims", NO_DIMS),
      .collapsed_axes = site_ints_or(s, "collapsed_slice_dims|inserted_window_dims", NO_DIMS),
      .operand_batch_axes = site_ints_or(s, "operand_batching_dims|input_batching_dims", NO_DIMS),
      .index_batch_axes =
          site_ints_or(s, "start_indices_batching_dims|scatter_indices_batching_dims", NO_DIMS),
      .index_map = site_ints_or(s, "start_index_map|scatter_dims_to_operand_dims", NO_DIMS),
      .index_axis = (int)CLAMP(index_axis, -1, MAX_RANK + 1)};
}

value read_gather(site *s) {
  index_attr how = read_numbering(s);
  how.slice_sizes = site_ints(s, "slice_sizes");
  return op_gather(s->g, s->in.at[0], s->in.at[1], how);
}

value read_dimension_size(site *s) {
  const dims *shape = shape_of(s->g, s->in.at[0]);
  int64_t axis = site_int(s, "dim|dimension");
  if (axis < 0 || axis >= shape->n) return graph_fail(s->g, "the dimension is out of range");
  return op_splat(s->g, (tensor_type){.element = I32}, (double)shape->at[axis]);
}

/* Products may declare a wider result than their operands. */
static value widened(site *s, int k) { return op_convert(s->g, s->in.at[k], s->result.element); }

static const mlir_attr *next_group(const mlir_attr *a) {
  while (a && a->kind != ATTR_GROUP) a = a->next;
  return a;
}

/* `key = [..] x [..]`, or one attribute for each side. */
static void read_axis_pair(site *s, const char *key, const char *left, const char *right, dims pair[2]) {
  const mlir_attr *both = site_attr(s, key);
  pair[0] = attr_ints(s, both ? both : site_attr(s, left));
  pair[1] = attr_ints(s, both ? next_group(both->next) : site_attr(s, right));
}

value read_dot_general(site *s) {
  dot_attr axes;
  read_axis_pair(s, "batching_dims", "lhs_batching_dimensions", "rhs_batching_dimensions", axes.batch);
  read_axis_pair(s, "contracting_dims", "lhs_contracting_dimensions", "rhs_contracting_dimensions",
                 axes.contract);
  value a = widened(s, 0);
  return op_dot(s->g, a, widened(s, 1), axes);
}

value read_dot(site *s) {
  value a = widened(s, 0);
  return op_contract(s->g, a, (int)shape_of(s->g, a)->n - 1, widened(s, 1), 0);
}

/* [b, 0, 1, f], given which letters name its first two axes. */
static dims read_axis_letters(const mlir_attr *list, const char *first, const char *second) {
  dims axes = dims_filled(MAX_RANK, -1), named = {};
  for (const mlir_attr *a = list ? list->children : nullptr; a; a = a->next, named.n++) {
    int role = span_is(a->text, first)                               ? 0
               : span_is(a->text, second)                            ? 1
               : a->text.length == 1 && g_ascii_isdigit(*a->text.at) ? 2 + *a->text.at - '0'
                                                                     : MAX_RANK;
    if (role < MAX_RANK) axes.at[role] = named.n;
  }
  for (int i = 0; i < MIN(named.n, MAX_RANK); i++) named.at[i] = axes.at[i];
  return named;
}

static dims read_axis_numbers(site *s, const char *first, const char *second, const char *spatial) {
  return dims_join(DIMS(site_int_or(s, first, 0), site_int_or(s, second, 0)),
                   site_ints_or(s, spatial, NO_DIMS));
}

value read_convolution(site *s) {
  int rank = (int)MAX(shape_of(s->g, s->in.at[0])->n - 2, 0);
  conv_attr how = conv_defaults(rank);
  const mlir_attr *generic = site_attr(s, "dimension_numbers"),
                  *input = generic ? generic->children : site_attr(s, "dim_numbers");
  if (input && input->kind == ATTR_GROUP) {
    const mlir_attr *kernel = next_group(input->next), *output = kernel ? next_group(kernel->next) : nullptr;
    how.input_axes = read_axis_letters(input, "b", "f");
    how.kernel_axes = read_axis_letters(kernel, "o", "i");
    how.output_axes = read_axis_letters(output, "b", "f");
  } else {
    how.input_axes =
        read_axis_numbers(s, "input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions");
    how.kernel_axes = read_axis_numbers(s, "kernel_output_feature_dimension",
                                        "kernel_input_feature_dimension", "kernel_spatial_dimensions");
    how.output_axes = read_axis_numbers(s, "output_batch_dimension", "output_feature_dimension",
                                        "output_spatial_dimensions");
  }
  how.stride = site_ints_or(s, "stride|window_strides", how.stride);
  how.input_dilation = site_ints_or(s, "lhs_dilate|lhs_dilation", how.input_dilation);
  how.kernel_dilation = site_ints_or(s, "rhs_dilate|rhs_dilation", how.kernel_dilation);
  how.feature_groups = site_int_or(s, "feature_group_count", 1);
  how.batch_groups = site_int_or(s, "batch_group_count", 1);
  site_padding(s, "pad|padding", rank, &how.low, &how.high);

  dims reversal = site_ints_or(s, "reverse|window_reversal", dims_filled(rank, 0)), reversed = {};
  if (reversal.n != rank) return graph_fail(s->g, "the window reversal should have %d entries", rank);
  for (int a = 0; a < rank; a++)
    if (reversal.at[a]) dims_push(&reversed, how.kernel_axes.at[a + 2]);
  value x = widened(s, 0), weights = widened(s, 1);
  return op_convolution(s->g, x, reversed.n ? op_reverse(s->g, weights, reversed) : weights, how);
}

static double read_epsilon(site *s) {
  cell epsilon = {};
  constant_cell(s->g, attr_constant(s, site_attr(s, "epsilon"), (tensor_type){.element = F32}), &epsilon);
  return epsilon.f;
}

value read_batch_norm_inference(site *s) {
  const value *in = s->in.at;
  return op_batch_norm_inference(s->g, in[0], in[1], in[2], in[3], in[4], read_epsilon(s),
                                 site_int(s, "feature_index"));
}

values read_batch_norm_training(site *s) {
  const value *in = s->in.at;
  return op_batch_norm_training(s->g, in[0], in[1], in[2], read_epsilon(s), site_int(s, "feature_index"));
}

values read_batch_norm_grad(site *s) {
  const value *in = s->in.at;
  return op_batch_norm_grad(s->g, in[0], in[1], in[2], in[3], in[4], read_epsilon(s),
                            site_int(s, "feature_index"));
}
