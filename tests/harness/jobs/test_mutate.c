#include "tests/pairs.h"

#include "harness/bridges/bridge.h"

static void assert_no_survivor(const char *name, const char *text) {
  g_autoptr(program) forward = parse_or_fail(text), backward = program_parse(name, text, "backward", nullptr);
  g_autoptr(case_result) result =
      mutate_programs(name, &(programs){forward, backward}, &(check_options){.seed = 1});
  cr_assert_eq(result->verdict, VERDICT_PASS, "%s: %s", name, summary_of(result));
  assert_contains(summary_of(result), "(100.0%)");
}

Test(mutate, every_mutant_that_changes_a_gradient_is_caught) {
  g_autofree char *step = corpus_text("right/sgd_step.mlir");
  assert_no_survivor("sgd_step", step);
  for (const bridge *b = bridges; b->name; b++) {
    int64_t sizes[MAX_PARAMETERS];
    for (int i = 0; b->sizes[i].name; i++)
      sizes[i] = b->sizes[i].least + (b->sizes[i].small - 1) * b->sizes[i].step;
    cr_assert(!b->fits || b->fits(sizes), "%s", b->name);
    const chain *c = bridge_build(b, sizes);
    G_GNUC_UNUSED g_autoptr(graph) g = c->g;
    g_autoptr(GString) text = g_string_new(nullptr);
    chain_write(c, text, nullptr);
    assert_no_survivor(b->name, text->str);
  }
}

Test(mutate, a_backward_that_is_already_wrong_is_not_mutated) {
  g_auto(outcome) o = VJPCHECK("mutate", "corpus/wrong/transposed_step.mlir");
  cr_assert_eq(o.code, 1);
  assert_contains(o.out, "the check must pass before faults are planted");
}

/* Where 1e22 is added and taken away again, nothing that follows can be judged. */
Test(mutate, a_mutant_that_gets_no_verdict_is_not_counted_as_caught) {
  g_autofree char *text = pair_text(
      "8xf64", "%y = negate %x;",
      CONSTANT("z", "0.0")
          CONSTANT("big", "1.0e22") "%k = multiply %big, %z; %u = subtract %k, %dy; %y = subtract %u, %k;");
  g_auto(outcome) o = VJPCHECK("mutate", scratch_file("pair.mlir", text), "--json", "-");
  g_autoptr(cJSON) report = cJSON_Parse(o.out);
  const cJSON *n = json_path(report, "cases.0.params");
  int apart = json_path(n, "inconclusive")->valueint + json_path(n, "error")->valueint;
  cr_assert_gt(apart, 0, "%s", o.out);
  cr_assert_eq(json_path(n, "caught")->valueint + json_path(n, "harmless")->valueint + apart,
               json_path(n, "mutants")->valueint);
  assert_contains(o.out, "inconclusive: line");
}
