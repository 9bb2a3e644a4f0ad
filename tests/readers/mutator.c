/* Changing bytes at random seldom leaves text that still parses. This changes whole numbers and words too. */
#include "support/mix.h"

#include <glib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed);

static const char *const NUMBERS[] = {"0",
                                      "1",
                                      "2",
                                      "3",
                                      "5",
                                      "-1",
                                      "-2",
                                      "10",
                                      "11",
                                      "64",
                                      "65537",
                                      "2147483647",
                                      "4294967296",
                                      "68719476736",
                                      "9223372036854775807",
                                      "-9223372036854775808",
                                      "1e308",
                                      "0.5"};

static bool is_digit(char c) { return g_ascii_isdigit(c); }
static bool is_letter(char c) { return g_ascii_isalnum(c) || c == '_'; }

/* The run of such characters at or after a random place. Free with g_free. */
static char *pick(const GString *text, bool (*belongs)(char), uint64_t seed, size_t *start) {
  for (*start = seed % text->len; *start < text->len && !belongs(text->str[*start]);) ++*start;
  while (*start > 0 && belongs(text->str[*start - 1])) --*start;
  size_t end = *start;
  while (belongs(text->str[end])) end++;
  return g_strndup(text->str + *start, end - *start);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned int seed) {
  uint64_t kind = mix(seed, 0) % 8;
  if (kind < 2 || size == 0 || memchr(data, 0, size) || *data == '\b')
    return LLVMFuzzerMutate(data, size, most);
  g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
  size_t start = 0, elsewhere = 0;
  g_autofree char *old = pick(text, kind < 6 ? is_digit : is_letter, mix(seed, 1), &start);
  g_autofree char *new = kind < 6 ? g_strdup(NUMBERS[mix(seed, 2) % G_N_ELEMENTS(NUMBERS)])
                                  : pick(text, is_letter, mix(seed, 2), &elsewhere);
  /* An extent is spelt in every type that has it. */
  g_autofree char *old_extent = g_strconcat(old, "x", nullptr), *new_extent = g_strconcat(new, "x", nullptr);
  if (kind < 4 && text->str[start + strlen(old)] == 'x')
    g_string_replace(text, old_extent, new_extent, 0);
  else
    g_string_insert(g_string_erase(text, (gssize)start, (gssize)strlen(old)), (gssize)start, new);
  memcpy(data, text->str, MIN(text->len, most));
  return MIN(text->len, most);
}
