#include "harness/formats/onnx/site.h"

#include "kernels/ops/build.h"

#include <stdlib.h>
#include <string.h>

dtype onnx_element(graph *g, int64_t code) {
  static const int codes[DTYPE_COUNT] = {[F32] = 1,  [U8] = 2,   [I8] = 3,   [U16] = 4,  [I16] = 5,
                                         [I32] = 6,  [I64] = 7,  [I1] = 9,   [F16] = 10, [F64] = 11,
                                         [U32] = 12, [U64] = 13, [BF16] = 16};
  for (dtype t = 0; t < DTYPE_COUNT; t++)
    if (codes[t] == code) return t;
  graph_fail(g,
             "element type %" G_GINT64_FORMAT
             " is not supported: only floats of 16 bits or more, integers of "
             "8 or more, and booleans are",
             code);
  return F64;
}

static value from_bytes(graph *g, tensor_type type, const void *bytes, size_t size) {
  size_t count = (size_t)type_count(&type), width = (size_t)MAX(dtype_bits(type.element) / 8, 1);
  if (size != count * width)
    return graph_fail(g, "%s needs %zu bytes of data, but has %zu", type_text(&type).s, count * width, size);
  g_autofree cell *cells = g_try_new(cell, count + 1);
  if (!cells) return graph_fail(g, "there is not enough memory for %s", type_text(&type).s);
  for (size_t k = 0; k < count; k++) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)bytes + k * width, width);
    cells[k] = cell_from_bits(type.element, type.element == I1 ? bits != 0 : GUINT64_FROM_LE(bits));
  }
  return op_constant(g, type, cells, (int64_t)count);
}

static value from_fields(graph *g, tensor_type type, const Onnx__Tensor *t) {
  dtype e = type.element;
  bool natural = e == U32 || e == U64;
  size_t count = e == F32   ? t->n_floats
                 : e == F64 ? t->n_doubles
                 : e == I64 ? t->n_wide
                 : natural  ? t->n_naturals
                            : t->n_narrow;
  if (count != (size_t)type_count(&type))
    return graph_fail(g, "%s is given %zu elements", type_text(&type).s, count);
  g_autofree cell *cells = g_new(cell, count);
  for (size_t k = 0; k < count; k++)
    cells[k] = e == F32   ? (cell){.f = t->floats[k]}
               : e == F64 ? (cell){.f = t->doubles[k]}
               : e == I64 ? (cell){.i = t->wide[k]}
                          : cell_from_bits(e, natural ? t->naturals[k] : (uint64_t)t->narrow[k]);
  return op_constant(g, type, cells, (int64_t)count);
}

static const char *setting(const Onnx__Tensor *t, const char *key) {
  for (size_t i = 0; i < t->n_external; i++)
    if (!strcmp(t->external[i]->key, key)) return t->external[i]->text;
  return nullptr;
}

static bool is_under(const char *path, const char *folder) {
  return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '/' || !strcmp(folder, "/"));
}

/* Links are resolved before the test, so that neither they nor ".." lead out of the folder. */
static char *external_path(graph *g, const char *location, const char *folder) {
  g_autofree char *root = realpath(folder, nullptr);
  g_autofree char *joined = g_canonicalize_filename(location, root), *path = realpath(joined, nullptr);
  if (!root || g_path_is_absolute(location) || !is_under(path ? path : joined, root))
    graph_fail(g, "its external data, %s, is not at a relative path under the model's folder", location);
  else if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
    graph_fail(g, "its external data, %s, is missing or not a regular file", location);
  return g->error ? nullptr : g_steal_pointer(&path);
}

static value from_file(graph *g, tensor_type type, const Onnx__Tensor *t, const char *folder) {
  const char *location = setting(t, "location"), *from = setting(t, "offset"), *extent = setting(t, "length");
  if (!location) return graph_fail(g, "its external data has no location");
  if (!folder) return graph_fail(g, "a model on standard input has no folder to hold external data");
  g_autofree char *path = external_path(g, location, folder);
  if (!path) return NO_VALUE;
  g_autoptr(GError) error = nullptr;
  g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
  if (!file) return graph_fail(g, "%s", error->message);
  guint64 size = g_mapped_file_get_length(file), offset = 0, length = 0;
  if ((from && !g_ascii_string_to_unsigned(from, 10, 0, size, &offset, nullptr)) ||
      (extent && !g_ascii_string_to_unsigned(extent, 10, 0, size - offset, &length, nullptr)))
    return graph_fail(g, "its offset and length do not lie within the %zu bytes of %s", (size_t)size,
                      location);
  return from_bytes(g, type, size ? g_mapped_file_get_contents(file) + offset : "",
                    extent ? length : size - offset);
}

value onnx_constant(graph *g, const Onnx__Tensor *t, const char *folder) {
  tensor_type type = {.element = onnx_element(g, t->element)};
  for (size_t a = 0; a < t->n_extents; a++) dims_push(&type.shape, t->extents[a]);
  /* The graph vets the shape before anything is sized by it. */
  if (!op_splat(g, type, 0)) return NO_VALUE;
  if (t->is_external) return from_file(g, type, t, folder);
  return t->has_raw ? from_bytes(g, type, t->raw.data, t->raw.len) : from_fields(g, type, t);
}
