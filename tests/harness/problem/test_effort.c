#include "tests/pairs.h"

static cJSON *report_on(const char *type) {
  g_autofree char *text = pair_text(type, "%y = negate %x;", "%y = negate %dy;");
  g_auto(outcome) o = VJPCHECK("check", scratch_file("pair.mlir", text), "--json", "-");
  cr_assert_eq(o.code, VERDICT_PASS);
  return cJSON_Parse(o.out);
}

Test(effort, size_changes_the_number_of_points_and_not_the_precision) {
  g_autoptr(cJSON) small = report_on("10xf32"), large = report_on("5000001xf32");
  cr_assert_eq(json_path(small, "cases.0.planned_points")->valueint, 48);
  cr_assert_eq(json_path(large, "cases.0.planned_points")->valueint, 6);
  cr_assert_eq(json_path(small, "cases.0.checked_to")->valuedouble,
               json_path(large, "cases.0.checked_to")->valuedouble);
}
