/* The type rules of ops with regions. The evaluator runs them (eval/regions.c). */
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"

#include <string.h>

static bool same_types(const graph *a, values left, const graph *b, values right) {
  bool same = left.n == right.n;
  for (int i = 0; same && i < left.n; i++) same = type_equal(type_of(a, left.at[i]), type_of(b, right.at[i]));
  return same;
}

static values own_arguments(region r) {
  return values_take(graph_arguments(r.body), graph_arguments(r.body).n - r.captures);
}

static bool returns_predicate(const graph *body) {
  return body->results.n == 1 &&
         type_equal(type_of(body, body->results.at[0]), &(tensor_type){.element = I1});
}

static value add_with_regions(graph *g, node n, int count, const region *regions) {
  n.regions = arena_copy(g->memory, regions, sizeof *regions * (size_t)count);
  n.region_count = count;
  return graph_add(g, &n);
}

/* A tuple is held as the cells of its parts, one after another. */
static values add_tuple(graph *g, opcode op, values operands, int count, const region *regions) {
  const graph *parts = regions[op == OP_WHILE].body;
  int64_t cells = 0;
  for (int i = 0; i < parts->results.n; i++) cells += count_of(parts, parts->results.at[i]);
  value tuple =
      add_with_regions(g, (node){.op = op, .type = {I64, DIMS(cells)}, .in = operands}, count, regions);
  value *results = values_new(g, parts->results.n);
  for (int64_t i = 0; i < parts->results.n; i++)
    results[i] = add_op(g, OP_PROJECT, *type_of(parts, parts->results.at[i]), VALUES(tuple), &i, sizeof i);
  return (values){parts->results.n, results};
}

value op_sort_order(graph *g, values operands, int64_t axis, region comparator) {
  values keys = values_take(operands, operands.n - comparator.captures), formal = own_arguments(comparator);
  if (keys.n == 0 || formal.n != 2 * keys.n || !returns_predicate(comparator.body))
    return graph_fail(g, "the comparator does not take two of each input and return tensor<i1>");
  const dims *shape = shape_of(g, keys.at[0]);
  for (int i = 0; i < formal.n; i++)
    if (!dims_equal(shape, shape_of(g, keys.at[i / 2])) ||
        !type_equal(type_of(comparator.body, formal.at[i]),
                    &(tensor_type){.element = element_of(g, keys.at[i / 2])}))
      return graph_fail(g, "input %d, %s, does not fit the others and the comparator", i / 2,
                        type_text(type_of(g, keys.at[i / 2])).s);
  if (axis < 0 || axis >= shape->n || shape->at[axis] > G_MAXINT)
    return graph_fail(g, "the shape %s cannot be sorted along axis %" G_GINT64_FORMAT, dims_text(shape).s,
                      axis);
  node n = {
      .op = OP_SORT_ORDER, .type = {I32, *shape}, .in = operands, .attr = &axis, .attr_size = sizeof axis};
  return add_with_regions(g, n, 1, &comparator);
}

values op_while(graph *g, values operands, region condition, region body) {
  values carried = values_take(operands, operands.n - condition.captures - body.captures);
  if (!same_types(g, carried, condition.body, own_arguments(condition)) || !returns_predicate(condition.body))
    graph_fail(g, "the condition does not take the loop's values and return tensor<i1>");
  if (!same_types(g, carried, body.body, own_arguments(body)) ||
      !same_types(g, carried, body.body, body.body->results))
    graph_fail(g, "the body does not take and return the types of the loop's values");
  return g->error ? NO_VALUES : add_tuple(g, OP_WHILE, operands, 2, (region[]){condition, body});
}

values op_case(graph *g, values operands, int count, const region *branches) {
  if (count == 0 || !type_equal(type_of(g, operands.at[0]), &(tensor_type){.element = I32}))
    graph_fail(g, "a case needs a tensor<i32> and at least one branch");
  for (int b = 0; b < count; b++)
    if (own_arguments(branches[b]).n ||
        !same_types(branches[0].body, branches[0].body->results, branches[b].body, branches[b].body->results))
      graph_fail(g, "branch %d takes arguments, or returns other types than the first", b);
  return g->error ? NO_VALUES : add_tuple(g, OP_CASE, operands, count, branches);
}

void run_project(const graph *g, const node *n, const cell *const *in, cell *out) {
  const graph *parts = tuple_parts(operand_of(g, n, 0));
  const cell *from = in[0];
  for (int i = 0; i < node_number(n); i++) from += count_of(parts, parts->results.at[i]);
  memcpy(out, from, sizeof(cell) * (size_t)n->count);
}
