#include "harness/formats/npy/npy.h"

#include "kernels/tensor/layout.h"
#include "support/error.h"
#include "support/files.h"

#include <string.h>

static const char MAGIC[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof MAGIC - 1, MOST_HEADER_BYTES = 1 << 16 };

static const char *const codes[DTYPE_COUNT] = {
    [F64] = "f8", [F32] = "f4", [F16] = "f2", [BF16] = "V2", [I1] = "b1",  [I8] = "i1", [I16] = "i2",
    [I32] = "i4", [I64] = "i8", [U8] = "u1",  [U16] = "u2",  [U32] = "u4", [U64] = "u8"};

typedef struct {
  tensor_type type;
  bool big_endian, column_major;
  size_t data_offset;
} header;

static size_t width_of(dtype t) { return (size_t)MAX(dtype_bits(t) / 8, 1); }

static uint64_t read_word(const char *bytes, size_t width, bool big_endian) {
  uint64_t word = 0;
  for (size_t b = 0; b < width; b++) word |= (uint64_t)(guchar)bytes[big_endian ? width - 1 - b : b] << 8 * b;
  return word;
}

/* What the pattern's group matches after this key of the header's dictionary, or null. */
static char *field(const char *dictionary, const char *key, const char *pattern) {
  g_autofree char *whole = g_strdup_printf("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
  g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_RAW, 0, nullptr);
  g_autoptr(GMatchInfo) match = nullptr;
  return g_regex_match(regex, dictionary, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

static bool read_header(const char *bytes, size_t size, header *h, GError **error) {
  if (size < MAGIC_BYTES + 6 || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0)
    return refuse(error, "this is not a .npy file");
  if (bytes[MAGIC_BYTES] < 1 || bytes[MAGIC_BYTES] > 3)
    return refuse(error, "version %d of the .npy format is not supported", (guchar)bytes[MAGIC_BYTES]);
  size_t length_bytes = bytes[MAGIC_BYTES] == 1 ? 2 : 4, start = MAGIC_BYTES + 2 + length_bytes;
  h->data_offset = start + read_word(bytes + MAGIC_BYTES + 2, length_bytes, false);
  if (h->data_offset > size) return refuse(error, "the header is cut short");
  g_autofree char *dictionary = g_strndup(bytes + start, h->data_offset - start);
  g_autofree char *descr = field(dictionary, "descr", "['\"]([^'\"]+)"),
                  *order = field(dictionary, "fortran_order", "(True|False)");
  g_autofree char *shape = field(dictionary, "shape", "\\(([0-9L, ]*)\\)");
  if (!descr || !order || !shape) return refuse(error, "the header does not describe a plain array");
  h->big_endian = *descr == '>', h->column_major = *order == 'T';
  for (h->type.element = 0; strcmp(descr + strspn(descr, "<>|="), codes[h->type.element]) != 0;)
    if (++h->type.element == DTYPE_COUNT) return refuse(error, "the dtype %s is not supported", descr);
  for (char *at = shape; *(at += strspn(at, "L, "));) dims_push(&h->type.shape, g_ascii_strtoll(at, &at, 10));
  return true;
}

static bool convert(dtype from, dtype to, cell *c) {
  double real = cell_to_real(from, *c);
  if (dtype_is_float(to) || dtype_is_float(from))
    *c = cell_from_real(to, real);
  else
    c->i = dtype_wrap(to, (uint64_t)c->i);
  return dtype_is_float(to) || cell_to_real(to, *c) == real;
}

cell *npy_decode(const char *bytes, size_t size, const tensor_type *type, GError **error) {
  header h = {};
  if (!read_header(bytes, size, &h, error)) return nullptr;
  size_t count = (size_t)type_count(type), width = width_of(h.type.element);
  if (!dims_equal(&h.type.shape, &type->shape)) {
    refuse(error, "it holds %s, where %s is needed", type_text(&h.type).s, type_text(type).s);
    return nullptr;
  }
  if (size - h.data_offset != count * width) {
    refuse(error, "it has %zu bytes of data, where its header calls for %zu", size - h.data_offset,
           count * width);
    return nullptr;
  }
  g_autofree cell *cells = g_new(cell, count + 1);
  for (size_t i = 0; i < count; i++) {
    uint64_t word = read_word(bytes + h.data_offset + i * width, width, h.big_endian);
    cells[i] = cell_from_bits(h.type.element, h.type.element == I1 ? word != 0 : word);
    if (convert(h.type.element, type->element, &cells[i])) continue;
    refuse(error, "element %zu is not a value of type %s", i, dtype_name(type->element));
    return nullptr;
  }
  if (!h.column_major) return g_steal_pointer(&cells);
  layout columns = {};
  for (int64_t a = 0, stride = 1; a < type->shape.n; stride *= type->shape.at[a++])
    layout_push(&columns, type->shape.at[a], stride);
  cell *rows = g_new(cell, count + 1);
  layout_read_all(columns, cells, rows);
  return rows;
}

cell *npy_read(const char *path, const tensor_type *type, GError **error) {
  size_t size = 0;
  g_autofree char *bytes = file_read(
      path, MAX(MOST_HEADER_BYTES + sizeof(cell) * (size_t)type_count(type), 1 << 30), &size, error);
  cell *cells = bytes ? npy_decode(bytes, size, type, error) : nullptr;
  if (bytes && !cells) g_prefix_error(error, "%s: ", path);
  return cells;
}

bool npy_write(const char *path, const tensor_type *type, const cell *data, GError **error) {
  dtype t = type->element == BF16 ? F32 : type->element;
  g_autoptr(GString) out = g_string_new(MAGIC);
  g_string_append_len(out, "\1\0\0\0", 4);
  size_t start = out->len, width = width_of(t);
  g_string_append_printf(out, "{'descr': '%c%s', 'fortran_order': False, 'shape': (", width == 1 ? '|' : '<',
                         codes[t]);
  for (int a = 0; a < type->shape.n; a++)
    g_string_append_printf(out, "%" G_GINT64_FORMAT ", ", type->shape.at[a]);
  g_string_append(out, "), }");
  g_string_append_printf(out, "%*s\n", (int)(63 - out->len % 64), "");
  out->str[start - 2] = (char)((out->len - start) & 0xFF),
                   out->str[start - 1] = (char)((out->len - start) >> 8);
  for (int64_t i = 0; i < type_count(type); i++) {
    cell c = type->element == BF16 ? (cell){.f = dtype_round(BF16, data[i].f)} : data[i];
    uint64_t bits = GUINT64_TO_LE(cell_to_bits(t, c));
    g_string_append_len(out, (const char *)&bits, (gssize)width);
  }
  return file_write(path, out->str, out->len, error);
}
