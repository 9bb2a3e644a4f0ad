/* Which results of a train step could be its loss, the likeliest first. */
#include "harness/problem/step.h"

#include "support/error.h"

#include <string.h>

typedef enum { NOT_A_LOSS, UNLIKELY, LIKELY } fitness;

/* Steps also return a gradient's norm, which depends on a gradient, or the weights', which depends on no
 * data. */
static fitness fitness_as_loss(const train_step *s, int r) {
  value v = s->d->results.at[r];
  if (count_of(s->g, v) != 1 || !is_float(s->g, v) || values_find(s->d->results, v) < r) return NOT_A_LOSS;
  g_autofree bool *smooth = smooth_cone(s->g, VALUES(v));
  g_autofree uint8_t *flow = step_dataflow(s, v);
  int parameters = 0, gradients = 0;
  for (int i = 0; i < s->arguments.n; i++) {
    if (s->updates[i].changes && flow[s->flat->results.at[s->updates[i].result]] & IN_LOSS) return NOT_A_LOSS;
    if (!smooth[s->arguments.at[i]] || !(s->updates[i].changes || s->d->p->options.gradients)) continue;
    parameters++;
    if (s->updates[i].changes && count_of(s->g, s->arguments.at[i]) > 1)
      gradients += flow[step_likeliest(s, i, flow)] & IN_LOSS;
  }
  if (!parameters) return NOT_A_LOSS;
  return !gradients && flow[s->flat->results.at[r]] & ON_DATA ? LIKELY : UNLIKELY;
}

/* A total comes after its terms, and a perplexity is made from the loss alone. */
static values rank_losses(const train_step *s, fitness wanted) {
  values sums = NO_VALUES, others = NO_VALUES;
  g_autofree bool *fits = g_new0(bool, s->g->size);
  for (int r = 0; r < s->d->results.n; r++) fits[s->d->results.at[r]] |= fitness_as_loss(s, r) == wanted;
  for (value v = s->g->size - 1; v > NO_VALUE; v--) {
    const node *n = behind_aliases(s->g, v);
    if (fits[v]) values_push(s->g, n->in.n == 1 && fits[n->in.at[0]] ? &others : &sums, v);
  }
  return values_append(s->g, sums, others);
}

/* The step may differentiate the sum of two losses, or each for parameters of its own, as an actor and a
 * critic are. */
static void weigh_rivals(const train_step *s, values losses, value loss) {
  problem *p = s->d->p;
  g_autofree bool *before = graph_cone(s->g, VALUES(loss)), *after = graph_dependents(s->g, VALUES(loss));
  for (const value *rival = losses.at; rival < losses.at + losses.n; rival++) {
    opcode op = behind_aliases(s->g, *rival)->op;
    g_autofree bool *smooth = before[*rival] || after[*rival] ? nullptr : smooth_cone(s->g, VALUES(*rival));
    for (int i = 0; smooth && i < s->arguments.n; i++)
      s->in_rivals[s->arguments.at[i]] |= smooth[s->arguments.at[i]];
    p->step.loss_is_open |= smooth != nullptr;
    if (before[*rival] || !after[*rival] || (op != OP_ADD && op != OP_SUBTRACT)) continue;
    p->step.loss_is_term = true;
    problem_reserve(p, (reason){REASON_TERM_OF_LOSS, .numbers = {values_find(s->d->results, loss),
                                                                 values_find(s->d->results, *rival)}});
  }
}

bool step_find_loss(const train_step *s, value *loss, GError **error) {
  problem *p = s->d->p;
  const char *named = p->options.loss;
  if (named && strcmp(named, NO_LOSS) != 0) {
    *loss = p->image[draft_find(s->d, named, error)];
    if (!*loss) return false;
    problem_note(p, "train step: the loss is %s, as --loss says", named);
    return (count_of(s->g, *loss) == 1 && is_float(s->g, *loss)) ||
           refuse(error, "%s: the loss %s is not a float scalar", s->d->file->path, named);
  }
  values losses = named ? NO_VALUES : rank_losses(s, LIKELY);
  if (!losses.n) step_find_heads(s, loss);
  if (!losses.n && !*loss && !named) losses = rank_losses(s, UNLIKELY);
  if (!losses.n) return true;
  p->step.loss_count = losses.n;
  *loss = losses.at[MIN(p->options.loss_rank, losses.n - 1)];
  weigh_rivals(s, losses, *loss);
  problem_note(p, "train step: the loss is result %d, from line %d", values_find(s->d->results, *loss),
               node_at(s->g, *loss)->from.line);
  return true;
}
