/* JUnit XML in the form that Jenkins' schema and the common CI viewers all take. An inconclusive case is an
 * <error>, not a <skipped>, which viewers would show as green. Only a listed known failure is skipped. */
#include "reports/describe.h"
#include "reports/findings.h"
#include "reports/writers.h"

#include <libxml/xmlwriter.h>

static void start(xmlTextWriterPtr w, const char *element) { xmlTextWriterStartElement(w, BAD_CAST element); }

static void attribute(xmlTextWriterPtr w, const char *key, const char *text) {
  g_autofree char *clean = printable(text);
  xmlTextWriterWriteAttribute(w, BAD_CAST key, BAD_CAST clean);
}

static void seconds(xmlTextWriterPtr w, double time) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  attribute(w, "time", g_ascii_formatd(digits, sizeof digits, "%.3f", time));
}

typedef struct {
  int64_t tests, failures, errors, skipped;
} totals;

static void number(xmlTextWriterPtr w, const char *key, int64_t count) {
  xmlTextWriterWriteFormatAttribute(w, BAD_CAST key, "%" G_GINT64_FORMAT, count);
}

static void counts(xmlTextWriterPtr w, const totals *t) {
  number(w, "tests", t->tests), number(w, "failures", t->failures), number(w, "errors", t->errors);
}

static void property(xmlTextWriterPtr w, const char *key, const char *text) {
  start(w, "property");
  attribute(w, "name", key);
  attribute(w, "value", text);
  xmlTextWriterEndElement(w);
}

typedef enum { MARK_PASSED, MARK_FAILURE, MARK_ERROR, MARK_SKIPPED } mark;

/* A <testcase>: one of the run's cases, or something else that decides its exit code. */
typedef struct {
  const suite_result *suite;
  mark mark;
  const char *type;
  run_finding about; /* its kind may be FINDING_NONE */
} entry;

static entry case_entry(const run_result *r, const suite_result *s, const case_result *c) {
  entry e = {s, MARK_PASSED, finding_name(c->finding), {c->finding, nullptr, c->remark, c}};
  if (c->finding == FINDING_KNOWN)
    e.mark = MARK_SKIPPED;
  else if (c->verdict == VERDICT_FAIL)
    e.mark = MARK_FAILURE, e.type = "mismatch";
  else if (c->verdict != VERDICT_PASS)
    e.mark = MARK_ERROR, e.type = verdict_name(c->verdict);
  else if (finding_blocks(r, c->finding))
    e.mark = MARK_FAILURE;
  return e;
}

static GArray *list_entries(const run_result *r) {
  static const suite_result review = {"review", "vjpcheck"};
  GArray *entries = g_array_new(FALSE, FALSE, sizeof(entry));
  for (guint i = 0, suite = 0; i < r->cases->len; i++) {
    while (!suite_holds(run_suite(r, suite), r->cases->pdata[i])) suite++;
    entry e = case_entry(r, run_suite(r, suite), r->cases->pdata[i]);
    g_array_append_val(entries, e);
  }
  for (guint i = 0; i < r->caseless->len; i++) {
    const run_finding *f = &g_array_index(r->caseless, run_finding, i);
    entry e = {&review, finding_blocks(r, f->kind) ? MARK_FAILURE : MARK_SKIPPED, finding_name(f->kind), *f};
    g_array_append_val(entries, e);
  }
  entry nothing = {&review, MARK_ERROR, "error", {FINDING_NONE, "any case", "nothing was checked"}};
  if (r->suites->len == 0) g_array_append_val(entries, nothing);
  return entries;
}

static totals count_entries(const entry *first, guint count) {
  int64_t marked[MARK_SKIPPED + 1] = {};
  for (guint i = 0; i < count; i++) marked[first[i].mark]++;
  return (totals){count, marked[MARK_FAILURE], marked[MARK_ERROR], marked[MARK_SKIPPED]};
}

static char *entry_message(const entry *e) {
  GString *text = g_string_new(nullptr);
  const run_finding *f = &e->about;
  g_autofree char *summary = f->c ? case_summary(f->c) : nullptr;
  const char *parts[] = {finding_title(f->kind), f->remark, summary};
  for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
    if (parts[i] && *parts[i]) g_string_append_printf(text, "%s%s", text->len ? ": " : "", parts[i]);
  return g_string_free(text, FALSE);
}

static void write_outcome(xmlTextWriterPtr w, const entry *e, const overview *o) {
  g_autofree char *message = entry_message(e);
  g_autoptr(GString) text = g_string_new(message);
  g_string_append_c(text, '\n');
  if (e->about.c) case_details(text, e->about.c, "");
  start(w, (const char *[]){"system-out", "failure", "error", "skipped"}[e->mark]);
  if (e->mark != MARK_PASSED) {
    attribute(w, "type", e->type);
    attribute(w, "message", message);
    g_string_append(text, o->provenance);
  }
  g_autofree char *clean = printable(text->str);
  xmlTextWriterWriteString(w, BAD_CAST clean);
  xmlTextWriterEndElement(w);
}

/* GitLab keeps only the first of two cases with one name, which could hide a failure. */
static char *unique_name(GHashTable *taken, const char *classname, const entry *e) {
  const case_result *c = e->about.c;
  g_autofree char *name = !c                ? g_strdup(e->about.label)
                          : c->has_namesake ? g_strdup_printf("%s (seed %s)", c->name, c->seed)
                                            : g_strdup(c->name);
  char *key = g_strconcat(classname, "\n", name, nullptr);
  int uses = GPOINTER_TO_INT(g_hash_table_lookup(taken, key)) + 1;
  g_hash_table_insert(taken, key, GINT_TO_POINTER(uses));
  return uses > 1 ? g_strdup_printf("%s (%d)", name, uses) : g_steal_pointer(&name);
}

static void write_suite(xmlTextWriterPtr w, const run_result *r, const overview *o, GHashTable *taken,
                        const entry *first, guint count) {
  const suite_result *s = first->suite;
  totals t = count_entries(first, count);
  g_autofree char *own_seed = g_strdup_printf("%" G_GUINT64_FORMAT, r->seed);
  const char *seed = !r->stored ? own_seed : first->about.c ? first->about.c->seed : nullptr;
  /* Jenkins reads all before the last dot as a package. */
  g_autofree char *undotted = g_strdelimit(g_strdup(s->name), ".", '_');
  g_autofree char *classname = g_strconcat(s->command, ".", undotted, nullptr);
  start(w, "testsuite");
  attribute(w, "name", s->name);
  counts(w, &t);
  number(w, "skipped", t.skipped);
  seconds(w, s->seconds);
  start(w, "properties");
  if (seed) property(w, "seed", seed);
  property(w, "version", VJPCHECK_VERSION);
  property(w, "run", o->provenance);
  property(w, "checked", o->checked);
  property(w, "not checked", o->unchecked);
  xmlTextWriterEndElement(w);
  for (const entry *e = first; e < first + count; e++) {
    const case_result *c = e->about.c;
    g_autofree char *name = unique_name(taken, classname, e);
    start(w, "testcase");
    attribute(w, "classname", classname);
    attribute(w, "name", name);
    seconds(w, c ? c->seconds : 0);
    if (e->mark != MARK_PASSED || (c && c->note_count)) write_outcome(w, e, o);
    xmlTextWriterEndElement(w);
  }
  xmlTextWriterEndElement(w);
}

char *report_junit(const run_result *r) {
  xmlBufferPtr buffer = xmlBufferCreate();
  xmlBufferSetAllocationScheme(buffer, XML_BUFFER_ALLOC_DOUBLEIT);
  xmlTextWriterPtr w = xmlNewTextWriterMemory(buffer, 0);
  g_auto(overview) o = run_overview(r);
  g_autoptr(GArray) entries = list_entries(r);
  g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
  const entry *all = (const entry *)(const void *)entries->data;
  totals total = count_entries(all, entries->len);
  xmlTextWriterSetIndent(w, 1);
  xmlTextWriterStartDocument(w, nullptr, "UTF-8", nullptr);
  start(w, "testsuites");
  attribute(w, "name", "vjpcheck");
  counts(w, &total);
  seconds(w, r->seconds);
  for (guint first = 0, end = 0; first < entries->len; first = end) {
    while (end < entries->len && all[end].suite == all[first].suite) end++;
    write_suite(w, r, &o, taken, all + first, end - first);
  }
  xmlTextWriterEndDocument(w);
  xmlFreeTextWriter(w);
  char *text = g_strdup((const char *)xmlBufferContent(buffer));
  xmlBufferFree(buffer);
  return text;
}
