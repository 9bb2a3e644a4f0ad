/* A compiled kernel against its reference. Each element is held to what careful code in the kernel's types
 * could lose. */
#include "harness/verdict/judge.h"

#include "harness/verdict/confirm.h"
#include "kernels/ops/build.h"
#include "kernels/ops/kernel.h"
#include "oracles/error_bound.h"
#include "support/mix.h"

#include <math.h>

/* Its own values are the references; the bounds of those, and of the outputs; and what coverage and power
 * watch. */
typedef struct {
  judge base;
  const role *roles;
  scope seen;
  int branch_watches;
  confirmer confirmer;
  bounded *allowed; /* by claim */
  /* By claim, and then by output: the largest entry at the first point, for cotangents of size 1. */
  double *usual;
  double cotangent_size;
  bool has_begun;
} kernel_judge;

static bool is_narrow(const graph *g, value v) { return element_of(g, v) == F16 || element_of(g, v) == BF16; }

bool rounds_on_the_way(const problem *p) {
  bool rounds = has_flag(p->compiled, VJPCHECK_ROUNDS_INSIDE);
  for (value v = 1; v < p->known; v++) {
    const node *n = node_at(p->g, v);
    for (int k = 0; p->forward[v] && !op_is_view(n->op) && k < n->in.n; k++)
      rounds |= is_narrow(p->g, n->in.at[k]) && behind_views(p->g, n->in.at[k])->in.n > 0;
  }
  return rounds;
}

static double largest_entry(const cell *x, int64_t count) {
  double largest = 0;
  for (int64_t k = 0; k < count; k++) largest = MAX(largest, fabs(x[k].f));
  return largest;
}

/* Another formula for the same function cancels elsewhere, at the size that the tensor has here or usually.
 */
static double floor_for(const kernel_judge *j, int n, const cell *want, int64_t count, double scale) {
  double largest = largest_entry(want, count);
  if (!j->has_begun) j->usual[n] = largest / scale;
  return OTHER_FORMULA_ULPS * dtype_epsilon(working_type(j->base.p->compiled->coarsest)) *
         fmax(largest, j->usual[n] * scale);
}

/* Code may overflow or underflow at such inputs, unless edges are asked for. */
static bool is_huge(const kernel_judge *j, point at) {
  const problem *p = j->base.p;
  for (int i = 0; i < argument_count(p) && !p->options.edges; i++)
    if (is_free(&j->roles[i]) && largest_entry(at[i], argument_at(p, i)->count) > ORDINARY_LIMIT) return true;
  return false;
}

/* Whether an exponential is subnormal in f32, where it has few digits. */
static bool underflows(const problem *p, point at, GError **error) {
  graph *g = p->g;
  value any = op_splat(g, (tensor_type){.element = I1}, 0);
  for (value v = 1; v < p->known; v++) {
    if (!p->forward[v] || node_at(g, v)->op != OP_EXP) continue;
    value is_subnormal =
        op_binary(g, OP_AND, op_compare_to(g, LT, v, FLT_MIN), op_compare_to(g, GT, v, FLT_TRUE_MIN / 2.0));
    any = op_binary(g, OP_OR, any, op_reduce_all(g, OP_OR, is_subnormal));
  }
  g_autoptr(plan) watch = plan_new(g, VALUES(any), error);
  return watch && plan_run(watch, at, error) && plan_output(watch, 0)->i;
}

/* Returns a ruling unless they are right and finite. */
static const ruling *rule_on_outputs(kernel_judge *j, point at, GError **error) {
  const problem *p = j->base.p;
  const compiled *c = p->compiled;
  caller *k = j->base.kernel;
  for (int i = 0, n = 0; i < c->outputs.n && (k->has_run || !is_huge(j, at)); i++) {
    const buffer *y = &c->outputs.at[i];
    if (!has_role(y, VJPCHECK_VARIABLE)) continue;
    comparison x = {.got = k->got.outputs[i], .want = j->base.outputs[n]};
    compare_within(&x, &(bounded){&y->type, j->base.own[2 * p->claim_count + n],
                                  .floor = floor_for(j, p->claim_count + n, x.want, y->count, 1)});
    n++;
    if (x.worst.count && is_huge(j, at) && underflows(p, at, error))
      return judge_rule(&j->base, POINT_UNUSABLE, (reason){REASON_ARITHMETIC_OVERFLOWS});
    if (x.worst.count) return judge_wrong_output(&j->base, y, &x.worst);
  }
  return k->has_run ? nullptr : judge_rule(&j->base, POINT_OUTSIDE, (reason){REASON_FORWARD_NOT_FINITE});
}

/* The backward, on what the forward might as well have left for it. */
static bool run_jittered(const judge *j, int sample, double ulps, const yield *into) {
  caller *k = j->kernel;
  if (!compiled_forward(k->c, NAN)) return false;
  compiled_jitter_outputs(k->c, mix((uint64_t)sample, 0), ulps, j->outputs);
  return caller_call_backward(k, into);
}

static bool is_open(const comparison *x) { return x->worst.count && isfinite(x->worst.emitted); }

/* A change that shows on one side alone may be a decision, so the lesser counts. It is only known to within
 * the gradient's own rounding. Returns the largest. */
static double widen_claim(kernel_judge *j, int i, const cell *one_side, double *spread) {
  const problem *p = j->base.p;
  const cell *got = j->base.ruling.comparisons[i].got,
             *other_side = j->base.kernel->again.gradients[p->claims[i].index];
  double widest = 0, epsilon = dtype_epsilon(j->allowed[i].type->element);
  for (int64_t e = 0, count = claim_size(p, i); e < count; e++) {
    double up = fabs(one_side[e].f - got[e].f), down = fabs(other_side[e].f - got[e].f);
    double moved = SAVED_MARGIN / SAVED_ULPS * (MIN(up, down) + epsilon * fabs(got[e].f));
    if (up + down > 0 && up + down < INFINITY) spread[e] = MAX(spread[e], moved);
    widest = MAX(widest, spread[e]);
  }
  return widest;
}

/* A backward may read what the forward left, which was rounded. Only the kernel knows whether it does, so
 * that is measured on it. */
static void allow_for_saved(kernel_judge *j) {
  const problem *p = j->base.p;
  caller *k = j->base.kernel;
  g_autoptr(arena) memory = arena_new();
  yield one_side = yield_new(k->c, memory);
  for (int i = 0; i < p->claim_count; i++)
    j->allowed[i].spread = arena_array(memory, double, claim_size(p, i) + 1);
  bool helps = true;
  for (int sample = 0; sample < MOST_SAVED_SAMPLES && helps; sample++) {
    if (!run_jittered(&j->base, sample, SAVED_ULPS, &one_side) ||
        !run_jittered(&j->base, sample, -SAVED_ULPS, &k->again))
      return;
    helps = false;
    for (int i = 0; i < p->claim_count; i++) {
      comparison *x = &j->base.ruling.comparisons[i];
      if (!is_open(x)) continue;
      double widest = widen_claim(j, i, one_side.gradients[p->claims[i].index], j->allowed[i].spread);
      int64_t before = x->worst.count;
      compare_within(x, &j->allowed[i]);
      bool is_stuck = x->worst.count > MANY_STUCK && x->worst.count > before - before / MANY_STUCK;
      double excess = fabs(x->worst.emitted - x->worst.reference) - x->worst.tolerance;
      helps |=
          is_open(x) && (sample < LEAST_SAVED_SAMPLES || (!is_stuck && excess < SAVED_HOPELESS * widest));
    }
  }
}

static bool compare_gradients(kernel_judge *j) {
  const problem *p = j->base.p;
  bool differs = false;
  for (int i = 0; i < p->claim_count; i++) {
    comparison *x = &j->base.ruling.comparisons[i];
    *x = (comparison){NO_VALUE, p->claims[i].reference, j->base.kernel->got.gradients[p->claims[i].index],
                      j->base.own[i]};
    j->allowed[i] = (bounded){type_of(p->g, p->claims[i].input), j->base.own[p->claim_count + i],
                              .floor = floor_for(j, i, x->want, claim_size(p, i), j->cotangent_size)};
    compare_within(x, &j->allowed[i]);
    if (p->claims[i].opaque_line) x->worst.count = 0;
    differs |= x->worst.count > 0;
  }
  if (!differs) return false;
  allow_for_saved(j);
  differs = false;
  for (int i = 0; i < p->claim_count; i++) differs |= j->base.ruling.comparisons[i].worst.count > 0;
  return differs;
}

/* Two programs that agree confirm one another, so differences are only asked at first, and before a failure.
 */
static const ruling *look_for_doubt(kernel_judge *j, const visit *v, bool differs) {
  const problem *p = j->base.p;
  for (int i = 0; differs && i < p->claim_count; i++)
    if (!isfinite(j->base.ruling.comparisons[i].worst.emitted) && is_huge(j, v->at))
      return judge_rule(&j->base, POINT_UNUSABLE, (reason){REASON_ARITHMETIC_OVERFLOWS});
  if (differs && !caller_repeats(j->base.kernel, REPEATS)) return judge_offence(&j->base, p->compiled);
  if (!differs && j->has_begun) return nullptr;
  confirmer_move_to(&j->confirmer, v->at, v->seed);
  slope_verdict answer =
      differs ? confirm_difference(&j->confirmer) : confirm_reference(&j->confirmer, false);
  if (answer == SLOPE_CONFIRMED || (!differs && answer != SLOPE_REFUTED)) return nullptr;
  return judge_rule(&j->base, answer == SLOPE_REFUTED ? POINT_DISPUTED : POINT_DOUBTFUL, j->confirmer.found);
}

/* Gradients are of the size of the cotangents, or of one another. */
static double negligible_gradient(const kernel_judge *j) {
  double size = j->cotangent_size;
  for (int i = 0; i < j->base.p->claim_count; i++)
    if (j->base.ruling.comparisons[i].resolved) size = fmax(size, j->base.ruling.comparisons[i].largest);
  return CHECKED * size;
}

static void rule_on_claims(kernel_judge *j) {
  const problem *p = j->base.p;
  ruling *r = &j->base.ruling;
  double negligible = negligible_gradient(j);
  for (int i = 0; i < p->claim_count; i++) {
    const comparison *x = &r->comparisons[i];
    bool has_faded = x->largest < CHECKED * j->usual[i] * j->cotangent_size;
    showing shows = x->worst.count             ? SHOWS_WRONG
                    : x->resolved              ? SHOWS_RIGHT
                    : !x->zero && !has_faded   ? SHOWS_SWAMPED
                    : x->loosest <= negligible ? SHOWS_ZERO
                                               : SHOWS_BLURRED;
    bool dead =
        x->largest == 0 && claim_size(p, i) > 0 && node_at(p->g, p->claims[i].reference)->op != OP_CONSTANT;
    r->claims[i] = (claim_ruling){shows, x->error, x->worst, dead,
                                  .size = shows == SHOWS_RIGHT ? x->mean : j->cotangent_size};
  }
}

static const ruling *rule_within_bounds(judge *base, const visit *v, GError **error) {
  kernel_judge *j = (kernel_judge *)base;
  const problem *p = base->p;
  if (!judge_move_to(base, v->at, error)) return &base->ruling;
  for (int i = 0; i < p->claim_count; i++)
    if (!cells_are_finite(base->own[i], claim_size(p, i)))
      return judge_rule(base, POINT_OUTSIDE, (reason){REASON_GRADIENT_NOT_FINITE});
  if (judge_call(base, v->at) || rule_on_outputs(j, v->at, error)) return &base->ruling;
  j->cotangent_size = 0;
  for (int i = 0; i < p->outputs.n; i++)
    j->cotangent_size = fmax(j->cotangent_size, cells_typical_size(base->outputs[p->outputs.n + i],
                                                                   count_of(p->g, p->outputs.at[i])));
  bool differs = compare_gradients(j);
  if (judge_offence(base, p->compiled) || look_for_doubt(j, v, differs)) return &base->ruling;
  j->has_begun = true;
  rule_on_claims(j);
  if (j->seen.power)
    scope_add(j->seen, &base->ruling, base->own + 2 * p->claim_count + p->outputs.n, j->branch_watches);
  return judge_rule_by_claims(base);
}

judge *kernel_judge_new(const problem *p, const role *roles, scope seen) {
  kernel_judge *j = judge_alloc(sizeof *j, (judge){.p = p, .rule = rule_within_bounds});
  graph *g = p->g;
  arena *memory = j->base.memory;
  const compiled *c = p->compiled;
  values references = problem_claimed(p), inputs = NO_VALUES;
  for (int i = 0; i < p->claim_count; i++) values_push(g, &inputs, p->claims[i].input);
  care how = {working_type(c->coarsest), c->coarsest, has_flag(c, VJPCHECK_ROUNDS_INSIDE) ? c->coarsest : F64,
              KERNEL_OP_ULPS, inputs};
  values own = values_append(g, references, error_bounds(g, values_append(g, references, p->outputs), how));
  judge_watch(&j->base, values_append(g, own, scope_watch(seen, p, &j->branch_watches)));
  j->base.ruling.comparisons = arena_array(memory, comparison, p->claim_count);
  j->roles = roles;
  j->seen = seen;
  j->confirmer = confirmer_new(memory, p, roles, j->base.ruling.oracle, j->base.ruling.comparisons);
  j->allowed = arena_array(memory, bounded, p->claim_count);
  j->usual = arena_array(memory, double, p->claim_count + p->outputs.n);
  return &j->base;
}
