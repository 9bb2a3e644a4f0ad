#include "reports/review.h"

#include <math.h>
#include <string.h>

stored_reports stored_reports_new(void) {
  return (stored_reports){g_array_new(FALSE, FALSE, sizeof(stored_run)), g_ptr_array_new(),
                          g_array_new(FALSE, FALSE, sizeof(suite_result))};
}

void stored_reports_clear(stored_reports *s) {
  for (guint i = 0; i < s->cases->len; i++) case_free(s->cases->pdata[i]);
  g_ptr_array_unref(s->cases);
  g_array_unref(s->runs);
  g_array_unref(s->unlisted);
}

/* The addresses stand for the interned texts, so that no name can pose as another's fields. */
char *case_key(const case_result *c, bool with_seed) {
  return g_strdup_printf("%p %p %p %s", (const void *)c->command, (const void *)c->suite,
                         with_seed ? (const void *)c->seed : nullptr, c->name);
}

bool case_is_worse(const case_result *a, const case_result *b) {
  if (a->verdict != b->verdict) return verdict_worse(a->verdict, b->verdict) == a->verdict;
  return !isnan(case_worst_error(b)) && !(case_worst_error(a) <= case_worst_error(b));
}

static GHashTable *table_by_key(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

/* Leaves null in the place of each repeat. */
static void drop_repeats(GPtrArray *cases) {
  g_autoptr(GHashTable) places = table_by_key();
  for (guint i = 0; i < cases->len; i++) {
    char *key = case_key(cases->pdata[i], true);
    void **first = g_hash_table_lookup(places, key);
    g_hash_table_insert(places, key, first ? first : &cases->pdata[i]);
    if (!first) continue;
    case_result *repeat = g_steal_pointer(&cases->pdata[i]);
    bool replaces = case_is_worse(repeat, *first);
    case_free(replaces ? *first : repeat);
    if (replaces) *first = repeat;
  }
}

static void mark_namesakes(const GPtrArray *cases) {
  g_autoptr(GHashTable) latest = table_by_key();
  for (guint i = 0; i < cases->len; i++) {
    case_result *c = cases->pdata[i];
    if (!c) continue;
    char *key = case_key(c, false);
    case_result *other = g_hash_table_lookup(latest, key);
    if (other) other->has_namesake = c->has_namesake = true;
    g_hash_table_insert(latest, key, c);
  }
}

static void free_list(void *list) { g_ptr_array_unref(list); }

/* Lists of cases, by suite in the order of their first appearance. */
static GPtrArray *group_by_suite(const GPtrArray *cases) {
  GPtrArray *groups = g_ptr_array_new_with_free_func(free_list);
  g_autoptr(GHashTable) by_suite = table_by_key();
  for (guint i = 0; i < cases->len; i++) {
    case_result *c = cases->pdata[i];
    if (!c) continue;
    char *key = case_key(&(case_result){.suite = c->suite, .name = "", .command = c->command}, false);
    GPtrArray *group = g_hash_table_lookup(by_suite, key);
    if (!group) g_ptr_array_add(groups, group = g_ptr_array_new());
    g_hash_table_insert(by_suite, key, group);
    g_ptr_array_add(group, c);
  }
  return groups;
}

static void add_unlisted(run_result *r, const suite_result *more) {
  guint i = 0;
  while (i < r->suites->len &&
         !suite_holds(run_suite(r, i), &(case_result){.suite = more->name, .command = more->command}))
    i++;
  if (i == r->suites->len) g_array_append_vals(r->suites, &(suite_result){more->name, more->command}, 1);
  suite_result *s = &g_array_index(r->suites, suite_result, i);
  s->cases[VERDICT_PASS] += more->cases[VERDICT_PASS];
  r->unmeasured += more->cases[VERDICT_PASS];
  s->gradients += more->gradients, s->elements += more->elements;
  s->worst_error = MAX(s->worst_error, more->worst_error);
}

/* Shards of one campaign have its command, its seed and their number in common. */
static int compare_campaigns(const stored_run *a, const stored_run *b) {
  int order = strcmp(a->command, b->command) ? strcmp(a->command, b->command) : strcmp(a->seed, b->seed);
  return order ? order : a->shards - b->shards;
}

static int by_shard(const void *left, const void *right) {
  const stored_run *a = left, *b = right;
  return compare_campaigns(a, b) ? compare_campaigns(a, b) : a->shard - b->shard;
}

/* The shard that is lost may be the one that failed. */
static void add_missing_shards(run_result *r) {
  g_autoptr(GArray) runs = g_array_copy(r->stored);
  g_array_sort(runs, by_shard);
  for (guint first = 0, end = 0; first < runs->len; first = end) {
    const stored_run *campaign = &g_array_index(runs, stored_run, first);
    int missing = 0;
    for (; end < runs->len && !compare_campaigns(campaign, &g_array_index(runs, stored_run, end)); end++)
      missing += g_array_index(runs, stored_run, end).shard == missing;
    if (missing >= campaign->shards) continue;
    g_autofree char *name =
        g_strdup_printf("shard %d/%d", missing ? missing : campaign->shards, campaign->shards);
    case_result *c = case_in_error("vjpcheck", name, "its report is not among those given");
    c->command = campaign->command, c->seed = campaign->seed;
    run_add(r, c);
  }
}

run_result *stored_reports_merge(stored_reports *s) {
  run_result *r = run_new("report", 0, true);
  r->stored = g_array_ref(s->runs);
  for (guint i = 0; i < s->runs->len; i++) r->seconds += g_array_index(s->runs, stored_run, i).seconds;
  drop_repeats(s->cases);
  mark_namesakes(s->cases);
  g_autoptr(GPtrArray) groups = group_by_suite(s->cases);
  g_ptr_array_set_size(s->cases, 0);
  for (guint i = 0; i < groups->len; i++) {
    const GPtrArray *group = groups->pdata[i];
    for (guint k = 0; k < group->len; k++) run_add(r, group->pdata[k]);
  }
  for (guint i = 0; i < s->unlisted->len; i++) add_unlisted(r, &g_array_index(s->unlisted, suite_result, i));
  add_missing_shards(r);
  return r;
}

void review_add_finding(run_result *r, finding_kind kind, const char *label, const char *remark) {
  run_finding f = {kind, g_string_chunk_insert(r->texts, label),
                   g_string_chunk_insert_const(r->texts, remark)};
  g_array_append_val(r->caseless, f);
}
