/* ONNX's element types and stored tensors. */
#pragma once

#include "harness/formats/onnx/onnx.pb-c.h"
#include "kernels/graph/graph.h"

/* Fails the graph on a type that has no dtype. */
dtype onnx_element(graph *g, int64_t code);
/* The tensor as a constant. External data must lie under `folder`; NULL allows none. */
value onnx_constant(graph *g, const Onnx__Tensor *t, const char *folder);
