/* How much memory the process may use. */
#pragma once

#include <stdint.h>

/* In bytes. 0, the default, means what the machine or its cgroup has free. */
void budget_set(int64_t bytes);
/* What one more plan may take, given what the process holds now. */
int64_t budget_left(void);
