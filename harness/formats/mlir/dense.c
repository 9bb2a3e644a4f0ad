/* The elements of dense<...>: a splat, nested lists, or raw bytes in hex. */
#include "harness/formats/mlir/mlir.h"

#include "support/error.h"

#include <errno.h>
#include <string.h>

static cell *from_hex(span text, const tensor_type *type, int64_t *count, GError **error) {
  dtype t = type->element;
  int64_t width = MAX(dtype_bits(t) / 8, 1), all = type_count(type);
  const char *digits = text.at + 3;
  size_t length =
      text.length >= 4 && !strncmp(text.at, "\"0x", 3) ? strspn(digits, "0123456789abcdefABCDEF") : 1;
  int64_t bytes = (int64_t)length / 2;
  bool bit_packed = t == I1 && bytes != all && bytes == (all + 7) / 8;
  *count = bit_packed ? all : bytes / width;
  if (length % 2 || length + 4 != text.length || bytes % width || (*count != all && *count != 1)) {
    refuse(error, "the hex constant does not hold the bytes of %s", type_text(type).s);
    return nullptr;
  }
  cell *cells = g_new(cell, *count + 1);
  for (int64_t i = 0; i < *count; i++) {
    const char *element = digits + 2 * (bit_packed ? i / 8 : i * width);
    uint64_t bits = 0;
    for (int64_t b = 0; b < width; b++)
      bits |= (uint64_t)(g_ascii_xdigit_value(element[2 * b]) << 4 | g_ascii_xdigit_value(element[2 * b + 1]))
              << 8 * b;
    cells[i] = cell_from_bits(t, bit_packed ? bits >> i % 8 : bits);
  }
  return cells;
}

/* Returns the end of the literal, or null if there is none that the type can hold. */
static const char *read_element(const char *at, dtype t, cell *c) {
  char *end = nullptr;
  bool hex = !strncmp(at + (*at == '-'), "0x", 2);
  if (t == I1 && (!strncmp(at, "true", 4) || !strncmp(at, "false", 5))) {
    c->i = *at == 't';
    return at + (c->i ? 4 : 5);
  }
  if (dtype_is_float(t) && !hex) {
    c->f = dtype_round(t, g_ascii_strtod(at, &end));
    return end == at ? nullptr : end;
  }
  errno = 0;
  uint64_t size = g_ascii_strtoull(at + (*at == '-'), &end, hex ? 16 : 10),
           most = UINT64_MAX >> (64 - dtype_bits(t));
  *c = cell_from_bits(t, *at == '-' ? -size : size);
  return errno || !g_ascii_isdigit(at[*at == '-']) || size > (*at == '-' ? most / 2 + 1 : most) ? nullptr
                                                                                                : end;
}

static cell *from_lists(span text, const tensor_type *type, int64_t *count, GError **error) {
  g_autoptr(GArray) cells = g_array_sized_new(FALSE, FALSE, sizeof(cell), 1);
  const dims *shape = &type->shape;
  int64_t items[MAX_RANK + 1] = {};
  int depth = 0;
  bool nested = *text.at == '[', fits = true;
  for (const char *at = text.at; fits && at < text.at + text.length;) {
    if (*at == '[') {
      items[depth]++, at++;
      fits = depth < shape->n;
      if (fits) items[++depth] = 0;
    } else if (*at == ']') {
      fits = depth > 0 && items[depth] == shape->at[depth - 1];
      depth--, at++;
    } else if (*at == ',' || g_ascii_isspace(*at)) {
      at++;
    } else {
      cell c;
      const char *end = read_element(at, type->element, &c);
      if (!end || !(strchr(",]>", *end) || g_ascii_isspace(*end) || end == text.at + text.length)) {
        refuse(error, "'%.*s' is not a value of type %s", (int)MIN(strcspn(at, ",]> \r\n"), 40), at,
               dtype_name(type->element));
        return nullptr;
      }
      g_array_append_val(cells, c);
      fits = !nested || depth == shape->n;
      items[depth]++, at = end;
    }
  }
  *count = cells->len;
  if (!fits || depth != 0 || items[0] > 1 || (*count != type_count(type) && (nested || *count != 1))) {
    refuse(error, "the constant does not have the shape of %s", type_text(type).s);
    return nullptr;
  }
  return (cell *)(void *)g_array_free(g_steal_pointer(&cells), FALSE);
}

cell *mlir_dense(span text, const tensor_type *type, int64_t *count, GError **error) {
  while (text.length && g_ascii_isspace(*text.at)) text.at++, text.length--;
  while (text.length && g_ascii_isspace(text.at[text.length - 1])) text.length--;
  return (*text.at == '"' ? from_hex : from_lists)(text, type, count, error);
}
