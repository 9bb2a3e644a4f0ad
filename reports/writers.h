/* The reports. Each returns its whole text, to be freed with g_free. */
#pragma once

#include "reports/result.h"

/* `by_suite` gives a line per suite and details of its first failures; otherwise each case gets a line. */
char *report_terminal(const run_result *r, bool by_suite, bool colour);
char *report_json(const run_result *r);
char *report_junit(const run_result *r);
char *report_html(const run_result *r);
char *report_markdown(const run_result *r);
