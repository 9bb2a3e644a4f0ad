/* The input is a pattern on one line, then a shape on each: the packed tensor's, and each part's star. */
#include "tests/readers/exercise.h"

#include "kernels/eval/plan.h"
#include "kernels/ops/build.h"
#include "kernels/ops/pack.h"

#include <string.h>

static dims read_shape(const char *line) {
  dims shape = NO_DIMS;
  for (char *end = nullptr; shape.n < MAX_RANK; line = end) {
    int64_t extent = g_ascii_strtoll(line, &end, 10);
    if (end == line) break;
    dims_push(&shape, extent);
  }
  return shape;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = terminated(data, size);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  int count = (int)g_strv_length(lines) - 2;
  if (count < 0) return 0;
  g_autoptr(graph) g = graph_new();
  dims *stars = arena_array(g->memory, dims, count + 1);
  for (int i = 0; i < count; i++) stars[i] = read_shape(lines[i + 2]);
  value whole = op_convert(g, op_splat(g, (tensor_type){I64, read_shape(lines[1])}, 0), F64);
  if (whole) whole = op_convert(g, op_positions(g, *shape_of(g, whole)), F64);
  const pack_plan *apart = plan_unpack(g, lines[0], whole, count, stars);
  values parts = op_unpack(g, apart, whole);
  if (g->error) return 0;
  value again = op_pack(g, count ? plan_pack(g, lines[0], parts) : apart, parts, F64);
  graph_return(g, VALUES(whole, again));
  /* What could be unpacked can be packed, into what it was. */
  g_assert(!g->error && type_equal(type_of(g, whole), type_of(g, again)));
  g_autoptr(plan) p = is_small(g) ? plan_new(g, g->results, nullptr) : nullptr;
  if (p && plan_run(p, nullptr, nullptr) && count_of(g, whole))
    g_assert(!memcmp(plan_output(p, 0), plan_output(p, 1), sizeof(cell) * (size_t)count_of(g, whole)));
  return 0;
}
