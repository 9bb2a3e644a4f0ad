/* The claims against the reference, and the reference against the other oracles. */
#include "harness/verdict/judge.h"

#include "harness/verdict/confirm.h"
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "support/progress.h"

#include <math.h>

/* Its own values are, for each claim, the reference, the sizes of its terms, and the emitted gradient; then
 * what coverage and power watch. */
typedef struct {
  judge base;
  scope seen;
  int branch_watches;
  const value *compared; /* the first of its own values */
  confirmer confirmer;
  comparer comparer;
} reference_judge;

/* A sum's rounding goes by the sizes of its terms, which may be far more than the sum: a true gradient can be
 * zero. NO_VALUE if `v` is no such sum. */
static value term_sizes(graph *g, value v) {
  const node *n = node_at(g, v);
  bool sums = n->op == OP_REDUCE && ((const reduce_attr *)n->attr)->combine == OP_ADD;
  if (!sums && n->op != OP_RESHAPE && n->op != OP_TRANSPOSE && n->op != OP_CONVERT) return NO_VALUE;
  value inner = term_sizes(g, n->in.at[0]);
  if (!inner && sums) inner = op_unary(g, OP_ABS, n->in.at[0]);
  return inner ? graph_copy_node(g, n, VALUES(inner)) : NO_VALUE;
}

/* Fills in the claims' comparisons. False if the true gradient is not finite. */
static bool line_up(reference_judge *j) {
  const problem *p = j->base.p;
  const cell **data = j->base.own;
  const value *compared = j->compared;
  for (int i = 0; i < p->claim_count; i++, data += 3, compared += 3) {
    if (!cells_are_finite(data[0], claim_size(p, i))) return false;
    j->base.ruling.comparisons[i] =
        (comparison){compared[2], compared[0],           data[2],
                     data[0],     p->claims[i].multiple, data[1] == data[0] ? nullptr : data[1]};
  }
  return true;
}

/* Appends the definition's gradients against the reference, then the forward against its values. */
static int line_up_definition(reference_judge *j, point at) {
  const problem *p = j->base.p;
  if (!p->define) return 0;
  const cell **outputs = arena_array(j->base.memory, const cell *, p->outputs.n);
  const cell **gradients = arena_array(j->base.memory, const cell *, argument_count(p));
  p->define(p->definition, at, j->base.memory, outputs, gradients);
  comparison *first = j->base.ruling.comparisons, *next = first + p->claim_count;
  for (int i = 0; i < p->claim_count; i++)
    *next++ = (comparison){NO_VALUE, p->claims[i].reference, gradients[p->claims[i].index], first[i].want, 1};
  for (int i = 0; i < p->outputs.n; i++)
    *next++ = (comparison){p->outputs.at[i], NO_VALUE, j->base.outputs[i], outputs[i], 1};
  return p->claim_count + p->outputs.n;
}

static const ruling *objection_of_definition(judge *j) {
  const problem *p = j->p;
  const comparison *gradients = j->ruling.comparisons + p->claim_count, *outputs = gradients + p->claim_count;
  for (int i = 0; i < p->outputs.n; i++) {
    const mismatch *m = &outputs[i].worst;
    if (m->count)
      return judge_rule(j, POINT_BROKEN,
                        (reason){REASON_MISDEFINED, .numbers = {i, m->emitted, m->reference}, m->element});
  }
  for (int i = 0; i < p->claim_count; i++) {
    const mismatch *m = &gradients[i].worst;
    if (m->count)
      return judge_rule(
          j, POINT_DISPUTED,
          (reason){REASON_CLOSED_FORM, p->claims[i].name, nullptr, {m->emitted, m->reference}, m->element});
  }
  return nullptr;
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
static bool overflows(const problem *p, point at, bool or_underflows, GError **error) {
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
    wild = or_anywhere(g, wild, from_ordinary, op_compare_to(g, GT, size, CUBABLE));
    if (!or_underflows) continue;
    value tiny = op_binary(g, OP_AND, op_compare_to(g, LT, size, UNDERFLOW), op_compare_to(g, NE, v, 0));
    wild = or_anywhere(g, wild, from_ordinary, tiny);
    vanishes = or_anywhere(g, vanishes, from_ordinary, op_compare_to(g, EQ, v, 0));
  }
  g_autoptr(plan) watch = plan_new(g, VALUES(or_anywhere(g, wild, vanishes, meets_pole)), error);
  return watch && plan_run(watch, at, error) && plan_output(watch, 0)->i;
}

/* Returns a ruling if the point has to be set aside. */
static const ruling *look_for_doubt(reference_judge *j, const visit *v, GError **error) {
  const problem *p = j->base.p;
  const comparison *found = j->base.ruling.comparisons;
  bool differs = false, plainly = false, unmeasurable = false, not_finite = false;
  for (const comparison *x = found; x < found + p->claim_count; x++) {
    differs |= x->worst.count > 0;
    unmeasurable |= x->unmeasurable;
    plainly |= x->worst.count > 0 && !(x->error <= NEGLIGIBLE);
    not_finite |= x->worst.count > 0 && !isfinite(x->worst.emitted);
  }
  if ((differs || p->is_bridge) && !confirm_smooth(&j->confirmer))
    return judge_rule(&j->base, differs ? POINT_TIED : POINT_UNUSABLE, (reason){REASON_TIED});
  /* A small value only matters to what divides by it. */
  if (differs && (overflows(p, v->at, not_finite, error) || *error))
    return judge_rule(&j->base, POINT_UNUSABLE, (reason){REASON_ARITHMETIC_OVERFLOWS});
  if (p->define && objection_of_definition(&j->base)) return &j->base.ruling;

  slope_verdict answer =
      differs ? confirm_difference(&j->confirmer) : confirm_reference(&j->confirmer, v->thorough);
  if (answer == SLOPE_REFUTED && (overflows(p, v->at, false, error) || *error ||
                                  is_volatile(&j->comparer, v->at, found, p->claim_count, error)))
    answer = SLOPE_UNRESOLVED;
  if (answer == SLOPE_CONFIRMED && !unmeasurable) return nullptr;
  return judge_rule(&j->base,
                    answer == SLOPE_REFUTED ? POINT_DISPUTED
                    : plainly               ? POINT_DOUBTFUL
                                            : POINT_UNUSABLE,
                    answer == SLOPE_CONFIRMED ? (reason){REASON_ROUNDS_TO_NAN} : j->confirmer.found);
}

/* Gradients are of the size of the cotangents, or of one another. */
static double negligible_gradient(const reference_judge *j) {
  const problem *p = j->base.p;
  const comparison *found = j->base.ruling.comparisons;
  double size = 0;
  for (int i = 0; i < p->outputs.n; i++)
    size =
        fmax(size, cells_typical_size(j->base.outputs[p->outputs.n + i], count_of(p->g, p->outputs.at[i])));
  for (int i = 0; i < p->claim_count; i++)
    if (found[i].resolved) size = fmax(size, found[i].largest);
  return size * (ZERO_SHARE + ZERO_FLOORS * j->comparer.relative);
}

static void rule_on_claim(reference_judge *j, int i) {
  const problem *p = j->base.p;
  ruling *r = &j->base.ruling;
  const comparison *x = &r->comparisons[i];
  showing shows = x->worst.count                         ? SHOWS_WRONG
                  : x->resolved                          ? SHOWS_RIGHT
                  : !x->zero                             ? SHOWS_SWAMPED
                  : x->loosest <= negligible_gradient(j) ? SHOWS_ZERO
                                                         : SHOWS_BLURRED;
  bool dead =
      x->largest == 0 && claim_size(p, i) > 0 && node_at(p->g, p->claims[i].reference)->op != OP_CONSTANT;
  r->claims[i] = (claim_ruling){shows, x->error, x->worst, dead};
  r->claims[i].size = fmax(x->mean, shows == SHOWS_RIGHT ? 0 : x->loosest / SPECIAL_SHARE);
}

static const ruling *rule_by_reference(judge *base, const visit *v, GError **error) {
  reference_judge *j = (reference_judge *)base;
  const problem *p = base->p;
  progress_expect(p->work + 2 * p->forward_work);
  if (!judge_move_to(base, v->at, error)) return &base->ruling;
  if (!line_up(j)) return judge_rule(base, POINT_OUTSIDE, (reason){REASON_GRADIENT_NOT_FINITE});
  int count = p->claim_count + line_up_definition(j, v->at);
  if (!compare_all(&j->comparer, v->at, base->ruling.comparisons, count, error)) return nullptr;
  for (int i = 0; i < p->claim_count; i++)
    if (p->claims[i].opaque_line) base->ruling.comparisons[i].worst.count = 0;
  confirmer_move_to(&j->confirmer, v->at, v->seed);
  const ruling *doubt = look_for_doubt(j, v, error);
  if (*error || doubt) return doubt;
  for (int i = 0; i < p->claim_count; i++) rule_on_claim(j, i);
  if (j->seen.power)
    scope_add(j->seen, &base->ruling, base->outputs + j->comparer.roots.n, j->branch_watches);
  return judge_rule_by_claims(base);
}

static void clear(judge *base) { comparer_clear(&((reference_judge *)base)->comparer); }

/* At a sentinel the function jumps, so the element has no gradient to compare. */
static value without_held(graph *g, const role *r, const claim *c, value gradient) {
  for (int i = 0; i < r->landmark_count && node_at(g, c->reference)->op != OP_CONSTANT; i++)
    gradient = op_mask(g, op_compare_to(g, NE, c->input, r->landmarks[i]), gradient);
  return gradient;
}

judge *reference_judge_new(const problem *p, const role *roles, scope seen) {
  reference_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_by_reference, .clear = clear});
  graph *g = p->g;
  arena *memory = j->base.memory;
  ruling *r = &j->base.ruling;
  values watched = scope_watch(seen, p, &j->branch_watches), gradients = NO_VALUES;
  r->comparisons = arena_array(memory, comparison, 2 * p->claim_count + p->outputs.n);
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    value terms = term_sizes(g, c->reference);
    value reference = without_held(g, &roles[c->index], c, c->reference);
    values_push(g, &gradients, reference);
    values_push(g, &gradients, terms ? terms : reference);
    values_push(g, &gradients, without_held(g, &roles[c->index], c, c->emitted));
  }
  judge_watch(&j->base, values_append(g, gradients, watched));
  j->seen = seen;
  j->compared = gradients.at;
  j->confirmer = confirmer_new(memory, p, roles, r->oracle, r->comparisons);
  j->comparer =
      comparer_for(p, values_append(g, values_append(g, p->outputs, p->cotangents), gradients), false);
  j->comparer.noise.first_slope = p->known;
  j->comparer.noise.slope_share = j->comparer.noise.constants ? SLOPE_SHARE : 0;
  return &j->base;
}
