/* What a run comes to: the things that deserve attention, and the words that every report opens with. */
#pragma once

#include "reports/result.h"

/* As in JSON: "newly_failing". */
const char *finding_name(finding_kind kind);
/* As a heading: "Newly failing". */
const char *finding_title(finding_kind kind);
/* Whether a finding of this kind keeps the run from exiting with 0. */
bool finding_blocks(const run_result *r, finding_kind kind);
finding_kind case_finding(const case_result *c);
/* Free with g_free. */
char *finding_label(const run_finding *f);

/* Of run_finding, by kind and then in the cases' order. */
GArray *run_findings(const run_result *r);
/* Where the findings of the same kind as the one at `first` end. */
guint findings_end(const GArray *findings, guint first);

/* The exit code. It is run_verdict, unless a baseline or a list of known failures says otherwise. */
verdict run_outcome(const run_result *r);

/* Each text is one line, which may hold users' text. */
typedef struct {
  verdict outcome;
  bool tolerant;    /* the outcome is a pass although something failed or went missing */
  const char *word; /* "PASS", "FAIL", ..., or "TOLERATED" */
  char *counts;     /* "5 passed, 3 failed" */
  char *changes;    /* "1 newly failing, 2 fixed", or null if there was nothing to compare with */
  char *checked, *unchecked, *provenance;
} overview;

overview run_overview(const run_result *r);
void overview_clear(overview *o);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(overview, overview_clear)
