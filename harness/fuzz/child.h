/* A command that is talked to in lines, and that may crash, hang or flood. It runs in a process group of its
 * own, all of which is killed when it is stopped. */
#pragma once

#include "reports/reason.h"

typedef struct child child;

child *child_start(char **words, GError **error);
void child_stop(child *c);

/* Sends `request`, unless it is null, and waits for one line. `*text` gets the line, or the text of the
 * reason that is returned; free it with g_free. With `heartbeats`, an empty line renews the time. */
reason_kind child_ask(child *c, const char *request, double seconds, bool heartbeats, char **text);
