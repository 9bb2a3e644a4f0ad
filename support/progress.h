/* Following a long job. On a terminal, one line of standard error shows how far it is, once it has taken two
 * seconds. Each thread has its own job, and calls from parallel tasks are ignored. */
#pragma once

#include <stdatomic.h>

/* Set by a signal handler. From then on every evaluation and every wait fails. */
extern atomic_bool interrupted;

/* `label` must outlive the job. */
void progress_start(const char *label);
/* At least this much work is still to come; and this much has just been done. */
void progress_expect(double work);
void progress_advance(double work);
/* For a job that knows what share of it is done. Work is then no longer counted. */
void progress_reach(double share);
void progress_finish(void);
