#include "harness/library/plugin.h"

#include "harness/fuzz/trial.h"
#include "reports/writers.h"

#include <gmodule.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { HEARTBEAT_MICROSECONDS = 100000 };

/* The plug-in's own printing goes to standard error, where it cannot be taken for an answer. */
static FILE *channel;

static void say(cJSON *message) {
  g_autofree char *line = json_print(message);
  (void)fprintf(channel, "%s\n", line);
  (void)fflush(channel);
  cJSON_Delete(message);
}

static cJSON *object_with(const char *key, const char *text) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, key, text);
  return object;
}

/* Even while this program works on a check, and odd while the plug-in has control or nothing is asked. */
static atomic_uint turn = 1;

static void pass_turn(void) { turn++; }

/* A check may take long, and only a call that does not return is a hang. */
static void *beat(void *unused) {
  for (unsigned last = turn; !ferror(channel); last = turn) {
    g_usleep(HEARTBEAT_MICROSECONDS);
    if (turn % 2 && turn == last) continue;
    (void)fputc('\n', channel);
    (void)fflush(channel);
  }
  return nullptr;
}

static cJSON *answer_kernel(const vjpcheck_op *op, int64_t *parameters, const cJSON *request) {
  vjpcheck_kernel k = {.context = parameters};
  const char *skip = op->kernel(parameters, &k);
  if (skip) return object_with("skip", skip);
  g_auto(trial) t = {.options.edges = cJSON_IsTrue(json_at(request, "edges")),
                     .options.no_edges = cJSON_IsTrue(json_at(request, "no_edges")),
                     .options.exhibits = cJSON_IsTrue(json_at(request, "exhibits")),
                     .wants_values = cJSON_IsTrue(json_at(request, "simplify")),
                     .saved_values = json_at(request, "values"),
                     .result = case_new("", "")};
  json_seed(request, &t.options.seed);
  g_autoptr(GError) error = nullptr;
  g_autoptr(problem) p = problem_of_described(&k, &t.options, &error);
  if (!p) return object_with("error", error->message);
  p->compiled->watch = pass_turn;
  pass_turn();
  trial_check_problem(&t, p);
  pass_turn();
  const reason *why = t.result->why;
  cJSON *answer = object_with("about", why && why->name ? why->name : ""),
        *checked = report_json_case(t.result);
  /* A report would put a summary in its place. */
  if (!why) cJSON_DeleteItemFromObjectCaseSensitive(checked, "message");
  cJSON_AddNumberToObject(answer, "reason", why ? why->kind : REASON_NONE);
  cJSON_AddItemToObject(answer, "checked", checked);
  cJSON_AddItemToObject(answer, "values", g_steal_pointer(&t.values));
  return answer;
}

static cJSON *answer_bridge(const vjpcheck_op *op, const int64_t *parameters) {
  g_autoptr(vjpcheck_graph) g = builder_new();
  const char *skip = op->bridge(parameters, g);
  if (skip) return object_with("skip", skip);
  g_autoptr(GString) forward = g_string_new(nullptr), backward = g_string_new(nullptr);
  g_autoptr(GError) error = nullptr;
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
      cJSON_AddNumberToObject(range, "min", (double)p->min);
      cJSON_AddNumberToObject(range, "max", (double)p->max);
    }
  }
  return g_steal_pointer(&message);
}

/* A plug-in that claims a built-in declares no parameters, and gets the built-in's, in their order. */
static cJSON *answer_request(const vjpcheck_op *op, const cJSON *request) {
  int64_t parameters[MAX_DIMENSIONS] = {}, *next = parameters;
  const cJSON *item = nullptr;
  while (op->name && g_strcmp0(op->name, json_string(request, "op")) != 0) op++;
  if (!op->name) return object_with("error", "there is no such op");
  cJSON_ArrayForEach (item, json_at(request, "params"))
    if (next < parameters + MAX_DIMENSIONS) json_integer(item, next++);
  return op->kernel ? answer_kernel(op, parameters, request) : answer_bridge(op, parameters);
}

void plugin_serve(const char *plugin) {
  int answers = dup(STDOUT_FILENO);
  if (answers < 0) return;
  channel = fdopen(answers, "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  g_autofree char *path = g_canonicalize_filename(plugin, nullptr);
  GModule *module = g_module_open(path, G_MODULE_BIND_LOCAL);
  void *abi = nullptr, *ops = nullptr;
  if (!module || !g_module_symbol(module, "vjpcheck_plugin_abi", &abi) ||
      !g_module_symbol(module, "vjpcheck_plugin_ops", &ops)) {
    say(object_with("error", module ? "it has no VJPCHECK_PLUGIN(...)" : g_module_error()));
    return;
  }
  say(*(int32_t *)abi == VJPCHECK_ABI ? greeting(ops)
                                      : object_with("error", "it was built with another vjpcheck.h"));
  g_thread_unref(g_thread_new("heartbeat", beat, nullptr));
  char *line = nullptr;
  for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
    g_autoptr(cJSON) request = json_parse(line, nullptr);
    say(answer_request(ops, request));
  }
  free(line);
}
