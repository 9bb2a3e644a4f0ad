#include "harness/formats/program.h"

#include "kernels/graph/compose.h"

/* Whether no option made parameters of a model's weights, and the backward takes just that many more. */
static bool lacks_parameters(const programs *both, const model_options *options) {
  const program *p = both->forward;
  int weights = (int)p->weights->len, cotangents = values_floats(p->g, p->g, p->g->results).n;
  return !options->all_parameters && !options->parameters && weights > 0 && !g_str_equal(p->path, "-") &&
         graph_arguments(both->backward->g).n == graph_arguments(p->g).n + weights + cotangents;
}

bool programs_read(programs *p, const char *forward, const char *backward, const char *function,
                   const model_options *options, GError **error) {
  p->forward = program_read(forward, function, options, error);
  if (!p->forward) return false;
  if (!backward && !(g_str_equal(p->forward->function, "forward") && program_defines(p->forward, "backward")))
    return true;
  p->backward = backward ? program_read(backward, nullptr, &(model_options){options->dimensions}, error)
                         : program_parse(p->forward->path, p->forward->text, "backward", error);
  if (!p->backward || !lacks_parameters(p, options)) return p->backward != nullptr;
  program_free(p->forward);
  p->forward = program_read(forward, nullptr,
                            &(model_options){options->dimensions, nullptr, options->inputs, true}, error);
  return p->forward != nullptr;
}

bool programs_parse(programs *p, const char *forward, const char *backward, GError **error) {
  p->forward = program_parse("forward", forward, nullptr, error);
  if (!p->forward) return false;
  if (!backward && !program_defines(p->forward, "backward")) return true;
  const char *text = backward ? backward : forward;
  p->backward = program_parse("backward", text, "backward", backward ? nullptr : error);
  if (!p->backward && backward) p->backward = program_parse("backward", text, nullptr, error);
  return p->backward != nullptr;
}

void programs_clear(programs *p) {
  g_clear_pointer(&p->forward, program_free);
  g_clear_pointer(&p->backward, program_free);
}
