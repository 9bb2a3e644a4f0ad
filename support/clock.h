#pragma once

#include <glib.h>

/* Since some fixed moment. It never goes back. */
static inline double clock_seconds(void) { return (double)g_get_monotonic_time() / G_USEC_PER_SEC; }
