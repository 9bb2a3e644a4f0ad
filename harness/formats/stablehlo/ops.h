/* The readers of single ops, for the table in ops.c. */
#pragma once

#include "harness/formats/stablehlo/read.h"
#include "kernels/ops/build.h"

typedef value op_reader(site *s);
typedef values multi_reader(site *s);

/* tensor_ops.c */
op_reader read_constant, read_constant_like, read_iota, read_reshape, read_broadcast, read_broadcast_in_dim,
    read_transpose, read_slice, read_reverse, read_pad, read_concatenate, read_dynamic_slice,
    read_dynamic_update_slice, read_gather, read_dimension_size, read_dot, read_dot_general, read_convolution,
    read_batch_norm_inference;
multi_reader read_batch_norm_training, read_batch_norm_grad;
/* The dimension numbers of a gather or scatter. */
index_attr read_numbering(site *s);

/* region_ops.c */
op_reader read_scatter, read_select_and_scatter;
multi_reader read_reduce, read_reduce_window, read_sort, read_top_k, read_all_reduce, read_while, read_if,
    read_case;

/* The elementwise op with this name in any dialect, or OP_INVALID. */
opcode elementwise_named(const char *qualified);
/* Whether this elementwise op is one of our own, which no dialect has. */
bool is_internal(opcode op);
/* Whether the op is written as just its name and operands. */
bool is_plain_elementwise(opcode op);
const char *direction_name(direction is);
