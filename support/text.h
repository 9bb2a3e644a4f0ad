/* Text as people save it, and as it can be shown. */
#pragma once

#include <glib.h>

/* Drops a byte-order mark, converts UTF-16 that has one, and makes every line end in a line feed. `bytes` has
 * a NUL after it. Errors start with "LINE: ". Free with g_free. */
char *text_decode(const char *bytes, size_t size, GError **error);
/* The number, from 1, of the line that `at` is on. */
int text_line_of(const char *text, const char *at);

/* Users' names and lines may hold anything. This is valid UTF-8 in which control characters other than
 * newline and tab, and whatever else XML forbids, are spelled as \x1b. Free with g_free. */
char *printable(const char *text);
/* The same, with newlines spelled too. */
char *printable_line(const char *text);
/* At most this many characters of valid UTF-8, and "..." if there were more. Free with g_free. */
char *clipped(const char *text, long most);
/* Appends a word to a shell command, in a form that is printable and that any POSIX shell reads back. */
void append_word(GString *command, const char *word);
