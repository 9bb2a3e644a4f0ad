/* A point as a folder of .npy files, one for each argument by position. Floats keep all their digits. */
#include "harness/jobs/jobs.h"

#include "harness/formats/npy/npy.h"

static char *file_of(const char *folder, int argument) {
  return g_strdup_printf("%s/%d.npy", folder, argument);
}

bool point_save(const problem *p, point at, const char *folder, GError **error) {
  for (int i = 0; i < argument_count(p); i++) {
    tensor_type type = argument_at(p, i)->type;
    g_autofree char *path = file_of(folder, i);
    if (dtype_is_float(type.element)) type.element = F64;
    if (at[i] && !npy_write(path, &type, at[i], error)) return false;
  }
  return true;
}

point point_load(const sampler *points, const char *folder, case_result *result) {
  const problem *p = points->p;
  const cell **at = arena_array(points->memory, const cell *, argument_count(p));
  for (int i = 0; i < argument_count(p); i++) {
    g_autofree char *path = file_of(folder, i);
    g_autoptr(GError) error = nullptr;
    if (points->roles[i].kind != ROLE_UNUSED)
      at[i] = arena_take(points->memory, npy_read(path, &argument_at(p, i)->type, &error));
    if (!error) continue;
    case_conclude(result, VERDICT_INCONCLUSIVE, &(reason){REASON_STALE_POINT, .text = error->message});
    return nullptr;
  }
  return at;
}
