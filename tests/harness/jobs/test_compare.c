#include "tests/helpers.h"

static verdict against_inference(const char *arguments, const char *activation, const char *last) {
  g_autofree char *inference = g_strdup_printf(
      "func.func @main(%s) -> tensor<8x4xf32> {\n%%a = stablehlo.dot %%x, %%W0 : (tensor<8x6xf32>, "
      "tensor<6x6xf32>) -> tensor<8x6xf32>\n%s\n"
      "%%z = stablehlo.dot %%h, %%W1 : (tensor<8x6xf32>, tensor<6x4xf32>) -> tensor<8x4xf32>\n"
      "%%b = stablehlo.broadcast_in_dim %%bias, dims = [1] : (tensor<4xf32>) -> tensor<8x4xf32>\n"
      "%%y = stablehlo.add %%b, %%z : tensor<8x4xf32>\nreturn %s : tensor<8x4xf32>\n}",
      arguments, activation, last);
  g_autofree char *text = corpus_text("right/sgd_step.mlir");
  g_autoptr(program) step = parse_or_fail(text);
  check_options options = {1, .same_forward = scratch_file("inference.mlir", inference)};
  g_autoptr(case_result) result = compare_with_step("test", &(programs){step}, &options);
  return result->verdict;
}

Test(compare, an_inference_graph_must_compute_the_steps_logits) {
  const char *mixed = "%x: tensor<8x6xf32>, %W1: tensor<6x4xf32>, %bias: tensor<4xf32>, %W0: tensor<6x6xf32>",
             *tanh = "%h = stablehlo.tanh %a : tensor<8x6xf32>";
  const char *quotient = "%s = chlo.sinh %a : tensor<8x6xf32> -> tensor<8x6xf32>\n%c = chlo.cosh %a : "
                         "tensor<8x6xf32> -> tensor<8x6xf32>\n%h = stablehlo.divide %s, %c : tensor<8x6xf32>";
  cr_assert_eq(against_inference(mixed, tanh, "%y"), VERDICT_PASS);
  cr_assert_eq(against_inference(mixed, quotient, "%y"), VERDICT_PASS);
  cr_assert_eq(against_inference(mixed, tanh, "%z"), VERDICT_FAIL);
  cr_assert_eq(against_inference(mixed, "%h = stablehlo.sine %a : tensor<8x6xf32>", "%y"), VERDICT_FAIL);
  cr_assert_eq(against_inference(
                   "%bias: tensor<4xf32>, %x: tensor<8x6xf32>, %W1: tensor<6x4xf32>, %W0: tensor<6x6xf32>",
                   tanh, "%y"),
               VERDICT_ERROR);
}
