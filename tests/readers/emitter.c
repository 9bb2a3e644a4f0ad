/* The input is what an emitter says: its greeting on one line, and an answer on the next. */
#include "tests/readers/exercise.h"

#include "harness/fuzz/generate.h"
#include "harness/fuzz/trial.h"

static bool is_quick(const cJSON *answer, const char *key) {
  const char *text = json_string(answer, key);
  g_autoptr(program) p = text ? program_parse(key, text, nullptr, nullptr) : nullptr;
  return !p || is_small(p->g);
}

static setting draw_some(const lowering *op, size_t seed) {
  generator *g = generator_new(&op->space, op->bridge, seed, false);
  for (int64_t number = 0; number < 4000; number += 100) {
    setting drawn = generator_draw(g, number), read = {};
    generator_note(g, &drawn);
    g_autoptr(cJSON) params = setting_json(&op->space, &drawn);
    g_autofree char *text = json_print(params);
    g_autoptr(cJSON) parsed = json_parse(text, nullptr);
    /* A saved case must read back. */
    g_assert(setting_parse(&op->space, parsed, &read, nullptr));
  }
  g_autoptr(GString) covered = g_string_new(nullptr);
  generator_describe(g, covered);
  setting simplest = generator_draw(g, 0);
  generator_free(g);
  return simplest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autofree char *text = terminated(data, size);
  g_auto(GStrv) lines = g_strsplit(text, "\n", 2);
  g_autoptr(cJSON) greeting = lines[0] ? json_parse(lines[0], nullptr) : nullptr;
  if (!greeting) return 0;
  g_autoptr(arena) memory = arena_new();
  source from = {memory, .emitter = size % 4 ? "emitter" : nullptr, .plugin = size % 4 ? nullptr : "plug-in"};
  g_autoptr(GError) error = nullptr;
  if (!source_declare(&from, greeting, &error)) return expect_reason(error), 0;
  g_auto(trial) t = {from.ops,
                     draw_some(from.ops, size),
                     {size},
                     .result = case_new("", ""),
                     .wants_values = size % 3 == 0,
                     .answer = lines[1] ? json_parse(lines[1], nullptr) : nullptr};
  if (!t.answer || !is_quick(t.answer, "forward") || !is_quick(t.answer, "backward")) return 0;
  trial_check(&t);
  g_free(trial_cause(&t));
  exercise_case(g_steal_pointer(&t.result));
  return 0;
}
