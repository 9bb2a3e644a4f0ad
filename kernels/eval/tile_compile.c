#include "kernels/eval/tile_program.h"

#include "kernels/graph/compose.h"

bool fusion_inlines(const fusion *f, value v) {
  return op_is_elementwise(node_at(f->g, v)->op) && !f->stored[v];
}

static value through_view(const fusion *f, const node *view, layout *l) {
  value source = fusion_source(f, f->home[view->in.at[0]], l);
  layout_reshape(l, shape_of(f->g, view->in.at[0]));
  view_apply(view, l);
  return source;
}

value fusion_source(const fusion *f, value v, layout *l) {
  const node *n = node_at(f->g, v);
  if (op_is_view(n->op) && !f->opaque[v]) return through_view(f, n, l);
  *l = layout_dense(&n->type.shape);
  for (int a = 0; a < l->rank && node_is_splat(n); a++) l->stride[a] = 0;
  return v;
}

typedef struct {
  const fusion *f;
  GArray *code, *reads;
} compiler;

static int emit(compiler *c, instruction next) {
  bool reads = next.action == TILE_DENSE || next.action == TILE_READ || next.action == TILE_UNPACK;
  if (reads && values_find((values){(int)c->reads->len, (value *)(void *)c->reads->data}, next.source) < 0)
    g_array_append_val(c->reads, next.source);
  g_array_append_val(c->code, next);
  return (int)c->code->len - 1;
}

static int compile_value(compiler *c, value v);

static int compile_load(compiler *c, const node *n, value source, layout where) {
  const node *held = node_at(c->f->g, source);
  layout_merge(&where);
  tile_action action = node_is_splat(held) ? TILE_SPLAT : layout_is_dense(&where) ? TILE_DENSE : TILE_READ;
  return emit(
      c,
      (instruction){action, action == TILE_SPLAT ? held : n, {-1, -1, -1}, .source = source, .where = where});
}

static int compile_op(compiler *c, const node *n) {
  instruction next = {TILE_APPLY, n, {-1, -1, -1}, .from = element_of(c->f->g, n->in.at[0])};
  for (int k = 0; k < n->in.n; k++) next.operand[k] = compile_value(c, n->in.at[k]);
  if (n->op == OP_REDUCE) next.action = TILE_REDUCE;
  next.apply = lane_kernel_for(n->op, next.from);
  return emit(c, next);
}

static int compile_value(compiler *c, value v) {
  const node *n = node_at(c->f->g, c->f->home[v]);
  for (guint i = 0; i < c->code->len; i++)
    if (g_array_index(c->code, instruction, i).n == n) return (int)i;
  if (fusion_inlines(c->f, n->id)) return compile_op(c, n);
  if (n->op == OP_UNPACK_BITS && !c->f->stored[n->id])
    return emit(c, (instruction){TILE_UNPACK, n, {-1, -1, -1}, .source = c->f->home[n->in.at[0]]});
  layout where;
  value source = fusion_source(c->f, n->id, &where);
  return compile_load(c, n, source, where);
}

/* A slot is free again after its last reader, which may itself write it. Splats keep theirs. */
static int assign_slots(instruction *code, int length) {
  g_autofree int *last_reader = g_new0(int, length), *busy_until = g_new0(int, length);
  for (int i = 0; i < length; i++)
    for (int k = 0; k < 3 && code[i].operand[k] >= 0; k++) last_reader[code[i].operand[k]] = i;
  int slots = 0;
  for (int i = 0; i < length; i++) {
    code[i].slot = NO_SLOT;
    if (code[i].action == TILE_DENSE || code[i].action == TILE_REDUCE) continue;
    int slot = code[i].action == TILE_SPLAT ? slots : 0;
    while (slot < slots && busy_until[slot] > i) slot++;
    busy_until[code[i].slot = slot] = code[i].action == TILE_SPLAT ? length : last_reader[i];
    slots = MAX(slots, slot + 1);
  }
  return slots;
}

const tile_program *tiles_compile(const fusion *f, values results, arena *memory, values *reads,
                                  double *work) {
  g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(instruction));
  g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(value));
  compiler c = {f, code, sources};
  const node *first = node_at(f->g, results.at[0]);
  tile_program *p = arena_array(memory, tile_program, 1);
  p->result = first;
  p->positions = op_is_view(first->op) ? first->count : operand_of(f->g, first, 0)->count;
  if (first->op == OP_REDUCE) p->targets = reduce_targets(shape_of(f->g, first->in.at[0]), first->attr);

  if (op_is_view(first->op)) {
    layout where;
    value source = through_view(f, first, &where);
    compile_load(&c, first, source, where);
  } else if (first->op == OP_PACK_BITS) {
    compile_value(&c, first->in.at[0]);
  } else {
    for (int i = 0; i < results.n; i++) compile_op(&c, node_at(f->g, results.at[i]));
  }

  p->length = (int)code->len;
  p->slots = assign_slots((instruction *)(void *)code->data, p->length);
  p->code = arena_copy(memory, code->data, sizeof(instruction) * code->len);
  for (int i = 0; i < p->length; i++)
    p->cost += p->code[i].action == TILE_APPLY ? op_table(p->code[i].n->op)->cost : 1;
  *work = (double)p->cost * (double)p->positions;
  *reads = (values){(int)sources->len, arena_copy(memory, sources->data, sizeof(value) * sources->len)};
  return p;
}
