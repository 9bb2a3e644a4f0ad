#include "reports/exhibit.h"

static void exhibit_free(void *item) {
  exhibit *x = item;
  g_free(x->map.emitted), g_free(x->map.reference);
  g_free(x->jacobian.emitted), g_free(x->jacobian.reference);
  g_free(x);
}

exhibit *exhibit_add(GPtrArray **list) {
  if (!*list) *list = g_ptr_array_new_with_free_func(exhibit_free);
  exhibit *x = g_new0(exhibit, 1);
  g_ptr_array_add(*list, x);
  return x;
}

int64_t exhibit_size(const exhibit *x) {
  return 2 * (x->map.rows * x->map.columns + x->jacobian.rows * x->jacobian.columns + x->step_count);
}

grid grid_new(int rows, int columns) {
  return (grid){rows, columns, g_new0(double, rows *columns), g_new0(double, rows *columns)};
}
