/* Pack and unpack are exact inverses, each is the other's VJP, and every invalid request is refused. */
#include "tests/helpers.h"

#include "kernels/ops/pack.h"
#include "oracles/reverse/reverse.h"

static dims small_shape(int most_rank) {
  dims shape = random_shape(0, most_rank, 3);
  if (shape.n && random_in(0, 7) == 0) shape.at[random_in(0, shape.n - 1)] = 0;
  return shape;
}

static void assert_identical(graph *g, values a, values b, point at) {
  cr_assert_eq(a.n, b.n, "%s", g->error ? g->error : "");
  const cell **left = evaluate(g, a, at), **right = evaluate(g, b, at);
  for (int i = 0; i < a.n; i++) {
    cr_assert(type_equal(type_of(g, a.at[i]), type_of(g, b.at[i])));
    assert_close(g, a.at[i], left[i], right[i], 0);
  }
}

Test(pack, directions_are_inverses_and_each_others_vjp) {
  static const char *const patterns[3][3] = {
      {"*", "* c", "*c d"}, {"a*", "a * c", "a * c d"}, {"a b *", "a b*c", "a b * c d"}};
  for (int round = 0; round < rounds(300); round++) {
    g_autoptr(graph) g = graph_new();
    dims leading = small_shape(2), trailing = small_shape(2), stars[4];
    const char *pattern = patterns[leading.n][trailing.n];
    value inputs[4];
    values parts = {(int)random_in(1, 4), inputs};
    for (int i = 0; i < parts.n; i++)
      inputs[i] = real_argument(g, dims_join(dims_join(leading, stars[i] = small_shape(3)), trailing));
    const pack_plan *forth = plan_pack(g, pattern, parts);
    value packed = op_pack(g, forth, parts, F64), other = real_argument(g, *shape_of(g, packed));
    dims *open = &stars[random_in(0, parts.n - 1)];
    if (open->n && dims_product(open)) open->at[random_in(0, open->n - 1)] = -1;
    const pack_plan *back = plan_unpack(g, pattern, packed, parts.n, stars);
    values pieces = op_unpack(g, back, other);
    point at = random_point(g);
    assert_identical(g, op_unpack(g, back, packed), parts, at);
    assert_identical(g, VALUES(op_pack(g, back, pieces, F64)), VALUES(other), at);
    assert_identical(g, reverse_mode(g, VALUES(packed), VALUES(other), parts, nullptr), pieces, at);
    assert_identical(g, reverse_mode(g, pieces, parts, VALUES(other), nullptr), VALUES(packed), at);
  }
}

/* Judged by search: a request is valid if exactly one filling of its -1 partitions the axis. */
Test(pack, a_request_is_taken_just_if_it_has_one_meaning) {
  int taken = 0;
  for (int round = 0; round < rounds(5000); round++) {
    g_autoptr(arena) memory = arena_new_small();
    dims stars[3] = {};
    int count = (int)random_in(0, 3), open = 0, below = 0, fillings = 0;
    int64_t length = random_in(0, 8);
    for (int i = 0; i < count; i++)
      for (int64_t a = random_in(0, 2); a > 0; a--) {
        int64_t extent = random_in(-2, 3);
        dims_push(&stars[i], extent);
        open += extent == -1, below += extent < -1;
      }
    for (int64_t guess = 0; guess <= (open ? length + 1 : 0); guess++) {
      int64_t total = 0;
      for (int i = 0; i < count; i++)
        total += dims_product(&stars[i]) * (dims_has(&stars[i], -1) ? -guess : 1);
      fillings += total == length;
    }
    g_autoptr(GError) error = nullptr;
    const pack_plan *p =
        pack_plan_for_packed(memory, (pack_pattern){1, 0}, &DIMS(2, length), count, stars, &error);
    cr_assert_eq(p != nullptr, !below && open <= 1 && fillings == 1);
    cr_assert(p ? p->offsets[count] == length : error != nullptr);
    taken += p != nullptr;
  }
  cr_assert_gt(taken, 100);
}

Test(pack, an_empty_family_fits_an_empty_axis) {
  g_autoptr(graph) g = graph_new();
  value x = real_argument(g, DIMS(2, 0, 3));
  const pack_plan *p = plan_unpack(g, "b * c", x, 0, nullptr);
  cr_assert(type_equal(type_of(g, op_pack(g, p, op_unpack(g, p, x), F64)), type_of(g, x)));
}

Test(pack, refusals_point_at_their_cause) {
  const struct {
    const char *pattern, *message;
    int count;
    dims shapes[2], packed; /* a packed shape asks for unpack */
  } cases[] = {
      {"* * +", "character 5: '+' is a stray"},
      {"é * *", "character 5: '*' is a second"},
      {"_a *", "'_a' is not a name"},
      {"a_ *", "'a_' is not a name"},
      {"2 *", "'2' is not a name"},
      {"a * a", "character 5: 'a' is named twice"},
      {"(a b) *", "'(' has no meaning"},
      {"... *", "'...' has no meaning"},
      {"a\f*", "is a stray"},
      {"a b", "has no '*'"},
      {"", "has no '*'"},
      {"*", "no inputs"},
      {"a * c", "input 1, [2], has fewer", 2, {DIMS(2, 3), DIMS(2)}},
      {"a * c", "leading axis 0", 2, {DIMS(2, 3), DIMS(1, 4)}},
      {"a * c", "trailing axis 2", 2, {DIMS(2, 3), DIMS(2, 3, 4)}},
      {"a *", "does not have the 2 axes", 1, {DIMS(5)}, DIMS(5)},
      {"*", "[-2], has an extent below -1", 1, {DIMS(-2)}, DIMS(5)},
      {"*", "shape 1, [-1], has a second -1", 2, {DIMS(-1), DIMS(-1)}, DIMS(5)},
      {"*", "take 4 positions, but the packed axis has 5", 2, {DIMS(2), DIMS(2)}, DIMS(5)},
      {"*", "take 6 positions", 2, {DIMS(6), DIMS(-1)}, DIMS(5)},
      {"*", "does not divide the 3", 2, {DIMS(2), DIMS(-1, 2)}, DIMS(5)},
      {"*", "beside a 0", 2, {DIMS(5), DIMS(-1, 0)}, DIMS(5)},
      {"*", "2^36 elements", 1, {DIMS(INT64_MAX, 4)}, DIMS(5)},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(graph) g = graph_new();
    bool unpacks = cases[i].packed.n;
    for (int k = 0; !unpacks && k < cases[i].count; k++) real_argument(g, cases[i].shapes[k]);
    const pack_plan *p = unpacks ? plan_unpack(g, cases[i].pattern, real_argument(g, cases[i].packed),
                                               cases[i].count, cases[i].shapes)
                                 : plan_pack(g, cases[i].pattern, graph_arguments(g));
    cr_assert_null(p);
    assert_contains(g->error, cases[i].message);
  }
}
