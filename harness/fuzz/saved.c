#include "harness/fuzz/trial.h"

#include "support/error.h"
#include "support/files.h"

#define CASE_FORMAT "vjpcheck.case.v1"
enum { LARGEST_FILE = 1 << 24 };

char *saved_name(const char *op, const char *identity) {
  g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
  g_autofree char *plain = g_strcanon(g_strndup(op, 64), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
  return g_strdup_printf("%s-%.10s", plain, hash);
}

/* A field to a line: cJSON's own layouts are one line, or one for every number. */
static char *laid_out(const cJSON *object) {
  GString *text = g_string_new("{");
  for (const cJSON *field = object->child; field; field = field->next) {
    g_autofree char *shown = json_print(field);
    g_string_append_printf(text, "\n  \"%s\": %s%s", field->string, shown, field->next ? "," : "\n}\n");
  }
  return g_string_free(text, FALSE);
}

char *saved_check_text(const cJSON *words, bool has_point, const char *cause) {
  g_autoptr(cJSON) object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "format", CASE_FORMAT);
  cJSON_AddItemToObject(object, "check", cJSON_Duplicate(words, true));
  cJSON_AddBoolToObject(object, "point", has_point);
  cJSON_AddStringToObject(object, "cause", cause);
  return laid_out(object);
}

char *saved_text(const trial *t, const cJSON *witness, char **file_name) {
  const source *s = t->op->from;
  g_autoptr(cJSON) object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "format", CASE_FORMAT);
  cJSON_AddStringToObject(object, "op", t->op->name);
  if (!is_built_in(s))
    cJSON_AddStringToObject(object, s->plugin ? "plugin" : "emitter", s->plugin ? s->plugin : s->emitter);
  cJSON_AddItemToObject(object, "params", setting_json(&t->op->space, &t->setting));
  /* A reason's words hold numbers that change with the seed. */
  g_autofree char *cause = trial_cause(t);
  cJSON *named = cJSON_AddStringToObject(object, "cause",
                                         !t->result->why        ? cause
                                         : t->result->why->name ? t->result->why->name
                                                                : "");
  g_autofree char *identity = json_print(object), *name = saved_name(t->op->name, identity);
  *file_name = g_strconcat(name, ".json", nullptr);
  cJSON_SetValuestring(named, cause);
  json_add_seed(object, t->options.seed);
  cJSON_AddBoolToObject(object, "edges", t->options.edges);
  if (t->options.no_edges) cJSON_AddTrueToObject(object, "no_edges");
  cJSON_AddItemToObject(object, "values", cJSON_Duplicate(witness, true));
  return laid_out(object);
}

static bool are_values(const cJSON *list) {
  const cJSON *entry = nullptr, *item = nullptr;
  cJSON_ArrayForEach (entry, list) {
    if (!cJSON_IsArray(json_at(entry, "data"))) return false;
    cJSON_ArrayForEach (item, json_at(entry, "data"))
      if (!json_is_real(item)) return false;
  }
  return cJSON_IsArray(list);
}

static bool are_words(const cJSON *list) {
  const cJSON *word = nullptr;
  cJSON_ArrayForEach (word, list)
    if (!cJSON_IsString(word)) return false;
  return cJSON_IsArray(list);
}

static bool validate(const cJSON *saved, GError **error) {
  const char *format = json_string(saved, "format");
  const cJSON *emitter = json_at(saved, "emitter"), *plugin = json_at(saved, "plugin");
  guint64 seed = 0;
  if (!format) return refuse(error, "it is not a saved case: a JSON object with a \"format\"");
  if (!g_str_equal(format, CASE_FORMAT))
    return refuse(error, "its format is %s, and this vjpcheck reads " CASE_FORMAT, format);
  if (json_at(saved, "check"))
    return are_words(json_at(saved, "check")) || refuse(error, "\"check\" must be a list of strings");
  if (!json_string(saved, "op") || !json_seed(saved, &seed))
    return refuse(error, "it needs an \"op\" and a \"seed\", both strings");
  if ((emitter && plugin) || ((emitter || plugin) && !cJSON_IsString(emitter ? emitter : plugin)))
    return refuse(error, "it may have an \"emitter\" or a \"plugin\", as a string");
  if (json_at(saved, "edges") && !cJSON_IsBool(json_at(saved, "edges")))
    return refuse(error, "\"edges\" must be true or false");
  return !json_at(saved, "values") || are_values(json_at(saved, "values")) ||
         refuse(error, "\"values\" must be a list of objects, each with a list of numbers as \"data\"");
}

cJSON *saved_parse(const char *path, const char *text, GError **error) {
  g_autoptr(cJSON) saved = json_parse(text, error);
  if (saved && validate(saved, error)) return g_steal_pointer(&saved);
  g_prefix_error(error, saved ? "%s: " : "%s:", path);
  return nullptr;
}

cJSON *saved_read(const char *path, GError **error) {
  g_autofree char *text = file_read_text(path, LARGEST_FILE, error);
  return text ? saved_parse(path, text, error) : nullptr;
}

bool saved_trial(const cJSON *saved, const source *from, trial *t, GError **error) {
  t->op = source_find(from, json_string(saved, "op"), error);
  t->options.edges = cJSON_IsTrue(json_at(saved, "edges"));
  t->options.no_edges = cJSON_IsTrue(json_at(saved, "no_edges"));
  t->saved_values = json_at(saved, "values");
  json_seed(saved, &t->options.seed);
  return t->op && setting_parse(&t->op->space, json_at(saved, "params"), &t->setting, error);
}
