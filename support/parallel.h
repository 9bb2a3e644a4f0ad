/* Threads and vector code. Work is cut into parts by its size alone, never by the number of threads,
 * so that sums round the same way whatever --jobs is. */
#pragma once

#include <stdint.h>

/* Compiles a function once per vector width; the loader picks among them. */
#if defined(__x86_64__) && !defined(__clang__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

/* 0 means one thread per core. Until this is called, everything runs on the calling thread. */
void parallel_set_jobs(int jobs);
int parallel_jobs(void);

typedef void parallel_task(void *context, int64_t task);
typedef void parallel_range(void *context, int64_t start, int64_t end);

/* Runs tasks 0 to count - 1. `work`, in element operations, decides whether threads are worth starting. */
void parallel_tasks(int64_t count, double work, parallel_task *run, void *context);
/* Covers [0, count) with ranges, where one item costs `work_each` element operations. */
void parallel_ranges(int64_t count, int64_t work_each, parallel_range *run, void *context);

/* Whether this thread is running one of several tasks that may be running at once. */
bool parallel_in_a_task(void);

static inline int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
/* Where part `part` of `parts` near-equal parts of `count` items starts. */
static inline int64_t part_start(int64_t count, int64_t parts, int64_t part) { return count * part / parts; }
