#include "kernels/eval/regions.h"

#include "kernels/eval/plan.h"
#include "kernels/ops/kernel.h"
#include "kernels/tensor/error.h"

#include <string.h>

/* A region's plan and arguments. The first `shared` are the caller's to fill; the captures are filled here.
 */
typedef struct {
  const graph *body;
  plan *plan;
  const cell **arguments;
} closure;

static void closure_clear(closure *c) {
  plan_free(c->plan);
  g_free(c->arguments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(closure, closure_clear)

static bool closure_init(closure *c, const node *n, int which, const cell *const *in, GError **error) {
  c->body = n->regions[which].body;
  int count = graph_arguments(c->body).n, captures = n->regions[which].captures,
      first = region_first_capture(n, which);
  c->arguments = g_new0(const cell *, count + 1);
  for (int i = 0; i < captures; i++) c->arguments[count - captures + i] = in[first + i];
  c->plan = plan_new(c->body, c->body->results, error);
  return c->plan != NULL;
}

static void copy_results(const closure *c, cell *tuple) {
  for (int i = 0; i < c->body->results.n; i++) {
    int64_t count = count_of(c->body, c->body->results.at[i]);
    if (count) memcpy(tuple, plan_output(c->plan, i), sizeof(cell) * (size_t)count);
    tuple += count;
  }
}

bool run_loop(const node *n, const cell *const *in, cell *out, int64_t *iterations, GError **error) {
  g_auto(closure) condition = {0}, body = {0};
  if (!closure_init(&condition, n, 0, in, error) || !closure_init(&body, n, 1, in, error)) return false;
  values carried = body.body->results;
  /* A result may be one of the body's own arguments, so the next state is assembled apart from this one. */
  g_autofree cell *next = g_new(cell, n->count + 1);
  for (int64_t i = 0, offset = 0; i < carried.n; offset += count_of(body.body, carried.at[i++])) {
    condition.arguments[i] = body.arguments[i] = out + offset;
    if (count_of(body.body, carried.at[i]))
      memcpy(out + offset, in[i], sizeof(cell) * (size_t)count_of(body.body, carried.at[i]));
  }
  for (*iterations = 0; *iterations <= MAX_ITERATIONS; ++*iterations) {
    if (!plan_run(condition.plan, condition.arguments, error)) return false;
    if (!plan_output(condition.plan, 0)->i) return true;
    if (!plan_run(body.plan, body.arguments, error)) return false;
    copy_results(&body, next);
    memcpy(out, next, sizeof(cell) * (size_t)n->count);
  }
  return refuse(error, "the loop on line %d runs more than %d times", n->from.line, MAX_ITERATIONS);
}

static bool run_case(const node *n, const cell *const *in, cell *out, GError **error) {
  g_auto(closure) branch = {0};
  int which = in[0]->i >= 0 && in[0]->i < n->region_count ? (int)in[0]->i : n->region_count - 1;
  if (!closure_init(&branch, n, which, in, error) || !plan_run(branch.plan, branch.arguments, error))
    return false;
  copy_results(&branch, out);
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
  return !s->error && plan_run(s->comparator.plan, s->comparator.arguments, &s->error) &&
         plan_output(s->comparator.plan, 0)->i;
}

static bool run_sort(const node *n, const cell *const *in, cell *out, GError **error) {
  g_auto(closure) comparator = {0};
  if (!closure_init(&comparator, n, 0, in, error)) return false;
  int64_t length = n->type.shape.at[node_number(n)];
  sorter s = {
      comparator, in, n->in.n - n->regions[0].captures, 0, dims_strides(&n->type.shape).at[node_number(n)],
      NULL};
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

bool run_regions(const graph *g, const node *n, const cell *const *in, cell *out, GError **error) {
  int64_t iterations = 0;
  if (n->op == OP_WHILE) return run_loop(n, in, out, &iterations, error);
  return n->op == OP_CASE ? run_case(n, in, out, error) : run_sort(n, in, out, error);
}
