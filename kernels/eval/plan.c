#include "kernels/eval/plan.h"

#include "kernels/eval/budget.h"
#include "kernels/eval/placement.h"
#include "kernels/eval/regions.h"
#include "kernels/ops/kernel.h"
#include "kernels/tensor/error.h"

#include <sys/mman.h>

/* Past these sizes in cells, fusing and reusing buffers repay the planning. */
enum { PLAIN_LARGEST = 1 << 14, PLAIN_TOTAL = 1 << 22 };
/* Scratch past this size goes back to the system between runs, as the next plan to run will want it. */
enum { KEPT_SCRATCH_BYTES = 1 << 29 };

typedef struct {
  const node *n;
  cell *out;
  const task *fused;  /* or NULL, for the node's own kernel */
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
  cell *block; /* mapped: scratch, then what lasts */
  size_t block_bytes, scratch_bytes;
};

static void (*report_progress)(double work);

void plan_set_progress(void (*report)(double work)) { report_progress = report; }

static uint64_t argument_bit(int position) { return UINT64_C(1) << MIN(position, 63); }

static void plan_plainly(plan *p, values order, int64_t cells) {
  g_autofree uint64_t *depends = g_new(uint64_t, p->g->size);
  cell *next = arena_alloc(p->memory, sizeof(cell) * (size_t)cells);
  p->block_bytes = sizeof(cell) * (size_t)cells;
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

static bool plan_fused(plan *p, values order, int64_t memory, GError **error) {
  schedule *s = schedule_new(p->g, order, p->outputs, p->home, p->memory);
  placement where;
  if (!place_buffers(s, memory ? memory : budget_left(), p->memory, &where, error)) return false;
  p->fused = true;
  p->scratch_bytes = sizeof(cell) * (size_t)where.scratch_cells;
  p->block_bytes = p->scratch_bytes + sizeof(cell) * (size_t)(where.lasting_cells + 1);
  void *block = mmap(NULL, p->block_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED)
    return refuse(error, "the system will not give %.1f GB of memory", (double)p->block_bytes / 1e9);
  madvise(p->block = block, p->block_bytes, MADV_HUGEPAGE);

  p->steps = arena_array(p->memory, step, where.count);
  for (int i = 0; i < where.count; i++) {
    const task *t = where.steps[i].what;
    for (int k = 1; k < t->results.n; k++)
      p->data[t->results.at[k]] = p->block + where.lasting[t->results.at[k]];
    p->steps[p->step_count++] = (step){node_at(p->g, t->results.at[0]), p->block + where.steps[i].offset,
                                       t->tiles ? t : NULL, UINT64_MAX, where.steps[i].again ? 0 : t->work};
  }
  return true;
}

plan *plan_new_as(const graph *g, values outputs, plan_style style, int64_t memory, GError **error) {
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
    largest = MAX(largest, n->count);
    most_operands = MAX(most_operands, n->in.n);
  }
  p->arguments.at = arguments;
  p->operands = arena_array(own, const cell *, most_operands);

  if (style == PLAN_PLAIN || (style == PLAN_BY_SIZE && largest <= PLAIN_LARGEST && total <= PLAIN_TOTAL))
    plan_plainly(p, order, total);
  else if (!plan_fused(p, order, memory, error))
    return NULL;
  return g_steal_pointer(&p);
}

plan *plan_new(const graph *g, values outputs, GError **error) {
  return plan_new_as(g, outputs, PLAN_BY_SIZE, 0, error);
}

void plan_free(plan *p) {
  if (!p) return;
  if (p->block) munmap(p->block, p->block_bytes);
  arena_free(p->memory);
}

static bool run_step(plan *p, const step *s, GError **error) {
  const node *n = s->n;
  p->data[n->id] = s->out;
  if (s->fused) {
    tiles_run(s->fused->tiles, p->data);
    return true;
  }
  if (n->count == 0) return true;
  for (int k = 0; k < n->in.n; k++) p->operands[k] = p->data[p->home[n->in.at[k]]];
  if (n->region_count) return run_regions(p->g, n, p->operands, s->out, error);
  op_table(n->op)->run(p->g, n, p->operands, s->out);
  return true;
}

static bool run_steps(plan *p, point arguments, uint64_t changed, GError **error) {
  for (int i = 0; i < p->arguments.n; i++)
    p->data[p->arguments.at[i]] = arguments[node_number(node_at(p->g, p->arguments.at[i]))];
  for (const step *s = p->steps; s < p->steps + p->step_count; s++) {
    if (p->has_run && !(s->arguments & changed)) continue;
    if (!run_step(p, s, error)) return false;
    if (p->fused && report_progress) report_progress(s->work);
  }
  p->has_run = true;
  if (p->scratch_bytes > KEPT_SCRATCH_BYTES)
    madvise(p->block, p->scratch_bytes & ~(size_t)0xFFFF, MADV_DONTNEED);
  return true;
}

bool plan_run(plan *p, point arguments, GError **error) { return run_steps(p, arguments, UINT64_MAX, error); }

void plan_rerun(plan *p, point arguments, int changed) {
  run_steps(p, arguments, argument_bit(changed), NULL);
}

const cell *plan_output(const plan *p, int i) { return p->data[p->home[p->outputs.at[i]]]; }

int64_t plan_memory(const plan *p) { return (int64_t)p->block_bytes; }

double graph_work(const graph *g, values outputs) {
  const double per_node = 200;
  g_autofree bool *needed = graph_cone(g, outputs);
  double work = 0;
  for (value v = 1; v < g->size; v++)
    if (needed[v]) work += per_node + node_work(g, node_at(g, v));
  return work;
}
