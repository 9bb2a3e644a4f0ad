/* What changed since a baseline. */
#include "reports/describe.h"
#include "reports/review.h"

/* Another order of summation moves the last digit or two, so only a larger loss counts, and only from the
 * digits that f64 keeps through a long sum. */
constexpr double NOTABLE_LOSS = 3;
constexpr double RELIABLE_DIGITS = 15;

static const char *const PAST_TENSE[] = {"passed", "failed", "was in error", "was inconclusive"};

G_GNUC_PRINTF(3, 4) static void find(case_result *c, finding_kind kind, const char *format, ...) {
  va_list args;
  va_start(args, format);
  c->finding = kind, c->remark = arena_vprintf(c->memory, format, args);
  va_end(args);
}

static void compare_passes(run_result *r, case_result *now, const case_result *before) {
  double worst_loss = 0;
  for (const gradient_result *old = before->gradients; old < before->gradients + before->gradient_count;
       old++) {
    const gradient_result *g = case_gradient(now, old->index);
    if (!g) {
      g_autofree char *label = case_label(now), *part = g_strconcat(old->input, " of ", label, nullptr);
      review_add_finding(r, FINDING_VANISHED, part, "this gradient is no longer checked");
    }
    if (!g || g->zero || old->zero) continue;
    double loss = MIN(digits_of(old->error), RELIABLE_DIGITS) - digits_of(g->error);
    if (loss < NOTABLE_LOSS || loss <= worst_loss) continue;
    worst_loss = loss;
    find(now, FINDING_LOST_DIGITS, "%s agrees to %.1f digits, down from %.1f", g->input, digits_of(g->error),
         digits_of(old->error));
  }
}

/* An old failure is no cover for a new one in the same case. */
static void compare_failures(case_result *now, const case_result *before) {
  now->finding = FINDING_STILL_FAILING;
  for (const gradient_result *g = now->gradients; g < now->gradients + now->gradient_count; g++) {
    const gradient_result *old = case_gradient(before, g->index);
    if (g->verdict != VERDICT_FAIL || (old && old->verdict == VERDICT_FAIL)) continue;
    find(now, FINDING_NEWLY_FAILING, "failed in the baseline too, but not for %s", g->input);
    return;
  }
}

static void compare(run_result *r, case_result *now, const case_result *before) {
  bool passes = now->verdict == VERDICT_PASS;
  if (!before && passes)
    now->finding = FINDING_ADDED;
  else if (!before)
    find(now, FINDING_NEWLY_FAILING, "not in the baseline");
  else if (now->verdict != before->verdict)
    find(now, passes ? FINDING_FIXED : FINDING_NEWLY_FAILING, "%s in the baseline",
         PAST_TENSE[before->verdict]);
  else if (passes)
    compare_passes(r, now, before);
  else
    compare_failures(now, before);
}

/* Each case is there with its seed and without. Without, the best of several stands: it excuses least. */
static GHashTable *index_cases(const run_result *r) {
  GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  for (guint i = 0; i < r->cases->len; i++) {
    case_result *c = r->cases->pdata[i];
    char *key = case_key(c, false);
    case_result *other = g_hash_table_lookup(index, key);
    g_hash_table_insert(index, key, other && case_is_worse(c, other) ? other : c);
    g_hash_table_insert(index, case_key(c, true), c);
  }
  return index;
}

static const case_result *look_up(GHashTable *index, const case_result *c, bool with_seed) {
  g_autofree char *key = case_key(c, with_seed);
  return g_hash_table_lookup(index, key);
}

/* Under another seed a file is the same case, but a generated case with other parameters is not. */
static const case_result *counterpart(GHashTable *index, const case_result *c) {
  const case_result *other = look_up(index, c, true);
  if (other) return other;
  other = look_up(index, c, false);
  if (!other) return nullptr;
  g_autofree char *ours = case_parameters(c), *theirs = case_parameters(other);
  return g_str_equal(ours, theirs) ? other : nullptr;
}

void review_against_baseline(run_result *r, const run_result *baseline) {
  g_autoptr(GHashTable) before = index_cases(baseline);
  g_autoptr(GHashTable) now = index_cases(r);
  r->baseline = g_array_ref(baseline->stored);
  for (guint i = 0; i < r->cases->len; i++)
    compare(r, r->cases->pdata[i], counterpart(before, r->cases->pdata[i]));
  for (guint i = 0; i < baseline->cases->len; i++) {
    const case_result *c = baseline->cases->pdata[i];
    if (counterpart(now, c)) continue;
    g_autofree char *label = case_label(c),
                    *remark = g_strconcat(PAST_TENSE[c->verdict], " in the baseline", nullptr);
    review_add_finding(r, FINDING_VANISHED, label, remark);
  }
}
