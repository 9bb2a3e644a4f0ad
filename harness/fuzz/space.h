/* An op's parameters. Each is held as a position among its values, where a lower position is simpler. */
#pragma once

#include "harness/bridges/bridge.h"
#include "reports/result.h"
#include "support/json.h"

enum { MAX_DIMENSIONS = 32 };

typedef struct {
  const char *name;
  int64_t count, usual; /* of positions; those from `usual` on are drawn seldom, and one at a time */
  int64_t least, step;
  int64_t small;        /* a bridge opens with every combination of this many */
  const char **choices; /* JSON texts, or null for a range */
} dimension;

typedef struct {
  int count;
  dimension at[MAX_DIMENSIONS];
} space;

typedef struct {
  int64_t at[MAX_DIMENSIONS];
} setting;

void space_of_bridge(space *s, const bridge *b);
/* Leaves a bridge's size one value, from the option NAME=N. */
bool space_pin(space *s, const char *op, const char *option, GError **error);
/* From an op's entry in an emitter's greeting. */
bool space_parse(space *s, const cJSON *declared, arena *memory, GError **error);

/* A range that has negative values starts at the one nearest 0, and goes outwards. */
int64_t dimension_value(const dimension *d, int64_t position);
/* The position of a range's value, or -1. */
int64_t dimension_position(const dimension *d, int64_t value);

cJSON *setting_json(const space *s, const setting *x);
/* A parameter that is left out takes its simplest value, so that a case outlives additions to its op. */
bool setting_parse(const space *s, const cJSON *object, setting *x, GError **error);
void setting_record(const space *s, const setting *x, case_result *result);
