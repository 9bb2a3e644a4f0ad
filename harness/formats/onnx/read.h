#pragma once

#include "harness/formats/program.h"

enum { NEWEST_OPSET = 26 };

/* Fills in a new program from the bytes of an ONNX model. */
bool onnx_read(program *p, const void *bytes, size_t size, const model_options *options, GError **error);
