#include "harness/fuzz/host.h"

#include "harness/fuzz/witness.h"
#include "harness/library/builder.h"
#include "harness/library/kernel.h"
#include "reports/json_write.h"
#include "reports/review.h"

#include <gmodule.h>
#include <stdio.h>
#include <unistd.h>

enum { HEARTBEAT_MICROSECONDS = 100000 };

/* The plug-in's own printing goes to standard error, where it cannot be taken for an answer. */
static FILE *channel;

static void say(cJSON *message) {
  g_autofree char *line = json_print(message);
  (void)fprintf(channel, "%s\n", line), (void)fflush(channel);
  cJSON_Delete(message);
}

static cJSON *object_with(const char *key, const char *text) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, key, text);
  return object;
}

/* A check may take many calls, and only one that does not return is a hang. */
static int32_t beating_forward(void *context, const void *const *inputs, void *const *outputs) {
  static gint64 last;
  const vjpcheck_kernel *k = context;
  gint64 now = g_get_monotonic_time();
  if (now - last > HEARTBEAT_MICROSECONDS) last = now, (void)fputc('\n', channel), (void)fflush(channel);
  return k->forward(k->context, inputs, outputs);
}

static int32_t plain_backward(void *context, const void *const *inputs, const void *const *outputs,
                              const void *const *cotangents, void *const *gradients) {
  const vjpcheck_kernel *k = context;
  return k->backward(k->context, inputs, outputs, cotangents, gradients);
}

static bool kernel_fails(void *context, point at) {
  runner *r = context;
  for (int i = 0; i < r->kernel->input_count; i++) {
    const vjpcheck_tensor *t = &r->kernel->inputs[i];
    for (int64_t k = 0; (t->low || t->high || t->role == VJPCHECK_INDEX) && k < r->inputs[i].count; k++) {
      double x = cell_to_real(r->inputs[i].type.element, at[i][k]);
      if (!(x >= t->low && x <= t->high)) return false;
    }
  }
  g_autoptr(runner) fresh = runner_new(r->kernel, NULL);
  g_autoptr(case_result) result = case_new("", "");
  kernel_examine_at(fresh, at, 0, result);
  return result->verdict == VERDICT_FAIL;
}

static void examine_kernel(runner *r, const cJSON *request, case_result *result, cJSON *answer) {
  guint64 seed = 0;
  json_seed(request, &seed);
  point last = (point)kernel_examine(r, seed, cJSON_IsTrue(json_at(request, "edges")), result);
  witness_tensor tensors[2 * VJPCHECK_MAX_TENSORS];
  witness w = {r->kernel->input_count + r->kernel->output_count, tensors, kernel_fails, r};
  for (int i = 0, inputs = r->kernel->input_count; i < w.count; i++) {
    const buffer *b = i < inputs ? &r->inputs[i] : &r->cotangents[i - inputs];
    tensors[i] = (witness_tensor){b->name, b->type, i < inputs && r->kernel->inputs[i].values};
  }
  if (result->verdict == VERDICT_PASS && json_at(request, "values"))
    witness_replay(&w, json_at(request, "values"), result);
  if (result->verdict == VERDICT_FAIL && cJSON_IsTrue(json_at(request, "simplify")))
    cJSON_AddItemToObject(answer, "values", witness_simplify(&w, last));
}

static cJSON *answer_kernel(const vjpcheck_op *op, int64_t *parameters, const cJSON *request) {
  vjpcheck_kernel theirs = {.context = parameters};
  const char *skip = op->kernel(parameters, &theirs);
  if (skip) return object_with("skip", skip);
  vjpcheck_kernel k = theirs;
  k.forward = k.forward ? beating_forward : NULL, k.backward = k.backward ? plain_backward : NULL,
  k.context = &theirs;
  g_autoptr(GError) error = NULL;
  g_autoptr(runner) r = runner_new(&k, &error);
  g_autoptr(case_result) result = case_new("", "");
  cJSON *answer = cJSON_CreateObject();
  if (r) examine_kernel(r, request, result, answer);
  if (!r) case_conclude(result, VERDICT_ERROR, "%s", error->message);
  cJSON *checked = report_json_case(result);
  /* A report would put a summary in its place. */
  if (!result->message) cJSON_DeleteItemFromObjectCaseSensitive(checked, "message");
  cJSON_AddItemToObject(answer, "checked", checked);
  return answer;
}

static cJSON *answer_bridge(const vjpcheck_op *op, const int64_t *parameters) {
  g_autoptr(vjpcheck_graph) g = builder_new();
  const char *skip = op->bridge(parameters, g);
  if (skip) return object_with("skip", skip);
  g_autoptr(GString) forward = g_string_new(NULL), backward = g_string_new(NULL);
  g_autoptr(GError) error = NULL;
  if (!builder_write(g, forward, backward, &error)) return object_with("error", error->message);
  cJSON *answer = object_with("forward", forward->str);
  cJSON_AddStringToObject(answer, "backward", backward->str);
  return answer;
}

static int parameter_count(const vjpcheck_op *op) {
  int count = 0;
  while (count < VJPCHECK_MAX_PARAMETERS && op->parameters[count].name) count++;
  return count;
}

static cJSON *greeting(const vjpcheck_op *ops) {
  g_autoptr(cJSON) message = cJSON_CreateObject();
  cJSON_AddNumberToObject(message, "protocol", 1);
  cJSON *declared = cJSON_AddObjectToObject(message, "ops");
  for (const vjpcheck_op *op = ops; op->name; op++) {
    if (!op->bridge == !op->kernel) return object_with("error", "each op needs either a bridge or a kernel");
    cJSON *entry = cJSON_AddObjectToObject(declared, op->name);
    for (const vjpcheck_parameter *p = op->parameters; p < op->parameters + parameter_count(op); p++) {
      cJSON *range = cJSON_AddObjectToObject(entry, p->name);
      cJSON_AddNumberToObject(range, "min", (double)p->min),
          cJSON_AddNumberToObject(range, "max", (double)p->max);
    }
  }
  return g_steal_pointer(&message);
}

/* A plug-in that claims a built-in declares no parameters, and gets the built-in's, in their order. */
static cJSON *answer_request(const vjpcheck_op *op, const cJSON *request) {
  int64_t parameters[MAX_DIMENSIONS] = {0}, *next = parameters;
  const cJSON *item = NULL;
  while (op->name && g_strcmp0(op->name, json_string(request, "op")) != 0) op++;
  if (!op->name) return object_with("error", "there is no such op");
  cJSON_ArrayForEach (item, json_at(request, "params"))
    if (next < parameters + MAX_DIMENSIONS) json_integer(item, next++);
  return op->kernel ? answer_kernel(op, parameters, request) : answer_bridge(op, parameters);
}

void host_serve(const char *plugin) {
  channel = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  g_autofree char *path = g_canonicalize_filename(plugin, NULL);
  GModule *module = g_module_open(path, G_MODULE_BIND_LOCAL);
  void *abi = NULL, *ops = NULL;
  if (!module || !g_module_symbol(module, "vjpcheck_plugin_abi", &abi) ||
      !g_module_symbol(module, "vjpcheck_plugin_ops", &ops)) {
    say(object_with("error", module ? "it has no VJPCHECK_PLUGIN(...)" : g_module_error()));
    return;
  }
  say(*(int32_t *)abi == VJPCHECK_ABI ? greeting(ops)
                                      : object_with("error", "it was built with another vjpcheck.h"));
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
    g_autoptr(cJSON) request = json_parse(line, NULL);
    say(answer_request(ops, request));
  }
  free(line);
}

void host_add_request(cJSON *request, const trial *t) {
  json_add_seed(request, t->seed);
  cJSON_AddBoolToObject(request, "edges", t->edges);
  cJSON_AddBoolToObject(request, "simplify", t->wants_values);
  if (t->saved_values) cJSON_AddItemToObject(request, "values", cJSON_Duplicate(t->saved_values, true));
}

bool host_read_answer(const cJSON *answer, trial *t) {
  g_autoptr(GError) error = NULL;
  const char *refusal = json_string(answer, "error");
  if (!refusal && !json_at(answer, "checked")) return false;
  t->result = refusal ? NULL : stored_case_read(json_at(answer, "checked"), &error);
  if (!t->result) t->result = case_in_error(t->op->name, "", refusal ? refusal : error->message);
  t->values = cJSON_Duplicate(json_at(answer, "values"), true);
  return true;
}
