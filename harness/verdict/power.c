#include "harness/verdict/power.h"

#include "harness/verdict/thresholds.h"
#include "kernels/ops/build.h"
#include "support/mix.h"

#include <math.h>

typedef struct {
  double least;
  int cancels; /* at how many more points than not */
} entry;

struct power {
  const problem *p;
  GHashTable *by_line; /* the iterations of a loop count together */
  entry **entries;     /* by value: into that table, or null */
  int *meeting;        /* by value: how many shares its cotangent has */
};

power *power_new(void) {
  return g_memdup2(&(power){.by_line = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free)},
                   sizeof(power));
}

void power_free(power *w) {
  if (!w) return;
  g_hash_table_destroy(w->by_line);
  g_free(w);
}

static entry *entry_for(const power *w, const node *n) {
  void *key = GSIZE_TO_POINTER(mix((uint64_t)n->from.line, (uint64_t)n->from.call_line));
  entry *e = g_hash_table_lookup(w->by_line, key);
  if (!e) g_hash_table_insert(w->by_line, key, e = g_memdup2(&(entry){INFINITY}, sizeof(entry)));
  return e;
}

static value share_of(const problem *p, const node *n, int k) {
  return p->trace.shares[n->id] ? p->trace.shares[n->id][k] : NO_VALUE;
}

/* A view or a negation has the mean size of its operand, which may be far smaller. */
static value mean_size(graph *g, value share) {
  const node *n = node_at(g, share);
  while (n->op == OP_NEGATE || node_is_alias(g, n) || (op_is_view(n->op) && n->op != OP_SLICE))
    n = operand_of(g, n, 0);
  return op_scale(g, op_reduce_all(g, OP_ADD, op_unary(g, OP_ABS, n->id)), 1 / (double)n->count);
}

values power_watch(power *w, const problem *p) {
  graph *g = p->g;
  *w = (power){p, w->by_line, arena_array(g->memory, entry *, p->known),
               arena_array(g->memory, int, p->known)};
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(g, v);
    for (int k = 0; k < n->in.n; k++) {
      if (!share_of(p, n, k)) continue;
      w->meeting[n->in.at[k]]++;
      if (n->viewed == v) w->entries[v] = entry_for(w, n);
    }
  }
  values watched = NO_VALUES;
  for (value v = 1; v < p->known; v++)
    for (int k = 0; k < node_at(g, v)->in.n; k++) {
      value share = share_of(p, node_at(g, v), k);
      if (share && w->meeting[node_at(g, v)->in.at[k]] > 1) values_push(g, &watched, mean_size(g, share));
    }
  return watched;
}

static double diluted(double error, double share, double largest) {
  if (share == 0 || isinf(error)) return INFINITY;
  return share > CANCELLED_SHARE * largest ? fmin(error * largest / share, POWER_CANCELS) : POWER_CANCELS;
}

void power_add(power *w, point watched, const double *precisions) {
  const problem *p = w->p;
  g_autofree double *largest = g_new0(double, p->known), *shown = g_new(double, p->known);
  point next = watched;
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    shown[v] = INFINITY;
    for (int k = 0; k < n->in.n; k++)
      if (share_of(p, n, k) && w->meeting[n->in.at[k]] > 1)
        largest[n->in.at[k]] = fmax(largest[n->in.at[k]], (*next++)->f);
  }
  for (int i = 0; i < p->claim_count; i++) shown[p->claims[i].input] = precisions[i];
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    for (int k = 0; k < n->in.n; k++) {
      value x = n->in.at[k];
      if (share_of(p, n, k))
        shown[v] =
            fmin(shown[v], w->meeting[x] > 1 ? diluted(shown[x], (*watched++)->f, largest[x]) : shown[x]);
    }
    entry *e = w->entries[v];
    if (!e || isinf(shown[v])) continue;
    e->least = fmin(e->least, shown[v]);
    e->cancels += shown[v] == POWER_CANCELS ? 1 : -1;
  }
}

double power_of(const power *w, value v) {
  const entry *e = w->entries[v];
  return !e ? NAN : e->least > CHECKED && e->cancels > 0 ? POWER_CANCELS : e->least;
}
