/* Checking programs that were read from files. */
#pragma once

#include "harness/check/subject.h"

/* `backward` is NULL unless it is a pair. With `only_if_cheap`, a costly problem is left unchecked and NULL
 * is returned, so that the caller can come back to it with every core. */
case_result *check_programs(const char *name, const program *forward, const program *backward,
                            const check_options *options, bool only_if_cheap);

/* The part of that which follows assembly. `multiple`, if set, is given the one that a step's gradients have.
 */
void examine_assembly(const assembly *a, case_result *result, double *multiple);

/* Plants single faults in a backward that passes. Fails if one of them changes a gradient and is not caught.
 */
case_result *mutate_programs(const char *name, const program *forward, const program *backward,
                             const check_options *options);

void check_same_forward(const program *step, const check_options *options, case_result *result);
