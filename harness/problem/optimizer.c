#include "harness/problem/optimizer.h"

#include "kernels/graph/compose.h"
#include "kernels/ops/kernel.h"
#include "support/order.h"

#include <math.h>

/* No optimizer is this deep; beyond it, the walk is inside the gradient. */
enum { DEEPEST = 200, MOST_CANDIDATES = 6 };
/* An update takes its parameter within this many ops, and weight decay takes less than this share of it. */
enum { UPDATE_DEPTH = 7 };
static const double MOST_DECAY = 0.5;
/* Stand-ins for a scalar argument: a rate, and a count of steps. */
static const double SOME_RATE = 0.125, SOME_COUNT = 3;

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
                                          : cell_from_real(t, dtype_is_float(t) ? SOME_RATE : SOME_COUNT);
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

/* Follows the terms of sums, through scaling, clipping and selection, to add up the argument's coefficient.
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

typedef struct {
  value argument;
  double off; /* how far its coefficient is from 1 */
} kept;

/* Looks behind `v` for an argument of the result's shape that the result keeps better than it does `best`. */
static kept find_kept(const graph *g, value result, value v, int depth, kept best) {
  const node *n = node_at(g, v);
  if (n->op == OP_ARGUMENT && is_float(g, v) && is_float(g, result) &&
      dims_equal(&n->type.shape, shape_of(g, result))) {
    double off = fabs(coefficient(g, result, v, &(int){DEEPEST}) - 1);
    if (off < best.off) return (kept){v, off};
  }
  for (int k = 0; depth > 0 && (op_is_elementwise(n->op) || n->op == OP_RESHAPE) && k < n->in.n; k++)
    best = find_kept(g, result, n->in.at[k], depth - 1, best);
  return best;
}

static value kept_argument(const graph *g, value result, double closest) {
  return find_kept(g, result, result, UPDATE_DEPTH, (kept){NO_VALUE, closest}).argument;
}

value optimizer_updated_argument(const graph *g, value result) {
  return kept_argument(g, result, MOST_DECAY);
}
bool optimizer_accumulates(const graph *g, value result) { return kept_argument(g, result, 1) != NO_VALUE; }

typedef struct {
  graph *g;
  value parameter;
  const dataflow *flow;
  GHashTable *side;
} way_back;

static bool is_arithmetic(const graph *g, const node *n) {
  return op_is_elementwise(n->op) || node_is_alias(g, n);
}

/* Whether `v` is made of scalars, the parameter and optimizer state alone. */
static bool is_side_input(way_back *w, value v, int depth) {
  const node *n = node_at(w->g, v);
  if (v == w->parameter || w->flow->state[v]) return true;
  /* Beside a scalar parameter, its gradient is a scalar too. */
  if (is_spread_scalar(w->g, v) &&
      (count_of(w->g, w->parameter) > 1 || !w->flow->learned[v] || !is_float(w->g, v)))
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
static values find_bottlenecks(way_back *w, value update) {
  values found = NO_VALUES;
  g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(value));
  g_array_append_val(open, update);
  for (int steps = 0; open->len > 0 && steps < DEEPEST; steps++) {
    const node *n = node_at(w->g, g_array_index(open, value, open->len - 1));
    g_array_set_size(open, open->len - 1);
    if (open->len == 0 && n->count == count_of(w->g, w->parameter) && is_float(w->g, n->id))
      values_push(w->g, &found, n->id);
    if (!is_arithmetic(w->g, n)) break;
    for (int k = 0; k < n->in.n; k++)
      if (!is_side_input(w, n->in.at[k], 0) &&
          !g_array_binary_search(open, &n->in.at[k], compare_ints, NULL)) {
        g_array_append_val(open, n->in.at[k]);
        g_array_sort(open, compare_ints);
      }
  }
  return found;
}

static bool is_multiple_of(way_back *w, value later, value earlier) {
  const node *n = node_at(w->g, later);
  int k = values_find(n->in, earlier);
  /* Between scalars, every product would count. */
  bool constant_factor = n->in.n == 1 || n->count > 1 || !w->flow->learned[n->in.at[!k]];
  return k >= 0 && is_scalar_multiple(w->g, n, k) && constant_factor;
}

values optimizer_candidates(graph *g, value update, value parameter, const dataflow *flow) {
  g_autoptr(GHashTable) side = g_hash_table_new(NULL, NULL);
  const node *last = behind_aliases(g, update);
  way_back w = {g, parameter, flow, side};
  values way = find_bottlenecks(&w, last->id), found = NO_VALUES;
  /* Of values that are multiples of one another, the latest stands for all. State is no multiple. */
  for (int i = 1, previous = 0; i < way.n; i++) {
    value v = way.at[i];
    if (flow->stateful[v] && (i + 1 < way.n || found.n > 0)) continue;
    if (!(previous && previous == i - 1 && is_multiple_of(&w, way.at[previous], v)) &&
        (found.n < MOST_CANDIDATES || last->count == 1))
      found = values_append(g, VALUES(v), found);
    previous = i;
  }
  if (found.n || (last->op != OP_ADD && last->op != OP_SUBTRACT)) return found;
  /* With no way to the data, the gradient is what is added to the parameter. */
  return (values){
      1, &last->in.at[last->op == OP_SUBTRACT || behind_aliases(g, last->in.at[0])->id == parameter]};
}

value optimizer_unscaled(const graph *g, value candidate) {
  const node *n = node_at(g, candidate);
  for (int k = 0; k < n->in.n && k < 2; k++)
    if (is_scalar_multiple(g, n, k) && !is_spread_scalar(g, n->in.at[k]))
      return optimizer_unscaled(g, n->in.at[k]);
  return candidate;
}
