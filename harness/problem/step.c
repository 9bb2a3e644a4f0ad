/* A train step's parameters, and the claim for each. */
#include "harness/problem/step.h"

#include "kernels/ops/build.h"
#include "support/error.h"

#include <math.h>

/* People choose a rate of at most this many digits, to within f32's rounding. */
enum { CHOSEN_DIGITS = 2 };
constexpr double SAME_RATE = 1e-6;

/* By argument, from --gradient. */
static const value *given_gradients(const train_step *s, GError **error) {
  value *given = values_new(s->g, s->arguments.n);
  for (char **pair = s->d->p->options.gradients; pair && *pair; pair++) {
    g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
    int i = program_find_argument(s->d->file, parts[0], error);
    if (i < 0) return nullptr;
    given[i] = draft_find(s->d, parts[1], error);
    if (!given[i]) return nullptr;
    if (is_float(s->flat, given[i]) && is_float(s->g, s->arguments.at[i]) &&
        dims_equal(shape_of(s->flat, given[i]), shape_of(s->g, s->arguments.at[i])))
      continue;
    refuse(error, "%s: %s does not have the shape of the float %s", s->d->file->path, parts[1], parts[0]);
    return nullptr;
  }
  return given;
}

/* Whether an argument that looks so, and that the step does not change, may have lost its update. One that is
 * not even returned must also stand where the parameters do. */
static bool may_be_lost(const train_step *s, const bool *changed, int first, int last, int i,
                        likeness looks) {
  bool beside = changed[i + 1] || (i > 0 && changed[i - 1]),
       among = (i > first || (i == 0 && beside)) && i < last;
  return looks != LIKE_DATA && (s->updates[i].result >= 0 || among || (looks >= LIKE_SHARED && beside));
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
  if (list) problem_reserve(s->d->p, (reason){REASON_LOST_UPDATE, list});
}

/* A training loop feeds results back by position. Where their types and most of the updates are in the order
 * of the parameters, so should the rest be. */
static void reserve_for_swapped(const train_step *s) {
  problem *p = s->d->p;
  g_autofree bool *swapped = g_new0(bool, s->arguments.n), *is_update = g_new0(bool, s->d->results.n);
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    if (!c->update) return;
    is_update[s->updates[c->index].result] = true;
  }
  int misplaced = 0, r = 0;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    while (!is_update[r]) r++;
    if (!type_equal(type_of(s->g, s->d->results.at[r]), type_of(s->g, c->input))) return;
    misplaced += swapped[c->index] = r++ != s->updates[c->index].result;
  }
  if (misplaced && 2 * misplaced <= p->claim_count)
    problem_reserve(p, (reason){REASON_SWAPPED_UPDATES, draft_list(s->d, swapped)});
}

value step_gradient(const problem *p, const claim *c, value held) {
  value v = p->image[held];
  int64_t count = count_of(p->g, c->input), examples = count_of(p->g, v) / MAX(count, 1);
  if (!held) return op_like(p->g, c->input, 0);
  return examples <= 1
             ? v
             : op_scale(p->g, op_sum(p->g, op_convert(p->g, v, F64), DIMS(0)), 1 / (double)examples);
}

/* A parameter that is left as it was claims a gradient of zero. */
static void claim_parameter(const train_step *s, int i, value given, const uint8_t *flow) {
  problem *p = s->d->p;
  claim *c = problem_claim(p, i, NO_VALUE);
  if (s->updates[i].changes) c->update = s->flat->results.at[s->updates[i].result];
  if (given || c->update) {
    c->candidates = given ? values_append(s->g, VALUES(given), NO_VALUES) : step_candidates(s, i, flow);
    c->held = given ? given : step_likeliest(s, i, flow);
    c->is_named = given != NO_VALUE;
  }
  const gradient_choice *choice = p->options.choices ? &p->options.choices[i] : nullptr;
  if (choice && choice->candidate >= 0 && choice->candidate < c->candidates.n)
    c->held = c->candidates.at[choice->candidate];
  if (choice && choice->multiple != 0) c->multiple = choice->multiple;
  c->emitted = step_gradient(p, c, c->held);
}

static bool claim_parameters(const train_step *s, value loss, GError **error) {
  problem *p = s->d->p;
  const bool *selected = s->d->selected;
  const value *given = given_gradients(s, error);
  if (!given) return false;
  g_autofree uint8_t *flow = step_dataflow(s, loss);
  g_autofree bool *in_loss = graph_cone(s->g, VALUES(loss)), *changed = g_new0(bool, s->arguments.n + 1);
  for (int i = 0; i < s->arguments.n; i++) changed[i] = s->updates[i].changes;
  g_autofree likeness *looks = find_untrained(s->g, in_loss, changed);
  g_autofree bool *data = g_new0(bool, s->arguments.n), *skipped = g_new0(bool, s->arguments.n),
                  *averaged = g_new0(bool, s->arguments.n), *apart = g_new0(bool, s->arguments.n);
  for (int i = 0; i < s->arguments.n; i++) {
    value x = s->arguments.at[i];
    bool named = given[i] || (p->options.wrt && selected[i] && is_float(s->g, x) && in_loss[x]);
    /* Steps hand back masks and other data as they were. One that does so with a parameter has lost its
     * update. */
    bool among_parameters = i > 0 && changed[i - 1] && changed[i + 1];
    bool updated = s->updates[i].result >= 0 && (changed[i] || looks[i] == LIKE_LAYER || among_parameters);
    data[i] = in_loss[x] && !named && !updated;
    averaged[i] = in_loss[x] && !named && s->updates[i].averages;
    bool is_parameter = named || (in_loss[x] && !data[i] && !averaged[i]);
    bool has_other_loss = in_loss[x] ? p->options.choices && p->options.choices[i].has_other_loss
                                     : s->in_rivals[x] && changed[i] && !s->updates[i].averages;
    skipped[i] = is_parameter && !selected[i];
    apart[i] = has_other_loss && selected[i];
    if (is_parameter && selected[i] && !apart[i]) claim_parameter(s, i, given[i], flow);
  }
  if (draft_list(s->d, apart)) problem_reserve(p, (reason){REASON_SEVERAL_LOSSES, draft_list(s->d, apart)});
  if (!p->options.wrt) reserve_for_swapped(s);
  reserve_for_lost(s, changed, looks, data);
  draft_note(s->d, "data, which no result updates", data);
  draft_note(s->d, "moving averages, which get no gradient", averaged);
  draft_note(s->d, "no gradient checked for", skipped);
  return true;
}

static bool is_chosen_number(double x) {
  double digits = fabs(x) / pow(10, floor(log10(fabs(x))) + 1 - CHOSEN_DIGITS);
  return fabs(digits - round(digits)) < SAME_RATE * digits;
}

/* A step may differentiate the sum, where it returns the mean, and divide its rate instead: 0.1 / 128 is no
 * number that anyone chose. Returns that 128, or 1. */
static double folded_into_rate(const problem *p, value loss) {
  const node *mean = behind_aliases(p->g, loss);
  if (mean->op == OP_NEGATE) mean = behind_aliases(p->g, mean->in.at[0]);
  cell divisor = {}, rate = {};
  if (mean->op != OP_DIVIDE || !constant_cell(p->g, mean->in.at[1], &divisor)) return 1;
  for (value v = p->claims->held; v && v < p->flat->size; v++) {
    const node *n = node_at(p->flat, v);
    int own = values_find(n->in, p->claims->held);
    if (own >= 0 && n->op == OP_MULTIPLY && constant_cell(p->flat, n->in.at[!own], &rate))
      return !is_chosen_number(rate.f) && is_chosen_number(rate.f * divisor.f) ? fabs(divisor.f) : 1;
  }
  return 1;
}

static void settle_multiple(problem *p, value loss) {
  if (p->options.scale != 0) return;
  p->step.folded = folded_into_rate(p, loss);
  for (int i = 0; i < p->claim_count && !p->options.choices; i++) p->claims[i].multiple = p->step.folded;
  double multiple = p->claims->multiple;
  if (p->options.per_layer_scale)
    problem_note(p, "each gradient may be its own multiple of the loss's");
  else if (multiple != 1 && (multiple == p->step.folded || p->step.heads.n))
    problem_note(p, "the gradients are %.6g times the loss's%s", multiple,
                 p->step.heads.n ? "" : ", and the rate divides that out");
  else if (fabs(multiple) != 1)
    problem_reserve(p, (reason){REASON_OTHER_MULTIPLE, .numbers = {multiple, multiple}});
}

bool infer_step(const draft *d, bool has_other_form, GError **error) {
  train_step s = {
      d, d->g, d->p->flat, d->inputs, find_updates(d), arena_array(d->g->memory, bool, d->g->size)};
  bool changes = d->p->options.gradients;
  for (int i = 0; i < d->inputs.n; i++) changes |= s.updates[i].changes;
  value loss = NO_VALUE;
  if (changes && !step_find_loss(&s, &loss, error)) return false;
  if (!loss)
    return !changes || has_other_form ||
           refuse(error,
                  "%s: there is no backward to check. If @%s is a forward, give its --backward. If it is a "
                  "train step, neither a loss nor a head was found in it: return the loss, or name it with "
                  "--loss",
                  d->file->path, d->file->function);
  if (!claim_parameters(&s, loss, error)) return false;
  draft_set_loss(d, FORM_STEP, loss);
  if (d->p->claim_count) settle_multiple(d->p, loss);
  return true;
}
