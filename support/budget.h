/* How much memory the process may use. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* In bytes. 0, the default, means what the machine or its cgroup has free. */
void budget_set(int64_t bytes);
/* What one more plan may take, given what the process holds now. */
int64_t budget_left(void);
/* Refuses, with both figures, unless that much is left. `what` reads as the subject of "needs". */
bool budget_allows(double bytes, const char *what, GError **error);
bool budget_refuse(double bytes, int64_t left, const char *what, GError **error);
