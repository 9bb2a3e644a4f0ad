/* The laws of argument lists, substitution and andThen. */
#include "tests/random_graph.h"

#include "oracles/reverse/reverse.h"

static graph *random_block(dims shape) {
  graph *g = graph_new();
  random_program(g, real_argument(g, shape), 5);
  return g;
}

static bool same_values(values a, values b) {
  return a.n == b.n && (a.n == 0 || !memcmp(a.at, b.at, sizeof(value) * (size_t)a.n));
}

Test(compose, split_undoes_append_and_append_undoes_split) {
  g_autoptr(graph) g = graph_new();
  for (int i = 0; i < 6; i++) real_argument(g, DIMS(i));
  values all = graph_arguments(g);
  for (int n = 0; n <= all.n; n++) {
    values left = values_take(all, n), right = values_drop(all, n), swapped = values_append(g, right, left);
    cr_assert(same_values(values_append(g, left, right), all));
    cr_assert(same_values(values_take(swapped, right.n), right) &&
              same_values(values_drop(swapped, right.n), left));
  }
}

Test(compose, instantiating_on_the_variables_changes_nothing) {
  for (int round = 0; round < rounds(100); round++) {
    g_autoptr(graph) block = random_block(random_shape(0, 3, 3)), copy = graph_new();
    graph_return(copy,
                 graph_instantiate(copy, block, graph_arguments_like(copy, block, graph_arguments(block))));
    assert_same_function(block, copy, 0);
  }
}

/* outer[inner / x], with the other arguments of `outer` after those of `inner`. */
static graph *substituted(const graph *outer, const graph *inner) {
  graph *g = graph_new();
  value x = graph_instantiate(g, inner, graph_arguments_like(g, inner, graph_arguments(inner))).at[0];
  values rest = graph_arguments_like(g, outer, values_drop(graph_arguments(outer), 1));
  graph_return(g, graph_instantiate(g, outer, values_append(g, VALUES(x), rest)));
  return g;
}

static graph *block_after(const graph *inner) { return random_block(*shape_of(inner, inner->results.at[0])); }

/* The cotangent of a block's first argument, given that of its first result. */
static const cell *pull_back(graph *g, point at, const cell *dy) {
  int n = graph_arguments(g).n;
  value cotangent = real_argument(g, *shape_of(g, g->results.at[0]));
  const cell **extended = arena_array(g->memory, const cell *, n + 1);
  memcpy(extended, at, sizeof(const cell *) * (size_t)n);
  extended[n] = dy;
  return evaluate(g,
                  reverse_mode(g, values_take(g->results, 1), VALUES(cotangent),
                               VALUES(graph_arguments(g).at[0]), nullptr),
                  extended)[0];
}

Test(compose, substitution_denotes_composition_and_obeys_the_chain_rule) {
  for (int round = 0; round < rounds(200); round++) {
    g_autoptr(graph) inner = random_block(random_shape(0, 3, 3)), outer = block_after(inner),
                     whole = substituted(outer, inner);
    point at = random_point(whole);
    int n = graph_arguments(inner).n, rest = graph_arguments(outer).n - 1;
    const cell **outer_at = arena_array(whole->memory, const cell *, rest + 1);
    outer_at[0] = evaluate(inner, inner->results, at)[0];
    for (int i = 0; i < rest; i++) outer_at[i + 1] = at[n + i];
    const cell *y = evaluate(whole, whole->results, at)[0];
    assert_close(whole, whole->results.at[0], y, evaluate(outer, outer->results, outer_at)[0], 0);

    cell *dy = arena_array(whole->memory, cell, count_of(whole, whole->results.at[0]));
    for (int64_t k = 0; k < count_of(whole, whole->results.at[0]); k++) dy[k].f = random_real();
    const cell *direct = pull_back(whole, at, dy),
               *chained = pull_back(inner, at, pull_back(outer, outer_at, dy));
    assert_close(whole, graph_arguments(whole).at[0], direct, chained, 1e-12);
  }
}

Test(compose, substitution_is_associative) {
  for (int round = 0; round < rounds(100); round++) {
    g_autoptr(graph) a = random_block(random_shape(0, 3, 3)), b = block_after(a), c = block_after(b);
    g_autoptr(graph) ba = substituted(b, a), cb = substituted(c, b), left = substituted(c, ba),
                     right = substituted(cb, a);
    assert_same_function(left, right, 0);
  }
}

Test(compose, and_then_feeds_every_result_on_and_keeps_what_is_shared) {
  for (int round = 0; round < rounds(100); round++) {
    g_autoptr(graph) first = random_block(random_shape(0, 3, 3)), second = graph_new();
    values environment = graph_arguments_like(second, first, graph_arguments(first)),
           middle = graph_arguments_like(second, first, first->results);
    graph_return(second,
                 VALUES(op_square(second, middle.at[0]), middle.at[1], environment.at[0], middle.at[0]));
    g_autoptr(graph) both = graph_and_then(first, second),
                     alone = graph_extract(first, graph_arguments(first), first->results);
    cr_assert_eq(both->size, alone->size + 1);
    value y = first->results.at[0];
    graph_return(first, VALUES(op_square(first, y), first->results.at[1], graph_arguments(first).at[0], y));
    assert_same_function(both, first, 0);
  }
}

Test(compose, ill_typed_compositions_are_refused) {
  g_autoptr(graph) block = graph_new(), wrong_type = graph_new(), too_few = graph_new();
  graph_return(block, VALUES(op_neg(block, real_argument(block, DIMS(2)))));
  graph_instantiate(wrong_type, block, VALUES(real_argument(wrong_type, DIMS(3))));
  assert_contains(wrong_type->error, "tensor<3xf64> is given where tensor<2xf64> is expected");
  graph_instantiate(too_few, block, NO_VALUES);
  assert_contains(too_few->error, "0 arguments are given where 1");
  g_autoptr(graph) chained = graph_and_then(block, block);
  assert_contains(chained->error, "2 arguments are given where 1");
}

Test(compose, the_first_shape_error_is_kept_and_nothing_more_is_built) {
  g_autoptr(graph) g = graph_new();
  value a = real_argument(g, DIMS(2, 3)), b = real_argument(g, DIMS(4, 5));
  int size = g->size;
  cr_assert_eq(op_neg(g, op_add(g, op_contract(g, a, 1, b, 0), a)), NO_VALUE);
  assert_contains(g->error,
                  "the contracted extents differ: [3] of tensor<2x3xf64>, and [4] of tensor<4x5xf64>");
  cr_assert_eq(g->size, size);
}
