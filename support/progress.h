/* One line of progress on standard error, shown on a terminal once a job has taken two seconds.
 * Calls from worker threads are ignored. */
#pragma once

/* Starts a job. `work` is in any unit; `label` must outlive the job. */
void progress_start(const char *label, double work);
/* The job turned out to need more. */
void progress_extend(double work);
void progress_advance(double work);
/* Ends the job and clears its line. */
void progress_finish(void);
