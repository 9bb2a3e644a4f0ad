/* Which values of a train step could be a parameter's gradient. This works on the graph as written, where no
 * gradient has been merged into what reads it. */
#include "harness/problem/step.h"

#include "support/order.h"

uint8_t *step_dataflow(const train_step *s, value loss) {
  g_autofree bool *in_loss = graph_cone(s->g, VALUES(loss));
  uint8_t *flow = g_new0(uint8_t, s->flat->size);
  for (value v = 1; v < s->flat->size; v++) {
    const node *n = node_at(s->flat, v);
    for (int k = 0; k < n->in.n; k++) flow[v] |= flow[n->in.at[k]] & ~IN_LOSS;
    bool is_argument = n->op == OP_ARGUMENT, is_table = n->op == OP_CONSTANT && !node_is_splat(n);
    if (!in_loss[s->d->p->image[v]])
      flow[v] |= is_argument && n->count != 1 ? ON_STATE : 0;
    else if (is_table || (is_argument && !s->updates[node_number(n)].changes && n->count != 1))
      flow[v] |= IN_LOSS | ON_DATA | CARRIES_DATA;
    else
      flow[v] |= IN_LOSS;
    if (n->count == 1) flow[v] &= ~CARRIES_DATA;
  }
  return flow;
}

/* Ways are followed latest node first, so such a value is one that is reached when no other way is open. */
values narrows_before(graph *g, value last, const uint8_t *flags, uint8_t marked, uint8_t final) {
  values found = NO_VALUES;
  g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(value));
  for (g_array_append_val(open, last); open->len > 0;) {
    const node *n = node_at(g, g_array_index(open, value, open->len - 1));
    g_array_set_size(open, open->len - 1);
    if (open->len == 0) values_push(g, &found, n->id);
    for (int k = 0; k < n->in.n; k++) {
      value x = n->in.at[k];
      if (!(flags[x] & marked) || g_array_binary_search(open, &x, compare_ints, nullptr)) continue;
      if (flags[x] & final && (count_of(g, x) != count_of(g, last) || node_at(g, x)->in.n == 0)) return found;
      g_array_sort(g_array_append_val(open, x), compare_ints);
    }
  }
  return found;
}

bool is_affine(const graph *g, const node *n, unsigned vary) {
  switch (n->op) {
  case OP_MULTIPLY:
  case OP_DOT:
  case OP_CONVOLUTION: return vary != 3;
  case OP_DIVIDE:
  case OP_GATHER: return vary == 1;
  case OP_SELECT: return !(vary & 1);
  case OP_REDUCE: return ((const reduce_attr *)n->attr)->combine == OP_ADD;
  default:
    return op_is_view(n->op) || node_is_alias(g, n) || n->op == OP_ADD || n->op == OP_SUBTRACT ||
           n->op == OP_NEGATE || n->op == OP_PAD || n->op == OP_CONCATENATE || n->op == OP_SCATTER;
  }
}

static value update_of(const train_step *s, int i) { return s->flat->results.at[s->updates[i].result]; }

typedef enum { PAST_BACKWARD, MAY_BE_BACKWARD, LIKE_BACKWARD } op_look;

/* A backward is linear in its cotangent. So are a rate, which multiplies, and a decay, which is added;
 * whereas a mean divides. */
static op_look look_of(const graph *flat, const node *n, value cotangent, const uint8_t *flow) {
  int own = values_find(n->in, cotangent);
  for (int k = 0; k < n->in.n; k++)
    if (own < 0 || (k != own && flow[n->in.at[k]] & CARRIES_DATA)) return PAST_BACKWARD;
  if (!is_affine(flat, n, 1U << own)) return PAST_BACKWARD;
  value side = n->in.at[n->in.n > 1 && own == 0];
  switch (n->op) {
  case OP_ADD:
  case OP_SUBTRACT: return flow[side] & ON_DATA ? LIKE_BACKWARD : MAY_BE_BACKWARD;
  case OP_DIVIDE: return is_one_number(flat, side) && flow[side] & ON_DATA ? MAY_BE_BACKWARD : LIKE_BACKWARD;
  case OP_MULTIPLY:
  case OP_SELECT: return is_one_number(flat, side) ? MAY_BE_BACKWARD : LIKE_BACKWARD;
  default: return n->op == OP_NEGATE || node_is_alias(flat, n) ? MAY_BE_BACKWARD : LIKE_BACKWARD;
  }
}

/* From the first value of the right size that all the data passes, this goes on as far as looks like a
 * backward. */
value step_likeliest(const train_step *s, int i, const uint8_t *flow) {
  int64_t count = count_of(s->g, s->arguments.at[i]);
  values way = narrows_before(s->flat, update_of(s, i), flow, count == 1 ? ON_DATA : CARRIES_DATA, IN_LOSS);
  value found = NO_VALUE;
  for (int k = way.n - 1; k > 0 && !(flow[way.at[k]] & ON_STATE); k--) {
    const node *n = node_at(s->flat, way.at[k]);
    op_look look = found ? look_of(s->flat, n, way.at[k + 1], flow) : LIKE_BACKWARD;
    if (look == PAST_BACKWARD) break;
    if (look == LIKE_BACKWARD && n->count == count && is_float(s->flat, n->id)) found = n->id;
  }
  return found;
}

static bool fits_parameter(const node *n, const node *x) {
  dims each = dims_pick(&n->type.shape, &(dims){});
  for (int a = 1; a < n->type.shape.n; a++) dims_push(&each, n->type.shape.at[a]);
  return dtype_is_float(n->type.element) && (n->count == x->count || dims_equal(&each, &x->type.shape));
}

/* Those of its size, or with one for each example, between its update and the ops that read activations. An
 * update that reads no data may use a gradient that an earlier step stored, so then all results are searched.
 */
values step_candidates(const train_step *s, int i, const uint8_t *flow) {
  const node *x = node_at(s->g, s->arguments.at[i]);
  values found = NO_VALUES,
         roots = flow[update_of(s, i)] & ON_DATA ? VALUES(update_of(s, i)) : s->flat->results;
  g_autofree bool *reached = g_new0(bool, s->flat->size);
  for (int r = 0; r < roots.n; r++) reached[roots.at[r]] = true;
  for (value v = s->flat->size - 1; v > NO_VALUE; v--) {
    if (!reached[v]) continue;
    const node *n = node_at(s->flat, v);
    if (!(flow[v] & ON_STATE) && fits_parameter(n, x) && behind_views(s->flat, v)->count == n->count)
      values_push(s->flat, &found, v);
    bool reads_activation = false;
    for (int k = 0; k < n->in.n; k++)
      reads_activation |= (flow[n->in.at[k]] & CARRIES_DATA) && (flow[n->in.at[k]] & IN_LOSS) &&
                          !is_one_number(s->flat, n->in.at[k]);
    for (int k = 0; k < n->in.n && !(flow[v] & IN_LOSS); k++)
      reached[n->in.at[k]] |= (!reads_activation || op_is_elementwise(n->op)) &&
                              (count_of(s->flat, n->in.at[k]) > 1 || x->count == 1);
  }
  return found;
}
