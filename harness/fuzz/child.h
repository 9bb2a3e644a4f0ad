/* A command that is talked to in lines, and that may crash, hang or flood. It runs in a process group of its
 * own, all of which is killed when it is stopped. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct child child;

typedef enum { HEARD_LINE, HEARD_CRASH, HEARD_HANG, HEARD_NONSENSE, HEARD_INTERRUPT } heard;

/* Set by a signal handler, to end any wait. */
extern volatile sig_atomic_t interrupted;

child *child_start(char **words, GError **error);
void child_stop(child *c);

/* Sends `request`, unless it is NULL, and waits for one line. `*text` gets the line, or what went wrong; free
 * it with g_free. With `heartbeats`, an empty line renews the time. */
heard child_ask(child *c, const char *request, double seconds, bool heartbeats, char **text);
