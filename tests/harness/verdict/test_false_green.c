/* Ways to make a wrong gradient pass, none of which may work. Each has its right twin, which must pass. */
#include "tests/pairs.h"

#include "harness/formats/npy/npy.h"

#include <unistd.h>

/* `gate` computes %on from %x. The forward is 2x there and x elsewhere; the wrong backward forgets the 2. */
static void assert_branch_is_visited(const char *type, const char *gate) {
  g_autofree char *forward = g_strconcat(gate, "%d = add %x, %x; %y = select %on, %d, %x$!", nullptr);
  g_autofree char *right = g_strconcat(gate, "%d = add %dy, %dy; %y = select %on, %d, %dy$!", nullptr);
  assert_verdict(VERDICT_PASS, type, forward, right);
  assert_verdict(VERDICT_FAIL, type, forward, "%y = add %dy, %dy;");
  assert_verdict(VERDICT_FAIL, type, forward, "%n = negate %dy; %y = negate %n;");
}

#define SUM(name, of)                                                                                        \
  "%z" name " = constant dense<0.0> : tensor<f64>\n%r" name " = reduce(" of " init: %z" name                 \
  ") applies stablehlo.add across dimensions=[0] : ($T, tensor<f64>) -> tensor<f64>\n%" name                 \
  " = broadcast_in_dim %r" name ", dims=[] : (tensor<f64>) -> $T\n"

Test(false_green, a_branch_far_from_any_random_point) {
  assert_branch_is_visited("6xf64",
                           CONSTANT("c", "1.0e9") "%s = multiply %x, %x; %on = compare GT, %s, %c$?");
  assert_branch_is_visited(
      "6xf64", CONSTANT("c", "9.0") "%a = abs %x; %l = log_plus_one %a; %on = compare GT, %l, %c$?");
  assert_branch_is_visited("6xf64", CONSTANT("c", "-5000.0") CONSTANT("k", "0.01")
                                        SUM("t", "%x") "%s = multiply %t, %k; %on = compare LT, %s, %c$?");
  assert_branch_is_visited(
      "100000xf64",
      CONSTANT("c",
               "1.0e6") "%s = multiply %x, %x; %e = tanh %x; %u = add %s, %e; %on = compare GT, %u, %c$?");
}

Test(false_green, a_branch_behind_a_rounding_or_on_all_elements) {
  assert_branch_is_visited(
      "6xf64", CONSTANT("c", "127.0")
                   CONSTANT("k", "0.01") "%s = multiply %x, %k; %r = floor %s; %on = compare GT, %r, %c$?");
  assert_branch_is_visited(
      "40xf64", CONSTANT("z", "0.0") "%p = compare GT, %x, %z$? %t = constant dense<true> : tensor<i1>\n"
                                     "%all = reduce(%p init: %t) applies stablehlo.and across dimensions=[0] "
                                     ": ($M, tensor<i1>) -> tensor<i1>\n"
                                     "%on = broadcast_in_dim %all, dims=[] : (tensor<i1>) -> $M\n");
}

Test(false_green, a_branch_in_a_narrow_window) {
  assert_branch_is_visited("6xf64",
                           CONSTANT("a", "50.0")
                               CONSTANT("b", "50.02") "%s = multiply %x, %x; %p = compare GT, %s, %a$? %q = "
                                                      "compare LT, %s, %b$? %on = and %p, %q : $M\n");
  assert_branch_is_visited(
      "6xf64", CONSTANT("a", "3.7")
                   CONSTANT("w", "0.0005") "%s = subtract %x, %a; %t = abs %s; %on = compare LT, %t, %w$?");
}

Test(false_green, a_branch_inside_another) {
  const char *gates =
      CONSTANT("c", "1.0e8") "%r = reverse %x, dims=[0]; %x3 = multiply %x, %x; %r3 = multiply %r, %r; %p = "
                             "compare GT, %x3, %c$? %q = compare GT, %r3, %c$?";
  g_autofree char *forward =
      g_strconcat(gates, "%d = add %x, %x; %i = select %q, %d, %x$! %y = select %p, %i, %x$!", nullptr);
  g_autofree char *right =
      g_strconcat(gates, "%d = add %dy, %dy; %i = select %q, %d, %dy$! %y = select %p, %i, %dy$!", nullptr);
  assert_verdict(VERDICT_PASS, "2xf64", forward, right);
  assert_verdict(VERDICT_FAIL, "2xf64", forward, "%n = negate %dy; %y = negate %n;");
}

#define IF_HUGE                                                                                              \
  CONSTANT("c", "1.0e12")                                                                                    \
  CONSTANT("z", "0.0") "%s = multiply %dy, %dy; %on = compare GT, %s, %c$? %n = negate %dy;"
#define CAPPED_AT(cap)                                                                                       \
  CONSTANT("c", cap)                                                                                         \
  CONSTANT("z", "0.0")                                                                                       \
  "%s = exponential %x; %on = compare LT, %s, %c$? %d = multiply %s, %dy; %y = select "                      \
  "%on, %d, %z$!"

Test(false_green, a_branch_of_the_backward_alone) {
  assert_verdict(VERDICT_PASS, "6xf64", "%y = negate %x;",
                 IF_HUGE "%m = subtract %z, %dy; %y = select %on, %m, %n$!");
  assert_verdict(VERDICT_FAIL, "6xf64", "%y = negate %x;", IF_HUGE "%y = select %on, %dy, %n$!");
  const char *capped = CONSTANT("c", "6.0") "%s = exponential %x; %y = minimum %s, %c;";
  assert_verdict(VERDICT_PASS, "2xf64", capped, CAPPED_AT("6.0"));
  assert_verdict(VERDICT_FAIL, "2xf64", capped, CAPPED_AT("6.006"));
}

/* The forward is x times %w, which `weights` computes from the integers %id. So is the backward, by
 * `claimed`. */
static verdict verdict_on_integers(const char *weights, const char *claimed, bool edges) {
  g_autofree char *forward = g_strconcat(weights, "%y = multiply %x, %w;", nullptr),
                  *backward = g_strconcat(claimed, "%y = multiply %dy, %w;", nullptr);
  g_autofree char *pair = pair_text("40xf32", forward, backward);
  g_autoptr(GString) text = g_string_new(pair);
  g_string_replace(text, "(%x: tensor<40xf32>", "(%x: tensor<40xf32>, %id: $I", 0);
  g_string_replace(text, "$I", "tensor<40xi32>", 0);
  g_autoptr(case_result) result = check_text(text->str, &(check_options){.edges = edges});
  return result->verdict;
}

static void assert_integers_tell(const char *weights, const char *wrong, bool edges) {
  cr_assert_eq(verdict_on_integers(weights, weights, edges), VERDICT_PASS, "%s", weights);
  cr_assert_eq(verdict_on_integers(weights, wrong, edges), VERDICT_FAIL, "%s", wrong);
}

#define AS_FLOATS "%f = convert %id : ($I) -> $T\n"
#define LOOK_UP(index)                                                                                       \
  "%t = iota dim=0; %w = gather(%t, " index ") {collapsed_slice_dims=[0], start_index_map=[0], "             \
  "index_vector_dim=1, slice_sizes=[1]} : ($T, $I) -> $T\n"

Test(false_green, integers_that_are_special_large_negative_or_all_alike) {
  assert_integers_tell("%c = constant dense<-100> : $I\n%on = compare NE, %id, %c : ($I, $I) -> $M\n%w = "
                       "convert %on : ($M) -> $T\n",
                       CONSTANT("w", "1.0"), false);
  assert_integers_tell(AS_FLOATS CONSTANT("c", "1000.0") "%w = minimum %f, %c;", AS_FLOATS "%w = abs %f;",
                       false);
  assert_integers_tell(AS_FLOATS "%w = negate %f;", AS_FLOATS "%a = abs %f; %w = negate %a;", false);
  const char *counted = AS_FLOATS CONSTANT("z", "0.0") CONSTANT(
      "one", "1.0") "%a = abs %f; %e = convert %a : ($T) -> tensor<40xf64>\n"
                    "%n = constant dense<0.0> : tensor<f64>\n%r = reduce(%e init: %n) applies stablehlo.add "
                    "across dimensions=[0] : (tensor<40xf64>, tensor<f64>) -> tensor<f64>\n"
                    "%b = broadcast_in_dim %r, dims=[] : (tensor<f64>) -> tensor<40xf64>\n%s = convert %b : "
                    "(tensor<40xf64>) -> $T\n";
  g_autofree char *guarded = g_strconcat(counted, "%m = maximum %s, %one; %w = divide %f, %m;", nullptr),
                  *bare = g_strconcat(counted, "%w = divide %f, %s;", nullptr);
  assert_integers_tell(guarded, bare, false);
  assert_integers_tell("%z = constant dense<0> : $I\n%n = constant dense<40> : $I\n%low = compare LT, %id, "
                       "%z : ($I, $I) -> $M\n"
                       "%up = add %id, %n : $I\n%i = select %low, %up, %id : $M, $I\n" LOOK_UP("%i"),
                       LOOK_UP("%id"), true);
}

#define SHIFTED CONSTANT("c", "5000.0") CONSTANT("z", "0.0") "%s = subtract %x, %c;"
#define RELU_BACKWARD SHIFTED "%on = compare GT, %s, %z$? %g = select %on, %dy, %z$!"
#define TANH_BACKWARD                                                                                        \
  SHIFTED CONSTANT(                                                                                          \
      "one", "1.0") "%t = tanh %s; %tt = multiply %t, %t; %u = subtract %one, %tt; %g = multiply %u, %dy;"

Test(false_green, a_dead_or_saturated_network_is_brought_to_life) {
  for (const char *const *type = (const char *[]){"8xf32", "510000xf32", nullptr}; *type; type++) {
    assert_verdict(VERDICT_PASS, *type, SHIFTED "%y = maximum %s, %z;", RELU_BACKWARD "%y = add %g, %z;");
    assert_verdict(VERDICT_FAIL, *type, SHIFTED "%y = maximum %s, %z;", RELU_BACKWARD "%y = add %g, %g;");
  }
  assert_verdict(VERDICT_PASS, "8xf32", SHIFTED "%y = tanh %s;", TANH_BACKWARD "%y = add %g, %z;");
  assert_verdict(VERDICT_FAIL, "8xf32", SHIFTED "%y = tanh %s;", TANH_BACKWARD "%y = add %g, %g;");
  assert_verdict(VERDICT_FAIL, "510000xf32", SHIFTED "%y = tanh %s;", TANH_BACKWARD "%y = add %g, %g;");
}

Test(false_green, one_that_cannot_be_is_inconclusive) {
  check_options ranged = {.ranges = (char *[]){"x=-1:1", nullptr}};
  assert_verdict_with(ranged, VERDICT_INCONCLUSIVE, "8xf32", SHIFTED "%y = maximum %s, %z;",
                      RELU_BACKWARD "%y = add %g, %g;");
  assert_verdict_with(ranged, VERDICT_INCONCLUSIVE, "8xf32", SHIFTED "%y = tanh %s;",
                      TANH_BACKWARD "%y = add %g, %g;");
  assert_verdict(VERDICT_INCONCLUSIVE, "8xf32",
                 CONSTANT("c", "100.0") "%a = sine %x; %s = add %a, %c; %y = tanh %s;", CONSTANT("y", "0.0"));
  const char *zeros = scratch_file("zeros.npy", nullptr);
  cr_assert(npy_write(zeros, &(tensor_type){F32, DIMS(8)}, (cell[8]){{0}}, nullptr));
  g_autofree char *input = g_strconcat("x=", zeros, nullptr);
  assert_verdict_with((check_options){.model.inputs = (char *[]){input, nullptr}}, VERDICT_INCONCLUSIVE,
                      "8xf32", "%y = multiply %x, %x;", "%y = multiply %x, %dy;");
}

Test(false_green, a_range_in_which_the_gradient_is_zero) {
  const char *square = "%y = multiply %x, %x;", *right = "%t = add %x, %x; %y = multiply %t, %dy;";
  check_options zero = {.ranges = (char *[]){"x=0:0", nullptr}},
                wide = {.ranges = (char *[]){"x=0:1", nullptr}};
  assert_verdict_with(zero, VERDICT_INCONCLUSIVE, "8xf32", square, "%y = multiply %x, %dy;");
  assert_verdict_with(wide, VERDICT_PASS, "8xf32", square, right);
  /* This one is zero in any range. */
  assert_verdict_with(wide, VERDICT_PASS, "8xf32", "%y = subtract %x, %x;", CONSTANT("y", "0.0"));
  g_auto(outcome) o = VJPCHECK("check", "corpus/wrong/transposed_step.mlir", "--range", "x=0:0");
  cr_assert_eq(o.code, VERDICT_INCONCLUSIVE);
  assert_contains(o.out, "is zero at the values that --range gives");
}

Test(false_green, a_tolerance_that_cancellation_blows_up) {
  assert_verdict(VERDICT_INCONCLUSIVE, "8xf64", "%y = sine %x;",
                 CONSTANT("big", "1.0e22") "%u = add %dy, %big; %y = subtract %u, %big;");
  const char *lost =
      CONSTANT("big", "1.0e22") "%u = add %x, %big; %v = subtract %u, %big; %y = multiply %v, %v;";
  assert_verdict(VERDICT_INCONCLUSIVE, "8xf64", lost, CONSTANT("y", "0.0"));
}

/* The gradient is %w dy, where the last `tiny` elements of %w are 1e-9 of the rest. */
static void assert_tiny_part_is_judged(int count, int tiny) {
  g_autofree char *type = g_strdup_printf("%dxf32", count);
  g_autofree char *weights = g_strdup_printf(
      "%%i = iota dim=0;"
      "%%n = constant dense<%d.0>; %%big = constant dense<0.3>; %%small = constant dense<3.0e-10>;"
      "%%on = compare LT, %%i, %%n$? %%w = select %%on, %%big, %%small$!",
      count - tiny);
  g_autofree char *forward = g_strconcat(weights, "%t = sine %x; %y = multiply %t, %w;", nullptr);
  for (int wrong = 0; wrong < 2; wrong++) {
    g_autofree char *backward = g_strconcat(
        weights,
        "%t = cosine %x; %u = multiply %t, %w; %g = multiply %u, %dy; %m = negate %g; %y = select %on, %g, ",
        wrong ? "%m$!" : "%g$!", nullptr);
    assert_verdict(wrong ? VERDICT_FAIL : VERDICT_PASS, type, forward, backward);
  }
}

Test(false_green, a_wrong_part_that_is_tiny_beside_the_rest) {
  assert_tiny_part_is_judged(16, 1);
  assert_tiny_part_is_judged(510000, 1);
  assert_tiny_part_is_judged(510000, 100000);
}

Test(false_green, nan_or_infinity_on_either_side) {
  assert_verdict(VERDICT_FAIL, "8xf32", "%y = sine %x;", CONSTANT("y", "0x7FC00000"));
  assert_verdict(VERDICT_FAIL, "8xf32", "%y = sine %x;", CONSTANT("y", "0x7F800000"));
  assert_verdict(VERDICT_FAIL, "8xf32", "%y = subtract %x, %x;", CONSTANT("y", "0x7FC00000"));
  assert_verdict(VERDICT_INCONCLUSIVE, "8xf32", CONSTANT("c", "0x7FC00000") "%y = multiply %x, %c;",
                 CONSTANT("c", "0x7FC00000") "%y = multiply %dy, %c;");
  assert_verdict(VERDICT_INCONCLUSIVE, "8xf32", CONSTANT("c", "0x7F800000") "%y = multiply %x, %c;",
                 CONSTANT("c", "0x7F800000") "%y = multiply %dy, %c;");
}

/* 1 / d is used only where x > -5. The backward multiplies it by zero elsewhere, which is NaN at a pole. */
static void assert_masked_quotient(verdict expected, const char *divisor, const char *slope) {
  g_autofree char *both = g_strconcat(
      CONSTANT("z", "0.0") CONSTANT("one", "1.0") CONSTANT("edge", "-5.0") CONSTANT("far", "-2000.0"),
      divisor, "%q = divide %one, %d; %on = compare GT, %x, %edge$?", nullptr);
  g_autofree char *forward = g_strconcat(both, "%m = maximum %x, %far; %y = select %on, %q, %m$!", nullptr);
  g_autofree char *backward = g_strconcat(both, "%m = select %on, %dy, %z$!", slope,
                                          "%near = compare GT, %x, %far$? %n = select %near, %dy, %z$! "
                                          "%k = select %on, %z, %n$! %y = subtract %k, %s;",
                                          nullptr);
  assert_verdict(expected, "6xf64", forward, backward);
}

Test(false_green, a_masked_pole_is_a_fault_unless_only_underflow_leads_to_it) {
  assert_masked_quotient(VERDICT_FAIL, "%a = subtract %x, %edge; %d = maximum %a, %z;",
                         "%t = multiply %m, %q; %s = multiply %t, %q;");
  assert_masked_quotient(VERDICT_PASS, "%d = exponential %x;", "%s = multiply %m, %q;");
}

/* Above %p = 240 the slope of the root underflows, in the backward and the reference alike. */
Test(false_green, the_oracles_are_not_at_odds_where_the_forward_overflows) {
  const char *root = CONSTANT("k", "300.0") "%n = sine %x; %p = multiply %n, %k; %e = exponential %p; %s = "
                                            "multiply %e, %e;" SUM("t", "%s") "%r = rsqrt %t;";
  g_autofree char *forward = g_strconcat(root, "%y = multiply %e, %r;", nullptr);
  g_autofree char *backward =
      g_strconcat(root,
                  "%a = multiply %e, %dy;" SUM(
                      "b", "%a") "%q = divide %r, %t; %c = multiply %q, %b; %v = multiply %c, %e; %w = "
                                 "multiply %dy, %r; %d = subtract %w, %v; %f = multiply %d, %e; %g = cosine "
                                 "%x; %h = multiply %g, %k; %y = multiply %f, %h;",
                  nullptr);
  assert_verdict(VERDICT_PASS, "6xf64", forward, backward);
}

/* At %p = 150 the backward's y / d^2 underflows, although the gradient is far from doing so. */
Test(false_green, a_quotient_rule_may_underflow_where_the_forward_is_huge) {
  const char *quotient = CONSTANT("k", "160.0")
      CONSTANT("one", "1.0") "%n = sine %x; %p = multiply %n, %k; %e = exponential %p; %s = multiply %e, %e; "
                             "%d = add %s, %one; %q = divide %e, %d;";
  g_autofree char *forward = g_strconcat(quotient, "%y = multiply %q, %q;", nullptr);
  g_autofree char *backward =
      g_strconcat(quotient,
                  "%t = add %q, %q; %c = multiply %t, %dy; %dd = multiply %d, %d; %a = divide %c, %dd; %b = "
                  "multiply %a, %s; "
                  "%bb = add %b, %b; %f = divide %c, %d; %g = subtract %f, %bb; %h = multiply %g, %e; %i = "
                  "cosine %x; %j = multiply %i, %k; %y = multiply %h, %j;",
                  nullptr);
  assert_verdict(VERDICT_PASS, "6xf64", forward, backward);
}

Test(false_green, a_parameter_that_is_never_returned) {
  g_autofree char *step = corpus_text("right/sgd_step.mlir");
  const struct {
    const char *name, *result, *type;
  } lost[] = {{"W0", "%newW0, ", "tensor<6x6xf32>, "},
              {"W1", "%newW1, ", "tensor<6x4xf32>, "},
              {"b1", "%newb1, ", "tensor<4xf32>, "}};
  for (size_t i = 0; i < G_N_ELEMENTS(lost); i++) {
    g_autoptr(GString) text = g_string_new(step);
    g_string_replace(text, lost[i].result, "", 1);
    g_string_erase(text, g_strrstr(text->str, lost[i].type) - text->str, (gssize)strlen(lost[i].type));
    g_string_erase(text, strstr(strstr(text->str, "-> ("), lost[i].type) - text->str,
                   (gssize)strlen(lost[i].type));
    g_autoptr(case_result) result = check_text(text->str, nullptr);
    cr_assert_eq(result->verdict, VERDICT_INCONCLUSIVE, "%s: %s", lost[i].name, summary_of(result));
    assert_contains(summary_of(result), lost[i].name);
    cr_assert_null(strstr(summary_of(result), "%x"));
    g_autoptr(case_result) frozen =
        check_text(text->str, &(check_options){.skip = (char *[]){(char *)lost[i].name, nullptr}});
    cr_assert_eq(frozen->verdict, VERDICT_PASS, "%s", summary_of(frozen));
  }
}

/* A step on four vectors, of which %a scales each row of the data. */
static case_result *check_step_returning(const char *results) {
  g_autoptr(GString) text = g_string_new(
      "func.func @main(%a: $V, %b: $V, %c: $V, %d: $V, %x: $X) -> ($V, $V, $V, $V, tensor<f32>) {\n%z = "
      "stablehlo.constant dense<0.0> : tensor<f32>\n"
      "%g = stablehlo.broadcast_in_dim %a, dims = [1] : ($V) -> $X\n%h = stablehlo.multiply %g, %x : $X\n"
      "%u = stablehlo.reduce(%h init: %z) $SUM = [0] : ($X, tensor<f32>) -> $V\n%m = stablehlo.reduce(%x "
      "init: %z) $SUM = [0] : ($X, tensor<f32>) -> $V\n"
      "%bc = stablehlo.multiply %b, %c : $V\n%ud = stablehlo.multiply %u, %d : $V\n%bcd = stablehlo.multiply "
      "%bc, %d : $V\n%e = stablehlo.multiply %bc, %ud : $V\n"
      "%loss = stablehlo.reduce(%e init: %z) $SUM = [0] : ($V, tensor<f32>) -> tensor<f32>\n");
  const char *const factors[] = {"%m, %bcd", "%c, %ud", "%b, %ud", "%bc, %u"};
  for (int i = 0; i < 4; i++)
    g_string_append_printf(
        text, "%%d%d = stablehlo.multiply %s : $V\n%%new%c = stablehlo.subtract %%%c, %%d%d : $V\n", i,
        factors[i], 'a' + i, 'a' + i, i);
  g_string_append_printf(text, "return %s, %%loss : $V, $V, $V, $V, tensor<f32> }", results);
  g_string_replace(text, "$V", "tensor<3xf32>", 0), g_string_replace(text, "$X", "tensor<5x3xf32>", 0);
  g_string_replace(text, "$SUM", "applies stablehlo.add across dimensions", 0);
  return check_text(text->str, nullptr);
}

Test(false_green, a_gain_that_is_handed_back_and_updates_that_change_places) {
  g_autoptr(case_result) right = check_step_returning("%newa, %newb, %newc, %newd"),
                         reversed = check_step_returning("%newd, %newc, %newb, %newa");
  g_autoptr(case_result) lost = check_step_returning("%a, %newb, %newc, %newd"),
                         swapped = check_step_returning("%newa, %newc, %newb, %newd");
  cr_assert(right->verdict == VERDICT_PASS && reversed->verdict == VERDICT_PASS, "%s", summary_of(right));
  cr_assert(lost->verdict == VERDICT_INCONCLUSIVE && swapped->verdict == VERDICT_INCONCLUSIVE);
  assert_contains(summary_of(lost), "looks like a parameter: %a");
  assert_contains(summary_of(swapped), "%b, %c are returned in one another's places");
}

Test(false_green, a_forward_is_never_its_own_backward) {
  g_auto(outcome) twice =
      VJPCHECK("check", "corpus/right/relu6.fwd.mlir", "--backward", "corpus/right/relu6.fwd.mlir");
  cr_assert_eq(twice.code, VERDICT_ERROR);
  g_autoptr(case_result) residual = check_text(
      "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {\n%t = stablehlo.tanh %x : tensor<4xf32>\n"
      "%y = stablehlo.add %x, %t : tensor<4xf32>\nreturn %y : tensor<4xf32> }",
      nullptr);
  cr_assert_eq(residual->verdict, VERDICT_ERROR);
}

Test(false_green, a_linked_folder_is_searched_and_a_cycle_is_no_trouble) {
  g_autofree char *right = corpus_text("right/softmax.mlir"),
                  *folder = g_path_get_dirname(scratch_file("right.mlir", right));
  g_autofree char *wrong = corpus_text("wrong/transposed_step.mlir");
  scratch_file(".elsewhere/wrong.mlir", wrong);
  cr_assert_eq(symlink(".elsewhere", scratch_file("linked", nullptr)), 0);
  cr_assert_eq(symlink(folder, scratch_file("cycle", nullptr)), 0);
  g_auto(outcome) o = VJPCHECK("check", folder);
  cr_assert_eq(o.code, VERDICT_FAIL);
  assert_contains(o.out, "1 passed, 1 failed");
}

Test(false_green, shards_merge_into_the_whole_run_and_a_lost_one_is_an_error) {
  const char *parts[] = {scratch_file("1.json", nullptr), scratch_file("2.json", nullptr)};
  g_auto(outcome) first = VJPCHECK("fuzz", "relu", "--cases", "9", "--shard", "1/2", "--json", parts[0]);
  g_auto(outcome) second = VJPCHECK("fuzz", "relu", "--cases", "9", "--shard", "2/2", "--json", parts[1]);
  cr_assert_eq(first.code, 0);
  cr_assert_eq(second.code, 0);
  g_auto(outcome) whole = VJPCHECK("fuzz", "relu", "--cases", "9"),
                  merged = VJPCHECK("report", parts[1], parts[0]);
  cr_assert_eq(merged.code, VERDICT_PASS);
  g_autofree char *checked =
      g_strndup(strstr(whole.out, "Checked:"), strcspn(strstr(whole.out, "Checked:"), "\n"));
  assert_contains(merged.out, checked);
  g_auto(outcome) lacking = VJPCHECK("report", parts[0], parts[0]);
  cr_assert_eq(lacking.code, VERDICT_ERROR);
  assert_contains(lacking.out, "shard 2/2");
}

Test(false_green, an_interrupted_count_of_cases_is_no_pass) {
  g_auto(outcome) o =
      VJPCHECK("fuzz", "--emitter",
               "echo '{\"protocol\": 1, \"ops\": {\"relu\": {}}}'; read -r request; kill $PPID; sleep 9");
  cr_assert_eq(o.code, VERDICT_INCONCLUSIVE, "%s%s", o.out, o.err);
}

Test(false_green, a_report_that_cannot_be_written_or_would_replace_a_graph) {
  for (const char *const *option = (const char *[]){"--json", "--junit", "--html", "--markdown", nullptr};
       *option; option++) {
    g_auto(outcome) full = VJPCHECK("check", "corpus/right/softmax.mlir", *option, "/dev/full");
    cr_assert_eq(full.code, VERDICT_ERROR);
    assert_contains(full.err, "/dev/full cannot be written");
  }
  const char *first = scratch_file("first.mlir", "kept");
  g_auto(outcome) o = VJPCHECK("check", "--junit", first, "corpus/right/softmax.mlir");
  g_autofree char *text = nullptr;
  cr_assert(o.code == VERDICT_ERROR && g_file_get_contents(first, &text, nullptr, nullptr) &&
            !strcmp(text, "kept"));
}
