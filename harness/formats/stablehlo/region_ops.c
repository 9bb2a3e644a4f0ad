/* Reading the ops that have regions. */
#include "harness/formats/stablehlo/ops.h"

#include <string.h>

static reducer read_reducer(site *s, int which) {
  reducer r = {};
  r.body = read_region(s, which, &r.captures).body;
  return r;
}

/* A body on two scalars. It is still to be given its result. */
static graph *scalar_body(site *s, dtype element, value *a, value *b) {
  graph *body = graph_new_region(s->g);
  *a = graph_argument(body, (tensor_type){.element = element});
  *b = graph_argument(body, (tensor_type){.element = element});
  return body;
}

/* `applies stablehlo.add` */
static reducer applied_op(site *s) {
  const mlir_attr *a = s->op->attrs;
  while (a && !span_is(a->text, "applies")) a = a->next;
  g_autofree char *applied = a && a->next ? g_strndup(a->next->text.at, a->next->text.length) : g_strdup("");
  value left = NO_VALUE, right = NO_VALUE;
  graph *body = scalar_body(s, s->result.element, &left, &right);
  graph_return(body, VALUES(op_binary(body, elementwise_named(applied), left, right)));
  if (body->error) graph_fail(s->g, "'%s' cannot be applied to %s", applied, dtype_name(s->result.element));
  return (reducer){.body = body};
}

values read_reduce(site *s) {
  reducer r = s->op->regions ? read_reducer(s, 0) : applied_op(s);
  return op_fold(s->g, values_take(s->in, s->in.n / 2), values_drop(s->in, s->in.n / 2),
                 site_ints(s, "dimensions"), r);
}

static window_attr read_window(site *s) {
  int64_t rank = shape_of(s->g, s->in.at[0])->n;
  window_attr window = window_defaults(site_ints(s, "window_dimensions"), OP_INVALID);
  window.stride = site_ints_or(s, "window_strides", window.stride);
  window.dilation = site_ints_or(s, "window_dilations", window.dilation);
  site_padding(s, "padding", rank, &window.low, &window.high);
  return window;
}

values read_reduce_window(site *s) {
  window_attr window = read_window(s);
  dims input_dilation = site_ints_or(s, "base_dilations", dims_filled(window.extent.n, 1));
  return op_fold_window(s->g, values_take(s->in, s->in.n / 2), values_drop(s->in, s->in.n / 2), window,
                        input_dilation, read_reducer(s, 0));
}

static opcode read_combiner(site *s, int which, dtype element) {
  reducer r = read_reducer(s, which);
  opcode op = reducer_op(r);
  if (!op || element_of(r.body, r.body->results.at[0]) != element)
    graph_fail(s->g,
               "only a body that is one op on its two %s arguments, or returns the second, is supported",
               dtype_name(element));
  return op;
}

value read_scatter(site *s) {
  index_attr how = read_numbering(s);
  how.combine = read_combiner(s, 0, element_of(s->g, s->in.at[0]));
  how.unique = site_int_or(s, "unique_indices", false) != 0;
  return op_scatter(s->g, s->in.at[0], s->in.at[1], s->in.at[2], how);
}

value read_select_and_scatter(site *s) {
  static const direction mirrored[] = {[EQ] = EQ, [NE] = NE, [LT] = GT, [LE] = GE, [GT] = LT, [GE] = LE};
  window_attr window = read_window(s);
  const graph *select = read_reducer(s, 0).body;
  window.combine = read_combiner(s, 1, element_of(s->g, s->in.at[0]));
  values arguments = graph_arguments(select);
  const node *test = node_at(select, select->results.n == 1 ? select->results.at[0] : NO_VALUE);
  if (arguments.n != 2 || test->op != OP_COMPARE || values_find(test->in, arguments.at[0]) < 0 ||
      values_find(test->in, arguments.at[1]) < 0)
    return graph_fail(s->g, "only a select body that compares its two arguments is supported");
  direction is = ((const compare_attr *)test->attr)->is;
  window.keep = test->in.at[0] == arguments.at[0] ? is : mirrored[is];
  return op_select_and_scatter(s->g, s->in.at[0], s->in.at[1], s->in.at[2], window);
}

values read_sort(site *s) {
  values operands = s->in;
  region comparator = read_region(s, 0, &operands);
  int64_t axis = site_int_or(s, "dimension", -1);
  if (axis < 0) axis += shape_of(s->g, s->in.at[0])->n;
  value order = op_sort_order(s->g, operands, axis, comparator), *sorted = values_new(s->g, s->in.n);
  for (int i = 0; i < s->in.n && order; i++) sorted[i] = op_take_along(s->g, s->in.at[i], order, (int)axis);
  return (values){s->in.n, sorted};
}

values read_top_k(site *s) {
  value x = s->in.at[0], a = NO_VALUE, b = NO_VALUE;
  int last = (int)shape_of(s->g, x)->n - 1;
  graph *descending = scalar_body(s, element_of(s->g, x), &a, &b);
  graph_return(descending, VALUES(op_compare_as(descending, (compare_attr){GT, is_float(s->g, x)}, a, b)));
  value order = op_sort_order(s->g, s->in, last, (region){descending, 0});
  if (!order) return NO_VALUES;
  order = op_slice_axis(s->g, order, last, 0, site_int(s, "k"));
  return values_append(s->g, VALUES(op_take_along(s->g, x, order, last), order), NO_VALUES);
}

/* Every replica holds the same values. */
values read_all_reduce(site *s) {
  const mlir_attr *groups = site_attr(s, "replica_groups");
  bool listed =
      groups && groups->kind == ATTR_DENSE && groups->type->shape.n == 2 && type_count(groups->type) > 0;
  double replicas = (double)(listed ? groups->type->shape.at[1] : s->program->module->replicas);
  if (listed && memchr(groups->text.at, '-', groups->text.length))
    graph_fail(s->g, "groups of different sizes are not supported");
  opcode combine = read_combiner(s, 0, element_of(s->g, s->in.at[0]));
  value *results = values_new(s->g, s->in.n);
  for (int i = 0; i < s->in.n; i++) {
    value x = results[i] = s->in.at[i];
    if (combine == OP_ADD)
      results[i] = op_scale(s->g, x, replicas);
    else if (combine == OP_MULTIPLY)
      results[i] = op_binary(s->g, OP_POWER, x, op_like(s->g, x, replicas));
    else if (combine != OP_MAXIMUM && combine != OP_MINIMUM && combine != OP_AND && combine != OP_OR)
      graph_fail(s->g, "this body is not supported");
  }
  return (values){s->in.n, results};
}

values read_while(site *s) {
  values operands = s->in;
  region condition = read_region(s, 0, &operands), body = read_region(s, 1, &operands);
  return op_while(s->g, operands, condition, body);
}

static values read_branches(site *s, value index) {
  int count = 0;
  for (const mlir_block *block = s->op->regions; block; block = block->next) count++;
  values operands = values_append(s->g, VALUES(index), NO_VALUES);
  g_autofree region *branches = g_new(region, count);
  for (int b = 0; b < count; b++) branches[b] = read_region(s, b, &operands);
  return op_case(s->g, operands, count, branches);
}

values read_case(site *s) { return read_branches(s, s->in.at[0]); }

values read_if(site *s) {
  if (element_of(s->g, s->in.at[0]) != I1 || !s->op->regions || !s->op->regions->next ||
      s->op->regions->next->next)
    graph_fail(s->g, "an if needs a tensor<i1> and two branches");
  return read_branches(s, op_convert(s->g, op_unary(s->g, OP_NOT, s->in.at[0]), I32));
}
