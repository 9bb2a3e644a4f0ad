/* vjpcheck run */
#include "harness/cli/commands.h"

#include "harness/check/execute.h"
#include "harness/cli/models.h"
#include "harness/formats/npy/npy.h"
#include "reports/describe.h"
#include "support/error.h"
#include "support/progress.h"

#include <errno.h>

enum { SHOWN_ELEMENTS = 6 };

static void describe_result(GString *text, int number, const tensor_type *type, const cell *data) {
  g_string_append_printf(text, "%d: %s", number, type_text(type).s);
  for (int64_t k = 0; k < MIN(type_count(type), SHOWN_ELEMENTS); k++) {
    if (dtype_is_float(type->element))
      g_string_append_printf(text, "%s%.9g", k ? ", " : " = ", data[k].f);
    else
      g_string_append_printf(text, type->element == U64 ? "%s%" G_GUINT64_FORMAT : "%s%" G_GINT64_FORMAT,
                             k ? ", " : " = ", data[k].i);
  }
  g_string_append(text, type_count(type) > SHOWN_ELEMENTS ? ", ...\n" : "\n");
}

static bool deliver(const program *p, const execution *e, const char *folder, GError **error) {
  g_autoptr(GString) text = g_string_new(NULL);
  if (folder && g_mkdir_with_parents(folder, 0777) != 0)
    return refuse(error, "the folder %s cannot be made: %s", folder, g_strerror(errno));
  for (int i = 0; i < p->g->results.n; i++) {
    const tensor_type *type = type_of(p->g, p->g->results.at[i]);
    g_autofree char *path = folder ? g_strdup_printf("%s/%d.npy", folder, i) : NULL;
    if (path && !npy_write(path, type, plan_output(e->plan, i), error)) return false;
    describe_result(text, i, type, plan_output(e->plan, i));
  }
  for (guint i = 0; i < e->failures->len; i++)
    g_string_append_printf(text, "FAIL  %s\n", (char *)e->failures->pdata[i]);
  if (p->expectations->len)
    g_string_append_printf(text, "checks: %u passed, %u failed\n", p->expectations->len - e->failures->len,
                           e->failures->len);
  g_autofree char *clean = printable(text->str);
  return print_text(clean, error);
}

static int run_file(const char *path, const char *function, const model_options *model, const char *folder,
                    GError **error) {
  g_autoptr(program) p = program_read(path, function, model, error);
  point arguments = p ? program_given(p, model->inputs, error) : NULL;
  if (!arguments) return VERDICT_ERROR;
  g_auto(execution) e = {0};
  progress_start(path, 0);
  bool executed = execute(p, arguments, &e, error);
  progress_finish();
  if (!executed || !deliver(p, &e, folder, error)) return VERDICT_ERROR;
  return e.failures->len ? VERDICT_FAIL : VERDICT_PASS;
}

int command_run(char ***args) {
  g_auto(shared_options) shared = {0};
  g_auto(model_options) model = {0};
  g_autofree char *folder = NULL, *function = NULL;
  const GOptionEntry entries[] = {
      {"input", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &model.inputs, "An argument's values, by name or position",
       "NAME=FILE"},
      {"output", 0, 0, G_OPTION_ARG_FILENAME, &folder, "Write the results as DIR/0.npy, 1.npy, ...", "DIR"},
      {"function", 0, 0, G_OPTION_ARG_FILENAME, &function,
       "The function to run (default: main, or the only public one)", "NAME"},
      MODEL_OPTION_ENTRIES(model),
      G_OPTION_ENTRY_NULL};
  command_help help = {"FILE", "Evaluates a graph in f64. Exits with 1 if one of its check.* calls fails.",
                       "vjpcheck run model.mlir --input x=x.npy --input 1=w.npy --output results", entries,
                       false};
  g_autoptr(GError) error = NULL;
  if (parse_options(args, &help, &shared, &error) && g_strv_length(*args) != 2)
    refuse(&error, "run takes one file (see --help)");
  int code = error ? VERDICT_ERROR : run_file((*args)[1], function, &model, folder, &error);
  return error ? complain(error) : code;
}
