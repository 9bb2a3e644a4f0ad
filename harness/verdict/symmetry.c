/* Where a step's loss is not known, what it computes must still be the gradient of something: u J v = v J u.
 */
#include "harness/verdict/step.h"

#include "kernels/ops/build.h"

#include <math.h>

enum { HEAD_POINTS = 6 };
/* Cross-entropy and squares are convex, and heads are tried at inputs of about this size. */
constexpr double HEAD_SIZE = 3;

typedef enum { SKEW, SIZE, BEND, FIGURES } figure;

static void add_sum(graph *g, value *total, value x) {
  value sum = op_reduce_all(g, OP_ADD, x);
  *total = *total ? op_add(g, *total, sum) : sum;
}

static plan *plan_field(graph *g, values inputs, values field, GError **error) {
  values probes[2] = {{0}}, pulled[2];
  for (int side = 0; side < 2; side++) {
    for (int i = 0; i < field.n; i++)
      values_push(g, &probes[side], op_noise(g, *type_of(g, field.at[i]), (uint32_t)(2 * i + side)));
    pulled[side] = reverse_mode(g, field, probes[side], inputs, nullptr);
  }
  value figures[FIGURES] = {NO_VALUE};
  for (int i = 0; i < field.n; i++) {
    value u = op_convert(g, op_flatten(g, probes[0].at[i]), F64),
          v = op_convert(g, op_flatten(g, probes[1].at[i]), F64);
    value a = op_convert(g, op_flatten(g, pulled[0].at[i]), F64),
          b = op_convert(g, op_flatten(g, pulled[1].at[i]), F64);
    add_sum(g, &figures[SKEW], op_sub(g, op_mul(g, a, v), op_mul(g, b, u)));
    add_sum(g, &figures[SIZE], op_add(g, op_square(g, op_mul(g, a, v)), op_square(g, op_mul(g, b, u))));
    add_sum(g, &figures[BEND], op_mul(g, a, u));
  }
  return plan_new(g, (values){FIGURES, figures}, error);
}

static field_kind judge_field(evidence *e, plan *figures, point at) {
  if (e->error || !plan_run(figures, at, &e->error)) return FIELD_UNKNOWN;
  double size = sqrt(plan_output(figures, SIZE)->f);
  if (!isfinite(size)) return FIELD_UNKNOWN;
  if (fabs(plan_output(figures, SKEW)->f) > CLEAR * least_precision(e->p) * size) return FIELD_CURLS;
  return plan_output(figures, BEND)->f < -NEGLIGIBLE * size ? FIELD_CONCAVE_GRADIENT : FIELD_GRADIENT;
}

field_kind judge_whole_field(evidence *e, point at) {
  values inputs = NO_VALUES;
  for (int i = 0; i < e->p->claim_count; i++) values_push(e->p->g, &inputs, e->p->claims[i].input);
  g_autoptr(plan) figures = plan_field(e->p->g, inputs, problem_claimed(e->p), &e->error);
  return judge_field(e, figures, at);
}

/* Noise stands in for the network, which then need not run. A head is concave if it is so at every point. */
field_kind judge_heads(evidence *e) {
  graph *g = e->p->g;
  values heads = e->p->step.heads;
  values noise = NO_VALUES;
  for (int i = 0; i < heads.n; i++)
    values_push(g, &noise, op_scale(g, op_noise(g, *type_of(g, heads.at[i]), ~(uint32_t)i), HEAD_SIZE));
  g_autofree value *map = graph_bind(g, graph_arguments(g));
  for (int i = 0; i < heads.n; i++) map[heads.at[i]] = noise.at[i];
  /* What reads a reshaped value may be simplified to read the value itself. */
  values inputs = NO_VALUES;
  for (int i = 0; i < heads.n; i++) values_push(g, &inputs, behind_aliases(g, noise.at[i])->id);
  values field = graph_substitute(g, g, e->p->step.head_cotangents, map);
  g_autoptr(plan) figures = plan_field(g, inputs, field, &e->error);
  field_kind found = FIELD_UNKNOWN;
  for (int n = 0; n < MIN(e->p->effort.points, HEAD_POINTS); n++) {
    field_kind here = judge_field(e, figures, sampler_draw_scaled(e->points, n, 1));
    if (here && (!found || here < found)) found = here;
  }
  return found;
}
