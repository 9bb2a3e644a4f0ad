/* The README's examples run, and print what it says that they print. */
#include "tests/helpers.h"

#define PROMPT "$ build/vjpcheck "

static outcome run_example(const char *arguments) {
  g_autofree char *quoted = g_shell_quote(VJPCHECK_PROGRAM),
                  *line = g_strconcat(quoted, " ", arguments, nullptr);
  g_auto(GStrv) words = nullptr;
  cr_assert(g_shell_parse_argv(line, nullptr, &words, nullptr), "%s", line);
  return run_command((const char *const *)words);
}

/* The lines shown must come in that order. "..." stands for the rest of a line. */
static const char *find_shown_line(const char *output, char *shown) {
  if (g_str_has_suffix(shown, "...")) shown[strlen(shown) - strlen("...")] = '\0';
  const char *found = strstr(output, shown);
  cr_assert(found, "no '%s' in: %s", shown, output);
  return found + strlen(shown);
}

Test(readme, the_examples_print_what_is_shown) {
  g_autofree char *text = nullptr;
  cr_assert(g_file_get_contents(SOURCE_ROOT "/README.md", &text, nullptr, nullptr));
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  g_auto(outcome) last = {};
  const char *unread = nullptr;
  int examples = 0;
  for (char **line = lines; *line; line++) {
    if (g_str_has_prefix(*line, PROMPT)) {
      outcome_clear(&last);
      last = run_example(*line + strlen(PROMPT));
      bool is_shown_failing = line[1] && g_str_has_prefix(line[1], "FAIL");
      cr_assert_eq(last.code, is_shown_failing ? VERDICT_FAIL : VERDICT_PASS, "%s: %s%s", *line, last.out,
                   last.err);
      unread = last.out;
      examples++;
    } else if (g_str_has_prefix(*line, "```")) {
      unread = nullptr;
    } else if (unread) {
      unread = find_shown_line(unread, *line);
    }
  }
  cr_assert_gt(examples, 0);
}
