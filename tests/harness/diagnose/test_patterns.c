#include "tests/helpers.h"

#include "harness/diagnose/diagnose.h"

#include <math.h>

typedef double distortion(const double want[6][6], int i, int j);

static void assert_looks(distortion *distort, const char *expected) {
  double want[6][6], got[6][6];
  for (int k = 0; k < 36; k++) want[k / 6][k % 6] = 2 + random_real();
  comparison x = {.got = (cell *)got, .want = (cell *)want, .multiple = 1, .largest = 3};
  for (int k = 0; k < 36; k++) {
    got[k / 6][k % 6] = distort((const double (*)[6])want, k / 6, k % 6);
    x.worst.count += got[k / 6][k % 6] != want[k / 6][k % 6];
  }
  reason found = find_pattern(&x, &DIMS(6, 6));
  cr_assert_str_eq(found.kind ? words_of(&found) : "nothing simple", expected);
}

static double scaled(const double w[6][6], int i, int j) { return 0.803 * w[i][j]; }
static double nudged(const double w[6][6], int i, int j) { return 1.0000123 * w[i][j]; }
static double negated(const double w[6][6], int i, int j) { return -w[i][j]; }
static double swapped(const double w[6][6], int i, int j) { return w[j][i]; }
static double reversed(const double w[6][6], int i, int j) { return w[i][5 - j]; }
static double shifted(const double w[6][6], int i, int j) { return i ? w[i - 1][j] : 0; }
static double bordered(const double w[6][6], int i, int j) { return w[i][j] / (i % 5 && j % 5 ? 1 : 2); }
static double zero(const double w[6][6], int i, int j) { return 0; }
static double spoilt(const double w[6][6], int i, int j) { return i == j ? NAN : w[i][j]; }
static double squared(const double w[6][6], int i, int j) { return w[i][j] * w[i][j]; }

Test(patterns, simple_errors_are_described) {
  assert_looks(scaled, "scaled by 0.803");
  assert_looks(nudged, "scaled by 1.00001");
  assert_looks(negated, "sign flipped");
  assert_looks(swapped, "axes 0 and 1 swapped");
  assert_looks(reversed, "reversed along axis 1");
  assert_looks(shifted, "shifted by one along axis 0");
  assert_looks(bordered, "only at the borders of axes [0, 1]");
  assert_looks(zero, "zero");
  assert_looks(spoilt, "NaN");
  assert_looks(squared, "nothing simple");
}
