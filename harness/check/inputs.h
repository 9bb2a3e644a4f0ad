/* The options that say how an argument's values are drawn: --input, --range and --labels. */
#pragma once

#include "harness/check/roles.h"
#include "harness/check/subject.h"

/* The inferred roles, with the options applied. Says in `notes` (may be NULL) which arguments hold labels or
 * indices. */
role *roles_for(const assembly *a, case_result *notes, GError **error);
