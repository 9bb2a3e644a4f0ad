#include "harness/fuzz/source.h"

#include "support/clock.h"
#include "support/error.h"
#include "support/files.h"

/* Starting may mean importing a framework. */
enum { START_FACTOR = 3, PATIENCE = 20 };

static reason_kind converse(source *s, const char *request, double seconds, cJSON **answer, char **why) {
  g_autofree char *text = nullptr;
  reason_kind what = child_ask(s->child, request, seconds, s->plugin != nullptr, &text);
  *answer = what == REASON_NONE ? json_parse(text, nullptr) : nullptr;
  if (*answer) return what;
  *why = what == REASON_NONE ? g_strdup_printf("what is not a JSON object: %.80s", text)
                             : g_steal_pointer(&text);
  g_clear_pointer(&s->child, child_stop);
  return what == REASON_NONE ? REASON_NONSENSE : what;
}

static reason_kind start(source *s, cJSON **greeting, char **why) {
  const char *shell[] = {"/bin/sh", "-c", s->emitter, nullptr};
  g_autofree char *option = g_strconcat("--host=", s->plugin, nullptr);
  const char *host[] = {"/proc/self/exe", "fuzz", option, nullptr};
  g_autoptr(GError) error = nullptr;
  s->child = child_start((char **)(s->plugin ? host : shell), &error);
  if (s->child)
    return converse(s, nullptr, START_FACTOR * (s->timeout ? s->timeout : DEFAULT_TIMEOUT), greeting, why);
  *why = g_strconcat(": ", error->message, nullptr);
  return REASON_CRASH;
}

reason_kind source_ask(source *s, const cJSON *request, cJSON **answer, char **why) {
  g_autoptr(cJSON) greeting = nullptr;
  g_autofree char *line = json_print(request);
  reason_kind what = s->child ? REASON_NONE : start(s, &greeting, why);
  double usual = s->hangs ? CLAMP(PATIENCE * s->slowest, 1, DEFAULT_TIMEOUT) : DEFAULT_TIMEOUT;
  double started = clock_seconds();
  if (what == REASON_NONE) what = converse(s, line, s->timeout ? s->timeout : usual, answer, why);
  if (what == REASON_NONE) s->slowest = MAX(s->slowest, clock_seconds() - started);
  s->hangs += what == REASON_HANG;
  return what;
}

static bool read_op(source *s, const cJSON *declared, GError **error) {
  lowering *op = &s->ops[s->op_count++];
  op->name = arena_string(s->memory, declared->string);
  op->from = s;
  /* A built-in's name with no parameters of its own is a claim to be that operator. */
  op->bridge = declared->child ? nullptr : bridge_named(op->name);
  if (op->bridge) space_of_bridge(&op->space, op->bridge);
  if (op->bridge || space_parse(&op->space, declared, s->memory, error)) return true;
  g_prefix_error(error, "op %s: ", op->name);
  return false;
}

bool source_declare(source *s, const cJSON *greeting, GError **error) {
  const cJSON *ops = json_at(greeting, "ops"), *item = nullptr;
  if (json_string(greeting, "error")) return refuse(error, "%s", json_string(greeting, "error"));
  if (cJSON_GetNumberValue(json_at(greeting, "protocol")) != 1)
    return refuse(error, "its greeting must have \"protocol\": 1");
  if (!cJSON_IsObject(ops) || !ops->child) return refuse(error, "its greeting declares no \"ops\"");
  s->ops = arena_array(s->memory, lowering, cJSON_GetArraySize(ops));
  cJSON_ArrayForEach (item, ops) {
    if (json_at(ops, item->string) != item) return refuse(error, "op %s is declared twice", item->string);
    if (!read_op(s, item, error)) return false;
  }
  return true;
}

static bool read_greeting(source *s, GError **error) {
  g_autoptr(cJSON) greeting = nullptr;
  g_autofree char *why = nullptr;
  reason_kind mishap = start(s, &greeting, &why);
  if (!mishap) return source_declare(s, greeting, error);
  g_autofree char *words = reason_words(&(reason){mishap, "command", why});
  return refuse(error, "before its greeting, %s", words);
}

source *source_open(const char *emitter, const char *plugin, double timeout, GError **error) {
  if (emitter && plugin) return refuse(error, "give --emitter or --plugin, not both"), nullptr;
  if (!(timeout >= 0)) return refuse(error, "--timeout must be a positive number of seconds"), nullptr;
  arena *memory = arena_new();
  g_autoptr(source) s = arena_array(memory, source, 1);
  *s = (source){memory, arena_string(memory, emitter), arena_string(memory, plugin), .timeout = timeout};
  if (plugin) file_protect(plugin);
  if (!is_built_in(s)) {
    if (read_greeting(s, error)) return g_steal_pointer(&s);
    g_prefix_error(error, "the %s %s: ", plugin ? "plug-in" : "emitter", plugin ? plugin : emitter);
    return nullptr;
  }
  while (bridges[s->op_count].name) s->op_count++;
  s->ops = arena_array(memory, lowering, s->op_count);
  for (int i = 0; i < s->op_count; i++) {
    s->ops[i] = (lowering){bridges[i].name, .bridge = &bridges[i], .from = s};
    space_of_bridge(&s->ops[i].space, &bridges[i]);
  }
  return g_steal_pointer(&s);
}

void source_close(source *s) {
  if (!s) return;
  child_stop(s->child);
  arena_free(s->memory);
}

const lowering *source_find(const source *s, const char *name, GError **error) {
  g_autoptr(GString) names = g_string_new(nullptr);
  for (const lowering *op = s->ops; op < s->ops + s->op_count; op++) {
    if (g_str_equal(op->name, name)) return op;
    g_string_append_printf(names, " %s", op->name);
  }
  refuse(error, "there is no %s %s; there are:%s", is_built_in(s) ? "bridge" : "op", name, names->str);
  return nullptr;
}

GPtrArray *source_choose(const source *s, char **names, GError **error) {
  for (char **name = names; *name; name++)
    if (!source_find(s, *name, error)) return nullptr;
  GPtrArray *ops = g_ptr_array_new();
  for (lowering *op = s->ops; op < s->ops + s->op_count; op++)
    if (!*names || g_strv_contains((const char *const *)names, op->name)) g_ptr_array_add(ops, op);
  return ops;
}
