#include "harness/problem/problem.h"

problem *problem_new(graph *g, const check_options *options) {
  problem *p = arena_alloc(g->memory, sizeof *p);
  *p = (problem){g, *options, .form = FORM_PAIR};
  p->names = arena_array(g->memory, const char *, argument_count(p));
  p->claims = arena_array(g->memory, claim, argument_count(p));
  return p;
}

void problem_free(problem *p) {
  if (!p) return;
  g_slist_free(p->notes);
  graph_free(p->flat);
  graph_free(p->g);
}

claim *problem_claim(problem *p, int index, value emitted) {
  claim *c = &p->claims[p->claim_count++];
  *c = (claim){p->names[index], index,   argument_at(p, index)->id,
               NO_VALUE,        emitted, p->options.scale != 0 ? p->options.scale : 1};
  p->elements += (double)argument_at(p, index)->count;
  return c;
}

void problem_reserve(problem *p, reason why) {
  if (!p->reservation) p->reservation = reason_copy(p->g->memory, &why);
}

void problem_note(problem *p, const char *format, ...) {
  va_list args;
  va_start(args, format);
  char *note = arena_vprintf(p->g->memory, format, args);
  va_end(args);
  if (!g_slist_find_custom(p->notes, note, (GCompareFunc)g_strcmp0))
    p->notes = g_slist_append(p->notes, note);
}

static int later_first(const void *left, const void *right, void *first_use) {
  const value *use = first_use;
  return use[((const claim *)right)->input] - use[((const claim *)left)->input];
}

/* The later an input is first used, the fewer backward ops lie between it and the outputs. */
static void order_claims(problem *p) {
  value *first_use = values_new(p->g, p->known);
  for (value v = p->known - 1; v > NO_VALUE; v--) {
    const node *n = node_at(p->g, v);
    if (!p->forward[v] || op_is_view(n->op) || node_is_alias(p->g, n)) continue;
    for (int k = 0; k < n->in.n; k++) first_use[behind_views(p->g, n->in.at[k])->id] = v;
  }
  g_qsort_with_data(p->claims, p->claim_count, sizeof(claim), later_first, first_use);
}

void problem_finish(problem *p) {
  graph *g = p->g;
  p->known = g->size;
  p->forward = arena_take(g->memory, graph_cone(g, p->outputs));
  order_claims(p);
  find_opaque_claims(p);

  values inputs = NO_VALUES;
  for (int i = 0; i < p->claim_count; i++) values_push(g, &inputs, p->claims[i].input);
  values references = reverse_mode(g, p->outputs, p->cotangents, inputs, &p->trace);
  for (int i = 0; i < p->claim_count; i++) {
    p->claims[i].reference = references.at[i];
    if (p->compiled) p->claims[i].emitted = references.at[i];
  }
  p->forward_work = graph_work(g, p->outputs);
  p->work = graph_work(g, values_append(g, p->outputs, values_append(g, references, problem_claimed(p))));
  p->effort = effort_of(p);
}

values problem_claimed(const problem *p) {
  values all = NO_VALUES;
  for (int i = 0; i < p->claim_count; i++) values_push(p->g, &all, p->claims[i].emitted);
  return all;
}
