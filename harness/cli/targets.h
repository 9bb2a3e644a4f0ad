/* From the paths on a command line to the things to check. */
#pragma once

#include <glib.h>

typedef struct {
  char *name;
  char *forward, *backward; /* paths; there may be no backward */
  char *flaw;               /* if set, why it cannot be checked */
} target;

/* Folders are searched for graph files at any depth, in name order. NAME.fwd.EXT and NAME.bwd.EXT make one
 * target, whichever of them is named. Returns an array of `target`, which frees them. */
GArray *find_targets(char **paths, const char *backward);
