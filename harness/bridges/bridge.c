#include "harness/bridges/bridge.h"

chain *bridge_build(const bridge *b, const int64_t *sizes) {
  graph *g = graph_new();
  chain *c = arena_array(g->memory, chain, 1);
  c->g = g;
  b->build(c, sizes);
  chain_finish(c);
  return c;
}

problem *bridge_problem(const bridge *b, const chain *c, const check_options *options) {
  problem *p = problem_new(c->g, options);
  p->outputs = (values){c->output_count, c->outputs};
  p->cotangents = (values){c->output_count, c->cotangents};
  p->is_bridge = true;
  p->define = b->random_chain ? nullptr : chain_define;
  p->definition = c;
  /* Most cases are drawn at unit scale, and one in four at a larger or a smaller one. */
  int style = (int)(options->seed >> 32) & 7;
  p->first_point = style <= 2 ? style : 0;
  for (int i = 0; i < c->input_count && !c->g->error; i++) {
    p->names[i] = c->names[i];
    if (c->gradients[i]) problem_claim(p, i, c->gradients[i]);
  }
  if (!c->g->error) problem_finish(p);
  return p;
}
