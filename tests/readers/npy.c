#include "tests/readers/exercise.h"

#include "harness/formats/npy/npy.h"
#include "kernels/eval/plan.h"
#include "kernels/ops/build.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const dims shapes[] = {NO_DIMS, DIMS(0), DIMS(2, 3), DIMS(2, 1, 2)};
  g_autofree char *bytes = terminated(data, size);
  for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
    tensor_type type = {(dtype)((size + i) % DTYPE_COUNT), shapes[i]};
    g_autoptr(GError) error = nullptr;
    g_autofree const cell *cells = npy_decode(bytes, size, &type, &error);
    if (!cells) {
      expect_reason(error);
      continue;
    }
    g_autoptr(graph) g = graph_new();
    value x = graph_argument(g, type);
    g_autoptr(plan) p =
        plan_new(g, VALUES(op_reduce_all(g, OP_ADD, op_convert(g, op_add(g, x, x), F64))), nullptr);
    g_assert(plan_run(p, &cells, nullptr));
  }
  return 0;
}
