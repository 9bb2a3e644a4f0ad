/* The caller works through the tasks itself, and helpers join in if they get to run. An OpenMP region would
 * wait for every thread to arrive, which on a machine that is shared with other jobs costs a time slice for
 * each small op. */
#include "support/parallel.h"

#include "support/clock.h"

#include <cblas.h>
#include <glib.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>

enum { WORK_PER_PART = 1 << 15, MOST_PARTS = 256 };
constexpr double SPIN_SECONDS = 1e-4;

typedef struct {
  parallel_task *run;
  void *context;
  int64_t count;
  atomic_int_least64_t next;
  atomic_int helpers;
} batch;

static struct {
  pthread_mutex_t lock; /* not GLib's, which ThreadSanitizer cannot see */
  pthread_cond_t posted, left;
  batch *open;
  atomic_int postings;
  int wanted, started; /* helpers */
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static thread_local bool in_a_task;

bool parallel_in_a_task(void) { return in_a_task; }

static void work_through(batch *b) {
  in_a_task = true;
  /* Relaxed, so that ThreadSanitizer does not take one task to come after another. */
  for (int64_t task = 0; (task = atomic_fetch_add_explicit(&b->next, 1, memory_order_relaxed)) < b->count;)
    b->run(b->context, task);
  in_a_task = false;
}

/* Most waits are shorter than falling asleep and waking would be. */
static void spin_while(const atomic_int *x, int value, bool equal) {
  for (double until = clock_seconds() + SPIN_SECONDS; (*x == value) == equal && clock_seconds() < until;)
    continue;
}

static void *help(void *unused) {
  omp_set_num_threads(1); /* which is what OpenBLAS's OpenMP build goes by, in each thread */
  for (int seen = 0;;) {
    spin_while(&pool.postings, seen, true);
    pthread_mutex_lock(&pool.lock);
    while (pool.postings == seen) pthread_cond_wait(&pool.posted, &pool.lock);
    seen = pool.postings;
    batch *b = pool.open && pool.open->helpers < pool.wanted ? pool.open : nullptr;
    if (b) b->helpers++;
    pthread_mutex_unlock(&pool.lock);
    if (!b) continue;
    work_through(b);
    pthread_mutex_lock(&pool.lock);
    b->helpers--;
    pthread_cond_broadcast(&pool.left);
    pthread_mutex_unlock(&pool.lock);
  }
  return nullptr;
}

void parallel_set_jobs(int jobs) {
  pool.wanted = (jobs > 0 ? jobs : omp_get_num_procs()) - 1;
  /* Products are split across our threads, each making single-threaded calls. */
  openblas_set_num_threads(1);
}

int parallel_jobs(void) { return pool.wanted + 1; }

/* False if another thread's batch has the helpers. */
static bool post(batch *b) {
  pthread_mutex_lock(&pool.lock);
  bool vacant = !pool.open;
  if (vacant) pool.open = b, pool.postings++;
  for (; pool.started < pool.wanted; pool.started++) g_thread_unref(g_thread_new("vjpcheck", help, nullptr));
  pthread_cond_broadcast(&pool.posted);
  pthread_mutex_unlock(&pool.lock);
  return vacant;
}

void parallel_tasks(int64_t count, double work, parallel_task *run, void *context) {
  batch b = {run, context, count, 0, 0};
  if (count < 2 || work < 2 * WORK_PER_PART || pool.wanted == 0 || in_a_task || !post(&b)) {
    for (int64_t task = 0; task < count; task++) run(context, task);
    return;
  }
  work_through(&b);
  spin_while(&b.helpers, 0, false);
  pthread_mutex_lock(&pool.lock);
  pool.open = nullptr;
  while (b.helpers > 0) pthread_cond_wait(&pool.left, &pool.lock);
  pthread_mutex_unlock(&pool.lock);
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
