/* The parts of the JSON report, which the HTML report embeds too. */
#pragma once

#include "reports/result.h"
#include "support/json.h"

#define REPORT_FORMAT_STEM "vjpcheck.report.v"
#define REPORT_FORMAT REPORT_FORMAT_STEM "1"

/* Everything but the cases. */
cJSON *report_json_header(const run_result *r);
cJSON *report_json_case(const case_result *c);
/* Takes a tree and gives its text as one item, so that the trees of a long run are never all in memory. */
cJSON *json_printed(cJSON *tree);
