#include "support/text.h"

#include "support/error.h"

#include <string.h>

int text_line_of(const char *text, const char *at) {
  int line = 1;
  for (; (text = memchr(text, '\n', (size_t)(at - text))); text++) line++;
  return line;
}

char *text_decode(const char *bytes, size_t size, GError **error) {
  g_autofree char *converted = NULL;
  if (!strncmp(bytes, "\xFF\xFE", 2) || !strncmp(bytes, "\xFE\xFF", 2)) {
    bytes = converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
    if (!converted) return refuse(error, "1: this starts as UTF-16 text, but is not"), NULL;
  }
  const char *end = bytes + strlen(bytes);
  if (end != bytes + size)
    return refuse(error, "%d: this is not UTF-8 text: it has a NUL", text_line_of(bytes, end)), NULL;
  char *text = g_strdup(bytes + (strncmp(bytes, "\xEF\xBB\xBF", 3) ? 0 : 3));
  for (char *c = text; (c = strchr(c, '\r')); c++) *c = c[1] == '\n' ? ' ' : '\n';
  return text;
}
