#include "kernels/tensor/parallel.h"

#include <cblas.h>
#include <glib.h>
#include <omp.h>

enum { WORK_PER_PART = 1 << 15, MOST_PARTS = 256 };

static int threads = 1;

void parallel_set_jobs(int jobs) {
  threads = jobs > 0 ? jobs : omp_get_num_procs();
  /* Products are split across our threads, each making single-threaded calls. */
  openblas_set_num_threads(1);
}

void parallel_tasks(int64_t count, double work, parallel_task *run, void *context) {
  if (count < 2 || work < 2 * WORK_PER_PART || threads == 1 || omp_in_parallel()) {
    for (int64_t task = 0; task < count; task++) run(context, task);
    return;
  }
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int64_t task = 0; task < count; task++) run(context, task);
}

typedef struct {
  int64_t count, parts;
  parallel_range *run;
  void *context;
} ranges;

static void run_range(void *context, int64_t part) {
  const ranges *r = context;
  r->run(r->context, part_start(r->count, r->parts, part), part_start(r->count, r->parts, part + 1));
}

void parallel_ranges(int64_t count, int64_t work_each, parallel_range *run, void *context) {
  double work = (double)count * (double)work_each;
  if (work < 2 * WORK_PER_PART) {
    if (count > 0) run(context, 0, count);
    return;
  }
  int64_t parts = MIN(count, (int64_t)MIN(work / WORK_PER_PART, MOST_PARTS));
  parallel_tasks(parts, work, run_range, &(ranges){count, parts, run, context});
}
