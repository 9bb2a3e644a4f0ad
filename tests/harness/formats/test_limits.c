/* Input past a limit is refused with its cause, under a cap on memory and processor time. */
#include "tests/pairs.h"

#include <glib/gstdio.h>
#include <unistd.h>

/* AddressSanitizer reserves terabytes of address space, so there the program keeps to a budget instead. */
#ifdef ARENAS_USE_MALLOC
#define CAPPED "exec \"$0\" \"$@\" --memory 3G"
#else
#define CAPPED "ulimit -v 3000000; ulimit -t 120; exec \"$0\" \"$@\" --jobs 2"
#endif

static void assert_refused(const char *command, const char *path, const char *cause) {
  g_auto(outcome) o =
      run_command((const char *[]){"sh", "-c", CAPPED, VJPCHECK_PROGRAM, command, path, nullptr});
  g_autofree char *said = g_strconcat(o.out, o.err, nullptr);
  cr_assert_eq(o.code, VERDICT_ERROR, "%s", said);
  assert_contains(said, path);
  assert_contains(said, cause);
}

static void assert_forward_refused(const char *type, const char *forward, const char *more,
                                   const char *cause) {
  g_autofree char *pair = pair_text(type, forward, "%y = negate %dy;"),
                  *text = g_strconcat(pair, more, nullptr);
  assert_refused("check", scratch_file("graph.mlir", text), cause);
}

Test(limits, shapes) {
  assert_forward_refused("4294967296x4294967296xf32", "%y = negate %x;", "", "more than 2^36 elements");
  assert_forward_refused("99999999999999999999999xf32", "%y = negate %x;", "", "more than 2^36 elements");
  assert_forward_refused("1x1x1x1x1x1x1x1x1x1x1xf32", "%y = negate %x;", "", "more than 10 axes");
}

Test(limits, a_graph_too_large_for_memory_gets_an_estimate) {
  assert_forward_refused("1000000000xf32", "%y = negate %x;", "", "needs about 40.0");
  assert_forward_refused("200000xf32",
                         "%b = broadcast_in_dim %x, dims=[0] : ($T) -> tensor<200000x200000xf32>\n%y = dot "
                         "%b, %x : (tensor<200000x200000xf32>, $T) -> $T",
                         "", "needs about");
  assert_forward_refused("1x1x2x2xf32",
                         "%y = convolution(%x, %x) dim_numbers=[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], "
                         "window={stride=[99999, 99999], pad=[[0, 99999], [0, 99999]]} : ($T, $T) -> $T",
                         "", "needs about");
}

/* %i goes up by `step` until `test` fails, and %v through `body`. */
static char *loop(const char *step, const char *test, const char *body) {
  return g_strconcat("%z = constant dense<0> : tensor<i32>\n%n = constant dense<2000000000> : tensor<i32>\n"
                     "%r:2 = while(%i=%z, %v=%x) : tensor<i32>, $T cond {\n",
                     test, "\nreturn %c : tensor<i1> } do {\n%o = constant dense<", step,
                     "> : tensor<i32>\n%j = add %i, %o : tensor<i32>\n", body,
                     "\nreturn %j, %w : tensor<i32>, $T }\n%y = negate %r#1;", nullptr);
}

#define COUNTED "%c = compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>"

Test(limits, loops) {
  g_autofree char *stuck = loop("0", COUNTED, "%w = sine %v;"),
                  *heavy = loop("1", COUNTED, "%w = dot %v, %v : ($T, $T) -> $T");
  g_autofree char *many = loop("2500", COUNTED, "%w = sine %v;");
  g_autofree char *wanders = loop("0",
                                  "%s = reshape %v : ($T) -> tensor<f32>\n%c = compare EQ, %s, %s : "
                                  "(tensor<f32>, tensor<f32>) -> tensor<i1>",
                                  "%w = negate %v;");
  assert_forward_refused("4xf32", stuck, "", "never ends");
  assert_forward_refused("900x900xf32", heavy, "", "more than 1000000 times");
  assert_forward_refused("4xf32", many, "", "more than 1048576 ops");
  assert_forward_refused("1xf32", wanders, "", "more than 1000000 times");
}

Test(limits, calls) {
  const char *call = "%y =call @f0(%x) : ($T) -> $T";
  g_autoptr(GString) doubling =
      g_string_new("func.func private @f60(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }\n");
  for (int k = 0; k < 60; k++)
    g_string_append_printf(
        doubling,
        "func.func private @f%d(%%x: tensor<f32>) -> tensor<f32> {\n%%a = call @f%d(%%x) : (tensor<f32>) -> "
        "tensor<f32>\n"
        "%%b = call @f%d(%%a) : (tensor<f32>) -> tensor<f32>\nreturn %%b : tensor<f32> }\n",
        k, k + 1, k + 1);
  g_string_replace(doubling, "<f32>", "<1xf32>", 0);
  assert_forward_refused("1xf32", call, doubling->str, "more than 1048576 ops");
  assert_forward_refused("1xf32", "%y =call @forward(%x) : ($T) -> $T", "", "recursive");
}

Test(limits, nesting) {
  g_autofree char *brackets = g_strnfill(1000000, '['),
                  *attribute = g_strconcat("%y = negate %x {a=", brackets, nullptr),
                  *json = g_strconcat("{\"a\":", brackets, nullptr);
  assert_forward_refused("4xf32", attribute, "", "nested more than 100 deep");
  assert_refused("check", scratch_file("deep.json", json), "not valid JSON");
}

/* A model's graph, with a node, whose attribute is a graph, and so on 100,000 times. */
Test(limits, deeply_nested_protobuf) {
  g_autoptr(GByteArray) backwards = g_byte_array_new();
  for (int depth = 0; depth < 300000; depth++) {
    guint32 size = backwards->len;
    guint8 tag = depth == 299999 ? 0x3A : ((guint8[]){0x2A, 0x0A, 0x32})[depth % 3];
    g_byte_array_append(backwards, (guint8[]){size >> 21, size >> 14 | 128, size >> 7 | 128, size | 128, tag},
                        5);
  }
  g_autofree char *bytes = g_malloc(backwards->len);
  for (guint i = 0; i < backwards->len; i++) bytes[i] = (char)backwards->data[backwards->len - 1 - i];
  const char *path = scratch_file("deep.onnx", nullptr);
  cr_assert(g_file_set_contents(path, bytes, backwards->len, nullptr));
  assert_refused("run", path, "node 1");
}

Test(limits, files_and_replies_without_end) {
  const char *path = scratch_file("sparse.mlir", "");
  cr_assert_eq(truncate(path, (off_t)1 << 31), 0);
  assert_refused("check", path, "larger than the limit");
  assert_refused("replay", "/dev/zero", "larger than the limit");
  g_auto(outcome) o = VJPCHECK("fuzz", "--emitter", "cat /dev/zero");
  cr_assert_eq(o.code, VERDICT_ERROR);
  assert_contains(o.err, "a line without end");
}
