/* The commands. Each takes its own name as args[0], and returns the exit code. */
#pragma once

#include "harness/check/subject.h"
#include "reports/result.h"

int command_bridges(char ***args);
int command_fuzz(char ***args);
int command_replay(char ***args);
int command_check(char ***args);
int command_mutate(char ***args);
int command_run(char ***args);
int command_emit(char ***args);
int command_report(char ***args);
int command_convert(char ***args);

/* The options that commands share. */
typedef struct {
  char *seed_text, *memory_text, *oracle_text, *json, *junit, *html, *markdown;
  int jobs;
  /* Parsed: */
  uint64_t seed;
  oracle_choice oracle;
  double started;
} shared_options;

void shared_options_clear(shared_options *o);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(shared_options, shared_options_clear)

typedef struct {
  const char *usage, *summary, *example;
  const GOptionEntry *entries;
  bool gives_verdicts;
  bool only_reports; /* it writes reports, and evaluates nothing */
} command_help;

/* Leaves the command's name and its operands in `args`, and applies --jobs and --memory. */
bool parse_options(char ***args, const command_help *help, shared_options *o, GError **error);

/* Prints the message, and returns the exit code for an error. */
int complain(const GError *error);
/* Writes to standard output, and says whether all of it got there. */
bool print_text(const char *text, GError **error);
/* A file, whole or not at all; "-" is standard output. */
bool write_text(const char *path, const char *text, GError **error);

/* Whether a report was asked for that has an entry for each passing case. */
bool lists_passes(const shared_options *o);
/* Records an error of the run as a whole as a case, so that no report of it reads as a pass. */
void add_run_error(run_result *r, const GError *error);
/* Writes the reports, and returns the exit code. */
int finish_run(run_result *r, const shared_options *o, bool by_suite);

/* Appends a space and a word, quoted for the shell if it needs it. */
void append_word(GString *command, const char *word);
/* How this program was invoked, for replay commands. */
extern const char *program_path;
