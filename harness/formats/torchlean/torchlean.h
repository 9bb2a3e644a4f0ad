/* TorchLean's graph JSON. */
#pragma once

#include "harness/formats/program.h"

/* Fills in a new program from torchlean.ir.v2 or v1. A node's line is its id. */
bool torchlean_read(program *p, const char *text, const model_options *options, GError **error);
/* As torchlean.ir.v2; null, with an error, for what that cannot hold. Free with g_free. */
char *torchlean_write(const program *p, bool debug_names, GError **error);
/* The name of a float type, such as "float32". */
const char *torchlean_dtype(dtype t);
