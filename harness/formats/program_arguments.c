/* A program's arguments: their names, and the values that they are given. */
#include "harness/formats/program.h"

#include "harness/formats/npy/npy.h"
#include "kernels/transform/fold_constant.h"
#include "support/error.h"

#include <string.h>

const char *program_argument_name(const program *p, int position) { return p->arguments[position].text; }

char *program_argument_label(const program *p, int position) {
  if (!p->module) return nullptr;
  char *label = mlir_describe_location(p->module, p->arguments[position].location);
  if (label && strchr(label, ':')) g_clear_pointer(&label, g_free); /* a place in a file is no name */
  return label;
}

int program_find_argument(const program *p, const char *key, GError **error) {
  int count = graph_arguments(p->g).n;
  guint64 number = 0;
  if (count > 0 && g_ascii_string_to_unsigned(key, 10, 0, count - 1, &number, nullptr)) return (int)number;
  for (int i = 0; i < count; i++)
    if (!strcmp(program_argument_name(p, i) + 1, key + (*key == '%'))) return i;
  for (int i = 0; i < count; i++) {
    g_autofree char *label = program_argument_label(p, i);
    if (!g_strcmp0(label, key)) return i;
  }
  for (guint i = 0; i < p->weights->len; i++)
    if (!strcmp(g_array_index(p->weights, stored_weight, i).name + 1, key + (*key == '%')))
      return refuse(error, "%s: %s is a stored weight: make it an argument with --parameters", p->path, key) -
             1;
  refuse(error, "%s: @%s has no argument %s", p->path, p->function, key);
  return -1;
}

bool program_mark_arguments(const program *p, const char *key, bool *marks, bool mark, GError **error) {
  int count = graph_arguments(p->g).n, found = 0, exact = program_find_argument(p, key, nullptr);
  g_auto(GStrv) ends = g_strsplit(key, "-", 2);
  guint64 first = 1, last = 0;
  if (*ends && ends[1] && g_ascii_string_to_unsigned(ends[0], 10, 0, G_MAXINT, &first, nullptr) &&
      g_ascii_string_to_unsigned(ends[1], 10, first, G_MAXINT, &last, nullptr) && last >= (guint64)count)
    return refuse(error, "%s: @%s has no argument %s", p->path, p->function, ends[1]);
  for (int i = 0; i < count; i++) {
    g_autofree char *label = exact < 0 ? program_argument_label(p, i) : nullptr;
    bool matches = exact >= 0
                       ? i == exact
                       : ((guint64)i >= first && (guint64)i <= last) ||
                             g_pattern_match_simple(key + (*key == '%'), program_argument_name(p, i) + 1) ||
                             (label && g_pattern_match_simple(key, label));
    if (matches) marks[i] = mark;
    found += matches;
  }
  return found || program_find_argument(p, key, error) >= 0;
}

int program_split_option(const program *p, const char *option, const char *usage, const char **rest,
                         GError **error) {
  const char *equals = strchr(option, '=');
  if (!equals) return refuse(error, "%s, not %s", usage, option) - 1;
  g_autofree char *key = g_strndup(option, (size_t)(equals - option));
  *rest = equals + 1;
  return program_find_argument(p, key, error);
}

int program_read_input(const program *p, const char *option, arena *memory, const cell **data,
                       GError **error) {
  const char *path = nullptr;
  int i = program_split_option(p, option, "--input takes NAME=FILE", &path, error);
  if (i < 0) return -1;
  const node *x = node_at(p->g, graph_arguments(p->g).at[i]);
  *data = arena_take(memory, npy_read(path, &x->type, error));
  return *data ? i : -1;
}

point program_given(const program *p, char *const *inputs, GError **error) {
  const cell **given = arena_array(p->g->memory, const cell *, graph_arguments(p->g).n);
  for (guint i = 0; i < p->weights->len; i++) {
    const stored_weight *w = &g_array_index(p->weights, stored_weight, i);
    if (w->argument >= 0) given[w->argument] = fold_constant(p->g, w->stored, nullptr);
  }
  for (; inputs && *inputs; inputs++) {
    const cell *data = nullptr;
    int i = program_read_input(p, *inputs, p->g->memory, &data, error);
    if (i < 0) return nullptr;
    given[i] = data;
  }
  return given;
}

/* A name that starts with a digit could clash with the printer's numbers. */
const char **program_written_names(const program *p, int cotangents) {
  int count = graph_arguments(p->g).n;
  arena *memory = p->g->memory;
  const char **names = arena_array(memory, const char *, count + cotangents);
  g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
  for (int i = 0; i < count + cotangents; i++) {
    const char *own = i < count ? program_argument_name(p, i) + 1 : arena_printf(memory, "dy%d", i - count);
    char *stem = arena_printf(memory, "%s%s", !*own || g_ascii_isdigit(*own) ? "_" : "", own);
    char *name = g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$", '_');
    for (int n = i; g_hash_table_contains(taken, name); n++) name = arena_printf(memory, "%s_%d", stem, n);
    g_hash_table_add(taken, name);
    names[i] = name;
  }
  return names;
}
