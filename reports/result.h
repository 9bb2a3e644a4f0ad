/* What a run found. Every report is written from this record alone. */
#pragma once

#include "kernels/tensor/arena.h"
#include "kernels/tensor/type.h"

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
  const char *input;
  int index;
  verdict verdict;
  int64_t elements;
  double error; /* the worst element's, over the largest true entry */
  bool zero;    /* the true gradient is zero, up to rounding, at every point */
  mismatch worst;
  const char *looks_like; /* or NULL */
  const char *caused_by;  /* the input whose fault this one only inherits, or NULL */
} gradient_result;

typedef struct {
  int number;
  const char *text, *origin; /* origin may be NULL */
} source_line;

typedef struct {
  const char *input; /* the first gradient that it spoils */
  const char *file;
  source_line *lines;
  int line_count;
  const char *forward_op, *forward_file; /* NULL if unknown */
  source_line forward_line;
} fault;

typedef struct {
  const char *name;
  int64_t value;
  const char *json; /* if set, the value is this JSON text instead */
} parameter;

/* Everything that a case points to lives in its `memory`, or is static. */
typedef struct {
  arena *memory;
  const char *suite, *name;
  verdict verdict;
  const char *message; /* why it did not pass, where the gradients do not say */
  const char *replay;  /* a shell command, or NULL */
  parameter *params;
  int param_count;
  gradient_result *gradients;
  int gradient_count;
  fault *faults;
  int fault_count;
  const char **notes; /* what was inferred, and what was not checked */
  int note_count;
  int points;
  double seconds;
} case_result;

case_result *case_new(const char *suite, const char *name);
void case_free(case_result *c);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(case_result, case_free)
void case_note(case_result *c, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sets the message, and the verdict if it is worse. */
void case_conclude(case_result *c, verdict v, const char *format, ...) G_GNUC_PRINTF(3, 4);

typedef struct {
  const char *name;
  int64_t cases[VERDICT_COUNT], elements;
  double worst_error, seconds; /* the error is over passing gradients that are not zero */
} suite_result;

typedef struct {
  const char *command;
  uint64_t seed;
  bool keeps_passes; /* if not, a passing case is only counted */
  GArray *suites;    /* of suite_result */
  GPtrArray *cases;  /* a suite's cases are consecutive */
  double seconds;
} run_result;

run_result *run_new(const char *command, uint64_t seed, bool keeps_passes);
void run_free(run_result *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(run_result, run_free)
/* Takes the case. Its suite's name must outlive the run. */
void run_add(run_result *r, case_result *c);
int64_t run_count(const run_result *r, verdict v);
/* A run that checked nothing is an error. */
verdict run_verdict(const run_result *r);
