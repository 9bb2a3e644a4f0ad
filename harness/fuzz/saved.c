#include "harness/fuzz/saved.h"

#include "harness/formats/files.h"
#include "kernels/tensor/error.h"

#include <string.h>

#define CASE_FORMAT "vjpcheck.case.v1"
enum { LARGEST_FILE = 1 << 24 };

char *saved_text(const trial *t, const char *cause, char **file_name) {
  const source *s = t->op->from;
  g_autoptr(tree) object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "format", CASE_FORMAT);
  cJSON_AddStringToObject(object, "op", t->op->name);
  if (!is_built_in(s))
    cJSON_AddStringToObject(object, s->plugin ? "plugin" : "emitter", s->plugin ? s->plugin : s->emitter);
  cJSON_AddItemToObject(object, "params", setting_json(&t->op->space, &t->setting));
  cJSON_AddStringToObject(object, "cause", cause);
  g_autofree char *identity = tree_print(object),
                  *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
  g_autofree char *op = g_strcanon(g_strndup(t->op->name, 64), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
  *file_name = g_strdup_printf("%s-%.10s.json", op, hash);
  tree_add_seed(object, t->seed);
  cJSON_AddBoolToObject(object, "edges", t->edges);
  if (t->values) cJSON_AddItemToObject(object, "values", cJSON_Duplicate(t->values, true));
  /* A field to a line: cJSON's own layouts are one line, or one for every number. */
  GString *text = g_string_new("{");
  for (const cJSON *field = object->child; field; field = field->next) {
    g_autofree char *shown = tree_print(field);
    g_string_append_printf(text, "\n  \"%s\": %s%s", field->string, shown, field->next ? "," : "\n}\n");
  }
  return g_string_free(text, FALSE);
}

static bool are_values(const cJSON *list) {
  const cJSON *entry = NULL, *item = NULL;
  cJSON_ArrayForEach (entry, list) {
    if (!cJSON_IsArray(tree_at(entry, "data"))) return false;
    cJSON_ArrayForEach (item, tree_at(entry, "data"))
      if (!cJSON_IsNumber(item) && !cJSON_IsString(item)) return false;
  }
  return cJSON_IsArray(list);
}

static bool validate(const cJSON *saved, GError **error) {
  const char *format = tree_text(saved, "format");
  const cJSON *emitter = tree_at(saved, "emitter"), *plugin = tree_at(saved, "plugin");
  guint64 seed = 0;
  if (!format) return refuse(error, "it is not a saved case: a JSON object with a \"format\"");
  if (!g_str_equal(format, CASE_FORMAT))
    return refuse(error, "its format is %s, and this vjpcheck reads " CASE_FORMAT, format);
  if (!tree_text(saved, "op") || !tree_seed(saved, &seed))
    return refuse(error, "it needs an \"op\" and a \"seed\", both strings");
  if ((emitter && plugin) || ((emitter || plugin) && !cJSON_IsString(emitter ? emitter : plugin)))
    return refuse(error, "it may have an \"emitter\" or a \"plugin\", as a string");
  if (tree_at(saved, "edges") && !cJSON_IsBool(tree_at(saved, "edges")))
    return refuse(error, "\"edges\" must be true or false");
  return !tree_at(saved, "values") || are_values(tree_at(saved, "values")) ||
         refuse(error, "\"values\" must be a list of objects, each with a list of numbers as \"data\"");
}

cJSON *saved_read(const char *path, GError **error) {
  size_t size = 0;
  g_autofree char *text = file_read(path, LARGEST_FILE, &size, error);
  if (!text) return NULL;
  g_autoptr(tree) saved = strlen(text) == size ? tree_parse(text) : NULL;
  return validate(saved, error) ? g_steal_pointer(&saved) : NULL;
}

bool saved_trial(const cJSON *saved, const source *from, trial *t, GError **error) {
  t->op = source_find(from, tree_text(saved, "op"), error);
  t->edges = cJSON_IsTrue(tree_at(saved, "edges")), t->saved_values = tree_at(saved, "values");
  tree_seed(saved, &t->seed);
  return t->op && setting_parse(&t->op->space, tree_at(saved, "params"), &t->setting, error);
}
