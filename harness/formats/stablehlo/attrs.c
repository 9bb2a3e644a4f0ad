/* Typed access to the attributes of the op being read. */
#include "harness/formats/stablehlo/read.h"

#include "kernels/ops/build.h"

#include <string.h>

const mlir_attr *site_attr(const site *s, const char *keys) {
  const mlir_attr *found = nullptr;
  for (const char *key = keys; !found && *key; key += *key == '|') {
    char one[64];
    size_t length = strcspn(key, "|");
    g_strlcpy(one, key, MIN(length + 1, sizeof one));
    found = attr_find(s->op->attrs, one);
    key += length;
  }
  return found;
}

enum { MOST_INTS = 2 * MAX_RANK };

/* Flattens any nesting. Type names, as in `array<i64: 1>` and `1 : i64`, are passed over. */
static void collect_ints(site *s, const mlir_attr *a, int64_t *ints, int *count) {
  int64_t more = 1;
  g_autofree cell *cells = nullptr;
  if (a->kind == ATTR_GROUP) {
    for (const mlir_attr *child = a->children; child; child = child->next)
      collect_ints(s, child, ints, count);
    return;
  }
  bool truth = span_is(a->text, "true") || span_is(a->text, "false");
  if (a->kind == ATTR_WORD && a->text.length && *a->text.at == 'i') return;
  tensor_type type = a->kind == ATTR_DENSE ? *a->type : (tensor_type){.element = truth ? I1 : I64};
  if (!dtype_is_float(type.element) && type_count(&type) <= MOST_INTS - *count)
    cells = mlir_dense(a->text, &type, &more, nullptr);
  if (!cells) {
    graph_fail(s->g, "'%.*s' is not a short list of integers", (int)MIN(a->text.length, 40), a->text.at);
    return;
  }
  for (int64_t i = 0; i < type_count(&type); i++) ints[(*count)++] = cells[more == 1 ? 0 : i].i;
}

dims attr_ints(site *s, const mlir_attr *a) {
  int64_t ints[MOST_INTS];
  int count = 0;
  dims list = {};
  if (a) collect_ints(s, a, ints, &count);
  if (count > MAX_RANK) graph_fail(s->g, "a list has more than %d entries", MAX_RANK);
  for (int i = 0; i < MIN(count, MAX_RANK); i++) dims_push(&list, ints[i]);
  return list;
}

dims site_ints_or(site *s, const char *keys, dims otherwise) {
  const mlir_attr *a = site_attr(s, keys);
  return a ? attr_ints(s, a) : otherwise;
}

dims site_ints(site *s, const char *keys) {
  const mlir_attr *a = site_attr(s, keys);
  if (!a) graph_fail(s->g, "the attribute %.*s is missing", (int)strcspn(keys, "|"), keys);
  return attr_ints(s, a);
}

int64_t site_int(site *s, const char *keys) {
  dims one = site_ints(s, keys);
  if (one.n != 1) graph_fail(s->g, "%.*s should be one integer", (int)strcspn(keys, "|"), keys);
  return one.at[0];
}

int64_t site_int_or(site *s, const char *keys, int64_t otherwise) {
  return site_attr(s, keys) ? site_int(s, keys) : otherwise;
}

void site_padding(site *s, const char *keys, int64_t rank, dims *low, dims *high) {
  const mlir_attr *a = site_attr(s, keys);
  int64_t ints[MOST_INTS] = {};
  int count = 0;
  if (a) collect_ints(s, a, ints, &count);
  if (a && count != 2 * rank) graph_fail(s->g, "the padding should have %d pairs", (int)rank);
  *low = *high = NO_DIMS;
  for (ptrdiff_t i = 0; i < rank; i++) dims_push(low, ints[2 * i]), dims_push(high, ints[2 * i + 1]);
}

value attr_constant(site *s, const mlir_attr *a, tensor_type type) {
  if (!a || a->kind == ATTR_GROUP) return graph_fail(s->g, "a constant's value is missing");
  if (a->kind == ATTR_DENSE) type = *a->type;
  g_autoptr(GError) error = nullptr;
  int64_t count = 0;
  g_autofree cell *cells = mlir_dense(a->text, &type, &count, &error);
  return cells ? op_constant(s->g, type, cells, count) : graph_fail(s->g, "%s", error->message);
}
