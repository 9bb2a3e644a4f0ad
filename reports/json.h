/* The parts of the JSON report, which the HTML report embeds too. */
#pragma once

#include "reports/result.h"

#include <cJSON.h>

#define REPORT_FORMAT_STEM "vjpcheck.report.v"
#define REPORT_FORMAT REPORT_FORMAT_STEM "1"

/* Everything but the cases. */
cJSON *json_header(const run_result *r);
cJSON *json_case(const case_result *c);
/* A string, with invalid UTF-8 replaced. */
cJSON *json_text(const char *text);
/* Takes a tree and gives its text as one item, so that the trees of a long run are never all in memory. */
cJSON *json_printed(cJSON *tree);
/* Takes a tree. Free the text with g_free. */
char *json_finish(cJSON *tree);
