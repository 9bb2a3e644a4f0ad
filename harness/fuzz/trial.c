#include "harness/fuzz/trial.h"

#include "harness/diagnose/diagnose.h"
#include "harness/fuzz/generate.h"
#include "reports/review.h"
#include "support/clock.h"
#include "support/progress.h"

/* A case with a larger tensor would hold up the campaign, and is counted as skipped. Edges cost far more,
 * and are a matter of values, so only small cases visit them. */
enum { LARGEST_TENSOR = 1 << 22, LARGEST_FOR_EDGES = 512 };

static bool exceeds(const graph *g, int64_t elements) {
  for (value v = 1; v < g->size; v++)
    if (count_of(g, v) > elements) return true;
  return false;
}

static void give_up(trial *t, reason_kind mishap, const char *text) {
  const source *s = t->op->from;
  t->mishap = mishap;
  const char *who = s->plugin ? "plug-in" : s->emitter ? "emitter" : "bridge";
  case_conclude(t->result, mishap == REASON_SKIPPED ? VERDICT_INCONCLUSIVE : VERDICT_FAIL,
                &(reason){mishap, who, text});
}

void trial_fetch(trial *t) {
  source *s = t->op->from;
  int64_t sizes[MAX_DIMENSIONS];
  t->result = case_new(t->op->name, "");
  if (t->op->bridge && !setting_sizes(&t->op->space, t->op->bridge, &t->setting, sizes))
    give_up(t, REASON_SKIPPED, "its sizes do not go together");
  if (t->mishap || is_built_in(s)) return;
  g_autoptr(cJSON) request = cJSON_CreateObject();
  cJSON_AddStringToObject(request, "op", t->op->name);
  cJSON_AddItemToObject(request, "params", setting_json(&t->op->space, &t->setting));
  if (s->plugin) {
    json_add_seed(request, t->options.seed);
    cJSON_AddBoolToObject(request, "edges", t->options.edges);
    cJSON_AddBoolToObject(request, "no_edges", t->options.no_edges);
    cJSON_AddBoolToObject(request, "exhibits", t->options.exhibits);
    cJSON_AddBoolToObject(request, "simplify", t->wants_values);
    cJSON_AddItemToObject(request, "values", cJSON_Duplicate(t->saved_values, true));
  }
  g_autofree char *text = nullptr;
  reason_kind mishap = source_ask(s, request, &t->answer, &text);
  if (mishap) give_up(t, mishap, text);
}

void trial_check_problem(trial *t, problem *p) {
  g_autoptr(GError) error = nullptr;
  sampler *points = sampler_new(p, p->options.seed, &error);
  if (points && t->saved_values) points->extra = witness_read(points, t->saved_values, t->result);
  g_autoptr(evidence) found = points ? reach_verdict(points, t->result) : nullptr;
  if (found) diagnose(found);
  if (found && t->wants_values) t->values = witness_simplify(found, &error);
  case_report_error(t->result, error);
}

static void limit_edges(trial *t, problem *p, const graph *forward, bool claims_them) {
  t->lacks_edges = t->options.edges && (!claims_them || exceeds(forward, LARGEST_FOR_EDGES));
  p->options.edges &= !t->lacks_edges;
}

static problem *built_in_problem(const trial *t) {
  int64_t sizes[MAX_DIMENSIONS];
  setting_sizes(&t->op->space, t->op->bridge, &t->setting, sizes);
  return bridge_problem(t->op->bridge, bridge_build(t->op->bridge, sizes), &t->options);
}

static void check_bridge(trial *t) {
  g_autoptr(problem) p = built_in_problem(t);
  limit_edges(t, p, p->g, !t->op->bridge->strict_maxima);
  if (p->g->error)
    case_conclude(t->result, VERDICT_ERROR, &(reason){.words = p->g->error});
  else
    trial_check_problem(t, p);
}

static void check_texts(trial *t, const char *forward, const char *backward) {
  g_autoptr(GError) error = nullptr;
  g_auto(programs) texts = {};
  if (!programs_parse(&texts, forward, backward, &error))
    give_up(t, REASON_UNREADABLE, error->message);
  else if (exceeds(texts.forward->g, LARGEST_TENSOR))
    give_up(t, REASON_SKIPPED, "it is too large to fuzz");
  if (t->mishap) return;
  g_autoptr(problem) p = problem_read(&texts, &t->options, nullptr, &error);
  case_report_error(t->result, error);
  if (!p) return;
  limit_edges(t, p, texts.forward->g, true);
  trial_check_problem(t, p);
  g_autoptr(problem) built_in =
      t->op->bridge && t->result->verdict != VERDICT_ERROR ? built_in_problem(t) : nullptr;
  if (built_in) compare_with_built_in(texts.forward->g, built_in, t->result);
}

/* A plug-in's host checks a compiled kernel itself. Beside the outcome, it says what the reason was about. */
static void read_outcome(trial *t, const cJSON *checked) {
  g_autoptr(GError) error = nullptr;
  case_result *read = stored_case_read(checked, &error);
  case_report_error(t->result, error);
  if (!read) return;
  case_free(t->result);
  t->result = read;
  t->values = cJSON_Duplicate(json_at(t->answer, "values"), true);
  int64_t kind = REASON_NONE;
  if (read->why && json_integer(json_at(t->answer, "reason"), &kind))
    read->why = reason_copy(read->memory, &(reason){(reason_kind)kind, json_string(t->answer, "about"),
                                                    .words = read->why->words});
  /* At some sizes a function is zero, as a normalized row of one element is. */
  if (kind == REASON_ONLY_ZEROS) t->mishap = REASON_SKIPPED;
}

static void check_answer(trial *t) {
  const char *forward = json_string(t->answer, "forward"), *backward = json_string(t->answer, "backward");
  if (t->op->from->plugin && json_at(t->answer, "checked")) {
    read_outcome(t, json_at(t->answer, "checked"));
  } else if (t->op->from->plugin && json_string(t->answer, "error")) {
    case_conclude(t->result, VERDICT_ERROR, &(reason){.words = json_string(t->answer, "error")});
  } else if (json_string(t->answer, "skip")) {
    give_up(t, REASON_SKIPPED, json_string(t->answer, "skip"));
  } else if (forward && backward) {
    check_texts(t, forward, backward);
  } else {
    g_autofree char *text = json_print(t->answer);
    g_autofree char *what = g_strdup_printf("neither a forward and a backward nor a skip: %.200s", text);
    give_up(t, REASON_NONSENSE, what);
  }
}

void trial_check(trial *t) {
  double started = clock_seconds();
  if (!t->mishap) (t->answer ? check_answer : check_bridge)(t);
  if (interrupted && t->result->verdict == VERDICT_ERROR) t->mishap = REASON_INTERRUPTED;
  g_clear_pointer(&t->answer, cJSON_Delete);
  t->result->suite = t->op->name;
  t->result->seconds = clock_seconds() - started;
  setting_record(&t->op->space, &t->setting, t->result);
}

void trial_run(trial *t) {
  trial_fetch(t);
  trial_check(t);
}

void trial_clear(trial *t) {
  cJSON_Delete(t->answer);
  cJSON_Delete(t->values);
  case_free(t->result);
}

char *trial_cause(const trial *t) {
  const case_result *c = t->result;
  if (c->why) return reason_words(c->why);
  GString *cause = g_string_new(nullptr);
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
    if (g->verdict == VERDICT_FAIL && !g->caused_by)
      g_string_append_printf(cause, "%s %s", cause->len ? "," : "a wrong gradient of", g->input);
  if (c->fault_count && c->faults[0].forward_op)
    g_string_append_printf(cause, ", in the backward of %s", c->faults[0].forward_op);
  return g_string_free(cause, FALSE);
}
