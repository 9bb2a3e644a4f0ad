#pragma once

#include "harness/check/subject.h"

/* Appends a backward for `forward` as StableHLO, and returns the result of checking that very text against
 * it. NULL, with an error, if there can be none. */
case_result *emit_backward(const program *forward, const check_options *options, GString *text,
                           GError **error);
