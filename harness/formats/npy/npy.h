/* NumPy's .npy files. */
#pragma once

#include "kernels/tensor/type.h"

#include <glib.h>

/* Reads a tensor of `type`'s shape, in either element order and byte order. Any numeric dtype serves for
 * floats, which keep the file's precision; for integers, each value must fit. Free with g_free. */
cell *npy_read(const char *path, const tensor_type *type, GError **error);
/* The same, from the bytes of a file. */
cell *npy_decode(const char *bytes, size_t size, const tensor_type *type, GError **error);
/* Written in the declared type; bf16, which NumPy lacks, as f32. */
bool npy_write(const char *path, const tensor_type *type, const cell *data, GError **error);
