#include "support/files.h"

#include "support/budget.h"
#include "support/error.h"
#include "support/text.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void close_file(FILE *file) { (void)fclose(file); }
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, close_file)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *inputs; /* by device and inode */

void files_protect_inputs(void) { inputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr); }

static bool is_input(const GStatBuf *status, bool from_now_on) {
  g_autofree char *key = g_strdup_printf("%ju %ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
  pthread_mutex_lock(&lock);
  if (inputs && from_now_on) g_hash_table_add(inputs, g_strdup(key));
  bool found = inputs && g_hash_table_contains(inputs, key);
  pthread_mutex_unlock(&lock);
  return found;
}

void file_protect(const char *path) {
  GStatBuf status;
  if (g_stat(path, &status) == 0) is_input(&status, true);
}

/* g_file_get_contents has no limit, and a pipe or a device may never end. */
char *file_read(const char *path, size_t most_bytes, size_t *size, GError **error) {
  enum { CHUNK = 1 << 12, COPIES = 3 /* that reading makes */ };
  g_autoptr(FILE) opened = strcmp(path, "-") ? fopen(path, "rbe") : nullptr;
  FILE *file = strcmp(path, "-") ? opened : stdin;
  GStatBuf status = {};
  g_autofree char *bytes = nullptr;
  *size = 0;
  size_t known = file && fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
  if (S_ISREG(status.st_mode)) is_input(&status, true);
  for (size_t room = known + CHUNK; file && !ferror(file); room = MIN(2 * room, most_bytes + 1)) {
    if (MAX(*size, known) > most_bytes)
      return refuse(error, "%s: the file is larger than the limit of %zu bytes", path, most_bytes), nullptr;
    if (!budget_allows((double)room * COPIES, "reading it", error))
      return g_prefix_error(error, "%s: ", path), nullptr;
    bytes = g_realloc(bytes, room + 1);
    *size += fread(bytes + *size, 1, room - *size, file);
    bytes[*size] = '\0';
    if (feof(file) && *size <= most_bytes) return g_steal_pointer(&bytes);
  }
  return refuse(error, "%s cannot be read: %s", path, g_strerror(errno)), nullptr;
}

char *file_read_text(const char *path, size_t most_bytes, GError **error) {
  size_t size = 0;
  g_autofree char *bytes = file_read(path, most_bytes, &size, error);
  char *text = bytes ? text_decode(bytes, size, error) : nullptr;
  if (bytes && !text) g_prefix_error(error, "%s:", path);
  return text;
}

/* Unlike realpath, this follows a link to a file that is not there yet. It makes the folders on the way,
 * since only then does "new/../file" name a file. */
static char *behind_links(const char *path, int links_left) {
  g_autofree char *folder = g_path_get_dirname(path);
  g_mkdir_with_parents(folder, 0777);
  g_autofree char *next = links_left ? g_file_read_link(path, nullptr) : nullptr;
  g_autofree char *beside = next ? g_build_filename(folder, next, nullptr) : nullptr;
  return next ? behind_links(g_path_is_absolute(next) ? next : beside, links_left - 1) : g_strdup(path);
}

bool file_write(const char *path, const char *bytes, size_t size, GError **error) {
  enum { MOST_LINKS = 40 };
  g_autofree char *target = behind_links(path, MOST_LINKS);
  GStatBuf status = {.st_mode = S_IFREG | 0666};
  if (g_stat(path, &status) != 0 && errno != ENOENT)
    return refuse(error, "%s cannot be written: %s", path, g_strerror(errno));
  if (is_input(&status, false))
    return refuse(error, "%s is an input of this command, so it is not overwritten", path);
  /* Replacing a device or a pipe would destroy it. /dev/stdout may lead to someone's log. */
  if (!S_ISREG(status.st_mode) ||
      (g_str_has_prefix(path, "/dev/") && g_file_test(path, G_FILE_TEST_IS_SYMLINK))) {
    g_autoptr(FILE) file = fopen(path, "ae");
    return (file && fwrite(bytes, 1, size, file) == size && fflush(file) == 0) ||
           refuse(error, "%s cannot be written: %s", path, g_strerror(errno));
  }
  /* A link stays a link, and a private file private. */
  if (g_file_set_contents_full(target, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                               (int)status.st_mode & 0777, error))
    return true;
  return g_prefix_error(error, "%s cannot be written: ", path), false;
}

bool path_has_extension(const char *path, const char *extension) {
  const char *own = strrchr(path, '.');
  return own && !g_ascii_strcasecmp(own, extension);
}

static int by_name(const void *left, const void *right) {
  return strcmp(*(char *const *)left, *(char *const *)right);
}

/* A folder is entered once, however many links lead to it. */
static void walk(const char *path, GHashTable *entered, file_visitor *visit, void *context) {
  char *real = realpath(path, nullptr);
  if (real && !g_hash_table_add(entered, real)) return;
  g_autoptr(GError) error = nullptr;
  g_autoptr(GDir) folder = g_dir_open(path, 0, &error);
  if (!folder) visit(context, path, error);
  g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
  for (const char *name = nullptr; folder && (name = g_dir_read_name(folder));)
    if (*name != '.') g_ptr_array_add(entries, g_build_filename(path, name, nullptr));
  g_ptr_array_sort(entries, by_name);
  for (guint i = 0; i < entries->len; i++) {
    if (g_file_test(entries->pdata[i], G_FILE_TEST_IS_DIR))
      walk(entries->pdata[i], entered, visit, context);
    else
      visit(context, entries->pdata[i], nullptr);
  }
}

void folder_walk(const char *path, file_visitor *visit, void *context) {
  g_autoptr(GHashTable) entered = g_hash_table_new_full(g_str_hash, g_str_equal, free, nullptr);
  walk(path, entered, visit, context);
}
