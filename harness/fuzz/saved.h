/* Saved cases. Version 1 must stay readable for ever: fields may be added, and readers pass over those that
 * they do not know. A case names parameters and values, never a case number, so it outlives the generator. */
#pragma once

#include "harness/fuzz/trial.h"

/* The file's text, and a name for it that is the same whenever its op, cause and parameters are. Free both
 * with g_free. */
char *saved_text(const trial *t, const cJSON *witness, char **file_name);

/* Has a format that is known, an op, a seed, and fields of the right types. */
cJSON *saved_read(const char *path, GError **error);
/* The same, from text. `path` is for errors. */
cJSON *saved_parse(const char *path, const char *text, GError **error);
/* `saved` must outlive the trial. */
bool saved_trial(const cJSON *saved, const source *from, trial *t, GError **error);
