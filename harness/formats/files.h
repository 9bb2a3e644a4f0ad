#pragma once

#include <glib.h>

/* A whole file, or standard input for "-", with a NUL after it. Larger ones are refused unread. Free with
 * g_free. */
char *file_read(const char *path, size_t most_bytes, size_t *size, GError **error);
