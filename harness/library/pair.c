#include "harness/library/pair.h"

bool pair_parse(pair *p, const char *forward, const char *backward, GError **error) {
  p->forward = program_parse("forward", forward, NULL, error);
  if (!p->forward) return false;
  if (!backward && !program_defines(p->forward, "backward")) return true;
  const char *text = backward ? backward : forward;
  p->backward = program_parse("backward", text, "backward", backward ? NULL : error);
  if (!p->backward && backward) p->backward = program_parse("backward", text, NULL, error);
  return p->backward != NULL;
}

void pair_clear(pair *p) {
  g_clear_pointer(&p->forward, program_free);
  g_clear_pointer(&p->backward, program_free);
}
