/* The reports. Each returns its whole text, to be freed with g_free. */
#pragma once

#include "reports/result.h"
#include "support/json.h"

/* `by_suite` gives a line per suite and details of its first failures; otherwise each case gets a line. */
char *report_terminal(const run_result *r, bool by_suite, bool colour);
char *report_json(const run_result *r);
char *report_junit(const run_result *r);
char *report_html(const run_result *r);
char *report_markdown(const run_result *r);

/* The parts of the JSON report, which the HTML report embeds too. */
#define REPORT_FORMAT_STEM "vjpcheck.report.v"
#define REPORT_FORMAT REPORT_FORMAT_STEM "1"

/* Everything but the cases. */
cJSON *report_json_header(const run_result *r);
cJSON *report_json_case(const case_result *c);
/* Takes a tree and gives its text as one item, so that the trees of a long run are never all in memory. */
cJSON *json_printed(cJSON *tree);
