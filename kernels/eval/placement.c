#include "kernels/eval/placement.h"

#include "support/budget.h"
#include "support/parallel.h"

#include <math.h>

/* Below ROOMY_CELLS of scratch nothing is dropped by choice. Past it, one more elementwise pass costs about
 * what faulting in fresh pages does, so values that are that cheap to get back are dropped before the block
 * grows. */
enum { ROOMY_CELLS = 1 << 20, FAR_TASKS = 8, MOST_REPEATS = 8, NEVER = G_MAXINT };

typedef struct {
  int64_t offset, cells;
  value holds;
} block;

typedef struct {
  const task *maker;
  GSList *uses;   /* tasks still to read it, in order */
  int kept_until; /* its last use, or later if a dropped value will be recomputed from it */
  int pins;
  bool live;
} buffer;

typedef struct {
  const schedule *s;
  buffer *buffers; /* by value */
  GArray *blocks;  /* live scratch, by offset */
  GArray *steps;
  int64_t limit, high_water;
  int now;
} placer;

static int64_t cells_of(const placer *p, value v) { return divide_up(count_of(p->s->g, v), 8) * 8; }

static int next_use(const placer *p, value v) {
  const buffer *b = &p->buffers[v];
  return b->uses ? GPOINTER_TO_INT(b->uses->data) : b->kept_until >= p->now ? b->kept_until : NEVER;
}

/* The tightest gap below `ceiling`: the index of the block after it, or -1. */
static int find_gap(const placer *p, int64_t cells, int64_t ceiling, int64_t *offset) {
  int best = -1;
  int64_t start = 0, tightest = INT64_MAX;
  for (guint i = 0; i <= p->blocks->len; i++) {
    const block *b = i < p->blocks->len ? &g_array_index(p->blocks, block, i) : nullptr;
    int64_t gap = (b ? b->offset : ceiling) - start;
    if (gap >= cells && gap < tightest) best = (int)i, tightest = gap, *offset = start;
    if (b) start = b->offset + b->cells;
  }
  return best;
}

static bool there_at(const placer *p, value v, int when) {
  return p->s->lasts[v] || (p->buffers[v].live && p->buffers[v].kept_until >= when);
}

static double work_to_restore(const placer *p, value v, int depth) {
  const task *t = p->buffers[v].maker;
  double work = t->work;
  for (int k = 0; k < t->reads.n; k++)
    if (!there_at(p, t->reads.at[k], 0))
      work += depth ? work_to_restore(p, t->reads.at[k], depth - 1) : 8 * t->work;
  return work;
}

static bool is_cheap(const placer *p, value v) {
  const task *t = p->buffers[v].maker;
  int when = next_use(p, v);
  bool cheap = t->tiles && p->buffers[v].uses && when - p->now > FAR_TASKS;
  for (int k = 0; cheap && k < t->reads.n; k++)
    cheap = there_at(p, t->reads.at[k], when) ||
            (p->buffers[t->reads.at[k]].live && 8 * cells_of(p, t->reads.at[k]) < cells_of(p, v));
  return cheap;
}

/* Drops the value that costs least to get back for the room and the time that it frees. */
static bool drop_one(placer *p, bool only_cheap) {
  int best = -1;
  double least = INFINITY;
  for (guint i = 0; i < p->blocks->len; i++) {
    const block *b = &g_array_index(p->blocks, block, i);
    if (p->buffers[b->holds].pins || (only_cheap && !is_cheap(p, b->holds))) continue;
    double score =
        work_to_restore(p, b->holds, 3) / (double)b->cells / (1.0 + next_use(p, b->holds) - p->now);
    if (score < least) best = (int)i, least = score;
  }
  if (best < 0) return false;
  value v = g_array_index(p->blocks, block, best).holds;
  g_array_remove_index(p->blocks, best);
  p->buffers[v].live = false;
  int when = next_use(p, v);
  values reads = p->buffers[v].maker->reads;
  for (int k = 0; k < reads.n && when != NEVER; k++)
    p->buffers[reads.at[k]].kept_until = MAX(p->buffers[reads.at[k]].kept_until, when);
  return true;
}

static bool allocate(placer *p, value v, int64_t *offset) {
  int64_t cells = cells_of(p, v), preferred = MIN(MAX(p->high_water, ROOMY_CELLS), p->limit);
  int at = find_gap(p, cells, preferred, offset);
  while (at < 0 && drop_one(p, true)) at = find_gap(p, cells, preferred, offset);
  if (at < 0) at = find_gap(p, cells, p->limit, offset);
  while (at < 0 && drop_one(p, false)) at = find_gap(p, cells, p->limit, offset);
  if (at < 0) return false;
  block added = {*offset, cells, v};
  g_array_insert_val(p->blocks, at, added);
  p->high_water = MAX(p->high_water, *offset + cells);
  return p->buffers[v].live = true;
}

/* A scatter takes over the buffer of an operand that it is the last to read, so that a loop which fills a
 * tensor a row at a time does not copy it each time. */
static bool take_over(placer *p, const task *t, int64_t *offset) {
  value result = t->results.at[0], old = t->reads.n ? t->reads.at[0] : NO_VALUE;
  if (node_at(p->s->g, result)->op != OP_SCATTER || p->buffers[old].kept_until > p->now ||
      p->buffers[old].pins > 1)
    return false;
  for (guint i = 0; i < p->blocks->len; i++) {
    block *b = &g_array_index(p->blocks, block, i);
    if (b->holds != old) continue;
    b->holds = result, *offset = b->offset;
    p->buffers[old].live = false;
    return p->buffers[result].live = true;
  }
  return false;
}

static bool place(placer *p, const task *t, bool again) {
  if ((int)p->steps->len > MOST_REPEATS * p->s->count) return false;
  for (int k = 0; k < t->reads.n; k++) p->buffers[t->reads.at[k]].pins++;
  for (int k = 0; k < t->reads.n; k++)
    if (!there_at(p, t->reads.at[k], 0) && !place(p, p->buffers[t->reads.at[k]].maker, true)) return false;
  placed_task step = {t, 0, again};
  if (!p->s->lasts[t->results.at[0]] && (again || !take_over(p, t, &step.offset)) &&
      !allocate(p, t->results.at[0], &step.offset))
    return false;
  for (int k = 0; k < t->reads.n; k++) p->buffers[t->reads.at[k]].pins--;
  g_array_append_val(p->steps, step);
  return true;
}

static void free_the_dead(placer *p, const task *t) {
  for (int k = 0; k < t->reads.n; k++) {
    buffer *b = &p->buffers[t->reads.at[k]];
    b->uses = g_slist_delete_link(b->uses, b->uses);
  }
  for (int i = (int)p->blocks->len - 1; i >= 0; i--) {
    buffer *b = &p->buffers[g_array_index(p->blocks, block, i).holds];
    if (b->kept_until > p->now) continue;
    b->live = false;
    g_array_remove_index(p->blocks, i);
  }
}

/* Returns the scratch used, or -1 if `limit` is too small. */
static int64_t simulate(const schedule *s, int64_t limit, GArray *steps) {
  g_autofree buffer *buffers = g_new0(buffer, s->g->size);
  g_autoptr(GArray) blocks = g_array_new(FALSE, FALSE, sizeof(block));
  placer p = {s, buffers, blocks, g_array_set_size(steps, 0), limit, 0, 0};
  for (int i = s->count - 1; i >= 0; i--) {
    buffers[s->tasks[i].results.at[0]].maker = &s->tasks[i];
    for (int k = 0; k < s->tasks[i].reads.n; k++) {
      buffer *b = &buffers[s->tasks[i].reads.at[k]];
      b->uses = g_slist_prepend(b->uses, GINT_TO_POINTER(i));
      b->kept_until = MAX(b->kept_until, i);
    }
  }
  for (; p.now < s->count && place(&p, &s->tasks[p.now], false); p.now++) free_the_dead(&p, &s->tasks[p.now]);
  for (value v = 0; v < s->g->size; v++) g_slist_free(buffers[v].uses);
  return p.now == s->count && limit >= 0 ? p.high_water : -1;
}

static int64_t least_scratch(const schedule *s, int64_t too_little, GArray *steps) {
  int64_t enough = simulate(s, INT64_MAX / 2, steps);
  for (int round = 0; round < 6; round++) {
    int64_t middle = (MAX(too_little, 0) + enough) / 2;
    *(simulate(s, middle, steps) < 0 ? &too_little : &enough) = middle;
  }
  return enough;
}

bool place_buffers(const schedule *s, int64_t most_bytes, arena *memory, placement *result, GError **error) {
  int64_t *lasting = arena_array(memory, int64_t, s->g->size), lasting_cells = 0;
  for (int i = 0; i < s->count; i++)
    for (int k = 0; k < s->tasks[i].results.n && s->lasts[s->tasks[i].results.at[k]]; k++) {
      lasting[s->tasks[i].results.at[k]] = lasting_cells;
      lasting_cells += divide_up(count_of(s->g, s->tasks[i].results.at[k]), 8) * 8;
    }
  g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(placed_task));
  int64_t limit = most_bytes / (int64_t)sizeof(cell) - lasting_cells, scratch = simulate(s, limit, steps);
  if (scratch < 0)
    return budget_refuse(sizeof(cell) * (double)(least_scratch(s, limit, steps) + lasting_cells), most_bytes,
                         "beyond its inputs, the graph", error);
  placed_task *placed = arena_copy(memory, steps->data, sizeof(placed_task) * steps->len);
  *result = (placement){placed, (int)steps->len, scratch, lasting_cells, lasting};
  return true;
}
