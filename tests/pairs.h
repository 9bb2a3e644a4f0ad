/* Pairs of one tensor, written in shorthand. */
#pragma once

#include "tests/helpers.h"

/* A pair on one tensor of type T. Both bodies see %x and end in %y; the backward's sees %dy too. T stands for
 * the type. */
char *pair_text(const char *type, const char *forward, const char *backward);
/* The same, with data %m of type $D beside %x. Only the gradient of %x is returned. */
char *pair_text_with_data(const char *type, const char *data, const char *forward, const char *backward);
/* On several seeds, unless the tensor is large. */
void assert_verdict_with(check_options options, verdict expected, const char *type, const char *forward,
                         const char *backward);

#define assert_verdict(...) assert_verdict_with((check_options){}, __VA_ARGS__)
#define assert_edge_verdict(...) assert_verdict_with((check_options){.edges = true}, __VA_ARGS__)
#define CONSTANT(name, x) "%" name " = constant dense<" x ">;"
