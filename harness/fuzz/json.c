#include "harness/fuzz/json.h"

#include <math.h>

cJSON *tree_parse(const char *text) {
  g_autoptr(tree) parsed = g_utf8_validate(text, -1, NULL) ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
  return cJSON_IsObject(parsed) ? g_steal_pointer(&parsed) : NULL;
}

char *tree_print(const cJSON *item) {
  char *text = cJSON_PrintUnformatted(item), *valid = g_utf8_make_valid(text, -1);
  cJSON_free(text);
  return valid;
}

bool tree_integer(const cJSON *item, int64_t *n) {
  double x = cJSON_GetNumberValue(item);
  if (!(fabs(x) < 0x1p53) || x != floor(x)) return false;
  *n = (int64_t)x;
  return true;
}

cJSON *tree_from_real(double x) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_ascii_formatd(digits, sizeof digits, "%.15g", x);
  if (g_ascii_strtod(digits, NULL) != x) g_ascii_dtostr(digits, sizeof digits, x);
  return isfinite(x) ? cJSON_CreateRaw(digits) : cJSON_CreateString(digits);
}

double tree_real(const cJSON *item) {
  return cJSON_IsString(item) ? g_ascii_strtod(item->valuestring, NULL) : cJSON_GetNumberValue(item);
}

void tree_add_seed(cJSON *object, guint64 seed) {
  g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, seed);
  cJSON_AddStringToObject(object, "seed", digits);
}

bool tree_seed(const cJSON *object, guint64 *seed) {
  const char *digits = tree_text(object, "seed");
  return digits && g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT64, seed, NULL);
}
