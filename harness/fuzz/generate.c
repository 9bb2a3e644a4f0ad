#include "harness/fuzz/generate.h"

#include "support/mix.h"

#include <math.h>

/* A parameter's levels are all its values if they are few, and otherwise a few small ones. */
enum { LEVELS = 18, RANGE_LEVELS = 4, FEW = 8 };
enum { CANDIDATES = 24, FRUITLESS_ROWS = 4, LARGE_EVERY = 16, REDRAWS = 1000 };

typedef bool pair_table[MAX_DIMENSIONS][MAX_DIMENSIONS][LEVELS][LEVELS];

struct generator {
  const space *s;
  const bridge *b;
  uint64_t seed;
  int64_t enumerated; /* how many cases an exhaustive one opens with; otherwise 0 */
  GArray *planned;    /* of setting */
  pair_table seen;
  int64_t pairs, equal, prime;
  setting furthest;
};

bool setting_sizes(const space *s, const bridge *b, const setting *x, int64_t *sizes) {
  for (int i = 0; i < s->count; i++) sizes[i] = dimension_value(&s->at[i], x->at[i]);
  return !b->fits || b->fits(sizes);
}

static bool fits(const generator *g, const setting *x) {
  int64_t sizes[MAX_DIMENSIONS];
  return !g->b || setting_sizes(g->s, g->b, x, sizes);
}

static bool is_extent(const dimension *d) {
  return !d->choices && d->count > FEW && (d->least || d->usual < d->count);
}
static int64_t levels(const dimension *d) { return is_extent(d) ? RANGE_LEVELS : MIN(d->usual, LEVELS); }
static int64_t below(uint64_t *state, int64_t n) {
  return (int64_t)((*state = mix(*state, 0)) % (uint64_t)n);
}

static bool is_prime(int64_t n) {
  for (int64_t k = 2; k * k <= n; k++)
    if (n % k == 0) return false;
  return n > 1;
}

/* Counts the pairs of levels that `x` has and the table lacks. */
static int64_t new_pairs(const space *s, pair_table seen, const setting *x, bool add) {
  int64_t count = 0;
  for (int i = 0; i < s->count; i++)
    for (int j = 0; j < i && x->at[i] < levels(&s->at[i]); j++) {
      if (x->at[j] >= levels(&s->at[j])) continue;
      bool *pair = &seen[i][j][x->at[i]][x->at[j]];
      count += !*pair, *pair |= add;
    }
  return count;
}

static void plan_pairs(generator *g, uint64_t *state) {
  g_autofree pair_table *covered = g_malloc0(sizeof *covered);
  for (int fruitless = 0; fruitless < FRUITLESS_ROWS;) {
    setting best = {};
    int64_t most = 0;
    for (int k = 0; k < CANDIDATES; k++) {
      setting x = {};
      for (int i = 0; i < g->s->count; i++) x.at[i] = below(state, levels(&g->s->at[i]));
      int64_t gain = fits(g, &x) ? new_pairs(g->s, *covered, &x, false) : 0;
      if (gain > most) most = gain, best = x;
    }
    fruitless = most ? 0 : fruitless + 1;
    if (most) new_pairs(g->s, *covered, &best, true), g_array_append_val(g->planned, best);
  }
}

static int64_t draw_position(const space *s, const setting *x, int i, uint64_t *state) {
  const dimension *d = &s->at[i];
  int64_t position = below(state, d->usual), style = below(state, 8), other = below(state, i + 1);
  if (d->choices || !is_extent(d)) return position;
  if (style < 3) return below(state, RANGE_LEVELS);
  if (style < 5 && other < i && !s->at[other].choices) {
    int64_t same = dimension_position(d, dimension_value(&s->at[other], x->at[other]));
    if (same >= 0 && same < d->usual) return same;
  }
  while (style == 5 && position > 0 && !is_prime(dimension_value(d, position))) position--;
  return position;
}

/* The far end, next to a power of two, or anywhere on a logarithmic scale. */
static int64_t draw_large(const dimension *d, uint64_t *state) {
  double share = (double)below(state, 1024) / 1023,
         wide = (double)d->usual * pow((double)d->count / (double)d->usual, share);
  int64_t style = below(state, 4),
          near_power = dimension_position(d, (INT64_C(1) << ilogb(wide)) + below(state, 3) - 1);
  return style == 0                      ? d->count - 1
         : style == 1 && near_power >= 0 ? near_power
                                         : MIN((int64_t)wide, d->count - 1);
}

/* Beside a large extent the others stay small, to keep the case quick. */
static setting draw(const generator *g, uint64_t *state, int large, int64_t position) {
  for (int attempt = 0; attempt < REDRAWS; attempt++) {
    setting x = {};
    for (int i = 0; i < g->s->count; i++)
      x.at[i] = i == large                                 ? position
                : position > 64 && is_extent(&g->s->at[i]) ? below(state, 3)
                                                           : draw_position(g->s, &x, i, state);
    if (fits(g, &x)) return x;
  }
  return (setting){};
}

generator *generator_new(const space *s, const bridge *b, uint64_t seed, bool exhaustive) {
  generator *g = g_new0(generator, 1);
  g->s = s;
  g->b = b;
  g->seed = seed;
  g->planned = g_array_new(FALSE, TRUE, sizeof(setting));
  g->enumerated = exhaustive;
  for (int i = 0; i < s->count; i++) g->enumerated *= s->at[i].small;
  if (exhaustive) return g;
  g_array_set_size(g->planned, 1);
  plan_pairs(g, &seed);
  for (int i = 0; i < s->count; i++) {
    if (!is_extent(&s->at[i])) continue;
    setting x = draw(g, &seed, i, s->at[i].count - 1);
    g_array_append_val(g->planned, x);
  }
  return g;
}

void generator_free(generator *g) {
  g_array_free(g->planned, TRUE);
  g_free(g);
}

setting generator_draw(const generator *g, int64_t number) {
  if (number < g->planned->len) return g_array_index(g->planned, setting, number);
  setting x = {};
  for (int64_t i = 0, rest = number; number < g->enumerated && i < g->s->count; rest /= g->s->at[i++].small)
    x.at[i] = rest % g->s->at[i].small;
  if (number < g->enumerated && fits(g, &x)) return x;
  uint64_t state = mix(~g->seed, (uint64_t)number);
  int i = (int)below(&state, MAX(g->s->count, 1));
  const dimension *d = &g->s->at[i];
  /* A bridge's rare sizes are far larger than its usual ones; an emitter's may be most of its range. */
  bool large = !g->enumerated && d->usual < d->count && below(&state, g->b ? LARGE_EVERY : 3) == 0;
  return large ? draw(g, &state, i, draw_large(d, &state)) : draw(g, &state, -1, 0);
}

void generator_note(generator *g, const setting *x) {
  bool equal = false, prime = false;
  g->pairs += new_pairs(g->s, g->seen, x, true);
  for (int i = 0; i < g->s->count; i++) {
    const dimension *d = &g->s->at[i];
    int64_t n = dimension_value(d, x->at[i]);
    g->furthest.at[i] = MAX(g->furthest.at[i], x->at[i]);
    prime |= !d->choices && n > 3 && is_prime(n);
    for (int j = 0; j < i && !d->choices && n > 1; j++)
      equal |= !g->s->at[j].choices && dimension_value(&g->s->at[j], x->at[j]) == n;
  }
  g->equal += equal, g->prime += prime;
}

void generator_describe(const generator *g, GString *out) {
  long long pairs = 0, ends = 0, largest = 0;
  for (int i = 0; i < g->s->count; i++) {
    const dimension *d = &g->s->at[i];
    for (int j = 0; j < i; j++) pairs += levels(d) * levels(&g->s->at[j]);
    ends += g->furthest.at[i] == d->count - 1;
    if (!d->choices) largest = MAX(largest, dimension_value(d, g->furthest.at[i]));
  }
  g_string_append_printf(out,
                         "%lld of %lld pairs, %lld of %d far ends, extents to %lld; %lld cases with equal "
                         "ones, %lld with primes",
                         (long long)g->pairs, pairs, ends, g->s->count, largest, (long long)g->equal,
                         (long long)g->prime);
}
