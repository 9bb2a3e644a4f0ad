/* Laying a family of tensors out along one axis. Part i has the shape leading ++ star i ++ trailing; its star
 * is flattened, and the parts are joined along that axis. One checked plan serves both directions. */
#pragma once

#include "kernels/tensor/type.h"
#include "support/arena.h"

/* Such as "b * c". The names bind nothing: only how many stand on each side of the star matters. */
typedef struct {
  int before, after;
} pack_pattern;

bool pack_pattern_parse(const char *text, pack_pattern *pattern, GError **error);

typedef struct {
  dims leading, trailing;
  int count;
  const dims *stars;
  const int64_t *offsets; /* part i runs from offsets[i] to offsets[i + 1] along the packed axis */
} pack_plan;

/* Plans live in `memory`. null, with an error, if the request is not valid. */
const pack_plan *pack_plan_for_parts(arena *memory, pack_pattern pattern, int count, const dims *shapes,
                                     GError **error);
/* One extent among all of `stars` may be -1: it takes what the others leave. */
const pack_plan *pack_plan_for_packed(arena *memory, pack_pattern pattern, const dims *packed, int count,
                                      const dims *stars, GError **error);

dims pack_part_shape(const pack_plan *p, int i);
/* A part with its star flattened. */
dims pack_segment_shape(const pack_plan *p, int i);
dims pack_packed_shape(const pack_plan *p);
