#include "harness/formats/stablehlo/write.h"

#include "harness/formats/stablehlo/ops.h"
#include "kernels/ops/kernel.h"
#include "support/error.h"

#include <math.h>

typedef struct {
  GString *out;
  arena *memory;
  const graph *g;
  const char **names; /* by value */
  int *fresh;         /* the next number for a name, shared with regions */
  GError **error;
} writer;

#define PUT(w, ...) g_string_append_printf((w)->out, __VA_ARGS__)

static const char *fresh_name(writer *w) { return arena_printf(w->memory, "%%%d", (*w->fresh)++); }
static short_text scalar_text(dtype element) { return type_text(&(tensor_type){.element = element}); }

static void put_names(writer *w, values list) {
  for (int i = 0; i < list.n; i++) PUT(w, "%s%s", i ? ", " : "", w->names[list.at[i]]);
}

static void put_types(writer *w, values list) {
  for (int i = 0; i < list.n; i++) PUT(w, "%s%s", i ? ", " : "", type_text(type_of(w->g, list.at[i])).s);
}

/* `extra` is the element type of a trailing scalar operand, or DTYPE_COUNT. */
static void put_signature(writer *w, const node *n, dtype extra) {
  PUT(w, " : (");
  put_types(w, n->in);
  if (extra != DTYPE_COUNT) PUT(w, ", %s", scalar_text(extra).s);
  PUT(w, ") -> %s", type_text(&n->type).s);
}

static void put_cell(writer *w, dtype t, cell c) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  double x = dtype_is_float(t) ? dtype_round(t, c.f) : 0;
  if (t == I1)
    PUT(w, c.i ? "true" : "false");
  else if (!dtype_is_float(t))
    PUT(w, t == U64 ? "%" G_GUINT64_FORMAT : "%" G_GINT64_FORMAT, c.i);
  else if (!isfinite(x))
    PUT(w, "0x%0*" G_GINT64_MODIFIER "X", dtype_bits(t) / 4, cell_to_bits(t, c));
  else if (dtype_round(t, g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, "%.6e", x), nullptr)) == x)
    PUT(w, "%s", digits);
  else
    PUT(w, "%s", g_ascii_formatd(digits, sizeof digits, t == F64 ? "%.16e" : "%.8e", x));
}

static const cell *put_nested(writer *w, const tensor_type *type, int axis, const cell *next) {
  if (axis == type->shape.n) {
    put_cell(w, type->element, *next);
    return next + 1;
  }
  for (int64_t i = 0; i < type->shape.at[axis]; i++) {
    PUT(w, i ? ", " : "[");
    next = put_nested(w, type, axis + 1, next);
  }
  PUT(w, "]");
  return next;
}

static void put_constant(writer *w, const tensor_type *type, const cell *cells, bool splat) {
  PUT(w, "stablehlo.constant dense<");
  if (type_count(type)) put_nested(w, type, splat ? (int)type->shape.n : 0, cells);
  PUT(w, "> : %s", type_text(type).s);
}

/* Defines the initial value that StableHLO's reductions want, and returns its name. */
static const char *put_identity(writer *w, opcode combine, dtype element) {
  const char *initial = fresh_name(w);
  cell identity = {};
  combiner_identity(combine, element, &identity);
  PUT(w, "    %s = ", initial);
  put_constant(w, &(tensor_type){.element = element}, &identity, true);
  PUT(w, "\n");
  return initial;
}

/* A region that combines two scalars, or compares them if `compares`. */
static void put_scalar_body(writer *w, dtype element, opcode combine, const direction *compares) {
  const char *a = fresh_name(w), *b = fresh_name(w), *result = combine == OP_REPLACE ? b : fresh_name(w);
  short_text type = scalar_text(element);
  PUT(w, "{ ^bb0(%s: %s, %s: %s): ", a, type.s, b, type.s);
  if (compares)
    PUT(w, "%s = stablehlo.compare %s, %s, %s : (%s, %s) -> tensor<i1> ", result, direction_name(*compares),
        a, b, type.s, type.s);
  else if (combine != OP_REPLACE)
    PUT(w, "%s = stablehlo.%s %s, %s : %s ", result, op_table(combine)->name, a, b, type.s);
  PUT(w, "stablehlo.return %s : %s }", result, compares ? "tensor<i1>" : type.s);
}

static void put_array(writer *w, const char *key, const dims *list) {
  PUT(w, "%s = array<i64", key);
  for (int i = 0; i < list->n; i++) PUT(w, "%s%" G_GINT64_FORMAT, i ? ", " : ": ", list->at[i]);
  PUT(w, ">");
}

static void put_pairs(writer *w, const dims *low, const dims *high) {
  for (int a = 0; a < low->n; a++)
    PUT(w, "%s%s", a ? ", " : "[", dims_text(&DIMS(low->at[a], high->at[a])).s);
  PUT(w, low->n ? "]" : "[]");
}

static void put_window(writer *w, const window_attr *window) {
  put_array(w, " <{window_dimensions", &window->extent);
  put_array(w, ", window_strides", &window->stride);
  if (!dims_all(&window->dilation, 1)) put_array(w, ", window_dilations", &window->dilation);
  if (!dims_all(&window->low, 0) || !dims_all(&window->high, 0)) {
    PUT(w, ", padding = dense<");
    put_pairs(w, &window->low, &window->high);
    PUT(w, "> : tensor<%dx2xi64>", (int)window->low.n);
  }
  PUT(w, "}> (");
}

static void put_axis_letters(writer *w, const dims *axes, char first, char second) {
  for (int a = 0; a < axes->n; a++) {
    int role = dims_find(axes, a);
    PUT(w, "%s%c", a ? ", " : "[", role == 0 ? first : role == 1 ? second : '0' + role - 2);
  }
  PUT(w, "]");
}

static void put_convolution(writer *w, const conv_attr *how) {
  PUT(w, " dim_numbers = ");
  put_axis_letters(w, &how->input_axes, 'b', 'f');
  PUT(w, "x");
  put_axis_letters(w, &how->kernel_axes, 'o', 'i');
  PUT(w, "->");
  put_axis_letters(w, &how->output_axes, 'b', 'f');
  PUT(w, ", window = {");
  if (how->stride.n) {
    PUT(w, "stride = %s, pad = ", dims_text(&how->stride).s);
    put_pairs(w, &how->low, &how->high);
    PUT(w, ", lhs_dilate = %s, rhs_dilate = %s", dims_text(&how->input_dilation).s,
        dims_text(&how->kernel_dilation).s);
  }
  PUT(w,
      "} {batch_group_count = %" G_GINT64_FORMAT " : i64, feature_group_count = %" G_GINT64_FORMAT " : i64}",
      how->batch_groups, how->feature_groups);
}

static void put_indexing(writer *w, const node *n) {
  static const char *const keys[2][6] = {
      {"dimension_numbers = #stablehlo.gather", "offset_dims", "collapsed_slice_dims",
       "operand_batching_dims", "start_indices_batching_dims", "start_index_map"},
      {"scatter_dimension_numbers = #stablehlo.scatter", "update_window_dims", "inserted_window_dims",
       "input_batching_dims", "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"}};
  const index_attr *how = n->attr;
  const dims *lists[] = {&how->offset_axes, &how->collapsed_axes, &how->operand_batch_axes,
                         &how->index_batch_axes, &how->index_map};
  bool scatters = n->op == OP_SCATTER;
  PUT(w, " <{%s<", keys[scatters][0]);
  for (int i = 0; i < 5; i++)
    if (lists[i]->n) PUT(w, "%s = %s, ", keys[scatters][i + 1], dims_text(lists[i]).s);
  PUT(w, "index_vector_dim = %d>", how->index_axis);
  if (!scatters) put_array(w, ", slice_sizes", &how->slice_sizes);
  PUT(w, scatters ? "}> (" : "}>");
  if (scatters) put_scalar_body(w, n->type.element, how->combine, nullptr), PUT(w, ")");
}

static bool put_body(writer *w, const char *terminator);

/* Sorts an iota along with the keys, and names that result. */
static bool put_sort(writer *w, const node *n) {
  const graph *body = n->regions[0].body;
  values formal = graph_arguments(body), keys = values_take(n->in, region_first_capture(n, 0));
  const char *positions = fresh_name(w), *sorted = fresh_name(w), *extra[] = {fresh_name(w), fresh_name(w)};
  short_text type = type_text(&n->type);
  writer inner = {w->out,   w->memory, body, arena_array(w->memory, const char *, body->size),
                  w->fresh, w->error};
  PUT(w, "    %s = stablehlo.iota dim = %d : %s\n    %s:%d = \"stablehlo.sort\"(", positions, node_number(n),
      type.s, sorted, keys.n + 1);
  put_names(w, keys);
  PUT(w, ", %s) <{dimension = %d : i64, is_stable = true}> ({\n    ^bb0(", positions, node_number(n));
  for (int i = 0; i < formal.n; i++) {
    inner.names[formal.at[i]] = i < 2 * keys.n ? fresh_name(w) : w->names[n->in.at[i - keys.n]];
    if (i < 2 * keys.n)
      PUT(w, "%s: %s, ", inner.names[formal.at[i]], type_text(type_of(body, formal.at[i])).s);
  }
  PUT(w, "%s: tensor<i32>, %s: tensor<i32>):\n", extra[0], extra[1]);
  if (!put_body(&inner, "stablehlo.return")) return false;
  for (int side = 0; side < 2; side++) {
    PUT(w, side ? " -> (" : "    }) : (");
    put_types(w, keys);
    PUT(w, ", %s)", type.s);
  }
  PUT(w, "\n");
  w->names[n->id] = arena_printf(w->memory, "%s#%d", sorted, keys.n);
  return true;
}

static void put_slice(writer *w, const slice_attr *range) {
  PUT(w, " [");
  for (int a = 0; a < range->start.n; a++)
    PUT(w, "%s%" G_GINT64_FORMAT ":%" G_GINT64_FORMAT ":%" G_GINT64_FORMAT, a ? ", " : "", range->start.at[a],
        range->limit.at[a], range->stride.at[a]);
  PUT(w, "]");
}

static void put_dot(writer *w, const dot_attr *axes) {
  if (axes->batch[0].n)
    PUT(w, ", batching_dims = %s x %s", dims_text(&axes->batch[0]).s, dims_text(&axes->batch[1]).s);
  PUT(w, ", contracting_dims = %s x %s", dims_text(&axes->contract[0]).s, dims_text(&axes->contract[1]).s);
}

/* What stands between an op's operands and its types. */
static void put_attributes(writer *w, const node *n) {
  const pad_attr *padding = n->attr;
  const window_attr *window = n->attr;
  switch (n->op) {
  case OP_COMPARE: PUT(w, "%s", ((const compare_attr *)n->attr)->total_order ? ", TOTALORDER" : ""); break;
  case OP_BROADCAST:
  case OP_TRANSPOSE:
  case OP_REVERSE: PUT(w, ", dims = %s", dims_text(n->attr).s); break;
  case OP_SLICE: put_slice(w, n->attr); break;
  case OP_PAD:
    PUT(w, ", low = %s, high = %s, interior = %s", dims_text(&padding->low).s, dims_text(&padding->high).s,
        dims_text(&padding->interior).s);
    break;
  case OP_CONCATENATE: PUT(w, ", dim = %d", node_number(n)); break;
  case OP_GATHER:
  case OP_SCATTER: put_indexing(w, n); break;
  case OP_DOT: put_dot(w, n->attr); break;
  case OP_CONVOLUTION: put_convolution(w, n->attr); break;
  case OP_REDUCE:
    PUT(w, " applies stablehlo.%s across dimensions = %s",
        op_table((opcode)((const reduce_attr *)n->attr)->combine)->name, dims_text(n->attr).s);
    break;
  case OP_REDUCE_WINDOW:
  case OP_SELECT_AND_SCATTER:
    put_window(w, window);
    if (n->op == OP_SELECT_AND_SCATTER)
      put_scalar_body(w, n->type.element, OP_COMPARE, &window->keep), PUT(w, ", ");
    put_scalar_body(w, n->type.element, window->combine, nullptr);
    PUT(w, ")");
    break;
  default: break;
  }
}

/* False for control flow, and for the ops that only the oracles use. */
static bool can_write(opcode op) {
  if (op_is_elementwise(op)) return !is_internal(op);
  return op != OP_INVALID && op != OP_WINDOW_PICK && op != OP_PACK_BITS && op != OP_UNPACK_BITS &&
         op < OP_WHILE;
}

static void put_call_syntax(writer *w, const node *n, const char *initial) {
  const char *op = op_table(n->op)->name;
  bool generic = n->op == OP_GATHER || n->op == OP_SCATTER || n->op == OP_REDUCE_WINDOW ||
                 n->op == OP_SELECT_AND_SCATTER;
  bool bracketed = generic || n->op == OP_CONVOLUTION || n->op == OP_REDUCE;
  PUT(w, generic ? "\"%s.%s\"" : "%s.%s", op_has(n->op, IN_CHLO) ? "chlo" : "stablehlo", op);
  PUT(w, bracketed ? "(" : " ");
  if (n->op == OP_COMPARE) PUT(w, "%s, ", direction_name(((const compare_attr *)n->attr)->is));
  put_names(w, n->in);
  if (initial) PUT(w, n->op == OP_REDUCE ? " init: %s" : ", %s", initial);
  if (bracketed) PUT(w, ")");
  put_attributes(w, n);
  if (op_has(n->op, IN_CHLO)) {
    PUT(w, " : ");
    put_types(w, n->in);
    PUT(w, " -> %s", type_text(&n->type).s);
  } else if ((is_plain_elementwise(n->op) && n->op != OP_IS_FINITE) || n->op == OP_REVERSE) {
    PUT(w, " : %s", type_text(&n->type).s);
  } else {
    put_signature(w, n, initial ? n->type.element : DTYPE_COUNT);
  }
}

static bool put_node(writer *w, const node *n) {
  if (!can_write(n->op)) return refuse(w->error, "%s cannot be written as StableHLO", op_table(n->op)->name);
  if (n->op == OP_SORT_ORDER) return put_sort(w, n);
  const char *initial = nullptr;
  if (n->op == OP_REDUCE)
    initial = put_identity(w, (opcode)((const reduce_attr *)n->attr)->combine, n->type.element);
  if (n->op == OP_REDUCE_WINDOW)
    initial = put_identity(w, ((const window_attr *)n->attr)->combine, n->type.element);
  PUT(w, "    %s = ", w->names[n->id] = fresh_name(w));
  if (n->op == OP_CONSTANT)
    put_constant(w, &n->type, n->attr, node_is_splat(n));
  else if (n->op == OP_IOTA)
    PUT(w, "stablehlo.iota dim = %d : %s", node_number(n), type_text(&n->type).s);
  else
    put_call_syntax(w, n, initial);
  PUT(w, "\n");
  return true;
}

static bool put_body(writer *w, const char *terminator) {
  g_autofree bool *needed = graph_cone(w->g, w->g->results);
  for (value v = 1; v < w->g->size; v++) {
    const node *n = node_at(w->g, v);
    if (needed[v] && n->op == OP_STOP_GRADIENT)
      w->names[v] = w->names[n->in.at[0]];
    else if (needed[v] && n->op != OP_ARGUMENT && !put_node(w, n))
      return false;
  }
  PUT(w, "    %s ", terminator);
  put_names(w, w->g->results);
  if (w->g->results.n) PUT(w, " : ");
  put_types(w, w->g->results);
  PUT(w, "\n");
  return true;
}

bool stablehlo_write(GString *out, const graph *g, const char *function, const char *const *names,
                     GError **error) {
  g_autoptr(arena) memory = arena_new();
  int fresh = 0;
  writer w = {out, memory, g, arena_array(memory, const char *, g->size), &fresh, error};
  values arguments = graph_arguments(g);
  PUT(&w, "  func.func @%s(", function);
  for (int i = 0; i < arguments.n; i++) {
    w.names[arguments.at[i]] =
        names ? arena_printf(memory, "%%%s", names[i]) : arena_printf(memory, "%%arg%d", i);
    PUT(&w, "%s%s: %s", i ? ", " : "", w.names[arguments.at[i]], type_text(type_of(g, arguments.at[i])).s);
  }
  PUT(&w, ") -> (");
  put_types(&w, g->results);
  PUT(&w, ") {\n");
  bool written = put_body(&w, "return");
  PUT(&w, "  }\n");
  return written;
}
