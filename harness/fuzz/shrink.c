#include "harness/fuzz/campaign.h"

#include "support/clock.h"
#include "support/progress.h"

#include <string.h>

/* Each hang costs a whole timeout, so few are spent on shrinking. */
enum { MOST_REMEMBERED = 20000, SCANNED = 8, MOST_HANGS = 6 };

typedef struct {
  trial best; /* never run: only its setting changes */
  const trial *found;
  GHashTable *memory;
  double deadline;
} shrinker;

static void *way_of(const trial *t) {
  return GINT_TO_POINTER(t->mishap * VERDICT_COUNT + t->result->verdict);
}

static bool adopt(shrinker *s, const setting *x) {
  g_autoptr(GBytes) key = g_bytes_new(x, sizeof *x);
  void *known = nullptr;
  if (!memcmp(x, &s->best.setting, sizeof *x)) return false;
  if (!g_hash_table_lookup_extended(s->memory, key, nullptr, &known)) {
    bool hung_enough = s->found->mishap == REASON_HANG && s->best.op->from->hangs >= MOST_HANGS;
    if (interrupted || hung_enough || clock_seconds() > s->deadline) return false;
    g_auto(trial) t = s->best;
    t.setting = *x;
    trial_run(&t);
    if (g_hash_table_size(s->memory) >= MOST_REMEMBERED) g_hash_table_remove_all(s->memory);
    g_hash_table_insert(s->memory, g_bytes_ref(key), known = way_of(&t));
  }
  if (known != way_of(s->found)) return false;
  s->best.setting = *x;
  return true;
}

static bool adopt_one(shrinker *s, int i, int64_t position) {
  setting x = s->best.setting;
  x.at[i] = position;
  return adopt(s, &x);
}

/* The first few positions in turn, since faults go by parity and remainders; beyond them, bisection. */
static bool lower_one(shrinker *s, int i) {
  int64_t from = s->best.setting.at[i];
  for (int64_t position = 0; position < MIN(from, SCANNED); position++)
    if (adopt_one(s, i, position)) return true;
  for (int64_t passes = SCANNED - 1; passes + 1 < s->best.setting.at[i];) {
    int64_t middle = (passes + s->best.setting.at[i]) / 2;
    if (!adopt_one(s, i, middle)) passes = middle;
  }
  return s->best.setting.at[i] < from;
}

/* Some faults need two extents to stay equal, or in step. */
static bool lower_two(shrinker *s, int i, int j) {
  for (int64_t by = MIN(s->best.setting.at[i], s->best.setting.at[j]); by > 0; by /= 2) {
    setting x = s->best.setting;
    x.at[i] -= by;
    x.at[j] -= by;
    if (adopt(s, &x)) return true;
  }
  return false;
}

void shrink(trial *t, uint64_t seed, GHashTable *memory, double deadline) {
  shrinker s = {{t->op, t->setting, t->options}, t, memory, deadline};
  s.best.options.seed = seed;
  int count = t->op->space.count;
  for (bool progress = !adopt(&s, &(setting){}); progress;) {
    progress = false;
    for (int i = 0; i < count; i++) progress |= adopt_one(&s, i, 0);
    for (int i = 0; i < count; i++) progress |= lower_one(&s, i);
    for (int i = 0; i < count && !progress; i++)
      for (int j = 0; j < i; j++) progress |= lower_two(&s, i, j);
  }
  if (!memcmp(&s.best.setting, &t->setting, sizeof(setting))) return;
  if (t->mishap == REASON_HANG) {
    t->setting = s.best.setting;
    setting_record(&t->op->space, &t->setting, t->result);
    return;
  }
  trial_run(&s.best);
  /* A failure that does not come back is reported as it was first seen. */
  bool returns = way_of(&s.best) == way_of(t);
  trial loser = returns ? *t : s.best;
  if (returns) *t = s.best;
  trial_clear(&loser);
}
