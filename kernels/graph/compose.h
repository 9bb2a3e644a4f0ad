/* Argument lists, and building graphs out of graphs. */
#pragma once

#include "kernels/graph/graph.h"

/* Room for `n` values that lives as long as `g`. */
value *values_new(graph *g, int n);
values values_append(graph *g, values left, values right);
/* The two parts of a split after `n` items. */
static inline values values_take(values list, int n) { return (values){n, list.at}; }
static inline values values_drop(values list, int n) {
  return (values){list.n - n, n ? list.at + n : list.at};
}
/* map[list[0]], map[list[1]], ... */
values values_map(graph *g, values list, const value *map);
/* Adds to a list that started empty, and has only ever grown in this way. */
void values_push(graph *g, values *list, value v);
/* Those of `list`, values of `source`, that are floats. */
values values_floats(graph *g, const graph *source, values list);
/* The position of `v`, or -1. */
int values_find(values list, value v);

/* New arguments of `g` with the types of `like` in `source`. */
values graph_arguments_like(graph *g, const graph *source, values like);

/* Adds a copy of `n`, a node of any graph, on other operands of the same types. It keeps n's origin. */
value graph_copy_node(graph *g, const node *n, values operands);

/* Returns what stands for `n` in `g`, given what stands for its operands. */
typedef value copy_hook(graph *g, const node *n, values operands, void *context);

/* The walker of every transform: copies into `g` what `roots` need of `source`, each node through the hook.
 * `map` has an entry per node of the source. It comes in with the nodes to replace, and goes out with the
 * copies as well. `g` may be the source itself. */
values graph_transform(graph *g, const graph *source, values roots, value *map, copy_hook *hook,
                       void *context);
/* A plain copy, where `map` must replace every argument that is needed. */
values graph_substitute(graph *g, const graph *source, values roots, value *map);
/* A map that replaces the arguments of `source`. Free with g_free. */
value *graph_bind(const graph *source, values arguments);

/* Inlines `source` on these arguments, which must have its argument types, and returns its results. */
values graph_instantiate(graph *g, const graph *source, values arguments);

/* `second` takes the arguments of `first` and then its results. What `first` computes stays shared. */
graph *graph_and_then(const graph *first, const graph *second);

/* The part of `source` that computes `results` from `arguments`, as a graph of its own. */
graph *graph_extract(const graph *source, values arguments, values results);
