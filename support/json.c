#include "support/json.h"

#include "support/error.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

cJSON *json_parse(const char *text, GError **error) {
  const char *end = text;
  if (!g_utf8_validate(text, -1, &end))
    return refuse(error, "%d: this is not UTF-8 text", text_line_of(text, end)), NULL;
  g_autoptr(cJSON) parsed = cJSON_ParseWithOpts(text, &end, true);
  if (cJSON_IsObject(parsed)) return g_steal_pointer(&parsed);
  if (parsed)
    refuse(error, "1: this is not a JSON object");
  else
    refuse(error, "%d: this is not valid JSON, or is cut short, near '%.*s'", text_line_of(text, end),
           (int)MIN(strcspn(end, "\r\n"), 24), end);
  return NULL;
}

char *json_print(const cJSON *item) {
  char *text = cJSON_PrintUnformatted(item), *valid = g_utf8_make_valid(text, -1);
  cJSON_free(text);
  return valid;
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
  if (g_ascii_strtod(digits, NULL) != x) g_ascii_dtostr(digits, sizeof digits, x);
  return cJSON_CreateRaw(digits);
}

cJSON_bool json_is_real(const cJSON *item) {
  return cJSON_IsNumber(item) ||
         (cJSON_IsString(item) &&
          g_strv_contains((const char *[]){"nan", "inf", "-inf", NULL}, item->valuestring));
}

double json_real(const cJSON *item) {
  return cJSON_IsString(item) ? g_ascii_strtod(item->valuestring, NULL) : cJSON_GetNumberValue(item);
}

void json_add_seed(cJSON *object, guint64 seed) {
  g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, seed);
  cJSON_AddStringToObject(object, "seed", digits);
}

bool json_seed(const cJSON *object, guint64 *seed) {
  const char *digits = json_string(object, "seed");
  return digits && g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT64, seed, NULL);
}
