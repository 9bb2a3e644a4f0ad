#include "tests/helpers.h"

#include "harness/formats/torchlean/torchlean.h"

#include <math.h>

/* A graph of one input, of this shape, and one node with these fields. Quotes are written as '. */
static program *one_node(const char *shape, const char *fields, GError **error) {
  g_autofree char *text =
      g_strdup_printf("{'format': 'torchlean.ir.v2', 'input_ids': [0], 'output_ids': [1], 'nodes': ["
                      "{'id': 0, 'kind': 'input', 'parents': [], 'shape': %s}, {'id': 1, %s}]}",
                      shape, fields);
  return program_parse("test.json", g_strdelimit(text, "'", '"'), nullptr, error);
}

Test(torchlean, kinds_mean_what_their_definitions_say) {
  static const cell x[] = {{.f = -1}, {.f = 4}, {.f = 4}, {.f = 1}};
  const struct {
    const char *shape, *fields;
    double want[4];
  } cases[] = {
      {"[4]", "'kind': 'sqrt', 'parents': [0], 'shape': [4]", {0, 2, 2, 1}},
      {"[4]", "'kind': 'top_k_mask', 'parents': [0], 'shape': [4], 'k': 1", {0, 1, 0, 0}},
      {"[2, 2]",
       "'kind': 'reduce_sum', 'parents': [0], 'shape': [2, 2], 'axes': [], 'keepdim': false",
       {-1, 4, 4, 1}},
      {"[2, 2]",
       "'kind': 'reduce_mean', 'parents': [0], 'shape': [1, 2], 'axes': [0], 'keepdim': true",
       {1.5, 2.5}},
      {"[2, 2]",
       "'kind': 'linear', 'parents': [0], 'shape': [2, 1], 'in_dim': 2, 'out_dim': 1, 'weight': [[2, 3]], "
       "'bias': [1]",
       {11, 12}},
      {"[4]",
       "'kind': 'avg_pool', 'parents': [0], 'shape': [3], 'spatial_rank': 1, 'kernel': [2], 'stride': [2], "
       "'padding': [1]",
       {-0.5, 4, 0.5}},
      {"[2, 2]",
       "'kind': 'layernorm', 'parents': [0], 'shape': [2, 2], 'axis': 1, 'eps': 0, 'gamma': [1, 2], 'beta': "
       "[0, 1]",
       {-1, 3, 1, -1}},
      {"[2, 2]",
       "'kind': 'batch_norm_eval', 'parents': [0], 'shape': [2, 2], 'channel_axis': 0, 'channels': 2, 'eps': "
       "1, "
       "'gamma': [1, 2], 'beta': [0, 1], 'mean': [1, 0], 'var': [3, 0]",
       {-1, 1.5, 9, 3}},
      {"[2, 2]",
       "'kind': 'conv', 'parents': [0], 'shape': [2, 1], 'spatial_rank': 1, 'kernel': [2], 'stride': [1], "
       "'padding': [0], "
       "'padding_after': [0], 'dilation': [1], 'groups': 2, 'channel_axis': 0, 'in_channels': 2, "
       "'out_channels': 2, "
       "'input_spatial': [2], 'weight': [[[1, 2], [0, 0]], [[0, 0], [3, 4]]], 'bias': [0, 1]",
       {7, 17}},
      {"[4]",
       "'kind': 'const', 'parents': [], 'shape': [1], 'debug_target': ' 1234567890123456789 ', 'bits': "
       "[4607182418800017409]",
       {1 + 0x1p-52}},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GError) error = nullptr;
    g_autoptr(program) p = one_node(cases[i].shape, cases[i].fields, &error);
    cr_assert_not_null(p, "%s", error ? error->message : "");
    const cell *got = evaluate(p->g, p->g->results, (const cell *[]){x})[0];
    for (int k = 0; k < count_of(p->g, p->g->results.at[0]); k++)
      cr_assert(got[k].f == cases[i].want[k], "%s gives %.17g at %d", cases[i].fields, got[k].f, k);
  }
}

Test(torchlean, bad_nodes_are_refused_by_cause) {
  static const char *const cases[][2] = {
      {"'kind': 'conv2d', 'parents': [0], 'shape': [4]", "node 1 (conv2d): this kind is not known"},
      {"'kind': 'exp', 'parents': [1], 'shape': [4]", "a parent must be"},
      {"'kind': 'add', 'parents': [0], 'shape': [4]", "takes 2 parents"},
      {"'kind': 'exp', 'parents': [0], 'shape': [5]", "it declares tensor<5xf64>"},
      {"'kind': 'exp', 'parents': [0], 'shape': [4], 'dtype': 'float32'", "it declares tensor<4xf32>"},
      {"'kind': 'softmax', 'parents': [0], 'shape': [4], 'axis': -1", "axis must be"},
      {"'kind': 'const', 'parents': [], 'shape': [2], 'values': [1, 1e999]", "finite values"},
      {"'kind': 'input', 'parents': [], 'shape': [4]", "among the input ids"},
      {"'kind': 'tuple_getitem', 'parents': [0], 'shape': [4], 'index': 0", "a tuple"},
      {"'kind': 'rand_uniform', 'parents': [], 'shape': [4], 'seed': 1", "random"},
      {"'kind': NaN", "not valid JSON"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GError) error = nullptr;
    cr_assert_null(one_node("[4]", cases[i][0], &error));
    assert_contains(error->message, cases[i][1]);
  }
}

Test(torchlean, v1_is_read_and_the_later_layout_is_named) {
  g_autoptr(program) p =
      parse_or_fail("{\"format\": \"torchlean.ir.v1\", \"input_id\": 0, \"output_ids\": [0], \"nodes\": "
                    "[{\"id\": 0, \"kind\": \"input\", \"parents\": [], \"shape\": [2]}]}");
  cr_assert_eq(graph_arguments(p->g).n, 1);
  g_autoptr(GError) error = nullptr;
  cr_assert_null(program_parse("test.json", "{\"format\": \"torchlean.ir\"}", nullptr, &error));
  assert_contains(error->message, "later layout \"torchlean.ir\"");
}

Test(torchlean, doubles_survive_as_decimals_and_as_bits) {
  enum { COUNT = 2000 };
  cell cells[COUNT] = {{.f = -0.0}, {.f = DBL_MAX}, {.f = 0.1 + 0.2}, {.i = 1}};
  for (int k = 4; k < COUNT; k++) cells[k].f = ldexp(random_real() / 3, (int)random_in(-1000, 1000));
  g_autoptr(program) p = one_node("[1]", "'kind': 'exp', 'parents': [0], 'shape': [1]", nullptr);
  graph_return(p->g, VALUES(op_constant(p->g, (tensor_type){F64, DIMS(COUNT)}, cells, COUNT)));
  g_autofree char *json = torchlean_write(p, false, nullptr),
                  *bits_only = replace_once(json, "\"values\"", "\"unread\"");
  for (int k = 0; k < 2; k++) {
    g_autoptr(program) copy = parse_or_fail(k ? bits_only : json);
    cr_assert_arr_eq(evaluate(copy->g, copy->g->results, nullptr)[0], cells, sizeof cells);
  }
}

Test(torchlean, a_detach_is_not_lost_in_stablehlo) {
  g_autoptr(program) p = one_node("[2]", "'kind': 'detach', 'parents': [0], 'shape': [2]", nullptr);
  g_autofree char *json = torchlean_write(p, false, nullptr);
  const char *out = scratch_file("out.mlir", nullptr);
  g_auto(outcome) o = VJPCHECK("convert", scratch_file("in.json", json), out);
  cr_assert(o.code == 2 && !g_file_test(out, G_FILE_TEST_EXISTS));
  assert_contains(o.err, "stops a gradient");
}
