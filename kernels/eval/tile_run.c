#include "kernels/eval/tile_program.h"

#include "kernels/ops/build.h"
#include "support/parallel.h"

#include <string.h>

enum { WORK_PER_PART = 1 << 16, MOST_PARTS = 64 };

typedef struct {
  const tile_program *program;
  const cell *const *data;
  int64_t parts, unit; /* parts start at multiples of `unit` positions */
  /* If parts of a reduction meet in one total, each gets its own: [instruction][part, result]. */
  cell **partials;
} pass;

static cell *buffer_of(const pass *p, const node *result) { return (cell *)p->data[result->id]; }

static void run_tile(const pass *p, int64_t part, int64_t start, int64_t n, cell *slots, const cell **at) {
  const tile_program *program = p->program;
  bool stores = program->result->op != OP_REDUCE && program->result->op != OP_PACK_BITS;
  cell *stored = stores ? buffer_of(p, program->result) + start : nullptr;
  for (int i = 0; i < program->length; i++) {
    const instruction *now = &program->code[i];
    const int *x = now->operand;
    cell *out = stores && i == program->length - 1 ? stored : slots + (ptrdiff_t)MAX(now->slot, 0) * TILE;
    switch (now->action) {
    case TILE_SPLAT: continue;
    case TILE_DENSE:
      at[i] = p->data[now->source] + now->where.offset + start;
      /* The hardware only fetches ahead while a stream is being read, and most of a tile's time is spent on
       * others. */
      for (int k = 0; k < TILE && start + 2 * TILE <= program->positions; k += 8)
        __builtin_prefetch(at[i] + TILE + k, 0, 2);
      continue;
    case TILE_READ: layout_read(&now->where, p->data[now->source], start, n, out); break;
    case TILE_UNPACK: bits_unpack(p->data[now->source], start, n, out); break;
    case TILE_APPLY:
      now->apply(&(lanes){n, at[x[0]], at[x[x[1] >= 0]], at[MAX(x[2], 0)], out, now->from,
                          now->n->type.element, now->n->attr});
      break;
    case TILE_REDUCE:
      reduce_into((opcode)((const reduce_attr *)now->n->attr)->combine, now->from, &program->targets, start,
                  n, at[x[0]], p->partials ? p->partials[i] + part * now->n->count : buffer_of(p, now->n));
      break;
    }
    at[i] = out;
  }
  const cell *last = at[program->length - 1];
  if (program->result->op == OP_PACK_BITS) bits_pack(last, n, buffer_of(p, program->result) + start / 64);
  if (stores && last != stored) memcpy(stored, last, sizeof(cell) * (size_t)n);
}

static void run_part(void *context, int64_t part) {
  const pass *p = context;
  const tile_program *program = p->program;
  int64_t units = divide_up(program->positions, p->unit), start = part_start(units, p->parts, part) * p->unit;
  int64_t end = MIN(part_start(units, p->parts, part + 1) * p->unit, program->positions);
  cell *slots = g_aligned_alloc((size_t)(program->slots + 1) * TILE, sizeof(cell), 64);
  g_autofree const cell **at = g_new0(const cell *, program->length);
  for (int i = 0; i < program->length; i++) {
    const instruction *splat = &program->code[i];
    if (splat->action != TILE_SPLAT) continue;
    cell *slot = slots + (ptrdiff_t)splat->slot * TILE;
    cells_fill(slot, MIN(TILE, end - start), *(const cell *)splat->n->attr);
    at[i] = slot;
  }
  for (; start < end; start += TILE) run_tile(p, part, start, MIN(TILE, end - start), slots, at);
  g_aligned_free(slots);
}

static void reduce_in_parts(pass *p, double work) {
  const tile_program *program = p->program;
  int64_t totals = program->result->count;
  bool apart =
      program->targets.stride[0] != 0; /* the outermost axis is kept, so parts can split the result */
  if (apart && program->positions) p->unit = program->positions / program->targets.extent[0];
  p->parts = MAX(1, MIN(p->parts, apart ? program->targets.extent[0] : program->positions / (8 * totals)));

  g_autoptr(arena) memory = arena_new();
  if (!apart && p->parts > 1) p->partials = arena_array(memory, cell *, program->length);
  for (int i = 0; i < program->length; i++) {
    const instruction *r = &program->code[i];
    cell identity = {};
    if (r->action != TILE_REDUCE) continue;
    combiner_identity((opcode)((const reduce_attr *)r->n->attr)->combine, r->from, &identity);
    cells_fill(buffer_of(p, r->n), totals, identity);
    if (!p->partials) continue;
    p->partials[i] = arena_alloc(memory, sizeof(cell) * (size_t)(p->parts * totals));
    cells_fill(p->partials[i], p->parts * totals, identity);
  }
  parallel_tasks(p->parts, work, run_part, p);
  for (int i = 0; p->partials && i < program->length; i++) {
    const instruction *r = &program->code[i];
    if (r->action != TILE_REDUCE) continue;
    layout across_parts = reduce_targets(&DIMS(p->parts, totals), &DIMS(0));
    reduce_into((opcode)((const reduce_attr *)r->n->attr)->combine, r->from, &across_parts, 0,
                p->parts * totals, p->partials[i], buffer_of(p, r->n));
  }
}

void tiles_run(const tile_program *program, const cell *const *data) {
  if (program->result->count == 0) return;
  double work = (double)program->positions * program->cost;
  pass p = {program, data, (int64_t)CLAMP(work / WORK_PER_PART, 1, MOST_PARTS), TILE, nullptr};
  if (program->result->op == OP_REDUCE)
    reduce_in_parts(&p, work);
  else
    parallel_tasks(p.parts, work, run_part, &p);
}
