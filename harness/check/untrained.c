#include "harness/check/untrained.h"

typedef struct {
  const graph *g;
  const bool *changed, *from_data; /* by argument; by value */
} uses;

/* Data is multiplied by parameters and constants alone, or row by row with something of its own batch. Of two
 * arguments that are multiplied, the weight is the second. */
static bool is_weight(const uses *u, const node *n, int k) {
  const node *other = behind_views(u->g, n->in.at[1 - k]);
  bool row_by_row = n->op == OP_DOT && (((const dot_attr *)n->attr)->batch[0].n > 0 || n->count == 1);
  return u->from_data[other->id] && !row_by_row && (k == 1 || other->op != OP_ARGUMENT);
}

static bool is_vector(const node *x) { return x->count > 1 && dims_has(&x->type.shape, x->count); }

/* A gain looks like a weight for each example, except that its offset stands beside it. */
static bool has_changed_twin(const uses *u, const node *x) {
  values arguments = graph_arguments(u->g);
  for (int i = MAX(node_number(x) - 1, 0); i <= MIN(node_number(x) + 1, arguments.n - 1); i++)
    if (u->changed[i] && type_equal(type_of(u->g, arguments.at[i]), &x->type)) return true;
  return false;
}

static bool is_used_as_parameter(const uses *u, const node *n, int k, const node *x) {
  bool spread = n->count > x->count;
  switch (n->op) {
  case OP_DOT:
  case OP_CONVOLUTION: return is_weight(u, n, k);
  case OP_GATHER: return k == 0 && x->type.shape.n == 2 && u->from_data[n->in.at[1]];
  case OP_ADD: return is_vector(x) && (spread || behind_views(u->g, n->in.at[1 - k])->op == OP_DOT);
  case OP_MULTIPLY: return is_vector(x) && spread && has_changed_twin(u, x);
  default: return false;
  }
}

bool *find_untrained(const graph *g, const bool *in_loss, int size, const bool *changed) {
  values arguments = graph_arguments(g);
  g_autofree value *data = g_new(value, arguments.n + 1);
  int count = 0;
  for (int i = 0; i < arguments.n; i++)
    if (!changed[i]) data[count++] = arguments.at[i];
  g_autofree bool *from_data = graph_dependents(g, (values){count, data});
  uses u = {g, changed, from_data};
  bool *untrained = g_new0(bool, arguments.n + 1);
  for (value v = 1; v < size; v++) {
    const node *n = node_at(g, v);
    for (int k = 0; in_loss[v] && n->in.n == 2 && k < 2; k++) {
      const node *x = behind_views(g, n->in.at[k]);
      if (x->op == OP_ARGUMENT && is_float(g, x->id) && !changed[node_number(x)])
        untrained[node_number(x)] |= is_used_as_parameter(&u, n, k, x);
    }
  }
  return untrained;
}
