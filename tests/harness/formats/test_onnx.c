/* Reading ONNX: options, limits and refusals, on models that are built here. */
#include "tests/helpers.h"

#include "harness/formats/npy/npy.h"
#include "harness/formats/onnx/onnx.pb-c.h"
#include "harness/formats/torchlean/torchlean.h"

#include <math.h>
#include <unistd.h>

/* y = op(x, w), with x of [batch, 2, 3] and w stored. */
typedef struct {
  const char *op, *inputs, *attribute, *location, *batch;
  float first_weight;
  int input_element;
} recipe;

static const char *write_model(recipe r) {
  g_auto(GStrv) inputs = g_strsplit(r.inputs ? r.inputs : "x w", " ", -1);
  Onnx__Extent extents[3] = {ONNX__EXTENT__INIT, ONNX__EXTENT__INIT, ONNX__EXTENT__INIT};
  for (int a = 0; a < 3; a++) extents[a].has_size = a > 0 || !r.batch, extents[a].size = a + 1;
  if (r.batch) extents[0].symbol = (char *)r.batch;
  Onnx__Shape shape = {PROTOBUF_C_MESSAGE_INIT(&onnx__shape__descriptor), 3,
                       (Onnx__Extent *[]){extents, extents + 1, extents + 2}};
  Onnx__TensorType tensor = {PROTOBUF_C_MESSAGE_INIT(&onnx__tensor_type__descriptor), true,
                             MAX(r.input_element, 1), &shape};
  Onnx__Type type = {PROTOBUF_C_MESSAGE_INIT(&onnx__type__descriptor), &tensor};
  Onnx__Port x = ONNX__PORT__INIT, y = ONNX__PORT__INIT;
  x.name = "x", x.type = &type, y.name = "y";
  Onnx__Setting location = {PROTOBUF_C_MESSAGE_INIT(&onnx__setting__descriptor), "location",
                            (char *)r.location};
  Onnx__Tensor w = ONNX__TENSOR__INIT;
  w.name = "w", w.has_element = true, w.element = 1, w.n_extents = 1, w.extents = (int64_t[]){3};
  w.n_floats = r.location ? 0 : 3, w.floats = (float[]){r.first_weight, 2, 3};
  w.has_is_external = true, w.n_external = w.is_external = r.location != nullptr,
  w.external = (Onnx__Setting *[]){&location};
  Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
  attribute.name = (char *)r.attribute;
  Onnx__Node n = ONNX__NODE__INIT;
  n.name = "layer", n.op = (char *)r.op, n.n_inputs = g_strv_length(inputs), n.inputs = inputs,
  n.n_outputs = 1, n.outputs = &y.name;
  n.n_attributes = r.attribute != nullptr, n.attributes = (Onnx__Attribute *[]){&attribute};
  Onnx__Graph g = ONNX__GRAPH__INIT;
  g.n_nodes = g.n_initializers = g.n_inputs = g.n_outputs = 1;
  g.nodes = (Onnx__Node *[]){&n}, g.initializers = (Onnx__Tensor *[]){&w};
  g.inputs = (Onnx__Port *[]){&x}, g.outputs = (Onnx__Port *[]){&y};
  Onnx__Opset opset = ONNX__OPSET__INIT;
  opset.has_version = true, opset.version = 17;
  Onnx__Model m = {PROTOBUF_C_MESSAGE_INIT(&onnx__model__descriptor), &g, 1, (Onnx__Opset *[]){&opset}};
  g_autofree uint8_t *bytes = g_malloc(onnx__model__get_packed_size(&m));
  const char *path = scratch_file("model/m.fwd.onnx", nullptr);
  cr_assert(g_file_set_contents(path, (char *)bytes, (gssize)onnx__model__pack(&m, bytes), nullptr));
  return path;
}

static void assert_refused(recipe r, const char *message) {
  const char *out = scratch_file("out.json", nullptr);
  g_auto(outcome) o = VJPCHECK("convert", write_model(r), out);
  cr_assert(o.code == 2 && !g_file_test(out, G_FILE_TEST_EXISTS), "%s", message);
  assert_contains(o.err, message);
}

Test(onnx, refusals_name_the_node_and_the_cause) {
  assert_refused((recipe){"LSTM"}, "node 1 \"layer\" (LSTM, opset 17): this op is not supported");
  assert_refused((recipe){"Gelu", "x"}, "from opset 20");
  assert_refused((recipe){"Add", .attribute = "surprise"}, "the attribute surprise");
  assert_refused((recipe){"Add", "x z"}, "\"z\" is not defined");
  assert_refused((recipe){"Add", .batch = "batch"}, "--dim batch=N");
  assert_refused((recipe){"Add", .batch = ""}, "--dim x:0=N");
  assert_refused((recipe){"Reshape", "w x", .input_element = 7}, "\"x\" must be known");
}

Test(onnx, the_adapter_applies_its_own_refusals) {
  assert_refused((recipe){"Add", .first_weight = NAN}, "NaN or infinite");
  assert_refused((recipe){"Identity", "w", .input_element = 11}, "mixed types");
  assert_refused((recipe){"Sqrt", "x"}, "(Sqrt): a square root may see a negative");
  assert_refused((recipe){"Sqrt", "w", .first_weight = -1}, "may see a negative");
  assert_refused((recipe){"Conv", "x x"}, "must be initializers");
  g_auto(outcome) o = VJPCHECK("convert", write_model((recipe){"Sqrt", "w"}),
                               scratch_file("out.json", nullptr), "--debug-names");
  g_autoptr(program) p =
      program_read(scratch_file("out.json", nullptr), nullptr, &(model_options){}, nullptr);
  cr_assert_not_null(p, "%s", o.err);
  cr_assert_str_eq(program_node_source(p, (int)p->sources->len)->name, "layer");
}

Test(onnx, running_refuses_an_index_that_is_out_of_range) {
  const char *model = write_model((recipe){"Gather", "w x", .input_element = 7}),
             *indices = scratch_file("x.npy", nullptr);
  g_autofree char *input = g_strconcat("x=", indices, nullptr);
  for (int64_t index = -4; index <= 3; index++) {
    cr_assert(npy_write(indices, &(tensor_type){I64, DIMS(1, 2, 3)}, (cell[6]){[5] = {.i = index}}, nullptr));
    g_auto(outcome) o = VJPCHECK("run", model, "--input", input);
    cr_assert_eq(o.code, index < -3 || index > 2 ? VERDICT_ERROR : VERDICT_PASS, "%s", o.err);
    if (o.code) assert_contains(o.err, "node 1 (Gather): an index is out of range");
  }
}

Test(onnx, external_data_stays_under_the_models_folder) {
  scratch_file("model/data/w.bin", "aaa?bbb?ccc?");
  const char *outside = scratch_file("model2/w.bin", "aaa?bbb?ccc?");
  cr_assert_eq(symlink(outside, scratch_file("model/link.bin", nullptr)), 0);
  g_auto(outcome) o = VJPCHECK("run", write_model((recipe){"Identity", "w", .location = "data/w.bin"}));
  assert_contains(o.out, "tensor<3xf32> = 0.8803921");
  const char *escapes[] = {"../model2/w.bin", outside, "link.bin"};
  for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
    assert_refused((recipe){"Add", .location = escapes[i]}, "under the model's folder");
  assert_refused((recipe){"Add", .location = "data"}, "not a regular file");
  scratch_file("model/short.bin", "aaa?");
  assert_refused((recipe){"Add", .location = "short.bin"}, "needs 12 bytes");
}

/* The stored 1 would hide a backward that leaves the factor out, so parameters are drawn like any input. */
Test(onnx, a_pair_may_mix_formats_and_take_weights_as_parameters) {
  const char *model = write_model((recipe){"Mul", .batch = "n", .first_weight = 1});
  const char *backward = scratch_file("model/m.bwd.mlir", nullptr);
  g_auto(outcome) emitted = VJPCHECK("emit", model, "--dim", "n=4", "--parameter", "w*", "-o", backward);
  g_autoptr(program) p = program_read(backward, nullptr, &(model_options){}, nullptr);
  cr_assert_not_null(p, "%s", emitted.err);
  cr_assert_str_eq(program_argument_name(p, 1), "%w");
  g_auto(outcome) checked = VJPCHECK("check", scratch_file("model", nullptr), "--dim", "n=4");
  cr_assert_eq(checked.code, 0, "%s", checked.out);
  assert_contains(checked.out, "1 passed");
  g_auto(outcome) unlifted = VJPCHECK("emit", model, "--dim", "n=4", "--wrt", "w");
  assert_contains(unlifted.err, "--parameters");
}

Test(onnx, damaged_models_are_read_or_refused) {
  static const char *const names[] = {"graphs/onnx/cnn_opset17/model.onnx",
                                      "graphs/onnx/encoder_opset20/model.onnx"};
  int refused = 0, total = rounds(600);
  for (int round = 0; round < total; round++) {
    g_autofree char *bytes = nullptr;
    size_t size = 0;
    cr_assert(g_file_get_contents(shared_file(names[round % 2]), &bytes, &size, nullptr));
    /* Small bytes are mostly numbers and tags, rather than names or weights. */
    for (int64_t hits = random_in(1, 2); hits > 0;) {
      int64_t at = random_in(0, (int64_t)size - 1);
      if ((guchar)bytes[at] >= 10) continue;
      bytes[at] = (char)random_in(0, 12);
      hits--;
    }
    const char *path = scratch_file("damaged.onnx", nullptr);
    cr_assert(g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, nullptr));
    g_autoptr(GError) error = nullptr;
    g_autoptr(program) p = program_read(path, nullptr, &(model_options){}, &error);
    g_autofree char *json = p ? torchlean_write(p, true, &error) : nullptr;
    cr_assert(!json != !error);
    refused += !json;
  }
  cr_assert(refused > 0 && refused < total);
}
