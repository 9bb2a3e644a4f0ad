#include "harness/formats/model.h"

bool programs_read(programs *p, const char *forward, const char *backward, const char *function,
                   const model_options *options, GError **error) {
  p->forward = program_read(forward, function, options, error);
  if (!p->forward) return false;
  if (!backward && !(g_str_equal(p->forward->function, "forward") && program_defines(p->forward, "backward")))
    return true;
  p->backward = backward ? program_read(backward, NULL, &(model_options){options->dimensions}, error)
                         : program_parse(p->forward->path, p->forward->text, "backward", error);
  return p->backward && model_fit_backward(&p->forward, p->backward, options, error);
}

bool programs_parse(programs *p, const char *forward, const char *backward, GError **error) {
  p->forward = program_parse("forward", forward, NULL, error);
  if (!p->forward) return false;
  if (!backward && !program_defines(p->forward, "backward")) return true;
  const char *text = backward ? backward : forward;
  p->backward = program_parse("backward", text, "backward", backward ? NULL : error);
  if (!p->backward && backward) p->backward = program_parse("backward", text, NULL, error);
  return p->backward != NULL;
}

void programs_clear(programs *p) {
  g_clear_pointer(&p->forward, program_free);
  g_clear_pointer(&p->backward, program_free);
}
