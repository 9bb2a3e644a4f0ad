#include "tests/pairs.h"

static cJSON *report_on(const char *type) {
  g_autofree char *text = pair_text(type, "%y = negate %x;", "%y = negate %dy;");
  g_auto(outcome) o = VJPCHECK("check", scratch_file("pair.mlir", text), "--json", "-");
  cr_assert_eq(o.code, VERDICT_PASS);
  return cJSON_Parse(o.out);
}

Test(effort, a_case_reports_its_points_and_the_shortcuts_that_its_size_allowed) {
  g_autoptr(cJSON) small = report_on("500000xf32"), large = report_on("500001xf32");
  cr_assert_eq(json_path(small, "cases.0.planned_points")->valueint,
               json_path(small, "cases.0.points")->valueint);
  cr_assert_null(json_at(json_path(small, "cases.0"), "shortcuts"));
  cr_assert_str_eq(json_path(large, "cases.0.shortcuts.0")->valuestring, "pooled floor");
  assert_contains(json_path(large, "cases.0.notes.0")->valuestring,
                  "takes shortcuts: pooled floor, estimated");
}
