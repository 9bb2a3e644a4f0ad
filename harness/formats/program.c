#include "harness/formats/program.h"

#include "harness/formats/model_reader.h"
#include "harness/formats/onnx/read.h"
#include "harness/formats/stablehlo/read.h"
#include "harness/formats/torchlean/torchlean.h"
#include "support/error.h"
#include "support/files.h"
#include "support/text.h"

#include <string.h>

bool program_defines(const program *p, const char *function) {
  return p->module && g_hash_table_contains(p->module->functions, function);
}

static const char *choose_function(const program *p, GError **error) {
  const GPtrArray *all = p->module->in_order;
  if (program_defines(p, "main")) return "main";
  if (program_defines(p, "forward") && program_defines(p, "backward")) return "forward";
  const char *chosen = nullptr;
  for (guint i = 0; i < all->len; i++) {
    const mlir_op *function = g_hash_table_lookup(p->module->functions, all->pdata[i]);
    const mlir_attr *visibility = attr_find(function->attrs, "sym_visibility");
    if (all->len > 1 && visibility && span_is(visibility->text, "private")) continue;
    if (chosen) {
      refuse(error, " both @%s and @%s could be meant: choose with --function", chosen,
             (char *)all->pdata[i]);
      return nullptr;
    }
    chosen = all->pdata[i];
  }
  if (!chosen) refuse(error, " there is no public function");
  return chosen;
}

static bool load_stablehlo(program *p, const char *function, GError **error) {
  p->module = mlir_parse(p->text, error);
  if (p->module && !function) function = choose_function(p, error);
  if (!p->module || !function) return false;
  p->function = arena_string(p->g->memory, function + (*function == '@'));
  if (!program_defines(p, p->function)) return refuse(error, " there is no function @%s", p->function);
  return stablehlo_read(p, error);
}

/* An ONNX model starts with the tag of its version field. */
static bool is_onnx(const char *path, const char *bytes) {
  return path_has_extension(path, ".onnx") || *bytes == '\b';
}

/* MLIR may start with "{-#". */
static bool is_json(const char *path, const char *text) {
  text += strspn(text, " \t\n");
  return path_has_extension(path, ".json") || (*text == '{' && text[1] != '-');
}

static bool is_main(const char *function, GError **error) {
  return !function || !strcmp(function + (*function == '@'), "main") ||
         refuse(error, " a model has one function, @main");
}

static bool load_bytes(program *p, const char *bytes, size_t size, const char *function,
                       const model_options *options, GError **error) {
  if (is_onnx(p->path, bytes)) return is_main(function, error) && onnx_read(p, bytes, size, options, error);
  if (g_str_has_prefix(bytes, "ML\xEFR"))
    return refuse(
        error,
        " this is MLIR bytecode. Get text with `stablehlo-translate --deserialize` or `stablehlo-opt`, "
        "or from JAX with `.mlir_module()` or `.as_text()`");
  g_autofree char *text = text_decode(bytes, size, error);
  if (!text) return false;
  if (is_json(p->path, text)) return is_main(function, error) && torchlean_read(p, text, options, error);
  p->text = arena_take(p->g->memory, g_steal_pointer(&text));
  return load_stablehlo(p, function, error);
}

program *program_from_bytes(const char *path, const char *bytes, size_t size, const char *function,
                            const model_options *options, GError **error) {
  graph *g = graph_new();
  g_autoptr(program) p = arena_copy(g->memory, &(program){arena_string(g->memory, path), .g = g}, sizeof *p);
  p->names = g_hash_table_new(g_str_hash, g_str_equal);
  p->locations = g_hash_table_new(nullptr, nullptr);
  p->expectations = g_array_new(FALSE, FALSE, sizeof(expectation));
  p->weights = g_array_new(FALSE, FALSE, sizeof(stored_weight));
  p->sources = g_array_new(FALSE, FALSE, sizeof(node_source));
  if (load_bytes(p, bytes, size, function, options, error)) return g_steal_pointer(&p);
  g_prefix_error(error, "%s:", path);
  return nullptr;
}

program *program_parse(const char *path, const char *text, const char *function, GError **error) {
  return program_from_bytes(path, text, strlen(text), function, &(model_options){}, error);
}

program *program_read(const char *path, const char *function, const model_options *options, GError **error) {
  size_t size = 0;
  g_autofree char *bytes =
      model_options_check(options, error) ? file_read(path, MAX_FILE_BYTES, &size, error) : nullptr;
  return bytes ? program_from_bytes(path, bytes, size, function, options, error) : nullptr;
}

void program_free(program *p) {
  if (!p) return;
  g_array_free(p->sources, TRUE);
  g_array_free(p->weights, TRUE);
  g_array_free(p->expectations, TRUE);
  g_hash_table_destroy(p->locations);
  g_hash_table_destroy(p->names);
  mlir_free(p->module);
  graph_free(p->g);
}

value program_find_value(const program *p, const char *key, GError **error) {
  size_t length = strcspn(key, "#");
  g_autofree char *full = g_strdup_printf("%s%.*s", *key == '%' ? "" : "%", (int)length, key);
  const values *found = g_hash_table_lookup(p->names, full);
  guint64 number = key[length] ? g_ascii_strtoull(key + length + 1, nullptr, 10) : 0;
  if (found && number < (guint64)found->n) return found->at[number];
  return refuse(error, "%s: @%s has no value %s", p->path, p->function, key);
}

char *program_line(const program *p, int line) {
  const char *at = p->text;
  for (; line > 1 && strchr(at, '\n'); line--) at = strchr(at, '\n') + 1;
  return g_strstrip(g_strndup(at, strcspn(at, "\n")));
}

const node_source *program_node_source(const program *p, int line) {
  return line > 0 && (guint)line <= p->sources->len ? &g_array_index(p->sources, node_source, line - 1)
                                                    : nullptr;
}

char *program_line_origin(const program *p, int line) {
  const node_source *source = program_node_source(p, line);
  if (source) return *source->name ? g_strdup(source->name) : nullptr;
  const span *location = g_hash_table_lookup(p->locations, GINT_TO_POINTER(line));
  return location ? mlir_describe_location(p->module, *location) : nullptr;
}
