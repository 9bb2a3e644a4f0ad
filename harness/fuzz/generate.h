/* Which parameters case number n gets: a function of the seed and n alone, so that shards agree. First comes
 * the simplest setting, then rows that cover every pair of levels, then each range's far end. The rest are
 * drawn, leaning to small, prime, equal and boundary extents.
 *
 * An exhaustive generator opens instead with every combination of the smallest sizes, and stays small. */
#pragma once

#include "harness/fuzz/space.h"

typedef struct generator generator;

/* `b` is null, or the bridge whose sizes must fit. */
generator *generator_new(const space *s, const bridge *b, uint64_t seed, bool exhaustive);
void generator_free(generator *g);
setting generator_draw(const generator *g, int64_t number);

/* Counts a setting that was checked. */
void generator_note(generator *g, const setting *x);
void generator_describe(const generator *g, GString *out);

/* Sets the bridge's sizes, and says whether they go together. */
bool setting_sizes(const space *s, const bridge *b, const setting *x, int64_t *sizes);
