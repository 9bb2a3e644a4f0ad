/* A case in words, for the terminal and for JUnit. */
#pragma once

#include "reports/result.h"

/* One line: why it did not pass, or what passed. Free with g_free. */
char *case_summary(const case_result *c);
/* Appends whole lines, each after `indent`: wrong gradients, faults, notes and the replay command. */
void case_details(GString *out, const case_result *c, const char *indent);

/* Users' names and lines may hold anything. This is valid UTF-8 in which control characters other than
 * newline and tab, and whatever else XML forbids, are spelled as \x1b. Free with g_free. */
char *printable(const char *text);
