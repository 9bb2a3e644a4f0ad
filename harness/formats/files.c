#include "harness/formats/files.h"

#include "kernels/tensor/error.h"

#include <glib/gstdio.h>
#include <string.h>

char *file_read(const char *path, size_t most_bytes, size_t *size, GError **error) {
  const char *source = strcmp(path, "-") ? path : "/dev/stdin";
  GStatBuf status;
  char *contents = NULL;
  if (g_stat(source, &status) == 0 && (size_t)status.st_size > most_bytes)
    refuse(error, "%s: the file is larger than the limit of %zu bytes", path, most_bytes);
  else
    g_file_get_contents(source, &contents, size, error);
  return contents;
}
