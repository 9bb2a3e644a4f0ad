/* A train step's parameters and the gradient of each, from dataflow alone. */
#include "harness/problem/step.h"

#include "kernels/ops/build.h"
#include "support/error.h"

/* Returns whether any argument is changed. */
static bool find_updates(const train_step *s) {
  bool changes = false;
  for (int r = 0; r < s->d->results.n; r++) {
    value result = s->d->results.at[r], x = optimizer_updated_argument(s->g, result);
    value *update = x ? &s->update_of[node_number(node_at(s->g, x))] : NULL;
    /* A step may return a parameter both as it was and updated. */
    if (update && (!*update || behind_aliases(s->g, *update)->id == x)) *update = result;
    changes |= x && behind_aliases(s->g, result)->id != x;
  }
  return changes;
}

void dataflow_clear(dataflow *d) {
  g_free(d->in_loss);
  g_free(d->state);
  g_free(d->stateful);
  g_free(d->learned);
}

dataflow step_dataflow(const train_step *s, value loss) {
  values state = NO_VALUES, read = NO_VALUES;
  dataflow d = {graph_cone(s->g, VALUES(loss)), g_new0(bool, s->g->size), NULL, NULL};
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    d.state[x] = !d.in_loss[x] && count_of(s->g, x) != 1;
    if (d.state[x] || d.in_loss[x]) values_push(s->g, d.state[x] ? &state : &read, x);
  }
  d.stateful = graph_dependents(s->g, state);
  d.learned = graph_dependents(s->g, read);
  return d;
}

/* By argument, from --gradient. */
static const value *given_gradients(const train_step *s, GError **error) {
  value *given = values_new(s->g, s->arguments.n);
  for (char **pair = s->options->gradients; pair && *pair; pair++) {
    g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
    int i = program_find_argument(s->d->file, parts[0], error);
    if (i < 0 || !(given[i] = draft_find(s->d, parts[1], error))) return NULL;
    if (is_float(s->g, given[i]) && is_float(s->g, s->arguments.at[i]) &&
        dims_equal(shape_of(s->g, given[i]), shape_of(s->g, s->arguments.at[i])))
      continue;
    refuse(error, "%s: %s does not have the shape of the float %s", s->d->file->path, parts[1], parts[0]);
    return NULL;
  }
  return given;
}

static bool is_changed(const train_step *s, int i) {
  return s->update_of[i] && behind_aliases(s->g, s->update_of[i])->id != s->arguments.at[i];
}

/* Whether an argument that looks so, and that the step does not change, may have lost its update. One that is
 * not even returned must also stand where the parameters do. */
static bool may_be_lost(const train_step *s, const bool *changed, int first, int last, int i,
                        likeness looks) {
  bool beside = changed[i + 1] || (i > 0 && changed[i - 1]),
       among = (i > first || (i == 0 && beside)) && i < last;
  return looks != LIKE_DATA && (s->update_of[i] || among || (looks >= LIKE_SHARED && beside));
}

static void reserve_for_lost(const train_step *s, const bool *changed, const likeness *looks,
                             const bool *data) {
  int first = 0, last = s->arguments.n - 1;
  while (first < last && !changed[first]) first++;
  while (last > first && !changed[last]) last--;
  g_autofree bool *lost = g_new0(bool, s->arguments.n + 1);
  for (int i = 0; i < s->arguments.n; i++)
    lost[i] = data[i] && s->d->selected[i] && may_be_lost(s, changed, first, last, i, looks[i]);
  const char *list = draft_list(s->d, lost);
  if (list) s->d->p->reservation = reason_copy(s->g->memory, &(reason){REASON_LOST_UPDATE, list});
}

/* A training loop feeds results back by position. Where their types and most of the updates are in the order
 * of the parameters, so should the rest be. */
static void reserve_for_swapped(const train_step *s) {
  problem *p = s->d->p;
  g_autofree bool *swapped = g_new0(bool, s->arguments.n), *is_update = g_new0(bool, s->g->size);
  for (int i = 0; i < p->claim_count; i++) is_update[p->claims[i].update] = true;
  int misplaced = 0, r = 0;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    while (c->update && r < s->d->results.n && !is_update[s->d->results.at[r]]) r++;
    if (!c->update || r == s->d->results.n ||
        !type_equal(type_of(s->g, s->d->results.at[r]), type_of(s->g, c->input)))
      return;
    misplaced += swapped[c->index] = s->d->results.at[r++] != c->update;
  }
  if (misplaced && 2 * misplaced <= p->claim_count)
    p->reservation = reason_copy(s->g->memory, &(reason){REASON_SWAPPED_UPDATES, draft_list(s->d, swapped)});
}

static bool claim_parameters(const train_step *s, value loss, GError **error) {
  const bool *selected = s->d->selected;
  const value *given = given_gradients(s, error);
  if (!given) return false;
  g_auto(dataflow) d = step_dataflow(s, loss);
  g_autofree bool *changed = g_new0(bool, s->arguments.n + 1);
  for (int i = 0; i < s->arguments.n; i++) changed[i] = is_changed(s, i);
  g_autofree likeness *looks = find_untrained(s->g, d.in_loss, changed);
  g_autofree bool *data = g_new0(bool, s->arguments.n), *skipped = g_new0(bool, s->arguments.n);
  g_autofree values *candidates = g_new0(values, s->arguments.n);
  for (int i = 0; i < s->arguments.n; i++)
    if (d.in_loss[s->arguments.at[i]] && s->update_of[i])
      candidates[i] = optimizer_candidates(s->g, s->update_of[i], s->arguments.at[i], &d);
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    bool named = s->options->wrt && selected[i] && is_float(s->g, x);
    /* Steps hand back masks and other data as they were. One that does so with a parameter has lost its
     * update. */
    bool among_parameters = i > 0 && changed[i - 1] && changed[i + 1];
    bool updated =
        d.in_loss[x] && s->update_of[i] && (changed[i] || looks[i] == LIKE_LAYER || among_parameters);
    bool is_parameter = given[i] || named || updated;
    data[i] = d.in_loss[x] && !is_parameter;
    skipped[i] = is_parameter && !selected[i];
    if (!is_parameter || skipped[i]) continue;
    /* A parameter that is left as it was claims a gradient of zero. */
    if (given[i] || candidates[i].n == 0)
      problem_claim(s->d->p, i, VALUES(given[i] ? given[i] : op_like(s->g, x, 0)),
                    given[i] ? s->update_of[i] : NO_VALUE);
    else
      problem_claim(s->d->p, i, candidates[i], s->update_of[i]);
  }
  const char *data_list = draft_list(s->d, data), *skipped_list = draft_list(s->d, skipped);
  if (!s->options->wrt) reserve_for_swapped(s);
  reserve_for_lost(s, changed, looks, data);
  if (data_list) problem_note(s->d->p, "data, which no result updates: %s", data_list);
  if (skipped_list) problem_note(s->d->p, "no gradient checked for: %s", skipped_list);
  return true;
}

bool infer_step(const draft *d, GError **error) {
  const check_options *o = &d->p->options;
  train_step s = {d, d->g, o, d->inputs, values_new(d->g, d->inputs.n)};
  if (!find_updates(&s) && !o->gradients) return true;
  value loss = NO_VALUE;
  if (!step_find_loss(&s, &loss, error)) return false;
  if (!loss)
    return d->p->fits_gradients ||
           refuse(error,
                  "%s: there is no backward to check. If @%s is a forward, give its --backward. If it is a "
                  "train step, it neither returns a loss nor has a softmax(z) - y head: name the loss with "
                  "--loss",
                  d->file->path, d->file->function);
  if (!claim_parameters(&s, loss, error)) return false;
  draft_set_loss(d, FORM_STEP, loss);
  d->p->rule = o->scale != 0 ? MULTIPLE_FIXED : o->per_layer_scale ? MULTIPLE_PER_LAYER : MULTIPLE_SHARED;
  problem_note(d->p, "each update must descend; beyond that, the optimizer is not checked");
  return true;
}
