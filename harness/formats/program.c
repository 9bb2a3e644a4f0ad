#include "harness/formats/program.h"

#include "harness/formats/files.h"
#include "harness/formats/stablehlo_read.h"
#include "kernels/tensor/error.h"

#include <string.h>

bool program_defines(const program *p, const char *function) {
  return g_hash_table_contains(p->module->functions, function);
}

static const char *choose_function(const program *p, GError **error) {
  const GPtrArray *all = p->module->in_order;
  if (program_defines(p, "main")) return "main";
  if (program_defines(p, "forward") && program_defines(p, "backward")) return "forward";
  const char *chosen = NULL;
  for (guint i = 0; i < all->len; i++) {
    const mlir_op *function = g_hash_table_lookup(p->module->functions, all->pdata[i]);
    const mlir_attr *visibility = attr_find(function->attrs, "sym_visibility");
    if (all->len > 1 && visibility && span_is(visibility->text, "private")) continue;
    if (chosen) {
      refuse(error, " both @%s and @%s could be meant: choose with --function", chosen,
             (char *)all->pdata[i]);
      return NULL;
    }
    chosen = all->pdata[i];
  }
  if (!chosen) refuse(error, " there is no public function");
  return chosen;
}

static bool load(program *p, const char *function, GError **error) {
  p->module = mlir_parse(p->text, error);
  if (!p->module || (!function && !(function = choose_function(p, error)))) return false;
  p->function = g_strdup(function + (*function == '@'));
  if (!program_defines(p, p->function)) return refuse(error, " there is no function @%s", p->function);
  return stablehlo_read(p, error);
}

program *program_parse(const char *path, const char *text, const char *function, GError **error) {
  g_autoptr(program) p = g_new0(program, 1);
  p->path = g_strdup(path);
  p->text = g_strdup(text + (strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3));
  p->g = graph_new();
  p->names = g_hash_table_new(g_str_hash, g_str_equal);
  p->locations = g_hash_table_new(NULL, NULL);
  p->expectations = g_array_new(FALSE, FALSE, sizeof(expectation));
  if (load(p, function, error)) return g_steal_pointer(&p);
  g_prefix_error(error, "%s:", path);
  return NULL;
}

program *program_read(const char *path, const char *function, GError **error) {
  size_t size = 0;
  g_autofree char *text = file_read(path, MAX_FILE_BYTES, &size, error);
  if (!text) return NULL;
  if (g_str_has_prefix(text, "ML\xEFR"))
    refuse(error,
           "%s: this is MLIR bytecode. Get text with `stablehlo-translate --deserialize` or `stablehlo-opt`, "
           "or from JAX with `.mlir_module()` or `.as_text()`",
           path);
  else if (strlen(text) != size)
    refuse(error, "%s: this is not UTF-8 text: it has a NUL at byte %zu", path, strlen(text));
  else
    return program_parse(path, text, function, error);
  return NULL;
}

void program_free(program *p) {
  if (!p) return;
  g_array_free(p->expectations, TRUE);
  g_hash_table_destroy(p->locations);
  g_hash_table_destroy(p->names);
  graph_free(p->g);
  mlir_free(p->module);
  g_free(p->function);
  g_free(p->text);
  g_free(p->path);
  g_free(p);
}

const char *program_argument_name(const program *p, int position) { return p->arguments[position].text; }

char *program_argument_label(const program *p, int position) {
  char *label = mlir_describe_location(p->module, p->arguments[position].location);
  if (label && strchr(label, ':')) g_clear_pointer(&label, g_free); /* a place in a file is no name */
  return label;
}

int program_find_argument(const program *p, const char *key, GError **error) {
  int count = graph_arguments(p->g).n;
  guint64 number = 0;
  if (count > 0 && g_ascii_string_to_unsigned(key, 10, 0, count - 1, &number, NULL)) return (int)number;
  for (int i = 0; i < count; i++)
    if (!strcmp(program_argument_name(p, i) + 1, key + (*key == '%'))) return i;
  for (int i = 0; i < count; i++) {
    g_autofree char *label = program_argument_label(p, i);
    if (!g_strcmp0(label, key)) return i;
  }
  refuse(error, "%s: @%s has no argument %s", p->path, p->function, key);
  return -1;
}

value program_find_value(const program *p, const char *key, GError **error) {
  size_t length = strcspn(key, "#");
  g_autofree char *full = g_strdup_printf("%s%.*s", *key == '%' ? "" : "%", (int)length, key);
  const values *found = g_hash_table_lookup(p->names, full);
  guint64 number = key[length] ? g_ascii_strtoull(key + length + 1, NULL, 10) : 0;
  if (found && number < (guint64)found->n) return found->at[number];
  return refuse(error, "%s: @%s has no value %s", p->path, p->function, key);
}

char *program_line(const program *p, int line) {
  const char *at = p->text;
  for (; line > 1 && strchr(at, '\n'); line--) at = strchr(at, '\n') + 1;
  return g_strstrip(g_strndup(at, strcspn(at, "\n")));
}

char *program_line_origin(const program *p, int line) {
  const span *location = g_hash_table_lookup(p->locations, GINT_TO_POINTER(line));
  return location ? mlir_describe_location(p->module, *location) : NULL;
}
