#include "harness/verdict/caller.h"

#include "harness/points/sampler.h"
#include "harness/verdict/thresholds.h"

#include <math.h>
#include <string.h>

caller *caller_new(const problem *p, arena *memory) {
  caller k = {p, p->compiled, memory, .got = yield_new(p->compiled, memory),
              .again = yield_new(p->compiled, memory)};
  return arena_copy(memory, &k, sizeof k);
}

static void fit_into(caller *k, cell ***own, point *at) {
  if (!*at) return;
  if (!*own) *own = point_copy(k->p, nullptr, k->memory);
  for (int i = 0; i < argument_count(k->p); i++)
    if ((*at)[i]) memmove((*own)[i], (*at)[i], sizeof(cell) * (size_t)argument_at(k->p, i)->count);
  compiled_fit(k->c, *own);
  *at = (point)*own;
}

void caller_fit(caller *k, point *at, point *plain) {
  fit_into(k, &k->fitted[0], at);
  fit_into(k, &k->fitted[1], plain);
}

static double largest_of(const cell *x, int64_t count) {
  double largest = 0;
  for (int64_t e = 0; e < count; e++)
    if (isfinite(x[e].f) && fabs(x[e].f) > largest) largest = fabs(x[e].f);
  return largest;
}

/* Cotangents are of order one. */
static double gradients_size(const caller *k) {
  double size = 1;
  for (int i = 0; i < k->c->inputs.n; i++)
    size = fmax(size, largest_of(k->got.gradients[i], k->c->gradients.at[i].count));
  return size;
}

/* Another way of calling may sum in another order. `beside` is the size of what may have cancelled. */
static bool is_same(caller *k, const buffer *b, const cell *first, const cell *again, double added,
                    double beside, reason otherwise) {
  double tolerance = sqrt(dtype_epsilon(k->c->coarsest)) * (largest_of(first, b->count) + added) +
                     CANCELLED_ULPS * dtype_epsilon(working_type(k->c->coarsest)) * beside;
  for (int64_t e = 0; e < b->count; e++) {
    if (!isfinite(first[e].f) || fabs(again[e].f - added - first[e].f) <= tolerance) continue;
    otherwise.name = b->name;
    otherwise.at = dims_coordinates(&b->type.shape, e);
    return compiled_accuse(k->c, otherwise);
  }
  return true;
}

static bool has_same_outputs(caller *k, const yield *first, reason otherwise) {
  bool same = true;
  for (int i = 0; i < k->c->outputs.n && same; i++)
    if (has_role(&k->c->outputs.at[i], VJPCHECK_VARIABLE))
      same = is_same(k, &k->c->outputs.at[i], first->outputs[i], k->again.outputs[i], 0, 1, otherwise);
  return same;
}

static bool has_same_gradients(caller *k, const yield *first, int only, double added, reason otherwise) {
  bool same = true;
  double size = gradients_size(k);
  for (int i = 0; i < k->c->inputs.n && same; i++)
    if (k->c->gradients.at[i].data && (only < 0 || i == only))
      same = is_same(k, &k->c->gradients.at[i], first->gradients[i], k->again.gradients[i], added, size,
                     otherwise);
  return same;
}

bool caller_call_backward(caller *k, const yield *into) {
  if (!compiled_backward(k->c, has_flag(k->c, VJPCHECK_ACCUMULATES) ? 0 : NAN, -1, false)) return false;
  compiled_take_gradients(k->c, into);
  return true;
}

bool caller_repeats(caller *k, int times) {
  for (int n = 0; n < times && compiled_forward(k->c, NAN); n++) {
    compiled_take_outputs(k->c, &k->again);
    has_same_outputs(k, &k->got, (reason){REASON_RANDOM});
  }
  return !k->c->offence;
}

/* The backward, called in another way, must give the same gradients, plus what they held if it accumulates.
 */
static bool repeats_backward(caller *k, int only, bool in_place, reason_kind otherwise) {
  double held = has_flag(k->c, VJPCHECK_ACCUMULATES) ? ldexp(1, ilogb(gradients_size(k))) : 0;
  if (!compiled_forward(k->c, NAN) || !compiled_backward(k->c, held ? held : NAN, only, in_place))
    return false;
  compiled_take_gradients(k->c, &k->again);
  return has_same_gradients(k, &k->got, only, held, (reason){otherwise});
}

static const char *strides_text(const compiled *c, arena *memory) {
  GString *text = g_string_new(nullptr);
  for (int n = 0; n < c->inputs.n + c->cotangents.n; n++) {
    const buffer *b = n < c->inputs.n ? &c->inputs.at[n] : &c->cotangents.at[n - c->inputs.n];
    dims strides = b->type.shape;
    memcpy(strides.at, b->where.stride, sizeof *strides.at * (size_t)strides.n);
    if (strides.n)
      g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", b->name, dims_text(&strides).s);
  }
  return arena_take(memory, g_string_free(text, FALSE));
}

/* A broadcast changes the point, so the dense buffers are given it too. */
static void try_layout(caller *k, point at, layout_kind first) {
  g_autoptr(arena) memory = arena_new();
  compiled *strided = compiled_laid_out(memory, k->c, first);
  cell **repeating = point_copy(k->p, at, memory);
  compiled_fit(strided, repeating);
  yield dense = yield_new(k->c, memory);
  if (!compiled_run(k->c, (point)repeating, NAN, &dense)) return;
  bool ran = compiled_run(strided, (point)repeating, NAN, &k->again);
  reason otherwise = {REASON_NOT_STRIDED, .text = strides_text(strided, memory)};
  if (strided->offence) compiled_accuse(k->c, *strided->offence);
  if (!strided->offence && !strided->refusal && has_same_outputs(k, &dense, otherwise) && ran)
    has_same_gradients(k, &dense, -1, 0, otherwise);
}

static void try_promises(caller *k, point at) {
  compiled *c = k->c;
  caller_repeats(k, 1);
  if (has_flag(c, VJPCHECK_ACCUMULATES)) repeats_backward(k, -1, false, REASON_OVERWRITTEN);
  if (has_flag(c, VJPCHECK_IN_PLACE)) repeats_backward(k, -1, true, REASON_NOT_IN_PLACE);
  for (int i = 0; has_flag(c, VJPCHECK_OPTIONAL_GRADIENTS) && i < c->inputs.n; i++)
    if (c->gradients.at[i].data) repeats_backward(k, i, false, REASON_NOT_OPTIONAL);
  for (layout_kind first = LIES_DENSE; has_flag(c, VJPCHECK_STRIDED) && first < LAYOUTS && !c->offence;
       first++)
    try_layout(k, at, first);
  if (has_flag(c, VJPCHECK_STRIDED) && !c->offence) compiled_run(c, at, NAN, &k->got);
  c->has_kept_promises = !c->offence;
}

/* What is NaN only because it started so. */
static void find_unset(compiled *c, const buffer *b, int64_t count, const cell *from_nan,
                       const cell *from_zero) {
  for (int64_t e = 0; e < count && !c->offence; e++)
    if (isnan(from_nan[e].f) && !isnan(from_zero[e].f))
      compiled_accuse(c, (reason){REASON_UNSET, b->name, .at = dims_coordinates(&b->type.shape, e)});
}

void caller_run(caller *k, point at) {
  compiled *c = k->c;
  bool finite = k->has_run = compiled_run(c, at, NAN, &k->got);
  for (int i = 0; i < c->inputs.n && finite; i++)
    finite = cells_are_finite(k->got.gradients[i], c->gradients.at[i].count);
  if (!finite && !c->offence && !c->refusal && compiled_run(c, at, 0, &k->again)) {
    for (int i = 0; i < c->outputs.n; i++)
      find_unset(c, &c->outputs.at[i], c->cotangents.at[i].count, k->got.outputs[i], k->again.outputs[i]);
    for (int i = 0; i < c->inputs.n && k->has_run; i++)
      find_unset(c, &c->gradients.at[i], c->gradients.at[i].count, k->got.gradients[i],
                 k->again.gradients[i]);
  }
  if (k->has_run && !c->offence && !c->has_kept_promises) try_promises(k, at);
}
