#include "reports/findings.h"

#include "reports/describe.h"

typedef enum { BLOCKS_NEVER, BLOCKS_IF_STRICT, BLOCKS_ALWAYS } blocking;

static const struct {
  const char *name, *title;
  blocking blocks;
} kinds[FINDING_KINDS] = {
    [FINDING_NONE] = {"none", "", BLOCKS_NEVER},
    [FINDING_NEWLY_FAILING] = {"newly_failing", "Newly failing", BLOCKS_ALWAYS},
    [FINDING_FAILING] = {"failing", "Not passing", BLOCKS_ALWAYS},
    [FINDING_KNOWN_BUT_PASSING] = {"known_but_passing", "Listed as known but passing", BLOCKS_ALWAYS},
    [FINDING_STILL_FAILING] = {"still_failing", "Still failing", BLOCKS_IF_STRICT},
    [FINDING_LOST_DIGITS] = {"lost_digits", "Lost digits", BLOCKS_IF_STRICT},
    [FINDING_VANISHED] = {"vanished", "Vanished", BLOCKS_IF_STRICT},
    [FINDING_KNOWN_BUT_ABSENT] = {"known_but_absent", "Listed as known but not run", BLOCKS_IF_STRICT},
    [FINDING_KNOWN] = {"known", "Known to fail", BLOCKS_NEVER},
    [FINDING_FIXED] = {"fixed", "Fixed", BLOCKS_NEVER},
    [FINDING_ADDED] = {"added", "Added", BLOCKS_NEVER},
};

enum { MOST_VALUES = 8, MOST_NAMED = 3 };

const char *finding_name(finding_kind kind) { return kinds[kind].name; }
const char *finding_title(finding_kind kind) { return kinds[kind].title; }

bool finding_blocks(const run_result *r, finding_kind kind) {
  return kinds[kind].blocks >= (r->strict ? BLOCKS_IF_STRICT : BLOCKS_ALWAYS);
}

finding_kind case_finding(const case_result *c) {
  return c->finding || c->verdict == VERDICT_PASS ? c->finding : FINDING_FAILING;
}

char *finding_label(const run_finding *f) { return f->c ? case_label(f->c) : g_strdup(f->label); }

static int by_kind(const void *left, const void *right) {
  return (int)((const run_finding *)left)->kind - (int)((const run_finding *)right)->kind;
}

GArray *run_findings(const run_result *r) {
  GArray *findings = g_array_new(FALSE, FALSE, sizeof(run_finding));
  g_array_append_vals(findings, r->caseless->data, r->caseless->len);
  for (guint i = 0; i < r->cases->len; i++) {
    const case_result *c = r->cases->pdata[i];
    if (case_finding(c))
      g_array_append_vals(findings, &(run_finding){case_finding(c), nullptr, c->remark, c}, 1);
  }
  g_array_sort(findings, by_kind);
  return findings;
}

guint findings_end(const GArray *findings, guint first) {
  guint end = first;
  while (end < findings->len &&
         !by_kind(&g_array_index(findings, run_finding, end), &g_array_index(findings, run_finding, first)))
    end++;
  return end;
}

verdict run_outcome(const run_result *r) {
  verdict outcome = r->suites->len ? VERDICT_PASS : VERDICT_ERROR;
  g_autoptr(GArray) findings = run_findings(r);
  for (guint i = 0; i < findings->len; i++) {
    const run_finding *f = &g_array_index(findings, run_finding, i);
    if (finding_blocks(r, f->kind))
      outcome = verdict_worse(outcome, f->kind == FINDING_FAILING ? f->c->verdict : VERDICT_FAIL);
  }
  return outcome;
}

static char *describe_counts(const run_result *r) {
  static const char *const words[] = {"passed", "failed", "in error", "inconclusive"};
  GString *text = g_string_new(r->suites->len ? "" : "nothing was checked: ");
  for (verdict v = 0; v < VERDICT_COUNT; v++)
    if (v <= VERDICT_FAIL || run_count(r, v))
      g_string_append_printf(text, "%s%" G_GINT64_FORMAT " %s", v ? ", " : "", run_count(r, v), words[v]);
  return g_string_free(text, FALSE);
}

static char *describe_changes(const run_result *r, const GArray *findings) {
  g_autoptr(GString) text = g_string_new(nullptr);
  for (guint i = 0; i < findings->len; i = findings_end(findings, i)) {
    finding_kind kind = g_array_index(findings, run_finding, i).kind;
    g_autofree char *title = g_ascii_strdown(finding_title(kind), -1);
    if (kind != FINDING_FAILING)
      g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", findings_end(findings, i) - i, title);
  }
  return g_strdup(text->len ? text->str : r->baseline ? "no change from the baseline" : nullptr);
}

static char *describe_checked(const run_result *r) {
  int64_t gradients = 0, elements = 0;
  for (guint i = 0; i < r->suites->len; i++)
    gradients += run_suite(r, i)->gradients, elements += run_suite(r, i)->elements;
  GString *text = g_string_new(nullptr);
  if (gradients) {
    append_count(text, elements, "element");
    append_count(g_string_append(text, " of "), gradients, "gradient");
    g_string_append(text, ", in ");
  }
  append_count(text, run_count(r, VERDICT_PASS) + run_count(r, VERDICT_FAIL), "case");
  if (r->checked_to > 0)
    g_string_append_printf(text, "; every %sop %sto %s", r->partly_checked || r->unmeasured ? "other " : "",
                           run_count(r, VERDICT_FAIL) ? "of those that pass " : "",
                           error_text(r->checked_to).s);
  return g_string_free(text, FALSE);
}

static GString *next_part(GString *text) { return g_string_append(text, text->len ? "; " : ""); }

static char *describe_unchecked(const run_result *r) {
  int64_t unjudged = run_count(r, VERDICT_ERROR) + run_count(r, VERDICT_INCONCLUSIVE), named = 0;
  GString *text = g_string_new(nullptr);
  if (unjudged) {
    append_count(text, unjudged, "case");
    g_string_append(text, " that reached no verdict");
  }
  for (guint i = 0; i < r->cases->len && named < MOST_NAMED; i++) {
    const case_result *c = r->cases->pdata[i];
    if (c->verdict != VERDICT_PASS || !c->unchecked_count) continue;
    g_autofree char *lines = line_list(c->unchecked, c->unchecked_count), *label = case_label(c);
    g_string_append_printf(next_part(text), "%s of %s", lines, label);
    named++;
  }
  if (r->partly_checked > named)
    append_count(g_string_append(next_part(text), "some lines of "), r->partly_checked - named,
                 named ? "more case" : "case");
  if (r->one_sided)
    append_count(g_string_append(next_part(text), "sides of decisions that no point reached, in "),
                 r->one_sided, "case");
  if (r->unmeasured)
    append_count(g_string_append(next_part(text), "points other than those tried, in "), r->unmeasured,
                 "case");
  return g_string_free(g_string_append(text, text->len ? "" : "nothing"), FALSE);
}

/* The distinct values that the runs have for the field at `offset`. */
static void append_distinct(GString *text, const GArray *runs, size_t offset) {
  g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < runs->len; i++) {
    char *field = G_STRUCT_MEMBER(char *, &g_array_index(runs, stored_run, i), offset);
    if (!g_hash_table_add(seen, field) || g_hash_table_size(seen) > MOST_VALUES) continue;
    g_string_append_printf(text, "%s%s", i ? " and " : "", field);
  }
  if (g_hash_table_size(seen) > MOST_VALUES) g_string_append(text, " and others");
}

static void append_runs(GString *text, const GArray *runs) {
  if (runs->len > 1) g_string_append_printf(text, "%u runs of ", runs->len);
  append_distinct(g_string_append(text, "vjpcheck "), runs, offsetof(stored_run, version));
  append_distinct(g_string_append(text, ", seed "), runs, offsetof(stored_run, seed));
}

static char *describe_provenance(const run_result *r) {
  GString *text = g_string_new(nullptr);
  if (r->stored)
    append_runs(text, r->stored);
  else
    g_string_printf(text, "vjpcheck " VJPCHECK_VERSION ", seed %" G_GUINT64_FORMAT, r->seed);
  g_string_append_printf(text, ", %.2f s", r->seconds);
  if (r->baseline) append_runs(g_string_append(text, "; baseline: "), r->baseline);
  return g_string_free(text, FALSE);
}

overview run_overview(const run_result *r) {
  static const char *const words[] = {"PASS", "FAIL", "ERROR", "INCONCLUSIVE"};
  g_autoptr(GArray) findings = run_findings(r);
  verdict outcome = run_outcome(r);
  bool tolerant = outcome == VERDICT_PASS && findings->len &&
                  g_array_index(findings, run_finding, 0).kind <= FINDING_KNOWN;
  return (overview){outcome,
                    tolerant,
                    tolerant ? "TOLERATED" : words[outcome],
                    describe_counts(r),
                    describe_changes(r, findings),
                    describe_checked(r),
                    describe_unchecked(r),
                    describe_provenance(r)};
}

void overview_clear(overview *o) {
  g_free(o->counts), g_free(o->changes), g_free(o->checked), g_free(o->unchecked), g_free(o->provenance);
}
