#include "harness/check/optimizer.h"

#include "kernels/graph/compose.h"
#include "kernels/ops/kernel.h"
#include "support/order.h"

#include <math.h>

/* No optimizer is this deep; beyond it, the walk is inside the gradient. */
enum { DEEPEST = 200, MOST_CANDIDATES = 6 };

typedef struct {
  const graph *g;
  value bound;
  double x;
  point at;
  GHashTable *known;
} proxy;

static cell evaluate(proxy *p, value v, int depth) {
  const node *n = node_at(p->g, v);
  dtype t = n->type.element;
  if (v == p->bound) return (cell){.f = p->x};
  if (op_is_view(n->op)) return evaluate(p, n->in.at[0], depth);
  if (n->op == OP_CONSTANT) return *(const cell *)n->attr;
  if (n->op == OP_ARGUMENT && n->count != 1) return (cell){0};
  if (n->op == OP_ARGUMENT)
    return p->at && p->at[node_number(n)] ? *p->at[node_number(n)]
                                          : cell_from_real(t, dtype_is_float(t) ? 0.125 : 3);
  if (!op_is_elementwise(n->op) || depth > DEEPEST) return cell_from_real(t, 1);
  const cell *known = g_hash_table_lookup(p->known, n);
  if (known) return *known;
  cell in[3] = {{0}}, out;
  for (int k = 0; k < n->in.n; k++) in[k] = evaluate(p, n->in.at[k], depth + 1);
  dtype from = element_of(p->g, n->in.at[0]);
  lane_kernel_for(n->op, from)(&(lanes){1, in, in + 1, in + 2, &out, from, t, n->attr});
  g_hash_table_insert(p->known, (node *)n, g_memdup2(&out, sizeof out));
  return out;
}

double optimizer_response(const graph *g, value update, value bound, double x, point at) {
  g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  return evaluate(&(proxy){g, bound, x, at, known}, update, 0).f;
}

static bool is_spread_scalar(const graph *g, value v) {
  const node *n = behind_views(g, v);
  return n->count == 1 || node_is_splat(n);
}

static bool is_scalar_multiple(const graph *g, const node *n, int k) {
  return n->op == OP_NEGATE || node_is_alias(g, n) ||
         ((n->op == OP_MULTIPLY || (n->op == OP_DIVIDE && k == 0)) && is_spread_scalar(g, n->in.at[1 - k]));
}

/* Follows the terms of sums, through scaling, clipping and selection, adding up the argument's coefficient.
 */
static double coefficient(const graph *g, value v, value argument, int *budget) {
  const node *n = node_at(g, v);
  if (v == argument) return 1;
  if (v < argument || --*budget < 0) return 0;
  double total = 0;
  for (int k = n->op == OP_SELECT; k < n->in.n; k++) {
    bool either = n->op == OP_SELECT || n->op == OP_MAXIMUM || n->op == OP_MINIMUM;
    if (!either && n->op != OP_ADD && n->op != OP_SUBTRACT && !is_scalar_multiple(g, n, k)) continue;
    double part = coefficient(g, n->in.at[k], argument, budget);
    if (part != 0 && (n->op == OP_MULTIPLY || n->op == OP_DIVIDE))
      part *= pow(optimizer_response(g, n->in.at[1 - k], NO_VALUE, 0, NULL), n->op == OP_DIVIDE ? -1 : 1);
    if (n->op == OP_NEGATE || (n->op == OP_SUBTRACT && k == 1)) part = -part;
    total = either ? (fabs(part) > fabs(total) ? part : total) : total + part;
  }
  return total;
}

static void collect_arguments(const graph *g, value v, int depth, GArray *found) {
  const node *n = node_at(g, v);
  if (n->op == OP_ARGUMENT) g_array_append_val(found, v);
  for (int k = 0; depth > 0 && (op_is_elementwise(n->op) || n->op == OP_RESHAPE) && k < n->in.n; k++)
    collect_arguments(g, n->in.at[k], depth - 1, found);
}

/* The argument of the result's shape whose coefficient in it is nearest to 1, if that is nearer than
 * `closest`. */
static value kept_argument(const graph *g, value result, double closest) {
  g_autoptr(GArray) near = g_array_new(FALSE, FALSE, sizeof(value));
  if (is_float(g, result)) collect_arguments(g, result, 7, near);
  value best = NO_VALUE;

  for (guint i = 0; i < near->len; i++) {
    value x = g_array_index(near, value, i);
    if (!is_float(g, x) || !dims_equal(shape_of(g, x), shape_of(g, result))) continue;
    double off = fabs(coefficient(g, result, x, &(int){DEEPEST}) - 1);
    if (off < closest) best = x, closest = off;
  }
  return best;
}

value optimizer_updated_argument(const graph *g, value result) { return kept_argument(g, result, 0.5); }
bool optimizer_accumulates(const graph *g, value result) { return kept_argument(g, result, 1) != NO_VALUE; }

typedef struct {
  const graph *g;
  value parameter;
  const optimizer_context *context;
  GHashTable *side;
} walker;

static bool is_arithmetic(const graph *g, const node *n) {
  return op_is_elementwise(n->op) || node_is_alias(g, n);
}

/* Whether `v` is made of scalars, the parameter and optimizer state alone. */
static bool is_side_input(walker *w, value v, int depth) {
  const node *n = node_at(w->g, v);
  if (v == w->parameter || w->context->state[v]) return true;
  /* Beside a scalar parameter, its gradient is a scalar too. */
  if (is_spread_scalar(w->g, v) &&
      (count_of(w->g, w->parameter) > 1 || !w->context->learned[v] || !is_float(w->g, v)))
    return true;
  if (!is_arithmetic(w->g, n) || depth > DEEPEST) return false;
  void *known = NULL;
  if (g_hash_table_lookup_extended(w->side, n, NULL, &known)) return known != NULL;
  bool side = true;
  for (int k = 0; side && k < n->in.n; k++) side = is_side_input(w, n->in.at[k], depth + 1);
  g_hash_table_insert(w->side, (node *)n, side ? w : NULL);
  return side;
}

/* The values that every way from the data to the update passes, latest first. Ways are followed latest node
 * first, so such a value is one that is reached when no other way is open. */
static void find_bottlenecks(walker *w, value update, GArray *found) {
  g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(value));
  g_array_append_val(open, update);
  for (int steps = 0; open->len > 0 && steps < DEEPEST; steps++) {
    const node *n = node_at(w->g, g_array_index(open, value, open->len - 1));
    g_array_set_size(open, open->len - 1);
    if (open->len == 0 && n->count == count_of(w->g, w->parameter) && is_float(w->g, n->id))
      g_array_append_val(found, n->id);
    if (!is_arithmetic(w->g, n)) break;
    for (int k = 0; k < n->in.n; k++)
      if (!is_side_input(w, n->in.at[k], 0) &&
          !g_array_binary_search(open, &n->in.at[k], compare_ints, NULL)) {
        g_array_append_val(open, n->in.at[k]);
        g_array_sort(open, compare_ints);
      }
  }
}

static bool is_multiple_of(walker *w, value later, value earlier) {
  const node *n = node_at(w->g, later);
  int k = values_find(n->in, earlier);
  /* Between scalars, every product would count. */
  bool constant_factor = n->in.n == 1 || n->count > 1 || !w->context->learned[n->in.at[!k]];
  return k >= 0 && is_scalar_multiple(w->g, n, k) && constant_factor;
}

values optimizer_candidates(graph *g, value update, value parameter, const optimizer_context *context) {
  g_autoptr(GHashTable) side = g_hash_table_new(NULL, NULL);
  g_autoptr(GArray) way = g_array_new(FALSE, FALSE, sizeof(value)),
                    kept = g_array_new(FALSE, FALSE, sizeof(value));
  const node *last = behind_aliases(g, update);
  walker w = {g, parameter, context, side};
  find_bottlenecks(&w, last->id, way);
  /* Of values that are multiples of one another, the latest stands for all. What holds state is no multiple.
   */
  for (guint i = 1, previous = 0; i < way->len; i++) {
    value v = g_array_index(way, value, i);
    if (context->stateful[v] && (i + 1 < way->len || kept->len > 0)) continue;
    if (!(previous && previous == i - 1 && is_multiple_of(&w, g_array_index(way, value, previous), v)) &&
        (kept->len < MOST_CANDIDATES || last->count == 1))
      g_array_prepend_val(kept, v);
    previous = i;
  }
  /* With no way to the data, the gradient is what is added to the parameter, or nothing is. */
  if (kept->len == 0 && (last->op == OP_ADD || last->op == OP_SUBTRACT))
    g_array_append_val(
        kept, last->in.at[last->op == OP_SUBTRACT || behind_aliases(g, last->in.at[0])->id == parameter]);
  return values_from_array(g, kept);
}

value optimizer_unscaled(const graph *g, value candidate) {
  const node *n = node_at(g, candidate);
  for (int k = 0; k < n->in.n && k < 2; k++)
    if (is_scalar_multiple(g, n, k) && !is_spread_scalar(g, n->in.at[k]))
      return optimizer_unscaled(g, n->in.at[k]);
  return candidate;
}
