/* A step that returns no loss still has a head: a value z, such as the logits, and a cotangent that depends
 * on the parameters through z alone. With that cotangent held, the sum of its products with z serves as a
 * loss. */
#include "harness/problem/step.h"

#include "kernels/ops/build.h"

typedef struct {
  int reads, feeds; /* how many parameters it depends on, and how many of their updates depend on it */
  value root;       /* the first value that all its dependence on them passes */
  bool is_bent;     /* it is not linear in its root, as the ops of a backward are */
  bool is_mixed;    /* a sum or a product of matrices lies between it and an update */
  value cotangent;
} place;

/* A parameter reaches its own update through the network, whereas momentum does so element by element. */
static bool count_if_parameter(const train_step *s, int i, place *at) {
  enum { DIRECTLY = 1, MIXED = 2 };
  g_autofree uint8_t *way = g_new0(uint8_t, s->g->size);
  way[s->d->results.at[s->updates[i].result]] = DIRECTLY;
  for (value v = s->g->size - 1; v > NO_VALUE; v--) {
    const node *n = node_at(s->g, v);
    bool mixes = !op_is_elementwise(n->op) && !op_is_view(n->op);
    for (int k = 0; way[v] && k < n->in.n; k++)
      if (count_of(s->g, n->in.at[k]) > 1 || count_of(s->g, s->arguments.at[i]) == 1 ||
          node_at(s->g, n->in.at[k])->op == OP_ARGUMENT)
        way[n->in.at[k]] |= mixes ? MIXED : way[v];
  }
  if (!(way[s->arguments.at[i]] & MIXED)) return false;
  g_autofree bool *after = graph_dependents(s->g, VALUES(s->arguments.at[i]));
  for (value v = 1; v < s->g->size; v++) {
    at[v].feeds += way[v] != 0;
    at[v].is_mixed |= way[v] & MIXED;
    at[v].reads += after[v];
  }
  return true;
}

static void find_root(const graph *g, const node *n, place *at) {
  place *here = &at[n->id];
  unsigned vary = 0;
  for (int k = 0; k < n->in.n; k++) {
    const place *from = &at[n->in.at[k]];
    if (!from->root) continue;
    here->root = !here->root || here->root == from->root ? from->root : n->id;
    here->is_bent |= from->is_bent;
    vary |= 1U << MIN(k, 2);
  }
  const node *root = node_at(g, here->root);
  if (root->op == OP_ARGUMENT && !op_is_view(n->op) && n->count != root->count) here->root = n->id;
  bool shifts = (n->op == OP_ADD || n->op == OP_SUBTRACT) && vary != 3;
  here->is_bent = here->root && here->root != n->id && (here->is_bent || shifts || !is_affine(g, n, vary));
  if (here->is_bent && here->is_mixed && root->op != OP_ARGUMENT && n->count == root->count &&
      is_float(g, n->id) && is_float(g, root->id) && here->feeds >= at[root->id].reads)
    at[root->id].cotangent = n->id;
}

static void add_head(const train_step *s, value z, value cotangent, value *loss) {
  graph *g = s->g;
  step_reading *step = &s->d->p->step;
  g->cursor = node_at(g, z)->from;
  value dz = op_convert(g, op_reshape(g, cotangent, *shape_of(g, z)), element_of(g, z));
  value sum = op_convert(g, op_reduce_all(g, OP_ADD, op_mul(g, z, op_unary(g, OP_STOP_GRADIENT, dz))), F64);
  *loss = *loss ? op_add(g, *loss, sum) : sum;
  values_push(g, &step->heads, z);
  values_push(g, &step->head_cotangents, dz);
  step->loss_is_open = true;
  problem_note(
      s->d->p,
      "train step: no loss is returned, so the gradients are checked from the head on line %d down, and "
      "its cotangent on line %d must be the gradient of something",
      g->cursor.line, node_at(g, cotangent)->from.line);
}

/* A parameter's heads are the last of the values that read the most others too: one for each part of a batch.
 */
void step_find_heads(const train_step *s, value *loss) {
  graph *g = s->g;
  value size = g->size;
  g_autofree place *at = g_new0(place, size);
  values parameters = NO_VALUES;
  for (int i = 0; i < s->arguments.n; i++)
    if (s->updates[i].changes && !s->updates[i].averages && count_if_parameter(s, i, at))
      values_push(g, &parameters, at[s->arguments.at[i]].root = s->arguments.at[i]);
  for (value v = 1; v < size; v++) find_root(g, node_at(g, v), at);
  g_autofree bool *covered = g_new0(bool, size);
  for (const value *x = parameters.at; x < parameters.at + parameters.n; x++) {
    if (covered[*x]) continue;
    g_autofree bool *after = graph_dependents(g, VALUES(*x));
    int most = 0;
    for (value v = 1; v < size; v++)
      if (after[v] && at[v].cotangent) most = MAX(most, at[v].reads);
    for (value z = size - 1; z > NO_VALUE; z--) {
      if (!after[z] || !at[z].cotangent || at[z].reads < most || covered[z]) continue;
      add_head(s, z, at[z].cotangent, loss);
      g_free(covered);
      covered = graph_cone(g, s->d->p->step.heads);
    }
  }
}
