#include "kernels/transform/straighten.h"

#include "kernels/eval/regions.h"
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "kernels/transform/decide.h"
#include "support/budget.h"

typedef struct {
  bool known;
  cell is;
} scalar;

typedef struct {
  straightener *s;
  graph *g;
  GArray *scalars; /* by value of g: loop counters are followed here, without changing the graph */
  GHashTable *rounded;
  double ops, bytes; /* inlined so far */
} unroller;

static bool known_scalar(unroller *u, value v, cell *c) {
  for (value next = (value)u->scalars->len; next <= v; next++) {
    const node *n = node_at(u->g, next);
    scalar result = {n->count == 1 && n->in.n <= 3 && op_table(n->op)->run != nullptr, {0}};
    const cell *in[3] = {nullptr};
    for (int k = 0; result.known && k < n->in.n; k++) {
      const scalar *operand = &g_array_index(u->scalars, scalar, n->in.at[k]);
      result.known = operand->known, in[k] = &operand->is;
    }
    if (result.known) op_table(n->op)->run(u->g, n, in, &result.is);
    g_array_append_val(u->scalars, result);
  }
  *c = g_array_index(u->scalars, scalar, v).is;
  return g_array_index(u->scalars, scalar, v).known;
}

static value *inline_graph(unroller *u, const graph *source, values arguments, values also,
                           const bool *stops);

static values inline_region(unroller *u, const node *n, int which, values operands, values own) {
  const graph *body = n->regions[which].body;
  values captures =
      values_take(values_drop(operands, region_first_capture(n, which)), n->regions[which].captures);
  g_autofree value *map = inline_graph(u, body, values_append(u->g, own, captures), NO_VALUES, nullptr);
  return values_map(u->g, body->results, map);
}

/* From scalars that are known already if it can; otherwise at the point, and without one, 1. */
static int64_t trip_count(unroller *u, const node *loop, values operands) {
  g_autofree bool *controls = loop_controls(loop);
  g_autofree const cell **in = g_new0(const cell *, operands.n + 1);
  g_autofree cell *scalars = g_new(cell, operands.n + 1);
  values unknown = NO_VALUES;
  for (int i = 0; i < operands.n; i++) {
    if (controls[i] && known_scalar(u, operands.at[i], &scalars[i]))
      in[i] = &scalars[i];
    else if (controls[i])
      values_push(u->g, &unknown, operands.at[i]);
  }
  if (unknown.n) u->s->data_loop_line = MAX(loop->from.line, 1);
  if (unknown.n && !u->s->at) return 1;
  g_autoptr(GError) error = nullptr;
  g_autoptr(plan) p = unknown.n ? plan_new(u->g, unknown, &error) : nullptr;
  for (int i = 0, output = 0, ran = p && plan_run(p, u->s->at, &error); ran && i < operands.n; i++)
    if (controls[i] && !in[i]) in[i] = plan_output(p, output++);
  int64_t iterations = 0;
  if (!error) loop_count(loop, in, &iterations, &error);
  return error ? graph_fail(u->g, "%s", error->message) : iterations;
}

static values unroll(unroller *u, const node *loop, values operands) {
  values carried = values_take(operands, region_first_capture(loop, 0));
  for (int64_t count = trip_count(u, loop, operands), done = 0; done < count && !u->g->error; done++) {
    double ops = u->ops++, bytes = u->bytes, left = (double)(count - done - 1);
    carried = inline_region(u, loop, 1, operands, carried);
    /* The first iteration shows what the rest will take. */
    g_autoptr(GError) error = nullptr;
    if (u->ops + (done ? 0 : left * (u->ops - ops)) > MAX_OPS)
      graph_fail(u->g, "with the loop on line %d unrolled, there are more than %d ops", loop->from.line,
                 MAX_OPS);
    else if (!done && !budget_allows(left * (u->bytes - bytes), "unrolled, a loop", &error))
      graph_fail(u->g, "%s", error->message);
  }
  return carried;
}

static values select_branch(unroller *u, const node *n, values operands) {
  int last = n->region_count - 1;
  cell index;
  if (known_scalar(u, operands.at[0], &index))
    return inline_region(u, n, index.i >= 0 && index.i < last ? (int)index.i : last, operands, NO_VALUES);
  values chosen = inline_region(u, n, last, operands, NO_VALUES);
  for (int b = last - 1; b >= 0; b--) {
    values branch = inline_region(u, n, b, operands, NO_VALUES);
    value *merged = values_new(u->g, chosen.n);
    u->g->cursor = n->from;
    value taken = op_compare_to(u->g, EQ, operands.at[0], b);
    for (int i = 0; i < chosen.n; i++) merged[i] = op_select(u->g, taken, branch.at[i], chosen.at[i]);
    chosen.at = merged;
  }
  return chosen;
}

typedef struct {
  unroller *u;
  const bool *stops;
  values *tuples; /* by value of the source */
} inlining;

static value inline_node(graph *g, const node *n, values operands, void *context) {
  const inlining *in = context;
  value v = NO_VALUE;
  if (n->op == OP_WHILE || n->op == OP_CASE)
    in->tuples[n->id] = (n->op == OP_WHILE ? unroll : select_branch)(in->u, n, operands);
  else if (n->op == OP_PROJECT && in->tuples[n->in.at[0]].at)
    v = in->tuples[n->in.at[0]].at[node_number(n)];
  else
    v = in->u->s->as_written ? graph_copy_node(g, n, operands)
                             : copy_as_decided(g, n, operands, in->u->rounded);
  if (in->u->s->passes_straight && (op_rounds(n->op) || n->op == OP_SIGN) && is_float(g, v))
    v = straight_through(g, v, operands.at[0]);
  in->u->ops++;
  in->u->bytes += (double)n->attr_size;
  return in->stops && in->stops[n->id] ? op_unary(g, OP_STOP_GRADIENT, v) : v;
}

static value *inline_graph(unroller *u, const graph *source, values arguments, values also,
                           const bool *stops) {
  value *map = graph_bind(source, arguments);
  for (value v = 1; stops && v < source->size; v++)
    if (stops[v] && map[v]) map[v] = op_unary(u->g, OP_STOP_GRADIENT, map[v]);
  g_autofree values *tuples = g_new0(values, source->size);
  values roots = values_append(u->g, source->results, also);
  graph_transform(u->g, source, roots, map, inline_node, &(inlining){u, stops, tuples});
  return map;
}

value *straighten(straightener *s, const graph *source, values arguments, values also) {
  g_autoptr(GArray) scalars = g_array_new(FALSE, FALSE, sizeof(scalar));
  g_autoptr(GHashTable) rounded = g_hash_table_new(nullptr, nullptr);
  return inline_graph(&(unroller){s, s->into, scalars, rounded}, source, arguments, also, s->stops);
}
