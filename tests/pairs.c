#include "tests/pairs.h"

char *pair_text(const char *type, const char *forward, const char *backward) {
  GString *text = g_string_new(nullptr);
  g_string_printf(text,
                  "func.func @forward(%%x: $T) -> $T {\n%s\nreturn %%y : $T\n}\n"
                  "func.func @backward(%%x: $T, %%dy: $T) -> $T {\n%s\nreturn %%y : $T\n}\n",
                  forward, backward);
  g_autofree char *whole = g_strdup_printf("tensor<%s>", type),
                  *mask = g_strdup_printf("tensor<%.*si1>", (int)(strrchr(type, 'x') + 1 - type), type);
  g_string_replace(text, ";", " : $T\n", 0);
  g_string_replace(text, "$?", " : ($T, $T) -> $M\n", 0);
  g_string_replace(text, "$!", " : $M, $T\n", 0);
  g_string_replace(text, "= ", "= stablehlo.", 0);
  g_string_replace(text, "$T", whole, 0);
  g_string_replace(text, "$M", mask, 0);
  return g_string_free(text, FALSE);
}

char *pair_text_with_data(const char *type, const char *data, const char *forward, const char *backward) {
  g_autofree char *plain = pair_text(type, forward, backward), *whole = g_strdup_printf("tensor<%s>", data);
  g_autofree char *first = g_strdup_printf("(%%x: tensor<%s>", type),
                  *both = g_strconcat(first, ", %m: $D", nullptr);
  GString *text = g_string_new(plain);
  g_string_replace(text, first, both, 0);
  g_string_replace(text, "$D", whole, 0);
  return g_string_free(text, FALSE);
}

void assert_verdict_with(check_options options, verdict expected, const char *type, const char *forward,
                         const char *backward) {
  g_autofree char *text = pair_text(type, forward, backward);
  uint64_t seeds = (uint64_t)rounds(g_ascii_strtoll(type, nullptr, 10) < 1000 ? 3 : 1);
  for (options.seed = 1; options.seed <= seeds; options.seed++) {
    g_autoptr(case_result) result = check_text(text, &options);
    cr_assert_eq(result->verdict, expected, "%s, seed %d: %s\n%s", verdict_name(result->verdict),
                 (int)options.seed, summary_of(result), text);
  }
}
