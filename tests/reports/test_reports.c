/* The reports, and the review of stored runs, through the command line. */
#include "tests/helpers.h"

#include <libxml/xmlschemas.h>
#include <libxml/xpath.h>

#define WRONG "corpus/wrong/transposed_step.mlir"
#define REPORT(verdict, cases)                                                                               \
  "{\"format\":\"vjpcheck.report.v1\",\"verdict\":\"" verdict "\",\"cases\":[" cases "]}"
#define GRADIENT(index, verdict, error)                                                                      \
  "{\"input\":\"%x" #index "\",\"index\":" #index ",\"verdict\":\"" verdict "\",\"error\":" #error "}"
#define CASE(name, verdict, gradients)                                                                       \
  "{\"name\":\"" name "\",\"verdict\":\"" verdict "\",\"gradients\":[" gradients "]}"
#define PASSING(name) CASE(name, "pass", GRADIENT(0, "pass", 1e-15))
#define FAILING(name) CASE(name, "fail", GRADIENT(0, "fail", 0.5))

static void expect(outcome o, int code, const char *part) {
  cr_assert_eq(o.code, code, "exit %d: %s%s", o.code, o.out, o.err);
  cr_assert(strstr(o.out, part) || strstr(o.err, part), "no '%s' in: %s%s", part, o.out, o.err);
  outcome_clear(&o);
}

static double count_in(const char *xml, const char *query) {
  xmlDocPtr document = xmlReadDoc(BAD_CAST xml, nullptr, nullptr, 0);
  cr_assert_not_null(document, "%s", xml);
  xmlXPathContextPtr context = xmlXPathNewContext(document);
  xmlXPathObjectPtr found = xmlXPathEval(BAD_CAST query, context);
  double count = xmlXPathCastToNumber(found);
  xmlXPathFreeObject(found), xmlXPathFreeContext(context), xmlFreeDoc(document);
  return count;
}

Test(reports, json_has_the_fixed_fields) {
  g_auto(outcome) o = VJPCHECK("check", WRONG, "--json", "-");
  g_autoptr(cJSON) report = cJSON_Parse(o.out);
  cr_assert_str_eq(json_path(report, "format")->valuestring, "vjpcheck.report.v1");
  cr_assert_str_eq(json_path(report, "verdict")->valuestring, "fail");
  cr_assert_str_eq(json_path(report, "cases.0.name")->valuestring, WRONG);
  cr_assert_str_eq(json_path(report, "cases.0.gradients.0.input")->valuestring, "%W0");
  cr_assert_str_eq(json_path(report, "cases.0.gradients.0.verdict")->valuestring, "fail");
  cr_assert_eq(json_path(report, "cases.0.gradients.1.index")->valueint, 1);
  cr_assert_gt(json_path(report, "cases.0.gradients.0.error")->valuedouble, 0.1);
  cr_assert_gt(json_path(report, "cases.0.fault.lines.0")->valueint, 18);
  cr_assert(cJSON_IsObject(json_path(report, "cases.0.params")));
}

Test(reports, exhibits_show_the_fault) {
  g_auto(outcome) o = VJPCHECK("check", WRONG, "--json", "-");
  g_autoptr(cJSON) report = cJSON_Parse(o.out);
  const cJSON *x = json_path(report, "cases.0.exhibits.0");
  cr_assert_float_eq(json_path(x, "map.emitted.1")->valuedouble, json_path(x, "map.reference.6")->valuedouble,
                     1e-12);
  cr_assert_float_eq(json_path(x, "slopes.4")->valuedouble,
                     json_path(report, "cases.0.gradients.0.mismatch.reference")->valuedouble, 1e-7);
}

Test(reports, json_is_read_back_whole) {
  g_auto(outcome) run = VJPCHECK("check", "corpus/wrong", "corpus/right", "absent.mlir", "--json", "-");
  g_auto(outcome) again = VJPCHECK("report", scratch_file("run.json", run.out), "--json", "-");
  cr_assert_eq(again.code, 1);
  cr_assert_str_eq(again.out, run.out);
}

Test(reports, each_names_the_input_element_values_and_tolerance) {
  g_auto(outcome) terminal = VJPCHECK("check", WRONG);
  cr_assert(g_str_has_prefix(terminal.out, "FAIL ") && !strchr(terminal.out, '\033'));
  const char *line = strstr(terminal.out, "at [");
  g_autofree char *numbers = g_strndup(line, strcspn(line, "\n"));
  cr_assert(g_pattern_match_simple("at [*]: emitted *, reference *, tolerance *", numbers));
  for (const char *const *option = (const char *[]){"--junit", "--markdown", "--html", nullptr}; *option;
       option++) {
    g_auto(outcome) o = VJPCHECK("check", WRONG, *option, "-");
    for (const char *const *part =
             (const char *[]){numbers, "%W0", "seed 1", VJPCHECK_VERSION, "ot checked", nullptr};
         *part; part++)
      assert_contains(o.out, *part);
  }
}

Test(reports, junit_fits_the_schema) {
  xmlSchemaParserCtxtPtr parser = xmlSchemaNewParserCtxt(shared_file("junit-10.xsd"));
  xmlSchemaPtr schema = xmlSchemaParse(parser);
  xmlSchemaValidCtxtPtr validator = xmlSchemaNewValidCtxt(schema);
  const char *json = scratch_file("run.json", nullptr), *own = scratch_file("own.xml", nullptr),
             *merged = scratch_file("merged.xml", nullptr);
  expect(VJPCHECK("check", "corpus/right", "corpus/wrong", "absent.mlir", "--json", json, "--junit", own), 1,
         "FAIL");
  expect(VJPCHECK("report", json, "--known",
                  scratch_file("known", "fail " WRONG " # why\nfail */right/* # stale"), "--junit", merged),
         1, "FAIL");
  cr_assert_eq(xmlSchemaValidateFile(validator, own, 0), 0);
  cr_assert_eq(xmlSchemaValidateFile(validator, merged, 0), 0);
  xmlSchemaFreeValidCtxt(validator), xmlSchemaFree(schema), xmlSchemaFreeParserCtxt(parser);
}

Test(reports, hostile_names_stay_text) {
  g_autofree char *text = corpus_text("wrong/transposed_step.mlir");
  const char *path = scratch_file("<img src=x>``` ]]>&\033[31m\xff\npass.mlir", text);
  g_auto(outcome) terminal = VJPCHECK("check", path), junit = VJPCHECK("check", path, "--junit", "-");
  g_auto(outcome) html = VJPCHECK("check", path, "--html", "-"),
                  markdown = VJPCHECK("check", path, "--markdown", "-");
  cr_assert(!strchr(terminal.out, '\033') && !strstr(terminal.out, "\npass"));
  cr_assert_eq(count_in(junit.out, "count(//failure)"), 1);
  cr_assert(g_utf8_validate(html.out, -1, nullptr) && !strstr(html.out, "<img"));
  assert_contains(markdown.out, "\n````text\n");
  assert_contains(markdown.out, "\\x0apass.mlir ````");
}

Test(reports, an_unwritable_report_is_an_error) {
  for (const char *const *option = (const char *[]){"--json", "--junit", "--markdown", "--html", nullptr};
       *option; option++)
    expect(VJPCHECK("check", "corpus/right/softmax.mlir", *option, "corpus"), 2, "corpus cannot be written");
  expect(VJPCHECK("check", WRONG, "--json", "-", "--html", "-"), 2, "cannot both");
}

Test(review, a_pass_in_one_run_does_not_hide_a_failure_in_another) {
  const char *good = scratch_file("good", REPORT("pass", PASSING("a") "," PASSING("b"))),
             *bad = scratch_file("bad", REPORT("fail", FAILING("a")));
  expect(VJPCHECK("report", good, bad), 1, "1 passed, 1 failed");
  expect(VJPCHECK("report", bad, good), 1, "1 passed, 1 failed");
}

Test(review, tells_each_kind_of_change) {
  const char *old = scratch_file("old", REPORT("fail", PASSING("a") "," FAILING("b") "," PASSING(
                                                           "c") "," PASSING("d") "," FAILING("e")));
  const char *tolerable = scratch_file(
      "new", REPORT("fail", PASSING("b") "," CASE("c", "pass", GRADIENT(0, "pass", 1e-8)) "," FAILING(
                                "e") "," PASSING("f")));
  const char *broken = scratch_file("broken", REPORT("error", CASE("a", "error", "")));
  const char *spread = scratch_file(
      "spread", REPORT("fail", CASE("e", "fail", GRADIENT(0, "fail", 1) "," GRADIENT(1, "fail", 1))));
  expect(VJPCHECK("report", tolerable, broken, "--baseline", old), 1,
         "1 newly failing, 1 still failing, 1 lost digits, 1 vanished, 1 fixed, 1 added");
  expect(VJPCHECK("report", tolerable, "--baseline", old), 0, "TOLERATED");
  expect(VJPCHECK("report", tolerable, "--baseline", old, "--strict"), 1, "FAIL");
  expect(VJPCHECK("report", spread, "--baseline", old), 1, "but not for %x1");
}

Test(review, known_failures_are_tolerated_while_they_last) {
  const char *known = scratch_file("known", "# a comment\nfail a#* # the reason\n"),
             *failing = scratch_file("failing", REPORT("fail", FAILING("a#1")));
  g_auto(outcome) tolerated = VJPCHECK("report", failing, "--known", known, "--junit", "-");
  g_auto(outcome) stale = VJPCHECK("report", scratch_file("fixed", REPORT("pass", PASSING("a#1"))), "--known",
                                   known, "--junit", "-");
  cr_assert(tolerated.code == 0 &&
            count_in(tolerated.out, "count(//skipped[contains(., 'the reason')])") == 1);
  cr_assert(stale.code == 1 && count_in(stale.out, "count(//failure)") == 1);
  expect(
      VJPCHECK("report", scratch_file("other", REPORT("error", CASE("a#1", "error", ""))), "--known", known),
      2, "ERROR");
  expect(VJPCHECK("report", failing, "--known", scratch_file("bare", "\nfail a#1\n")), 2,
         "bare:2: it gives no reason");
}

Test(review, refuses_bad_reports_by_name) {
  static const char *const cases[][2] = {
      {"{\"format\":\"vjpcheck.report.v2\"}", "vjpcheck.report.v2"},
      {"{\"format\":", "cut short"},
      {"[]", "not a JSON object"},
      {"{}", "not a vjpcheck report"},
      {REPORT("pass", ""), "no cases"},
      {REPORT("pass", "7"), "a list of objects"},
      {REPORT("fail", PASSING("a")), "none of its cases"},
      {REPORT("pass", CASE("a", "fine", "")), "case 1: \"verdict\""},
      {REPORT("pass", CASE("a", "pass", GRADIENT(1e30, "pass", 0))), "\"index\""},
      {REPORT("pass", CASE("a", "pass", GRADIENT(0, "fail", 1))), "one of its gradients fails"}};
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
    expect(VJPCHECK("report", scratch_file("bad", cases[i][0])), 2, cases[i][1]);
}

Test(review, keeps_parameters_of_any_type) {
  const char *path =
      scratch_file("run", REPORT("fail", "{\"name\":\"a\",\"verdict\":\"fail\",\"params\":{\"n\":-7,\"ceil\":"
                                         "true,\"pad\":\"same\",\"p\":0.5}}"));
  expect(VJPCHECK("report", path), 1, "n=-7 ceil=true pad=\"same\" p=0.5");
  expect(VJPCHECK("report", path, "--json", "-"), 1, "{\"n\":-7,\"ceil\":true,\"pad\":\"same\",\"p\":0.5}");
}

Test(review, keeps_the_same_name_under_two_seeds) {
  const char *one = scratch_file("one", nullptr), *two = scratch_file("two", nullptr);
  expect(VJPCHECK("check", WRONG, "--seed", "1", "--json", one), 1, "FAIL");
  expect(VJPCHECK("check", WRONG, "--seed", "2", "--json", two), 1, "FAIL");
  g_auto(outcome) merged = VJPCHECK("report", one, two, "--json", "-");
  expect(VJPCHECK("report", scratch_file("merged", merged.out)), 1, WRONG " (seed 2)");
  expect(VJPCHECK("report", one, two, "--baseline", one), 0, "2 still failing");
}

Test(review, counts_passes_that_were_not_listed) {
  const char *path = scratch_file("run", "{\"format\":\"vjpcheck.report.v1\",\"verdict\":\"pass\",\"suites\":"
                                         "[{\"name\":\"graphs\",\"pass\":40}],\"cases\":[" PASSING("a") "]}");
  expect(VJPCHECK("report", path), 0, "40 passed");
}
