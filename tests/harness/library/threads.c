/* Calls the library from several threads at once, and exits with 0 if each gets what one alone does. It is a
 * program of its own, since ThreadSanitizer crashes Criterion's runner. */
#include "harness/vjpcheck.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, JOBS = 24, LENGTH = 9 };

static int32_t forward(void *factor, const void *const *inputs, void *const *outputs) {
  for (int k = 0; k < LENGTH; k++) ((double *)outputs[0])[k] = log(((const double *)inputs[0])[k]);
  return 0;
}

static int32_t backward(void *factor, const void *const *inputs, const void *const *outputs,
                        const void *const *cotangents, void *const *gradients) {
  const double *x = inputs[0], *dy = cotangents[0];
  for (int k = 0; k < LENGTH; k++) ((double *)gradients[0])[k] = *(double *)factor * dy[k] / x[k];
  return 0;
}

#define PAIR                                                                                                 \
  "func.func @forward(%%x: %1$s) -> %1$s { %%y = stablehlo.dot %%x, %%x : (%1$s, %1$s) -> %1$s\n"            \
  "%%z = chlo.lgamma %%y : %1$s -> %1$s\n return %%z : %1$s }\n"                                             \
  "func.func @backward(%%x: %1$s, %%dz: %1$s) -> %1$s { %%y = stablehlo.dot %%x, %%x : (%1$s, %1$s) -> "     \
  "%1$s\n"                                                                                                   \
  "%%s = chlo.digamma %%y : %1$s -> %1$s\n %%d = stablehlo.multiply %%s, %%dz : %1$s\n"                      \
  "%%a = stablehlo.dot_general %%d, %%x, contracting_dims = [1] x [1] : (%1$s, %1$s) -> %1$s\n"              \
  "%%b = stablehlo.dot_general %%x, %%d, contracting_dims = [0] x [0] : (%1$s, %1$s) -> %1$s\n"              \
  "%%dx = stablehlo.%2$s %%a, %%b : %1$s\n return %%dx : %1$s }\n"

/* Odd jobs are wrong. They go through kernels, graphs that get plain and fused plans, and unreadable JSON. */
static void run_job(int job, vjpcheck_report *report) {
  vjpcheck_options options = {(uint64_t)job};
  vjpcheck_kernel k = {VJPCHECK_F64,
                       .input_count = 1,
                       .output_count = 1,
                       .inputs = {{"x", .rank = 1, .shape = {LENGTH}}},
                       .outputs = {{"y", .rank = 1, .shape = {LENGTH}}},
                       forward,
                       backward,
                       &(double){1 + job % 2}};
  char text[2048], *json = nullptr;
  (void)snprintf(text, sizeof text, PAIR, job < 4 ? "tensor<130x130xf32>" : "tensor<3x3xf32>",
                 job % 2 ? "subtract" : "add");
  if (job % 4 >= 2)
    vjpcheck_check_kernel(&k, &options, report, &json);
  else
    vjpcheck_check_stablehlo(job == JOBS - 4 ? "{\"format\": " : text, nullptr, &options, report, &json);
  vjpcheck_free(json);
}

static void *run_jobs(void *reports) {
  for (int job = 0; job < JOBS; job++) run_job(job, (vjpcheck_report *)reports + job);
  return nullptr;
}

int main(void) {
  static vjpcheck_report alone[JOBS], together[THREADS][JOBS];
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++)
    if (pthread_create(&threads[t], nullptr, run_jobs, together[t]) != 0) return 2;
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], nullptr);
  run_jobs(alone);
  for (int job = 0; job < JOBS; job++)
    for (int t = 0; t < THREADS; t++) {
      int32_t expected = job == JOBS - 4 ? VJPCHECK_ERROR : job % 2;
      if (together[t][job].verdict == expected && !strcmp(together[t][job].message, alone[job].message))
        continue;
      printf("job %d: %s\nalone: %s\n", job, together[t][job].message, alone[job].message);
      return 1;
    }
  return 0;
}
