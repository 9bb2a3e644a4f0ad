/* For each parameter, one value of a step is a constant multiple of the true gradient. Each candidate is
 * measured against it in the graph, so that one evaluation serves for them all. */
#include "harness/verdict/step.h"

#include "harness/problem/step.h"
#include "kernels/ops/build.h"

#include <math.h>

enum { SEARCH_POINTS = 3 };

typedef struct {
  value held;
  double multiple; /* at the first point that shows one, or NaN */
  double off;      /* the largest sine of its angle with the true gradient */
  bool varies;     /* the multiple is another at another point */
} finding;

typedef struct {
  problem *p;
  finding **found; /* by claim: the likeliest, then the other candidates from the earliest */
  double precision;
} search;

static value sum_of_products(graph *g, value a, value b) { return op_reduce_all(g, OP_ADD, op_mul(g, a, b)); }

static plan *plan_search(search *s, GError **error) {
  graph *g = s->p->g;
  values figures = NO_VALUES;
  for (int i = 0; i < s->p->claim_count; i++) {
    const claim *c = &s->p->claims[i];
    value want = op_convert(g, op_flatten(g, c->reference), F64);
    s->found[i] = arena_array(g->memory, finding, c->candidates.n + 1);
    for (int k = 0; k <= c->candidates.n; k++) {
      value held = k ? c->candidates.at[c->candidates.n - k] : c->held;
      value got = op_convert(g, op_flatten(g, step_gradient(s->p, c, held)), F64);
      value multiple = op_div(g, sum_of_products(g, got, want), sum_of_products(g, want, want));
      value rest = op_sub(g, got, op_mul(g, want, op_broadcast(g, multiple, *shape_of(g, want), NO_DIMS)));
      values_push(g, &figures, multiple);
      values_push(g, &figures, op_div(g, sum_of_products(g, rest, rest), sum_of_products(g, got, got)));
      s->found[i][k] = (finding){held, NAN};
    }
  }
  return plan_new(g, figures, error);
}

/* Returns whether any true gradient is finite there, and not zero. */
static bool measure_at(search *s, plan *figures, point at, GError **error) {
  bool shows = false;
  if (!plan_run(figures, at, error)) return false;
  for (int i = 0, output = 0; i < s->p->claim_count; i++)
    for (finding *f = s->found[i]; f <= s->found[i] + s->p->claims[i].candidates.n; f++, output += 2) {
      double multiple = plan_output(figures, output)->f;
      if (!isfinite(multiple)) continue;
      shows = true;
      f->off = fmax(f->off, fmin(sqrt(plan_output(figures, output + 1)->f), 1));
      if (isnan(f->multiple)) f->multiple = multiple;
      f->varies |= fabs(multiple - f->multiple) > s->precision * fabs(multiple);
    }
  return shows;
}

static bool is_clean(const finding *f) { return isnormal(f->multiple) && f->off < CLEAN && !f->varies; }

static bool is_closer(const finding *f, const finding *other) {
  return ALIKE_DISTANCE * f->off + DISTANCE_FLOOR < other->off;
}

/* The candidate that is closest to this multiple of the gradient. Of those that are alike it is the first,
 * with all its terms: one may be zero, as the data's share in the gradient of an attention's key bias is. */
static const finding *holder(const search *s, int i, double multiple) {
  const finding *best = nullptr;
  for (const finding *f = s->found[i]; f <= s->found[i] + s->p->claims[i].candidates.n; f++) {
    if (!is_clean(f) || !(fabs(f->multiple / multiple - 1) < CLEAN)) continue;
    const node *n = node_at(s->p->flat, f->held);
    bool adds_a_term = best && n->op == OP_ADD && values_find(n->in, best->held) >= 0;
    if (!best || is_closer(f, best) || (adds_a_term && !is_closer(best, f))) best = f;
  }
  return best;
}

/* A bias's cotangent has a row for each example in any step, so that alone says nothing. */
static bool can_witness(const search *s, int i, const finding *f) {
  value x = s->p->claims[i].input;
  return f && (count_of(s->p->flat, f->held) == count_of(s->p->g, x) || shape_of(s->p->g, x)->n > 1);
}

static int witnesses(const search *s, int first, int end, double multiple) {
  int count = 0;
  for (int i = first; i < end; i++) count += can_witness(s, i, holder(s, i, multiple));
  return count;
}

/* That of the claims in a range: the expected one if any has it, and otherwise the one that most have. */
static double common_multiple(const search *s, int first, int end) {
  const double expected[] = {1, -1, s->p->step.folded};
  if (s->p->options.scale != 0) return s->p->options.scale;
  for (size_t e = 0; e < G_N_ELEMENTS(expected); e++)
    if (witnesses(s, first, end, expected[e])) return expected[e];
  double best = 1;
  for (int i = first, most = 0; i < end && most < end - i; i++)
    for (const finding *f = s->found[i]; f <= s->found[i] + s->p->claims[i].candidates.n; f++) {
      int count = is_clean(f) ? witnesses(s, first, end, f->multiple) : 0;
      if (count > most) best = f->multiple;
      most = MAX(most, count);
    }
  return best;
}

/* Of a gradient that is wrong: the likeliest, or the first value before it that points the same way at about
 * the right size, since the fault is there already. If the likeliest is unrelated, whichever points most
 * nearly right. */
static const finding *nearest(const search *s, int i, double multiple) {
  const finding *likeliest = s->found[i], *best = likeliest;
  for (const finding *f = likeliest + s->p->claims[i].candidates.n; f > likeliest; f--) {
    bool is_sized = f->multiple / multiple > 1 / ALIKE_DISTANCE && f->multiple / multiple < ALIKE_DISTANCE;
    bool is_parallel = f->held < best->held && fabs(f->off - best->off) < NEGLIGIBLE;
    if (is_sized && (is_parallel || (likeliest->off > UNRELATED && f->off < fmin(best->off, UNRELATED))))
      best = f;
  }
  return best;
}

/* Returns how badly the step fits its loss: from 1 to 2 for each gradient that it lacks. A step holds the
 * gradient of each term of its loss on the way to their sum, so that of a term only counts where it is the
 * likeliest. */
static double choose(const search *s, arena *memory, check_options *o) {
  problem *p = s->p;
  gradient_choice *choices = arena_array(memory, gradient_choice, argument_count(p));
  double common = common_multiple(s, 0, p->claim_count), misfit = fabs(common) != 1 ? 0.5 : 0;
  for (int i = 0; i < p->claim_count; i++) {
    const claim *c = &p->claims[i];
    double multiple = o->per_layer_scale ? common_multiple(s, i, i + 1) : common;
    const finding *right = holder(s, i, multiple), *f = right ? right : nearest(s, i, multiple);
    bool counts = right && (!p->step.loss_is_term || f->held == c->held);
    choices[c->index] = (gradient_choice){values_find(c->candidates, f->held), multiple, counts};
    misfit += counts ? 0 : right ? 2 : 1 + f->off;
  }
  o->choices = choices;
  return misfit;
}

static double search_loss(const problem *first, point failing, arena *memory, check_options *o,
                          GError **error) {
  g_autoptr(problem) p = problem_read(&first->files, o, nullptr, error);
  sampler *points = p ? sampler_new(p, o->seed, error) : nullptr;
  if (!points) return INFINITY;
  search s = {p, arena_array(p->g->memory, finding *, p->claim_count), CLEAR * least_precision(p)};
  g_autoptr(plan) figures = plan_search(&s, error);
  for (int n = 0, shown = 0; !*error && shown < SEARCH_POINTS && n < p->effort.attempts; n++) {
    bool shows = measure_at(&s, figures, !n && failing ? failing : sampler_draw_scaled(points, n, 1), error);
    if (!shows && !*error) domain_search(points, error);
    shown += shows;
    /* No multiple that depends on the data is 1 by chance, and a large step's points are dear. */
    if (shows && p->effort.single_point && witnesses(&s, 0, p->claim_count, 1)) break;
  }
  return *error ? INFINITY : choose(&s, memory, o);
}

gradient_choice *choices_of_problem(const problem *p, arena *memory) {
  gradient_choice *choices = arena_array(memory, gradient_choice, argument_count(p));
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++)
    choices[c->index] = (gradient_choice){values_find(c->candidates, c->held), c->multiple};
  return choices;
}

bool search_step(const evidence *e, check_options *found, GError **error) {
  const problem *p = e->p;
  arena *memory = e->result->memory;
  /* A value may be the gradient at most points, as it is before a clip bites. Another loss reads other
   * arguments. */
  point failing = e->failure_count ? e->failures->where.at : nullptr;
  g_autofree bool *has_a_loss = g_new0(bool, argument_count(p));
  double least = INFINITY;
  for (int rank = 0; rank < MAX(p->step.loss_count, 1) && least > 0; rank++) {
    check_options tried = p->options;
    tried.loss_rank = rank;
    double misfit = search_loss(p, rank ? nullptr : failing, memory, &tried, error);
    if (*error) return false;
    for (int i = 0; i < argument_count(p); i++) has_a_loss[i] |= tried.choices[i].is_right;
    if (!(misfit < least - BETTER_FIT)) continue;
    least = misfit;
    *found = tried;
  }
  bool differs = found->loss_rank;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    const gradient_choice *now = &found->choices[c->index];
    differs |= now->candidate != values_find(c->candidates, c->held) || now->multiple != c->multiple;
  }
  for (int i = 0; i < argument_count(p) && p->step.loss_is_open; i++)
    differs |= found->choices[i].has_other_loss = has_a_loss[i] && !found->choices[i].is_right;
  return differs;
}
