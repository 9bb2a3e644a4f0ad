/* Checks and arithmetic that several shape rules share. */
#include "kernels/ops/kernel.h"

bool check_list(graph *g, const char *what, const dims *list, int64_t n, int64_t least) {
  if (list->n != n) return graph_fail(g, "%s %s should have %d entries", what, dims_text(list).s, (int)n);
  for (int i = 0; i < n; i++)
    if (list->at[i] < least || list->at[i] > MAX_ELEMENTS)
      return graph_fail(g, "%s %s is out of range", what, dims_text(list).s);
  return !g->error;
}

int64_t dilated_extent(int64_t extent, int64_t dilation) {
  if (extent == 0) return 0;
  return extent - 1 > 4 * MAX_ELEMENTS / dilation ? 4 * MAX_ELEMENTS : (extent - 1) * dilation + 1;
}
