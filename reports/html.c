/* One file: page/page.css, page/page.js, and the data that the script draws. Every case gets a short row.
 * Only so many get their whole record, which is what keeps a page of 100,000 cases quick. */
#include "reports/describe.h"
#include "reports/findings.h"
#include "reports/writers.h"

#include <math.h>

// clang-format off
static const unsigned char PAGE_STYLE[] = {
#embed "page/page.css" suffix(,)
  0};
static const unsigned char PAGE_SCRIPT[] = {
#embed "page/elements.js" suffix(,)
#embed "page/charts.js" suffix(,)
#embed "page/case.js" suffix(,)
#embed "page/page.js" suffix(,)
  0};
// clang-format on

/* Records are rationed by their gradients, which are most of their size. Cases with a finding have a ration
 * of their own. */
enum { GRADIENTS_IN_RECORDS = 10000 };

static void add_text(cJSON *array, const char *text) { cJSON_AddItemToArray(array, json_from_text(text)); }
static void add_number(cJSON *array, double x) { cJSON_AddItemToArray(array, cJSON_CreateNumber(x)); }

/* [suite, label, verdict, run_finding, digits or null, summary, record or null] */
static cJSON *case_row(const case_result *c, guint suite, int64_t spent[2]) {
  cJSON *row = cJSON_CreateArray();
  bool passed = c->verdict == VERDICT_PASS, notable = case_finding(c) && case_finding(c) != FINDING_ADDED;
  g_autofree char *label = case_label(c),
                  *summary = passed && c->param_count ? case_parameters(c) : case_summary(c);
  add_number(row, suite);
  add_text(row, label);
  add_number(row, c->verdict);
  add_number(row, case_finding(c));
  add_number(row, c->gradient_count && c->verdict <= VERDICT_FAIL
                      ? round(10 * digits_of(case_worst_error(c))) / 10
                      : NAN);
  add_text(row, summary);
  if (spent[notable] < GRADIENTS_IN_RECORDS || c->exhibits) {
    spent[notable] += 1 + c->gradient_count;
    cJSON_AddItemToArray(row, report_json_case(c));
  } else if (notable) {
    cJSON *brief = cJSON_CreateObject();
    if (c->replay) cJSON_AddItemToObjectCS(brief, "replay", json_from_text(c->replay));
    if (c->remark) cJSON_AddItemToObjectCS(brief, "remark", json_from_text(c->remark));
    cJSON_AddItemToArray(row, brief);
  }
  return row;
}

static char *page_data(const run_result *r, const overview *o) {
  g_autoptr(cJSON) data = report_json_header(r);
  cJSON *words = cJSON_AddArrayToObject(data, "headline"), *kinds = cJSON_AddArrayToObject(data, "kinds");
  const char *headline[] = {o->word, o->counts, o->changes ? o->changes : "", o->provenance};
  for (size_t i = 0; i < G_N_ELEMENTS(headline); i++) add_text(words, headline[i]);
  for (finding_kind k = 0; k < FINDING_KINDS; k++) {
    cJSON *kind = cJSON_CreateArray();
    add_text(kind, finding_name(k)), add_text(kind, finding_title(k)), add_number(kind, finding_blocks(r, k));
    cJSON_AddItemToArray(kinds, kind);
  }
  cJSON *rows = cJSON_AddArrayToObject(data, "rows");
  int64_t spent[2] = {};
  for (guint i = 0, suite = 0; i < r->cases->len; i++) {
    while (!suite_holds(run_suite(r, suite), r->cases->pdata[i])) suite++;
    cJSON_AddItemToArray(rows, json_printed(case_row(r->cases->pdata[i], suite, spent)));
  }
  return json_print(data);
}

/* Nothing inside a script element may look like markup. In JSON, a '<' can only be inside a string. */
static void append_as_data(GString *out, const char *json) {
  for (; *json; json++)
    if (*json == '<')
      g_string_append(out, "\\u003c");
    else
      g_string_append_c(out, *json);
}

static char *hash_of(const char *text) {
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  guint8 digest[32];
  gsize size = sizeof digest;
  g_checksum_update(sum, (const guchar *)text, -1);
  g_checksum_get_digest(sum, digest, &size);
  return g_base64_encode(digest, size);
}

char *report_html(const run_result *r) {
  const char *style = (const char *)PAGE_STYLE, *script = (const char *)PAGE_SCRIPT;
  g_auto(overview) o = run_overview(r);
  g_autofree char *data = page_data(r, &o), *script_hash = hash_of(script);
  /* For viewers that forbid scripts, as Jenkins does. The script removes it. */
  g_autofree char *plain = report_terminal(r, true, false), *escaped = g_markup_escape_text(plain, -1);
  GString *out = g_string_new(nullptr);
  g_string_printf(out,
                  "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" "
                  "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
                  "<title>vjpcheck: %s, %s</title>\n<style>%s</style>\n</head>\n<body>\n"
                  "<pre id=\"plain\">%s</pre>\n<script id=\"data\" type=\"application/json\">",
                  script_hash, o.word, o.counts, style, escaped);
  append_as_data(out, data);
  g_string_append_printf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
  return g_string_free(out, FALSE);
}
