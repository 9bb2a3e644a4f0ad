/* Train steps: finding the loss, the parameters and each one's gradient, from dataflow alone. */
#include "harness/check/subject.h"

#include "harness/check/optimizer.h"
#include "harness/check/untrained.h"
#include "kernels/ops/build.h"
#include "oracles/reverse.h"
#include "support/error.h"

typedef struct {
  assembly *a;
  graph *g;
  const program *file;
  values arguments;
  value *update_of; /* by argument: the result that updates it, or NO_VALUE */
  int updates;
} step;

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

/* What `v` depends on by ways that carry a gradient. An accuracy depends on nothing so. Free with g_free. */
static bool *smooth_cone(const graph *g, value v) {
  bool *cone = g_new0(bool, g->size);
  for (cone[v] = true; v > NO_VALUE; v--) {
    const node *n = node_at(g, v);
    for (int k = 0; cone[v] && derivative_rules[n->op] && k < n->in.n; k++)
      cone[n->in.at[k]] |= is_float(g, n->in.at[k]);
  }
  return cone;
}

typedef struct {
  bool *in_loss, *state, *stateful, *learned;
} dataflow;

static void dataflow_clear(dataflow *d) {
  g_free(d->in_loss), g_free(d->state), g_free(d->stateful), g_free(d->learned);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(dataflow, dataflow_clear)

static dataflow dataflow_of(const step *s, value loss) {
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

static values candidates_of(const step *s, const dataflow *d, int i) {
  return optimizer_candidates(s->g, s->update_of[i], s->arguments.at[i],
                              &(optimizer_context){d->state, d->stateful, d->learned});
}

typedef enum { NOT_A_LOSS, LOSS_WITHOUT_DATA, LOSS_UNLIKELY, LOSS } loss_fitness;

/* Steps also return a gradient's norm, which depends on a gradient, or the weights', which depends on no
 * data. */
static loss_fitness judge_loss(const step *s, value v) {
  if (count_of(s->g, v) != 1 || !is_float(s->g, v) ||
      values_find((values){s->arguments.n, s->update_of}, v) >= 0)
    return NOT_A_LOSS;
  g_autofree bool *smooth = smooth_cone(s->g, v);
  g_auto(dataflow) d = dataflow_of(s, v);
  int parameters = 0, gradients = 0, data = 0;
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    data += d.in_loss[x] && !s->update_of[i];
    if (!smooth[x] || !s->update_of[i]) continue;
    values candidates = candidates_of(s, &d, i);
    bool reads = false;
    for (int k = 0; k < candidates.n; k++)
      reads |= d.in_loss[candidates.at[k]] || d.in_loss[optimizer_unscaled(s->g, candidates.at[k])];
    parameters++, gradients += reads;
  }
  if (parameters == 0 || (gradients == parameters && parameters > 1)) return NOT_A_LOSS;
  return !data ? LOSS_WITHOUT_DATA : gradients || optimizer_accumulates(s->g, v) ? LOSS_UNLIKELY : LOSS;
}

/* Returns the labels if `n` is softmax(z) - y. */
static value head_labels(const step *s, const node *n, const bool *learned, const bool *labelled) {
  if (n->op != OP_SUBTRACT || !learned[n->in.at[0]] || learned[n->in.at[1]] ||
      (labelled && !labelled[n->in.at[1]]))
    return NO_VALUE;
  const node *p = behind_aliases(s->g, n->in.at[0]);
  bool exponential = p->op == OP_EXP && behind_aliases(s->g, p->in.at[0])->op == OP_SUBTRACT;
  for (int k = 0; k < p->in.n && (p->op == OP_MULTIPLY || (p->op == OP_DIVIDE && k == 0)); k++)
    exponential |= behind_aliases(s->g, p->in.at[k])->op == OP_EXP;
  return exponential && behind_views(s->g, n->in.at[1])->op != OP_CONSTANT ? n->in.at[1] : NO_VALUE;
}

static bool cross_entropy_of_head(step *s, value *loss, case_result *notes, GError **error) {
  graph *g = s->g;
  g_autoptr(GArray) updated = g_array_new(FALSE, FALSE, sizeof(value)),
                    named = g_array_new(FALSE, FALSE, sizeof(value));
  for (int i = 0; i < s->arguments.n; i++)
    if (s->update_of[i]) g_array_append_val(updated, s->arguments.at[i]);
  for (char **key = s->a->subject->options->labels; key && *key; key++) {
    int i = program_find_argument(s->file, *key, error);
    if (i < 0) return false;
    g_array_append_val(named, s->arguments.at[i]);
  }
  g_autofree bool *learned = graph_dependents(g, values_from_array(g, updated));
  g_autofree bool *labelled = named->len ? graph_dependents(g, values_from_array(g, named)) : NULL;
  const node *head = NULL;
  for (value v = 1; v < g->size; v++) {
    if (!head_labels(s, node_at(g, v), learned, labelled)) continue;
    if (head)
      return refuse(error,
                    "%s: lines %d and %d both look like softmax(z) - y: choose with --labels, or name a loss "
                    "with --loss",
                    s->file->path, head->from.line, node_at(g, v)->from.line);
    head = node_at(g, v);
  }
  if (!head) return true;
  g->cursor = head->from;
  *loss = op_neg(g, op_reduce_all(g, OP_ADD, op_mul(g, head->in.at[1], op_unary(g, OP_LOG, head->in.at[0]))));
  if (notes)
    case_note(notes,
              "train step: no loss is returned, so it is the summed cross-entropy that softmax(z) - y on "
              "line %d implies",
              head->from.line);
  return true;
}

/* Leaves `loss` as NO_VALUE if there is none. */
static bool find_loss(step *s, value *loss, case_result *notes, GError **error) {
  const char *named = s->a->subject->options->loss;
  if (named) {
    if (!(*loss = assembly_find(s->a, named, error))) return false;
    if (notes) case_note(notes, "train step: the loss is %s, as --loss says", named);
    return (count_of(s->g, *loss) == 1 && is_float(s->g, *loss)) ||
           refuse(error, "%s: the loss %s is not a float scalar", s->file->path, named);
  }
  values results = s->a->results;
  loss_fitness best = NOT_A_LOSS;
  int chosen = -1, rival = -1;
  for (int r = 0; r < results.n; r++) {
    loss_fitness fitness =
        values_find(results, results.at[r]) == r ? judge_loss(s, results.at[r]) : NOT_A_LOSS;
    if (fitness == best) rival = r;
    if (fitness > best) best = fitness, chosen = r, rival = -1;
  }
  if (best != LOSS && !cross_entropy_of_head(s, loss, notes, error)) return false;
  if (*loss || best == NOT_A_LOSS) return true;
  if (rival >= 0)
    return refuse(error, "%s: results %d and %d could both be the loss: choose with --loss", s->file->path,
                  chosen, rival);
  *loss = results.at[chosen];
  if (notes)
    case_note(notes, "train step: the loss is result %d, from line %d", chosen,
              node_at(s->g, *loss)->from.line);
  return true;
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

static bool claim_parameters(step *s, value loss, case_result *notes, GError **error) {
  const bool *selected = s->a->selected;
  const value *given = given_gradients(s, error);
  if (!given) return false;
  g_auto(dataflow) d = dataflow_of(s, loss);
  g_autofree bool *changed = g_new0(bool, s->arguments.n + 1), *lost = g_new0(bool, s->arguments.n);
  for (int i = 0; i < s->arguments.n; i++) changed[i] = is_changed(s, i);
  g_autofree bool *untrained = find_untrained(s->g, d.in_loss, s->g->size, changed);
  g_autofree bool *data = g_new0(bool, s->arguments.n), *skipped = g_new0(bool, s->arguments.n);
  g_autofree values *candidates = g_new0(values, s->arguments.n);
  for (int i = 0; i < s->arguments.n; i++)
    if (d.in_loss[s->arguments.at[i]] && s->update_of[i]) candidates[i] = candidates_of(s, &d, i);
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    bool named = s->a->subject->options->wrt && selected[i] && is_float(s->g, x);
    /* Steps hand back masks and other data as they were. One that does so with a parameter has lost its
     * update. */
    bool among_parameters = i > 0 && changed[i - 1] && changed[i + 1];
    bool updated = d.in_loss[x] && s->update_of[i] && (changed[i] || untrained[i] || among_parameters);
    bool is_parameter = given[i] || named || updated;
    data[i] = d.in_loss[x] && !is_parameter, skipped[i] = is_parameter && !selected[i];
    lost[i] = !is_parameter && untrained[i] && selected[i];
    if (!is_parameter || skipped[i]) continue;
    /* A parameter that is left as it was claims a gradient of zero. */
    if (given[i] || candidates[i].n == 0)
      assembly_claim(s->a, i, VALUES(given[i] ? given[i] : op_like(s->g, x, 0)),
                     given[i] ? s->update_of[i] : NO_VALUE);
    else
      assembly_claim(s->a, i, candidates[i], s->update_of[i]);
  }
  g_autofree char *data_list = assembly_list(s->a, data), *skipped_list = assembly_list(s->a, skipped);
  g_autofree char *lost_list = assembly_list(s->a, lost);
  if (*lost_list)
    s->a->problem.reservation = arena_printf(s->g->memory,
                                             "no result updates what looks like a parameter: %s. If it is "
                                             "data, or frozen on purpose, say so with --skip",
                                             lost_list);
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
  if (!find_loss(&s, &loss, notes, error)) return false;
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
