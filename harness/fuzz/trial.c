#include "harness/fuzz/trial.h"

#include "harness/check/check.h"
#include "harness/check/inputs.h"
#include "harness/fuzz/claimed.h"
#include "harness/fuzz/generate.h"
#include "harness/fuzz/host.h"
#include "harness/fuzz/witness.h"
#include "harness/library/pair.h"

#include <string.h>

/* A case with a larger tensor would hold up the campaign, and is counted as skipped. Edges cost far more,
 * and are a matter of values, so only small cases visit them. */
enum { LARGEST_TENSOR = 1 << 22, LARGEST_FOR_EDGES = 512 };

static bool exceeds(const graph *g, int64_t elements) {
  for (value v = 1; v < g->size; v++)
    if (count_of(g, v) > elements) return true;
  return false;
}

static void conclude(trial *t, trial_kind kind, verdict v, const char *why) {
  const source *s = t->op->from;
  t->kind = kind, t->result = case_new(t->op->name, "");
  case_conclude(t->result, v, "the %s %s", s->plugin ? "plug-in" : s->emitter ? "emitter" : "bridge", why);
}

static void skip(trial *t, const char *why) {
  g_autofree char *message = g_strconcat("skips this case: ", why, NULL);
  conclude(t, TRIAL_SKIPPED, VERDICT_INCONCLUSIVE, message);
}

static bridge_case bridge_case_of(const trial *t, bool *fits) {
  bridge_case which = {t->op->bridge, 0, t->seed, .edges = t->edges};
  *fits = setting_sizes(&t->op->space, t->op->bridge, &t->setting, which.sizes);
  return which;
}

void trial_fetch(trial *t) {
  static const trial_kind kinds[] = {[HEARD_CRASH] = TRIAL_CRASH,
                                     [HEARD_HANG] = TRIAL_HANG,
                                     [HEARD_NONSENSE] = TRIAL_NONSENSE,
                                     [HEARD_INTERRUPT] = TRIAL_INTERRUPTED};
  source *s = t->op->from;
  bool fits = true;
  if (t->op->bridge) bridge_case_of(t, &fits);
  if (!fits) skip(t, "its sizes do not go together");
  if (!fits || is_built_in(s)) return;
  g_autoptr(cJSON) request = cJSON_CreateObject();
  cJSON_AddStringToObject(request, "op", t->op->name);
  cJSON_AddItemToObject(request, "params", setting_json(&t->op->space, &t->setting));
  if (s->plugin) host_add_request(request, t);
  g_autofree char *why = NULL;
  heard what = source_ask(s, request, &t->answer, &why);
  if (what != HEARD_LINE) conclude(t, kinds[what], VERDICT_FAIL, why);
}

static bool handles_values(const trial *t) { return t->wants_values || t->saved_values; }

static void judge_bridge(trial *t) {
  bool fits;
  bridge_case which = bridge_case_of(t, &fits);
  chain c;
  bridge_build(&which, &c);
  g_autoptr(graph) g = c.g;
  which.edges &= !exceeds(g, LARGEST_FOR_EDGES) && !which.bridge->strict_maxima;
  t->result = bridge_check(&which, &c, t->oracle), t->lacks_edges = t->edges && !which.edges;
  if (!handles_values(t) || g->error) return;
  problem p = bridge_problem(&c);
  witness_problem(&p, roles_infer(&p), bridge_judging(&which, &c, t->oracle), c.names, t->saved_values,
                  t->wants_values ? &t->values : NULL, t->result);
}

static void judge_values(trial *t, const pair *texts, const check_options *options) {
  subject s = {texts->forward, texts->backward, options};
  g_autoptr(assembly) a = assemble(&s, NULL, NULL, NULL);
  const role *roles = a && !a->data_loop_line ? roles_for(a, NULL, NULL) : NULL;
  int count = graph_arguments(texts->forward->g).n;
  if (!roles || graph_arguments(a->problem.g).n != count + a->problem.cotangents.n) return;
  const char **names = arena_array(a->problem.g->memory, const char *, count);
  for (int i = 0; i < count; i++) names[i] = program_argument_name(texts->forward, i);
  witness_problem(&a->problem, roles, (judge_settings){.oracle = t->oracle}, names, t->saved_values,
                  t->wants_values ? &t->values : NULL, t->result);
}

static void judge_texts(trial *t, const char *forward, const char *backward) {
  g_autoptr(GError) error = NULL;
  g_auto(pair) texts = {0};
  check_options options = {.seed = t->seed, .oracle = t->oracle, .edges = t->edges};
  if (!pair_parse(&texts, forward, backward, &error)) {
    g_prefix_error(&error, "gives StableHLO that cannot be read: ");
    conclude(t, TRIAL_UNREADABLE, VERDICT_FAIL, error->message);
  } else if (exceeds(texts.forward->g, LARGEST_TENSOR)) {
    skip(t, "it is too large to fuzz");
  } else {
    options.edges &= !exceeds(texts.forward->g, LARGEST_FOR_EDGES);
    t->lacks_edges = t->edges && !options.edges;
    t->result = check_programs("", texts.forward, texts.backward, &options, false);
    bool fits;
    if (t->op->bridge && t->result->verdict != VERDICT_ERROR)
      compare_with_definition(texts.forward->g, (bridge_case[]){bridge_case_of(t, &fits)}, t->result);
    if (handles_values(t)) judge_values(t, &texts, &options);
  }
}

static void judge_answer(trial *t) {
  const char *forward = json_string(t->answer, "forward"), *backward = json_string(t->answer, "backward");
  if (t->op->from->plugin && host_read_answer(t->answer, t)) return;
  if (json_string(t->answer, "skip")) {
    skip(t, json_string(t->answer, "skip"));
  } else if (forward && backward) {
    judge_texts(t, forward, backward);
  } else {
    g_autofree char *text = json_print(t->answer);
    g_autofree char *why =
        g_strdup_printf("answers with neither a forward and a backward nor a skip: %.200s", text);
    conclude(t, TRIAL_NONSENSE, VERDICT_FAIL, why);
  }
}

void trial_judge(trial *t) {
  static const trial_kind kinds[] = {TRIAL_PASSED, TRIAL_WRONG, TRIAL_UNREADABLE, TRIAL_UNDECIDED};
  gint64 started = g_get_monotonic_time();
  if (!t->result && !t->answer && interrupted)
    conclude(t, TRIAL_INTERRUPTED, VERDICT_ERROR, "was interrupted");
  if (!t->result) (t->answer ? judge_answer : judge_bridge)(t);
  if (t->kind == TRIAL_PASSED) t->kind = kinds[t->result->verdict];
  g_clear_pointer(&t->answer, cJSON_Delete);
  t->result->suite = t->op->name,
  t->result->seconds = (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC;
  setting_record(&t->op->space, &t->setting, t->result);
}

void trial_clear(trial *t) {
  g_clear_pointer(&t->answer, cJSON_Delete);
  g_clear_pointer(&t->values, cJSON_Delete);
  g_clear_pointer(&t->result, case_free);
  t->kind = TRIAL_PASSED;
}

char *trial_cause(const trial *t) {
  const case_result *c = t->result;
  GString *cause = g_string_new(NULL);
  /* What follows a colon or a position is particular to the case. */
  if (c->message) g_string_append_len(cause, c->message, (gssize)strcspn(c->message, ":[0123456789"));
  for (const gradient_result *g = c->gradients; !c->message && g < c->gradients + c->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL && !g->caused_by)
      g_string_append_printf(cause, "%s %s", cause->len ? "," : "a wrong gradient of", g->input);
  if (!c->message && c->fault_count && c->faults[0].forward_op)
    g_string_append_printf(cause, ", in the backward of %s", c->faults[0].forward_op);
  return g_strchomp(g_string_free(cause, FALSE));
}
