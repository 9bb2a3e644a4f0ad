/* Train steps: edits of corpus/right/sgd_step.mlir, and the reference graphs. */
#include "tests/helpers.h"

#include "harness/formats/npy/npy.h"

/* Applies pairs of (old, new) in turn, up to a null. */
static char *edited_step(const char *const *edits) {
  char *text = corpus_text("right/sgd_step.mlir");
  for (; *edits; edits += 2) {
    g_autofree char *before = text;
    text = replace_once(before, edits[0], edits[1]);
  }
  return text;
}

#define EDITED(...) edited_step((const char *[]){__VA_ARGS__, nullptr})

/* `wrong` lists the failing inputs. Takes the text. */
static void assert_step(char *text, const check_options *options, verdict expected, const char *wrong) {
  g_autoptr(case_result) result = check_text(text, options);
  g_autoptr(GString) names = g_string_new(nullptr);
  for (int i = 0; i < result->gradient_count; i++)
    if (result->gradients[i].verdict == VERDICT_FAIL) g_string_append(names, result->gradients[i].input);
  cr_assert_eq(result->verdict, expected, "%s: %s %s", verdict_name(result->verdict), summary_of(result),
               names->str);
  cr_assert_str_eq(names->str, wrong);
  g_free(text);
}

/* The gradients are right, and the verdict says `words` of what follows. `marker` is on a line that it
 * quotes. */
static void assert_doubted(char *text, verdict expected, const char *words, const char *marker) {
  g_autoptr(case_result) result = check_text(text, nullptr);
  cr_assert_eq(result->verdict, expected, "%s: %s", verdict_name(result->verdict), summary_of(result));
  assert_contains(summary_of(result), words);
  for (int i = 0; i < result->gradient_count; i++) cr_assert_eq(result->gradients[i].verdict, VERDICT_PASS);
  bool quoted = !marker;
  for (int i = 0; marker && i < result->faults->line_count; i++)
    quoted |= result->faults->lines[i].number == line_of(text, marker);
  cr_assert(quoted, "%s", marker);
  g_free(text);
}

/* Edits that put `lines`, which end in %g, between a gradient and its rate. */
#define AFTER_DW0(lines)                                                                                     \
  "%step0 = stablehlo.multiply %lr0, %dW0", lines "\n%step0 = stablehlo.multiply %lr0, %g"
#define SQUARE " : tensor<6x6xf32>\n"
#define TWICE_DW0 AFTER_DW0("%g = stablehlo.add %dW0, %dW0" SQUARE)
#define WRONG_SLOPE "subtract %one, %hh", "add %one, %hh"
#define SUMMED "dense<8.0>", "dense<1.0>"
#define AT_RATE(x)                                                                                           \
  ", %lr: tensor<f32>", "", "  %zero =", ("%lr = stablehlo.constant dense<" x "> : tensor<f32>\n%zero =")
/* Adds a scalar result %extra, which `lines` compute. */
#define ALSO_RETURNS(lines)                                                                                  \
  "tensor<4xf32>, tensor<f32>) {", "tensor<4xf32>, tensor<f32>, tensor<f32>) {", "  return ",                \
      (lines "\nreturn "), ", %loss : tensor<6x6xf32>", ", %loss, %extra : tensor<6x6xf32>",                 \
      "tensor<4xf32>, tensor<f32>\n}", "tensor<4xf32>, tensor<f32>, tensor<f32>\n}"
#define SUM_OF(name, x)                                                                                      \
  "%" name " = stablehlo.reduce(%" x " init: %zero) applies stablehlo.add across dimensions = [0, 1] : "     \
  "(tensor<6x6xf32>, tensor<f32>) -> tensor<f32>\n"
/* Gives %W0 a state %m of its own shape. */
#define WITH_STATE "%x: tensor<8x6xf32>", "%m: tensor<6x6xf32>, %x: tensor<8x6xf32>"
#define WITHOUT_LOSS                                                                                         \
  "tensor<4xf32>, tensor<f32>) {", "tensor<4xf32>) {",                                                       \
      ", %loss : tensor<6x6xf32>, tensor<6x4xf32>, tensor<4xf32>, tensor<f32>",                              \
      " : tensor<6x6xf32>, tensor<6x4xf32>, tensor<4xf32>"

Test(steps, a_step_that_ascends_fails) {
  assert_doubted(EDITED("subtract %W0", "add %W0", "subtract %W1", "add %W1", "subtract %b1", "add %b1"),
                 VERDICT_FAIL, "ascends", nullptr);
  assert_doubted(EDITED("subtract %W1", "add %W1"), VERDICT_FAIL, "ascends", "%newW1 =");
  assert_doubted(EDITED("subtract %p, %onehot", "subtract %onehot, %p"), VERDICT_FAIL, "ascends", nullptr);
}

Test(steps, a_negated_gradient_may_be_added) {
  assert_step(EDITED("subtract %p, %onehot", "subtract %onehot, %p", "subtract %W0", "add %W0",
                     "subtract %W1", "add %W1", "subtract %b1", "add %b1"),
              nullptr, VERDICT_PASS, "");
}

Test(steps, a_right_gradient_that_then_meets_a_line_like_a_backwards_does_not_pass) {
  assert_doubted(EDITED(AFTER_DW0(
                     "%g = stablehlo.transpose %dW0, dims = [1, 0] : (tensor<6x6xf32>) -> tensor<6x6xf32>")),
                 VERDICT_INCONCLUSIVE, "moved or weighted", "%g =");
  assert_doubted(
      EDITED(AFTER_DW0("%s = stablehlo.logistic %W0" SQUARE "%g = stablehlo.multiply %dW0, %s" SQUARE)),
      VERDICT_INCONCLUSIVE, "moved or weighted", "%g =");
  assert_doubted(EDITED(TWICE_DW0), VERDICT_FAIL, "scaled by 2", "%g =");
  assert_step(EDITED(TWICE_DW0), &(check_options){1, .per_layer_scale = true}, VERDICT_PASS, "");
}

Test(steps, a_rate_of_its_own_is_no_certain_fault) {
  assert_doubted(EDITED("%lr0 = stablehlo.broadcast_in_dim %lr, dims = [] : (tensor<f32>) -> tensor<6x6xf32>",
                        "%lr0 = stablehlo.constant dense<0.5> : tensor<6x6xf32>"),
                 VERDICT_INCONCLUSIVE, "--per-layer-scale", "%step0 =");
}

Test(steps, data_may_reach_an_update_only_through_the_gradient) {
  assert_doubted(
      EDITED(AFTER_DW0("%xx = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0] : (tensor<8x6xf32>, "
                       "tensor<8x6xf32>) -> tensor<6x6xf32>\n%g = stablehlo.add %dW0, %xx" SQUARE)),
      VERDICT_INCONCLUSIVE, "by another way", "%g =");
  assert_doubted(
      EDITED(AFTER_DW0("%l = stablehlo.broadcast_in_dim %loss, dims = [] : (tensor<f32>) -> tensor<6x6xf32>\n"
                       "%g = stablehlo.multiply %dW0, %l" SQUARE)),
      VERDICT_INCONCLUSIVE, "by another way", "%g =");
}

#define ORTHOGONALIZED                                                                                       \
  WITH_STATE,                                                                                                \
      AFTER_DW0("%v = stablehlo.add %m, %dW0" SQUARE                                                         \
                "%vv = stablehlo.dot_general %v, %v, contracting_dims = [1] x [1] : (tensor<6x6xf32>, "      \
                "tensor<6x6xf32>) -> tensor<6x6xf32>\n%vvv = stablehlo.dot %vv, %v : (tensor<6x6xf32>, "     \
                "tensor<6x6xf32>) -> tensor<6x6xf32>\n%g = stablehlo.tanh %vvv" SQUARE)

Test(steps, any_optimizer_that_descends_may_follow) {
  assert_step(EDITED(ORTHOGONALIZED), nullptr, VERDICT_PASS, "");
  assert_step(EDITED(ORTHOGONALIZED, WRONG_SLOPE), nullptr, VERDICT_FAIL, "%W0");
  assert_step(EDITED(WITH_STATE,
                     AFTER_DW0("%r = stablehlo.rsqrt %m" SQUARE "%g = stablehlo.multiply %dW0, %r" SQUARE)),
              nullptr, VERDICT_PASS, "");
}

Test(steps, an_update_that_ignores_the_sign_or_the_places_is_in_doubt) {
  assert_doubted(EDITED(AFTER_DW0("%g = stablehlo.abs %dW0" SQUARE)), VERDICT_INCONCLUSIVE,
                 "does not descend", "%g =");
  assert_doubted(EDITED(WITH_STATE, AFTER_DW0("%v = stablehlo.add %m, %dW0" SQUARE
                                              "%g = stablehlo.reverse %v, dims = [0]" SQUARE)),
                 VERDICT_INCONCLUSIVE, "hardly follows", "%g =");
}

Test(steps, the_multiple_is_one_unless_an_option_or_the_rate_accounts_for_it) {
  assert_doubted(EDITED(SUMMED), VERDICT_INCONCLUSIVE, "8 times", nullptr);
  assert_doubted(EDITED(SUMMED, AT_RATE("0.1")), VERDICT_INCONCLUSIVE, "8 times", nullptr);
  assert_step(EDITED(SUMMED, AT_RATE("0.0125")), nullptr, VERDICT_PASS, "");
  assert_step(EDITED(AT_RATE("0.0125")), nullptr, VERDICT_PASS, "");
  assert_step(EDITED(SUMMED), &(check_options){1, .scale = 8}, VERDICT_PASS, "");
  assert_step(EDITED(AT_RATE("0.5")), &(check_options){1, .scale = 1}, VERDICT_PASS, "");
  assert_step(EDITED(AT_RATE("0.5")), &(check_options){1, .scale = 0.5}, VERDICT_PASS, "");
  assert_step(EDITED(AT_RATE("0.5")), &(check_options){1, .scale = 3}, VERDICT_FAIL, "%W0%W1%b1");
  assert_step(EDITED(SUMMED, WRONG_SLOPE), nullptr, VERDICT_FAIL, "%W0");
}

Test(steps, a_multiple_may_not_depend_on_the_point) {
  assert_step(EDITED("%loss = stablehlo.divide %total, %minus_n",
                     "%mean = stablehlo.divide %total, %minus_n : tensor<f32>\n%loss = stablehlo.sqrt %mean"),
              nullptr, VERDICT_FAIL, "%W0%W1%b1");
}

Test(steps, a_gradient_is_found_after_a_sum_that_looks_like_decay) {
#define PENALIZED                                                                                            \
  "%loss = stablehlo.divide %total, %minus_n : tensor<f32>",                                                 \
      "%mean = stablehlo.divide %total, %minus_n : tensor<f32>\n" SUM_OF(                                    \
          "sum0", "W0") "%loss = stablehlo.add %mean, %sum0 : tensor<f32>"
  assert_step(EDITED(PENALIZED, AFTER_DW0("%ones = stablehlo.constant dense<1.0>" SQUARE
                                          "%g = stablehlo.add %dW0, %ones" SQUARE)),
              nullptr, VERDICT_PASS, "");
  assert_step(EDITED(PENALIZED), nullptr, VERDICT_FAIL, "%W0");
}

Test(steps, a_term_of_a_gradient_that_cancels_to_zero_is_no_leak) {
  /* The bias shifts all logits alike, so only its penalty gives it a gradient. */
  const char *shift =
      "%s = stablehlo.reduce(%b1 init: %zero) applies stablehlo.add across dimensions = [0] : "
      "(tensor<4xf32>, tensor<f32>) -> tensor<f32>\n"
      "%b1s = stablehlo.broadcast_in_dim %s, dims = [] : (tensor<f32>)";
  const char *penalty = "%mean = stablehlo.divide %total, %minus_n : tensor<f32>\n"
                        "%ss = stablehlo.dot %b1, %b1 : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>\n"
                        "%loss = stablehlo.add %mean, %ss";
  const char *terms =
      "%twice = stablehlo.add %b1, %b1 : tensor<4xf32>\n"
      "%ds = stablehlo.reduce(%db1 init: %zero) applies stablehlo.add across dimensions = [0] : "
      "(tensor<4xf32>, tensor<f32>) -> tensor<f32>\n"
      "%nothing = stablehlo.broadcast_in_dim %ds, dims = [] : (tensor<f32>) -> tensor<4xf32>\n"
      "%g = stablehlo.add %twice, %nothing : tensor<4xf32>\n"
      "%step2 = stablehlo.multiply %lr2, %g";
  assert_step(EDITED("%b1s = stablehlo.broadcast_in_dim %b1, dims = [1] : (tensor<4xf32>)", shift,
                     "%loss = stablehlo.divide %total, %minus_n", penalty,
                     "%step2 = stablehlo.multiply %lr2, %db1", terms),
              nullptr, VERDICT_PASS, "");
}

Test(steps, a_moving_average_in_the_loss_is_no_parameter) {
  const char *averaged =
      "%most = stablehlo.constant dense<0.9>" SQUARE "%rest = stablehlo.constant dense<0.1>" SQUARE
      "%kept = stablehlo.multiply %most, %W0" SQUARE
      "%seen = stablehlo.dot_general %a, %a, contracting_dims = [0] x [0] : "
      "(tensor<8x6xf32>, tensor<8x6xf32>) -> tensor<6x6xf32>\n%some = stablehlo.multiply %rest, %seen" SQUARE
      "%newW0 = stablehlo.add %kept, %some";
  assert_step(EDITED("%newW0 = stablehlo.subtract %W0, %step0", averaged), nullptr, VERDICT_PASS, "");
  assert_step(EDITED("%newW0 = stablehlo.subtract %W0, %step0", averaged, "dense<0.1>", "dense<0.2>"),
              nullptr, VERDICT_FAIL, "%W0");
}

Test(steps, wrt_and_skip_take_patterns_and_ranges) {
  char *const keys[] = {"W*", "%W?", "0-1"};
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
    assert_step(EDITED(WRONG_SLOPE), &(check_options){1, .skip = (char *[]){keys[i], nullptr}}, VERDICT_PASS,
                "");
    assert_step(EDITED(WRONG_SLOPE), &(check_options){1, .wrt = (char *[]){keys[i], nullptr}}, VERDICT_FAIL,
                "%W0");
  }
  assert_step(EDITED(WRONG_SLOPE), &(check_options){1, .skip = (char *[]){"V*", nullptr}}, VERDICT_ERROR, "");
  assert_step(EDITED(WRONG_SLOPE), &(check_options){1, .skip = (char *[]){"0-9", nullptr}}, VERDICT_ERROR,
              "");
}

Test(steps, weight_decay_on_one_parameter_is_the_optimizers_business) {
  assert_step(EDITED("%step0 = stablehlo.multiply %lr0, %dW0",
                     "%wd = stablehlo.multiply %lr0, %W0 : tensor<6x6xf32>\n%g = stablehlo.add %dW0, %wd : "
                     "tensor<6x6xf32>\n%step0 = stablehlo.multiply %lr0, %g"),
              nullptr, VERDICT_PASS, "");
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
  g_autoptr(case_result) right = check_text(text->str, nullptr);
  cr_assert_eq(right->verdict, VERDICT_PASS, "%s", summary_of(right));
  g_string_replace(text, "cosine", "tanh", 1);
  g_autoptr(case_result) wrong = check_text(text->str, nullptr);
  cr_assert_eq(wrong->verdict, VERDICT_FAIL, "%s", summary_of(wrong));
}

Test(steps, a_weight_that_is_handed_back_unchanged_fails_unless_skipped) {
  assert_step(EDITED("return %newW0", "return %W0"), nullptr, VERDICT_FAIL, "%W0");
  assert_step(EDITED("return %newW0", "return %W0"), &(check_options){1, .skip = (char *[]){"W0", nullptr}},
              VERDICT_PASS, "");
}

Test(steps, without_a_loss_all_below_the_head_is_checked) {
  assert_step(EDITED(WITHOUT_LOSS), nullptr, VERDICT_PASS, "");
  assert_step(EDITED(WITHOUT_LOSS, "subtract %p, %onehot", "subtract %logits, %onehot"), nullptr,
              VERDICT_PASS, "");
  assert_step(EDITED(WITHOUT_LOSS, WRONG_SLOPE), nullptr, VERDICT_FAIL, "%W0");
  assert_step(EDITED(WITHOUT_LOSS), &(check_options){1, .loss = "%loss"}, VERDICT_PASS, "");
}

Test(steps, without_a_loss_the_head_must_be_a_gradient_that_is_descended) {
  assert_doubted(EDITED(WITHOUT_LOSS, "subtract %p, %onehot", "subtract %logp, %onehot"), VERDICT_FAIL,
                 "not symmetric", "%logp =");
  assert_doubted(EDITED(WITHOUT_LOSS, "subtract %p, %onehot", "subtract %onehot, %p"), VERDICT_FAIL,
                 "ascends", nullptr);
}

Test(steps, without_a_loss_a_term_below_the_head_is_no_certain_fault) {
  g_autofree char *text =
      EDITED(WITHOUT_LOSS, "%da = stablehlo.multiply %dh,",
             "%both = stablehlo.add %dh, %h : tensor<8x6xf32>\n%da = stablehlo.multiply %both,");
  g_autoptr(case_result) result = check_text(text, nullptr);
  cr_assert_eq(result->verdict, VERDICT_INCONCLUSIVE);
  assert_contains(summary_of(result), "return the whole loss");
}

Test(steps, of_several_scalars_the_loss_is_the_one_whose_gradient_is_held) {
  const char *const extras[] = {"%extra = stablehlo.exponential %loss : tensor<f32>",
                                "%extra = stablehlo.add %loss, %loss : tensor<f32>",
                                "%gg = stablehlo.multiply %dW0, %dW0" SQUARE SUM_OF("extra", "gg"),
                                SUM_OF("extra", "newW0"),
                                SUM_OF("extra", "W0"),
                                "%extra = stablehlo.reduce(%logits init: %zero) applies stablehlo.maximum "
                                "across dimensions = [0, 1] : (tensor<8x4xf32>, tensor<f32>) -> tensor<f32>"};
  for (size_t i = 0; i < G_N_ELEMENTS(extras); i++) {
    /* The second adds to the loss, so it could be the total that a faulty backward misses. */
    assert_step(EDITED(ALSO_RETURNS("%marker"), "%marker", extras[i]), nullptr,
                i == 1 ? VERDICT_INCONCLUSIVE : VERDICT_PASS, "");
    assert_step(EDITED(ALSO_RETURNS("%marker"), "%marker", extras[i], WRONG_SLOPE), nullptr, VERDICT_FAIL,
                "%W0");
  }
}

Test(steps, a_result_that_is_only_a_metric_can_be_set_aside) {
#define METRIC "%picked = stablehlo.multiply %logp,", "%picked = stablehlo.multiply %p,"
  assert_step(EDITED(METRIC), nullptr, VERDICT_FAIL, "%W0%W1%b1");
  assert_step(EDITED(METRIC), &(check_options){1, .loss = NO_LOSS}, VERDICT_PASS, "");
}

/* With every label right and confident, softmax(z) - y is mostly rounding. */
Test(steps, a_gradient_that_is_mostly_noise_is_no_fault) {
  const char *labels = scratch_file("labels.npy", nullptr), *bias = scratch_file("bias.npy", nullptr);
  cell rows[32] = {};
  for (int k = 0; k < 32; k += 4) rows[k].f = 1;
  cr_assert(npy_write(labels, &(tensor_type){F32, DIMS(8, 4)}, rows, nullptr) &&
            npy_write(bias, &(tensor_type){F32, DIMS(4)}, (cell[4]){{.f = 24}}, nullptr));
  g_autofree char *given_labels = g_strconcat("onehot=", labels, nullptr),
                  *given_bias = g_strconcat("b1=", bias, nullptr), *text = corpus_text("right/sgd_step.mlir");
  g_autoptr(case_result) result =
      check_text(text, &(check_options){.model.inputs = (char *[]){given_labels, given_bias, nullptr}});
  cr_assert_eq(result->verdict, VERDICT_PASS, "%s", summary_of(result));
}

Test(steps, a_gradient_can_be_named) {
  assert_step(EDITED(TWICE_DW0),
              &(check_options){1, .gradients = (char *[]){"W0=%dW0", "W1=%dW1", "b1=%db1", nullptr}},
              VERDICT_PASS, "");
}

Test(steps, a_fault_is_located_and_its_consequences_told_apart) {
  g_autofree char *text = EDITED("%dh = stablehlo.dot_general %dlogits,", "%dh = stablehlo.dot_general %p,");
  g_autoptr(case_result) result = check_text(text, nullptr);
  cr_assert_eq(result->fault_count, 1);
  bool listed = false;
  for (int i = 0; i < result->faults[0].line_count; i++) {
    listed |= result->faults[0].lines[i].number == line_of(text, "%dh =");
    cr_assert_neq(result->faults[0].lines[i].number, line_of(text, "%dW1 ="));
  }
  cr_assert(listed);

  g_autofree char *early = EDITED("subtract %p, %onehot", "subtract %e, %onehot");
  g_autoptr(case_result) spread = check_text(early, nullptr);
  cr_assert(spread->fault_count == 1 && spread->faults[0].line_count == 3 &&
            spread->faults[0].lines[0].number == line_of(early, "%error ="));
  int inherited = 0;
  for (int i = 0; i < 3; i++) inherited += spread->gradients[i].caused_by != nullptr;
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
  g_autofree char *table = nullptr;
  cr_assert(g_file_get_contents(shared_file("graphs/pairs/expected.tsv"), &table, nullptr, nullptr));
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
