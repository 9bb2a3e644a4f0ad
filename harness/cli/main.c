#include "harness/cli/commands.h"

#include "support/error.h"
#include "support/files.h"

#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
  const char *name, *summary;
  int (*run)(char ***args);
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

int main(int argc, char **argv) {
  /* Only the character set follows the locale: numbers are always read and written with a point. */
  (void)setlocale(LC_CTYPE, "");
  /* Scratch is freed and wanted again all the time. Handing it back to the system would fault it in afresh.
   */
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION, give_up, NULL);
  program_path = argv[0];
  files_protect_inputs();

  for (size_t i = 0; argc > 1 && i < G_N_ELEMENTS(commands); i++) {
    if (strcmp(argv[1], commands[i].name) != 0) continue;
    g_autofree char *title = g_strconcat("vjpcheck ", commands[i].name, NULL);
    g_auto(GStrv) args = g_strdupv(argv + 1);
    g_set_prgname(title);
    return commands[i].run(&args);
  }
  g_autoptr(GError) error = NULL;
  g_autofree char *help = usage();
  if (argc == 2 && !strcmp(argv[1], "--version"))
    print_text("vjpcheck " VJPCHECK_VERSION "\n", &error);
  else if (argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")))
    print_text(help, &error);
  else
    refuse(&error, "%s%s\n\n%s", argc > 1 ? "there is no command " : "a command is needed",
           argc > 1 ? argv[1] : "", g_strchomp(help));
  return error ? complain(error) : 0;
}
