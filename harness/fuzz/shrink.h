/* Shrinking a failure to the simplest setting that fails in the same way. Every candidate is checked under
 * one seed, so its outcome can be remembered, and the result does not depend on which cases came before. */
#pragma once

#include "harness/fuzz/trial.h"

/* For one op. Free with g_hash_table_unref. */
GHashTable *shrink_memory_new(void);
/* Replaces `t` if something simpler fails. Stops early at `deadline`, in GLib's monotonic time. */
void shrink(trial *t, uint64_t seed, GHashTable *memory, gint64 deadline);
