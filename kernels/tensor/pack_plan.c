#include "kernels/tensor/pack_plan.h"

#include "support/error.h"

#include <stdckdint.h>

enum { INFERRED = -1 };

static dims around(const pack_plan *p, dims middle) {
  return dims_join(dims_join(p->leading, middle), p->trailing);
}

dims pack_part_shape(const pack_plan *p, int i) { return around(p, p->stars[i]); }
dims pack_segment_shape(const pack_plan *p, int i) {
  return around(p, DIMS(p->offsets[i + 1] - p->offsets[i]));
}
dims pack_packed_shape(const pack_plan *p) { return around(p, DIMS(p->offsets[p->count])); }

/* Whether a tensor may have this shape. Zero and inferred extents count as one, so no product overflows. */
static bool within_limits(const dims *shape) {
  double count = 1;
  for (int a = 0; a < MIN(shape->n, MAX_RANK); a++) count *= (double)MAX(shape->at[a], 1);
  return shape->n <= MAX_RANK && count <= MAX_ELEMENTS;
}

static bool refuse_size(GError **error, const char *what, const dims *shape) {
  return refuse(error, "%s, %s, would have more than %d axes or 2^36 elements", what, dims_text(shape).s,
                MAX_RANK);
}

static pack_plan *plan_like(arena *memory, pack_pattern pattern, const dims *shape, int count) {
  pack_plan *p = arena_array(memory, pack_plan, 1);
  p->leading = dims_part(shape, 0, pattern.before);
  p->trailing = dims_part(shape, shape->n - pattern.after, shape->n);
  p->count = count;
  return p;
}

static const pack_plan *with_offsets(arena *memory, pack_plan *p, GError **error) {
  int64_t *offsets = arena_array(memory, int64_t, p->count + 1);
  for (int i = 0; i < p->count; i++)
    offsets[i + 1] = MIN(offsets[i] + dims_product(&p->stars[i]), MAX_ELEMENTS + 1);
  p->offsets = offsets;
  dims packed = pack_packed_shape(p);
  return within_limits(&packed) || refuse_size(error, "the packed tensor", &packed) ? p : nullptr;
}

static bool check_part(pack_pattern pattern, const dims *shapes, int i, GError **error) {
  const dims *shape = &shapes[i];
  if (shape->n < pattern.before + pattern.after)
    return refuse(error, "pack: input %d, %s, has fewer than the %d axes that the pattern names", i,
                  dims_text(shape).s, pattern.before + pattern.after);
  for (int k = 0; k < pattern.before + pattern.after; k++) {
    int64_t from_end = pattern.before + pattern.after - k;
    int64_t axis = k < pattern.before ? k : shape->n - from_end;
    if (shape->at[axis] != shapes->at[k < pattern.before ? k : shapes->n - from_end])
      return refuse(error, "pack: input %d, %s, differs from input 0, %s, in its %s axis %d", i,
                    dims_text(shape).s, dims_text(shapes).s, k < pattern.before ? "leading" : "trailing",
                    (int)axis);
  }
  return true;
}

const pack_plan *pack_plan_for_parts(arena *memory, pack_pattern pattern, int count, const dims *shapes,
                                     GError **error) {
  if (count == 0) {
    refuse(error, "pack: there are no inputs to take the fixed extents from");
    return nullptr;
  }
  dims *stars = arena_array(memory, dims, count);
  for (int i = 0; i < count; i++) {
    if (!check_part(pattern, shapes, i, error)) return nullptr;
    stars[i] = dims_part(&shapes[i], pattern.before, shapes[i].n - pattern.after);
  }
  pack_plan *p = plan_like(memory, pattern, shapes, count);
  p->stars = stars;
  return with_offsets(memory, p, error);
}

static bool check_extents(const pack_plan *p, GError **error) {
  for (int i = 0; i < p->count; i++) {
    dims whole = pack_part_shape(p, i);
    for (int a = 0; a < MIN(p->stars[i].n, MAX_RANK); a++)
      if (p->stars[i].at[a] < INFERRED)
        return refuse(error, "unpack: shape %d, %s, has an extent below -1", i, dims_text(&p->stars[i]).s);
    if (!within_limits(&whole)) return refuse_size(error, "unpack: a part", &whole);
  }
  return true;
}

/* Replaces the -1, if there is one, so that the stars partition an axis of this length. */
static bool resolve(dims *stars, int count, int64_t length, GError **error) {
  int open = -1;
  int64_t known = 0;
  for (int i = 0; i < count; i++) {
    for (int a = 0; a < stars[i].n; a++) {
      if (stars[i].at[a] != INFERRED) continue;
      if (open >= 0)
        return refuse(error, "unpack: shape %d, %s, has a second -1, after one in shape %d", i,
                      dims_text(&stars[i]).s, open);
      open = i;
    }
    if (open != i && ckd_add(&known, known, dims_product(&stars[i]))) known = INT64_MAX;
  }
  if (known > length || (open < 0 && known < length))
    return refuse(error,
                  "unpack: the known shapes take %" G_GINT64_FORMAT
                  " positions, but the packed axis has %" G_GINT64_FORMAT,
                  known, length);
  if (open < 0) return true;
  int64_t factor = -dims_product(&stars[open]), left = length - known;
  if (factor == 0)
    return refuse(error, "unpack: the -1 in shape %d, %s, stands beside a 0, so nothing determines it", open,
                  dims_text(&stars[open]).s);
  if (left % factor)
    return refuse(error,
                  "unpack: shape %d, %s, does not divide the %" G_GINT64_FORMAT " positions left for it",
                  open, dims_text(&stars[open]).s, left);
  stars[open].at[dims_find(&stars[open], INFERRED)] = left / factor;
  return true;
}

const pack_plan *pack_plan_for_packed(arena *memory, pack_pattern pattern, const dims *packed, int count,
                                      const dims *stars, GError **error) {
  if (packed->n != pattern.before + 1 + pattern.after) {
    refuse(error, "unpack: the input, %s, does not have the %d axes of the pattern", dims_text(packed).s,
           pattern.before + 1 + pattern.after);
    return nullptr;
  }
  pack_plan *p = plan_like(memory, pattern, packed, count);
  dims *resolved = arena_copy(memory, stars, sizeof(dims) * (size_t)count);
  p->stars = resolved;
  bool valid = check_extents(p, error) && resolve(resolved, count, packed->at[pattern.before], error);
  return valid ? with_offsets(memory, p, error) : nullptr;
}
