/* What a train step must show besides right gradients. */
#include "harness/verdict/step.h"

#include <math.h>

/* The gradient of a loss with the term |p - t|^2 / 2 is p plus something, just as an update is. But it reads
 * no rate and no state, and its value gives it away. */
bool step_returns_gradients(problem *p, GError **error) {
  if (p->form != FORM_STEP || p->options.form != FORM_AUTO || !p->fits_gradients) return false;
  g_autofree bool *read = graph_cone(p->flat, p->flat->results);
  for (int i = 0; i < argument_count(p); i++)
    if (read[graph_arguments(p->flat).at[i]] && !in_forward(p, argument_at(p, i)->id)) return false;
  value result = NO_VALUE;
  for (int i = 0; i < p->claim_count && !result; i++) result = p->image[p->claims[i].update];
  sampler *points = result ? sampler_new(p, p->options.seed, error) : nullptr;
  values inputs = values_floats(p->g, p->g, graph_arguments(p->g));
  values gradients = reverse_mode(p->g, p->outputs, p->cotangents, inputs, nullptr);
  for (int i = 0; points && i < inputs.n && !*error; i++) {
    sameness s = {VALUES(result), {1, &gradients.at[i]}, .points = 1};
    if (type_equal(type_of(p->g, result), type_of(p->g, inputs.at[i])) && same_values(points, &s, error) &&
        s.resolved && !s.worst.count)
      return true;
  }
  return false;
}

/* A term that acts below the head, or that no result holds, makes right gradients differ from the reference.
 */
static void excuse_other_loss(evidence *e) {
  if (e->failures->kind != AT_ORDINARY || judge_whole_field(e, e->failures->where.at) < FIELD_GRADIENT)
    return;
  for (gradient_result *g = e->result->gradients; g < e->result->gradients + e->result->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL)
      *g = (gradient_result){g->input, g->index, VERDICT_INCONCLUSIVE, g->elements, NAN, .depth = g->depth};
  e->result->verdict = VERDICT_PASS;
  e->most_wrong = e->failure_count = 0;
  case_conclude(e->result, VERDICT_INCONCLUSIVE, &(reason){REASON_OTHER_LOSS});
}

static void doubt_heads(evidence *e) {
  const problem *p = e->p;
  g_autofree bool *above = graph_dependents(p->g, p->step.heads);
  g_autofree bool *below = graph_cone(p->g, p->step.head_cotangents);
  for (value v = 1; v < p->flat->size; v++) {
    value image = p->image[v];
    if (above[image] && below[image] && values_find(p->step.heads, image) < 0 &&
        !op_is_view(node_at(p->flat, v)->op))
      values_push(p->flat, &e->doubted, v);
  }
  e->doubted_claim = p->claims;
}

void conclude_step(evidence *e) {
  const step_reading *step = &e->p->step;
  if (e->failure_count && step->loss_is_open) excuse_other_loss(e);
  if (e->failure_count || e->error || !e->result->points) return;
  g_clear_pointer(&e->judge, judge_free);
  field_kind head = step->heads.n ? judge_heads(e) : FIELD_GRADIENT;
  if (head >= FIELD_GRADIENT) {
    judge_optimizer(e, head == FIELD_CONCAVE_GRADIENT);
  } else if (!e->error) {
    doubt_heads(e);
    case_conclude(e->result, head ? VERDICT_FAIL : VERDICT_INCONCLUSIVE,
                  &(reason){head ? REASON_HEAD_CURLS : REASON_HEAD_NOT_FINITE,
                            .numbers = {node_at(e->p->g, step->head_cotangents.at[0])->from.line}});
  }
  case_report_error(e->result, e->error);
}
