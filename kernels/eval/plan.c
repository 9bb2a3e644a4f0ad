#include "kernels/eval/plan.h"

#include "kernels/eval/placement.h"
#include "kernels/eval/regions.h"
#include "kernels/eval/scratch.h"
#include "kernels/ops/kernel.h"
#include "support/budget.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/progress.h"

/* Past these sizes in cells, fusing and reusing buffers repay the planning. */
enum { PLAIN_LARGEST = 1 << 14, PLAIN_TOTAL = 1 << 22 };

typedef struct {
  const node *n;
  cell *out; /* or null, for a place in the scratch */
  int64_t offset;
  const task *fused;  /* or null, for the node's own kernel */
  uint64_t arguments; /* those that it depends on, as argument_bit */
  double work;
} step;

struct plan {
  arena *memory;
  const graph *g;
  values outputs, arguments;
  value *home;       /* by value: the value whose buffer it shares */
  const cell **data; /* by value */
  step *steps;
  int step_count;
  const cell **operands;
  bool fused, has_run;
  mapping lasting;
  cell *scratch; /* this and the next: during a run */
  loop_tally *tally;
  size_t bytes, scratch_bytes;
  bool keeps_scratch;
  double work; /* of a fused plan */
};

static uint64_t argument_bit(int position) { return UINT64_C(1) << MIN(position, 63); }

static void plan_plainly(plan *p, values order, int64_t cells) {
  g_autofree uint64_t *depends = g_new(uint64_t, p->g->size);
  cell *next = arena_alloc(p->memory, sizeof(cell) * (size_t)cells);
  p->bytes = sizeof(cell) * (size_t)cells;
  p->steps = arena_alloc(p->memory, sizeof(step) * (size_t)order.n);
  for (int i = 0; i < order.n; i++) {
    const node *n = node_at(p->g, order.at[i]);
    depends[n->id] = n->op == OP_ARGUMENT ? argument_bit(node_number(n)) : 0;
    for (int k = 0; k < n->in.n; k++) depends[n->id] |= depends[n->in.at[k]];
    if (n->op == OP_ARGUMENT || p->home[n->id] != n->id) continue;
    p->steps[p->step_count++] = (step){.n = n, .out = next, .arguments = depends[n->id]};
    next += n->count;
  }
}

bool work_is_within_limit(double work, GError **error) {
  return work <= 0x1p46 ||
         refuse(error, "one evaluation would take about %.1g operations, and the limit is 2^46", work);
}

static int by_readiness(const void *left, const void *right, void *ready) {
  return ((const int *)ready)[*(const value *)left] - ((const int *)ready)[*(const value *)right];
}

/* A scalar output is computed as soon as the others have made what it reads, which then need not be kept. */
static values with_scalars_early(const plan *p, values all) {
  const graph *g = p->g;
  g_autofree value *roots = g_new(value, all.n + p->outputs.n);
  g_autofree int *ready = g_new0(int, g->size);
  int count = 0;
  for (int i = 0; i < p->outputs.n; i++)
    if (count_of(g, p->outputs.at[i]) != 1) roots[count++] = p->outputs.at[i];
  values tensors = graph_postorder(g, (values){count, roots}, p->memory);
  for (count = 0; count < tensors.n; count++) ready[roots[count] = tensors.at[count]] = count + 1;
  for (int i = 0; i < all.n; i++) {
    const node *n = node_at(g, all.at[i]);
    for (int k = 0; k < n->in.n; k++) ready[n->id] = MAX(ready[n->id], ready[n->in.at[k]]);
  }
  for (int i = 0; i < p->outputs.n; i++)
    if (count_of(g, p->outputs.at[i]) == 1) roots[count++] = p->outputs.at[i];
  g_qsort_with_data(roots, count, sizeof(value), by_readiness, ready);
  return graph_postorder(g, (values){count, roots}, p->memory);
}

static bool plan_fused(plan *p, values order, int64_t memory, GError **error) {
  schedule *s = schedule_new(p->g, order, p->outputs, p->home, p->memory);
  placement where;
  int64_t room = memory ? memory : budget_left() + (int64_t)scratch_kept();
  p->work = graph_work(p->g, p->outputs);
  if (!place_buffers(s, room, p->memory, &where, error) || !work_is_within_limit(p->work, error))
    return false;
  p->fused = true;
  p->scratch_bytes = sizeof(cell) * (size_t)where.scratch_cells;
  p->bytes = p->scratch_bytes + sizeof(cell) * (size_t)where.lasting_cells;
  /* Where memory is tight, scratch is not kept beside what the caller will allocate between runs. */
  p->keeps_scratch = 2 * (int64_t)(p->bytes + scratch_kept()) < room;
  if (!p->keeps_scratch) scratch_release();
  if (!mapping_new(&p->lasting, p->bytes - p->scratch_bytes, error)) return false;

  p->steps = arena_array(p->memory, step, where.count);
  for (int i = 0; i < where.count; i++) {
    const task *t = where.steps[i].what;
    value first = t->results.at[0];
    for (int k = 0; s->lasts[first] && k < t->results.n; k++)
      p->data[t->results.at[k]] = p->lasting.cells + where.lasting[t->results.at[k]];
    p->steps[p->step_count++] = (step){node_at(p->g, first),
                                       s->lasts[first] ? p->lasting.cells + where.lasting[first] : nullptr,
                                       where.steps[i].offset,
                                       t->tiles ? t : nullptr,
                                       UINT64_MAX,
                                       where.steps[i].again ? 0 : t->work};
  }
  return true;
}

plan *plan_new_as(const graph *g, values outputs, plan_style style, int64_t memory, GError **error) {
  if (g->error) return refuse(error, "%s", g->error), nullptr;
  arena *own = arena_new();
  g_autoptr(plan) p = arena_array(own, plan, 1);
  p->memory = own;
  p->g = g;
  p->outputs = (values){outputs.n, arena_copy(own, outputs.at, sizeof(value) * (size_t)outputs.n)};
  p->home = arena_array(own, value, g->size);
  p->data = arena_array(own, const cell *, g->size);

  values order = graph_postorder(g, outputs, own);
  value *arguments = arena_array(own, value, graph_arguments(g).n);
  int64_t largest = 0, total = 0;
  int most_operands = 0;
  for (int i = 0; i < order.n; i++) {
    const node *n = node_at(g, order.at[i]);
    p->home[n->id] = node_is_alias(g, n) ? p->home[n->in.at[0]] : n->id;
    if (n->op == OP_ARGUMENT) arguments[p->arguments.n++] = n->id;
    if (n->op != OP_ARGUMENT && p->home[n->id] == n->id) total += n->count;
    if (n->op == OP_CONVOLUTION &&
        !budget_allows(convolution_scratch(g, n) * parallel_jobs(), "a padded convolution", error))
      return nullptr;
    largest = MAX(largest, n->count);
    most_operands = MAX(most_operands, n->in.n);
  }
  p->arguments.at = arguments;
  p->operands = arena_array(own, const cell *, most_operands);

  if (style == PLAN_PLAIN || (style == PLAN_BY_SIZE && largest <= PLAIN_LARGEST && total <= PLAIN_TOTAL))
    plan_plainly(p, order, total);
  else if (!plan_fused(p, with_scalars_early(p, order), memory, error))
    return nullptr;
  return g_steal_pointer(&p);
}

plan *plan_new(const graph *g, values outputs, GError **error) {
  return plan_new_as(g, outputs, PLAN_BY_SIZE, 0, error);
}

void plan_free(plan *p) {
  if (!p) return;
  mapping_clear(&p->lasting);
  arena_free(p->memory);
}

static bool run_step(plan *p, const step *s, GError **error) {
  const node *n = s->n;
  cell *out = s->out ? s->out : p->scratch + s->offset;
  p->data[n->id] = out;
  if (s->fused) {
    tiles_run(s->fused->tiles, p->data);
    return true;
  }
  if (n->count == 0) return true;
  for (int k = 0; k < n->in.n; k++) p->operands[k] = p->data[p->home[n->in.at[k]]];
  if (n->region_count) return run_regions(n, p->operands, out, p->tally, error);
  op_table(n->op)->run(p->g, n, p->operands, out);
  return true;
}

static bool run_steps(plan *p, point arguments, uint64_t changed, GError **error) {
  for (int i = 0; i < p->arguments.n; i++)
    p->data[p->arguments.at[i]] = arguments[node_number(node_at(p->g, p->arguments.at[i]))];
  mapping scratch = {};
  if (p->scratch_bytes && !scratch_take(&scratch, p->scratch_bytes, error)) return false;
  p->scratch = scratch.cells;
  if (p->fused) progress_expect(p->work);
  bool done = true;
  for (const step *s = p->steps; done && s < p->steps + p->step_count; s++) {
    if (p->has_run && !(s->arguments & changed)) continue;
    done = interrupted ? refuse(error, "the run was interrupted") : run_step(p, s, error);
    if (p->fused) progress_advance(s->work);
  }
  if (scratch.cells) (p->keeps_scratch ? scratch_give_back : mapping_clear)(&scratch);
  return p->has_run = done;
}

bool plan_run(plan *p, point arguments, GError **error) { return run_steps(p, arguments, UINT64_MAX, error); }

bool plan_run_inside(plan *p, point arguments, loop_tally *tally, GError **error) {
  p->tally = tally;
  return plan_run(p, arguments, error);
}

bool plan_rerun(plan *p, point arguments, int changed, GError **error) {
  return run_steps(p, arguments, argument_bit(changed), error);
}

const cell *plan_output(const plan *p, int i) { return p->data[p->home[p->outputs.at[i]]]; }

int64_t plan_memory(const plan *p) { return (int64_t)p->bytes; }

double graph_work(const graph *g, values outputs) {
  const double per_node = 200;
  g_autofree bool *needed = graph_cone(g, outputs);
  double work = 0;
  for (value v = 1; v < g->size; v++)
    if (needed[v]) work += per_node + node_work(g, node_at(g, v));
  return work;
}
