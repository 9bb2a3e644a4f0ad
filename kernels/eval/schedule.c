#include "kernels/eval/schedule.h"

#include "kernels/graph/compose.h"

/* A value that several tasks use is stored once recomputing it costs more than about a trip to memory. */
enum { MOST_SHARED_COST = 14, MOST_SHARED_LOADS = 2, MOST_INLINE_OPS = 64, MOST_STACKED_VIEWS = 16 };
enum { SMALL_CELLS = 2048, SUMMARY_CELLS = 1 << 16, SUMMARY_RATIO = 32, MOST_SIBLINGS = 8, SEVERAL = -1 };

typedef struct {
  int uses, cost, ops, views, load_count;
  value user; /* the one stored value that it is computed for, or SEVERAL */
  value loads[MOST_SHARED_LOADS + 1];
} expression;

typedef struct {
  fusion f;
  bool *stored, *opaque, *lasts;
  expression *facts;
  arena *memory;
} scheduler;

static bool reads_tiles(const node *n) {
  return op_is_elementwise(n->op) || n->op == OP_REDUCE || n->op == OP_PACK_BITS;
}

static bool can_be_inline(const node *n) {
  return op_is_elementwise(n->op) || op_is_view(n->op) || node_is_splat(n) || n->op == OP_UNPACK_BITS;
}

static void store_what_kernels_need(scheduler *s, values order) {
  const graph *g = s->f.g;
  for (int i = 0; i < order.n; i++) {
    const node *n = node_at(g, order.at[i]);
    if (s->f.home[n->id] != n->id) continue;
    s->stored[n->id] |= !can_be_inline(n);
    for (int k = 0; k < n->in.n; k++) {
      value x = s->f.home[n->in.at[k]];
      if (values_find(n->in, n->in.at[k]) == k) s->facts[x].uses++;
      if (op_is_view(n->op)) {
        layout l;
        fusion_source(&s->f, x, &l);
        s->opaque[x] |=
            s->facts[x].views == MOST_STACKED_VIEWS || !layout_reshape(&l, shape_of(g, n->in.at[k]));
        s->facts[n->id].views = s->opaque[x] ? 1 : s->facts[x].views + 1;
        if (!s->opaque[x] && (op_is_view(node_at(g, x)->op) || node_is_splat(node_at(g, x)))) continue;
      }
      s->stored[x] |= !reads_tiles(n);
    }
  }
}

static void find_users(scheduler *s, values order) {
  for (int i = order.n - 1; i >= 0; i--) {
    const node *n = node_at(s->f.g, order.at[i]);
    if (s->f.home[n->id] != n->id) continue;
    value user = s->stored[n->id] ? n->id : s->facts[n->id].user;
    for (int k = 0; k < n->in.n; k++) {
      expression *operand = &s->facts[s->f.home[n->in.at[k]]];
      operand->user = !operand->user || operand->user == user ? user : SEVERAL;
    }
  }
}

static void add_load(expression *e, value v) {
  if (e->load_count <= MOST_SHARED_LOADS && values_find((values){e->load_count, e->loads}, v) < 0)
    e->loads[e->load_count++] = v;
}

static void store_what_is_costly(scheduler *s, values order) {
  const graph *g = s->f.g;
  for (int i = 0; i < order.n; i++) {
    const node *n = node_at(g, order.at[i]);
    expression *e = &s->facts[n->id];
    if (s->f.home[n->id] != n->id || !op_is_elementwise(n->op)) continue;
    e->cost = op_table(n->op)->cost, e->ops = 1;
    for (int k = 0; k < n->in.n; k++) {
      value x = s->f.home[n->in.at[k]];
      if (values_find(n->in, n->in.at[k]) != k) continue;
      if (fusion_inlines(&s->f, x)) {
        e->cost += s->facts[x].cost, e->ops += s->facts[x].ops;
        for (int l = 0; l < s->facts[x].load_count; l++) add_load(e, s->facts[x].loads[l]);
        continue;
      }
      layout l;
      value source = fusion_source(&s->f, x, &l);
      if (!node_is_splat(node_at(g, source)) && count_of(g, source) >= n->count) add_load(e, source);
    }
    bool shared = e->user == SEVERAL && e->uses > 1;
    s->stored[n->id] |= e->ops > MOST_INLINE_OPS ||
                        (shared && (e->cost > MOST_SHARED_COST || e->load_count > MOST_SHARED_LOADS));
  }
}

static task make_task(scheduler *s, values results) {
  const node *n = node_at(s->f.g, results.at[0]);
  task t = {.results = {results.n, arena_copy(s->memory, results.at, sizeof(value) * (size_t)results.n)}};
  if (reads_tiles(n) || op_is_view(n->op)) {
    t.tiles = tiles_compile(&s->f, t.results, s->memory, &t.reads, &t.work);
    return t;
  }
  value *reads = arena_array(s->memory, value, n->in.n);
  for (int k = 0; k < n->in.n; k++) reads[k] = s->f.home[n->in.at[k]];
  t.reads = (values){n->in.n, reads};
  t.work = node_work(s->f.g, n);
  return t;
}

static bool is_summary(const graph *g, const node *n) {
  return n->op == OP_REDUCE && n->count <= SUMMARY_CELLS &&
         n->count * SUMMARY_RATIO <= operand_of(g, n, 0)->count;
}

/* Whether `later` can be computed in the pass of `first`: it reduces alike, and needs nothing else large. */
static bool is_sibling(const scheduler *s, const task *first, const task *later, const bool *done) {
  const graph *g = s->f.g;
  const node *a = node_at(g, first->results.at[0]), *b = node_at(g, later->results.at[0]);
  if (done[b->id] || !is_summary(g, b) || !dims_equal(shape_of(g, a->in.at[0]), shape_of(g, b->in.at[0])) ||
      !dims_equal(a->attr, b->attr))
    return false;
  int shared = 0;
  for (int k = 0; k < later->reads.n; k++) {
    value x = later->reads.at[k];
    if (!done[x]) return false;
    shared += count_of(g, x) >= operand_of(g, a, 0)->count && values_find(first->reads, x) >= 0;
  }
  return shared > 0;
}

static int merge_siblings(scheduler *s, task *tasks, int count, bool *done) {
  const int lookahead = 200;
  int kept = 0;
  for (int i = 0; i < count; i++) {
    value group[MOST_SIBLINGS] = {tasks[i].results.at[0]};
    int size = 1;
    if (done[group[0]]) continue;
    if (is_summary(s->f.g, node_at(s->f.g, group[0])))
      for (int k = i + 1; k < MIN(count, i + lookahead) && size < MOST_SIBLINGS; k++)
        if (is_sibling(s, &tasks[i], &tasks[k], done)) group[size++] = tasks[k].results.at[0];
    for (int k = 0; k < size; k++) done[group[k]] = true;
    tasks[kept++] = size > 1 ? make_task(s, (values){size, group}) : tasks[i];
  }
  return kept;
}

schedule *schedule_new(const graph *g, values order, values outputs, const value *home, arena *memory) {
  g_autoptr(arena) temporary = arena_new();
  scheduler s = {.stored = arena_array(temporary, bool, g->size),
                 .opaque = arena_array(temporary, bool, g->size),
                 .lasts = arena_array(memory, bool, g->size),
                 .facts = arena_array(temporary, expression, g->size),
                 .memory = memory};
  s.f = (fusion){g, home, s.stored, s.opaque};
  for (int i = 0; i < outputs.n; i++) s.stored[home[outputs.at[i]]] = s.lasts[home[outputs.at[i]]] = true;
  store_what_kernels_need(&s, order);
  find_users(&s, order);
  store_what_is_costly(&s, order);

  task *tasks = arena_array(memory, task, order.n);
  bool *done = arena_array(temporary, bool, g->size);
  int count = 0;
  for (int i = 0; i < order.n; i++) {
    const node *n = node_at(g, order.at[i]);
    done[n->id] = n->op == OP_ARGUMENT;
    s.lasts[n->id] |= n->op == OP_ARGUMENT || n->count <= SMALL_CELLS || is_summary(g, n);
    if (s.stored[n->id] && n->op != OP_ARGUMENT) tasks[count++] = make_task(&s, VALUES(n->id));
  }
  count = merge_siblings(&s, tasks, count, done);
  return arena_copy(memory, &(schedule){g, tasks, count, s.lasts}, sizeof(schedule));
}
