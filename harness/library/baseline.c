#include "harness/library/baseline.h"

#include <math.h>

static const uint32_t ALL = UINT32_MAX;
/* Scaling the cotangent by this changes how every product rounds, and a linear backward in no other way. */
static const double RESCALE = 3;
enum { NOISE_DEVIATIONS = 8 };

baseline *baseline_new(runner *r) {
  baseline *b = arena_array(r->memory, baseline, 1);
  for (int i = 0; i < VJPCHECK_MAX_TENSORS; i++) {
    b->outputs[i] = arena_array(r->memory, double, r->outputs[i].count + 1);
    b->gradients[i] = arena_array(r->memory, double, r->gradients[i].count + 1);
  }
  b->epsilon = ldexp(1, 1 - dtype_precision(r->real));
  return b;
}

static void load(buffer *list, int count, point from, double factor) {
  for (int i = 0; i < count; i++)
    for (int64_t k = 0; k < list[i].count; k++)
      buffer_set(&list[i], k, factor == 1 ? from[i][k] : (cell){.f = factor * from[i][k].f});
}

static bool measure_forward(baseline *b, runner *r) {
  const vjpcheck_kernel *k = r->kernel;
  if (!runner_forward(r, 0)) return false;
  b->weight = 0;
  for (int i = 0; i < k->output_count; i++)
    for (int64_t e = 0; e < r->outputs[i].count; e++) {
      b->outputs[i][e] = buffer_get(&r->outputs[i], e);
      b->weight = hypot(b->weight, b->outputs[i][e] * buffer_get(&r->cotangents[i], e));
    }
  if (!isfinite(b->weight)) return false;
  if (k->flags & VJPCHECK_FORWARD_ACCUMULATES) return true;
  if (!runner_forward(r, NAN)) return false;
  for (const buffer *y = r->outputs; y < r->outputs + k->output_count; y++)
    for (int64_t e = 0; e < y->count; e++)
      if (isnan(buffer_get(y, e)))
        return runner_accuse(r, "the forward leaves %s unset, or takes it to start at zero, at %s", y->name,
                             dims_text((dims[]){dims_coordinates(&y->type.shape, e)}).s);
  return true;
}

static bool measure_backward(baseline *b, runner *r, point cotangents) {
  const vjpcheck_kernel *k = r->kernel;
  if (!runner_backward(r, 0, ALL, false)) return false;
  double largest = 1;
  for (int i = 0; i < k->input_count; i++) {
    double norm = b->largest[i] = 0;
    for (int64_t e = 0; e < r->gradients[i].count; e++) {
      double g = b->gradients[i][e] = buffer_get(&r->gradients[i], e);
      if (isfinite(g)) norm = hypot(norm, g), b->largest[i] = fmax(b->largest[i], fabs(g));
    }
    b->typical[i] = norm / sqrt((double)MAX(r->gradients[i].count, 1));
    largest = fmax(largest, b->largest[i]);
  }
  load(r->cotangents, k->output_count, cotangents, RESCALE);
  bool ran = runner_forward(r, 0) && runner_backward(r, 0, ALL, false);
  load(r->cotangents, k->output_count, cotangents, 1);
  for (int i = 0; ran && i < k->input_count; i++) {
    double norm = 0;
    for (int64_t e = 0; e < r->gradients[i].count; e++) {
      double change = buffer_get(&r->gradients[i], e) / RESCALE - b->gradients[i][e];
      if (isfinite(change)) norm = hypot(norm, change);
    }
    /* A backward that is not linear in the cotangent must not buy itself a tolerance. */
    b->noise[i] = fmin(NOISE_DEVIATIONS * norm / sqrt((double)MAX(r->gradients[i].count, 1)),
                       sqrt(b->epsilon) * largest);
  }
  return ran;
}

/* Runs the backward in another way, which must give the same gradients, plus `start` if it accumulates. */
static bool repeats(const baseline *b, runner *r, double start, uint32_t wanted, bool in_place,
                    const char *otherwise) {
  if (!runner_forward(r, 0) || !runner_backward(r, start, wanted, in_place)) return false;
  double added = isnan(start) ? 0 : start;
  for (int i = 0; i < r->kernel->input_count; i++) {
    const buffer *g = &r->gradients[i];
    double tolerance = b->noise[i] + sqrt(b->epsilon) * (b->largest[i] + added);
    for (int64_t e = 0; wanted >> i & 1 && e < g->count; e++)
      if (isfinite(b->gradients[i][e]) && !(fabs(buffer_get(g, e) - added - b->gradients[i][e]) <= tolerance))
        return runner_accuse(r, "%s %s, at %s", g->name, otherwise,
                             dims_text((dims[]){dims_coordinates(&g->type.shape, e)}).s);
  }
  return true;
}

static bool keeps_promises(const baseline *b, runner *r) {
  int32_t flags = r->kernel->flags;
  double start = flags & VJPCHECK_ACCUMULATES ? 1 : NAN;
  if (!repeats(b, r, start, ALL, false,
               isnan(start) ? "is left unset, or taken to start at zero" : "is overwritten, not added to"))
    return false;
  if ((flags & VJPCHECK_IN_PLACE) &&
      !repeats(b, r, start, ALL, true, "changes when gradient 0 is the same buffer as cotangent 0"))
    return false;
  for (int i = 0; flags & VJPCHECK_OPTIONAL_GRADIENTS && i < r->kernel->input_count; i++)
    if (has_gradient(r, i) && !repeats(b, r, start, 1U << i, false, "changes when no other is wanted"))
      return false;
  return true;
}

bool baseline_measure(baseline *b, runner *r, point at) {
  point cotangents = at + r->kernel->input_count;
  load(r->inputs, r->kernel->input_count, at, 1);
  load(r->cotangents, r->kernel->output_count, cotangents, 1);
  return measure_forward(b, r) && measure_backward(b, r, cotangents) && keeps_promises(b, r);
}
