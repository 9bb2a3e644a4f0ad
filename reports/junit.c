/* JUnit XML in the form that Jenkins' schema and the common CI viewers all take. An inconclusive case is an
 * <error>, not a <skipped>, which viewers would show as green. */
#include "reports/describe.h"
#include "reports/writers.h"

#include <libxml/xmlwriter.h>
#include <string.h>

static void start(xmlTextWriterPtr w, const char *element) { xmlTextWriterStartElement(w, BAD_CAST element); }

static void attribute(xmlTextWriterPtr w, const char *key, const char *text) {
  g_autofree char *clean = printable(text);
  xmlTextWriterWriteAttribute(w, BAD_CAST key, BAD_CAST clean);
}

static void seconds(xmlTextWriterPtr w, double time) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  attribute(w, "time", g_ascii_formatd(digits, sizeof digits, "%.3f", time));
}

static void counts(xmlTextWriterPtr w, const int64_t cases[VERDICT_COUNT]) {
  int64_t errors = cases[VERDICT_ERROR] + cases[VERDICT_INCONCLUSIVE];
  xmlTextWriterWriteFormatAttribute(w, BAD_CAST "tests", "%" G_GINT64_FORMAT,
                                    cases[VERDICT_PASS] + cases[VERDICT_FAIL] + errors);
  xmlTextWriterWriteFormatAttribute(w, BAD_CAST "failures", "%" G_GINT64_FORMAT, cases[VERDICT_FAIL]);
  xmlTextWriterWriteFormatAttribute(w, BAD_CAST "errors", "%" G_GINT64_FORMAT, errors);
}

static void property(xmlTextWriterPtr w, const char *key, const char *text) {
  start(w, "property");
  attribute(w, "name", key);
  attribute(w, "value", text);
  xmlTextWriterEndElement(w);
}

static void write_case(xmlTextWriterPtr w, const run_result *r, const case_result *c) {
  g_autofree char *classname = g_strconcat(r->command, ".", c->suite, NULL);
  start(w, "testcase");
  attribute(w, "classname", classname);
  attribute(w, "name", c->name);
  seconds(w, c->seconds);
  if (c->verdict != VERDICT_PASS || c->note_count) {
    g_autofree char *summary = case_summary(c);
    g_autoptr(GString) text = g_string_new(summary);
    g_string_append_c(text, '\n');
    case_details(text, c, "");
    g_autofree char *clean = printable(text->str);
    start(w, c->verdict == VERDICT_PASS ? "system-out" : c->verdict == VERDICT_FAIL ? "failure" : "error");
    if (c->verdict != VERDICT_PASS) {
      attribute(w, "type", c->verdict == VERDICT_FAIL ? "mismatch" : verdict_name(c->verdict));
      attribute(w, "message", summary);
    }
    xmlTextWriterWriteString(w, BAD_CAST clean);
    xmlTextWriterEndElement(w);
  }
  xmlTextWriterEndElement(w);
}

char *report_junit(const run_result *r) {
  xmlBufferPtr buffer = xmlBufferCreate();
  xmlBufferSetAllocationScheme(buffer, XML_BUFFER_ALLOC_DOUBLEIT);
  xmlTextWriterPtr w = xmlNewTextWriterMemory(buffer, 0);
  g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, r->seed);
  int64_t totals[VERDICT_COUNT];
  for (verdict v = 0; v < VERDICT_COUNT; v++) totals[v] = run_count(r, v);
  xmlTextWriterSetIndent(w, 1);
  xmlTextWriterStartDocument(w, NULL, "UTF-8", NULL);
  start(w, "testsuites");
  attribute(w, "name", "vjpcheck");
  counts(w, totals);
  seconds(w, r->seconds);
  for (guint i = 0, next = 0; i < r->suites->len; i++) {
    const suite_result *s = &g_array_index(r->suites, suite_result, i);
    start(w, "testsuite");
    attribute(w, "name", s->name);
    counts(w, s->cases);
    seconds(w, s->seconds);
    start(w, "properties");
    property(w, "seed", seed);
    property(w, "version", VJPCHECK_VERSION);
    xmlTextWriterEndElement(w);
    for (; next < r->cases->len && !strcmp(((const case_result *)r->cases->pdata[next])->suite, s->name);
         next++)
      write_case(w, r, r->cases->pdata[next]);
    xmlTextWriterEndElement(w);
  }
  xmlTextWriterEndDocument(w);
  xmlFreeTextWriter(w);
  char *text = g_strdup((const char *)xmlBufferContent(buffer));
  xmlBufferFree(buffer);
  return text;
}
