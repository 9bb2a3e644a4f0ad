/* The file of known failures. Each line is `VERDICT PATTERN # REASON`. The verdict is named so that a wrong
 * gradient's entry does not go on to excuse a file that can no longer be read. */
#include "reports/describe.h"
#include "reports/review.h"
#include "support/error.h"

#include <string.h>

typedef struct {
  verdict verdict;
  const char *pattern, *reason;
  GPatternSpec *compiled;
  bool met_a_case, met_a_failure;
} entry;

static void entry_clear(void *e) { g_pattern_spec_free(((entry *)e)->compiled); }

/* The entry points into `line`, which is cut up. */
static bool parse_entry(char *line, entry *e, GError **error) {
  char *comment = strchr(line, '#');
  while (comment && !g_ascii_isspace(comment[-1])) comment = strchr(comment + 1, '#');
  if (comment) *comment = '\0', e->reason = g_strstrip(comment + 1);
  char *rest = line + strcspn(line, " \t");
  if (*rest) *rest++ = '\0';
  e->pattern = g_strstrip(rest);
  for (e->verdict = VERDICT_FAIL; strcmp(line, verdict_name(e->verdict)) != 0;)
    if (++e->verdict == VERDICT_COUNT)
      return refuse(error, "it starts with %s, not with fail, error or inconclusive", line);
  if (!*e->pattern) return refuse(error, "it names no case");
  if (!e->reason || !*e->reason) return refuse(error, "it gives no reason");
  e->compiled = g_pattern_spec_new(e->pattern);
  return true;
}

static void excuse(case_result *c, entry *entries, guint count) {
  case_result seedless = *c;
  seedless.has_namesake = false;
  g_autofree char *label = case_label(&seedless), *valid = g_utf8_make_valid(label, -1);
  for (entry *e = entries; e < entries + count; e++) {
    if (!g_pattern_spec_match_string(e->compiled, valid)) continue;
    e->met_a_case = true, e->met_a_failure |= c->verdict != VERDICT_PASS;
    if (c->verdict != e->verdict || c->finding == FINDING_KNOWN) continue;
    c->remark = c->remark ? arena_printf(c->memory, "%s (%s)", e->reason, c->remark)
                          : arena_string(c->memory, e->reason);
    c->finding = FINDING_KNOWN;
  }
}

bool review_known_failures(run_result *r, const char *path, const char *text, GError **error) {
  if (!g_utf8_validate(text, -1, nullptr)) return refuse(error, "%s: this is not UTF-8 text", path);
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(entry));
  g_array_set_clear_func(entries, entry_clear);
  for (int i = 0; lines[i]; i++) {
    char *line = g_strstrip(lines[i]);
    entry e = {};
    g_autoptr(GError) flaw = nullptr;
    if (!*line || *line == '#') continue;
    if (!parse_entry(line, &e, &flaw))
      return refuse(error, "%s:%d: %s. A line reads like: fail pool/* # the reason", path, i + 1,
                    flaw->message);
    g_array_append_val(entries, e);
  }
  entry *all = (entry *)(void *)entries->data;
  for (guint i = 0; all && i < r->cases->len; i++) excuse(r->cases->pdata[i], all, entries->len);
  for (guint i = 0; all && i < entries->len; i++) {
    if (all[i].met_a_failure) continue;
    g_autofree char *remark = g_strdup_printf(
        "%s %s (%s)", all[i].met_a_case ? "remove it from" : "listed in", path, all[i].reason);
    review_add_finding(r, all[i].met_a_case ? FINDING_KNOWN_BUT_PASSING : FINDING_KNOWN_BUT_ABSENT,
                       all[i].pattern, remark);
  }
  return true;
}
