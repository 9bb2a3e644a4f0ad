#include "kernels/transform/freeze.h"

#include "kernels/ops/build.h"

enum { PACKED_FROM = 1 << 12 };

typedef struct {
  graph *base, *replay;
  values tape, deciders;
  replay_hook *hook;
  void *context;
  bool *varies;         /* by value of the base graph */
  GHashTable *replayed; /* from a recorded value to its stand-in */
  const node *deciding;
} freezer;

value tape_entry(graph *base, value decision) {
  return element_of(base, decision) == I1 && count_of(base, decision) >= PACKED_FROM
             ? op_pack_bits(base, decision)
             : decision;
}

/* Puts a value of the base graph on the tape, and returns its stand-in. */
static value record(freezer *f, value decision) {
  value stand_in = GPOINTER_TO_INT(g_hash_table_lookup(f->replayed, GINT_TO_POINTER(decision)));
  if (stand_in) return stand_in;
  value entry = tape_entry(f->base, decision);
  values_push(f->base, &f->tape, entry);
  values_push(f->base, &f->deciders, f->deciding->id);
  stand_in = graph_argument(f->replay, *type_of(f->base, entry));
  if (entry != decision) stand_in = op_unpack_bits(f->replay, stand_in, *shape_of(f->base, decision));
  g_hash_table_insert(f->replayed, GINT_TO_POINTER(decision), GINT_TO_POINTER(stand_in));
  return stand_in;
}

/* Each place of a scatter by maximum or minimum takes the update that won it, or keeps its own value. */
static value replay_extreme_scatter(freezer *f, const node *n, const value *in) {
  graph *b = f->base;
  index_attr how = *(const index_attr *)n->attr;
  value indices = n->in.at[1], updates = n->in.at[2];
  value reached = op_at_targets(b, n, n->id), numbers = op_positions(b, *shape_of(b, updates));
  value candidates = op_select(b, op_compare(b, EQ, reached, updates), numbers, op_like(b, numbers, -1));
  how.combine = OP_MAXIMUM;
  value winner =
      record(f, op_scatter(b, op_splat(b, (tensor_type){I64, n->type.shape}, -1), indices, candidates, how));
  return op_select(f->replay, op_compare_to(f->replay, GE, winner, 0), op_take(f->replay, in[2], winner),
                   in[0]);
}

/* The mean of the winners: any that tie move together, or the point is not smooth. */
static value replay_extreme_reduce(freezer *f, const node *n, value x) {
  const reduce_attr *how = n->attr;
  value original = n->in.at[0];
  value won =
      op_compare(f->base, EQ, original, op_unreduce(f->base, n->id, *shape_of(f->base, original), how->axes));
  value count = record(f, op_sum(f->base, op_convert(f->base, won, n->type.element), how->axes));
  return op_div(f->replay, op_sum(f->replay, op_mask(f->replay, record(f, won), x), how->axes), count);
}

/* The frozen form of a float op that decides, on replayed operands. NO_VALUE for any other. */
static value replay_decision(freezer *f, const node *n, const value *in) {
  graph *b = f->base, *g = f->replay;
  value x = n->in.at[0], y = n->in.at[n->in.n - 1];
  switch (n->op) {
  case OP_SIGN:
  case OP_FLOOR:
  case OP_CEIL:
  case OP_ROUND_EVEN:
  case OP_ROUND_AWAY:
  case OP_NEXT_AFTER:
  case OP_STOP_GRADIENT:
  case OP_BITCAST: return record(f, n->id);
  case OP_ABS: return op_select(g, record(f, op_compare_to(b, GE, x, 0)), in[0], op_neg(g, in[0]));
  case OP_MAXIMUM: return op_select(g, record(f, op_compare(b, GT, x, y)), in[0], in[1]);
  case OP_MINIMUM: return op_select(g, record(f, op_compare(b, LT, x, y)), in[0], in[1]);
  case OP_REMAINDER: {
    value quotient = op_unary(b, OP_ROUND_AWAY, op_div(b, op_sub(b, x, n->id), y));
    return op_sub(g, in[0], op_mul(g, record(f, quotient), in[1]));
  }
  case OP_REDUCE:
    return ((const reduce_attr *)n->attr)->combine == OP_ADD || count_of(b, x) == 0
               ? NO_VALUE
               : replay_extreme_reduce(f, n, in[0]);
  case OP_REDUCE_WINDOW: {
    const window_attr *window = n->attr;
    if (window->combine == OP_ADD) return NO_VALUE;
    value picked = record(f, op_window_pick(b, x, *window));
    cell nothing = {};
    combiner_identity(window->combine, n->type.element, &nothing);
    return op_select(g, op_compare_to(g, GE, picked, 0), op_take(g, in[0], picked),
                     op_constant(g, n->type, &nothing, 1));
  }
  case OP_SELECT_AND_SCATTER: {
    const window_attr *window = n->attr;
    value picked = record(f, op_window_pick(b, x, *window));
    index_attr flat = {.collapsed_axes = DIMS(0),
                       .index_map = DIMS(0),
                       .index_axis = (int)n->type.shape.n,
                       .combine = window->combine};
    return op_reshape(g, op_scatter(g, op_broadcast(g, in[2], DIMS(n->count), NO_DIMS), picked, in[1], flat),
                      n->type.shape);
  }
  case OP_SCATTER: {
    opcode combine = ((const index_attr *)n->attr)->combine;
    return (combine == OP_MAXIMUM || combine == OP_MINIMUM) && count_of(b, y)
               ? replay_extreme_scatter(f, n, in)
               : NO_VALUE;
  }
  default: return NO_VALUE;
  }
}

static value replay_node(graph *g, const node *n, values in, void *context) {
  freezer *f = context;
  bool real = dtype_is_float(n->type.element), decides = false;
  for (int k = 0; k < n->in.n; k++) decides |= f->varies[n->in.at[k]] && n->count > 0;
  /* A hook may move any float, even one that no argument does. */
  f->varies[n->id] = real && (f->hook || decides || n->op == OP_ARGUMENT);
  f->deciding = n;
  f->base->cursor = n->from;
  value v = !decides ? NO_VALUE : real ? replay_decision(f, n, in.at) : record(f, n->id);
  if (v) return v;
  v = n->op == OP_ARGUMENT ? graph_arguments(g).at[node_number(n)] : graph_copy_node(g, n, in);
  return f->hook && real ? f->hook(g, n, v, f->context) : v;
}

frozen freeze(graph *base, values roots, replay_hook *hook, void *context) {
  g_autoptr(GHashTable) replayed = g_hash_table_new(nullptr, nullptr);
  g_autofree bool *varies = g_new0(bool, base->size);
  g_autofree value *map = g_new0(value, base->size);
  freezer f = {base, graph_new(), .hook = hook, .context = context, .varies = varies, .replayed = replayed};
  graph_arguments_like(f.replay, base, graph_arguments(base));
  graph_return(f.replay, graph_transform(f.replay, base, roots, map, replay_node, &f));
  return (frozen){f.replay, f.tape, f.deciders};
}
