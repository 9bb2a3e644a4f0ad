#include "kernels/ops/pack.h"

static const pack_plan *or_fail(graph *g, const pack_plan *p, const GError *error) {
  if (!p) graph_fail(g, "%s", error->message);
  return g->error ? nullptr : p;
}

const pack_plan *plan_pack(graph *g, const char *pattern, values parts) {
  g_autoptr(GError) error = nullptr;
  g_autofree dims *shapes = g_new(dims, parts.n);
  for (int i = 0; i < parts.n; i++) shapes[i] = *shape_of(g, parts.at[i]);
  pack_pattern parsed;
  const pack_plan *p = pack_pattern_parse(pattern, &parsed, &error)
                           ? pack_plan_for_parts(g->memory, parsed, parts.n, shapes, &error)
                           : nullptr;
  return or_fail(g, p, error);
}

const pack_plan *plan_unpack(graph *g, const char *pattern, value packed, int count, const dims *stars) {
  g_autoptr(GError) error = nullptr;
  pack_pattern parsed;
  const pack_plan *p =
      pack_pattern_parse(pattern, &parsed, &error)
          ? pack_plan_for_packed(g->memory, parsed, shape_of(g, packed), count, stars, &error)
          : nullptr;
  return or_fail(g, p, error);
}

static bool as_planned(graph *g, value x, tensor_type planned) {
  return type_equal(type_of(g, x), &planned) || graph_fail(g, "%s is given where the plan has %s",
                                                           type_text(type_of(g, x)).s, type_text(&planned).s);
}

value op_pack(graph *g, const pack_plan *p, values parts, dtype element) {
  if (g->error) return NO_VALUE;
  if (parts.n != p->count)
    return graph_fail(g, "%d parts are given where the plan has %d", parts.n, p->count);
  if (parts.n == 0) return op_splat(g, (tensor_type){element, pack_packed_shape(p)}, 0);
  value *segments = values_new(g, parts.n);
  for (int i = 0; i < parts.n; i++)
    if (as_planned(g, parts.at[i], (tensor_type){element, pack_part_shape(p, i)}))
      segments[i] = op_reshape(g, parts.at[i], pack_segment_shape(p, i));
  return op_concatenate(g, (values){parts.n, segments}, p->leading.n);
}

values op_unpack(graph *g, const pack_plan *p, value packed) {
  if (g->error || !as_planned(g, packed, (tensor_type){element_of(g, packed), pack_packed_shape(p)}))
    return NO_VALUES;
  value *parts = values_new(g, p->count);
  for (int i = 0; i < p->count; i++)
    parts[i] = op_reshape(g, op_slice_axis(g, packed, (int)p->leading.n, p->offsets[i], p->offsets[i + 1]),
                          pack_part_shape(p, i));
  return (values){p->count, parts};
}
