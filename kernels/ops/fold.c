/* StableHLO's reduce and reduce_window, with any body and initial values. A body that is one associative op
 * becomes the primitive. Any other is applied to whole slices, so it needs no kernel or derivative of its
 * own. */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

enum { MOST_WINDOW_TAPS = 1 << 16 };

opcode reducer_op(reducer r) {
  values arguments = graph_arguments(r.body);
  if (arguments.n != 2 || r.body->results.n != 1 || r.captures.n) return OP_INVALID;
  const node *n = node_at(r.body, r.body->results.at[0]);
  if (n->id == arguments.at[1]) return OP_REPLACE;
  if (!op_is_elementwise(n->op) || n->in.n != 2 || n->op == OP_COMPARE) return OP_INVALID;
  cell identity;
  bool commutes = n->op == OP_MULTIPLY || combiner_identity(n->op, n->type.element, &identity);
  bool in_order = n->in.at[0] == arguments.at[0] && n->in.at[1] == arguments.at[1];
  bool swapped = n->in.at[0] == arguments.at[1] && n->in.at[1] == arguments.at[0];
  return in_order || (swapped && commutes) ? n->op : OP_INVALID;
}

static values spread_all(graph *g, values scalars, dims shape) {
  value *spread = values_new(g, scalars.n);
  for (int i = 0; i < scalars.n; i++) spread[i] = op_broadcast(g, scalars.at[i], shape, NO_DIMS);
  return (values){scalars.n, spread};
}

/* The scalar body, elementwise over tensors of one shape. */
static values apply(graph *g, reducer r, values left, values right) {
  dims shape = *shape_of(g, left.at[0]);
  values actual = values_append(g, values_append(g, left, right), spread_all(g, r.captures, shape));
  values formal = graph_arguments(r.body);
  g_autofree value *map = g_new0(value, r.body->size);
  origin site = g->cursor;
  for (value v = 1; v < r.body->size && !g->error; v++) {
    node n = *node_at(r.body, v);
    bool scalar = n.count == 1;
    n.type.shape = shape;
    if (scalar && n.op == OP_ARGUMENT)
      map[v] = actual.at[values_find(formal, v)];
    else if (scalar && op_is_view(n.op))
      map[v] = map[n.in.at[0]];
    else if (scalar && (op_is_elementwise(n.op) || n.op == OP_CONSTANT))
      map[v] = graph_copy_node(g, &n, values_map(g, n.in, map));
    else
      graph_fail(g, "a reduction's body may only use elementwise ops on scalars, not %s",
                 op_table(n.op)->name);
  }
  g->cursor = site;
  return values_map(g, r.body->results, map);
}

/* Checks the body's signature, and converts the operands to the types that it accumulates in. */
static bool prepare(graph *g, values *inputs, values *initial, reducer r) {
  values formal = graph_arguments(r.body);
  int n = inputs->n;
  if (n == 0 || initial->n != n || r.body->results.n != n || formal.n != 2 * n + r.captures.n)
    return graph_fail(g, "the body does not take two of each input and return one");
  value *converted = values_new(g, 2 * n);
  for (int i = 0; i < n; i++) {
    const tensor_type *type = type_of(r.body, r.body->results.at[i]);
    if (type->shape.n || shape_of(g, initial->at[i])->n ||
        element_of(g, initial->at[i]) != element_of(g, inputs->at[i]) ||
        !type_equal(type, type_of(r.body, formal.at[i])) ||
        !type_equal(type, type_of(r.body, formal.at[n + i])) ||
        !dims_equal(shape_of(g, inputs->at[i]), shape_of(g, inputs->at[0])))
      return graph_fail(g, "input %d, %s, does not fit its initial value and the body", i,
                        type_text(type_of(g, inputs->at[i])).s);
    converted[i] = op_convert(g, inputs->at[i], type->element);
    converted[n + i] = op_convert(g, initial->at[i], type->element);
  }
  *inputs = (values){n, converted};
  *initial = (values){n, converted + n};
  return !g->error;
}

/* Whether the primitives can do this reduction, and if so whether its initial value changes nothing. */
static bool is_primitive(const graph *g, reducer r, value initial, bool *neutral) {
  cell identity, given;
  if (!combiner_identity(reducer_op(r), element_of(g, initial), &identity)) return false;
  *neutral = constant_cell(g, initial, &given) &&
             (is_float(g, initial) ? given.f == identity.f : given.i == identity.i);
  return true;
}

static values after_initial(graph *g, reducer r, values initial, values reduced) {
  return apply(g, r, spread_all(g, initial, *shape_of(g, reduced.at[0])), reduced);
}

/* Rows start, start + step, ... below `end` of each matrix. */
static values rows_of(graph *g, values matrices, int64_t start, int64_t end, int64_t step) {
  value *rows = values_new(g, matrices.n);
  int64_t width = shape_of(g, matrices.at[0])->at[1];
  for (int i = 0; i < matrices.n; i++)
    rows[i] = op_slice(g, matrices.at[i], (slice_attr){DIMS(start, 0), DIMS(end, width), DIMS(step, 1)});
  return (values){matrices.n, rows};
}

/* Combines neighbouring rows until one is left. Order is kept, so the body need not commute. */
static values fold_rows(graph *g, reducer r, values matrices) {
  int64_t rows = shape_of(g, matrices.at[0])->at[0], even = rows - rows % 2;
  if (rows <= 1 || g->error) return matrices;
  values pairs = apply(g, r, rows_of(g, matrices, 0, even, 2), rows_of(g, matrices, 1, even, 2));
  values folded = fold_rows(g, r, pairs);
  return rows == even ? folded : apply(g, r, folded, rows_of(g, matrices, even, rows, 1));
}

values op_fold(graph *g, values inputs, values initial, dims axes, reducer r) {
  bool neutral = false;
  if (!prepare(g, &inputs, &initial, r)) return NO_VALUES;
  value *parts = values_new(g, inputs.n);
  values reduced = {inputs.n, parts};
  if (is_primitive(g, r, initial.at[0], &neutral)) {
    parts[0] = op_reduce(g, reducer_op(r), inputs.at[0], axes);
    return neutral ? reduced : after_initial(g, r, initial, reduced);
  }
  dims shape = *shape_of(g, inputs.at[0]);
  if (!dims_are_axes(&axes, shape.n)) {
    graph_fail(g, "the shape %s has no axes %s", dims_text(&shape).s, dims_text(&axes).s);
    return NO_VALUES;
  }
  dims kept = dims_others(shape.n, &axes), result = dims_pick(&shape, &kept),
       along = dims_pick(&shape, &axes);
  if (dims_product(&along) == 0) return spread_all(g, initial, result);
  for (int i = 0; i < inputs.n; i++)
    parts[i] = op_reshape(g, op_transpose(g, inputs.at[i], dims_join(dims_others(shape.n, &kept), kept)),
                          DIMS(dims_product(&along), dims_product(&result)));
  values folded = fold_rows(g, r, reduced);
  for (int i = 0; i < inputs.n; i++) parts[i] = op_reshape(g, folded.at[i], result);
  return after_initial(g, r, initial, reduced);
}

static values fold_taps(graph *g, reducer r, values padded, values initial, const window_attr *window) {
  dims result;
  if (!window_result_shape(g, shape_of(g, padded.at[0]), window, &result)) return NO_VALUES;
  values total = spread_all(g, initial, result);
  int64_t taps = dims_product(&result) ? dims_product(&window->extent) : 0;
  if (taps > MOST_WINDOW_TAPS)
    graph_fail(g, "a window with this body may have at most %d elements", MOST_WINDOW_TAPS);
  for (int64_t t = 0; t < taps && !g->error; t++) {
    slice_attr range = {dims_coordinates(&window->extent, t), result, window->stride};
    for (int a = 0; a < result.n; a++) {
      range.start.at[a] *= window->dilation.at[a];
      range.limit.at[a] = range.start.at[a] + dilated_extent(result.at[a], window->stride.at[a]);
    }
    value *tap = values_new(g, padded.n);
    for (int i = 0; i < padded.n; i++) tap[i] = op_slice(g, padded.at[i], range);
    total = apply(g, r, total, (values){padded.n, tap});
  }
  return total;
}

values op_fold_window(graph *g, values inputs, values initial, window_attr window, dims input_dilation,
                      reducer r) {
  bool neutral = false;
  if (!prepare(g, &inputs, &initial, r)) return NO_VALUES;
  int64_t rank = shape_of(g, inputs.at[0])->n;
  if (!check_list(g, "the base dilation", &input_dilation, rank, 1)) return NO_VALUES;
  window.combine = reducer_op(r);
  /* The derivative of a window's maximum is a select_and_scatter, which has no dilation. */
  bool primitive = is_primitive(g, r, initial.at[0], &neutral) &&
                   (window.combine == OP_ADD || dims_all(&window.dilation, 1));
  pad_attr padding = {dims_filled(rank, 0), dims_filled(rank, 0), input_dilation};
  for (int a = 0; a < rank; a++) padding.interior.at[a]--;
  if (!primitive || !neutral) {
    padding.low = window.low, padding.high = window.high;
    window.low = window.high = dims_filled(rank, 0);
  }
  value *parts = values_new(g, inputs.n);
  for (int i = 0; i < inputs.n; i++) parts[i] = op_pad(g, inputs.at[i], initial.at[i], padding);
  if (!primitive) return fold_taps(g, r, (values){inputs.n, parts}, initial, &window);
  parts[0] = op_reduce_window(g, parts[0], window);
  return neutral ? (values){1, parts} : after_initial(g, r, initial, (values){1, parts});
}
