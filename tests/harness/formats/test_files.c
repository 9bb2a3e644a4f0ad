/* A file as people really save it gives the same result as a clean one. */
#include "tests/helpers.h"

#include "harness/formats/npy/npy.h"
#include "support/files.h"

#include <glib/gstdio.h>
#include <locale.h>

typedef enum { CLEAN, CRLF_AND_MARK, RETURNS_ALONE, UTF16, SAVINGS } saving;

static const char *save(const char *name, const char *text, saving how) {
  g_autoptr(GString) saved = g_string_new(text);
  if (how != CLEAN) g_string_truncate(saved, saved->len - (saved->str[saved->len - 1] == '\n'));
  if (how != CLEAN) g_string_replace(saved, "\n", how == RETURNS_ALONE ? "\r" : "\r\n", 0);
  if (how == CRLF_AND_MARK) g_string_prepend(saved, "\xEF\xBB\xBF");
  gsize size = saved->len;
  g_autofree char *wide =
      how == UTF16 ? g_convert(saved->str, -1, "UTF-16", "UTF-8", nullptr, &size, nullptr) : nullptr;
  const char *path = scratch_file(name, nullptr);
  cr_assert(file_write(path, wide ? wide : saved->str, size, nullptr));
  return path;
}

Test(files, every_kind_of_text_file_in_every_saving) {
  g_autofree char *step = corpus_text("wrong/transposed_step.mlir"),
                  *saved_case = corpus_text("cases/embedding-repeated-id.json");
  g_autoptr(GString) named = g_string_new(step);
  g_string_replace(named, "%W0", "%权重é", 0), g_string_replace(named, "// ", "// ∂ ", 0);
  const char *model = "{\"output_ids\": [1], \"extra\": {}, \"nodes\": [\n{\"shape\": [], \"parents\": [], "
                      "\"kind\": \"input\", \"id\": 0},\n"
                      "{\"kind\": \"sin\", \"id\": 1, \"é\": 1, \"parents\": [0], \"shape\": "
                      "[]}],\n\"input_ids\": [0], \"format\": \"torchlean.ir.v2\"}\n";
  const char *report = "{\"cases\": [{\"verdict\": \"fail\", \"more\": 1, \"name\": \"é\"}],\n\"verdict\": "
                       "\"fail\", \"format\": \"vjpcheck.report.v1\"}\n";
  for (saving how = CLEAN; how < SAVINGS; how++) {
    g_autofree char *graphs = g_path_get_dirname(save("my graphs/ÉTAPE 1.MLIR", named->str, how)),
                    *cases = g_path_get_dirname(save("my cases/A.JSON", saved_case, how));
    g_auto(outcome) checked = VJPCHECK("check", graphs, "-j2"), replayed = VJPCHECK("replay", cases),
                    emitted = VJPCHECK("emit", save("MODEL.JSON", model, how));
    g_auto(outcome) reviewed = VJPCHECK("report", save("run.json", report, how), "--known",
                                        save("known.txt", "fail é # a reason\n# and a comment\n", how));
    assert_contains(checked.out, "%权重é (argument 0): axes 0 and 1 swapped");
    assert_contains(checked.out, "27 | %dW0 =");
    assert_contains(replayed.out, "1 passed, 0 failed");
    assert_contains(emitted.out, "stablehlo.cosine");
    assert_contains(reviewed.out, "TOLERATED");
  }
}

Test(files, an_error_in_json_names_the_line_and_a_newer_format_its_name) {
  g_auto(outcome) broken = VJPCHECK("replay", scratch_file("a.json", "{\n\"format\": 1,\n\"op\" 2}"));
  g_auto(outcome) newer = VJPCHECK("replay", scratch_file("b.json", "{\"format\": \"vjpcheck.case.v2\"}"));
  cr_assert(broken.code == VERDICT_ERROR && newer.code == VERDICT_ERROR);
  assert_contains(broken.out, "a.json:3: this is not valid JSON");
  assert_contains(newer.out, "b.json: its format is vjpcheck.case.v2");
}

Test(files, a_costly_graph_on_standard_input_among_other_files) {
  const char *script = "\"$0\" bridges dense --print --param batch=300 --param inputs=300 "
                       "--param outputs=300 | \"$0\" check - corpus/right/softmax.mlir";
  g_auto(outcome) o = run_command((const char *[]){"sh", "-c", script,

                                                   VJPCHECK_PROGRAM, nullptr});
  assert_contains(o.out, "2 passed, 0 failed");
}

/* The locale is compiled here, since a machine need not have one with a decimal comma. */
Test(files, a_decimal_comma_changes_nothing) {
  g_autofree char *folder = g_path_get_dirname(scratch_file("comma", nullptr));
  g_auto(outcome) made = run_command((const char *[]){"localedef", "-i", "de_DE", "-f", "ISO-8859-1",
                                                      scratch_file("comma", nullptr), nullptr});
  g_setenv("LOCPATH", folder, TRUE), g_setenv("LC_ALL", "comma", TRUE);
  g_auto(outcome) o = VJPCHECK("check", "corpus/right/sgd_step.mlir", "--range", "lr=0.5:0.5", "--json", "-");
  g_autoptr(cJSON) report = json_parse(o.out, nullptr);
  cr_assert_str_eq(json_string(report, "verdict"), "pass");
  /* A program that calls the library may have set it for itself. */
  cr_assert_not_null(setlocale(LC_NUMERIC, "comma"), "%s", made.err);
  g_autofree char *half = g_strdup_printf("%.1f", 0.5);
  g_autoptr(program) p = parse_or_fail("func.func @f() -> tensor<f32> { %c = stablehlo.constant dense<1.5> : "
                                       "tensor<f32> return %c : tensor<f32> }");
  g_autoptr(cJSON) real = json_from_real(evaluate(p->g, p->g->results, nullptr)[0]->f);
  cr_assert_not_null(setlocale(LC_NUMERIC, "C"));
  cr_assert_str_eq(half, "0,5");
  cr_assert_str_eq(real->valuestring, "1.5");
}

Test(files, npy_in_every_dtype_byte_order_and_version) {
  const struct {
    const char *descr, *one;
  } kinds[] = {{"<f8", "\0\0\0\0\0\0\xF0\x3F"},
               {">f8", "\x3F\xF0\0\0\0\0\0\0"},
               {"<f4", "\0\0\x80\x3F"},
               {">f2", "\x3C\0"},
               {"|b1", "\x02"},
               {"|i1", "\1"},
               {"|u1", "\1"},
               {"<u2", "\1\0"},
               {">i4", "\0\0\0\1"},
               {"<u4", "\1\0\0\0"},
               {"<i8", "\1\0\0\0\0\0\0\0"},
               {">u8", "\0\0\0\0\0\0\0\1"}};
  for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
    for (char version = 1; version <= 4; version++) {
      g_autofree char *header =
          g_strdup_printf("{'descr': '%s', 'fortran_order': False, 'shape': (1,), }\n", kinds[i].descr);
      g_autoptr(GString) file = g_string_new("\x93NUMPY");
      g_string_append_len(file, (char[]){version, 0, (char)strlen(header), 0, 0, 0}, version == 1 ? 4 : 6);
      g_string_append_len(g_string_append(file, header), kinds[i].one, kinds[i].descr[2] - '0');
      g_autofree cell *x = npy_decode(file->str, file->len, &(tensor_type){F32, DIMS(1)}, nullptr);
      cr_assert(version == 4 ? !x : x && x->f == 1, "%s, version %d", kinds[i].descr, version);
    }
}

Test(files, a_private_report_stays_private) {
  const char *path = scratch_file("report.json", "old");
  GStatBuf status;
  g_chmod(path, 0600);
  g_auto(outcome) o = VJPCHECK("check", "corpus/right/softmax.mlir", "--json", path);
  cr_assert(o.code == VERDICT_PASS && g_stat(path, &status) == 0 && status.st_size > 3);
  cr_assert_eq(status.st_mode & 0777, 0600);
}
