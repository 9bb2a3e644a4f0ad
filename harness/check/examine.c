#include "harness/check/examine.h"

#include "harness/check/coverage.h"
#include "harness/check/domain.h"
#include "harness/check/edges.h"
#include "harness/check/exhibits.h"
#include "harness/check/pattern.h"
#include "support/mix.h"

#include <math.h>
#include <string.h>

/* While something is still unseen, a problem gets PERSISTENCE times the points that it deserves. */
enum { PERSISTENCE = 3, LEAST_ATTEMPTS = 4, GENERATED_ATTEMPTS = 12, MOST_LISTED = 8 };

typedef struct {
  bool resolved;         /* seen to agree to several digits */
  bool swamped;          /* seen within a tolerance as large as itself, without being zero */
  bool dead;             /* seen to be exactly zero, though the forward reads its input */
  bool descends, stalls; /* a step that accumulates gradients moves only now and then */
} evidence;

typedef struct {
  const examination *e;
  case_result *result;
  const problem *p;
  judge *judge;
  sampler *sampler;
  coverage *coverage;
  domain_kind *domains; /* NULL until they have been searched for */
  bool searched;
  evidence *evidence; /* by entry of the result */
  int tied_points, worst_point, most_wrong, last_point;
  reading *usual; /* by claim: the candidate and the multiple, NaN if that is not the same at every point */
  const ruling *last;
  point at;
  const char *obstacle, *doubt;
  GError *error;
} examiner;

static int by_argument(const void *left, const void *right) {
  return ((const gradient_result *)left)->index - ((const gradient_result *)right)->index;
}

gradient_result *gradient_of(const case_result *result, const claim *c) {
  return bsearch(&(gradient_result){.index = c->index}, result->gradients, (size_t)result->gradient_count,
                 sizeof(gradient_result), by_argument);
}

static const char *keep(const examiner *x, const char *text) {
  return arena_text(x->result->memory, text, strlen(text));
}

static bool has_same_claims(const examiner *x, const problem *p) {
  bool same = p->claim_count == x->result->gradient_count;
  for (int i = 0; same && i < p->claim_count; i++) same = gradient_of(x->result, &p->claims[i]) != NULL;
  return same;
}

static const ruling *judge_drawn(examiner *x, int number, const domain_kind *domains) {
  static const ruling failed = {.outcome = POINT_ERROR};
  static const ruling changed = {.outcome = POINT_UNUSABLE,
                                 .why = "a loop that does not run leaves a parameter unread"};
  const examination *e = x->e;
  x->at = sampler_draw(x->sampler, e->first_point + number, domains);
  if (e->problem_at) {
    g_clear_pointer(&x->judge, judge_free);
    /* A loop may run away at one point, and be fine at the next. */
    g_autoptr(GError) runaway = NULL;
    x->p = e->problem_at(e->context, x->at, &runaway);
    if (!x->p && x->result->points == 0) g_propagate_error(&x->error, g_steal_pointer(&runaway));
    if (!x->p || !has_same_claims(x, x->p)) return x->error ? &failed : &changed;
  }
  if (!x->judge) x->judge = judge_new(x->p, &e->judging);
  return judge_point(x->judge, x->at, mix(~e->seed, (uint64_t)number), x->result->points == 0, &x->error);
}

/* A cheap problem tries each point unrestricted first, since at another scale the restriction may not be
 * needed. */
static const ruling *judge_numbered(examiner *x, int number) {
  const problem *p = x->e->problem;
  const ruling *r = judge_drawn(x, number, is_costly(p) ? x->domains : NULL);
  if (r->outcome == POINT_OUTSIDE && !x->searched) {
    domain_kind *domains = arena_array(p->g->memory, domain_kind, graph_arguments(p->g).n);
    bool found = false;
    x->searched = true;
    domain_search(p, x->e->roles, x->sampler, domains, &found, &x->error);
    x->domains = found ? domains : NULL;
  } else if (is_costly(p)) {
    return r;
  }
  return r->outcome == POINT_OUTSIDE && x->domains && !x->error ? judge_drawn(x, number, x->domains) : r;
}

static bool record_claim(examiner *x, const claim *c, const comparison *found, const reading *read) {
  gradient_result *g = gradient_of(x->result, c);
  evidence *seen = &x->evidence[g - x->result->gradients];
  bool misdirected = read->motion > 0 && found->worst.count == 0 && found->resolved;
  if (g->verdict != VERDICT_FAIL && (found->worst.count || misdirected)) {
    g->verdict = VERDICT_FAIL, g->worst = found->worst, g->error = found->error;
    g->looks_like = is_left_alone(x->p, c)
                        ? "no result updates it. If it is frozen on purpose, say so with --skip"
                    : misdirected ? "the update ascends: it moves along the gradient, not against it"
                                  : describe_pattern(x->result->memory, found, shape_of(x->p->g, c->input));
    exhibits_gather(x->result, x->p, c, found, x->at, judge_oracle(x->judge));
  } else if (g->verdict != VERDICT_FAIL && found->resolved) {
    g->error = MAX(g->error, found->error);
  }
  seen->resolved |= found->resolved;
  seen->descends |= found->resolved && read->motion < 0, seen->stalls |= found->resolved && read->motion == 0;
  seen->swamped |= !found->resolved && !found->zero;
  seen->dead = found->largest == 0 && g->elements > 0 && node_at(x->p->g, c->reference)->op != OP_CONSTANT;
  return found->worst.count > 0;
}

static void note_multiple(examiner *x, const ruling *r) {
  const problem *p = x->p;
  if (p->rule == MULTIPLE_PER_LAYER)
    case_note(x->result, "each gradient may be its own multiple of the loss's");
  else if (p->rule == MULTIPLE_SHARED && r->anchor >= 0)
    case_note(x->result, "the gradients are %.6g times the loss's, as read at %s",
              r->readings[r->anchor].multiple, p->claims[r->anchor].name);
}

static void record(examiner *x, int number, const ruling *r) {
  if (r->outcome == POINT_DISPUTED)
    case_conclude(x->result, VERDICT_INCONCLUSIVE, "the oracles disagree: %s", r->why);
  if (r->outcome == POINT_MISDEFINED) case_conclude(x->result, VERDICT_FAIL, "%s", r->why);
  x->tied_points += r->outcome == POINT_TIED;
  if (r->outcome == POINT_DOUBTFUL && !x->doubt) x->doubt = keep(x, r->why);
  if (r->outcome != POINT_AGREES && r->outcome != POINT_DIFFERS) {
    if (r->why && !x->obstacle) x->obstacle = keep(x, r->why);
    return;
  }
  if (x->result->points++ == 0) {
    note_multiple(x, r);
    x->usual = arena_copy(x->e->problem->g->memory, r->readings, sizeof(reading) * (size_t)x->p->claim_count);
    if (x->e->multiple) *x->e->multiple = r->readings[MAX(r->anchor, 0)].multiple;
  }
  for (int i = 0; x->e->judging.edges && i < x->p->claim_count; i++)
    if (!(fabs(r->readings[i].multiple / x->usual[i].multiple - 1) < 1e-6)) x->usual[i].multiple = NAN;
  if (x->coverage) coverage_add(x->coverage, x->p, judge_decisions(x->judge), r->tape);
  int wrong = 0;
  for (int i = 0; i < x->p->claim_count; i++)
    wrong += record_claim(x, &x->p->claims[i], &r->comparisons[i], &r->readings[i]);
  if (wrong > x->most_wrong) x->most_wrong = wrong, x->worst_point = number;
}

/* Whether more points could still change the verdict, or add to what a pass means. */
static bool is_unsettled(const examiner *x) {
  if (x->most_wrong) return false;
  bool unsettled = x->result->points == 0 || x->doubt;
  for (int i = 0; i < x->result->gradient_count; i++) {
    const evidence *seen = &x->evidence[i];
    unsettled |= seen->stalls && !seen->descends;
    unsettled |= !seen->resolved && (seen->swamped || (seen->dead && !x->e->judging.generated));
  }
  if (unsettled || !x->coverage || is_costly(x->e->problem)) return unsettled;
  g_autoptr(GArray) gaps = coverage_gaps(x->coverage);
  return gaps->len > 0;
}

static void note_gaps(const examiner *x) {
  g_autoptr(GArray) gaps = coverage_gaps(x->coverage);
  g_autoptr(GString) lines = g_string_new(NULL);
  for (guint i = 0; i < MIN(gaps->len, MOST_LISTED); i++)
    g_string_append_printf(lines, "%s%d", i ? ", " : "", g_array_index(gaps, int, i));
  if (gaps->len > MOST_LISTED) g_string_append_printf(lines, " and %u more", gaps->len - MOST_LISTED);
  if (gaps->len)
    case_note(x->result, "only one side was seen of the decision on line%s %s", gaps->len > 1 ? "s" : "",
              lines->str);
}

/* A forward that is a polynomial fitted to some function, with the backward of the function itself, differs
 * so. */
static void note_tiny_errors(const examiner *x) {
  const problem *p = x->e->problem;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    const gradient_result *g = gradient_of(x->result, c);
    bool tiny = g->worst.count && g->error <= ldexp(32, -dtype_precision(element_of(p->g, c->input))) &&
                g->error < 1e-5;
    if (g->verdict == VERDICT_FAIL && !tiny) return;
  }
  case_note(x->result, "the error is a few ulps of the declared type: perhaps the forward approximates a "
                       "function, and the backward is the exact one's");
}

static void conclude(examiner *x) {
  case_result *result = x->result;
  const problem *p = x->e->problem;
  bool failed = false, resolved = false, dead = false;
  const char *swamped = NULL;
  for (int i = 0; i < result->gradient_count; i++) {
    gradient_result *g = &result->gradients[i];
    const evidence *seen = &x->evidence[i];
    if (g->verdict != VERDICT_FAIL && seen->stalls && !seen->descends)
      g->verdict = VERDICT_FAIL,
      g->looks_like = "the update does not descend: it is the same whatever the gradient's sign";
    failed |= g->verdict == VERDICT_FAIL, resolved |= seen->resolved, dead |= seen->dead;
    if (g->verdict == VERDICT_FAIL) continue;
    g->zero = result->points > 0 && !seen->resolved && !seen->swamped;
    if (result->points == 0 || (seen->swamped && !seen->resolved))
      g->verdict = VERDICT_INCONCLUSIVE, g->error = NAN, swamped = g->input;
  }
  if (failed) result->verdict = VERDICT_FAIL, result->message = NULL, note_tiny_errors(x);
  if (x->error) case_conclude(result, VERDICT_ERROR, "%s", x->error->message);
  if (result->verdict != VERDICT_PASS) return;

  if (result->points == 0)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "no smooth finite point was found: %s. --range or --input can say where to look",
                  x->obstacle);
  else if (x->doubt)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "a gradient differs where the reference cannot be confirmed: %s", x->doubt);
  else if (x->tied_points > result->points && !x->e->judging.generated)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "at most points a gradient differs where a decision is tied; --edges judges ties");
  else if (swamped)
    case_conclude(result, VERDICT_INCONCLUSIVE, "rounding swamps the gradient of %s at every point tried",
                  swamped);
  else if (!resolved && dead && is_costly(p))
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "every gradient is zero at every point tried: the network is dead or saturated there");
  else if (p->rule == MULTIPLE_SHARED && p->claim_count == 1 && result->gradients[0].elements == 1)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "any number is some multiple of a single one: give the multiple with --scale");
  if (x->coverage) note_gaps(x);
}

static void diagnose(examiner *x) {
  const ruling *r = x->last_point == x->worst_point ? x->last : judge_numbered(x, x->worst_point);
  g_autoptr(GError) error = NULL;
  if (r->outcome == POINT_DIFFERS && !x->e->diagnose(x->e->context, x->at, r, &error))
    case_note(x->result, "the fault could not be located: %s", error->message);
}

void examine(const examination *e, case_result *result) {
  const problem *p = e->problem;
  bool generated = e->judging.generated;
  g_autoptr(GError) too_large = NULL;
  if (!problem_fits(p, &too_large)) {
    case_conclude(result, VERDICT_ERROR, "%s", too_large->message);
    return;
  }
  result->gradient_count = p->claim_count;
  result->gradients = arena_array(result->memory, gradient_result, p->claim_count);
  examiner x = {e,
                result,
                p,
                .sampler = sampler_new(p, e->roles, e->seed),
                .coverage = generated ? NULL : coverage_new(),
                .evidence = arena_array(p->g->memory, evidence, p->claim_count)};
  for (int i = 0; i < p->claim_count; i++)
    result->gradients[i] = (gradient_result){keep(&x, p->claims[i].name), p->claims[i].index,
                                             .elements = count_of(p->g, p->claims[i].input), .depth = i};
  qsort(result->gradients, (size_t)p->claim_count, sizeof(gradient_result), by_argument);

  int wanted = generated ? 1 : points_deserved(p);
  int most = generated ? GENERATED_ATTEMPTS : MAX(PERSISTENCE * wanted, LEAST_ATTEMPTS);
  for (int number = 0; number < most && !x.error && result->verdict == VERDICT_PASS; number++) {
    if (x.most_wrong && (e->first_failure_only || is_costly(p))) break;
    if (number >= wanted && result->points >= (wanted + 1) / 2 && !is_unsettled(&x)) break;
    x.last = judge_numbered(&x, x.last_point = number);
    record(&x, number, x.last);
  }
  conclude(&x);
  if (x.most_wrong && e->diagnose && !x.error) diagnose(&x);
  g_clear_pointer(&x.judge, judge_free);
  if (e->judging.edges && result->verdict == VERDICT_PASS) {
    if (e->problem_at)
      case_conclude(result, VERDICT_ERROR, "--edges cannot follow a loop whose count depends on the data");
    else
      check_edges(p, x.sampler, x.domains, x.usual, e->seed, result);
  }

  g_clear_error(&x.error);
  coverage_free(x.coverage);
  sampler_free(x.sampler);
}
