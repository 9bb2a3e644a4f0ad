#include "support/text.h"

#include "support/error.h"

#include <string.h>

/* GLib makes its C locale at first use. A thread that waits for that is left with errno set, and so takes a
 * good number for a bad one. */
[[gnu::constructor]] static void prepare_numbers(void) { g_ascii_strtoll("0", nullptr, 10); }

int text_line_of(const char *text, const char *at) {
  int line = 1;
  for (; (text = memchr(text, '\n', (size_t)(at - text))); text++) line++;
  return line;
}

char *text_decode(const char *bytes, size_t size, GError **error) {
  g_autofree char *converted = nullptr;
  if (!strncmp(bytes, "\xFF\xFE", 2) || !strncmp(bytes, "\xFE\xFF", 2)) {
    bytes = converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", nullptr, &size, nullptr);
    if (!converted) return refuse(error, "1: this starts as UTF-16 text, but is not"), nullptr;
  }
  const char *end = bytes + strlen(bytes);
  if (end != bytes + size)
    return refuse(error, "%d: this is not UTF-8 text: it has a NUL", text_line_of(bytes, end)), nullptr;
  char *text = g_strdup(bytes + (strncmp(bytes, "\xEF\xBB\xBF", 3) ? 0 : 3));
  for (char *c = text; (c = strchr(c, '\r')); c++) *c = c[1] == '\n' ? ' ' : '\n';
  return text;
}

/* XML forbids the first two. The others end a line, or reverse the order in which what follows is shown. */
static bool is_treacherous(gunichar c) {
  return c == 0xFFFE || c == 0xFFFF || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

static char *spell_out(const char *text, bool keeps_lines) {
  GString *out = g_string_new(nullptr);
  while (*text) {
    gunichar c = g_utf8_get_char_validated(text, -1);
    bool shown = g_unichar_validate(c) && !is_treacherous(c) &&
                 ((c == '\n' && keeps_lines) || c == '\t' || !g_unichar_iscntrl(c));
    if (shown)
      g_string_append_unichar(out, c);
    else
      g_string_append_printf(out, "\\x%02x", (guchar)*text);
    text = shown ? g_utf8_next_char(text) : text + 1;
  }
  return g_string_free(out, FALSE);
}

char *printable(const char *text) { return spell_out(text, true); }

char *printable_line(const char *text) { return spell_out(text, false); }

char *clipped(const char *text, long most) {
  if (g_utf8_strlen(text, -1) <= most) return g_strdup(text);
  return g_strdup_printf("%.*s...", (int)(g_utf8_offset_to_pointer(text, most) - text), text);
}

void append_word(GString *command, const char *word) {
  static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
  g_autofree char *shown = printable_line(word), *quoted = g_shell_quote(word);
  if (command->len) g_string_append_c(command, ' ');
  if (g_str_equal(shown, word)) {
    g_string_append(command, *word && !word[strspn(word, plain)] ? word : quoted);
    return;
  }
  /* Reports would spell out its bytes, so the shell has to make them. */
  g_string_append(command, "\"$(printf '");
  for (; *word; word++)
    g_string_append_printf(command, g_ascii_isalnum(*word) ? "%c" : "\\%03o", (guchar)*word);
  g_string_append(command, "')\"");
}
