#include "harness/fuzz/campaign.h"

#include "harness/fuzz/generate.h"
#include "harness/fuzz/saved.h"
#include "harness/fuzz/shrink.h"
#include "support/files.h"
#include "support/mix.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <glib/gstdio.h>
#include <string.h>

/* A failure that is found as the time runs out still gets a moment to be shrunk. */
enum { BRIDGE_TURN = 64, EMITTER_TURN = 4, MOST_HANGS = 8, SHRINK_GRACE_SECONDS = 3 };

typedef struct {
  char *cause, *params, *values, *path;
  bool created; /* the file was not there before this run */
  int64_t cases;
  double size;
} group;

typedef struct {
  const lowering *op;
  uint64_t seed;
  generator *generator;
  GHashTable *shrunk;
  GArray *groups;
  run_result *run;
  int64_t next, skipped, without_edges, failures, hangs;
} track;

typedef struct {
  const campaign *c;
  gint64 deadline;
  GError *error;
} campaign_state;

static void group_clear(void *item) {
  group *g = item;
  g_free(g->cause), g_free(g->params), g_free(g->values), g_free(g->path);
}

static void save(campaign_state *s, group *g, const trial *t) {
  g_autofree char *name = NULL, *text = saved_text(t, g->cause, &name);
  g_autofree char *path = g_build_filename(s->c->corpus, name, NULL);
  bool is_new = !g_file_test(path, G_FILE_TEST_EXISTS);

  if (is_new && !file_write(path, text, strlen(text), s->error ? NULL : &s->error)) return;
  if (g->created) g_unlink(g->path);
  g_free(g->path);
  g->path = g_steal_pointer(&path), g->created = is_new;
}

/* The smallest case of each group is saved as soon as it is found, so that no ending can lose it. */
static void add_to_group(campaign_state *s, track *k, trial *t) {
  g_autofree char *cause = trial_cause(t);
  guint i = 0;
  while (i < k->groups->len && !g_str_equal(g_array_index(k->groups, group, i).cause, cause)) i++;
  if (i == k->groups->len) g_array_append_vals(k->groups, &(group){g_steal_pointer(&cause)}, 1);
  group *g = &g_array_index(k->groups, group, i);
  double size = 0;
  for (int d = 0; d < t->op->space.count; d++) size += (double)t->setting.at[d];
  if (g->cases++ && size >= g->size) return;
  g_auto(trial) again = {t->op, t->setting, t->seed, t->edges, .wants_values = true, .oracle = t->oracle};
  if (t->kind == TRIAL_WRONG && !interrupted) trial_run(&again);
  g_autoptr(cJSON) params = setting_json(&t->op->space, &t->setting);
  g_free(g->params), g_free(g->values);
  g->size = size, g->params = json_print(params), g->values = again.values ? json_print(again.values) : NULL;
  if (s->c->corpus) save(s, g, &again);
}

static void record(campaign_state *s, track *k, trial *t, int64_t number) {
  k->skipped += t->kind == TRIAL_SKIPPED;
  if (t->kind == TRIAL_SKIPPED || t->kind == TRIAL_INTERRUPTED) return;
  generator_note(k->generator, &t->setting);
  k->without_edges += t->lacks_edges;
  if (t->kind >= TRIAL_WRONG) {
    shrink(t, k->seed, k->shrunk, s->deadline + (gint64)SHRINK_GRACE_SECONDS * G_USEC_PER_SEC);
    add_to_group(s, k, t);
  }
  k->failures += t->kind != TRIAL_PASSED, k->hangs += t->kind == TRIAL_HANG;
  case_result *result = g_steal_pointer(&t->result);
  result->name = arena_printf(result->memory, "case_%04" G_GINT64_FORMAT, number);
  k->run->keeps_passes = number < s->c->listed_passes;
  if (t->kind != TRIAL_PASSED) {
    g_autofree char *op = g_shell_quote(k->op->name);
    result->replay =
        arena_printf(result->memory, "%s --case %" G_GINT64_FORMAT " %s", s->c->command, number, op);
  }
  run_add(k->run, result);
}

static void judge_one(void *trials, int64_t i) { trial_judge((trial *)trials + i); }

static bool gave_up(const campaign *c, const track *k) {
  return k->failures >= c->most_failures || k->hangs >= MOST_HANGS;
}

static bool take_turn(campaign_state *s, track *k) {
  const campaign *c = s->c;
  trial trials[BRIDGE_TURN];
  int64_t first = k->next, count = 0, most = is_built_in(k->op->from) ? BRIDGE_TURN : EMITTER_TURN;
  for (; count < most && k->next < c->end && !gave_up(c, k) && !interrupted &&
         g_get_monotonic_time() < s->deadline;
       k->next += c->shards) {
    trials[count] = (trial){k->op, generator_draw(k->generator, k->next), mix(k->seed, (uint64_t)k->next),
                            c->edges, .oracle = c->oracle};
    trial_fetch(&trials[count++]);
  }
  parallel_tasks(count, 1e5 * (double)count, judge_one, trials);
  for (int64_t i = 0; i < count; i++)
    record(s, k, &trials[i], first + i * c->shards), trial_clear(&trials[i]);
  return count > 0;
}

static void summarize(const campaign *c, const track *k, GString *out) {
  g_string_append_printf(out, "%s covered ", k->op->name);
  generator_describe(k->generator, out);
  if (k->skipped) g_string_append_printf(out, "; %" G_GINT64_FORMAT " skipped", k->skipped);
  if (k->without_edges) g_string_append_printf(out, "; %" G_GINT64_FORMAT " without edges", k->without_edges);
  g_string_append(out, gave_up(c, k) && k->next < c->end ? "; stopped early by its failures\n" : "\n");
  for (guint i = 0; i < k->groups->len; i++) {
    const group *g = &g_array_index(k->groups, group, i);
    g_string_append_printf(out, "  %" G_GINT64_FORMAT " x %s\n    smallest: %s\n", g->cases, g->cause,
                           g->params);
    if (g->values) g_string_append_printf(out, "    values: %.400s\n", g->values);
    if (g->path) g_string_append_printf(out, "    saved: %s\n", g->path);
  }
}

/* An op that skips everything must not hide behind others that pass. */
static void finish(const campaign *c, track *k, run_result *r, GString *summary) {
  summarize(c, k, summary);
  if (k->run->suites->len == 0 && k->skipped && c->shards == 1 && !interrupted)
    run_add(k->run, case_in_error(k->op->name, "skipped", "every case was skipped, so nothing was checked"));
  g_array_append_vals(r->suites, k->run->suites->data, k->run->suites->len);
  g_ptr_array_extend_and_steal(r->cases, k->run->cases);
  k->run->cases = g_ptr_array_new();
  run_free(k->run), generator_free(k->generator), g_hash_table_unref(k->shrunk), g_array_unref(k->groups);
}

bool campaign_run(const campaign *c, const GPtrArray *ops, run_result *r, GString *summary, GError **error) {
  gint64 last = g_get_monotonic_time();
  campaign_state s = {c, c->seconds > 0 ? last + (gint64)(c->seconds * G_USEC_PER_SEC) : G_MAXINT64 / 2};
  g_autofree track *tracks = g_new0(track, ops->len);
  for (guint i = 0; i < ops->len; i++) {
    const lowering *op = ops->pdata[i];
    uint64_t seed = mix(c->seed, g_str_hash(op->name));
    tracks[i] = (track){op,
                        seed,
                        generator_new(&op->space, op->bridge, seed),
                        shrink_memory_new(),
                        g_array_new(FALSE, FALSE, sizeof(group)),
                        run_new(r->command, r->seed, true),
                        c->first + c->shard};
    g_array_set_clear_func(tracks[i].groups, group_clear);
  }
  progress_start("fuzz",
                 c->seconds > 0 ? c->seconds * G_USEC_PER_SEC : (double)(c->end - c->first) * ops->len);
  for (bool busy = true; busy;) {
    busy = false;
    for (track *k = tracks; k < tracks + ops->len; k++) {
      int64_t before = k->next, then = last;
      busy |= take_turn(&s, k), last = g_get_monotonic_time();
      progress_advance((double)(c->seconds > 0 ? last - then : k->next - before));
    }
  }
  progress_finish();
  for (guint i = 0; i < ops->len; i++) finish(c, &tracks[i], r, summary);
  if (s.error) g_propagate_error(error, s.error);
  return !s.error;
}
