/* The options that say how an argument's values are drawn: --input, --range and --labels. */
#pragma once

#include "harness/check/roles.h"
#include "harness/check/subject.h"

/* Reads NAME=FILE into `memory`. Returns the argument's position, or -1. */
int read_input_option(const program *p, const char *option, arena *memory, const cell **data, GError **error);

/* The inferred roles, with the options applied. Says in `notes` (may be NULL) which arguments hold labels or
 * indices. */
role *roles_for(const assembly *a, case_result *notes, GError **error);
