/* ONNX's own operator tests, and models exported from PyTorch. */
#include "tests/helpers.h"

#include "harness/formats/npy/npy.h"
#include "harness/formats/onnx/site.h"
#include "harness/formats/torchlean/torchlean.h"
#include "oracles/reverse/reverse.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>

static const char OPERATOR_TESTS[] = "/usr/share/libonnx-testdata/data/*/*/test_data_set_0";

static value stored_tensor(graph *g, const char *folder, const char *kind, int number) {
  g_autofree char *path = g_strdup_printf("%s/%s_%d.pb", folder, kind, number), *bytes = nullptr;
  size_t size = 0;
  Onnx__Tensor *t = g_file_get_contents(path, &bytes, &size, nullptr)
                        ? onnx__tensor__unpack(nullptr, size, (uint8_t *)bytes)
                        : nullptr;
  if (!t) return NO_VALUE;
  value v = onnx_constant(g, t, nullptr);
  onnx__tensor__free_unpacked(t, nullptr);
  return v;
}

/* NumPy has no bf16, so the tests store its bits as integers. */
static value as_declared(graph *g, value v, dtype declared) {
  return declared == BF16 && element_of(g, v) == U16 ? op_bitcast(g, v, BF16) : v;
}

/* Gives each stored input, and binds symbolic dimensions to its extents. CastLike's second input is stored in
 * another shape than is declared, and is left out: only its type is read. */
static void model_options_clear(model_options *o) {
  g_strfreev(o->dimensions);
  g_strfreev(o->inputs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_options, model_options_clear)

static model_options options_for(const char *model, const char *folder) {
  g_autoptr(graph) g = graph_new();
  g_autoptr(GStrvBuilder) inputs = g_strv_builder_new(), dimensions = g_strv_builder_new();
  g_autofree char *bytes = nullptr;
  size_t size = 0;
  cr_assert(g_file_get_contents(model, &bytes, &size, nullptr));
  Onnx__Model *m = onnx__model__unpack(nullptr, size, (uint8_t *)bytes);
  value v = NO_VALUE;
  for (int i = 0; (v = stored_tensor(g, folder, "input", i)); i++) {
    const Onnx__Port *port = m->graph->inputs[i];
    if (!port->type->tensor) break;
    if ((int64_t)port->type->tensor->shape->n_extents != shape_of(g, v)->n) continue;
    v = as_declared(g, v, onnx_element(g, port->type->tensor->element));
    const char *path = scratch_file(arena_printf(g->memory, "%d.npy", i), nullptr);
    (void)remove(path);
    cr_assert(npy_write(path, type_of(g, v), evaluate(g, VALUES(v), nullptr)[0], nullptr));
    g_strv_builder_add(inputs, arena_printf(g->memory, "%d=%s", i, path));
    for (int a = 0; a < shape_of(g, v)->n; a++)
      g_strv_builder_add(dimensions,
                         arena_printf(g->memory, "%s:%d=%d", port->name, a, (int)shape_of(g, v)->at[a]));
  }
  onnx__model__free_unpacked(m, nullptr);
  return (model_options){g_strv_builder_end(dimensions), .inputs = g_strv_builder_end(inputs)};
}

/* By the tolerance of ONNX's own runner, or a last place of the type where that is more. */
static bool gives_expected(const program *p, point at, const char *folder) {
  g_auto(execution) e = {};
  g_autoptr(graph) g = graph_new();
  bool same = execute(p, at, &e, nullptr);
  for (int i = 0; same && i < p->g->results.n; i++) {
    const tensor_type *type = type_of(p->g, p->g->results.at[i]);
    value v = as_declared(g, stored_tensor(g, folder, "output", i), type->element);
    double relative = MAX(1e-3, ldexp(2, -dtype_precision(type->element)));
    same = v && type_equal(type_of(g, v), type);
    const cell *want = evaluate(g, VALUES(v), nullptr)[0], *got = plan_output(e.plan, i);
    for (int64_t k = 0; same && k < count_of(g, v); k++)
      same = got[k].i == want[k].i ||
             (is_float(g, v) &&
              ((isnan(got[k].f) && isnan(want[k].f)) ||
               (isfinite(want[k].f) && fabs(got[k].f - want[k].f) <= 1e-7 + relative * fabs(want[k].f))));
  }
  return same;
}

static values values_and_gradients(graph *g, const program *p) {
  values inputs = graph_arguments_like(g, p->g, graph_arguments(p->g)),
         outputs = graph_instantiate(g, p->g, inputs);
  value *cotangents = values_new(g, outputs.n);
  for (int i = 0; i < outputs.n; i++)
    cotangents[i] = op_unary(
        g, OP_COS, op_convert(g, op_positions(g, *shape_of(g, outputs.at[i])), element_of(g, outputs.at[i])));
  return values_append(g, outputs,
                       reverse_mode(g, outputs, (values){outputs.n, cotangents}, inputs, nullptr));
}

/* False if the adapter refuses the model. */
static bool survives_torchlean(const program *p, point at) {
  g_autofree char *json = torchlean_write(p, true, nullptr);
  if (!json) return false;
  g_autoptr(GError) error = nullptr;
  g_autoptr(program) copy = program_parse("copy.json", json, nullptr, &error);
  if (!copy && strstr(error->message, "is empty, so")) return false;
  cr_assert_not_null(copy, "%s: %s", p->path, error ? error->message : "");
  g_autoptr(graph) a = graph_new(), b = graph_new();
  values left = values_and_gradients(a, p), right = values_and_gradients(b, copy);
  const cell **want = evaluate(a, left, at), **got = evaluate(b, right, at);
  /* Constants that a lowering derives are written in the declared type. */
  double tolerance = ldexp(8, -dtype_precision(element_of(a, left.at[0])));
  for (int i = 0; i < left.n; i++) assert_close(a, left.at[i], got[i], want[i], tolerance);
  return true;
}

Test(onnx_data, operator_tests_give_their_outputs_or_are_refused) {
  static const char *const stated_limits[] = {"this op is not supported", "standard operator domain",
                                              "element type", "not a tensor of known rank", "it is random"};
  glob_t found;
  if (glob(OPERATOR_TESTS, 0, nullptr, &found)) cr_skip_test("skipped: libonnx-testdata is not installed");
  int right = 0, converted = 0;
  for (size_t i = 0; i < found.gl_pathc; i++) {
    const char *folder = found.gl_pathv[i];
    g_autofree char *path = g_canonicalize_filename("../model.onnx", folder);
    g_auto(model_options) options = options_for(path, folder);
    g_autoptr(GError) error = nullptr;
    g_autoptr(program) p = program_read(path, nullptr, &options, &error);
    point at = p ? program_given(p, options.inputs, &error) : nullptr;
    bool stated = false;
    for (size_t k = 0; !at && k < G_N_ELEMENTS(stated_limits); k++)
      stated |= !!strstr(error->message, stated_limits[k]);
    if (!at) {
      cr_expect(stated, "%s", error->message);
      continue;
    }
    bool same = gives_expected(p, at, folder);
    cr_expect(same, "%s gives a wrong output", path);
    right += same, converted += survives_torchlean(p, at);
  }
  cr_log_info("%d of %zu are right; %d of them convert to TorchLean", right, found.gl_pathc, converted);
  cr_expect(right > (int)found.gl_pathc / 2 && converted > right / 4);
  globfree(&found);
}

static void assert_reproduces(const char *model, const char *folder) {
  g_autofree char *x = g_strdup_printf("0=%s/x.npy", folder), *y = g_strdup_printf("%s/y.npy", folder);
  g_auto(outcome) ran = VJPCHECK("run", model, "--input", x, "--output", scratch_file("out", nullptr));
  cr_assert_eq(ran.code, 0, "%s", ran.err);
  g_autoptr(program) p = program_read(model, nullptr, &(model_options){}, nullptr);
  value result = p->g->results.at[0];
  g_autofree cell *got = npy_read(scratch_file("out/0.npy", nullptr), type_of(p->g, result), nullptr);
  g_autofree cell *want = npy_read(y, type_of(p->g, result), nullptr);
  assert_close(p->g, result, got, want, 1e-6);
}

Test(onnx_data, exported_models_run_convert_and_check) {
  static const char *const names[] = {"mlp_opset11", "cnn_opset17", "encoder_opset20"};
  for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autofree char *folder = g_build_filename(shared_file("graphs/onnx"), names[i], nullptr);
    g_autofree char *model = g_build_filename(folder, "model.onnx", nullptr), *text = nullptr;
    const char *backward = scratch_file("m.bwd.mlir", nullptr), *json = scratch_file("m.fwd.json", nullptr);
    const char *copies[] = {json, scratch_file("copy.mlir", nullptr)};
    assert_reproduces(model, folder);
    for (int k = 0; k < 2; k++) {
      g_auto(outcome) converted = VJPCHECK("convert", model, copies[k]);
      cr_assert_eq(converted.code, 0, "%s", converted.err);
      assert_reproduces(copies[k], folder);
    }
    g_auto(outcome) emitted = VJPCHECK("emit", model, "-o", backward), paired = VJPCHECK("check", backward);
    cr_assert(emitted.code == 0 && paired.code == 0, "%s%s", emitted.err, paired.out);
    g_auto(outcome) lifted = VJPCHECK("emit", model, "--parameters", "-o", backward);
    g_auto(outcome) checked = VJPCHECK("check", model, "--backward", backward);
    cr_assert(lifted.code == 0 && checked.code == 0, "%s%s", lifted.err, checked.out);
    assert_contains(checked.out, "are parameters");

    cr_assert(g_file_get_contents(backward, &text, nullptr, nullptr));
    g_autoptr(GString) wrong = g_string_new(text);
    gssize last_product = g_strrstr(text, "multiply") - text;
    g_string_overwrite(wrong, (gsize)last_product, "subtract");
    g_auto(outcome) planted = VJPCHECK("check", model, "--backward", scratch_file("wrong.mlir", wrong->str));
    cr_assert_eq(planted.code, 1, "%s", planted.out);
  }
}
