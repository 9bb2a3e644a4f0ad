#include "harness/diagnose/diagnose.h"

#include <math.h>

enum { SHOWN_ELEMENTS = 12 };

static void note_values(const evidence *e, point at) {
  for (const claim *c = e->p->claims; c < e->p->claims + e->p->claim_count; c++) {
    const gradient_result *g = gradient_of(e->result, c);
    if (g->verdict != VERDICT_FAIL || g->input_count) continue;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int64_t k = 0; k < MIN(g->elements, SHOWN_ELEMENTS); k++)
      g_string_append_printf(text, "%s%.4g", k ? ", " : "", at[c->index][k].f);
    case_note(e->result, "at that point, %s is %s%s", c->name, text->str,
              g->elements > SHOWN_ELEMENTS ? ", ..." : "");
  }
}

static bool describe(evidence *e, const ruling *r, int i, point at, GError **error) {
  const claim *c = &r->p->claims[i];
  const comparison *x = &r->comparisons[i];
  gradient_result *g = gradient_of(e->result, c);
  if (e->judge->explain)
    g->worst.count = x->sampled ? x->worst.count * g->elements / x->sampled : x->worst.count;
  if (x->sampled)
    case_note(e->result, "the count for %s is estimated from %d elements", c->name, (int)x->sampled);
  if (x->sampled && x->worst.count < x->sampled / 2) return true;
  reason looks = is_left_alone(r->p, c)
                     ? (reason){REASON_NO_UPDATE}
                     : find_pattern(x, x->sampled ? &DIMS(x->sampled) : shape_of(r->p->g, c->input));
  g->looks_like = looks.kind ? reason_copy(e->result->memory, &looks) : nullptr;
  return !r->p->options.exhibits || x->sampled || gather_exhibit(r, i, at, e->result, error);
}

/* Describes the gradients that first differ at this point. `described` is by argument. */
static bool explain(evidence *e, const failure *f, bool locates, bool *described, GError **error) {
  bool is_fresh = e->fresh == &e->judge->ruling || (e->fresh && !e->p->compiled);
  const ruling *r = is_fresh && e->failure_count == 1 ? e->fresh : judge_point(e->judge, &f->where, error);
  if (!r || r->outcome != POINT_DIFFERS) return r != nullptr;
  for (int i = 0; i < r->p->claim_count; i++) {
    const claim *c = &r->p->claims[i];
    if (r->claims[i].shows != SHOWS_WRONG || !gradient_of(e->result, c)->worst.count || described[c->index])
      continue;
    described[c->index] = true;
    if (e->judge->explain) e->judge->explain(e->judge, i);
    if (r->comparisons[i].worst.count && !describe(e, r, i, f->where.at, error)) return false;
  }
  return !locates || !r->p->flat || locate_faults(r, f->where.at, e->result, error);
}

static void quote_doubted(const evidence *e) {
  g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(int));
  for (int k = 0; k < e->doubted.n; k++) {
    add_line(lines, node_at(e->p->flat, e->doubted.at[k])->from.line);
    add_line(lines, node_at(e->p->flat, e->doubted.at[k])->from.call_line);
  }
  add_fault(e->p, e->result, gradient_of(e->result, e->doubted_claim)->input, lines, nullptr);
}

void diagnose(evidence *e) {
  if (e->doubted.n) quote_doubted(e);
  if (e->failure_count && !e->error) hint_at_rounding(e);
  if (!e->most_wrong || e->error) return;
  g_autoptr(GError) error = nullptr;
  g_autofree bool *described = g_new0(bool, argument_count(e->p));
  bool located = false;
  for (int i = 0; i < e->failure_count && !error; i++) {
    const failure *f = &e->failures[i];
    if (f->kind == AT_ORDINARY || e->p->compiled)
      explain(e, f, !located && f->wrong == e->most_wrong, described, &error);
    if (f->kind != AT_ORDINARY && f->kind != AS_RUN) note_values(e, f->where.at);
    if (f->kind != AT_ORDINARY && e->p->flat) locate_special_fault(e, f, &error);
    located |= f->wrong == e->most_wrong;
  }
  if (error) case_note(e->result, "the fault could not be located: %s", error->message);
  g_clear_error(&error);
  add_hints(e, &error);
  if (error) case_note(e->result, "what would accept it could not be worked out: %s", error->message);
}
