#include "harness/fuzz/shrink.h"

#include <string.h>

/* Each hang costs a whole timeout, so few are spent on shrinking. */
enum { MOST_REMEMBERED = 20000, SCANNED = 8, MOST_HANGS = 6 };

typedef struct {
  trial best; /* never run: only its setting changes */
  trial_kind kind;
  GHashTable *memory;
  gint64 deadline;
} shrinker;

GHashTable *shrink_memory_new(void) {
  return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

static bool adopt(shrinker *s, const setting *x) {
  g_autoptr(GBytes) key = g_bytes_new(x, sizeof *x);
  void *known = NULL;
  if (!memcmp(x, &s->best.setting, sizeof *x)) return false;
  if (!g_hash_table_lookup_extended(s->memory, key, NULL, &known)) {
    bool hung_enough = s->kind == TRIAL_HANG && s->best.op->from->hangs >= MOST_HANGS;
    if (interrupted || hung_enough || g_get_monotonic_time() > s->deadline) return false;
    g_auto(trial) t = s->best;
    t.setting = *x;
    trial_run(&t);
    if (g_hash_table_size(s->memory) >= MOST_REMEMBERED) g_hash_table_remove_all(s->memory);
    g_hash_table_insert(s->memory, g_bytes_ref(key), known = GINT_TO_POINTER(t.kind));
  }
  if (GPOINTER_TO_INT(known) != (int)s->kind) return false;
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
    x.at[i] -= by, x.at[j] -= by;
    if (adopt(s, &x)) return true;
  }
  return false;
}

void shrink(trial *t, uint64_t seed, GHashTable *memory, gint64 deadline) {
  shrinker s = {{t->op, t->setting, seed, t->edges, .oracle = t->oracle}, t->kind, memory, deadline};
  int count = t->op->space.count;
  for (bool progress = !adopt(&s, &(setting){0}); progress;) {
    progress = false;
    for (int i = 0; i < count; i++) progress |= adopt_one(&s, i, 0);
    for (int i = 0; i < count; i++) progress |= lower_one(&s, i);
    for (int i = 0; i < count && !progress; i++)
      for (int j = 0; j < i; j++) progress |= lower_two(&s, i, j);
  }
  if (!memcmp(&s.best.setting, &t->setting, sizeof(setting))) return;
  if (t->kind == TRIAL_HANG) {
    t->setting = s.best.setting;
    setting_record(&t->op->space, &t->setting, t->result);
    return;
  }
  trial_run(&s.best);
  /* A failure that does not come back is reported as it was first seen. */
  trial loser = s.best.kind == t->kind ? *t : s.best;
  if (s.best.kind == t->kind) *t = s.best;
  trial_clear(&loser);
}
