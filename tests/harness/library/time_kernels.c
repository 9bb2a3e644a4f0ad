/* Prints how long each test kernel takes to check in bf16, on a million elements, less its own time. */
#include "support/clock.h"
#include "tests/harness/library/kernels.h"

#include <stdio.h>

enum { SIDE = 1024, DEPTH = 32 };

static double inside;

static int32_t forward(void *context, const void *const *inputs, void *const *outputs) {
  inside -= clock_seconds();
  int32_t status = ((test_kernel *)context)->described.forward(context, inputs, outputs);
  inside += clock_seconds();
  return status;
}

static int32_t backward(void *context, const void *const *inputs, const void *const *outputs,
                        const void *const *cotangents, void *const *gradients) {
  inside -= clock_seconds();
  int32_t status =
      ((test_kernel *)context)->described.backward(context, inputs, outputs, cotangents, gradients);
  inside += clock_seconds();
  return status;
}

int main(void) {
  for (kernel_op op = 0; op < KERNEL_OPS; op++) {
    test_kernel k = {op, VJPCHECK_BF16, SIDE, op == ROPE ? SIDE / 2 : SIDE, op == EMBEDDING ? SIDE : DEPTH};
    vjpcheck_kernel timed = *kernel_describe(&k, true);
    timed.forward = forward;
    timed.backward = backward;
    inside = 0;
    double start = clock_seconds();
    if (vjpcheck_check_kernel(&timed, nullptr, nullptr, nullptr) != VJPCHECK_PASS) return 1;
    printf("%-14s %.2f s\n", KERNEL_NAMES[op], clock_seconds() - start - inside);
  }
  return 0;
}
