#include "harness/check/evidence.h"

#include "harness/check/exhibits.h"
#include "harness/check/pattern.h"
#include "kernels/ops/kernel.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_LISTED = 8 };

static int by_argument(const void *left, const void *right) {
  return ((const gradient_result *)left)->index - ((const gradient_result *)right)->index;
}

gradient_result *gradient_of(const case_result *result, const claim *c) {
  return bsearch(&(gradient_result){.index = c->index}, result->gradients, (size_t)result->gradient_count,
                 sizeof(gradient_result), by_argument);
}

evidence evidence_new(const problem *p, const role *roles, coverage *branches, case_result *result) {
  result->gradient_count = p->claim_count;
  result->gradients = arena_array(result->memory, gradient_result, p->claim_count);
  for (int i = 0; i < p->claim_count; i++)
    result->gradients[i] = (gradient_result){arena_string(result->memory, p->claims[i].name),
                                             p->claims[i].index, .elements = claim_size(p, i), .depth = i};
  qsort(result->gradients, (size_t)p->claim_count, sizeof(gradient_result), by_argument);
  return (evidence){result, roles, branches, arena_array(p->g->memory, sightings, p->claim_count),
                    .usual = arena_array(p->g->memory, reading, p->claim_count)};
}

static sightings *sightings_of(const evidence *e, const gradient_result *g) {
  return &e->seen[g - e->result->gradients];
}

static void add_claim(evidence *e, const problem *p, const claim *c, const ruling *r) {
  const comparison *found = &r->comparisons[c - p->claims];
  double motion = r->readings[c - p->claims].motion;
  gradient_result *g = gradient_of(e->result, c);
  bool misdirected = motion > 0 && found->worst.count == 0 && found->resolved;
  if (g->verdict != VERDICT_FAIL && (found->worst.count || misdirected)) {
    g->verdict = VERDICT_FAIL, g->worst = found->worst, g->error = found->error;
    g->looks_like = is_left_alone(p, c)
                        ? "no result updates it. If it is frozen on purpose, say so with --skip"
                    : misdirected ? "the update ascends: it moves along the gradient, not against it"
                                  : describe_pattern(e->result->memory, found, shape_of(p->g, c->input));
  } else if (g->verdict != VERDICT_FAIL && found->resolved) {
    g->error = MAX(g->error, found->error);
  }
  sightings *seen = sightings_of(e, g);
  ++*(found->resolved                   ? &seen->resolved
      : !found->zero                    ? &seen->swamped
      : found->loosest <= r->negligible ? &seen->zero
                                        : &seen->blurred);
  seen->descends |= found->resolved && motion < 0, seen->stalls |= found->resolved && motion == 0;
  seen->dead = found->largest == 0 && g->elements > 0 && node_at(p->g, c->reference)->op != OP_CONSTANT;
}

static void add_multiples(evidence *e, const problem *p, const ruling *r) {
  for (int i = 0; i < p->claim_count; i++) {
    if (e->result->points == 0) e->usual[i] = r->readings[i];
    if (!(fabs(r->readings[i].multiple / e->usual[i].multiple - 1) < 1e-6)) e->usual[i].multiple = NAN;
  }
  if (e->result->points > 0) return;
  e->multiple = r->readings[MAX(r->anchor, 0)].multiple;
  if (p->rule == MULTIPLE_PER_LAYER)
    case_note(e->result, "each gradient may be its own multiple of the loss's");
  else if (p->rule == MULTIPLE_SHARED && r->anchor >= 0)
    case_note(e->result, "the gradients are %.6g times the loss's, as read at %s", e->multiple,
              p->claims[r->anchor].name);
}

int evidence_add(evidence *e, const problem *p, const judge *j, point at, const ruling *r) {
  if (r->outcome == POINT_DISPUTED)
    case_conclude(e->result, VERDICT_INCONCLUSIVE, "the oracles disagree: %s", r->why);
  if (r->outcome == POINT_MISDEFINED) case_conclude(e->result, VERDICT_FAIL, "%s", r->why);
  e->tied_points += r->outcome == POINT_TIED;
  if (r->outcome == POINT_DOUBTFUL && !e->doubt) e->doubt = arena_string(e->result->memory, r->why);
  if (r->outcome != POINT_AGREES && r->outcome != POINT_DIFFERS) {
    if (r->why && !e->obstacle) e->obstacle = arena_string(e->result->memory, r->why);
    return 0;
  }
  add_multiples(e, p, r);
  e->result->points++;
  if (e->coverage) coverage_add(e->coverage, r->watched);
  int wrong = 0;
  for (int i = 0; i < p->claim_count; i++) {
    if (gradient_of(e->result, &p->claims[i])->verdict != VERDICT_FAIL)
      exhibits_gather(e->result, p, &p->claims[i], &r->comparisons[i], at, judge_oracle(j));
    add_claim(e, p, &p->claims[i], r);
    wrong += r->comparisons[i].worst.count > 0;
  }
  return wrong;
}

/* Agreeing at a few points says little if the tolerance was useless at most: a fault may vanish at small
 * scales. */
static bool is_swamped(const sightings *seen) {
  return seen->resolved ? seen->swamped + seen->blurred > seen->resolved + seen->zero
                        : seen->swamped || seen->blurred > seen->zero;
}

static bool is_dead(const sightings *seen) { return seen->dead && !seen->resolved; }

bool evidence_has_dead(const evidence *e) {
  bool dead = false;
  for (int i = 0; e->coverage && i < e->result->gradient_count; i++) dead |= is_dead(&e->seen[i]);
  return dead;
}

bool evidence_is_thin(const evidence *e) {
  bool thin = e->result->points == 0 || e->doubt;
  for (int i = 0; i < e->result->gradient_count; i++)
    thin |= is_swamped(&e->seen[i]) || (e->seen[i].stalls && !e->seen[i].descends);
  return thin;
}

static void note_gaps(const evidence *e) {
  g_autoptr(GArray) gaps = coverage_gaps(e->coverage);
  g_autoptr(GString) lines = g_string_new(NULL);
  for (guint i = 0; i < MIN(gaps->len, MOST_LISTED); i++)
    g_string_append_printf(lines, "%s%d", i ? ", " : "", g_array_index(gaps, int, i));
  if (gaps->len > MOST_LISTED) g_string_append_printf(lines, " and %u more", gaps->len - MOST_LISTED);
  if (gaps->len)
    case_note(e->result, "only one side was seen of the decision on line%s %s", gaps->len > 1 ? "s" : "",
              lines->str);
}

/* A forward that is a polynomial fitted to some function, with the backward of the function itself, differs
 * so. */
static void note_tiny_errors(case_result *result, const problem *p) {
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    const gradient_result *g = gradient_of(result, c);
    bool tiny = g->worst.count && g->error <= ldexp(32, -dtype_precision(element_of(p->g, c->input))) &&
                g->error < 1e-5;
    if (g->verdict == VERDICT_FAIL && !tiny) return;
  }
  case_note(result, "the error is a few ulps of the declared type: perhaps the forward approximates a "
                    "function, and the backward is the exact one's");
}

static bool has_role(const evidence *e, const problem *p, role_kind kind) {
  for (int i = 0; i < graph_arguments(p->g).n; i++)
    if (e->roles[i].kind == kind) return true;
  return false;
}

/* A gradient that is zero everywhere is no reason to withhold a pass. One that is only zero where the points
 * happened to lie has not been checked at all. */
static const char *why_silent(const evidence *e, const problem *p, const claim *c, const sightings *seen) {
  arena *memory = e->result->memory;
  if (!e->coverage || seen->resolved || !count_of(p->g, c->input) ||
      node_at(p->g, c->reference)->op == OP_CONSTANT)
    return NULL;
  bool given = has_role(e, p, ROLE_GIVEN), ranged = has_role(e, p, ROLE_RANGE);
  const branch *flat =
      seen->dead || !is_costly(p) ? coverage_gate(e->coverage, c->input, true, !given && !ranged) : NULL;
  if (flat)
    return arena_printf(
        memory, "the gradient of %s is zero at every point tried, as if the %s on line %d were saturated",
        c->name, op_table(flat->at->op)->name, flat->at->from.line);
  if (seen->dead && given)
    return arena_printf(
        memory, "the gradient of %s is zero at the values that --input gives, so nothing was learnt of it",
        c->name);
  /* Where the inputs are free, a cheap problem has been steered at every gate, and what is still shut cannot
   * be opened. */
  const branch *shut =
      seen->dead && (is_costly(p) || ranged) ? coverage_gate(e->coverage, c->input, false, false) : NULL;
  return shut ? arena_printf(
                    memory,
                    "the gradient of %s is zero at every point tried: the network is dead there, at line %d",
                    c->name, shut->at->from.line)
              : NULL;
}

/* Returns why the gradient cannot pass, if it has not failed and cannot. */
static const char *conclude_claim(const evidence *e, const problem *p, const claim *c) {
  gradient_result *g = gradient_of(e->result, c);
  const sightings *seen = sightings_of(e, g);
  if (g->verdict != VERDICT_FAIL && seen->stalls && !seen->descends)
    g->verdict = VERDICT_FAIL,
    g->looks_like = "the update does not descend: it is the same whatever the gradient's sign";
  if (g->verdict == VERDICT_FAIL) return NULL;
  const char *why = e->result->points == 0 ? ""
                    : is_swamped(seen)
                        ? arena_printf(e->result->memory,
                                       "rounding swamps the gradient of %s at most points tried", c->name)
                        : why_silent(e, p, c, seen);
  g->zero = !why && !seen->resolved;
  if (why) g->verdict = VERDICT_INCONCLUSIVE, g->error = NAN;
  return why;
}

void evidence_conclude(evidence *e, const problem *p) {
  case_result *result = e->result;
  bool failed = false;
  const char *weak = NULL;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    const char *why = conclude_claim(e, p, c);
    failed |= gradient_of(result, c)->verdict == VERDICT_FAIL, weak = weak ? weak : why;
  }
  if (failed) result->verdict = VERDICT_FAIL, result->message = NULL, note_tiny_errors(result, p);
  if (result->verdict != VERDICT_PASS) return;
  if (result->points == 0)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "no smooth finite point was found: %s. --range or --input can say where to look",
                  e->obstacle);
  else if (e->doubt)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "a gradient differs where the reference cannot be confirmed: %s", e->doubt);
  else if (e->tied_points > result->points && e->coverage)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "at most points a gradient differs where a decision is tied; --edges judges ties");
  else if (weak)
    case_conclude(result, VERDICT_INCONCLUSIVE, "%s", weak);
  else if (p->rule == MULTIPLE_SHARED && p->claim_count == 1 && result->gradients[0].elements == 1)
    case_conclude(result, VERDICT_INCONCLUSIVE,
                  "any number is some multiple of a single one: give the multiple with --scale");
  else if (p->reservation)
    case_conclude(result, VERDICT_INCONCLUSIVE, "%s", p->reservation);
  if (e->coverage && result->points) note_gaps(e);
}
