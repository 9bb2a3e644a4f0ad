/* One TorchLean node being read. A missing or mistyped field fails the graph and gives a stand-in. */
#pragma once

#include "harness/formats/model_reader.h"
#include "kernels/ops/composite.h"
#include "support/json.h"

typedef struct {
  graph *g;
  model_reader *model;
  const cJSON *json;
  int id, variant;
  values in;
  tensor_type type; /* as declared */
} torchlean_site;

typedef struct {
  const char *kind;
  int parents; /* or -1 for any number */
  value (*lower)(torchlean_site *s);
  int variant;
} torchlean_rule;

/* null for an unknown kind. Inputs are the reader's own business. */
const torchlean_rule *torchlean_rule_for(const char *kind);
/* The kind that is this elementwise op and nothing more, or null. */
const char *torchlean_kind_of(opcode op);

/* The string, or "" if there is none. */
const char *field_text(const cJSON *object, const char *key);
/* A whole number from 0 up to, but not including, `limit`. */
int64_t item_natural(graph *g, const cJSON *item, const char *what, int64_t limit);
dims item_shape(graph *g, const cJSON *list, const char *what);

int64_t field_natural(torchlean_site *s, const char *key);
int field_axis(torchlean_site *s, const char *key);
dims field_dims(torchlean_site *s, const char *key);
double field_real(torchlean_site *s, const char *key);
bool field_flag(torchlean_site *s, const char *key);
/* Fails unless the field is this shape. */
void field_expect(torchlean_site *s, const char *key, const dims *shape);
/* A stored tensor, from decimals under `key` or else from the bit patterns under `bits_key`. It becomes the
 * weight nID.KEY. */
value field_weight(torchlean_site *s, const char *key, const char *bits_key, dims shape);
