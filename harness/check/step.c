/* A train step's parameters and the gradient of each, from dataflow alone. */
#include "harness/check/step.h"

#include "harness/check/untrained.h"
#include "kernels/ops/build.h"
#include "support/error.h"

static void find_updates(step *s) {
  s->update_of = values_new(s->g, s->arguments.n);
  for (int r = 0; r < s->a->results.n; r++) {
    value result = s->a->results.at[r], x = optimizer_updated_argument(s->g, result);
    value *update = x ? &s->update_of[node_number(node_at(s->g, x))] : NULL;
    /* A step may return a parameter both as it was and updated. */
    if (update && (!*update || behind_aliases(s->g, *update)->id == x)) *update = result;
    s->updates += x && behind_aliases(s->g, result)->id != x;
  }
}

void dataflow_clear(dataflow *d) {
  g_free(d->in_loss), g_free(d->state), g_free(d->stateful), g_free(d->learned);
}

dataflow step_dataflow(const step *s, value loss) {
  g_autoptr(GArray) state = g_array_new(FALSE, FALSE, sizeof(value)),
                    read = g_array_new(FALSE, FALSE, sizeof(value));
  dataflow d = {graph_cone(s->g, VALUES(loss)), g_new0(bool, s->g->size), NULL, NULL};
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    d.state[x] = !d.in_loss[x] && count_of(s->g, x) != 1;
    if (d.state[x] || d.in_loss[x]) g_array_append_val(d.state[x] ? state : read, x);
  }
  d.stateful = graph_dependents(s->g, values_from_array(s->g, state));
  d.learned = graph_dependents(s->g, values_from_array(s->g, read));
  return d;
}

values step_candidates(const step *s, const dataflow *d, int i) {
  return optimizer_candidates(s->g, s->update_of[i], s->arguments.at[i],
                              &(optimizer_context){d->state, d->stateful, d->learned});
}

/* By argument, from --gradient. */
static const value *given_gradients(const step *s, GError **error) {
  value *given = values_new(s->g, s->arguments.n);
  for (char **pair = s->a->subject->options->gradients; pair && *pair; pair++) {
    g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
    int i = program_find_argument(s->file, parts[0], error);
    if (i < 0 || !(given[i] = assembly_find(s->a, parts[1], error))) return NULL;
    if (is_float(s->g, given[i]) && is_float(s->g, s->arguments.at[i]) &&
        dims_equal(shape_of(s->g, given[i]), shape_of(s->g, s->arguments.at[i])))
      continue;
    refuse(error, "%s: %s does not have the shape of the float %s", s->file->path, parts[1], parts[0]);
    return NULL;
  }
  return given;
}

static bool is_changed(const step *s, int i) {
  return s->update_of[i] && behind_aliases(s->g, s->update_of[i])->id != s->arguments.at[i];
}

/* Whether an argument that looks so, and that the step does not change, may have lost its update. One that is
 * not even returned must also stand where the parameters do. */
static bool may_be_lost(const step *s, const bool *changed, int first, int last, int i, likeness looks) {
  bool beside = changed[i + 1] || (i > 0 && changed[i - 1]),
       among = (i > first || (i == 0 && beside)) && i < last;
  return looks != LIKE_DATA && (s->update_of[i] || among || (looks >= LIKE_SHARED && beside));
}

static void reserve_for_lost(step *s, const bool *changed, const likeness *looks, const bool *data) {
  int first = 0, last = s->arguments.n - 1;
  while (first < last && !changed[first]) first++;
  while (last > first && !changed[last]) last--;
  g_autofree bool *lost = g_new0(bool, s->arguments.n + 1);
  for (int i = 0; i < s->arguments.n; i++)
    lost[i] = data[i] && s->a->selected[i] && may_be_lost(s, changed, first, last, i, looks[i]);
  g_autofree char *list = assembly_list(s->a, lost);
  if (*list)
    s->a->problem.reservation = arena_printf(s->g->memory,
                                             "no result updates what looks like a parameter: %s. If it is "
                                             "data, or frozen on purpose, say so with --skip",
                                             list);
}

/* A training loop feeds results back by position. Where their types and most of the updates are in the order
 * of the parameters, so should the rest be. */
static void reserve_for_swapped(step *s) {
  problem *p = &s->a->problem;
  g_autofree bool *swapped = g_new0(bool, s->arguments.n), *is_update = g_new0(bool, s->g->size);
  for (int i = 0; i < p->claim_count; i++) is_update[p->claims[i].update] = true;
  int misplaced = 0, r = 0;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    while (c->update && r < s->a->results.n && !is_update[s->a->results.at[r]]) r++;
    if (!c->update || r == s->a->results.n ||
        !type_equal(type_of(s->g, s->a->results.at[r]), type_of(s->g, c->input)))
      return;
    misplaced += swapped[c->index] = s->a->results.at[r++] != c->update;
  }
  g_autofree char *list = assembly_list(s->a, swapped);
  if (misplaced && 2 * misplaced <= p->claim_count)
    p->reservation = arena_printf(s->g->memory,
                                  "the updates of %s are returned in one another's places. If that is meant, "
                                  "name the parameters with --wrt",
                                  list);
}

static bool claim_parameters(step *s, value loss, case_result *notes, GError **error) {
  const bool *selected = s->a->selected;
  const value *given = given_gradients(s, error);
  if (!given) return false;
  g_auto(dataflow) d = step_dataflow(s, loss);
  g_autofree bool *changed = g_new0(bool, s->arguments.n + 1);
  for (int i = 0; i < s->arguments.n; i++) changed[i] = is_changed(s, i);
  g_autofree likeness *looks = find_untrained(s->g, d.in_loss, s->g->size, changed);
  g_autofree bool *data = g_new0(bool, s->arguments.n), *skipped = g_new0(bool, s->arguments.n);
  g_autofree values *candidates = g_new0(values, s->arguments.n);
  for (int i = 0; i < s->arguments.n; i++)
    if (d.in_loss[s->arguments.at[i]] && s->update_of[i]) candidates[i] = step_candidates(s, &d, i);
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    bool named = s->a->subject->options->wrt && selected[i] && is_float(s->g, x);
    /* Steps hand back masks and other data as they were. One that does so with a parameter has lost its
     * update. */
    bool among_parameters = i > 0 && changed[i - 1] && changed[i + 1];
    bool updated =
        d.in_loss[x] && s->update_of[i] && (changed[i] || looks[i] == LIKE_LAYER || among_parameters);
    bool is_parameter = given[i] || named || updated;
    data[i] = d.in_loss[x] && !is_parameter, skipped[i] = is_parameter && !selected[i];

    if (!is_parameter || skipped[i]) continue;
    /* A parameter that is left as it was claims a gradient of zero. */
    if (given[i] || candidates[i].n == 0)
      assembly_claim(s->a, i, VALUES(given[i] ? given[i] : op_like(s->g, x, 0)),
                     given[i] ? s->update_of[i] : NO_VALUE);
    else
      assembly_claim(s->a, i, candidates[i], s->update_of[i]);
  }
  g_autofree char *data_list = assembly_list(s->a, data), *skipped_list = assembly_list(s->a, skipped);
  if (!s->a->subject->options->wrt) reserve_for_swapped(s);
  reserve_for_lost(s, changed, looks, data);
  if (notes && *data_list) case_note(notes, "data, which no result updates: %s", data_list);
  if (notes && *skipped_list) case_note(notes, "no gradient checked for: %s", skipped_list);
  return true;
}

bool infer_step(assembly *a, bool *found, case_result *notes, GError **error) {
  const check_options *o = a->subject->options;
  graph *g = a->problem.g;
  step s = {a, g, a->subject->forward, graph_arguments(g), NULL, 0};
  find_updates(&s);
  if (s.updates == 0 && !o->gradients) return true;
  value loss = NO_VALUE;
  if (!step_find_loss(&s, &loss, notes, error)) return false;
  if (!loss)
    return a->fits_value_and_gradient ||
           refuse(error,
                  "%s: there is no backward to check. If @%s is a forward, give its --backward. If it is a "
                  "train step, it neither returns a loss nor has a softmax(z) - y head: name the loss with "
                  "--loss",
                  s.file->path, s.file->function);
  if (!claim_parameters(&s, loss, notes, error)) return false;
  a->form = FORM_STEP, a->problem.is_step = true;
  a->problem.outputs = values_append(g, VALUES(loss), NO_VALUES);
  a->problem.cotangents = values_append(g, VALUES(op_like(g, loss, 1)), NO_VALUES);
  a->problem.rule = o->scale != 0        ? MULTIPLE_FIXED
                    : o->per_layer_scale ? MULTIPLE_PER_LAYER
                                         : MULTIPLE_SHARED;
  return *found = true;
}
