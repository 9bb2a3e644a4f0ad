/* Source locations are kept as text, and only read for the few lines that a report shows. */
#include "harness/formats/mlir/scan.h"

typedef struct {
  const mlir_module *module;
  char *label, *place;
  int visits;
} search;

/* The innermost frame comes first in a call site, so the first name and the first file are shown. */
static void visit(search *found, span location) {
  g_autofree char *text = g_strndup(location.at, location.length);
  scanner s = {.at = text};
  for (char c = 0; !found->place && found->visits++ < 1000 && (c = scan_peek(&s));) {
    span word = c == '"' ? scan_string(&s) : scan_word(&s);
    g_autofree char *key = g_strndup(word.at, word.length);
    const span *alias = c == '#' ? g_hash_table_lookup(found->module->aliases, key) : nullptr;
    if (alias)
      visit(found, *alias);
    else if (c == '"' && scan_accept(&s, ":"))
      found->place = g_strdup_printf("%s:%d", key, (int)g_ascii_strtoll(s.at, nullptr, 10));
    else if (c == '"' && !found->label && word.length)
      found->label = g_steal_pointer(&key);
    else if (c != '"' && word.length == 0)
      s.at++;
  }
  g_clear_error(&s.error);
}

char *mlir_describe_location(const mlir_module *m, span location) {
  search found = {.module = m};
  if (location.at) visit(&found, location);
  if (!found.label || !found.place) return found.label ? found.label : found.place;
  g_autofree char *label = found.label, *place = found.place;
  return g_strconcat(label, " at ", place, nullptr);
}
