/* cJSON, without its traps: trailing junk, keys matched in any case, and numbers that lose digits. */
#pragma once

#include <cJSON.h>
#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, cJSON_Delete)

/* The whole text must be one object. Errors start with "LINE: ". */
cJSON *json_parse(const char *text, GError **error);
/* On one line, as valid UTF-8. Free with g_free. */
char *json_print(const cJSON *item);
/* The same for what json_parse gave, where 1.0 stays a float, and every digit of an integer is kept. */
char *json_print_as_read(const cJSON *item);

static inline cJSON *json_at(const cJSON *object, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}
/* null unless the field is a string. */
static inline const char *json_string(const cJSON *object, const char *key) {
  return cJSON_GetStringValue(json_at(object, key));
}
/* Invalid UTF-8 is replaced. */
cJSON *json_from_text(const char *text);

/* False unless it is a whole number that a double holds exactly. */
bool json_integer(const cJSON *item, int64_t *n);

/* Every digit is kept. What is not finite is the string "nan", "inf" or "-inf". */
cJSON *json_from_real(double x);
cJSON_bool json_is_real(const cJSON *item);
double json_real(const cJSON *item);

/* A seed is a string, since it has 64 bits. */
void json_add_seed(cJSON *object, guint64 seed);
bool json_seed(const cJSON *object, guint64 *seed);
