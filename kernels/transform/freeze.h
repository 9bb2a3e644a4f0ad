/* Freezing decisions. Every comparison, maximum, sign, rounding and sort order is recorded at a base point
 * and replayed elsewhere, which gives the smooth function that agrees with the graph around that point. */
#pragma once

#include "kernels/graph/graph.h"

typedef struct {
  graph *replay; /* takes the base graph's arguments, then the tape; returns the roots */
  values tape;   /* values of the base graph, to be computed at the base point */
  /* For each entry of the tape, the node of the base graph whose decision it is. */
  values deciders;
} frozen;

/* Called on each float value as it is added to the replay, with the node it stands for. Returns what to use
 * for it. */
typedef value replay_hook(graph *replay, const node *original, value v, void *context);

/* Adds the recording to `base`, which must be straight-line. `hook` may be null. Free `replay`. */
frozen freeze(graph *base, values roots, replay_hook *hook, void *context);

/* What goes on the tape for a decision: itself, or for a large mask its bits. */
value tape_entry(graph *base, value decision);
