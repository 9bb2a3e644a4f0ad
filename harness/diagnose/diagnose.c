#include "harness/diagnose/diagnose.h"

#include <math.h>

enum { SHOWN_ELEMENTS = 12 };
/* A polynomial that is fitted to a function in f32 misses its slope by up to this. */
static const double FITTED_HALF_ULPS = 32, FITTED_ERROR = 1e-5;

static void note_values(const evidence *e, point at) {
  for (const claim *c = e->p->claims; c < e->p->claims + e->p->claim_count; c++) {
    const gradient_result *g = gradient_of(e->result, c);
    if (g->verdict != VERDICT_FAIL) continue;
    g_autoptr(GString) text = g_string_new(NULL);
    for (int64_t k = 0; k < MIN(g->elements, SHOWN_ELEMENTS); k++)
      g_string_append_printf(text, "%s%.4g", k ? ", " : "", at[c->index][k].f);
    case_note(e->result, "at that point, %s is %s%s", c->name, text->str,
              g->elements > SHOWN_ELEMENTS ? ", ..." : "");
  }
}

/* Describes the gradients that first differ at this point. `described` is by argument. */
static bool explain(evidence *e, const failure *f, bool locates, bool *described, GError **error) {
  const ruling *r = e->fresh && e->failure_count == 1 ? e->fresh : judge_point(e->judge, &f->where, error);
  if (!r || r->outcome != POINT_DIFFERS) return r != NULL;
  for (int i = 0; i < r->p->claim_count; i++) {
    const claim *c = &r->p->claims[i];
    gradient_result *g = gradient_of(e->result, c);
    if (!r->comparisons[i].worst.count || !g->worst.count || described[c->index]) continue;
    described[c->index] = true;
    reason looks = is_left_alone(r->p, c) ? (reason){REASON_NO_UPDATE}
                                          : find_pattern(&r->comparisons[i], shape_of(r->p->g, c->input));
    g->looks_like = looks.kind ? reason_copy(e->result->memory, &looks) : NULL;
    if (r->p->options.exhibits && !gather_exhibit(r, i, f->where.at, e->result, error)) return false;
  }
  return !locates || !r->p->flat || locate_faults(r, f->where.at, e->result, error);
}

static void add_hints(const problem *p, case_result *result) {
  int rescaled = 0;
  bool tiny = true;
  for (const claim *c = p->claims; c < p->claims + p->claim_count; c++) {
    const gradient_result *g = gradient_of(result, c);
    double fitted = ldexp(FITTED_HALF_ULPS, -dtype_precision(element_of(p->g, c->input)));
    tiny &= g->verdict != VERDICT_FAIL || (g->worst.count && g->error <= MIN(fitted, FITTED_ERROR));
    rescaled += g->looks_like && g->looks_like->kind == REASON_SCALED;
  }
  if (tiny)
    case_note(result, "the error is a few ulps of the declared type: perhaps the forward approximates a "
                      "function, and the backward is the exact one's");
  if (rescaled > 1 && p->rule == MULTIPLE_SHARED)
    case_note(result,
              "if the optimizer gives each layer its own rate, as LARS does, say so with --per-layer-scale");
}

void diagnose(evidence *e) {
  if (!e->most_wrong || e->error || e->p->compiled) return;
  g_autoptr(GError) error = NULL;
  g_autofree bool *described = g_new0(bool, argument_count(e->p));
  bool located = false;
  for (int i = 0; i < e->failure_count && !error; i++) {
    const failure *f = &e->failures[i];
    if (f->is_ordinary) explain(e, f, !located && f->wrong == e->most_wrong, described, &error);
    if (!f->is_ordinary) note_values(e, f->where.at);
    located |= f->wrong == e->most_wrong;
  }
  if (error) case_note(e->result, "the fault could not be located: %s", error->message);
  add_hints(e->p, e->result);
}
