/* The options of every command that reads ONNX and TorchLean models. */
#pragma once

#include "harness/formats/program.h"

// clang-format off
#define MODEL_OPTION_ENTRIES(model) \
  {"dim", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(model).dimensions, "Bind a model's symbolic dimension", "NAME=N"}, \
  {"parameters", 0, 0, G_OPTION_ARG_NONE, &(model).all_parameters, \
   "Make a model's float weights arguments, after its inputs", NULL}, \
  {"parameter", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(model).parameters, \
   "Likewise, but only the weights whose names match", "GLOB"}
// clang-format on

static inline void model_options_clear(model_options *o) {
  g_strfreev(o->dimensions), g_strfreev(o->parameters), g_strfreev(o->inputs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_options, model_options_clear)
