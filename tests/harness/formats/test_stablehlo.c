/* Reading and writing StableHLO text. */
#include "tests/random_graph.h"

#include "harness/formats/stablehlo/write.h"
#include "oracles/reverse/reverse.h"

/* Runs a function of no arguments whose body ends by defining %r, and compares that with a constant. */
static void assert_gives(const char *body, const char *expected, const char *type) {
  g_autofree char *text = g_strdup_printf(
      "func.func @main() {\n%s\n check.expect_almost_eq_const %%r, dense<%s> : tensor<%s>\n return\n}\n"
      "func.func private @twice(%%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {\n"
      " %%y = stablehlo.add %%x, %%x : tensor<f32>\n return %%x, %%y : tensor<f32>, tensor<f32>\n}",
      body, expected, type);
  g_autoptr(program) p = parse_or_fail(text);
  g_auto(execution) e = {};
  cr_assert(execute(p, nullptr, &e, nullptr) && p->expectations->len == 1);
  cr_assert_eq(e.unmet_count, 0, "%.17g, not %.17g\n%s", e.unmet->worst.emitted, e.unmet->worst.reference,
               body);
}

#define VECTOR "%v = stablehlo.constant dense<[3.0, 1.0, 4.0, 1.5]> : tensor<4xf32>\n"
#define MATRIX "%m = stablehlo.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>\n"
#define SCALAR "%s = stablehlo.constant dense<3.0> : tensor<f32>\n"

Test(stablehlo, constants_in_each_spelling) {
  assert_gives("%r = stablehlo.constant dense<\"0x0000803F000000C0\"> : tensor<2xf32>", "[1.0, -2.0]",
               "2xf32");
  assert_gives("%r = stablehlo.constant dense<[0xFF80, 0x3FC0]> : tensor<2xbf16>", "[0xFF80, 1.5]", "2xbf16");
  assert_gives("%r = \"stablehlo.constant\"() <{value = dense<[[true], [false]]> : tensor<2x1xi1>}> : () -> "
               "tensor<2x1xi1>",
               "[[1], [0]]", "2x1xi1");
  assert_gives("%r = arith.constant dense<255> : tensor<3xi8>", "[-1, -1, -1]", "3xi8");
  assert_gives("%r = chlo.constant dense<> : tensor<0x2xf32>", "", "0x2xf32");
}

Test(stablehlo, a_constant_has_the_value_of_its_declared_type) {
  g_autoptr(program) p = parse_or_fail("func.func @f() -> tensor<f32> { %c = stablehlo.constant dense<0.1> : "
                                       "tensor<f32>\n return %c : tensor<f32> }");
  cr_assert_eq(evaluate(p->g, p->g->results, nullptr)[0]->f, (double)0.1F);
}

Test(stablehlo, calls_composites_and_barriers) {
  assert_gives(SCALAR "%p:2 = call @twice(%s) : (tensor<f32>) -> (tensor<f32>, tensor<f32>)\n%r = "
                      "stablehlo.multiply %p#0, %p#1 : tensor<f32>",
               "18.0", "f32");
  assert_gives(SCALAR "%a, %r = stablehlo.composite \"my.twice\" %s {composite_attributes = {k = 1 : i64}, "
                      "decomposition = @twice} : (tensor<f32>) -> (tensor<f32>, tensor<f32>)",
               "6.0", "f32");
  assert_gives(SCALAR VECTOR "%a, %r = stablehlo.optimization_barrier %v, %s : tensor<4xf32>, tensor<f32>",
               "3.0", "f32");
}

Test(stablehlo, reductions_with_any_body_and_initial_value) {
  assert_gives(VECTOR SCALAR "%r = stablehlo.reduce(%v init: %s) applies stablehlo.add across dimensions = "
                             "[0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>",
               "12.5", "f32");
  assert_gives(MATRIX SCALAR
               "%r = stablehlo.reduce(%m init: %s) across dimensions = [1] : (tensor<2x3xf32>, tensor<f32>) "
               "-> tensor<2xf32>\n"
               "reducer(%a: tensor<f32>, %b: tensor<f32>) { %c = stablehlo.add %a, %b : tensor<f32>\n %d = "
               "stablehlo.subtract %c, %s : tensor<f32>\n stablehlo.return %d : tensor<f32> }",
               "[0.0, 9.0]", "2xf32");
  assert_gives(VECTOR SCALAR "%r = \"stablehlo.reduce_window\"(%v, %s) ({ ^bb0(%a: tensor<f32>, %b: "
                             "tensor<f32>): %c = stablehlo.minimum %a, %b : tensor<f32>\n"
                             "stablehlo.return %c : tensor<f32> }) {window_dilations = array<i64: 2>, "
                             "padding = dense<[[0, 1]]> : tensor<1x2xi64>, window_dimensions = dense<2> : "
                             "tensor<1xi64>} : (tensor<4xf32>, tensor<f32>) -> tensor<3xf32>",
               "[3.0, 1.0, 3.0]", "3xf32");
}

Test(stablehlo, control_flow) {
  assert_gives(
      SCALAR
      "%n = stablehlo.constant dense<100.0> : tensor<f32>\n%r = stablehlo.while(%x = %s) : tensor<f32>\n"
      "cond { %c = stablehlo.compare LT, %x, %n : (tensor<f32>, tensor<f32>) -> tensor<i1>\n "
      "stablehlo.return %c : tensor<i1> }\n"
      "do { %y = stablehlo.multiply %x, %s : tensor<f32>\n stablehlo.return %y : tensor<f32> }",
      "243.0", "f32");
  assert_gives(SCALAR "%i = stablehlo.constant dense<-1> : tensor<i32>\n%r = \"stablehlo.case\"(%i) ({ "
                      "stablehlo.return %s : tensor<f32> },\n"
                      "{ %y = stablehlo.negate %s : tensor<f32>\n stablehlo.return %y : tensor<f32> }) : "
                      "(tensor<i32>) -> tensor<f32>",
               "-3.0", "f32");
}

Test(stablehlo, other_ops) {
  assert_gives(VECTOR "%t, %r = chlo.top_k(%v, k = 2) : tensor<4xf32> -> (tensor<2xf32>, tensor<2xi32>)",
               "[2, 0]", "2xi32");
  assert_gives(VECTOR "%r = stablehlo.slice %v [1:4:2] : (tensor<4xf32>) -> tensor<2xf32>", "[1.0, 1.5]",
               "2xf32");
  assert_gives(VECTOR SCALAR "%r = stablehlo.pad %v, %s, low = [-3], high = [1], interior = [1] : "
                             "(tensor<4xf32>, tensor<f32>) -> tensor<5xf32>",
               "[3.0, 4.0, 3.0, 1.5, 3.0]", "5xf32");
  assert_gives(VECTOR SCALAR
               "%r = chlo.broadcast_subtract %v, %s : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>",
               "[0.0, -2.0, 1.0, -1.5]", "4xf32");
  assert_gives(SCALAR "%r = stablehlo.bitcast_convert %s : (tensor<f32>) -> tensor<2xui16>", "[0, 16448]",
               "2xui16");
  assert_gives("%h = stablehlo.constant dense<[0, 16448]> : tensor<2xui16>\n%r = stablehlo.bitcast_convert "
               "%h : (tensor<2xui16>) -> tensor<f32>",
               "3.0", "f32");
  assert_gives("%a = arith.constant dense<[1.0, 2.0, 0x7FC00000]> : tensor<3xf32>\n%b = arith.constant "
               "dense<2.0> : tensor<3xf32>\n%r = arith.cmpf uge, %a, %b : tensor<3xf32>",
               "[false, true, true]", "3xi1");
  assert_gives(VECTOR
               "%r = \"stablehlo.all_reduce\"(%v) ({ ^bb0(%a: tensor<f32>, %b: tensor<f32>): %c = "
               "stablehlo.add %a, %b : tensor<f32>\n stablehlo.return %c : tensor<f32> })\n"
               "{replica_groups = dense<[[0, 1, 2]]> : tensor<1x3xi64>} : (tensor<4xf32>) -> tensor<4xf32>",
               "[9.0, 3.0, 12.0, 4.5]", "4xf32");
  assert_gives(
      MATRIX
      "%g = stablehlo.constant dense<2.0> : tensor<3xf32>\n%r, %u, %w = "
      "\"stablehlo.batch_norm_training\"(%m, %g, %g) {feature_index = 1 : i64, epsilon = 1.75 : f32}"
      " : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>)",
      "[[0.5, 0.5, 0.5], [3.5, 3.5, 3.5]]", "2x3xf32");
  assert_gives("%x = stablehlo.constant dense<[[[1.0, 2.0, 3.0]]]> : tensor<1x1x3xf32>\n%k = "
               "stablehlo.constant dense<[[[1.0, 10.0]]]> : tensor<1x1x2xf32>\n"
               "%r = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = "
               "{reverse = [true]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
               " : (tensor<1x1x3xf32>, tensor<1x1x2xf32>) -> tensor<1x1x2xf32>",
               "[[[12.0, 23.0]]]", "1x1x2xf32");
}

Test(stablehlo, an_i1_is_an_integer_of_one_bit_to_arith) {
  assert_gives("%t = arith.constant dense<true> : tensor<i1>\n%r = arith.extsi %t : tensor<i1> to tensor<i8>",
               "-1", "i8");
  assert_gives(
      "%t = arith.constant dense<true> : tensor<i1>\n%r = arith.sitofp %t : tensor<i1> to tensor<f32>",
      "-1.0", "f32");
  assert_gives(
      "%n = arith.constant dense<[2, 3]> : tensor<2xi8>\n%r = arith.trunci %n : tensor<2xi8> to tensor<2xi1>",
      "[0, 1]", "2xi1");
}

Test(stablehlo, a_front_ends_attributes_are_not_the_ops_own) {
  assert_gives(SCALAR "%r = stablehlo.compare GT, %s, %s {mhlo.frontend_attributes = {kind = \"EQ\"}} : "
                      "(tensor<f32>, tensor<f32>) -> tensor<i1>",
               "false", "i1");
}

Test(stablehlo, a_real_number_is_its_real_part) {
  assert_gives(SCALAR "%r = stablehlo.real %s : tensor<f32>", "3.0", "f32");
  assert_gives(SCALAR "%r = stablehlo.imag %s : tensor<f32>", "0.0", "f32");
}

Test(stablehlo, special_functions) {
  assert_gives("%x = stablehlo.constant dense<[1.0e-20, 0.5, -0.999]> : tensor<3xf64>\n%y = chlo.erf_inv %x "
               ": tensor<3xf64> -> tensor<3xf64>\n%r = chlo.erf %y : tensor<3xf64> -> tensor<3xf64>",
               "[1.0e-20, 0.5, -0.999]", "3xf64");
  assert_gives(SCALAR "%r = chlo.lgamma %s : tensor<f32> -> tensor<f32>", "0.693147181", "f32");
  assert_gives(SCALAR "%one = stablehlo.constant dense<1.0> : tensor<f32>\n%r = chlo.polygamma %one, %s : "
                      "tensor<f32>, tensor<f32> -> tensor<f32>",
               "0.394934067", "f32");
}

Test(stablehlo, the_generic_form_with_locations) {
  g_autoptr(program) p =
      parse_or_fail("#a = loc(\"model.py\":12:3)\n\"builtin.module\"() ({\n\"func.func\"() <{function_type = "
                    "(tensor<2xf32>) -> tensor<2xf32>, sym_name = \"f\"}> ({\n"
                    "^bb0(%x: tensor<2xf32> loc(\"weights\")):\n%0 = \"stablehlo.tanh\"(%x) : "
                    "(tensor<2xf32>) -> tensor<2xf32> loc(#b)\n"
                    "\"func.return\"(%0) : (tensor<2xf32>) -> ()\n}) : () -> ()\n}) : () -> ()\n#b = "
                    "loc(\"jit(f)/tanh\"(callsite(#a at \"main.py\":1:1)))\n");
  g_autofree char *from = program_line_origin(p, 5);
  cr_assert_str_eq(from, "jit(f)/tanh at model.py:12");
  cr_assert_eq(program_find_argument(p, "weights", nullptr), 0);
  cr_assert_eq(node_at(p->g, p->g->results.at[0])->from.line, 5);
}

static void assert_refused(const char *body, const char *message) {
  g_autofree char *text =
      g_strdup_printf("func.func @main(%%x: tensor<2x3xf32>, %%i: tensor<2xi32>) {\n%s\nreturn\n}", body);
  g_autoptr(GError) error = nullptr;
  g_autoptr(program) p = program_parse("bad.mlir", text, nullptr, &error);
  cr_assert_null(p, "%s", body);
  assert_contains(error->message, "bad.mlir:2: ");
  assert_contains(error->message, message);
}

Test(stablehlo, errors_name_the_line_and_the_cause) {
  assert_refused("%y = stablehlo.abs %z : tensor<2x3xf32>", "%z is not defined");
  assert_refused("%x = stablehlo.abs %x : tensor<2x3xf32>", "%x is defined twice");
  assert_refused("%y = stablehlo.abs %x : tensor<3x2xf32>",
                 "%x is tensor<2x3xf32>, but is used as tensor<3x2xf32>");
  assert_refused("%y = stablehlo.tanh %i : tensor<2xi32>", "tanh is not defined on i32");
  assert_refused("%y = stablehlo.transpose %x, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>",
                 "result 0 is tensor<3x2xf32>, but is declared as");
  assert_refused("%y = stablehlo.transpose %x, dims = [1, 1] : (tensor<2x3xf32>) -> tensor<3x3xf32>",
                 "do not fit");
  assert_refused("%y = stablehlo.reshape %x : (tensor<2x3xf32>) -> tensor<5xf32>", "cannot be reshaped");
  assert_refused("%y = stablehlo.slice %x [0:3, 0:3] : (tensor<2x3xf32>) -> tensor<3x3xf32>",
                 "does not lie within");
  assert_refused("%y = stablehlo.constant dense<[1.0, 2.0]> : tensor<3xf32>", "does not have the shape");
  assert_refused("%y = stablehlo.constant dense<300> : tensor<i8>", "'300' is not a value of type i8");
  assert_refused("%y = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3xcomplex<f32>>",
                 "stablehlo.convert: complex types are not supported");
  assert_refused("%y = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<2x3x!quant.uniform<i8:f32, 1.0>>",
                 "quantized types");
  assert_refused("%y = stablehlo.convert %x : (tensor<2x3xf32>) -> tensor<?x3xf32>", "dynamic shapes");
  assert_refused("%y = stablehlo.iota dim = 0 : tensor<99999999999x99999999999xf32>",
                 "more than 2^36 elements");
  assert_refused("%y = stablehlo.cholesky %x : tensor<2x3xf32>",
                 "stablehlo.cholesky: this op is not supported");
  assert_refused("%y = stablehlo.custom_call @lapack(%x) : (tensor<2x3xf32>) -> tensor<2x3xf32>",
                 "the custom call @lapack is not supported");
  assert_refused("call @main(%x, %i) : (tensor<2x3xf32>, tensor<2xi32>) -> ()", "recursive");
  g_autofree char *brackets = g_strnfill(5000, '['),
                  *deep = g_strconcat("%y = stablehlo.abs %x, a = ", brackets, nullptr);
  assert_refused(deep, "nested more than");
}

static char *written(const graph *g) {
  GString *text = g_string_new(nullptr);
  cr_assert(stablehlo_write(text, g, "main", nullptr, nullptr));
  return g_string_free(text, FALSE);
}

Test(stablehlo, random_programs_and_their_backwards_read_back_to_the_same_values) {
  for (int round = 0; round < rounds(300); round++) {
    g_autoptr(graph) g = graph_new();
    value x = real_argument(g, random_shape(0, 4, 4));
    random_program(g, round % 4 ? x : make_product(g, x), 6);
    values inputs = values_append(g, graph_arguments(g), NO_VALUES), outputs = g->results;
    graph_return(
        g, values_append(g, outputs,
                         reverse_mode(g, outputs, graph_arguments_like(g, g, outputs), inputs, nullptr)));
    g_autofree char *text = written(g);
    g_autoptr(program) p = parse_or_fail(text);
    assert_same_function(g, p->g, 0);
  }
}

/* Whatever a small edit makes of a program is either refused with a message, or runs. */
Test(stablehlo, damaged_text_never_crashes) {
  static const char *const pieces[] = {"",  "0",  "-1", "7", "[",  "]", "(", ")", "{",   "}",
                                       ",", "%0", "x",  ":", "\"", "<", ">", "=", "i32", "#"};
  int refused = 0;
  for (int round = 0; round < rounds(3000); round++) {
    g_autoptr(graph) g = graph_new();
    random_program(g, real_argument(g, random_shape(1, 3, 3)), 3);
    g_autofree char *whole = written(g);
    g_autoptr(GString) text = g_string_new(whole);
    gssize at = random_in(0, (int64_t)text->len - 2);
    g_string_insert(g_string_erase(text, at, round % 50 ? random_in(0, 2) : -1), at,
                    pieces[random_in(0, G_N_ELEMENTS(pieces) - 1)]);
    g_autoptr(GError) error = nullptr;
    g_autoptr(program) p = program_parse("damaged.mlir", text->str, nullptr, &error);
    if (p)
      evaluate(p->g, p->g->results, random_point(p->g));
    else
      refused += g_str_has_prefix(error->message, "damaged.mlir:");
  }
  cr_assert_gt(refused, rounds(3000) / 2);
}
