/* Checking programs that were read from files. */
#pragma once

#include "harness/check/subject.h"

/* `backward` is NULL unless it is a pair. With `only_if_cheap`, a costly problem is left unchecked and NULL
 * is returned, so that the caller can come back to it with every core. */
case_result *check_programs(const char *name, const program *forward, const program *backward,
                            const check_options *options, bool only_if_cheap);

void check_same_forward(const program *step, const check_options *options, case_result *result);
