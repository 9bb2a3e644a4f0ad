/* Which result updates which argument: one that is a sum, with about all of the argument as a term. */
#include "harness/problem/step.h"

#include "kernels/transform/fold_constant.h"

#include <math.h>

/* An update takes its argument within this many ops, as x + b (y - x) takes y within the second number.
 * Weight decay takes less than this share. */
enum { UPDATE_DEPTH = 9, AVERAGE_DEPTH = 3 };
constexpr double MOST_DECAY = 0.5;
/* The weights of a mean, as f32 constants, add up to one this closely. */
constexpr double SAME_WEIGHT = 2e-7;
/* Stand-ins for a scalar argument: a rate, and a count of steps. */
constexpr double SOME_RATE = 0.125;
constexpr double SOME_COUNT = 3;

typedef struct {
  value of;
  double weight;
  int depth, sums; /* how many ops lie above it, and how many of those add */
} term;

typedef struct {
  graph *g;
  const cell **stand_ins;
  double *factors; /* by value; 0 until it is asked for */
  GArray *terms;
} sum;

/* A factor that depends on a tensor, such as a norm or a mask, counts as 1. */
static double factor_of(const sum *s, value v) {
  const node *n = behind_views(s->g, v);
  if (s->factors[n->id] == 0) {
    const cell *c = node_is_splat(n) ? n->attr
                    : n->count == 1  ? fold_constant(s->g, n->id, s->stand_ins)
                                     : nullptr;
    s->factors[n->id] = c ? c->f : 1;
  }
  return s->factors[n->id];
}

static void add_terms(const sum *s, term t) {
  const node *n = behind_aliases(s->g, t.of);
  g_array_append_vals(s->terms, &(term){n->id, t.weight, t.depth, t.sums}, 1);
  bool sums = n->op == OP_ADD || n->op == OP_SUBTRACT, scales = n->op == OP_MULTIPLY || n->op == OP_DIVIDE;
  bool picks = n->op == OP_SELECT || n->op == OP_MAXIMUM || n->op == OP_MINIMUM;
  if (t.depth == UPDATE_DEPTH || !(sums || scales || picks || n->op == OP_NEGATE)) return;
  for (int k = n->op == OP_SELECT; k < (n->op == OP_DIVIDE ? 1 : n->in.n); k++) {
    if (scales && (!is_float(s->g, n->id) || (t.sums && !is_one_number(s->g, n->in.at[!k])))) continue;
    double weight = scales ? pow(factor_of(s, n->in.at[!k]), n->op == OP_DIVIDE ? -1 : 1) : 1;
    if (n->op == OP_NEGATE || (n->op == OP_SUBTRACT && k == 1)) weight = -1;
    add_terms(s, (term){n->in.at[k], t.weight * weight, t.depth + 1, t.sums + sums});
  }
}

static bool is_like_argument(const graph *g, value v, value result) {
  return node_at(g, v)->op == OP_ARGUMENT && is_float(g, v) &&
         dims_equal(shape_of(g, v), shape_of(g, result));
}

static void read_result(const sum *s, const draft *d, int r, update *updates) {
  value result = d->results.at[r];
  g_array_set_size(s->terms, 0);
  add_terms(s, (term){result, 1});
  const term *first = &g_array_index(s->terms, term, 0), *end = first + s->terms->len, *kept = nullptr;
  for (const term *t = first; t < end; t++)
    if (is_like_argument(s->g, t->of, result) && (t->sums || t == first) &&
        fabs(t->weight - 1) < MOST_DECAY && (!kept || t->depth < kept->depth))
      kept = t;
  update *u = kept ? &updates[node_number(node_at(s->g, kept->of))] : nullptr;
  /* A step may return a parameter both as it was and updated. */
  if (!u || u->changes) return;
  *u = (update){r, kept != first};
  double own = 0;
  for (const term *t = first; t < end; t++) own += t->of == kept->of ? t->weight : 0;
  for (const term *t = first; t < end; t++)
    u->averages |= kept->sums == 1 && t->depth <= AVERAGE_DEPTH && own > MOST_DECAY &&
                   own < 1 - SAME_WEIGHT && fabs(own + t->weight - 1) < SAME_WEIGHT;
}

update *find_updates(const draft *d) {
  graph *g = d->g;
  g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(term));
  g_autofree double *factors = g_new0(double, g->size);
  sum s = {g, arena_array(g->memory, const cell *, graph_arguments(g).n), factors, terms};
  update *updates = arena_array(g->memory, update, d->inputs.n);
  for (int i = 0; i < d->inputs.n; i++) {
    dtype t = element_of(g, d->inputs.at[i]);
    cell stand_in = cell_from_real(t, dtype_is_float(t) ? SOME_RATE : SOME_COUNT);
    if (count_of(g, d->inputs.at[i]) == 1) s.stand_ins[i] = arena_copy(g->memory, &stand_in, sizeof stand_in);
    updates[i].result = -1;
  }
  for (int r = 0; r < d->results.n; r++)
    if (is_float(g, d->results.at[r])) read_result(&s, d, r, updates);
  return updates;
}
