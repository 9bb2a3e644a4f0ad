#include "harness/cli/commands.h"

#include "support/files.h"

#include <string.h>

typedef struct {
  arena *memory;
  GArray *targets;
  GHashTable *seen;
  int found; /* in the folder being searched */
} search;

static void add(search *s, target t) {
  g_autofree char *forward = g_canonicalize_filename(t.forward, nullptr),
                  *backward = t.backward ? g_canonicalize_filename(t.backward, nullptr) : nullptr;
  if (g_hash_table_add(s->seen, g_strjoin("\n", forward, backward, nullptr)))
    g_array_append_val(s->targets, t);
}

/* Where ".fwd" or ".bwd", in either case, stands before the extension; or -1. */
static ptrdiff_t half_marker(const char *path) {
  const char *extension = strrchr(path, '.');
  if (!extension || extension - path < 4 || strchr(extension, '/')) return -1;
  bool marked =
      !g_ascii_strncasecmp(extension - 4, ".fwd", 4) || !g_ascii_strncasecmp(extension - 4, ".bwd", 4);
  return marked ? extension - 4 - path : -1;
}

static const char *const extensions[] = {".mlir", ".onnx", ".json"};

/* The half with the same extension; failing that, the one that exists in another format. */
static char *other_half(search *s, const char *path, ptrdiff_t marker, char letter, const char **flaw) {
  char *same = arena_string(s->memory, path), *found = nullptr;
  same[marker + 1] = g_ascii_isupper(path[marker + 1]) ? g_ascii_toupper(letter) : letter;
  for (size_t i = 0; i < G_N_ELEMENTS(extensions) && !g_file_test(same, G_FILE_TEST_EXISTS); i++) {
    char *other = arena_printf(s->memory, "%.*s%s", (int)marker + 4, same, extensions[i]);
    if (!g_file_test(other, G_FILE_TEST_EXISTS)) continue;
    if (found && !*flaw)
      *flaw = arena_printf(s->memory, "both %s and %s could be meant: choose with --backward", found, other);
    if (!found) found = other;
  }
  return found ? found : same;
}

static void add_file(search *s, const char *path) {
  ptrdiff_t marker = half_marker(path);
  target t = {marker < 0 ? path : arena_text(s->memory, path, (size_t)marker)};
  bool is_forward = marker < 0 || g_ascii_tolower(path[marker + 1]) == 'f';
  t.forward = is_forward ? path : other_half(s, path, marker, 'f', &t.flaw);
  if (marker >= 0) t.backward = is_forward ? other_half(s, path, marker, 'b', &t.flaw) : path;
  add(s, t);
}

/* Reports are JSON too, so a JSON file only counts if it is named as half of a pair. */
static bool is_graph_file(const char *path) {
  return path_has_extension(path, ".mlir") || path_has_extension(path, ".onnx") ||
         (path_has_extension(path, ".json") && half_marker(path) >= 0);
}

static void add_found(void *context, const char *path, const GError *unreadable) {
  search *s = context;
  if (!unreadable && !is_graph_file(path)) return;
  s->found++;
  path = arena_string(s->memory, path);
  if (unreadable)
    add(s, (target){path, path, .flaw = arena_string(s->memory, unreadable->message)});
  else
    add_file(s, path);
}

static void add_folder(search *s, const char *path) {
  s->found = 0;
  folder_walk(path, add_found, s);
  if (s->found == 0) add(s, (target){path, path, .flaw = "the folder holds no .mlir file and no model"});
}

GArray *find_targets(char **paths, const char *backward, arena *memory) {
  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  search s = {memory, g_array_new(FALSE, FALSE, sizeof(target)), seen};
  for (; *paths; paths++) {
    if (backward)
      add(&s, (target){*paths, *paths, backward});
    else if (!g_file_test(*paths, G_FILE_TEST_IS_DIR))
      add_file(&s, *paths);
    else
      add_folder(&s, *paths);
  }
  return s.targets;
}
