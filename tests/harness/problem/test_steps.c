/* Train steps: edits of corpus/right/sgd_step.mlir, and the reference graphs. */
#include "tests/helpers.h"

#include "harness/formats/npy/npy.h"

/* Applies pairs of (old, new) in turn, up to a NULL. */
static char *edited_step(const char *const *edits) {
  char *text = corpus_text("right/sgd_step.mlir");
  for (; *edits; edits += 2) {
    g_autofree char *before = text;
    text = replace_once(before, edits[0], edits[1]);
  }
  return text;
}

#define EDITED(...) edited_step((const char *[]){__VA_ARGS__, NULL})

/* `wrong` lists the failing inputs. Takes the text. */
static void assert_step(char *text, const check_options *options, verdict expected, const char *wrong) {
  g_autoptr(case_result) result = check_text(text, options);
  g_autoptr(GString) names = g_string_new(NULL);
  for (int i = 0; i < result->gradient_count; i++)
    if (result->gradients[i].verdict == VERDICT_FAIL) g_string_append(names, result->gradients[i].input);
  cr_assert_eq(result->verdict, expected, "%s: %s %s", verdict_name(result->verdict), summary_of(result),
               names->str);
  cr_assert_str_eq(names->str, wrong);
  g_free(text);
}

#define TWICE_DW0                                                                                            \
  "%step0 = stablehlo.multiply %lr0, %dW0",                                                                  \
      "%g = stablehlo.add %dW0, %dW0 : tensor<6x6xf32>\n%step0 = stablehlo.multiply %lr0, %g"
#define DOUBLED_RATE                                                                                         \
  "%newW0 = stablehlo.subtract %W0, %step0",                                                                 \
      "%two = stablehlo.constant dense<2.0> : tensor<6x6xf32>\n%big = stablehlo.multiply %two, %step0 : "    \
      "tensor<6x6xf32>\n%newW0 = stablehlo.subtract %W0, %big"
#define NO_LOSS                                                                                              \
  "tensor<4xf32>, tensor<f32>) {", "tensor<4xf32>) {",                                                       \
      ", %loss : tensor<6x6xf32>, tensor<6x4xf32>, tensor<4xf32>, tensor<f32>",                              \
      " : tensor<6x6xf32>, tensor<6x4xf32>, tensor<4xf32>"

Test(steps, a_step_that_ascends_fails) {
  assert_step(EDITED("subtract %W0", "add %W0", "subtract %W1", "add %W1", "subtract %b1", "add %b1"), NULL,
              VERDICT_FAIL, "%W0%W1%b1");
  assert_step(EDITED("subtract %W1", "add %W1"), NULL, VERDICT_FAIL, "%W1");
  assert_step(EDITED("subtract %p, %onehot", "subtract %onehot, %p"), NULL, VERDICT_FAIL, "%W0%W1%b1");
}

Test(steps, a_square_gradient_transposed_just_before_the_update_fails) {
  assert_step(EDITED("%newW0 = stablehlo.subtract %W0, %step0",
                     "%t = stablehlo.transpose %step0, dims = [1, 0] : (tensor<6x6xf32>) -> "
                     "tensor<6x6xf32>\n%newW0 = stablehlo.subtract %W0, %t"),
              NULL, VERDICT_FAIL, "%W0");
}

Test(steps, one_multiple_serves_all_unless_options_say_otherwise) {
  assert_step(EDITED(DOUBLED_RATE), NULL, VERDICT_FAIL, "%W0");
  assert_step(EDITED(DOUBLED_RATE), &(check_options){1, .per_layer_scale = true}, VERDICT_PASS, "");
  char *rate[] = {"lr=0.5:0.5", NULL};
  assert_step(edited_step((const char *[]){NULL}), &(check_options){1, .ranges = rate, .scale = 4},
              VERDICT_PASS, "");
  assert_step(edited_step((const char *[]){NULL}), &(check_options){1, .ranges = rate, .scale = 0.5},
              VERDICT_FAIL, "%W0%W1%b1");
}

Test(steps, a_gradient_added_to_itself_is_caught) {
  assert_step(EDITED(TWICE_DW0), NULL, VERDICT_FAIL, "%W0");
}

Test(steps, weight_decay_on_one_parameter_is_the_optimizers_business) {
  assert_step(EDITED("%step0 = stablehlo.multiply %lr0, %dW0",
                     "%wd = stablehlo.multiply %lr0, %W0 : tensor<6x6xf32>\n%g = stablehlo.add %dW0, %wd : "
                     "tensor<6x6xf32>\n%step0 = stablehlo.multiply %lr0, %g"),
              NULL, VERDICT_PASS, "");
}

Test(steps, weight_decay_is_not_taken_for_gradient_beside_huge_elements) {
  g_autoptr(GString) text =
      g_string_new("func.func @main(%W: $T, %x: $T) -> ($T, tensor<f64>) {\n"
                   "%c = stablehlo.constant dense<[1.0e17, 1.0e17, 0.0, 0.0]> : $T\n"
                   "%k = stablehlo.constant dense<0.125> : $T\n"
                   "%zero = stablehlo.constant dense<0.0> : tensor<f64>\n"
                   "%cx = stablehlo.multiply %c, %x : $T\n%s = stablehlo.sine %W : $T\n%terms = "
                   "stablehlo.multiply %cx, %s : $T\n"
                   "%loss = stablehlo.reduce(%terms init: %zero) applies stablehlo.add across dimensions = "
                   "[0] : ($T, tensor<f64>) -> tensor<f64>\n"
                   "%slope = stablehlo.cosine %W : $T\n%dW = stablehlo.multiply %cx, %slope : $T\n"
                   "%decay = stablehlo.multiply %k, %W : $T\n%g = stablehlo.add %dW, %decay : $T\n"
                   "%step = stablehlo.multiply %k, %g : $T\n%new = stablehlo.subtract %W, %step : $T\n"
                   "return %new, %loss : $T, tensor<f64>\n}\n");
  g_string_replace(text, "$T", "tensor<4xf64>", 0);
  g_autoptr(case_result) right = check_text(text->str, NULL);
  cr_assert_eq(right->verdict, VERDICT_PASS, "%s", summary_of(right));
  g_string_replace(text, "cosine", "tanh", 1);
  g_autoptr(case_result) wrong = check_text(text->str, NULL);
  cr_assert_eq(wrong->verdict, VERDICT_FAIL, "%s", summary_of(wrong));
}

Test(steps, a_weight_that_is_handed_back_unchanged_fails_unless_skipped) {
  assert_step(EDITED("return %newW0", "return %W0"), NULL, VERDICT_FAIL, "%W0");
  assert_step(EDITED("return %newW0", "return %W0"), &(check_options){1, .skip = (char *[]){"W0", NULL}},
              VERDICT_PASS, "");
}

Test(steps, without_a_loss_the_head_implies_cross_entropy) {
  assert_step(EDITED(NO_LOSS), NULL, VERDICT_PASS, "");
  assert_step(EDITED(NO_LOSS, "subtract %one, %hh", "add %one, %hh"), NULL, VERDICT_FAIL, "%W0");
  assert_step(EDITED(NO_LOSS, "subtract %p, %onehot", "subtract %logp, %onehot"), NULL, VERDICT_ERROR, "");
  assert_step(EDITED(NO_LOSS), &(check_options){1, .loss = "%loss"}, VERDICT_PASS, "");
}

Test(steps, two_losses_are_an_error_until_one_is_named) {
  const char *const both[] = {"tensor<4xf32>, tensor<f32>) {",
                              "tensor<4xf32>, tensor<f32>, tensor<f32>) {",
                              ", %loss : tensor<6x6xf32>",
                              ", %loss, %total : tensor<6x6xf32>",
                              "tensor<4xf32>, tensor<f32>\n}",
                              "tensor<4xf32>, tensor<f32>, tensor<f32>\n}",
                              NULL};
  assert_step(edited_step(both), NULL, VERDICT_ERROR, "");
  assert_step(edited_step(both), &(check_options){1, .loss = "3"}, VERDICT_PASS, "");
}

/* With every label right and confident, softmax(z) - y is mostly rounding, and so is a multiple read from it.
 */
Test(steps, a_multiple_that_is_read_from_noise_is_no_fault) {
  const char *labels = scratch_file("labels.npy", NULL), *bias = scratch_file("bias.npy", NULL);
  cell rows[32] = {0};
  for (int k = 0; k < 32; k += 4) rows[k].f = 1;
  cr_assert(npy_write(labels, &(tensor_type){F32, DIMS(8, 4)}, rows, NULL) &&
            npy_write(bias, &(tensor_type){F32, DIMS(4)}, (cell[4]){{.f = 24}}, NULL));
  g_autofree char *given_labels = g_strconcat("onehot=", labels, NULL),
                  *given_bias = g_strconcat("b1=", bias, NULL), *text = corpus_text("right/sgd_step.mlir");
  g_autoptr(case_result) result =
      check_text(text, &(check_options){.model.inputs = (char *[]){given_labels, given_bias, NULL}});
  cr_assert_eq(result->verdict, VERDICT_PASS, "%s", summary_of(result));
}

Test(steps, a_gradient_can_be_named) {
  assert_step(EDITED(TWICE_DW0),
              &(check_options){1, .gradients = (char *[]){"W0=%dW0", "W1=%dW1", "b1=%db1", NULL}},
              VERDICT_PASS, "");
}

Test(steps, a_fault_is_located_and_its_consequences_told_apart) {
  g_autofree char *text = EDITED("%dh = stablehlo.dot_general %dlogits,", "%dh = stablehlo.dot_general %p,");
  g_autoptr(case_result) result = check_text(text, NULL);
  cr_assert_eq(result->fault_count, 1);
  bool listed = false;
  for (int i = 0; i < result->faults[0].line_count; i++) {
    listed |= result->faults[0].lines[i].number == line_of(text, "%dh =");
    cr_assert_neq(result->faults[0].lines[i].number, line_of(text, "%dW1 ="));
  }
  cr_assert(listed);

  g_autofree char *early = EDITED("subtract %p, %onehot", "subtract %e, %onehot");
  g_autoptr(case_result) spread = check_text(early, NULL);
  cr_assert(spread->fault_count == 1 && spread->faults[0].line_count == 1 &&
            spread->faults[0].lines[0].number == line_of(early, "%dlogits ="));
  int inherited = 0;
  for (int i = 0; i < 3; i++) inherited += spread->gradients[i].caused_by != NULL;
  cr_assert_eq(inherited, 2);
}

Test(reference_graphs, real_steps_pass_and_a_real_fault_is_named) {
  g_auto(outcome) right = VJPCHECK("check", shared_file("graphs/lean4-mlir/mlp_train_step.mlir"),
                                   shared_file("graphs/lean4-mlir/cnn_train_step.mlir"));
  g_auto(outcome) wrong = VJPCHECK("check", shared_file("graphs/lean4-mlir/hand_cnn_train_step.mlir"));
  cr_assert(right.code == 0 && wrong.code == 1, "%s%s", right.out, wrong.out);
  assert_contains(wrong.out, "1 of 10 gradients wrong: %W1\n");
  assert_contains(wrong.out, "axes 0 and 1 swapped");
  assert_contains(wrong.out, "%d_W1 = \"stablehlo.convolution\"");
}

Test(reference_graphs, a_constant_with_too_few_digits_is_named) {
  g_auto(outcome) o = VJPCHECK("check", shared_file("graphs/lean4-mlir/bn_n401408_train_step.mlir"));
  assert_contains(o.out, "scaled by 0.803");
  assert_contains(o.out, "%cbg_invN0 =");
}

Test(reference_graphs, small_pairs_get_their_verdicts) {
  g_autofree char *table = NULL;
  cr_assert(g_file_get_contents(shared_file("graphs/pairs/expected.tsv"), &table, NULL, NULL));
  g_auto(GStrv) rows = g_strsplit(g_strchomp(table), "\n", 0);
  for (char **row = rows + 1; *row; row++) {
    g_auto(GStrv) fields = g_strsplit(*row, "\t", 0);
    g_autofree char *path = g_strdup_printf("graphs/pairs/%s.fwd.mlir", fields[0]);
    g_auto(outcome) o = VJPCHECK("check", shared_file(path));
    /* Of the rows marked `edge`, only tied maxima are a true kink. */
    bool passes = !strcmp(fields[1], "pass") || !strcmp(fields[0], "maxpool_ties");
    cr_assert_eq(o.code, !passes, "%s", o.out);
  }
}
