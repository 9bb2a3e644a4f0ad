/* Pack and unpack as builders. Both only move elements, so under one plan the VJP of each is the other. */
#pragma once

#include "kernels/ops/build.h"
#include "kernels/tensor/pack_plan.h"

/* Plans that live as long as the graph. An invalid request fails the graph and gives null. */
const pack_plan *plan_pack(graph *g, const char *pattern, values parts);
const pack_plan *plan_unpack(graph *g, const char *pattern, value packed, int count, const dims *stars);

/* The operands must have the plan's shapes. `element` is the type of the result, which an empty family could
 * not supply. */
value op_pack(graph *g, const pack_plan *p, values parts, dtype element);
values op_unpack(graph *g, const pack_plan *p, value packed);
