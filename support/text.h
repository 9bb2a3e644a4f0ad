/* Text as people save it. */
#pragma once

#include <glib.h>

/* Drops a byte-order mark, converts UTF-16 that has one, and makes every line end in a line feed. `bytes` has
 * a NUL after it. Errors start with "LINE: ". Free with g_free. */
char *text_decode(const char *bytes, size_t size, GError **error);
/* The number, from 1, of the line that `at` is on. */
int text_line_of(const char *text, const char *at);
