#include "harness/bridges/bridge.h"

#include "harness/check/examine.h"
#include "support/mix.h"

int bridge_small_cases(const bridge *b) {
  int count = 1;
  for (const size_range *r = b->sizes; r->name; r++) count *= r->small;
  return count;
}

static void draw_sizes(bridge_case *which, bool enumerated, uint64_t seed) {
  const bridge *b = which->bridge;
  for (int i = 0, rest = which->number; b->sizes[i].name; rest /= b->sizes[i++].small) {
    const size_range *r = &b->sizes[i];
    int choices = (r->most - r->least) / r->step + 1;
    int choice = enumerated ? rest % r->small : (int)(mix(seed, (uint64_t)i) % (uint64_t)choices);
    which->sizes[i] = r->least + choice * r->step;
  }
}

bridge_case bridge_generate(const bridge *b, uint64_t seed, int number) {
  bridge_case which = {b, number, mix(mix(seed, g_str_hash(b->name)), (uint64_t)number), {0}};
  draw_sizes(&which, number < bridge_small_cases(b), ~which.seed);
  for (uint64_t again = 0; b->fits && !b->fits(which.sizes); again++)
    draw_sizes(&which, false, mix(which.seed, again));
  return which;
}

void bridge_build(const bridge_case *which, chain *c) {
  c->g = graph_new();
  c->stage_count = c->input_count = c->output_count = 0;
  if (which->bridge->fits && !which->bridge->fits(which->sizes)) {
    graph_fail(c->g, "these sizes of %s do not go together", which->bridge->name);
    return;
  }
  which->bridge->build(c, which->sizes);
  chain_finish(c);
}

problem bridge_problem(const chain *c) {
  claim *claims = arena_array(c->g->memory, claim, MAX_INPUTS);
  problem p = {c->g, {c->output_count, c->outputs}, {c->output_count, c->cotangents}, claims, .multiple = 1};
  for (int i = 0; i < c->input_count; i++)
    if (c->gradients[i])
      claims[p.claim_count++] = (claim){c->names[i], i, c->inputs[i], .candidates = {1, &c->gradients[i]}};
  if (!c->g->error) problem_differentiate(&p);
  return p;
}

judge_settings bridge_judging(const bridge_case *which, const chain *c, oracle_choice oracle) {
  return (judge_settings){.oracle = oracle,
                          .generated = true,
                          .define = which->bridge->random_chain ? NULL : chain_define,
                          .context = c,
                          .edges = which->edges};
}

case_result *bridge_check(const bridge_case *which, const chain *c, oracle_choice oracle) {
  char name[24];
  g_snprintf(name, sizeof name, "case_%04d", which->number);
  case_result *result = case_new(which->bridge->name, name);
  const size_range *ranges = which->bridge->sizes;
  while (ranges[result->param_count].name) result->param_count++;
  result->params = arena_array(result->memory, parameter, result->param_count);
  for (int i = 0; i < result->param_count; i++)
    result->params[i] = (parameter){ranges[i].name, which->sizes[i]};

  problem p = bridge_problem(c);
  if (c->g->error) {
    case_conclude(result, VERDICT_ERROR, "%s", c->g->error);
    return result;
  }
  /* Most cases are drawn at unit scale, and one in four at a larger or a smaller one. */
  int style = (int)(which->seed >> 32) & 7;
  examine(&(examination){&p, roles_infer(&p), bridge_judging(which, c, oracle), which->seed,
                         .first_point = style <= 2 ? style : 0},
          result);
  return result;
}
