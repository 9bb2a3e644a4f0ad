#include "harness/formats/model_reader.h"

#include "kernels/graph/compose.h"
#include "support/error.h"

#include <string.h>

model_reader model_start(program *p, const model_options *options) {
  size_t patterns = options->parameters ? g_strv_length(options->parameters) : 0;
  p->function = "main";
  return (model_reader){p, options, g_string_new(nullptr), g_array_new(FALSE, FALSE, sizeof(mlir_name)),
                        arena_array(p->g->memory, bool, patterns)};
}

bool model_finish(model_reader *r, GError **error) {
  for (int i = 0; r->options->parameters && r->options->parameters[i]; i++)
    if (!r->matched[i])
      return refuse(error, " no float weight matches --parameter %s", r->options->parameters[i]);
  r->p->text = arena_string(r->p->g->memory, r->listing->str);
  r->p->arguments = arena_copy(r->p->g->memory, r->arguments->data, sizeof(mlir_name) * r->arguments->len);
  return true;
}

void model_reader_clear(model_reader *r) {
  g_string_free(r->listing, TRUE);
  g_array_free(r->arguments, TRUE);
}

void model_begin_node(model_reader *r, const char *line, const char *name, const char *op) {
  graph *g = r->p->g;
  g_autofree char *one_line = g_strdelimit(g_strdup(line), "\r\n", ' ');
  g_string_append_printf(r->listing, "%s\n", one_line);
  node_source source = {arena_string(g->memory, name), arena_string(g->memory, op)};
  g_array_append_val(r->p->sources, source);
  g->cursor.line = (int)r->p->sources->len;
}

static char *key_for(model_reader *r, const char *name) {
  return arena_printf(r->p->g->memory, "%%%s", name);
}

value model_input(model_reader *r, const char *name, tensor_type type) {
  mlir_name argument = {.text = key_for(r, name)};
  g_array_append_val(r->arguments, argument);
  r->p->arguments = (const mlir_name *)(const void *)r->arguments->data;
  return graph_argument(r->p->g, type);
}

value model_weight(model_reader *r, const char *name, value stored) {
  graph *g = r->p->g;
  if (g->error || !is_float(g, stored)) return stored;
  bool chosen = r->options->all_parameters;
  for (int i = 0; r->options->parameters && r->options->parameters[i]; i++)
    if (g_pattern_match_simple(r->options->parameters[i], name)) chosen = r->matched[i] = true;
  stored_weight weight = {key_for(r, name), stored, chosen ? graph_arguments(g).n : -1};
  g_array_append_val(r->p->weights, weight);
  return chosen ? model_input(r, name, *type_of(g, stored)) : stored;
}

point model_given(model_reader *r) {
  g_autoptr(GError) error = nullptr;
  if (!r->given) r->given = program_given(r->p, r->options->inputs, &error);
  if (error) graph_fail(r->p->g, "%s", error->message);
  return r->given;
}

void model_define(model_reader *r, const char *name, value v) {
  values one = values_append(r->p->g, VALUES(v), NO_VALUES);
  if (!g_hash_table_insert(r->p->names, key_for(r, name), arena_copy(r->p->g->memory, &one, sizeof one)))
    graph_fail(r->p->g, "\"%s\" is defined twice", name);
}

value model_use(model_reader *r, const char *name) {
  const values *found = g_hash_table_lookup(r->p->names, key_for(r, name));
  return found ? found->at[0] : graph_fail(r->p->g, "\"%s\" is not defined before it is used", name);
}

/* The N of NAME=N, or -1. Exporters write whole expressions as names, so the last '=' divides. */
static int64_t extent_in(const char *binding) {
  const char *equals = strrchr(binding, '=');
  guint64 extent = 0;
  bool valid = equals && equals > binding &&
               g_ascii_string_to_unsigned(equals + 1, 10, 0, MAX_ELEMENTS, &extent, nullptr);
  return valid ? (int64_t)extent : -1;
}

bool model_options_check(const model_options *options, GError **error) {
  for (char **binding = options->dimensions; binding && *binding; binding++)
    if (extent_in(*binding) < 0)
      return refuse(error, "--dim takes NAME=N, with N from 0 to 2^36, not %s", *binding);
  return true;
}

int64_t model_dimension(const model_options *options, const char *name) {
  int64_t extent = -1;
  for (char **binding = options->dimensions; binding && *binding; binding++)
    if (g_str_has_prefix(*binding, name) && *binding + strlen(name) == strrchr(*binding, '='))
      extent = extent_in(*binding);
  return extent;
}
