/* What the libFuzzer targets do with whatever a reader accepts. */
#pragma once

#include "harness/formats/program.h"
#include "reports/result.h"

/* Each target defines this. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input with a NUL after it, as files are read. Free with g_free. */
char *terminated(const uint8_t *data, size_t size);
/* Aborts unless a refusal says why. */
void expect_reason(const GError *error);

/* Whether evaluating it is quick enough to fuzz with. */
bool is_small(const graph *g);
/* Reads a file of this name, then evaluates, prints, differentiates and checks it. */
void exercise_file(const char *name, const uint8_t *data, size_t size);
/* Writes every report. */
void exercise_reports(const run_result *r);
/* The same for one case, which it takes. */
void exercise_case(case_result *c);
