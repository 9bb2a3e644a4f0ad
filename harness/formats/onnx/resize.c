/* Resize: one axis at a time, each a weighted sum of gathers at positions worked out here. */
#include "harness/formats/onnx/site.h"

#include <math.h>

typedef enum { NEAREST, LINEAR, CUBIC } interpolation;
typedef enum {
  HALF_PIXEL,
  PYTORCH_HALF_PIXEL,
  SYMMETRIC,
  ALIGN_CORNERS,
  ASYMMETRIC,
  CENTRES,
  CROP
} alignment;
typedef enum { TIES_DOWN, TIES_UP, DOWN, UP } rounding;

typedef struct {
  interpolation mode;
  alignment aligned;
  rounding rounds;
  double sharpness, outside_value; /* of the cubic kernel; of what a crop takes from outside the input */
  bool excludes_outside;
} sampling;

typedef struct {
  double from, to; /* `to` is not whole if a scale makes it so; the result's extent is its floor */
  double scale, crop_start, crop_end;
} stretch;

enum { MOST_RESIZED = 1 << 20, MOST_TAPS = 4 };

static double source_of(alignment aligned, const stretch *a, double i) {
  double centred = (i + 0.5) / a->scale - 0.5, share = a->to > 1 ? i / (a->to - 1) : 0;
  switch (aligned) {
  case HALF_PIXEL: break;
  case PYTORCH_HALF_PIXEL: return a->to > 1 ? centred : 0;
  case SYMMETRIC: return centred + a->from / 2 * (1 - floor(a->to) / a->to);
  case ALIGN_CORNERS: return share * (a->from - 1);
  case ASYMMETRIC: return i / a->scale;
  case CENTRES: return centred + 0.5;
  case CROP:
    return (a->crop_start + (a->to > 1 ? share : 0.5) * (a->crop_end - a->crop_start)) * (a->from - 1);
  }
  return centred;
}

/* Dividing by a scale can land a hair off the tie or the whole number that it stands for. */
static double snapped(double x) { return fabs(2 * x - round(2 * x)) < 1e-9 ? round(2 * x) / 2 : x; }

static double first_tap(const sampling *how, double x) {
  if (how->mode != NEAREST) return floor(x) - (how->mode == CUBIC);
  return how->rounds == TIES_DOWN ? ceil(x - 0.5)
         : how->rounds == TIES_UP ? floor(x + 0.5)
         : how->rounds == DOWN    ? floor(x)
                                  : ceil(x);
}

/* The weight of a tap at distance d: a tent, or Keys' cubic. */
static double weight_at(const sampling *how, double d) {
  double a = how->sharpness;
  if (how->mode != CUBIC) return how->mode == LINEAR ? 1 - d : 1;
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

static value resize_axis(graph *g, value x, int axis, const stretch *a, const sampling *how) {
  int64_t n = (int64_t)a->to, taps = 1 << how->mode;
  dtype element = element_of(g, x);
  g_autofree cell *places = g_new0(cell, taps * n), *weights = g_new0(cell, taps * n),
                  *inside = g_new0(cell, n);
  for (int64_t i = 0; i < n; i++) {
    double at = snapped(source_of(how->aligned, a, (double)i)), own[MOST_TAPS], total = 0;
    inside[i].i = at >= 0 && at <= a->from - 1;
    for (int t = 0; t < taps; t++) {
      double tap = first_tap(how, at) + t, place = fmin(fmax(tap, 0), a->from - 1);
      places[t * n + i].i = (int64_t)place;
      total += own[t] = how->excludes_outside && tap != place ? 0 : weight_at(how, fabs(at - tap));
    }
    for (int t = 0; taps > 1 && t < taps; t++)
      weights[t * n + i].f = total != 0 ? dtype_round(element, own[t] / total) : 0;
  }
  value y = NO_VALUE;
  for (int t = 0; t < taps; t++) {
    value term = op_take_slices(g, x, op_constant(g, (tensor_type){I64, DIMS(n)}, places + t * n, n), axis);
    if (taps > 1)
      term = op_mul(
          g, term,
          op_along_axis(g, op_constant(g, (tensor_type){element, DIMS(n)}, weights + t * n, n), term, axis));
    y = t ? op_add(g, y, term) : term;
  }
  if (how->aligned != CROP) return y;
  value kept = op_along_axis(g, op_constant(g, (tensor_type){I1, DIMS(n)}, inside, n), y, axis);
  return op_select(g, kept, y, op_like(g, y, how->outside_value));
}

static sampling read_sampling(onnx_site *s) {
  ONNX_CHOICE(s, "keep_aspect_ratio_policy", "stretch");
  if (onnx_int(s, "antialias", 0)) graph_fail(s->g, "antialiasing is not supported");
  sampling how = {(interpolation)ONNX_CHOICE(s, "mode", "nearest", "linear", "cubic")};
  how.aligned = (alignment)ONNX_CHOICE(s, "coordinate_transformation_mode", "half_pixel",
                                       "pytorch_half_pixel", "half_pixel_symmetric", "align_corners",
                                       "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize");
  how.rounds =
      (rounding)ONNX_CHOICE(s, "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil");
  how.sharpness = onnx_real(s, "cubic_coeff_a", -0.75),
  how.outside_value = onnx_real(s, "extrapolation_value", 0);
  how.excludes_outside = onnx_int(s, "exclude_outside", 0);
  if (how.mode != NEAREST && !is_float(s->g, s->in[0])) graph_fail(s->g, "only floats can be interpolated");
  return how;
}

value onnx_resize(onnx_site *s) {
  graph *g = s->g;
  sampling how = read_sampling(s);
  integers listed = onnx_ints(s, "axes");
  dims axes = listed.at ? onnx_axes(s, listed, onnx_rank(s, 0)) : dims_range(0, onnx_rank(s, 0));
  bool by_size = s->in[3] && count_of(g, s->in[3]) > 0;
  int k = by_size ? 3 : 2;
  const cell *given = onnx_static(s, k), *crop = how.aligned == CROP ? onnx_static(s, 1) : nullptr;
  if (!given || count_of(g, s->in[k]) != axes.n)
    return graph_fail(g, "there must be a scale or a size for each axis");
  if (how.aligned == CROP &&
      !(crop && by_size && is_float(g, s->in[1]) && count_of(g, s->in[1]) == 2 * axes.n))
    return graph_fail(g, "a crop needs a start, an end and a size for each axis");
  value x = s->in[0];
  for (int i = 0; i < axes.n && !g->error; i++) {
    double from = (double)onnx_shape(s, 0)->at[axes.at[i]],
           number = cell_to_real(element_of(g, s->in[k]), given[i]);
    stretch a = {from, by_size ? number : dtype_round(F32, from * number), by_size ? number / from : number,
                 crop ? crop[i].f : 0, crop ? crop[axes.n + i].f : 1};
    if (a.scale == 1 && a.crop_start == 0 && a.crop_end == 1) continue;
    if (!(from > 0 && a.to >= 1 && a.to <= MOST_RESIZED))
      return graph_fail(g, "an axis of %g cannot be resized to %g: the limit is %d", from, a.to,
                        MOST_RESIZED);
    x = resize_axis(g, x, (int)axes.at[i], &a, &how);
  }
  return x;
}
