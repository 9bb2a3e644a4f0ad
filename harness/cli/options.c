#include "harness/cli/commands.h"

#include "support/budget.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/text.h"

#include <math.h>
#include <signal.h>
#include <string.h>

enum { DEFAULT_SEED = 1, MOST_JOBS = 1024 };

typedef struct {
  char *seed, *oracle, *memory;
  int jobs;
} shared_texts;

static bool parse_memory(const char *text, GError **error) {
  static const char units[] = "KMGT";
  char *end = nullptr;
  double bytes = g_ascii_strtod(text, &end);
  const char *unit = *end ? strchr(units, g_ascii_toupper(*end)) : nullptr;
  if (unit) bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
  end += unit != nullptr;
  if (!(bytes >= 1 && bytes < 0x1p62) ||
      (*end && g_ascii_strcasecmp(end, "B") != 0 && g_ascii_strcasecmp(end, "iB") != 0))
    return refuse(error, "--memory takes a size such as 800M or 16G, not %s", text);
  budget_set((int64_t)bytes);
  return true;
}

static bool apply(const shared_texts *given, check_options *o, GError **error) {
  if (o->edges && o->no_edges) return refuse(error, "give --edges or --no-edges, not both");
  o->seed = DEFAULT_SEED;
  if (given->seed && !g_ascii_string_to_unsigned(given->seed, 10, 0, G_MAXUINT64, &o->seed, nullptr))
    return refuse(error, "--seed takes a whole number from 0 to 2^64 - 1, not %s", given->seed);
  o->oracle = !given->oracle ? ORACLE_AUTO : strcmp(given->oracle, "probe") ? ORACLE_JACOBIAN : ORACLE_PROBE;
  if (o->oracle == ORACLE_JACOBIAN && strcmp(given->oracle, "jacobian") != 0)
    return refuse(error, "--oracle is jacobian or probe, not %s", given->oracle);
  if (given->jobs < 0 || given->jobs > MOST_JOBS)
    return refuse(error, "--jobs takes a number from 1 to %d, or 0 for one per core", MOST_JOBS);
  parallel_set_jobs(given->jobs);
  return !given->memory || parse_memory(given->memory, error);
}

static bool have_own_files(const GOptionEntry *reports, GError **error) {
  for (const GOptionEntry *a = reports; a->long_name; a++) {
    const char *path = *(char **)a->arg_data;
    if (path && !*path) return refuse(error, "--%s needs the name of a file", a->long_name);
    /* `--junit *.mlir` would write over the first graph. */
    if (path && (path_has_extension(path, ".mlir") || path_has_extension(path, ".onnx") ||
                 path_has_extension(path, ".npy")))
      return refuse(error, "--%s takes the name of a report to write, and %s is that of an input",
                    a->long_name, path);
    for (const GOptionEntry *b = reports; path && b < a; b++)
      if (!g_strcmp0(path, *(char **)b->arg_data) && strcmp(path, "/dev/null") != 0)
        return refuse(error, "--%s and --%s cannot both be written to %s", b->long_name, a->long_name, path);
  }
  return true;
}

/* Sets `joined` to the value in --name=value or -j4. */
static const GOptionEntry *entry_for(const GOptionEntry *e, const char *word, const char **joined) {
  for (; word[0] == '-' && e->long_name; e++) {
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    if (word[1] == '-' ? length != 2 + strlen(e->long_name) || !g_str_has_prefix(word + 2, e->long_name)
                       : !word[1] || word[1] != e->short_name)
      continue;
    *joined = word[length] ? word + length + (word[1] == '-') : nullptr;
    return e;
  }
  return nullptr;
}

/* GLib would take an option for a value, 010 for 8, and -j4 for two options. So it is only given words of the
 * form --name=value. Those of the first `repeated` entries go into the replay command as well. */
static bool sort_words(invocation *call, const GOptionEntry *entries, guint repeated, GStrvBuilder *options,
                       GError **error) {
  char **operand = call->words, **word = call->words + 2;
  for (; *word && strcmp(*word, "--") != 0; word++) {
    const char *text = nullptr;
    const GOptionEntry *e = entry_for(entries, *word, &text);
    if (!e && (*word)[0] == '-' && (*word)[1])
      g_strv_builder_add(options, *word);
    else if (!e)
      *operand++ = *word;
    if (!e) continue;
    bool takes_next = !text && e->arg != G_OPTION_ARG_NONE;
    if (takes_next) text = *++word;
    if (takes_next && (!text || g_str_has_prefix(text, "--") || entry_for(entries, text, &text)))
      return refuse(error, "--%s needs a value: %s", e->long_name, e->arg_description);
    gint64 number = 0;
    if (e->arg == G_OPTION_ARG_INT &&
        !g_ascii_string_to_signed(text, 10, G_MININT + 1, G_MAXINT, &number, nullptr))
      return refuse(error, "--%s takes a whole number, not %s", e->long_name, text);
    g_autofree char *spelt = e->arg == G_OPTION_ARG_INT
                                 ? g_strdup_printf("--%s=%d", e->long_name, (int)number)
                                 : g_strconcat("--", e->long_name, text ? "=" : nullptr, text, nullptr);
    g_strv_builder_add(options, spelt);
    if (e < entries + repeated && call->repeated) g_ptr_array_add(call->repeated, g_strdup(spelt));
    bool apart = text && *text != '-';
    if (apart) spelt[2 + strlen(e->long_name)] = '\0';
    if (e < entries + repeated) append_word(call->rerun, spelt);
    if (e < entries + repeated && apart) append_word(call->rerun, text);
  }
  for (word += *word != nullptr; *word; word++) *operand++ = *word;
  *operand = nullptr;
  return true;
}

static void add_entries(GArray *all, const GOptionEntry *e) {
  for (; e && e->long_name; e++) g_array_append_val(all, *e);
}

static void note_signal(int number) { interrupted = true; }

bool parse_options(invocation *call, const command_help *help, GError **error) {
  shared_texts given = {};
  const GOptionEntry for_verdicts[] = {
      OPTION("oracle", FILENAME, given.oracle,
             "Difference every element, or along directions (default: by size)", "jacobian|probe"),
      OPTION("seed", FILENAME, given.seed, "Seed for shapes and points (default 1)", "N"),
      {0}};
  const GOptionEntry for_reports[] = {
      OPTION("json", FILENAME, call->json, "Write a JSON report", "FILE"),
      OPTION("junit", FILENAME, call->junit, "Write a JUnit XML report", "FILE"),
      OPTION("html", FILENAME, call->html, "Write a self-contained HTML report", "FILE"),
      OPTION("markdown", FILENAME, call->markdown, "Write a short Markdown report", "FILE"),
      {0}};
  const GOptionEntry for_all[] = {
      {"jobs", 'j', 0, G_OPTION_ARG_INT, &given.jobs, "Threads to use (default: one per core)", "N"},
      OPTION("memory", FILENAME, given.memory, "Recompute values to stay within this (default: what is free)",
             "SIZE"),
      {0}};
  g_autoptr(GArray) all = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
  add_entries(all, help->entries);
  if (help->gives_verdicts) add_entries(all, for_verdicts);
  guint repeated = all->len;
  add_entries(all, help->run_entries);
  if (help->gives_verdicts || help->only_reports) add_entries(all, for_reports);
  if (!help->only_reports) add_entries(all, for_all);
  const GOptionEntry *entries = (const GOptionEntry *)(const void *)all->data;

  g_autoptr(GStrvBuilder) options = g_strv_builder_new();
  g_strv_builder_add(options, "vjpcheck");
  if (!sort_words(call, entries, repeated, options, error)) return false;
  g_auto(GStrv) words = g_strv_builder_end(options);
  g_autoptr(GOptionContext) context = g_option_context_new(help->usage);
  g_autofree char *example = g_strconcat("Example:\n  ", help->example, nullptr);
  g_option_context_set_summary(context, help->summary);
  g_option_context_set_description(context, example);
  g_option_context_set_help_enabled(context, help->summary != nullptr);
  g_option_context_add_main_entries(context, entries, nullptr);
  if (!g_option_context_parse_strv(context, &words, error)) return false;
  for (const GOptionEntry *e = entries; e->long_name; e++) {
    if (e->arg == G_OPTION_ARG_FILENAME) g_ptr_array_add(call->strings, *(char **)e->arg_data);
    if (e->arg == G_OPTION_ARG_FILENAME_ARRAY) g_ptr_array_add(call->lists, *(char ***)e->arg_data);
  }
  if (!given.seed) g_string_append_printf(call->rerun, " --seed %d", DEFAULT_SEED);
  call->options.exhibits = call->json || call->html;
  for (const int *number = (const int[]){SIGINT, SIGTERM, 0}; *number && help->gives_verdicts; number++)
    sigaction(*number, &(struct sigaction){.sa_handler = note_signal}, nullptr);
  return have_own_files(for_reports, error) && apply(&given, &call->options, error);
}
