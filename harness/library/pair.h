/* StableHLO that is held in memory: two texts, or one that holds everything. */
#pragma once

#include "harness/formats/program.h"

typedef struct {
  program *forward, *backward; /* no backward, unless it is a pair */
} pair;

/* `backward` may be NULL. */
bool pair_parse(pair *p, const char *forward, const char *backward, GError **error);
void pair_clear(pair *p);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pair, pair_clear)
