/* Reading and writing the fuzzer's JSON: emitter lines and saved cases. */
#pragma once

#include <cJSON.h>
#include <glib.h>
#include <stdbool.h>

/* A cJSON tree, for g_autoptr. */
typedef cJSON tree;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree, cJSON_Delete)

/* NULL unless the whole text is one object. */
cJSON *tree_parse(const char *text);
/* On one line. Free with g_free. */
char *tree_print(const cJSON *item);
static inline cJSON *tree_at(const cJSON *object, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}
static inline const char *tree_text(const cJSON *object, const char *key) {
  return cJSON_GetStringValue(tree_at(object, key));
}
/* False unless it is a whole number that a double holds exactly. */
bool tree_integer(const cJSON *item, int64_t *n);
/* Keeps every digit, which cJSON does not. What is not finite becomes a string. */
cJSON *tree_from_real(double x);
double tree_real(const cJSON *item);
/* A seed is a string, since it has 64 bits. */
void tree_add_seed(cJSON *object, guint64 seed);
bool tree_seed(const cJSON *object, guint64 *seed);
