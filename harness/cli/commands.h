/* The commands, and what they share. */
#pragma once

#include "harness/jobs/jobs.h"
#include "support/error.h"
#include "support/json.h"
#include "support/progress.h"

/* One run of a command. */
typedef struct {
  char **words; /* all of the command line; after parse_options, the operands */
  check_options options;
  char *json, *junit, *html, *markdown;
  GString *rerun;      /* a command that repeats it, once the operands are added */
  GPtrArray *repeated; /* the options of that command, as --name=value; or null if they are not wanted */
  double started;
  GPtrArray *strings, *lists; /* that the options point to */
  verdict outcome;
} invocation;

/* One that returns false exits with 2, unless it has set another outcome. */
typedef bool command(invocation *call, GError **error);
command command_bridges, command_fuzz, command_replay, command_check, command_mutate, command_run,
    command_emit, command_report, command_convert;

typedef struct {
  const char *usage, *summary, *example; /* without a summary there is no --help */
  const GOptionEntry *entries;           /* they bear on a case's verdict, so a replay repeats them */
  const GOptionEntry *run_entries;       /* the others; either may be null */
  bool gives_verdicts;
  bool only_reports; /* it writes reports, and evaluates nothing */
} command_help;

/* Also applies --jobs and --memory. For a command that gives verdicts, SIGINT and SIGTERM then end the run in
 * good order. */
bool parse_options(invocation *call, const command_help *help, GError **error);

// clang-format off
#define OPTION(name, kind, variable, ...) {name, 0, 0, G_OPTION_ARG_##kind, &(variable), __VA_ARGS__}
#define MODEL_OPTIONS(model) \
  OPTION("dim", FILENAME_ARRAY, (model).dimensions, "Bind a model's symbolic dimension", "NAME=N"), \
  OPTION("parameters", NONE, (model).all_parameters, "Make a model's float weights arguments, after its inputs"), \
  OPTION("parameter", FILENAME_ARRAY, (model).parameters, "Likewise, but only the weights whose names match", "GLOB")
#define SOURCE_OPTIONS(emitter, plugin, timeout) \
  OPTION("emitter", FILENAME, emitter, "Get lowerings from this shell command", "COMMAND"), \
  OPTION("plugin", FILENAME, plugin, "Get them from this shared library", "FILE"), \
  OPTION("timeout", DOUBLE, timeout, "Take a longer silence for a hang (default 10)", "SECONDS")
// clang-format on

/* check.c: reruns a case that `check --corpus` saved at `path`. */
case_result *replay_check(const invocation *replay, const cJSON *saved, const char *path);

/* output.c */
void complain(const GError *error);
/* A file, whole or not at all; "-" is standard output. */
bool write_text(const char *path, const char *text, GError **error);
/* Whether a report was asked for that has an entry for each passing case. */
bool lists_passes(const invocation *call);
/* An error of the run as a whole becomes a case, so that no report of it reads as a pass; so does an
 * interruption. Each does nothing if there was none. */
void add_run_error(run_result *r, const GError *error);
void add_interruption(run_result *r);
/* Both set the outcome. The second prints the terminal's report too. */
void write_reports(invocation *call, run_result *r);
void finish_run(invocation *call, run_result *r, bool by_suite);

/* targets.c: from the paths on a command line to the things to check. */
typedef struct {
  const char *name, *forward, *backward; /* the last two are paths; there may be no backward */
  const char *flaw;                      /* if set, why it cannot be checked */
} target;

/* Folders are searched for graph files at any depth, in name order. NAME.fwd.EXT and NAME.bwd.EXT make one
 * target, whichever of them is named. Returns an array of `target`. */
GArray *find_targets(char **paths, const char *backward, arena *memory);
