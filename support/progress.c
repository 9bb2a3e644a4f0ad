#include "support/progress.h"

#include "support/clock.h"
#include "support/parallel.h"
#include "support/text.h"

#include <unistd.h>

constexpr double QUIET_SECONDS = 2;
constexpr double REDRAW_SECONDS = 0.25;

atomic_bool interrupted;

static thread_local struct job {
  const char *label; /* null when there is nothing to show */
  double started, drawn, total, done;
  bool knows_its_share;
} job;

void progress_start(const char *label) {
  if (!parallel_in_a_task()) job = (struct job){isatty(STDERR_FILENO) ? label : nullptr, clock_seconds()};
}

static void draw(double share) {
  double elapsed = clock_seconds() - job.started;
  if (!job.label || elapsed < MAX(QUIET_SECONDS, job.drawn + REDRAW_SECONDS) || !(share > 0)) return;
  job.drawn = elapsed;
  g_autofree char *file = g_path_get_basename(job.label), *label = printable_line(file);
  g_printerr("\r\033[K%.48s: %2.0f%%, about %.0f s left", label, MIN(100 * share, 99),
             MAX(elapsed * (1 - share) / share, 1));
}

void progress_expect(double work) { job.total = MAX(job.total, job.done + work); }

void progress_advance(double work) {
  job.done += work;
  if (!parallel_in_a_task() && !job.knows_its_share) draw(job.done / job.total);
}

void progress_reach(double share) {
  job.knows_its_share = true;
  draw(share);
}

void progress_finish(void) {
  if (parallel_in_a_task()) return;
  if (job.drawn > 0) g_printerr("\r\033[K");
  job = (struct job){};
}
