#include "support/json.h"

#include "support/error.h"
#include "support/text.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

/* cJSON holds a number as a double, which makes 1.0 of 1, and rounds large integers. Such a number gets its
 * spelling as its `valuestring`. The numbers of the tree and of the text come in the same order. */
static void keep_spellings(cJSON *item, const char **text) {
  for (cJSON *child = item->child; child; child = child->next) keep_spellings(child, text);
  if (!cJSON_IsNumber(item)) return;
  const char *at = *text;
  for (bool quoted = false; quoted || (*at != '-' && !g_ascii_isdigit(*at)); at += 1 + (*at == '\\'))
    quoted ^= *at == '"';
  size_t length = strspn(at, "+-.0123456789eE");
  *text = at + length;
  bool short_integer = length <= DBL_DIG && strspn(at, "-0123456789") == length;
  if (!short_integer && item->valuedouble == floor(item->valuedouble))
    item->valuestring = strndup(at, length);
}

cJSON *json_parse(const char *text, GError **error) {
  const char *end = text;
  if (!g_utf8_validate(text, -1, &end))
    return refuse(error, "%d: this is not UTF-8 text", text_line_of(text, end)), nullptr;
  /* cJSON also keeps the place of an error in a global. */
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  g_autoptr(cJSON) parsed = cJSON_ParseWithOpts(text, &end, true);
  pthread_mutex_unlock(&lock);
  if (parsed) keep_spellings(parsed, &text);
  if (cJSON_IsObject(parsed)) return g_steal_pointer(&parsed);
  if (parsed)
    refuse(error, "1: this is not a JSON object");
  else
    refuse(error, "%d: this is not valid JSON, or is cut short, near '%.*s'", text_line_of(text, end),
           (int)MIN(strcspn(end, "\r\n"), 24), end);
  return nullptr;
}

char *json_print(const cJSON *item) {
  char *text = cJSON_PrintUnformatted(item), *valid = g_utf8_make_valid(text, -1);
  cJSON_free(text);
  return valid;
}

static void spell_numbers(cJSON *item) {
  for (cJSON *child = item->child; child; child = child->next) spell_numbers(child);
  if (!cJSON_IsNumber(item)) return;
  g_autoptr(cJSON) digits = json_from_real(item->valuedouble);
  if (!item->valuestring) item->valuestring = g_steal_pointer(&digits->valuestring);
  item->type = cJSON_Raw;
}

char *json_print_as_read(const cJSON *item) {
  g_autoptr(cJSON) copy = cJSON_Duplicate(item, true);
  spell_numbers(copy);
  return json_print(copy);
}

cJSON *json_from_text(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  return cJSON_CreateString(valid);
}

bool json_integer(const cJSON *item, int64_t *n) {
  double x = cJSON_GetNumberValue(item);
  if (!(fabs(x) < 0x1p53) || x != floor(x)) return false;
  *n = (int64_t)x;
  return true;
}

cJSON *json_from_real(double x) {
  if (!isfinite(x)) return cJSON_CreateString(isnan(x) ? "nan" : x > 0 ? "inf" : "-inf");
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd(digits, sizeof digits, "%.15g", x);
  if (g_ascii_strtod(digits, nullptr) != x) g_ascii_dtostr(digits, sizeof digits, x);
  return cJSON_CreateRaw(digits);
}

cJSON_bool json_is_real(const cJSON *item) {
  return cJSON_IsNumber(item) ||
         (cJSON_IsString(item) &&
          g_strv_contains((const char *[]){"nan", "inf", "-inf", nullptr}, item->valuestring));
}

double json_real(const cJSON *item) {
  return cJSON_IsString(item) ? g_ascii_strtod(item->valuestring, nullptr) : cJSON_GetNumberValue(item);
}

void json_add_seed(cJSON *object, guint64 seed) {
  g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, seed);
  cJSON_AddStringToObject(object, "seed", digits);
}

bool json_seed(const cJSON *object, guint64 *seed) {
  const char *digits = json_string(object, "seed");
  return digits && g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT64, seed, nullptr);
}
