/* The one GError domain. Errors differ by message alone: every one of them ends a case with exit code 2. */
#pragma once

#include <glib.h>

/* Sets `error` and returns false, so that a check can end in `return refuse(...)`. */
bool refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
