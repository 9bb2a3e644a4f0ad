#include "harness/bridges/layers.h"

#include "kernels/ops/pack.h"
#include "oracles/definitions/definitions.h"

static const char PATTERN[] = "b * c";

static value packed(graph *g, values parts) { return op_pack(g, plan_pack(g, PATTERN, parts), parts, F64); }
static values operands(graph *g, const stage *s) { return values_append(g, VALUES(s->x), s->w); }
static value pack_forward(graph *g, stage *s) { return packed(g, operands(g, s)); }

static value pack_backward(graph *g, const stage *s, value dy, value *dw) {
  values shares = op_unpack(g, plan_pack(g, PATTERN, operands(g, s)), dy);
  for (int k = 1; k < shares.n; k++) dw[k - 1] = shares.at[k];
  return shares.n ? shares.at[0] : NO_VALUE;
}

const layer pack_layer = {pack_forward, pack_backward, &pack_definition};

/* A stage has one result, so each part packs its cotangent among zeros, and the chain adds those up. */
static value part_backward(graph *g, const stage *s, value dy, value *dw) {
  value *parts = values_new(g, s->w.n + 2);
  for (int k = 0; k < s->w.n; k++) parts[k] = op_like(g, s->w.at[k], 0);
  parts[s->w.n] = dy;
  const pack_plan *so_far = plan_pack(g, PATTERN, (values){s->w.n + 1, parts});
  if (!so_far) return NO_VALUE;
  tensor_type rest = *type_of(g, s->x);
  rest.shape.at[1] -= so_far->offsets[so_far->count];
  parts[s->w.n + 1] = op_splat(g, rest, 0);
  return packed(g, (values){s->w.n + 2, parts});
}

void chain_unpack(chain *c, int count, const dims *stars) {
  static const layer part_layers[] = {{nullptr, part_backward, &unpacked_definitions[0]},
                                      {nullptr, part_backward, &unpacked_definitions[1]},
                                      {nullptr, part_backward, &unpacked_definitions[2]}};
  value whole = c->end;
  values parts = op_unpack(c->g, plan_unpack(c->g, PATTERN, whole, count, stars), whole);
  for (int k = 0; k < parts.n; k++) {
    if (k > 0) chain_output(c);
    c->stages[c->stage_count++] =
        (stage){&part_layers[k], whole, parts.at[k], values_take(parts, k), NO_VALUE};
    c->end = parts.at[k];
  }
}
