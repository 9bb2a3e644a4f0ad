#include "support/progress.h"

#include "reports/describe.h"
#include "support/parallel.h"

#include <omp.h>
#include <unistd.h>

static const double QUIET_SECONDS = 2, REDRAW_SECONDS = 0.25;

static struct {
  const char *label; /* NULL when there is nothing to show */
  double total, done, started, drawn;
} job;

void progress_start(const char *label, double work) {
  if (parallel_in_a_task()) return;
  job.label = isatty(STDERR_FILENO) ? label : NULL;
  job.total = work, job.done = job.drawn = 0, job.started = omp_get_wtime();
}

void progress_extend(double work) {
  if (!parallel_in_a_task()) job.total = MAX(job.total, job.done) + work;
}

void progress_advance(double work) {
  if (parallel_in_a_task() || !job.label) return;
  job.done += work;
  double elapsed = omp_get_wtime() - job.started;
  if (elapsed < MAX(QUIET_SECONDS, job.drawn + REDRAW_SECONDS) || job.done <= 0) return;
  job.drawn = elapsed;
  double share = MIN(job.done / job.total, 0.99);
  g_autofree char *file = g_path_get_basename(job.label), *label = printable(file);
  g_printerr("\r\033[K%.48s: %2.0f%%, about %.0f s left", label, 100 * share,
             MAX(elapsed * (1 - share) / share, 1));
}

void progress_finish(void) {
  if (parallel_in_a_task()) return;
  if (job.label && job.drawn > 0) g_printerr("\r\033[K");
  job.label = NULL;
}
