#include "kernels/eval/regions.h"

#include "kernels/ops/kernel.h"
#include "support/budget.h"
#include "support/error.h"

#include <string.h>

/* What may be spent on finding out whether a loop ends: a few seconds. */
constexpr double MOST_COUNTING_WORK = 0x1p33;
constexpr double PLANNING_WORK = 1e4;

/* A region's plan and arguments. The captures are filled here, and the rest by the caller. */
typedef struct {
  const graph *body;
  plan *plan;
  const cell **arguments;
  loop_tally *tally;
  double work;
} closure;

static void closure_clear(closure *c) {
  plan_free(c->plan);
  g_free(c->arguments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(closure, closure_clear)

/* `wanted` marks the results to compute; null means all. */
static bool closure_init(closure *c, const node *n, int which, const cell *const *in, const bool *wanted,
                         loop_tally *tally, GError **error) {
  c->body = n->regions[which].body, c->tally = tally;
  int count = graph_arguments(c->body).n, captures = n->regions[which].captures,
      first = region_first_capture(n, which);
  c->arguments = g_new0(const cell *, count + 1);
  for (int i = 0; i < captures; i++) c->arguments[count - captures + i] = in[first + i];
  g_autofree value *results = g_new(value, c->body->results.n + 1);
  values outputs = {0, results};
  for (int i = 0; i < c->body->results.n; i++)
    if (!wanted || wanted[i]) results[outputs.n++] = c->body->results.at[i];
  c->work = graph_work(c->body, outputs), tally->work += PLANNING_WORK;
  c->plan = plan_new(c->body, outputs, error);
  return c->plan != nullptr;
}

static bool closure_run(const closure *c, GError **error) {
  c->tally->work += c->work;
  return plan_run_inside(c->plan, c->arguments, c->tally, error);
}

/* Lays the wanted results end to end. */
static void copy_results(const closure *c, const bool *wanted, cell *tuple) {
  for (int i = 0, output = 0; i < c->body->results.n; i++) {
    int64_t count = count_of(c->body, c->body->results.at[i]);
    if (wanted && !wanted[i]) continue;
    if (count) memcpy(tuple, plan_output(c->plan, output), sizeof(cell) * (size_t)count);
    tuple += count, output++;
  }
}

/* Marks the operands that `root`, a value of one of the loop's regions, reads. The carried ones that are new
 * go on `pending`. */
static void mark_read(const node *n, int which, value root, bool *read, GArray *pending) {
  const graph *body = n->regions[which].body;
  int carried = region_first_capture(n, 0);
  g_autofree bool *cone = graph_cone(body, VALUES(root));
  for (int i = 0; i < graph_arguments(body).n; i++) {
    int operand = i < carried ? i : region_first_capture(n, which) + i - carried;
    if (!cone[graph_arguments(body).at[i]] || read[operand]) continue;
    read[operand] = true;
    if (i < carried) g_array_append_val(pending, i);
  }
}

bool *loop_controls(const node *n) {
  bool *controls = g_new0(bool, n->in.n + 1);
  g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
  mark_read(n, 0, n->regions[0].body->results.at[0], controls, pending);
  for (guint i = 0; i < pending->len; i++)
    mark_read(n, 1, n->regions[1].body->results.at[g_array_index(pending, int, i)], controls, pending);
  return controls;
}

/* Points both regions at a state that holds the followed values end to end, and fills it from `initial`. */
static int64_t start_state(const bool *followed, const cell *const *initial, cell *state, closure *body,
                           closure *condition) {
  int64_t size = 0;
  for (int i = 0; i < body->body->results.n; i++) {
    int64_t count = count_of(body->body, body->body->results.at[i]);
    if (followed && !followed[i]) continue;
    if (state) body->arguments[i] = state + size;
    if (state && condition) condition->arguments[i] = state + size;
    if (state && count) memcpy(state + size, initial[i], sizeof(cell) * (size_t)count);
    size += count;
  }
  return size;
}

/* Runs only what the condition depends on, so that an endless loop is refused before its body costs much. */
static bool count_iterations(const node *n, const cell *const *in, int64_t *iterations, loop_tally *tally,
                             GError **error) {
  g_autofree bool *controls = loop_controls(n);
  g_auto(closure) condition = {}, body = {};
  double started = tally->work;
  if (!closure_init(&condition, n, 0, in, nullptr, tally, error) ||
      !closure_init(&body, n, 1, in, controls, tally, error))
    return false;
  size_t size = (size_t)start_state(controls, in, nullptr, &body, &condition);
  if (!budget_allows(2.0 * sizeof(cell) * (double)size, "a loop's state", error)) return false;
  /* A result may be one of the body's own arguments, so the next state is assembled apart from this one. */
  g_autofree cell *state = g_new(cell, size + 1), *next = g_new(cell, size + 1);
  start_state(controls, in, state, &body, &condition);
  for (*iterations = 0; tally->iterations++ <= MAX_ITERATIONS; ++*iterations) {
    if (!closure_run(&condition, error)) return false;
    if (!plan_output(condition.plan, 0)->i) return true;
    if (!closure_run(&body, error)) return false;
    copy_results(&body, controls, next);
    if (!memcmp(state, next, sizeof(cell) * size))
      return refuse(error, "the loop on line %d never ends: what its condition reads no longer changes",
                    n->from.line);
    if (tally->work - started > MOST_COUNTING_WORK)
      return refuse(error, "the loop on line %d has not ended within the limit of 2^33 operations",
                    n->from.line);
    memcpy(state, next, sizeof(cell) * size);
  }
  return refuse(error, "the loop on line %d runs more than %d times, with any around or inside it",
                n->from.line, MAX_ITERATIONS);
}

bool loop_count(const node *n, const cell *const *in, int64_t *iterations, GError **error) {
  return count_iterations(n, in, iterations, &(loop_tally){}, error);
}

static bool run_loop(const node *n, const cell *const *in, cell *out, loop_tally *tally, GError **error) {
  int64_t iterations = 0;
  g_auto(closure) body = {};
  if (!count_iterations(n, in, &iterations, tally, error) ||
      !closure_init(&body, n, 1, in, nullptr, tally, error) ||
      !work_is_within_limit(tally->work + (double)iterations * body.work, error) ||
      !budget_allows(sizeof(cell) * (double)n->count, "a loop's state", error))
    return false;
  g_autofree cell *next = g_new(cell, n->count + 1);
  start_state(nullptr, in, out, &body, nullptr);
  for (; iterations > 0; iterations--) {
    if (!closure_run(&body, error)) return false;
    copy_results(&body, nullptr, next);
    memcpy(out, next, sizeof(cell) * (size_t)n->count);
  }
  return true;
}

static bool run_case(const node *n, const cell *const *in, cell *out, loop_tally *tally, GError **error) {
  g_auto(closure) branch = {};
  int which = in[0]->i >= 0 && in[0]->i < n->region_count ? (int)in[0]->i : n->region_count - 1;
  if (!closure_init(&branch, n, which, in, nullptr, tally, error) || !closure_run(&branch, error))
    return false;
  copy_results(&branch, nullptr, out);
  return true;
}

typedef struct {
  closure comparator;
  const cell *const *keys;
  int key_count;
  int64_t first, stride; /* of the row being sorted */
  GError *error;
} sorter;

/* GLib's sort is a stable merge, which only asks whether its second element must go first. */
static int must_follow(const void *left, const void *right, void *context) {
  sorter *s = context;
  for (ptrdiff_t k = 0; k < s->key_count; k++) {
    s->comparator.arguments[2 * k] = s->keys[k] + s->first + ((const cell *)right)->i * s->stride;
    s->comparator.arguments[2 * k + 1] = s->keys[k] + s->first + ((const cell *)left)->i * s->stride;
  }
  return !s->error && closure_run(&s->comparator, &s->error) && plan_output(s->comparator.plan, 0)->i;
}

static bool run_sort(const node *n, const cell *const *in, cell *out, loop_tally *tally, GError **error) {
  g_auto(closure) comparator = {};
  if (!closure_init(&comparator, n, 0, in, nullptr, tally, error)) return false;
  int64_t length = n->type.shape.at[node_number(n)];
  sorter s = {
      comparator, in, n->in.n - n->regions[0].captures, 0, dims_strides(&n->type.shape).at[node_number(n)],
      nullptr};
  g_autofree cell *order = g_new(cell, length);
  for (int64_t row = 0; row < n->count / length; row++) {
    s.first = row / s.stride * s.stride * length + row % s.stride;
    for (int64_t i = 0; i < length; i++) order[i].i = i;
    g_qsort_with_data(order, (int)length, sizeof *order, must_follow, &s);
    for (int64_t i = 0; i < length; i++) out[s.first + i * s.stride] = order[i];
  }
  if (s.error) g_propagate_error(error, s.error);
  return !s.error;
}

bool run_regions(const node *n, const cell *const *in, cell *out, loop_tally *tally, GError **error) {
  loop_tally own = {};
  return (n->op == OP_WHILE  ? run_loop
          : n->op == OP_CASE ? run_case
                             : run_sort)(n, in, out, tally ? tally : &own, error);
}
