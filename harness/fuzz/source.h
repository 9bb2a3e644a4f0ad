/* Where lowerings come from: the built-in bridges, an emitter, or a plug-in. A plug-in is loaded by a second
 * vjpcheck (library/plugin.h), which makes it an emitter too: neither can take the run down. */
#pragma once

#include "harness/fuzz/child.h"
#include "harness/fuzz/space.h"

typedef struct source source;

typedef struct {
  const char *name;
  space space;
  const bridge *bridge; /* the built-in that it is, or that it claims to be; or null */
  source *from;
} lowering;

struct source {
  arena *memory;
  const char *emitter, *plugin; /* at most one */
  lowering *ops;
  int op_count;
  child *child;
  double timeout, slowest;
  int hangs;
};

/* In seconds, for one answer. */
#define DEFAULT_TIMEOUT 10.0

/* A `timeout` of 0 is the default, which is cut short once the source has hung. */
source *source_open(const char *emitter, const char *plugin, double timeout, GError **error);
void source_close(source *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source, source_close)
/* Takes its ops from an emitter's greeting. */
bool source_declare(source *s, const cJSON *greeting, GError **error);
const lowering *source_find(const source *s, const char *name, GError **error);
/* The ops so named, or all of them if none is. Free with g_ptr_array_unref. */
GPtrArray *source_choose(const source *s, char **names, GError **error);
static inline bool is_built_in(const source *s) { return !s->emitter && !s->plugin; }

/* Gives an answer, or else a reason and its text; the next question then starts the command afresh. */
reason_kind source_ask(source *s, const cJSON *request, cJSON **answer, char **why);
