#include "oracles/differences/blackbox.h"

#include <math.h>

/* Samples on each side of 0: few to confirm a claim, many to refute one. */
enum { QUICK = 4, DENSE = 16, MOST_WINDOWS = 16 };

/* Over [-h, h], the slope of the fitted cubic is off by at most this many times its RMS misfit, over h. The
 * worst case is a kink at 0: |t| leaves a misfit of 0.072 h and a slope that is off by 1, which makes 14. A
 * t^5 term makes 6.2, and white noise at the dense nodes 0.75 for each standard deviation. */
constexpr double SLOPE_PER_MISFIT = 16;
/* One-sided slopes that differ by more than this many times the resolution may be a kink, with the claim
 * midway. */
constexpr double SCREENED_BEND = 8;
/* A glance looks no further once it knows a difference to this many times its error bar. */
constexpr double GLANCED_MARGIN = 30;

double blackbox_half_width(int window) { return ldexp(4, -2 * window); }
/* Below the square root of epsilon, noise swamps every slope. */
static int window_count(const blackbox *b) { return MIN(MOST_WINDOWS, 3 - ilogb(b->epsilon) / 4); }

double blackbox_narrowest(const blackbox *b) { return blackbox_half_width(window_count(b) - 1); }

/* Takes the projections on 1 and t^2, or on t and t^3, out of the even or the odd part of the samples. Adds
 * what is left to `misfit`, and returns the coefficient of the lower power. */
static double project(const double *t, const double *part, int n, bool odd, double *misfit) {
  double low_low = 0, low_high = 0, high_high = 0, on_low = 0, on_high = 0;
  for (int j = 0; j <= n; j++) {
    double weight = j ? 2 : 1, low = odd ? t[j] : 1, high = low * t[j] * t[j];
    low_low += weight * low * low, low_high += weight * low * high, high_high += weight * high * high;
    on_low += weight * low * part[j], on_high += weight * high * part[j];
  }
  double determinant = low_low * high_high - low_high * low_high;
  double a = (on_low * high_high - on_high * low_high) / determinant;
  double c = (on_high * low_low - on_low * low_high) / determinant;
  for (int j = 0; j <= n; j++) {
    double left = part[j] - (odd ? t[j] : 1) * (a + c * t[j] * t[j]);
    *misfit += (j ? 2 : 1) * left * left;
  }
  return a;
}

static estimate fit(const blackbox *b, int window, int n) {
  double h = blackbox_half_width(window), t[DENSE + 1] = {}, even[DENSE + 1] = {}, odd[DENSE + 1] = {},
         misfit = 0;
  for (int j = n; j > 0; j--) {
    /* Evenly spaced nodes could all round the same way, and hide the noise. */
    t[j] = (j - 0.3 * fmod(j * M_SQRT2, 1)) / n;
    double right = b->residual(b->context, h * t[j]), left = b->residual(b->context, -h * t[j]);
    if (!isfinite(right) || !isfinite(left)) return (estimate){SLOPE_UNRESOLVED, 0, INFINITY};
    even[j] = (right + left) / 2, odd[j] = (right - left) / 2;
  }
  project(t, even, n, false, &misfit);
  double slope = project(t, odd, n, true, &misfit) / h;
  double radius = (SLOPE_PER_MISFIT * sqrt(misfit / (2 * n - 3)) + b->quantum) / h + b->allowance;
  if (!isfinite(slope) || !isfinite(radius)) return (estimate){SLOPE_UNRESOLVED, 0, INFINITY};
  bool confirmed = fabs(slope) <= radius && radius <= b->resolution;
  return (estimate){confirmed ? SLOPE_CONFIRMED : SLOPE_UNRESOLVED, slope, radius};
}

static bool excludes_zero(const estimate *e) { return fabs(e->value) > 2 * e->radius; }
static bool overlap(const estimate *a, const estimate *b) {
  return fabs(a->value - b->value) <= a->radius + b->radius;
}

/* A wide window can step over a narrow feature, and a narrow one can sit on one stair of the rounding. So a
 * refutation needs a neighbour that agrees, no narrower window that differs, and no wider one that sides with
 * the claim. */
static bool stands(const estimate *fits, int count, int window) {
  const estimate *e = &fits[window];
  bool seconded = false;
  for (int w = 0; w < count; w++) {
    if (!overlap(e, &fits[w]) && (w > window || !excludes_zero(&fits[w]))) return false;
    seconded |= abs(w - window) == 1 && overlap(e, &fits[w]) && fabs(fits[w].value) > fits[w].radius;
  }
  return excludes_zero(e) && seconded;
}

/* Two evaluations that agree with the claim on each side need no error bar: noise or a kink would do so only
 * by chance. The step balances rounding against curvature. */
static estimate screen(const blackbox *b) {
  double h = cbrt(b->epsilon) / 2, right = b->residual(b->context, h), left = b->residual(b->context, -h);
  double slope = (right - left) / (2 * h), radius = b->quantum / h + b->allowance;
  bool agrees = fabs(slope) <= radius && radius <= b->resolution &&
                fabs(right + left) / h <= SCREENED_BEND * b->resolution;
  return (estimate){agrees ? SLOPE_CONFIRMED : SLOPE_UNRESOLVED, slope, radius};
}

estimate blackbox_confirm(const blackbox *b, int *window) {
  estimate quick = screen(b);
  if (quick.verdict == SLOPE_CONFIRMED) return quick;
  int count = window_count(b), first = *window ? *window : count / 2, best = 0;
  estimate fits[MOST_WINDOWS] = {};
  bool suspect = false;
  for (int k = 0; k < 2 * count; k++) {
    int w = first + (k % 2 ? (k + 1) / 2 : -k / 2);
    if (w < 0 || w >= count) continue;
    fits[w] = fit(b, w, QUICK);
    if (fits[w].verdict == SLOPE_CONFIRMED) return fits[*window = w];
    suspect |= fabs(fits[w].value) > fits[w].radius;
  }
  for (int w = 0; w < count; w++) {
    if (suspect) fits[w] = fit(b, w, DENSE);
    if (fits[w].verdict == SLOPE_CONFIRMED) return fits[w];
    if (fits[w].radius < fits[best].radius) best = w;
  }
  estimate answer = fits[best];
  for (int w = 0; suspect && w < count; w++)
    if (stands(fits, count, w) && (answer.verdict != SLOPE_REFUTED || fits[w].radius < answer.radius))
      answer = (estimate){SLOPE_REFUTED, fits[w].value, fits[w].radius};
  for (int w = 0; answer.verdict == SLOPE_REFUTED && w < count; w++)
    if (fabs(fits[w].value) > fits[w].radius) *window = w;
  return answer;
}

estimate blackbox_glance(const blackbox *b, int *window) {
  estimate best = fit(b, *window, QUICK);
  for (int w = 0; w < window_count(b) && best.radius > fmax(b->resolution, fabs(best.value) / GLANCED_MARGIN);
       w++) {
    estimate e = fit(b, w, QUICK);
    if (e.radius < best.radius) {
      best = e;
      *window = w;
    }
  }
  if (excludes_zero(&best)) best.verdict = SLOPE_REFUTED;
  return best;
}

static double steepest(const blackbox *b, double h) {
  double right = b->residual(b->context, h), left = b->residual(b->context, -h);
  return (fabs(right) + fabs(left)) / h;
}

bool blackbox_is_bounded(const blackbox *b) {
  double h = sqrt(b->epsilon), wide = steepest(b, 64 * h), narrow = steepest(b, h);
  return narrow <= 1.5 * wide + b->quantum / h;
}
