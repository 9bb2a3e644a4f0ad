#include "harness/verdict/judge_compiled.h"

#include <math.h>

static const uint32_t ALL = UINT32_MAX;
/* Scaling the cotangent by this changes how every product rounds, and a linear backward in no other way. */
constexpr double RESCALE = 3;

snapshot snapshot_new(const compiled *c, arena *memory) {
  snapshot s = {.epsilon = ldexp(1, 1 - dtype_precision(c->real))};
  for (int i = 0; i < VJPCHECK_MAX_TENSORS; i++) {
    s.outputs[i] = arena_array(memory, double, c->outputs[i].count + 1);
    s.gradients[i] = arena_array(memory, double, c->gradients[i].count + 1);
  }
  return s;
}

static void scale_cotangents(compiled *c, point cotangents, double factor) {
  for (int i = 0; i < c->kernel->output_count; i++)
    for (int64_t k = 0; k < c->cotangents[i].count; k++)
      buffer_set(&c->cotangents[i], k, (cell){.f = factor * dtype_round(c->real, cotangents[i][k].f)});
}

static bool accuse_at(compiled *c, reason_kind kind, const buffer *b, int64_t element) {
  return compiled_accuse(c, (reason){kind, b->name, .at = dims_coordinates(&b->type.shape, element)});
}

static bool measure_forward(snapshot *s, compiled *c) {
  const vjpcheck_kernel *k = c->kernel;
  if (!compiled_forward(c, 0)) return false;
  s->weight = 0;
  for (int i = 0; i < k->output_count; i++)
    for (int64_t e = 0; e < c->outputs[i].count; e++) {
      s->outputs[i][e] = buffer_get(&c->outputs[i], e);
      s->weight = hypot(s->weight, s->outputs[i][e] * buffer_get(&c->cotangents[i], e));
    }
  if (!isfinite(s->weight)) return false;
  if (k->flags & VJPCHECK_FORWARD_ACCUMULATES) return true;
  if (!compiled_forward(c, NAN)) return false;
  for (const buffer *y = c->outputs; y < c->outputs + k->output_count; y++)
    for (int64_t e = 0; e < y->count; e++)
      if (isnan(buffer_get(y, e))) return accuse_at(c, REASON_UNSET, y, e);
  return true;
}

static bool measure_backward(snapshot *s, compiled *c, point cotangents) {
  const vjpcheck_kernel *k = c->kernel;
  if (!compiled_backward(c, 0, ALL, false)) return false;
  double largest = 1;
  for (int i = 0; i < k->input_count; i++) {
    double norm = s->largest[i] = 0;
    for (int64_t e = 0; e < c->gradients[i].count; e++) {
      double g = s->gradients[i][e] = buffer_get(&c->gradients[i], e);
      if (!isfinite(g)) continue;
      norm = hypot(norm, g);
      s->largest[i] = fmax(s->largest[i], fabs(g));
    }
    s->typical[i] = norm / sqrt((double)MAX(c->gradients[i].count, 1));
    largest = fmax(largest, s->largest[i]);
  }
  scale_cotangents(c, cotangents, RESCALE);
  bool ran = compiled_forward(c, 0) && compiled_backward(c, 0, ALL, false);
  scale_cotangents(c, cotangents, 1);
  for (int i = 0; ran && i < k->input_count; i++) {
    double norm = 0;
    for (int64_t e = 0; e < c->gradients[i].count; e++) {
      double change = buffer_get(&c->gradients[i], e) / RESCALE - s->gradients[i][e];
      if (isfinite(change)) norm = hypot(norm, change);
    }
    /* A backward that is not linear in the cotangent must not buy itself a tolerance. */
    s->noise[i] = fmin(NOISE_DEVIATIONS * norm / sqrt((double)MAX(c->gradients[i].count, 1)),
                       sqrt(s->epsilon) * largest);
  }
  return ran;
}

/* Runs the backward in another way, which must give the same gradients, plus `start` if it accumulates. */
static bool repeats(const snapshot *s, compiled *c, double start, uint32_t wanted, bool in_place,
                    reason_kind otherwise) {
  if (!compiled_forward(c, 0) || !compiled_backward(c, start, wanted, in_place)) return false;
  double added = isnan(start) ? 0 : start;
  for (int i = 0; i < c->kernel->input_count; i++) {
    const buffer *g = &c->gradients[i];
    double tolerance = s->noise[i] + sqrt(s->epsilon) * (s->largest[i] + added);
    for (int64_t e = 0; wanted >> i & 1 && e < g->count; e++)
      if (isfinite(s->gradients[i][e]) && !(fabs(buffer_get(g, e) - added - s->gradients[i][e]) <= tolerance))
        return accuse_at(c, otherwise, g, e);
  }
  return true;
}

static bool keeps_promises(const snapshot *s, compiled *c) {
  int32_t flags = c->kernel->flags;
  double start = flags & VJPCHECK_ACCUMULATES ? 1 : NAN;
  if (!repeats(s, c, start, ALL, false, isnan(start) ? REASON_UNSET : REASON_OVERWRITTEN)) return false;
  if ((flags & VJPCHECK_IN_PLACE) && !repeats(s, c, start, ALL, true, REASON_NOT_IN_PLACE)) return false;
  for (int i = 0; flags & VJPCHECK_OPTIONAL_GRADIENTS && i < c->kernel->input_count; i++)
    if (has_gradient(c, i) && !repeats(s, c, start, 1U << i, false, REASON_NOT_OPTIONAL)) return false;
  return true;
}

bool snapshot_take(snapshot *s, compiled *c, point at) {
  compiled_load(c, at);
  return measure_forward(s, c) && measure_backward(s, c, at + c->kernel->input_count) && keeps_promises(s, c);
}
