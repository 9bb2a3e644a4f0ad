#include "harness/problem/routes.h"

#include "harness/problem/step.h"
#include "support/mix.h"

enum { KEY_WORDS = 2 };

/* A mask of a parameter's shape is no data, nor is a key or a count of steps. */
static uint8_t bits_of_argument(const problem *p, const node *x) {
  bool is_data = in_forward(p, p->image[x->id]) && x->count > (is_float(p->flat, x->id) ? 1 : KEY_WORDS);
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    if (c->index == node_number(x)) return 0;
    is_data &= x->type.element != I1 || !dims_equal(&x->type.shape, shape_of(p->g, c->input));
  }
  return is_data ? LEAK : x->count > 1 ? STATE : 0;
}

/* Whether it does more than scale or shift every element alike. */
static bool is_uneven(const routes *r, const node *n) {
  for (int k = 0; k < n->in.n && (n->op == OP_MULTIPLY || n->op == OP_DIVIDE || n->op == OP_SELECT); k++)
    if (!(r->bits[n->in.at[k]] & OWNED) && !is_one_number(r->flat, n->in.at[k]) &&
        (n->op != OP_SELECT || k == 0))
      return true;
  bool keeps = (n->op == OP_BROADCAST || n->op == OP_REDUCE) && n->count == operand_of(r->flat, n, 0)->count;
  return !op_is_elementwise(n->op) && n->op != OP_RESHAPE && !keeps;
}

static void trace_value(routes *r, const node *n) {
  uint8_t bits = n->op == OP_ARGUMENT ? bits_of_argument(r->p, n) : 0, straight = LINEAR | AFFINE;
  unsigned vary = 0;
  int *owner = &r->owner[n->id];
  bool scales_own = false;
  for (int k = 0; k < n->in.n && (n->op == OP_MULTIPLY || n->op == OP_DIVIDE || n->op == OP_SELECT); k++)
    scales_own |= r->owner[n->in.at[k]] > 0;
  for (int k = 0; k < n->in.n; k++) {
    value x = n->in.at[k];
    bool is_apart = is_shared(r, x) && (n->count > 1 || scales_own);
    bits |= r->bits[x] & (is_apart ? SCALAR_LEAK : UNEVEN | STATE | LEAK | SCALAR_LEAK | LOSS_LEAK);
    if (!r->owner[x] || is_apart) continue;
    *owner = !*owner || *owner == r->owner[x] ? r->owner[x] : SEVERAL_OWNERS;
    straight &= r->bits[x];
    vary |= 1U << MIN(k, 2);
  }
  if (n->count == 1 && bits & LEAK) bits = (bits & ~LEAK) | SCALAR_LEAK;
  if (n->op == OP_COMPARE || (n->count == 1 && *owner && !(straight & LINEAR))) bits &= ~LOSS_LEAK;
  if (r->p->image[n->id] == r->p->outputs.at[0]) bits = LOSS_LEAK;
  if (*owner > 0 && straight && is_affine(r->flat, n, vary))
    bits |= (straight & (bits & STATE ? LINEAR : straight)) | (is_uneven(r, n) ? UNEVEN : 0);
  r->bits[n->id] = bits | (*owner && !is_shared(r, n->id) ? OWNED : 0);
  if (*owner > 0 && !op_is_view(n->op) && n->count > 1) r->of[*owner - 1].arithmetic += mix(n->op, 0);
}

static void find_opening(const routes *r, const claim *c, route *own) {
  values way = c->update ? narrows_before(r->flat, c->update, r->bits, OWNED, 0) : NO_VALUES;
  own->opening = c->held;
  for (int k = 0; k < way.n && way.at[k] > c->held; k++) {
    const node *n = node_at(r->flat, way.at[k]);
    if (!(r->bits[n->id] & AFFINE) || n->count != count_of(r->flat, c->held)) continue;
    own->opening = MAX(own->opening, n->id);
    own->opening_ops += !node_is_alias(r->flat, n);
  }
}

routes routes_trace(const problem *p, arena *memory) {
  routes r = {p, p->flat, arena_array(memory, uint8_t, p->flat->size),
              arena_array(memory, int, p->flat->size), arena_array(memory, route, p->claim_count)};
  for (int i = 0; i < p->claim_count; i++)
    if (p->claims[i].held) r.owner[p->claims[i].held] = i + 1;
  for (value v = 1; v < p->flat->size; v++) {
    if (r.owner[v])
      r.bits[v] = OWNED | LINEAR | AFFINE;
    else
      trace_value(&r, node_at(p->flat, v));
  }
  for (int i = 0; i < p->claim_count; i++) find_opening(&r, &p->claims[i], &r.of[i]);
  return r;
}
