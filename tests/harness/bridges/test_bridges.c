/* The bridges pass, and the check has teeth: it objects to faults planted in each of them. */
#include "tests/helpers.h"

#include "harness/fuzz/generate.h"
#include "support/mix.h"

enum { SEED = 7, CASES = 6, PAST_THE_SMALLEST = 1000 };

static void generate_sizes(const bridge *b, int number, int64_t *sizes) {
  space s = {};
  space_of_bridge(&s, b);
  generator *g = generator_new(&s, b, SEED, true);
  setting x = generator_draw(g, number);
  generator_free(g);
  cr_assert(setting_sizes(&s, b, &x, sizes));
}

/* Cases of some size, so that no gradient is zero by its shape alone. */
static chain *sizeable_case(const bridge *b, int number) {
  int64_t sizes[MAX_DIMENSIONS];
  do {
    generate_sizes(b, PAST_THE_SMALLEST + number, sizes);
    number += CASES;
    /* Under a causal mask the first query has one key, and so no gradient: flags are left off. */
    for (const size_range *r = b->sizes; r->name; r++)
      sizes[r - b->sizes] = r->most == 1 ? 0 : MAX(sizes[r - b->sizes], MIN(r->least + 3 * r->step, r->most));
  } while (b->fits && !b->fits(sizes));
  return bridge_build(b, sizes);
}

/* Takes the chain. */
static case_result *check_chain(const bridge *b, const chain *c, int number, oracle_choice oracle) {
  cr_assert_null(c->g->error, "%s: %s", b->name, c->g->error);
  g_autoptr(problem) p = bridge_problem(b, c, &(check_options){mix(SEED, (uint64_t)number), oracle});
  case_result *result = case_new(b->name, "");
  check_problem(p, result);
  return result;
}

typedef value fault_planter(chain *c, value gradient);

static value wrong_sign(chain *c, value gradient) { return op_neg(c->g, gradient); }

static value first_element(graph *g, value like) {
  return op_compare_to(g, EQ, op_positions(g, *shape_of(g, like)), 0);
}

static value one_element_off(chain *c, value gradient) {
  return op_add(c->g, gradient, op_mask(c->g, first_element(c->g, gradient), op_like(c->g, gradient, 1e-9)));
}

/* The same backward, on cotangents whose largest element is left out. */
static value missing_term(chain *c, value gradient) {
  graph *g = c->g;
  g_autoptr(graph) backward = graph_extract(g, graph_arguments(g), VALUES(gradient));
  value *arguments = (value *)values_append(g, graph_arguments(g), NO_VALUES).at;
  for (int i = 0; i < c->output_count; i++) {
    value dy = c->cotangents[i], size = op_unary(g, OP_ABS, op_mul(g, dy, c->outputs[i]));
    value largest = op_broadcast(g, op_reduce_all(g, OP_MAXIMUM, size), *shape_of(g, dy), NO_DIMS);
    arguments[c->input_count + i] = op_mask(g, op_compare(g, LT, size, largest), dy);
  }
  return graph_instantiate(g, backward, (values){graph_arguments(g).n, arguments}).at[0];
}

/* A dead ReLU can hide a fault in one case, so each must be caught in most, and never be blamed on another
 * input. */
static void assert_caught_everywhere(fault_planter *plant, int least) {
  for (const bridge *b = bridges; b->name; b++)
    for (int input = 0, inputs = 1; input < inputs; input++) {
      int caught = 0;
      for (int number = 0; number < CASES; number++) {
        chain *c = sizeable_case(b, number);
        inputs = c->input_count;
        if (input >= inputs || !c->gradients[input]) {
          caught++;
          graph_free(c->g);
          continue;
        }
        c->gradients[input] = plant(c, c->gradients[input]);
        g_autoptr(case_result) result = check_chain(b, c, number, number % 2 ? ORACLE_PROBE : ORACLE_AUTO);
        caught += result->verdict == VERDICT_FAIL;
        for (int i = 0; i < result->gradient_count; i++)
          cr_assert(result->gradients[i].verdict == VERDICT_PASS || result->gradients[i].index == input);
      }
      cr_assert_geq(caught, least, "%s, input %d: caught in %d of %d cases", b->name, input, caught, CASES);
    }
}

Test(bridges, a_wrong_sign_is_caught) { assert_caught_everywhere(wrong_sign, CASES - 1); }
Test(bridges, a_missing_term_is_caught) { assert_caught_everywhere(missing_term, CASES - 2); }
Test(bridges, one_element_off_by_1e_9_is_caught) { assert_caught_everywhere(one_element_off, CASES); }

Test(bridges, every_bridge_passes_under_each_oracle) {
  int64_t sizes[MAX_DIMENSIONS];
  for (const bridge *b = bridges; b->name; b++)
    for (int number = 0; number < rounds(8); number++) {
      generate_sizes(b, 37 * number, sizes);
      g_autoptr(case_result) result =
          check_chain(b, bridge_build(b, sizes), number, number % 2 ? ORACLE_PROBE : ORACLE_JACOBIAN);
      cr_assert_eq(result->verdict, VERDICT_PASS, "%s %d: %s", b->name, 37 * number, summary_of(result));
    }
}

Test(bridges, the_smallest_shapes_are_each_generated_once) {
  const bridge *conv = bridge_named("conv");
  g_autoptr(GHashTable) seen =
      g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
  for (int number = 0; number < 128; number++) {
    int64_t sizes[MAX_DIMENSIONS] = {};
    generate_sizes(conv, number, sizes);
    for (int i = 0; conv->sizes[i].name; i++)
      cr_assert_leq(sizes[i], conv->sizes[i].least + conv->sizes[i].step);
    cr_assert(g_hash_table_add(seen, g_bytes_new(sizes, sizeof sizes)));
  }
}

static void assert_wrong_reference_is_disputed(problem *p, const char *objection) {
  for (claim *c = p->claims; c < p->claims + p->claim_count; c++)
    c->reference = op_scale(p->g, c->reference, 2);
  g_autoptr(case_result) result = case_new("test", "test");
  check_problem(p, result);
  cr_assert_eq(result->verdict, VERDICT_INCONCLUSIVE);
  assert_contains(summary_of(result), objection);
  problem_free(p);
}

Test(bridges, a_fault_in_the_reference_is_inconclusive) {
  const bridge *gelu = bridge_named("gelu");
  assert_wrong_reference_is_disputed(bridge_problem(gelu, sizeable_case(gelu, 0), &(check_options){1}),
                                     "the closed-form VJP differs");
  /* A file has no closed form to object, so there the differences must. */
  g_autofree char *text = corpus_text("right/sgd_step.mlir");
  g_autoptr(program) step = parse_or_fail(text);
  for (oracle_choice oracle = ORACLE_AUTO; oracle <= ORACLE_PROBE; oracle++)
    assert_wrong_reference_is_disputed(
        problem_read(&(programs){step}, &(check_options){1, oracle}, nullptr, nullptr),
        "finite differences give");
}

Test(bridges, an_even_kernel_is_outside_the_conv_bridge) {
  const bridge *conv = bridge_named("conv");
  g_autoptr(case_result) result =
      check_chain(conv, bridge_build(conv, (int64_t[]){1, 2, 5, 5, 2, 2, 2}), 0, ORACLE_JACOBIAN);
  cr_assert_eq(result->gradients[0].verdict, VERDICT_FAIL);
  cr_assert_str_eq(words_of(result->gradients[0].looks_like), "shifted by one along axes [2, 3]");
  cr_assert(result->gradients[1].verdict == VERDICT_PASS && result->gradients[2].verdict == VERDICT_PASS);
}

Test(bridges, a_tie_is_outside_the_maxpool_bridge) {
  const chain *c = bridge_build(bridge_named("maxpool"), (int64_t[]){1, 1, 2, 2});
  g_autoptr(graph) g = c->g;
  const cell *at[] = {(cell[]){{.f = 3}, {.f = 1}, {.f = 3}, {.f = 2}}, (cell[]){{.f = 5}}},
             *output = nullptr, *defined = nullptr;
  chain_define(c, at, g->memory, &output, &defined);
  const cell *emitted = evaluate(g, VALUES(c->gradients[0]), at)[0];
  /* Raising both tied cells by t raises the maximum by t, so any gradient's entries must add up to 5. */
  cr_assert(defined[0].f + defined[2].f == 5 && emitted[0].f + emitted[2].f == 10);
}

Test(bridges, a_forward_that_differs_from_its_definition_fails) {
  chain *c = sizeable_case(bridge_named("sigmoid"), 0);
  layer mislabelled = *c->stages[0].layer;
  mislabelled.definition = &swish_definition;
  c->stages[0].layer = &mislabelled;
  g_autoptr(case_result) result = check_chain(bridge_named("sigmoid"), c, 0, ORACLE_AUTO);
  cr_assert_eq(result->verdict, VERDICT_FAIL);
  assert_contains(summary_of(result), "the forward differs from its definition");
}

Test(bridges, each_prints_as_stablehlo_that_reads_back_to_the_same_values) {
  for (const bridge *b = bridges; b->name; b++) {
    const chain *c = sizeable_case(b, 0);
    g_autoptr(graph) g = c->g;
    g_autoptr(GString) text = g_string_new(nullptr);
    cr_assert(chain_write(c, text, nullptr));
    g_autoptr(program) forward = parse_or_fail(text->str),
                       backward = program_parse("test.mlir", text->str, "backward", nullptr);
    graph_return(g, (values){c->output_count, c->outputs});
    assert_same_function(g, forward->g, 0);
    value *gradients = values_new(g, c->input_count);
    int count = 0;
    for (int i = 0; i < c->input_count; i++)
      if (c->gradients[i]) gradients[count++] = c->gradients[i];
    graph_return(g, (values){count, gradients});
    assert_same_function(g, backward->g, 0);
  }
}

Test(bridges, a_failure_replays_from_its_printed_command) {
  g_auto(outcome) first = VJPCHECK("bridges", "conv", "--cases", "140", "--seed", "99", "--param",
                                   "kernel_width=2", "--json", "-");
  cr_assert_eq(first.code, 1);
  g_autoptr(cJSON) report = cJSON_Parse(first.out);
  const cJSON *last = cJSON_GetArrayItem(cJSON_GetObjectItem(report, "cases"), 139);
  g_autofree char *command =
      g_strconcat(cJSON_GetStringValue(cJSON_GetObjectItem(last, "replay")), " --jobs 1 --json -", nullptr);
  g_auto(outcome) again = run_command((const char *[]){"sh", "-c", command, nullptr});
  g_autoptr(cJSON) replayed = cJSON_Parse(again.out);
  const cJSON *only = cJSON_GetArrayItem(cJSON_GetObjectItem(replayed, "cases"), 0);
  cr_assert_eq(again.code, 1);
  for (const char *const *key = (const char *[]){"name", "params", "gradients", nullptr}; *key; key++)
    cr_assert(cJSON_Compare(cJSON_GetObjectItem(last, *key), cJSON_GetObjectItem(only, *key), true), "%s",
              *key);
}
