/* Which value of a train step is its loss. */
#include "harness/problem/step.h"

#include "kernels/ops/build.h"
#include "oracles/reverse/reverse.h"
#include "support/error.h"

typedef enum { NOT_A_LOSS, LOSS_WITHOUT_DATA, LOSS_UNLIKELY, LOSS } loss_fitness;

/* Steps also return a gradient's norm, which depends on a gradient, or the weights', which depends on no
 * data. */
static loss_fitness fitness_as_loss(const train_step *s, value v) {
  if (count_of(s->g, v) != 1 || !is_float(s->g, v) ||
      values_find((values){s->arguments.n, s->update_of}, v) >= 0)
    return NOT_A_LOSS;
  g_autofree bool *smooth = smooth_cone(s->g, VALUES(v));
  g_auto(dataflow) d = step_dataflow(s, v);
  int parameters = 0, gradients = 0, data = 0;
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    data += d.in_loss[x] && !s->update_of[i];
    if (!smooth[x] || !s->update_of[i]) continue;
    values candidates = optimizer_candidates(s->g, s->update_of[i], s->arguments.at[i], &d);
    bool reads = false;
    for (int k = 0; k < candidates.n; k++)
      reads |= d.in_loss[candidates.at[k]] || d.in_loss[optimizer_unscaled(s->g, candidates.at[k])];
    parameters++;
    gradients += reads;
  }
  if (parameters == 0 || (gradients == parameters && parameters > 1)) return NOT_A_LOSS;
  return !data ? LOSS_WITHOUT_DATA : gradients || optimizer_accumulates(s->g, v) ? LOSS_UNLIKELY : LOSS;
}

/* Returns the labels if `n` is softmax(z) - y. */
static value head_labels(const train_step *s, const node *n, const bool *learned, const bool *labelled) {
  if (n->op != OP_SUBTRACT || !learned[n->in.at[0]] || learned[n->in.at[1]] ||
      (labelled && !labelled[n->in.at[1]]))
    return NO_VALUE;
  const node *p = behind_aliases(s->g, n->in.at[0]);
  bool exponential = p->op == OP_EXP && behind_aliases(s->g, p->in.at[0])->op == OP_SUBTRACT;
  for (int k = 0; k < p->in.n && (p->op == OP_MULTIPLY || (p->op == OP_DIVIDE && k == 0)); k++)
    exponential |= behind_aliases(s->g, p->in.at[k])->op == OP_EXP;
  return exponential && behind_views(s->g, n->in.at[1])->op != OP_CONSTANT ? n->in.at[1] : NO_VALUE;
}

static bool cross_entropy_of_head(const train_step *s, value *loss, GError **error) {
  graph *g = s->g;
  values updated = NO_VALUES, named = NO_VALUES;
  for (int i = 0; i < s->arguments.n; i++)
    if (s->update_of[i]) values_push(g, &updated, s->arguments.at[i]);
  for (char **key = s->options->labels; key && *key; key++) {
    int i = program_find_argument(s->d->file, *key, error);
    if (i < 0) return false;
    values_push(g, &named, s->arguments.at[i]);
  }
  g_autofree bool *learned = graph_dependents(g, updated);
  g_autofree bool *labelled = named.n ? graph_dependents(g, named) : NULL;
  const node *head = NULL;
  for (value v = 1; v < g->size; v++) {
    if (!head_labels(s, node_at(g, v), learned, labelled)) continue;
    if (head)
      return refuse(error,
                    "%s: lines %d and %d both look like softmax(z) - y: choose with --labels, or name a loss "
                    "with --loss",
                    s->d->file->path, head->from.line, node_at(g, v)->from.line);
    head = node_at(g, v);
  }
  if (!head) return true;
  g->cursor = head->from;
  *loss = op_neg(g, op_reduce_all(g, OP_ADD, op_mul(g, head->in.at[1], op_unary(g, OP_LOG, head->in.at[0]))));
  problem_note(s->d->p,
               "train step: no loss is returned, so it is the summed cross-entropy that softmax(z) - y on "
               "line %d implies",
               head->from.line);
  return true;
}

bool step_find_loss(const train_step *s, value *loss, GError **error) {
  const char *named = s->options->loss;
  if (named) {
    if (!(*loss = draft_find(s->d, named, error))) return false;
    problem_note(s->d->p, "train step: the loss is %s, as --loss says", named);
    return (count_of(s->g, *loss) == 1 && is_float(s->g, *loss)) ||
           refuse(error, "%s: the loss %s is not a float scalar", s->d->file->path, named);
  }
  values results = s->d->results;
  loss_fitness best = NOT_A_LOSS;
  int chosen = -1, rival = -1;
  for (int r = 0; r < results.n; r++) {
    loss_fitness fitness =
        values_find(results, results.at[r]) == r ? fitness_as_loss(s, results.at[r]) : NOT_A_LOSS;
    if (fitness < best) continue;
    rival = fitness == best ? r : -1;
    chosen = fitness == best ? chosen : r;
    best = fitness;
  }
  if (best != LOSS && !cross_entropy_of_head(s, loss, error)) return false;
  if (*loss || best == NOT_A_LOSS) return true;
  if (rival >= 0)
    return refuse(error, "%s: results %d and %d could both be the loss: choose with --loss", s->d->file->path,
                  chosen, rival);
  *loss = results.at[chosen];
  problem_note(s->d->p, "train step: the loss is result %d, from line %d", chosen,
               node_at(s->g, *loss)->from.line);
  return true;
}
