/* What follows a step's gradients may be anything that descends. But data may reach it only through them, and
 * it may not begin, for some parameters alone, with what could be a last line of the backward. */
#include "harness/verdict/step.h"

#include "harness/problem/routes.h"
#include "kernels/ops/build.h"
#include "kernels/transform/simplify.h"

#include <math.h>

enum { LEAST_TRIALS = 4, MOST_TRIALS = 64 };

typedef struct {
  int moves;      /* in how many trials the update does */
  double cosines; /* their sum over those */
  bool has_descended;
  double slope; /* of the route's opening, in the last trial */
} response;

typedef struct {
  evidence *e;
  const problem *p;
  graph *flat;
  routes r;
  response *to; /* by claim */
} optimizer;

static bool is_tried(const optimizer *o, const claim *c) {
  return c->held && c->update && count_of(o->p->g, c->input) > 0;
}

static bool descends(const response *r) { return r->cosines > ALIGNED * r->moves; }

/* Gives a verdict on the ops from a gradient to `last`; if a `taint` is given, only on those that bring it
 * in. */
static void doubt(const optimizer *o, const claim *c, value last, uint8_t taint, verdict v, reason why) {
  if (o->e->doubted_claim) return;
  g_autofree bool *before = graph_cone(o->flat, VALUES(last)),
                  *after = graph_dependents(o->flat, VALUES(c->held));
  for (value x = 1; x <= last; x++) {
    const node *n = node_at(o->flat, x);
    bool brings = !taint || o->r.bits[x] & taint;
    for (int k = 0; k < n->in.n; k++) brings &= !(after[n->in.at[k]] && o->r.bits[n->in.at[k]] & taint);
    if (before[x] && after[x] && x != c->held && brings) values_push(o->flat, &o->e->doubted, x);
  }
  o->e->doubted_claim = c;
  case_conclude(o->e->result, v,
                &(reason){REASON_AFTER_GRADIENT, c->name, .numbers = {node_at(o->flat, c->held)->from.line},
                          .because = &why});
}

/* The flat graph on a gradient of `size` times noise. Each tensor of state is one positive number or zero,
 * which is where the state of any optimizer is valid. What the gradients share is as in `other`, if that is
 * given. */
static value *run_on(const optimizer *o, graph *g, value size, value level, value count, const value *other) {
  const problem *p = o->p;
  value *map = g_new0(value, o->flat->size);
  values roots = NO_VALUES;
  for (value v = 1; v < o->flat->size; v++) {
    const node *n = node_at(o->flat, v);
    bool is_real = is_float(o->flat, v);
    if (n->op == OP_ARGUMENT && is_real && (n->count == 1 || in_forward(p, p->image[v])))
      map[v] = n->count == 1 ? graph_arguments(g).at[node_number(n)] : op_noise(g, n->type, ~(uint32_t)v);
    else if (n->op == OP_ARGUMENT)
      map[v] =
          op_broadcast(g, op_convert(g, is_real ? level : count, n->type.element), n->type.shape, NO_DIMS);
    else if (other && is_shared(&o->r, v))
      map[v] = other[v];
    else if (p->image[v] == p->outputs.at[0] ||
             (n->count == 1 && is_real && n->in.n && o->r.bits[n->in.at[0]] & LEAK))
      map[v] = op_splat(g, n->type, 1);
  }
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    if (!is_tried(o, c)) continue;
    const tensor_type *type = type_of(o->flat, c->held);
    value scale =
        op_broadcast(g, op_convert(g, op_scale(g, size, c->multiple), type->element), type->shape, NO_DIMS);
    value noise =
        op_noise(g, (tensor_type){type->element, DIMS(count_of(p->g, c->input))}, (uint32_t)c->held);
    dims rows = DIMS(count_of(o->flat, c->held) / MAX(count_of(g, noise), 1), count_of(g, noise));
    map[c->held] = op_mul(g, scale, op_reshape(g, op_broadcast(g, noise, rows, DIMS(1)), type->shape));
    values_push(g, &roots, c->update);
    values_push(g, &roots, o->r.of[c - p->claims].opening);
  }
  graph_substitute(g, o->flat, roots, map);
  return map;
}

/* For each claim: how far the update moves along the gradient when that changes sign, as a cosine; and the
 * slope of its opening. */
static values measure(const optimizer *o, graph *g, bool is_negated) {
  graph_arguments_like(g, o->p->g, graph_arguments(o->p->g));
  value size = graph_argument(g, (tensor_type){F64}), level = graph_argument(g, (tensor_type){F64});
  value count = graph_argument(g, (tensor_type){I64});
  g_autofree value *up = run_on(o, g, size, level, count, nullptr),
                   *down = run_on(o, g, op_neg(g, size), level, count, up);
  values figures = NO_VALUES;
  for (const claim *c = o->p->claims; c < o->p->claims + o->p->claim_count; c++) {
    if (!is_tried(o, c)) continue;
    value noise = op_noise(g, (tensor_type){F64, DIMS(count_of(o->p->g, c->input))}, (uint32_t)c->held);
    value squares = op_reduce_all(g, OP_ADD, op_square(g, noise)),
          ends[] = {c->update, o->r.of[c - o->p->claims].opening};
    for (int k = 0; k < 2; k++) {
      value change = op_flatten(g, op_convert(g, op_sub(g, up[ends[k]], down[ends[k]]), F64));
      change = op_slice_axis(g, change, 0, 0, count_of(g, noise));
      value along = op_reduce_all(g, OP_ADD, op_mul(g, change, noise));
      value length = op_unary(g, OP_SQRT, op_mul(g, squares, op_reduce_all(g, OP_ADD, op_square(g, change))));
      values_push(g, &figures, op_div(g, along, k ? squares : op_scale(g, length, is_negated ? 1 : -1)));
    }
  }
  return figures;
}

/* A parameter's likes have the same kind of optimizer: plain descent, a linear one with state, or any other.
 */
static int kind_of(const optimizer *o, int i) {
  return o->r.bits[o->p->claims[i].update] & (LINEAR | AFFINE);
}

static void compare_with_likes(const optimizer *o) {
  const problem *p = o->p;
  int odd = -1, usual = -1, fewest = G_MAXINT, most = 0;
  for (int i = 0; i < p->claim_count; i++) {
    int alike = 0, other = -1;
    for (int k = 0; k < p->claim_count && isnormal(o->to[i].slope); k++) {
      if (!isnormal(o->to[k].slope) || kind_of(o, k) != kind_of(o, i)) continue;
      if (fabs(o->to[k].slope / o->to[i].slope - 1) < CLEAR * F32_FLOOR)
        alike++;
      else if (other < 0 || o->r.of[k].opening_ops < o->r.of[other].opening_ops)
        other = k;
    }
    most = MAX(most, alike);
    if (other < 0 || alike > fewest ||
        (alike == fewest && o->r.of[i].opening_ops <= o->r.of[odd].opening_ops))
      continue;
    fewest = alike;
    odd = i;
    usual = other;
  }
  if (odd < 0) return;
  const route *r = &o->r.of[odd];
  /* Groups of parameters get rates of their own. One that alone gets one more factor has a faulty line. */
  bool is_alone = most == p->claim_count - 1 && most > 1 && r->opening_ops > o->r.of[usual].opening_ops;
  doubt(o, &p->claims[odd], r->opening, 0, is_alone ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
        (reason){REASON_OTHER_RATE, nullptr, p->claims[usual].name, {o->to[odd].slope / o->to[usual].slope}});
}

/* A step may move only at some counts: after a warm-up, or at every fourth. */
static GArray *counts_to_try(const optimizer *o) {
  GArray *counts = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(cell)),
                                       (cell[]){{.i = 1}, {.i = 0}, {.i = 2}, {.i = 3}}, LEAST_TRIALS);
  for (value v = o->flat->size - 1; v > NO_VALUE && counts->len < MOST_TRIALS; v--) {
    cell c = {};
    if (is_float(o->flat, v) || node_at(o->flat, v)->op != OP_CONSTANT || !constant_cell(o->flat, v, &c) ||
        c.i < LEAST_TRIALS)
      continue;
    g_array_append_vals(counts, (cell[]){{.i = c.i - 1}, c}, 2);
  }
  return counts;
}

/* Returns whether some update has yet to show that it descends. */
static bool add_trial(const optimizer *o, const plan *figures) {
  bool is_open = false, ascends = false;
  for (int i = 0, output = 0; i < o->p->claim_count; i++) {
    response *r = &o->to[i];
    if (!is_tried(o, &o->p->claims[i])) continue;
    double cosine = plan_output(figures, output)->f;
    r->slope = o->p->claims[i].is_named ? NAN : plan_output(figures, output + 1)->f;
    output += 2;
    r->moves += isfinite(cosine);
    r->cosines += isfinite(cosine) ? cosine : 0;
    r->has_descended |= cosine > 0;
    is_open |= !descends(r);
    ascends |= r->cosines < 0;
  }
  if (!o->p->options.per_layer_scale && !ascends) compare_with_likes(o);
  return is_open;
}

static void try_states(const optimizer *o, bool is_negated) {
  g_autoptr(graph) g = graph_new_simplifying();
  g_autoptr(plan) figures = plan_new(g, measure(o, g, is_negated), &o->e->error);
  g_autoptr(GArray) counts = counts_to_try(o);
  int own = argument_count(o->p);
  g_autofree const cell **at = g_new(const cell *, own + 3);
  for (int i = 0; i < own; i++) at[i] = o->e->points->at[i];
  guint least = o->p->effort.single_point ? 1 : LEAST_TRIALS;
  for (guint n = 0; figures && n < counts->len; n++) {
    at[own] = &(cell){.f = n % 2 ? WEAK_GRADIENT : STRONG_GRADIENT};
    at[own + 1] = &(cell){.f = n % 2 ? 0 : STATE_LEVEL};
    at[own + 2] = &g_array_index(counts, cell, n);
    if (!plan_run(figures, at, &o->e->error) || (!add_trial(o, figures) && n + 1 >= least)) return;
  }
}

static void note_other_arithmetic(const optimizer *o) {
  int rarest = 0, fewest = G_MAXINT;
  for (int i = 0; i < o->p->claim_count; i++) {
    int alike = 0;
    for (int k = 0; k < o->p->claim_count; k++) alike += o->r.of[k].arithmetic == o->r.of[i].arithmetic;
    if (alike < fewest) rarest = i;
    fewest = MIN(fewest, alike);
  }
  case_note(o->e->result, "each update descends; beyond that, the optimizer is not checked");
  if (fewest < o->p->claim_count)
    case_note(o->e->result, "after line %d, the gradient of %s meets arithmetic that %d of the others do not",
              node_at(o->flat, o->p->claims[rarest].held)->from.line, o->p->claims[rarest].name,
              o->p->claim_count - fewest);
}

void judge_optimizer(evidence *e, bool is_negated) {
  const problem *p = e->p;
  g_autoptr(arena) memory = arena_new();
  optimizer o = {e, p, p->flat, routes_trace(p, memory), arena_array(memory, response, p->claim_count)};
  /* The gradients that the user has left out may share a norm with these. */
  uint8_t leaks = LEAK | LOSS_LEAK | (p->options.wrt || p->options.skip ? 0 : SCALAR_LEAK);
  for (int i = 0; i < p->claim_count; i++) {
    const claim *c = &p->claims[i];
    uint8_t leak = o.r.bits[c->update] & leaks;
    if (leak && c->held && !c->is_named)
      doubt(&o, c, c->update, leak, VERDICT_INCONCLUSIVE, (reason){REASON_DATA_LEAKS});
    if (o.r.bits[o.r.of[i].opening] & UNEVEN && !c->is_named)
      doubt(&o, c, o.r.of[i].opening, UNEVEN, VERDICT_INCONCLUSIVE, (reason){REASON_UNEVEN});
  }
  if (!e->doubted_claim) try_states(&o, is_negated);
  for (int i = 0; i < p->claim_count && !e->error; i++) {
    const claim *c = &p->claims[i];
    const response *r = &o.to[i];
    if (!is_tried(&o, c) || descends(r)) continue;
    bool ascends = r->cosines < -ALIGNED * r->moves && !r->has_descended;
    doubt(&o, c, c->update, 0, ascends ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
          (reason){ascends    ? REASON_ASCENDS
                   : r->moves ? REASON_STRAYS
                              : REASON_STALLS});
  }
  if (!e->doubted_claim && !e->error) note_other_arithmetic(&o);
}
