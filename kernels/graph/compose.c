#include "kernels/graph/compose.h"

value *values_new(graph *g, int n) { return arena_array(g->memory, value, n); }

values values_append(graph *g, values left, values right) {
  value *both = values_new(g, left.n + right.n);
  for (int i = 0; i < left.n; i++) both[i] = left.at[i];
  for (int i = 0; i < right.n; i++) both[left.n + i] = right.at[i];
  return (values){left.n + right.n, both};
}

values values_map(graph *g, values list, const value *map) {
  value *mapped = values_new(g, list.n);
  for (int i = 0; i < list.n; i++) mapped[i] = map[list.at[i]];
  return (values){list.n, mapped};
}

void values_push(graph *g, values *list, value v) {
  /* Its room is its length, rounded up to a power of two. */
  if ((list->n & (list->n - 1)) == 0) list->at = values_append(g, *list, list->n ? *list : VALUES(v)).at;
  ((value *)list->at)[list->n++] = v;
}

values values_floats(graph *g, const graph *source, values list) {
  values floats = NO_VALUES;
  for (int i = 0; i < list.n; i++)
    if (is_float(source, list.at[i])) values_push(g, &floats, list.at[i]);
  return floats;
}

int values_find(values list, value v) {
  for (int i = 0; i < list.n; i++)
    if (list.at[i] == v) return i;
  return -1;
}

values graph_arguments_like(graph *g, const graph *source, values like) {
  value *added = values_new(g, like.n);
  for (int i = 0; i < like.n; i++) added[i] = graph_argument(g, *type_of(source, like.at[i]));
  return (values){like.n, added};
}

static void extract_into(graph *g, const graph *source, values arguments, values results) {
  g_autofree value *map = g_new0(value, source->size);
  values fresh = graph_arguments_like(g, source, arguments);
  for (int i = 0; i < arguments.n; i++) map[arguments.at[i]] = fresh.at[i];
  graph_return(g, graph_substitute(g, source, results, map));
}

value graph_copy_node(graph *g, const node *n, values operands) {
  node copy = *n;
  copy.in = operands;
  g->cursor = n->from;
  if (n->region_count) {
    region *regions = arena_copy(g->memory, n->regions, sizeof(region) * (size_t)n->region_count);
    for (int r = 0; r < n->region_count; r++) {
      const graph *body = regions[r].body;
      regions[r].body = graph_new_region(g);
      extract_into(regions[r].body, body, graph_arguments(body), body->results);
    }
    copy.regions = regions;
  }
  return graph_add(g, &copy);
}

values graph_transform(graph *g, const graph *source, values roots, value *map, copy_hook *hook,
                       void *context) {
  int size = source->size;
  g_autofree bool *needed = g_new0(bool, size);
  for (int i = 0; i < roots.n; i++) needed[roots.at[i]] = true;
  for (value v = size - 1; v > NO_VALUE; v--)
    for (int i = 0; needed[v] && !map[v] && i < node_at(source, v)->in.n; i++)
      needed[node_at(source, v)->in.at[i]] = true;

  for (value v = 1; v < size && !g->error; v++) {
    const node *n = node_at(source, v);
    if (map[v] && !type_equal(&n->type, type_of(g, map[v])))
      graph_fail(g, "%s is given where %s is expected", type_text(type_of(g, map[v])).s,
                 type_text(&n->type).s);
    else if (needed[v] && !map[v])
      map[v] = hook(g, n, values_map(g, n->in, map), context);
  }
  return values_map(g, roots, map);
}

static value copy_plainly(graph *g, const node *n, values operands, void *unused) {
  return n->op == OP_ARGUMENT ? graph_fail(g, "argument %d is given no value", node_number(n))
                              : graph_copy_node(g, n, operands);
}

values graph_substitute(graph *g, const graph *source, values roots, value *map) {
  return graph_transform(g, source, roots, map, copy_plainly, nullptr);
}

value *graph_bind(const graph *source, values arguments) {
  value *map = g_new0(value, source->size);
  for (int i = 0; i < MIN(arguments.n, graph_arguments(source).n); i++)
    map[graph_arguments(source).at[i]] = arguments.at[i];
  return map;
}

values graph_instantiate(graph *g, const graph *source, values arguments) {
  g_autofree value *map = graph_bind(source, arguments);
  if (source->error) graph_fail(g, "%s", source->error);
  if (arguments.n != graph_arguments(source).n)
    graph_fail(g, "%d arguments are given where %d are expected", arguments.n, graph_arguments(source).n);
  return graph_substitute(g, source, source->results, map);
}

graph *graph_and_then(const graph *first, const graph *second) {
  graph *g = graph_new();
  values environment = graph_arguments_like(g, first, graph_arguments(first));
  values middle = graph_instantiate(g, first, environment);
  graph_return(g, graph_instantiate(g, second, values_append(g, environment, middle)));
  return g;
}

graph *graph_extract(const graph *source, values arguments, values results) {
  graph *g = graph_new();
  extract_into(g, source, arguments, results);
  return g;
}
