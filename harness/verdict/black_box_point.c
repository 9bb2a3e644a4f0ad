#include "harness/verdict/black_box.h"

#include "support/mix.h"

#include <gsl/gsl_pow_int.h>
#include <math.h>
#include <string.h>

/* Scaling the cotangent by this changes how every product rounds, and a linear backward in no other way. */
constexpr double RESCALE = 3;
/* A jump is sought along this share of the inputs, which holds several steps of bf16. */
constexpr double JUMP_REACH = 0x1p-4;
enum { SAMPLED_FOR_UNIT = 64, SMOOTHNESS_TRIALS = 8 };

black_box black_box_new(const problem *p, caller *kernel, arena *memory) {
  compiled *c = p->compiled;
  bool has_twin = c->kernel->reference.forward;
  return (black_box){p,
                     kernel,
                     has_twin ? compiled_twin(memory, c) : c,
                     has_twin ? yield_new(c, memory) : kernel->got,
                     yield_new(c, memory),
                     .scales = arena_array(memory, gradient_scale, c->inputs.n)};
}

double black_box_allowance(const black_box *b) {
  dtype grain = b->p->compiled->grain;
  return fmax(b->is_special ? GROSS_SHARE : 0,
              fmax(sqrt(dtype_epsilon(working_type(grain))), NARROW_ULPS * dtype_epsilon(grain)));
}

/* Outputs are subtracted before they are summed, so that those that stay put add no noise. */
double black_box_change(black_box *b) {
  compiled *c = b->differenced;
  if (!compiled_forward(c, NAN) || !compiled_take_outputs(c, &b->moved)) return NAN;
  double change = 0;
  point cotangent = b->at + c->inputs.n;
  for (int i = 0; i < c->outputs.n; cotangent += c->cotangents.at[i++].data != nullptr) {
    const cell *moved = b->moved.outputs[i], *base = b->base.outputs[i];
    for (int64_t e = 0; e < c->cotangents.at[i].count; e++)
      change += (*cotangent)[e].f * (moved[e].f - base[e].f);
  }
  return change;
}

static double weight_of(const black_box *b) {
  const compiled *c = b->differenced;
  double squares = 0;
  point cotangent = b->at + c->inputs.n;
  for (int i = 0; i < c->outputs.n; cotangent += c->cotangents.at[i++].data != nullptr)
    for (int64_t e = 0; e < c->cotangents.at[i].count; e++)
      squares += gsl_pow_2((*cotangent)[e].f * b->base.outputs[i][e].f);
  return sqrt(squares);
}

/* Steps go by the size of the input as a whole: an element's own may be next to nothing. */
static double step_unit(const cell *x, int64_t count) {
  double sum = 0;
  int64_t taken = MIN(count, SAMPLED_FOR_UNIT);
  for (int64_t k = 0; k < taken; k++) sum += fabs(x[k * count / taken].f);
  return sum > 0 && count > 1 ? sum / (double)taken : fmax(sum, 1);
}

static void measure_scale(black_box *b, int i) {
  gradient_scale *s = &b->scales[i];
  const cell *g = b->kernel->got.gradients[i];
  int64_t count = b->p->compiled->gradients.at[i].count;
  double squares = s->largest = 0;
  for (int64_t e = 0; e < count; e++) {
    if (!isfinite(g[e].f)) continue;
    squares += g[e].f * g[e].f;
    s->largest = MAX(s->largest, fabs(g[e].f));
  }
  s->typical = sqrt(squares / (double)MAX(count, 1));
  s->unit = step_unit(b->at[i], count);
  if (!b->is_special) s->usual = fmax(s->usual, s->typical);
}

static bool measure_noise(black_box *b) {
  compiled *c = b->p->compiled;
  g_autoptr(arena) memory = arena_new();
  cell **scaled = point_copy(b->p, b->at, memory);
  for (int i = c->inputs.n; i < argument_count(b->p); i++)
    for (int64_t e = 0; e < argument_at(b->p, i)->count; e++) scaled[i][e].f *= RESCALE;
  compiled_fit(c, scaled);
  if (!compiled_run(c, (point)scaled, NAN, &b->kernel->again)) return false;
  double largest = 1;
  for (int i = 0; i < c->inputs.n; i++) largest = fmax(largest, b->scales[i].largest);
  for (int i = 0; i < c->inputs.n; i++) {
    double squares = 0;
    for (int64_t e = 0; e < c->gradients.at[i].count; e++) {
      double change = b->kernel->again.gradients[i][e].f / RESCALE - b->kernel->got.gradients[i][e].f;
      if (isfinite(change)) squares += change * change;
    }
    /* A backward that is not linear in the cotangent must not buy itself a tolerance. */
    b->scales[i].noise = fmin(NOISE_DEVIATIONS * sqrt(squares / (double)MAX(c->gradients.at[i].count, 1)),
                              black_box_allowance(b) * largest);
  }
  return true;
}

bool black_box_move_to(black_box *b, point at) {
  compiled *c = b->differenced;
  b->at = at;
  for (int i = 0; i < c->inputs.n; i++) measure_scale(b, i);
  if (!measure_noise(b)) return false;
  compiled_load(c, at);
  if (c != b->p->compiled && !(compiled_forward(c, NAN) && compiled_take_outputs(c, &b->base))) return false;
  b->weight = weight_of(b);
  return isfinite(b->weight);
}

/* Each element moves by up to `t` of itself, towards zero, and stays in its range. */
static double change_along(black_box *b, uint64_t seed, double t) {
  compiled *c = b->differenced;
  for (const claim *x = b->p->claims; x < b->p->claims + b->p->claim_count; x++) {
    buffer *input = &c->inputs.at[x->index];
    const vjpcheck_tensor *range = input->declared;
    g_autofree cell *moved = g_new(cell, input->count + 1);
    for (int64_t k = 0; k < input->count; k++) {
      double start = b->at[x->index][k].f,
             goal = range->low < range->high ? CLAMP(0, range->low, range->high) : 0;
      moved[k].f = start + t * (goal - start) *
                               (0.5 + (double)(mix(seed + (uint64_t)x->index, (uint64_t)k) >> 11) * 0x1p-54);
    }
    buffer_write(input, 0, input->count, moved);
  }
  return black_box_change(b);
}

/* Moves every element by a mixture of two random directions. */
static double change_towards(black_box *b, uint64_t seed, double first, double second) {
  compiled *c = b->differenced;
  for (const claim *x = b->p->claims; x < b->p->claims + b->p->claim_count; x++) {
    buffer *input = &c->inputs.at[x->index];
    const vjpcheck_tensor *range = input->declared;
    g_autofree cell *moved = g_new(cell, 2 * input->count + 1);
    draw_uniform(moved, 2 * input->count, 1, mix(seed, (uint64_t)x->index));
    for (int64_t k = 0; k < input->count; k++) {
      moved[k].f = b->at[x->index][k].f + first * moved[k].f + second * moved[input->count + k].f;
      if (range->low < range->high) moved[k].f = CLAMP(moved[k].f, range->low, range->high);
    }
    buffer_write(input, 0, input->count, moved);
  }
  return black_box_change(b);
}

/* Three steps that add up to nothing change a linear function by nothing. */
bool black_box_is_smooth(black_box *b) {
  double h = cbrt(dtype_epsilon(b->differenced->grain)) / 8;
  bool is_smooth = true;
  for (uint64_t n = 0; n < SMOOTHNESS_TRIALS && is_smooth; n++) {
    double first = change_towards(b, n, h, 0), second = change_towards(b, n, 0, h),
           back = change_towards(b, n, -h, -h);
    is_smooth = fabs(first + second + back) <= LINEAR_SHARE * (fabs(first) + fabs(second) + h);
  }
  if (!b->differenced->offence) compiled_load(b->differenced, b->at);
  return is_smooth;
}

/* The norm of input times gradient, which is what rounding the inputs does. */
static double lever_of(const black_box *b) {
  double squares = 0;
  for (const claim *x = b->p->claims; x < b->p->claims + b->p->claim_count; x++)
    for (int64_t k = 0; k < count_of(b->p->g, x->input); k++) {
      double term = b->at[x->index][k].f * b->kernel->got.gradients[x->index][k].f;
      if (isfinite(term)) squares += term * term;
    }
  return sqrt(squares);
}

/* Halving a stretch quarters what curvature leaves of a straight line, and halves what a kink does. A jump
 * stays. */
static double find_jump(black_box *b, uint64_t seed, double size, double epsilon) {
  double from = 0, width = JUMP_REACH,
         ends[] = {0, change_along(b, seed, width / 2), change_along(b, seed, width)};
  double bent = fabs(ends[0] - 2 * ends[1] + ends[2]);
  while (bent > JUMP_MARGIN * epsilon * size) {
    if (bent > JUMP_MARGIN * JUMP_MARGIN * width * size || width < epsilon) return bent;
    double left = change_along(b, seed, from + width / 4),
           right = change_along(b, seed, from + 3 * width / 4);
    double halves[2][3] = {{ends[0], left, ends[1]}, {ends[1], right, ends[2]}};
    bool is_right = fabs(ends[1] - 2 * right + ends[2]) > fabs(ends[0] - 2 * left + ends[1]);
    memcpy(ends, halves[is_right], sizeof ends);
    width /= 2;
    from += is_right ? width : 0;
    bent = fabs(ends[0] - 2 * ends[1] + ends[2]);
  }
  return 0;
}

void black_box_find_grain(black_box *b, uint64_t seed) {
  compiled *c = b->differenced;
  if (c != b->p->compiled || working_type(c->grain) != c->grain) return;
  double size = b->weight + lever_of(b), outputs = 0;
  for (int i = 0; i < c->outputs.n; i++) outputs += (double)c->cotangents.at[i].count;
  double jump = find_jump(b, seed, size, dtype_epsilon(c->grain)) / size * sqrt(outputs);
  if (jump > F32_JUMP && jump < MEANT_JUMP) c->grain = jump > BF16_JUMP ? BF16 : jump > F16_JUMP ? F16 : F32;
  if (!c->offence) compiled_load(c, b->at);
}
