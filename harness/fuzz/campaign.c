#include "harness/fuzz/campaign.h"

#include "harness/fuzz/generate.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/mix.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"

#include <glib/gstdio.h>
#include <math.h>
#include <string.h>

/* A failure that is found as the time runs out still gets a moment to be shrunk. */
enum { BRIDGE_TURN = 256, EMITTER_TURN = 4, MOST_HANGS = 8, SHRINK_GRACE_SECONDS = 3 };

/* What the failures of a group have in common. Its names are interned. */
typedef struct {
  uint64_t reason, gradients; /* a kind; and a bit for each one that is wrong in its own right */
  const char *about, *forward_op;
} cause;

typedef struct {
  cause cause;
  const char *words, *params, *values, *path;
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
  arena *memory;
  double deadline;
  GError *error;
} campaign_state;

static void save(campaign_state *s, group *g, const trial *t, const cJSON *witness) {
  g_autofree char *name = nullptr, *text = saved_text(t, witness, &name);
  g_autofree char *path = g_build_filename(s->c->corpus, name, nullptr);
  bool is_new = !g_file_test(path, G_FILE_TEST_EXISTS);
  if (is_new && !file_write(path, text, strlen(text), s->error ? nullptr : &s->error)) return;
  if (g->created) g_unlink(g->path);
  g->path = arena_take(s->memory, g_steal_pointer(&path));
  g->created = is_new;
}

static cause cause_of(const case_result *c) {
  if (c->why) return (cause){c->why->kind, .about = g_intern_string(c->why->name)};
  cause found = {.forward_op = g_intern_string(c->fault_count ? c->faults[0].forward_op : nullptr)};
  for (const gradient_result *g = c->gradients; g < c->gradients + c->gradient_count; g++)
    found.gradients |= (uint64_t)(g->verdict == VERDICT_FAIL && !g->caused_by) << g->index % 64;
  return found;
}

/* The smallest case of each group is saved as soon as it is found, so that no ending can lose it. */
static void add_to_group(campaign_state *s, track *k, const trial *t) {
  cause own = cause_of(t->result);
  guint i = 0;
  while (i < k->groups->len && memcmp(&g_array_index(k->groups, group, i).cause, &own, sizeof own) != 0) i++;
  if (i == k->groups->len) g_array_append_vals(k->groups, &(group){own}, 1);
  group *g = &g_array_index(k->groups, group, i);
  double size = 0;
  for (int d = 0; d < t->op->space.count; d++) size += (double)t->setting.at[d];
  if (g->cases++ && size >= g->size) return;
  g_auto(trial) again = {t->op, t->setting, t->options, .wants_values = true};
  if (!t->mishap && t->result->verdict == VERDICT_FAIL && !interrupted) trial_run(&again);
  g_autoptr(cJSON) params = setting_json(&t->op->space, &t->setting);
  g->words = arena_take(s->memory, trial_cause(t));
  g->params = arena_take(s->memory, json_print(params));
  g->values = again.values ? arena_take(s->memory, json_print(again.values)) : nullptr;
  g->size = size;
  if (s->c->corpus) save(s, g, t, again.values);
}

static void record(campaign_state *s, track *k, trial *t, int64_t number) {
  const campaign *c = s->c;
  verdict v = t->result->verdict;
  k->skipped += t->mishap == REASON_SKIPPED;
  if (t->mishap == REASON_SKIPPED || t->mishap == REASON_INTERRUPTED) return;
  if (!c->exhaustive) generator_note(k->generator, &t->setting);
  k->without_edges += t->lacks_edges;
  if (!c->exhaustive && (v == VERDICT_FAIL || v == VERDICT_ERROR)) {
    shrink(t, k->seed, k->shrunk, s->deadline + SHRINK_GRACE_SECONDS);
    add_to_group(s, k, t);
  }
  k->failures += v != VERDICT_PASS;
  k->hangs += t->mishap == REASON_HANG;
  case_result *result = g_steal_pointer(&t->result);
  k->run->keeps_passes = number < c->listed_passes;
  if (v != VERDICT_PASS || k->run->keeps_passes) {
    g_autoptr(GString) command = g_string_new(c->command);
    g_string_append_printf(command, " --case %" G_GINT64_FORMAT "%s", number,
                           *k->op->name == '-' ? " --" : "");
    append_word(command, k->op->name);
    result->replay = arena_string(result->memory, command->str);
    result->name = arena_printf(result->memory, "case_%04" G_GINT64_FORMAT, number);
  }
  run_add(k->run, result);
}

static void check_one(void *trials, int64_t i) { trial_check((trial *)trials + i); }

static bool gave_up(const campaign *c, const track *k) {
  return k->failures >= c->most_failures || k->hangs >= MOST_HANGS;
}

static bool take_turn(campaign_state *s, track *k) {
  const campaign *c = s->c;
  int64_t first = k->next, count = 0, most = is_built_in(k->op->from) ? BRIDGE_TURN : EMITTER_TURN;
  g_autofree trial *trials = g_new(trial, most);
  for (; count < most && k->next < c->end && !gave_up(c, k) && !interrupted && clock_seconds() < s->deadline;
       k->next += c->shards) {
    trials[count] = (trial){k->op, generator_draw(k->generator, k->next), c->options};
    trials[count].options.seed = mix(k->seed, (uint64_t)k->next);
    trial_fetch(&trials[count++]);
  }
  parallel_tasks(count, INFINITY, check_one, trials);
  for (int64_t i = 0; i < count; i++) {
    record(s, k, &trials[i], first + i * c->shards);
    trial_clear(&trials[i]);
  }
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
    g_string_append_printf(out, "  %" G_GINT64_FORMAT " x %s\n    smallest: %s\n", g->cases, g->words,
                           g->params);
    if (g->values) g_string_append_printf(out, "    values: %.400s\n", g->values);
    if (g->path) g_string_append_printf(out, "    saved: %s\n", g->path);
  }
}

/* An op that skips everything must not hide behind others that pass. */
static void finish(const campaign *c, track *k, run_result *r, GString *summary) {
  if (!c->exhaustive) summarize(c, k, summary);
  if (k->run->suites->len == 0 && k->skipped && c->shards == 1 && !interrupted)
    run_add(k->run, case_in_error(k->op->name, "skipped", "every case was skipped, so nothing was checked"));
  g_array_append_vals(r->suites, k->run->suites->data, k->run->suites->len);
  g_ptr_array_extend_and_steal(r->cases, k->run->cases);
  k->run->cases = g_ptr_array_new();
  run_free(k->run);
  generator_free(k->generator);
  g_hash_table_unref(k->shrunk);
  g_array_unref(k->groups);
}

uint64_t campaign_seed(const campaign *c, const lowering *op) {
  return mix(c->options.seed, g_str_hash(op->name));
}

bool campaign_run(const campaign *c, const GPtrArray *ops, run_result *r, GString *summary, GError **error) {
  double started = clock_seconds();
  g_autoptr(arena) memory = arena_new();
  campaign_state s = {c, memory, c->seconds > 0 ? started + c->seconds : INFINITY};
  g_autofree track *tracks = g_new0(track, ops->len);
  for (guint i = 0; i < ops->len; i++) {
    const lowering *op = ops->pdata[i];
    uint64_t seed = campaign_seed(c, op);
    tracks[i] = (track){op, seed, generator_new(&op->space, op->bridge, seed, c->exhaustive),
                        .next = c->first + c->shard};
    tracks[i].shrunk =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    tracks[i].groups = g_array_new(FALSE, FALSE, sizeof(group));
    tracks[i].run = run_new(r->command, r->seed, true);
  }
  progress_start(r->command);
  for (bool busy = true; busy;) {
    busy = false;
    for (track *k = tracks; k < tracks + ops->len; k++) busy |= take_turn(&s, k);
    progress_reach(c->seconds > 0 ? (clock_seconds() - started) / c->seconds
                                  : (double)tracks->next / (double)c->end);
  }
  progress_finish();
  for (guint i = 0; i < ops->len; i++) finish(c, &tracks[i], r, summary);
  if (s.error) g_propagate_error(error, s.error);
  return !s.error;
}
