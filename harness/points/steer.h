/* Moving a point to where random ones do not go, by Newton's method on the graph's own values. It only
 * chooses points, so nothing that it gets wrong can change what is concluded at one. */
#pragma once

#include "harness/points/sampler.h"

typedef struct steerer steerer;

/* `work` is all that it may spend. Arguments that are given, labels and integers stay as they are. Once
 * `*error` is set, by it or by the caller, it gets nowhere. */
steerer *steerer_new(const sampler *points, double work, GError **error);

/* Takes a copy of the point, to move. */
void steerer_start(steerer *s, point at);
/* Valid until the next start. */
point steerer_point(const steerer *s);
/* Counts work that the caller does on its behalf. False once nothing is left. */
bool steerer_spend(steerer *s, double work);
/* All that has been spent. */
double steerer_spent(const steerer *s);
/* Making a plan, and running one at its point if the work can be spent. */
plan *steerer_plan(steerer *s, const graph *g, values outputs);
bool steerer_run(steerer *s, plan *p, double work);

/* A margin is an f64 tensor of the problem's graph. Each of these says whether it got anywhere. */
/* Brings the element nearest to zero just above it: clear of a tie, yet inside any narrow window. */
bool steer_to_edge(steerer *s, value margin);
/* Takes the largest element well above zero, and leaves the rest much as they are. `depth` is how far
 * above it can be, or 0 if there is no end. */
bool steer_across(steerer *s, value margin, double depth);
/* Lifts the negative elements towards `height`, as many as it can. If none crosses zero, the point stays. */
bool steer_lift(steerer *s, value margin, double height);
/* domain.c: into the domains of the forward's roots, logarithms and the like, one after another. The results
 * are then finite. */
bool domain_enter(const problem *p, steerer *s);
