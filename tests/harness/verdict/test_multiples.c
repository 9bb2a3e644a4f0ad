/* Choosing a step's candidates and multiples, from values that are given here. */
#include "tests/helpers.h"

#include "harness/verdict/multiples.h"

#include <math.h>

enum { CLAIMS = 3, SIZE = 4 };

static const cell TRUTH[SIZE] = {{1}, {-2}, {3}, {5}}, CLIPPED[SIZE] = {{1}, {-2}, {2}, {2}};

typedef struct {
  problem *p;
  choice choices[CLAIMS];
  const cell *candidates[CLAIMS][2];
  bool ruled_out[CLAIMS][2];
} step;

static void step_clear(step *s) { problem_free(s->p); }
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(step, step_clear)

static const cell *scaled(const step *s, const cell *x, double factor) {
  cell *product = arena_array(s->p->g->memory, cell, SIZE);
  for (int k = 0; k < SIZE; k++) product[k].f = factor * x[k].f;
  return product;
}

/* Each claim has two candidates, both its factor times the truth. Its update subtracts the second. */
static void step_init(step *s, multiple_rule rule, const double factors[CLAIMS]) {
  graph *g = graph_new();
  for (int i = 0; i < CLAIMS; i++) real_argument(g, DIMS(SIZE));
  s->p = problem_new(g, &(check_options){0});
  s->p->rule = rule;
  for (int i = 0; i < CLAIMS; i++) {
    value x = graph_arguments(g).at[i], early = op_unary(g, OP_SIN, x), late = op_unary(g, OP_CBRT, early);
    problem_claim(s->p, i, VALUES(early, late), op_sub(g, x, late));
    s->candidates[i][0] = s->candidates[i][1] = scaled(s, TRUTH, factors[i]);
    s->choices[i] = (choice){TRUTH, s->candidates[i], s->ruled_out[i]};
  }
}

Test(multiples, the_first_claim_gives_the_multiple_to_all) {
  g_auto(step) s = {0};
  step_init(&s, MULTIPLE_SHARED, (double[]){0.5, 0.5, 4});
  cr_assert_eq(choose_multiples(s.p, NULL, s.choices), 0);
  for (int i = 0; i < CLAIMS; i++) cr_assert(s.choices[i].multiple == 0.5 && s.choices[i].motion < 0);
}

Test(multiples, two_that_agree_outvote_the_first) {
  g_auto(step) s = {0};
  step_init(&s, MULTIPLE_SHARED, (double[]){4, 0.5, 0.5});
  cr_assert_eq(choose_multiples(s.p, NULL, s.choices), 1);
  cr_assert_eq(s.choices[0].multiple, 0.5);
}

Test(multiples, one_that_is_zero_or_no_multiple_is_not_read) {
  g_auto(step) s = {0};
  step_init(&s, MULTIPLE_SHARED, (double[]){1, 1, 3});
  s.choices[0].reference = scaled(&s, TRUTH, 0);
  s.candidates[1][0] = s.candidates[1][1] = CLIPPED;
  cr_assert_eq(choose_multiples(s.p, NULL, s.choices), 2);
  cr_assert_eq(s.choices[1].multiple, 3);
}

Test(multiples, options_fix_it_or_free_each_layer) {
  g_auto(step) fixed = {0}, freed = {0};
  step_init(&fixed, MULTIPLE_FIXED, (double[]){2, 2, 2});
  step_init(&freed, MULTIPLE_PER_LAYER, (double[]){2, -3, 4});
  cr_assert(choose_multiples(fixed.p, NULL, fixed.choices) == -1 && fixed.choices[1].multiple == 1);
  choose_multiples(freed.p, NULL, freed.choices);
  cr_assert(freed.choices[1].multiple == -3 && freed.choices[1].motion > 0 && freed.choices[2].multiple == 4);
}

Test(multiples, a_candidate_that_one_point_rules_out_is_not_chosen_at_another) {
  g_auto(step) s = {0};
  step_init(&s, MULTIPLE_SHARED, (double[]){1, 1, 1});
  choose_multiples(s.p, NULL, s.choices);
  cr_assert_eq(s.choices[0].chosen, 1, "of two that are alike, the later");
  s.candidates[0][1] = CLIPPED;
  choose_multiples(s.p, NULL, s.choices);
  cr_assert_eq(s.choices[0].chosen, 0);
  rule_out_candidates(s.p, 0, &s.choices[0]);
  s.candidates[0][0] = CLIPPED;
  s.candidates[0][1] = TRUTH;
  choose_multiples(s.p, NULL, s.choices);
  cr_assert_eq(s.choices[0].chosen, 0);
}
