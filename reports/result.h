/* What a run found. Every report is written from this record alone. */
#pragma once

#include "reports/exhibit.h"
#include "reports/reason.h"

/* Each is also the exit code. */
typedef enum { VERDICT_PASS, VERDICT_FAIL, VERDICT_ERROR, VERDICT_INCONCLUSIVE, VERDICT_COUNT } verdict;

const char *verdict_name(verdict v);
/* Of two verdicts, the one that decides a run: fail, then error, then inconclusive. */
verdict verdict_worse(verdict a, verdict b);

/* The element that differs most, of those past their tolerance. */
typedef struct {
  dims element;
  double emitted, reference, tolerance;
  int64_t count; /* how many are past it; 0 if there is no mismatch */
} mismatch;

typedef struct {
  const char *name;
  double value;
} named_number;

typedef struct {
  const char *input;
  int index;
  verdict verdict;
  int64_t elements;
  double error; /* the worst element's, over the largest true entry */
  bool zero;    /* the true gradient is zero, up to rounding, at every point */
  mismatch worst;
  named_number *inputs; /* at that element */
  int input_count;
  const reason *looks_like; /* or null */
  const char *caused_by;    /* the input whose fault this one only inherits, or null */
  int depth;                /* its place among the gradients, from 0 for the one nearest the outputs */
} gradient_result;

static inline bool gradient_is_judged(const gradient_result *g) { return g->verdict <= VERDICT_FAIL; }

typedef struct {
  int number;
  const char *text, *origin; /* origin may be null */
} source_line;

typedef struct {
  const char *input; /* the first gradient that it spoils */
  const char *file;
  source_line *lines;
  int line_count;
  const char *forward_op, *forward_file; /* null if unknown */
  source_line forward_line;
} fault;

typedef struct {
  const char *name;
  int64_t value;
  const char *json; /* a value that is not an integer, as JSON text; or null */
} parameter;

/* Why something deserves a reviewer's attention, the most pressing first. */
typedef enum {
  FINDING_NONE,
  FINDING_NEWLY_FAILING,
  FINDING_FAILING, /* there is no baseline to say since when */
  FINDING_KNOWN_BUT_PASSING,
  FINDING_STILL_FAILING,
  FINDING_LOST_DIGITS,
  FINDING_VANISHED,
  FINDING_KNOWN_BUT_ABSENT,
  FINDING_KNOWN,
  FINDING_FIXED,
  FINDING_ADDED,
  FINDING_KINDS
} finding_kind;

/* One invocation whose stored report was read. The seed is in decimal. */
typedef struct {
  const char *command, *version, *seed;
  double seconds;
  int shard, shards;   /* `shard` counts from 0; no shards for a whole run */
  const char *summary; /* as in run_result */
} stored_run;

/* The suite of cases that are named by their file, and need no other name before theirs. */
#define FILE_SUITE "graphs"

/* Everything that a case points to lives in its `memory`, or is static, except its two growing lists. */
typedef struct {
  arena *memory;
  const char *suite, *name;
  verdict verdict;
  const reason *why;  /* null where the gradients say it all */
  const char *replay; /* a shell command, or null */
  parameter *params;
  int param_count;
  gradient_result *gradients;
  int gradient_count;
  fault *faults;
  int fault_count;
  const char **notes; /* what was inferred, and what was not checked */
  int note_count;
  int points, planned_points;
  double checked_to; /* the least error in an op's backward that would have shown, for the weakest; or 0 */
  int *unchecked, unchecked_count; /* the lines of the ops that this leaves out */
  bool one_sided;                  /* no point reached the other side of some decision */
  double seconds;
  GPtrArray *exhibits; /* of exhibit, or null */

  /* Only for a case that was read from a report: */
  const char *command, *seed;
  bool has_namesake; /* from another seed */
  finding_kind finding;
  const char *remark; /* on the finding, or null */
} case_result;

case_result *case_new(const char *suite, const char *name);
/* One that could not be checked, and why. */
case_result *case_in_error(const char *suite, const char *name, const char *why);
void case_free(case_result *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(case_result, case_free)
void case_note(case_result *c, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The worst verdict stands, with a copy of the first reason that is given for it. */
void case_conclude(case_result *c, verdict v, const reason *why);
/* Does nothing if there is no error. */
void case_report_error(case_result *c, const GError *error);
/* Over its gradients that are not zero. NaN if that of any is. */
double case_worst_error(const case_result *c);
/* The gradient of the argument at this position, or null. */
const gradient_result *case_gradient(const case_result *c, int index);

typedef struct {
  finding_kind kind;
  const char *label, *remark; /* the label only if there is no case; the remark may be null */
  const case_result *c;
} run_finding;

typedef struct {
  const char *name, *command;
  int64_t cases[VERDICT_COUNT], gradients, elements;
  double worst_error, seconds; /* the error is over passing gradients that are not zero */
} suite_result;

typedef struct {
  const char *command;
  uint64_t seed;
  bool keeps_passes; /* if not, a passing case is only counted */
  GArray *suites;    /* of suite_result */
  GPtrArray *cases;  /* a suite's cases are consecutive */
  double seconds;
  int shard, shards;                  /* as in stored_run */
  const char *summary;                /* lines on what a campaign covered and found, or null */
  double checked_to;                  /* the weakest of the passing cases */
  int64_t unmeasured, partly_checked; /* how many of those have no such figure, or leave lines out */
  int64_t one_sided;                  /* or a side of a decision */
  int64_t exhibited;                  /* how many numbers the cases' exhibits hold */

  /* Only for stored runs, merged and reviewed: */
  GArray *stored, *baseline; /* of stored_run, or null */
  GArray *caseless;          /* of run_finding: those that are not about one of `cases` */
  GStringChunk *texts;       /* of those findings */
  bool strict;
} run_result;

run_result *run_new(const char *command, uint64_t seed, bool keeps_passes);
void run_free(run_result *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run_result, run_free)
/* Takes the case. Its suite's name must outlive the run. */
void run_add(run_result *r, case_result *c);
static inline const suite_result *run_suite(const run_result *r, guint i) {
  return &g_array_index(r->suites, suite_result, i);
}
bool suite_holds(const suite_result *s, const case_result *c);
int64_t suite_size(const suite_result *s);
verdict suite_verdict(const suite_result *s);
int64_t run_count(const run_result *r, verdict v);
/* A run that checked nothing is an error. */
verdict run_verdict(const run_result *r);
