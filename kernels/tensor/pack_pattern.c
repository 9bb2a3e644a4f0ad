/* pattern = { name } "*" { name } */
#include "kernels/tensor/pack_plan.h"
#include "support/error.h"

#include <string.h>

static bool is_word_character(gunichar c) { return c == '_' || g_unichar_isalnum(c) || g_unichar_ismark(c); }

/* The tokens of einops' other patterns are lexed too, so that they are refused as what they are. */
static size_t token_length(const char *at) {
  const char *end = at;
  while (is_word_character(g_utf8_get_char(end))) end = g_utf8_next_char(end);
  if (end > at) return (size_t)(end - at);
  return g_str_has_prefix(at, "...") ? 3 : g_str_has_prefix(at, "->") ? 2 : *at && strchr("*(),", *at);
}

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

static bool refuse_at(GError **error, const char *text, const char *at, size_t length, const char *why) {
  return refuse(error, "the pattern \"%s\", at character %ld: '%.*s' %s", text,
                g_utf8_pointer_to_offset(text, at) + 1, (int)length, at, why);
}

/* Why a token other than the star cannot stand in a pattern, or null. */
static const char *objection(const char *at, size_t length, GHashTable *seen) {
  gunichar first = g_utf8_get_char(at);
  if (!is_word_character(first)) return "has no meaning here: there can only be names and one '*'";
  if (!g_unichar_isalpha(first) || at[length - 1] == '_')
    return "is not a name, which starts with a letter and does not end in '_'";
  return g_hash_table_add(seen, g_strndup(at, length)) ? nullptr : "is named twice";
}

bool pack_pattern_parse(const char *text, pack_pattern *pattern, GError **error) {
  if (!g_utf8_validate(text, -1, nullptr)) return refuse(error, "the pattern is not UTF-8");
  for (const char *at = text; *(at = skip_space(at)); at += token_length(at))
    if (!token_length(at))
      return refuse_at(error, text, at, (size_t)(g_utf8_next_char(at) - at), "is a stray character");

  g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  bool starred = false;
  *pattern = (pack_pattern){};
  for (const char *at = text; *(at = skip_space(at)); at += token_length(at)) {
    const char *why = *at != '*' ? objection(at, token_length(at), seen)
                      : starred  ? "is a second star"
                                 : nullptr;
    if (why) return refuse_at(error, text, at, token_length(at), why);
    if (*at == '*')
      starred = true;
    else
      ++*(starred ? &pattern->after : &pattern->before);
  }
  return starred || refuse(error, "the pattern \"%s\" has no '*'", text);
}
