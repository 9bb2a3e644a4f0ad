#include "harness/check/judge.h"

#include "harness/check/confirm.h"
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "support/progress.h"

#include <math.h>

/* What the numeric oracle may spend, where it is left to choose, on a full Jacobian or on a probe per input.
 */
static const double JACOBIAN_WORK = 2e7, GENERATED_JACOBIAN_WORK = 1e6, PROBES_WORK = 2e7;

/* At a point that cannot be judged, a difference below this is no reason to doubt the points that can. */
static const double NEGLIGIBLE = 1e-9;

struct judge {
  arena *memory;
  const problem *p;
  judge_settings settings;
  numeric *oracle;
  confirmer *confirmer;
  comparer comparer;
  /* The plan's outputs: the tape, the problem's outputs, their cotangents, then for each claim its reference,
   * the sizes of its terms, and its candidates; then what is watched. */
  values wanted;
  plan *plan;
  const cell **data;
  int first_output;
  ruling ruling;
};

/* A sum's rounding goes by the sizes of its terms, which may be far more than the sum: a true gradient can be
 * zero. Only a costly problem needs this worked out, since it cannot afford to measure. NO_VALUE if `v` is no
 * such sum. */
static value term_sizes(graph *g, value v) {
  const node *n = node_at(g, v);
  bool sums = n->op == OP_REDUCE && ((const reduce_attr *)n->attr)->combine == OP_ADD;
  if (!sums && n->op != OP_RESHAPE && n->op != OP_TRANSPOSE && n->op != OP_CONVERT) return NO_VALUE;
  value inner = term_sizes(g, n->in.at[0]);
  if (!inner && sums) inner = op_unary(g, OP_ABS, n->in.at[0]);
  return inner ? graph_copy_node(g, n, VALUES(inner)) : NO_VALUE;
}

judge *judge_new(const problem *p, const judge_settings *settings, values watched) {
  arena *memory = arena_new();
  judge *j = arena_array(memory, judge, 1);
  graph *g = p->g;
  j->memory = memory, j->p = p, j->settings = *settings;
  j->oracle = numeric_new(g, p->outputs);
  values tape = numeric_decisions(j->oracle)->tape;
  int most = 0, count = 0;
  for (int i = 0; i < p->claim_count; i++) most += 2 + p->claims[i].candidates.n;
  value *gradients = arena_array(memory, value, most);
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    value terms = is_costly(p) ? term_sizes(g, c->reference) : NO_VALUE;
    gradients[count++] = c->reference;
    gradients[count++] = terms ? terms : c->reference;
    for (int k = 0; k < c->candidates.n; k++) gradients[count++] = c->candidates.at[k];
  }
  values compared = values_append(g, values_append(g, p->outputs, p->cotangents), (values){count, gradients});
  j->wanted = values_append(g, values_append(g, tape, compared), watched);
  j->first_output = tape.n;
  j->data = arena_array(memory, const cell *, j->wanted.n);
  comparer_init(&j->comparer, g, compared, ROUND_CONSTANTS, settings->generated, is_costly(p));
  j->ruling.readings = arena_array(memory, reading, p->claim_count);
  j->ruling.comparisons = arena_array(memory, comparison, 2 * p->claim_count + p->outputs.n);
  j->ruling.watched = j->data + tape.n + compared.n;
  j->confirmer = confirmer_new(memory, p, j->oracle, j->ruling.comparisons);
  return j;
}

void judge_free(judge *j) {
  if (!j) return;
  comparer_clear(&j->comparer);
  plan_free(j->plan);
  numeric_free(j->oracle);
  arena_free(j->memory);
}

numeric *judge_oracle(const judge *j) { return j->oracle; }

static const ruling *rule(judge *j, point_outcome outcome, const char *why) {
  j->ruling.outcome = outcome, j->ruling.why = why;
  return &j->ruling;
}

static bool evaluate(judge *j, point at, GError **error) {
  if (!j->plan) j->plan = plan_new(j->p->g, j->wanted, error);
  if (!j->plan || !plan_run(j->plan, at, error)) return false;
  for (int i = 0; i < j->wanted.n; i++) j->data[i] = plan_output(j->plan, i);
  return true;
}

/* Fills in the readings and the claims' comparisons. False if the true gradient is not finite. */
static bool line_up(judge *j, point at) {
  const problem *p = j->p;
  const cell **first = j->data + j->first_output + p->outputs.n + p->outputs.n, **data = first;
  for (int i = 0; i < p->claim_count; data += 2 + p->claims[i++].candidates.n) {
    j->ruling.readings[i] = (reading){.reference = data[0], .candidates = data + 2};
    if (!cells_are_finite(data[0], claim_size(p, i))) return false;
  }
  j->ruling.anchor = choose_multiples(p, at, j->ruling.readings);
  data = first;
  for (int i = 0; i < p->claim_count; data += 2 + p->claims[i++].candidates.n) {
    const reading *r = &j->ruling.readings[i];
    int read_at = p->rule == MULTIPLE_PER_LAYER ? i : j->ruling.anchor;
    const comparison *anchor = read_at < 0 ? NULL : &j->ruling.comparisons[read_at];
    j->ruling.comparisons[i] = (comparison){p->claims[i].candidates.at[r->chosen],
                                            p->claims[i].reference,
                                            r->candidates[r->chosen],
                                            r->reference,
                                            r->multiple,
                                            data[1] == data[0] ? NULL : data[1],
                                            anchor};
  }
  return true;
}

/* Appends the definition's gradients against the reference, then the forward against the definition's values.
 */
static int line_up_definition(judge *j, point at) {
  const problem *p = j->p;
  if (!j->settings.define) return 0;
  const cell **outputs = arena_array(j->memory, const cell *, p->outputs.n);
  const cell **gradients = arena_array(j->memory, const cell *, graph_arguments(p->g).n);
  j->settings.define(j->settings.context, at, j->memory, outputs, gradients);
  comparison *next = j->ruling.comparisons + p->claim_count;
  for (int i = 0; i < p->claim_count; i++)
    *next++ = (comparison){
        NO_VALUE,  p->claims[i].reference, gradients[p->claims[i].index], j->ruling.readings[i].reference, 1,
        .error = 0};
  for (int i = 0; i < p->outputs.n; i++)
    *next++ =
        (comparison){p->outputs.at[i], NO_VALUE, j->data[j->first_output + i], outputs[i], 1, .error = 0};
  return p->claim_count + p->outputs.n;
}

static const char *describe_mismatch(judge *j, const char *what, const char *name, const mismatch *m) {
  return arena_printf(j->memory, "%s %s at %s: %.17g against %.17g, tolerance %.2g", what, name,
                      dims_text(&m->element).s, m->emitted, m->reference, m->tolerance);
}

static bool definition_objects(judge *j) {
  const problem *p = j->p;
  const comparison *gradients = j->ruling.comparisons + p->claim_count, *outputs = gradients + p->claim_count;
  for (int i = 0; i < p->outputs.n; i++)
    if (outputs[i].worst.count)
      return rule(j, POINT_MISDEFINED,
                  describe_mismatch(j, "the forward differs from its definition in result",
                                    arena_printf(j->memory, "%d", i), &outputs[i].worst));
  for (int i = 0; i < p->claim_count; i++)
    if (gradients[i].worst.count)
      return rule(j, POINT_DISPUTED,
                  describe_mismatch(j, "the closed-form VJP differs from the reference for",
                                    p->claims[i].name, &gradients[i].worst));
  return false;
}

static value is_ordinary(graph *g, value v) {
  return op_binary(g, OP_AND, op_unary(g, OP_IS_FINITE, v), op_compare_to(g, NE, v, 0));
}

static value or_anywhere(graph *g, value so_far, value a, value b) {
  return op_binary(g, OP_OR, so_far, op_reduce_all(g, OP_OR, op_binary(g, OP_AND, a, b)));
}

/* Whether the forward's own arithmetic leaves the range in which f64 can cube a number, as a quotient rule
 * and its cotangent do. Masks underflow to zero on purpose, so that counts only if the forward also meets a
 * pole. */
static bool overflows(judge *j, point at, bool or_underflows, GError **error) {
  const problem *p = j->p;
  graph *g = p->g;
  value wild = op_splat(g, (tensor_type){.element = I1}, 0), vanishes = wild, meets_pole = wild;
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(g, v);
    if (!p->forward[v] || !is_float(g, v)) continue;
    if (or_underflows && n->op == OP_DIVIDE)
      meets_pole =
          or_anywhere(g, meets_pole, is_ordinary(g, n->in.at[0]), op_compare_to(g, EQ, n->in.at[1], 0));
    if (!op_has(n->op, GROWS)) continue;
    value size = op_unary(g, OP_ABS, v), from_ordinary = is_ordinary(g, n->in.at[0]);
    for (int k = 1; k < n->in.n; k++)
      from_ordinary = op_binary(g, OP_AND, from_ordinary, is_ordinary(g, n->in.at[k]));
    wild = or_anywhere(g, wild, from_ordinary, op_compare_to(g, GT, size, 0x1p340));
    if (!or_underflows) continue;
    value tiny = op_binary(g, OP_AND, op_compare_to(g, LT, size, 0x1p-500), op_compare_to(g, NE, v, 0));
    wild = or_anywhere(g, wild, from_ordinary, tiny);
    vanishes = or_anywhere(g, vanishes, from_ordinary, op_compare_to(g, EQ, v, 0));
  }
  g_autoptr(plan) watch = plan_new(g, VALUES(or_anywhere(g, wild, vanishes, meets_pole)), error);
  return watch && plan_run(watch, at, error) && plan_output(watch, 0)->i;
}

static slope_verdict confirm_reference(judge *j, bool thorough, const char **why) {
  const problem *p = j->p;
  double affordable = j->settings.generated ? GENERATED_JACOBIAN_WORK : JACOBIAN_WORK;
  bool chooses = j->settings.oracle == ORACLE_AUTO && thorough;
  if (j->settings.oracle == ORACLE_JACOBIAN || (chooses && p->elements * p->forward_work <= affordable)) {
    slope_verdict answer = confirm_jacobian(j->confirmer, why);
    return answer == SLOPE_CONFIRMED ? confirm_probes(j->confirmer, false, why) : answer;
  }
  return confirm_probes(j->confirmer, chooses && p->claim_count * p->forward_work <= PROBES_WORK, why);
}

static const ruling *settle(judge *j, point at, bool thorough, GError **error) {
  bool differs = false, plainly = false, unmeasurable = false, not_finite = false;
  for (const comparison *x = j->ruling.comparisons; x < j->ruling.comparisons + j->p->claim_count; x++) {
    differs |= x->worst.count > 0, unmeasurable |= x->unmeasurable;
    plainly |= x->worst.count > 0 && !(x->error <= NEGLIGIBLE);
    not_finite |= x->worst.count > 0 && !isfinite(x->worst.emitted);
  }
  bool tied = (differs || j->settings.generated) && !confirm_smooth(j->confirmer);
  if (!tied && differs && !is_costly(j->p) && numeric_decisions(j->oracle)->tape.n > 0)
    tied = hangs_on_ties(&j->comparer, at, j->ruling.comparisons, j->p->claim_count, error);
  if (tied || *error)
    return rule(j, differs ? POINT_TIED : POINT_UNUSABLE, "a decision that matters is tied");
  /* A small value only matters to what divides by it. */
  if ((not_finite || (differs && !is_costly(j->p))) && overflows(j, at, not_finite, error))
    return rule(j, POINT_UNUSABLE, "the forward's own arithmetic overflows");
  if (j->settings.define && definition_objects(j)) return &j->ruling;

  const char *why = NULL;
  /* Where each evaluation counts, the probe along the difference is the one that the verdict needs. */
  slope_verdict answer = differs && is_costly(j->p) ? SLOPE_CONFIRMED : confirm_reference(j, thorough, &why);
  if (answer == SLOPE_CONFIRMED && differs) answer = confirm_difference(j->confirmer, &why);
  if (answer == SLOPE_REFUTED && !is_costly(j->p) &&
      (overflows(j, at, false, error) ||
       (!*error && is_volatile(&j->comparer, at, j->ruling.comparisons, j->p->claim_count, error))))
    answer = SLOPE_UNRESOLVED;
  if (answer == SLOPE_REFUTED) return rule(j, POINT_DISPUTED, why);
  if (answer == SLOPE_UNRESOLVED) return rule(j, plainly ? POINT_DOUBTFUL : POINT_UNUSABLE, why);
  if (unmeasurable)
    return rule(j, plainly ? POINT_DOUBTFUL : POINT_UNUSABLE, "rounding alone can make a gradient NaN");
  return rule(j, differs ? POINT_DIFFERS : POINT_AGREES, NULL);
}

/* Gradients are of the size of the cotangents, or of one another. */
static double negligible_gradient(const judge *j, const cell *const *cotangents) {
  double size = 0;
  for (int i = 0; i < j->p->outputs.n; i++)
    size = fmax(size, cells_typical_size(cotangents[i], count_of(j->p->g, j->p->outputs.at[i])));
  for (int i = 0; i < j->p->claim_count; i++)
    if (j->ruling.comparisons[i].resolved) size = fmax(size, j->ruling.comparisons[i].largest);
  return size * (1e-6 + 1e3 * j->comparer.constants);
}

const ruling *judge_point(judge *j, point at, uint64_t seed, bool thorough, GError **error) {
  const problem *p = j->p;
  if (is_costly(p)) progress_extend(p->work + 2 * p->forward_work);
  if (!evaluate(j, at, error)) return rule(j, POINT_ERROR, NULL);
  const cell **outputs = j->data + j->first_output;
  for (int i = 0; i < p->outputs.n; i++)
    if (!cells_are_finite(outputs[i], count_of(p->g, p->outputs.at[i])))
      return rule(j, POINT_OUTSIDE, "the forward's results are not finite");
  if (!line_up(j, at)) return rule(j, POINT_OUTSIDE, "the true gradient is not finite");
  if (!compare_all(&j->comparer, at, j->ruling.comparisons, p->claim_count + line_up_definition(j, at),
                   error) ||
      !numeric_move_to(j->oracle, &(base_point){at, j->data, outputs, outputs + p->outputs.n}, error))
    return rule(j, POINT_ERROR, NULL);
  j->ruling.negligible = negligible_gradient(j, outputs + p->outputs.n);
  confirmer_move_to(j->confirmer, at, seed);

  g_autoptr(GError) failure = NULL;
  settle(j, at, thorough, &failure);
  if (!failure && numeric_error(j->oracle)) failure = g_error_copy(numeric_error(j->oracle));
  if (!failure) return &j->ruling;
  g_propagate_error(error, g_steal_pointer(&failure));
  return rule(j, POINT_ERROR, NULL);
}
