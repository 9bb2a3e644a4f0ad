/* A case in words, for all the reports. */
#pragma once

#include "reports/result.h"
#include "support/text.h"

/* What a case is called, in reports and in a file of known failures. Free with g_free. */
char *case_label(const case_result *c);
/* "n=7 stride=2". Free with g_free. */
char *case_parameters(const case_result *c);
/* One line: why it did not pass, or what passed. Free with g_free. */
char *case_summary(const case_result *c);
/* Appends whole lines, each after `indent`: wrong gradients, faults, notes and the replay command. */
void case_details(GString *out, const case_result *c, const char *indent);

/* "lines 3, 4 and 2 more". Free with g_free. */
char *line_list(const int *lines, int count);
/* "1 case", "2 cases" */
void append_count(GString *out, int64_t count, const char *noun);
/* "3e-15", or "0" */
short_text error_text(double error);
/* The decimal digits of agreement that a relative error leaves, from 0 to 16. */
double digits_of(double error);
