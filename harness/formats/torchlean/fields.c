#include "harness/formats/torchlean/site.h"

#include <math.h>
#include <string.h>

const char *field_text(const cJSON *object, const char *key) {
  const char *text = json_string(object, key);
  return text ? text : "";
}

int64_t item_natural(graph *g, const cJSON *item, const char *what, int64_t limit) {
  double x = cJSON_GetNumberValue(item);
  if (x >= 0 && x < (double)limit && x == floor(x)) return (int64_t)x;
  return graph_fail(g, "%s must be a whole number, from 0 and below %" G_GINT64_FORMAT, what, limit);
}

dims item_shape(graph *g, const cJSON *list, const char *what) {
  if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) > MAX_RANK)
    graph_fail(g, "%s must be an array of up to %d numbers", what, MAX_RANK);
  dims d = {};
  const cJSON *item = nullptr;
  cJSON_ArrayForEach (item, list) dims_push(&d, item_natural(g, item, what, MAX_ELEMENTS));
  return g->error ? NO_DIMS : d;
}

int64_t field_natural(torchlean_site *s, const char *key) {
  return item_natural(s->g, json_at(s->json, key), key, MAX_ELEMENTS);
}
dims field_dims(torchlean_site *s, const char *key) { return item_shape(s->g, json_at(s->json, key), key); }

int field_axis(torchlean_site *s, const char *key) {
  return (int)item_natural(s->g, json_at(s->json, key), key, shape_of(s->g, s->in.at[0])->n);
}

double field_real(torchlean_site *s, const char *key) {
  double x = cJSON_GetNumberValue(json_at(s->json, key));
  return isfinite(x) ? dtype_round(s->type.element, x) : graph_fail(s->g, "%s must be a finite number", key);
}

bool field_flag(torchlean_site *s, const char *key) {
  if (!cJSON_IsBool(json_at(s->json, key))) graph_fail(s->g, "%s must be true or false", key);
  return cJSON_IsTrue(json_at(s->json, key));
}

void field_expect(torchlean_site *s, const char *key, const dims *shape) {
  dims given = field_dims(s, key);
  if (!dims_equal(&given, shape))
    graph_fail(s->g, "%s is %s, where it must be %s", key, dims_text(&given).s, dims_text(shape).s);
}

/* The reader has put quotes around integers that are too long for a double. */
static bool read_cell(const cJSON *item, dtype t, bool as_bits, cell *c) {
  const char *digits = cJSON_GetStringValue(item);
  if (digits && (!*digits || digits[strspn(digits, G_CSET_DIGITS)])) return false;
  double x = digits ? g_ascii_strtod(digits, nullptr) : cJSON_GetNumberValue(item);
  if (!as_bits) return isfinite(c->f = dtype_round(t, x));
  guint64 bits = 0, most = UINT64_MAX >> (64 - dtype_bits(t));
  if (!digits && x >= 0 && x < 0x1p53 && x == floor(x))
    bits = (guint64)x;
  else if (!digits || !g_ascii_string_to_unsigned(digits, 10, 0, most, &bits, nullptr))
    return false;
  *c = cell_from_bits(t, bits);
  return bits <= most;
}

static bool read_nested(const cJSON *item, const tensor_type *type, int axis, bool as_bits, GArray *cells) {
  cell c;
  if (axis == type->shape.n)
    return read_cell(item, type->element, as_bits, &c) && g_array_append_val(cells, c);
  if (!cJSON_IsArray(item) || cJSON_GetArraySize(item) != type->shape.at[axis]) return false;
  const cJSON *part = nullptr;
  cJSON_ArrayForEach (part, item)
    if (!read_nested(part, type, axis + 1, as_bits, cells)) return false;
  return true;
}

value field_weight(torchlean_site *s, const char *key, const char *bits_key, dims shape) {
  graph *g = s->g;
  tensor_type type = {s->type.element, shape};
  if (!op_splat(g, type, 0)) return NO_VALUE;
  bool as_bits = !json_at(s->json, key) && json_at(s->json, bits_key);
  const cJSON *data = json_at(s->json, as_bits ? bits_key : key);
  bool flat = cJSON_IsArray(data) && !cJSON_IsArray(data->child);
  tensor_type layout = {type.element, flat ? DIMS(type_count(&type)) : shape};
  g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(cell));
  if (!read_nested(data, &layout, 0, as_bits, cells))
    return graph_fail(g, "%s must hold the %s of %s", as_bits ? bits_key : key,
                      as_bits ? "bit patterns" : "finite values", type_text(&type).s);
  value stored = op_constant(g, type, (const cell *)(const void *)cells->data, cells->len);
  return model_weight(s->model, arena_printf(g->memory, "n%d.%s", s->id, key), stored);
}
