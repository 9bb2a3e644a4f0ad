/* The derivative rules, for their table. */
#pragma once

#include "kernels/ops/build.h"
#include "oracles/reverse/reverse.h"

/* rules_elementwise.c */
derivative_rule derive_unary, derive_binary, derive_select;
/* rules_movement.c */
derivative_rule derive_view, derive_pad, derive_concatenate, derive_gather, derive_scatter;
/* rules_contraction.c */
derivative_rule derive_dot, derive_convolution, derive_reduce, derive_reduce_window,
    derive_select_and_scatter;
