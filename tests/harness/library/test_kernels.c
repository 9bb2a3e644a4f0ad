/* Kernels in f32, bf16 and f16, right and wrong, with and without their references. */
#include "tests/harness/library/kernels.h"
#include "tests/helpers.h"

static const int TYPES[] = {VJPCHECK_F32, VJPCHECK_BF16, VJPCHECK_F16};
static const char *const TYPE_NAMES[] = {"f32", "bf16", "f16"};

/* One size in eight is long. */
static test_kernel random_kernel(int round, int least) {
  test_kernel k = {(kernel_op)(round % KERNEL_OPS),
                   TYPES[round / KERNEL_OPS % 3],
                   random_in(least, 9),
                   random_in(least, 24),
                   random_in(least, 12),
                   random_in(0, 1)};
  int64_t *sizes[] = {&k.rows, &k.n, &k.m};
  if (random_in(0, 7) == 0) *sizes[random_in(0, 2)] = random_in(100, 800);
  return k;
}

static vjpcheck_report check(test_kernel *k, bool with_reference, int seed) {
  vjpcheck_report report;
  vjpcheck_check_kernel(kernel_describe(k, with_reference), &(vjpcheck_options){(uint64_t)seed}, &report,
                        nullptr);
  g_autofree char *said = g_strdup_printf("%s of type %d, sizes %d %d %d, lanes %d, fault %d, seed %d: %s",
                                          KERNEL_NAMES[k->op], k->type, (int)k->rows, (int)k->n, (int)k->m,
                                          k->in_lanes, k->fault, seed, report.message);
  g_strlcpy(report.message, said, sizeof report.message);
  return report;
}

Test(narrow_kernels, right_ones_raise_no_alarm_against_a_reference) {
  int passed = 0, count = rounds(216);
  for (int round = 0; round < count; round++) {
    test_kernel k = random_kernel(round, 1);
    k.flags = round % 5 ? 0 : VJPCHECK_STRIDED;
    vjpcheck_report report = check(&k, true, round);
    cr_expect(report.verdict == VJPCHECK_PASS || report.verdict == VJPCHECK_INCONCLUSIVE, "%s",
              report.message);
    if (report.verdict == VJPCHECK_INCONCLUSIVE) cr_log_info("%s", report.message);
    passed += report.verdict == VJPCHECK_PASS;
  }
  cr_log_info("%d of %d pass", passed, count);
  cr_assert_geq(passed, 0.98 * count);
}

Test(narrow_kernels, planted_faults_are_caught_against_a_reference) {
  int caught[3] = {}, planted[3] = {};
  for (int round = 0; round < rounds(27); round++)
    for (kernel_fault f = LOST_TAIL; f <= FORWARD_TAIL; f++) {
      test_kernel k = random_kernel(round, 3);
      k.fault = f;
      if (!kernel_can_have(k.op, f)) continue;
      vjpcheck_report report = check(&k, true, round);
      cr_expect(report.verdict == VJPCHECK_FAIL, "%s", report.message);
      planted[round / KERNEL_OPS % 3]++;
      caught[round / KERNEL_OPS % 3] += report.verdict == VJPCHECK_FAIL;
    }
  for (int t = 0; t < 3; t++) cr_log_info("%s: %d of %d are caught", TYPE_NAMES[t], caught[t], planted[t]);
}

Test(narrow_kernels, without_a_reference_none_is_wrongly_failed_or_passed) {
  int passed[3] = {}, caught[3] = {}, calls[3] = {}, count = rounds(27);
  for (int round = 0; round < count; round++) {
    test_kernel k = random_kernel(round, 3);
    k.rows = MIN(k.rows, 9);
    k.n = MIN(k.n, 24);
    k.m = MIN(k.m, 12);
    int t = round / KERNEL_OPS % 3;
    vjpcheck_report report = check(&k, false, round);
    cr_expect(report.verdict == VJPCHECK_PASS || report.verdict == VJPCHECK_INCONCLUSIVE, "%s",
              report.message);
    if (report.verdict == VJPCHECK_INCONCLUSIVE && t == 0) cr_log_info("%s", report.message);
    passed[t] += report.verdict == VJPCHECK_PASS;
    calls[t] += k.calls;
    k.fault = round % 2 ? WRONG_SIGN : LOST_TAIL;
    report = check(&k, false, round);
    cr_expect_neq(report.verdict, VJPCHECK_PASS, "%s", report.message);
    caught[t] += report.verdict == VJPCHECK_FAIL;
  }
  for (int t = 0; t < 3; t++)
    cr_log_info("%s: of %d, %d pass, in %d calls each, and %d faults are caught", TYPE_NAMES[t], count / 3,
                passed[t], 3 * calls[t] / count, caught[t]);
  cr_assert_geq(3 * MIN(passed[0], caught[0]), 0.94 * count);
}

Test(narrow_kernels, rounding_inside_fails_unless_it_is_declared) {
  test_kernel k = {RMS_NORM, VJPCHECK_BF16, 8, 64, .fault = ROUNDS_SUMS};
  vjpcheck_report report = check(&k, true, 1);
  cr_assert_eq(report.verdict, VJPCHECK_FAIL);
  assert_contains(report.message, "VJPCHECK_ROUNDS_INSIDE");
  k.flags = VJPCHECK_ROUNDS_INSIDE;
  report = check(&k, true, 1);
  cr_assert_eq(report.verdict, VJPCHECK_PASS, "%s", report.message);
  k.fault = LOST_TERM;
  cr_assert_eq(check(&k, true, 1).verdict, VJPCHECK_FAIL);
}
