#include "harness/cli/targets.h"

#include "harness/formats/program.h"

#include <string.h>

typedef struct {
  GArray *targets;
  GHashTable *seen;
} search;

static void target_clear(void *item) {
  target *t = item;
  g_free(t->name), g_free(t->forward), g_free(t->backward), g_free(t->problem);
}

/* Takes the target's strings. */
static void add(search *s, target t) {
  g_autofree char *forward = g_canonicalize_filename(t.forward, NULL),
                  *backward = t.backward ? g_canonicalize_filename(t.backward, NULL) : NULL;
  if (g_hash_table_add(s->seen, g_strjoin("\n", forward, backward, NULL)))
    g_array_append_val(s->targets, t);
  else
    target_clear(&t);
}

/* Where ".fwd" or ".bwd", in either case, stands before the extension; or -1. */
static ptrdiff_t half_marker(const char *path) {
  const char *extension = strrchr(path, '.');
  if (!extension || extension - path < 4 || strchr(extension, '/')) return -1;
  bool marked =
      !g_ascii_strncasecmp(extension - 4, ".fwd", 4) || !g_ascii_strncasecmp(extension - 4, ".bwd", 4);
  return marked ? extension - 4 - path : -1;
}

static char *half_named(const char *path, ptrdiff_t marker, char letter) {
  char *half = g_strdup(path);
  half[marker + 1] = g_ascii_isupper(path[marker + 1]) ? g_ascii_toupper(letter) : letter;
  return half;
}

static const char *const extensions[] = {".mlir", ".onnx", ".json"};

/* The half with the same extension; failing that, the one that exists in another format. */
static char *other_half(const char *path, ptrdiff_t marker, char letter, char **problem) {
  g_autofree char *same = half_named(path, marker, letter);
  char *found = NULL;
  for (size_t i = 0; i < G_N_ELEMENTS(extensions) && !g_file_test(same, G_FILE_TEST_EXISTS); i++) {
    g_autofree char *other = g_strdup_printf("%.*s%s", (int)marker + 4, same, extensions[i]);
    if (!g_file_test(other, G_FILE_TEST_EXISTS)) continue;
    if (found && !*problem)
      *problem = g_strdup_printf("both %s and %s could be meant: choose with --backward", found, other);
    if (!found) found = g_steal_pointer(&other);
  }
  return found ? found : g_steal_pointer(&same);
}

static void add_file(search *s, const char *path) {
  ptrdiff_t marker = half_marker(path);
  target t = {marker < 0 ? g_strdup(path) : g_strndup(path, (size_t)marker)};
  bool is_forward = marker < 0 || g_ascii_tolower(path[marker + 1]) == 'f';
  t.forward = is_forward ? g_strdup(path) : other_half(path, marker, 'f', &t.problem);
  if (marker >= 0) t.backward = is_forward ? other_half(path, marker, 'b', &t.problem) : g_strdup(path);
  add(s, t);
}

/* Reports are JSON too, so a JSON file only counts if it is named as half of a pair. */
static bool is_graph_file(const char *path) {
  return path_has_extension(path, ".mlir") || path_has_extension(path, ".onnx") ||
         (path_has_extension(path, ".json") && half_marker(path) >= 0);
}

static int by_name(const void *left, const void *right) {
  return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Returns how many files it found. Links to folders are not followed, so that there can be no cycle. */
static int add_folder(search *s, const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GDir) folder = g_dir_open(path, 0, &error);
  if (!folder) {
    add(s, (target){g_strdup(path), g_strdup(path), NULL, g_strdup(error->message)});
    return 1;
  }
  g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
  for (const char *entry = NULL; (entry = g_dir_read_name(folder));)
    if (*entry != '.') g_ptr_array_add(entries, g_build_filename(path, entry, NULL));
  g_ptr_array_sort(entries, by_name);
  int found = 0;
  for (guint i = 0; i < entries->len; i++) {
    const char *entry = entries->pdata[i];
    if (g_file_test(entry, G_FILE_TEST_IS_DIR))
      found += g_file_test(entry, G_FILE_TEST_IS_SYMLINK) ? 0 : add_folder(s, entry);
    else if (is_graph_file(entry))
      add_file(s, entry), found++;
  }
  return found;
}

GArray *find_targets(char **paths, const char *backward) {
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  search s = {g_array_new(FALSE, FALSE, sizeof(target)), seen};
  g_array_set_clear_func(s.targets, target_clear);
  for (; *paths; paths++) {
    if (backward)
      add(&s, (target){g_strdup(*paths), g_strdup(*paths), g_strdup(backward), NULL});
    else if (!g_file_test(*paths, G_FILE_TEST_IS_DIR))
      add_file(&s, *paths);
    else if (add_folder(&s, *paths) == 0)
      add(&s, (target){g_strdup(*paths), g_strdup(*paths), NULL,
                       g_strdup("the folder holds no .mlir file and no model")});
  }
  return s.targets;
}
