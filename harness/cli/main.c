#include "harness/cli/commands.h"

#include "support/clock.h"
#include "support/files.h"
#include "support/text.h"

#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
  const char *name, *summary;
  command *run;
} commands[] = {
    {"check", "check the gradients of StableHLO, ONNX or TorchLean graphs", command_check},
    {"mutate", "plant faults in a backward, to show that its check has teeth", command_mutate},
    {"bridges", "check the built-in lowerings on generated cases", command_bridges},
    {"fuzz", "fuzz lowerings, and shrink what fails", command_fuzz},
    {"replay", "rerun saved cases", command_replay},
    {"emit", "write a right backward for a forward", command_emit},
    {"run", "evaluate a graph on .npy inputs", command_run},
    {"report", "merge JSON reports, and compare them with a baseline", command_report},
    {"convert", "write an ONNX model as TorchLean JSON, or a model as StableHLO", command_convert},
};

static char *usage(void) {
  GString *text =
      g_string_new("vjpcheck checks that a backward graph computes the gradient of its forward.\n\n"
                   "Usage: vjpcheck COMMAND [OPTION...]\n\n");
  for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
    g_string_append_printf(text, "  %-9s %s\n", commands[i].name, commands[i].summary);
  g_string_append(text, "\n`vjpcheck COMMAND --help` lists a command's options.\nExit codes: 0 pass, 1 fail, "
                        "2 error, 3 inconclusive.\n");
  return g_string_free(text, FALSE);
}

/* GLib ends the program with a signal when an allocation fails. Estimates should come first; this is for
 * where they fall short. */
static void give_up(const char *domain, GLogLevelFlags level, const char *message, void *unused) {
  (void)fprintf(stderr, "vjpcheck: the system has no more memory or threads to give: %s\n", message);
  _exit(VERDICT_ERROR);
}

static bool dispatch(invocation *call, GError **error) {
  const char *name = call->words[1];
  for (size_t i = 0; name && i < G_N_ELEMENTS(commands); i++) {
    if (strcmp(name, commands[i].name) != 0) continue;
    g_autofree char *title = g_strconcat("vjpcheck ", name, nullptr);
    g_set_prgname(title);
    append_word(call->rerun, call->words[0]);
    append_word(call->rerun, name);
    return commands[i].run(call, error);
  }
  g_autofree char *help = usage();
  bool alone = name && !call->words[2];
  if (alone && !strcmp(name, "--version")) return write_text("-", "vjpcheck " VJPCHECK_VERSION "\n", error);
  if (alone && g_strv_contains((const char *[]){"--help", "-h", "help", nullptr}, name))
    return write_text("-", help, error);
  return refuse(error, "%s%s\n\n%s", name ? "there is no command " : "a command is needed", name ? name : "",
                g_strchomp(help));
}

int main(int argc, char **argv) {
  /* Only the character set follows the locale: numbers are always read and written with a point. */
  (void)setlocale(LC_CTYPE, "");
  /* Scratch is freed and wanted again all the time. Handing it back to the system would refault it. */
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_MXFAST, 0); /* each case would pay to merge the fast bins */
  g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION, give_up, nullptr);
  files_protect_inputs();

  g_autoptr(GString) rerun = g_string_new(nullptr);
  g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
  g_autofree char **words = g_memdup2(argv, sizeof *argv * (size_t)(argc + 1));
  invocation call = {words, .rerun = rerun, .started = clock_seconds(), strings, lists};
  g_autoptr(GError) error = nullptr;
  if (dispatch(&call, &error)) return (int)call.outcome;
  complain(error);
  return call.outcome ? (int)call.outcome : VERDICT_ERROR;
}
