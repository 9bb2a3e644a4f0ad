/* A case in words, for all the reports. */
#pragma once

#include "reports/result.h"

/* What a case is called, in reports and in a file of known failures. Free with g_free. */
char *case_label(const case_result *c);
/* "n=7 stride=2". Free with g_free. */
char *case_parameters(const case_result *c);
/* One line: why it did not pass, or what passed. Free with g_free. */
char *case_summary(const case_result *c);
/* Appends whole lines, each after `indent`: wrong gradients, faults, notes and the replay command. */
void case_details(GString *out, const case_result *c, const char *indent);

/* Users' names and lines may hold anything. This is valid UTF-8 in which control characters other than
 * newline and tab, and whatever else XML forbids, are spelled as \x1b. Free with g_free. */
char *printable(const char *text);
/* The same, with newlines spelled too. */
char *printable_line(const char *text);
/* At most this many characters of valid UTF-8, and "..." if there were more. Free with g_free. */
char *clipped(const char *text, long most);

/* "1 case", "2 cases" */
void append_count(GString *out, int64_t count, const char *noun);
/* "3e-15", or "0" */
short_text error_text(double error);
/* The decimal digits of agreement that a relative error leaves, from 0 to 16. */
double digits_of(double error);
