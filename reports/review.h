/* Stored JSON reports: reading them back, merging them, and judging them by a baseline and known failures. */
#pragma once

#include "reports/result.h"
#include "support/json.h"

/* What has been read so far. */
typedef struct {
  GArray *runs;     /* of stored_run, whose texts are interned */
  GPtrArray *cases; /* owned, until they are merged */
  GArray *unlisted; /* of suite_result: passes that a long run counted, but did not list */
} stored_reports;

stored_reports stored_reports_new(void);
void stored_reports_clear(stored_reports *s);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stored_reports, stored_reports_clear)

/* Adds one report. `path` is for errors. */
bool stored_reports_read(stored_reports *s, const char *path, const char *text, GError **error);
/* One case by itself, as report_json_case gives it. */
case_result *stored_case_read(const cJSON *object, GError **error);
/* Takes the cases. Of a case that ran several times with one seed, the worst result stands. */
run_result *stored_reports_merge(stored_reports *s);

/* What makes a case the same case in another run: its command, suite and name, and optionally its seed. Free
 * with g_free. */
char *case_key(const case_result *c, bool with_seed);
/* Whether `a` went worse than `b`: by its verdict, or else by its error. */
bool case_is_worse(const case_result *a, const case_result *b);

/* These two set the findings, in this order. */
void review_against_baseline(run_result *r, const run_result *baseline);
bool review_known_failures(run_result *r, const char *path, const char *text, GError **error);

/* Copies the texts. */
void review_add_finding(run_result *r, finding_kind kind, const char *label, const char *remark);
