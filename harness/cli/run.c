/* vjpcheck run */
#include "harness/cli/commands.h"

#include "harness/formats/npy/npy.h"
#include "support/text.h"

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
  g_autoptr(GString) text = g_string_new(nullptr);
  if (folder && g_mkdir_with_parents(folder, 0777) != 0)
    return refuse(error, "the folder %s cannot be made: %s", folder, g_strerror(errno));
  for (int i = 0; i < p->g->results.n; i++) {
    const tensor_type *type = type_of(p->g, p->g->results.at[i]);
    g_autofree char *path = folder ? g_strdup_printf("%s/%d.npy", folder, i) : nullptr;
    if (path && !npy_write(path, type, plan_output(e->plan, i), error)) return false;
    describe_result(text, i, type, plan_output(e->plan, i));
  }
  for (const unmet_expectation *u = e->unmet; u < e->unmet + e->unmet_count; u++)
    g_string_append_printf(text, "FAIL  %s:%d: at %s, the value is %.17g where %.17g is expected\n", p->path,
                           u->line, dims_text(&u->worst.element).s, u->worst.emitted, u->worst.reference);
  if (p->expectations->len)
    g_string_append_printf(text, "checks: %u passed, %u failed\n", p->expectations->len - e->unmet_count,
                           e->unmet_count);
  g_autofree char *clean = printable(text->str);
  return write_text("-", clean, error);
}

bool command_run(invocation *call, GError **error) {
  model_options *model = &call->options.model;
  char *folder = nullptr, *function = nullptr;
  const GOptionEntry entries[] = {
      OPTION("input", FILENAME_ARRAY, model->inputs, "An argument's values, by name or position",
             "NAME=FILE"),
      OPTION("output", FILENAME, folder, "Write the results as DIR/0.npy, 1.npy, ...", "DIR"),
      OPTION("function", FILENAME, function, "The function to run (default: main, or the only public one)",
             "NAME"),
      MODEL_OPTIONS(*model),
      {0}};
  command_help help = {"FILE", "Evaluates a graph in f64. Exits with 1 if one of its check.* calls fails.",
                       "vjpcheck run model.mlir --input x=x.npy --input 1=w.npy --output results", entries};
  if (!parse_options(call, &help, error)) return false;
  if (g_strv_length(call->words) != 1) return refuse(error, "run takes one file (see --help)");
  g_autoptr(program) p = program_read(call->words[0], function, model, error);
  point arguments = p ? program_given(p, model->inputs, error) : nullptr;
  g_auto(execution) e = {};
  progress_start(call->words[0]);
  bool executed = arguments && execute(p, arguments, &e, error);
  progress_finish();
  if (!executed || !deliver(p, &e, folder, error)) return false;
  call->outcome = e.unmet_count ? VERDICT_FAIL : VERDICT_PASS;
  return true;
}
