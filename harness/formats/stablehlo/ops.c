/* The table of ops that can be read, and the elementwise ones among them. */
#include "harness/formats/stablehlo/ops.h"

#include "kernels/ops/kernel.h"

#include <math.h>
#include <string.h>

static const char *const directions[] = {[EQ] = "EQ", [NE] = "NE", [LT] = "LT",
                                         [LE] = "LE", [GT] = "GT", [GE] = "GE"};

const char *direction_name(direction is) { return directions[is]; }

static value read_compare(site *s) {
  const mlir_attr *words = s->op->attrs;
  dtype t = element_of(s->g, s->in.at[0]);
  bool total = attr_has_word(words, "TOTALORDER"), real = total || attr_has_word(words, "FLOAT");
  if ((real && !dtype_is_float(t)) || (attr_has_word(words, "SIGNED") && !dtype_is_signed(t)) ||
      (attr_has_word(words, "UNSIGNED") && (dtype_is_float(t) || dtype_is_signed(t))))
    return graph_fail(s->g, "the comparison type does not fit %s", dtype_name(t));
  for (direction is = EQ; is <= GE; is++)
    if (attr_has_word(words, directions[is]))
      return op_compare_as(s->g, (compare_attr){is, total}, s->in.at[0], s->in.at[1]);
  return graph_fail(s->g, "the comparison direction is missing");
}

static value as_unsigned(graph *g, value x) {
  return dtype_is_signed(element_of(g, x)) ? op_convert(g, x, element_of(g, x) - I8 + U8) : x;
}

/* In the generic form, a predicate is its position in these lists. */
static value read_arith_compare(site *s) {
  static const char *const floats[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                       "ueq",   "ugt", "uge", "ult", "ule", "une", "uno", "true"};
  static const char *const integers[] = {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"};
  graph *g = s->g;
  value a = s->in.at[0], b = s->in.at[1];
  int64_t count = is_float(g, a) ? G_N_ELEMENTS(floats) : G_N_ELEMENTS(integers),
          predicate = site_int_or(s, "predicate", -1);
  for (int i = 0; i < count && predicate < 0; i++)
    if (attr_has_word(s->op->attrs, (is_float(g, a) ? floats : integers)[i])) predicate = i;
  if (predicate < 0 || predicate >= count) return graph_fail(g, "the predicate is missing");
  if (!is_float(g, a))
    return predicate < 6 ? op_compare(g, (direction)predicate, a, b)
                         : op_compare(g, (direction)(predicate - 4), as_unsigned(g, a), as_unsigned(g, b));
  /* Each predicate is a set of outcomes: 1 equal, 2 greater, 4 less, 8 unordered. */
  static const int outcomes[] = {0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 8, 15};
  bool unordered = outcomes[predicate] & 8;
  int ordered = unordered ? ~outcomes[predicate] : outcomes[predicate];
  value holds = op_splat(g, (tensor_type){I1, *shape_of(g, a)}, 0);
  const direction each[] = {EQ, GT, LT};
  for (int bit = 0; bit < 3; bit++)
    if (ordered >> bit & 1) holds = op_binary(g, OP_OR, holds, op_compare(g, each[bit], a, b));
  return unordered ? op_unary(g, OP_NOT, holds) : holds;
}

static value read_select(site *s) { return op_select(s->g, s->in.at[0], s->in.at[1], s->in.at[2]); }
static value read_clamp(site *s) { return op_clamp(s->g, s->in.at[0], s->in.at[1], s->in.at[2]); }
static value read_convert(site *s) { return op_convert(s->g, s->in.at[0], s->result.element); }
static value read_unsigned_convert(site *s) {
  return op_convert(s->g, as_unsigned(s->g, s->in.at[0]), s->result.element);
}
/* To arith, an i1 is an integer of one bit: true is -1 with a sign, and truncating keeps the lowest bit. */
static value read_signed_convert(site *s) {
  value x = read_convert(s);
  return element_of(s->g, s->in.at[0]) == I1 ? op_from(s->g, 0, x) : x;
}
static value read_truncation(site *s) {
  if (s->result.element != I1) return read_convert(s);
  return op_convert(s->g, op_binary(s->g, OP_AND, s->in.at[0], op_like(s->g, s->in.at[0], 1)), I1);
}
static value read_bitcast(site *s) { return op_bitcast(s->g, s->in.at[0], s->result.element); }
static value read_real(site *s) {
  return is_float(s->g, s->in.at[0]) ? s->in.at[0] : graph_fail(s->g, "it takes floats");
}
static value read_imaginary(site *s) { return op_like(s->g, read_real(s), 0); }
static value read_square(site *s) { return op_square(s->g, s->in.at[0]); }
static value read_is_pos_inf(site *s) { return op_compare_to(s->g, EQ, s->in.at[0], INFINITY); }
static value read_is_neg_inf(site *s) { return op_compare_to(s->g, EQ, s->in.at[0], -INFINITY); }
static value read_is_inf(site *s) {
  return op_compare_to(s->g, EQ, op_unary(s->g, OP_ABS, s->in.at[0]), INFINITY);
}
static values read_identity(site *s) { return s->in; }

static values read_function_call(site *s) {
  const mlir_attr *named = site_attr(s, "callee|decomposition");
  return read_call(s, named ? named : s->op->attrs);
}

static values read_check(site *s) {
  const mlir_attr *constant = s->op->attrs;
  while (constant && constant->kind != ATTR_DENSE) constant = constant->next;
  if (s->in.n == 1 || s->in.n == 2)
    read_expectation(s, s->in.at[0],
                     s->in.n == 2 ? s->in.at[1]
                                  : attr_constant(s, constant ? constant : site_attr(s, "value"), s->result));
  else
    graph_fail(s->g, "a check takes two values");
  return NO_VALUES;
}

static values read_named(site *s, const char *qualified);

static values read_custom_call(site *s) {
  const mlir_attr *target = site_attr(s, "call_target_name");
  if (!target) target = s->op->attrs;
  g_autofree char *symbol = target ? g_strndup(target->text.at, target->text.length) : g_strdup("");
  const char *callee = symbol + (*symbol == '@');
  if (!strcmp(callee, "Sharding")) return s->in;
  /* JAX's portable exports carry CHLO ops this way. */
  if (g_str_has_prefix(callee, "check.") ||
      (g_str_has_prefix(callee, "mhlo.") && strcmp(callee, "mhlo.custom_call") != 0))
    return read_named(s, callee);
  graph_fail(s->g, "the custom call @%s is not supported", callee);
  return NO_VALUES;
}

enum { ANY_NUMBER = -1 };

typedef struct {
  const char *name; /* without its dialect */
  int least, most;  /* operands */
  op_reader *one;
  multi_reader *several;
} reader_row;

/* For an op with one result, and for one with any number. */
#define ONE(name, least, most, reader) {name, least, most, reader, nullptr}
#define SEVERAL(name, least, most, reader) {name, least, most, nullptr, reader}

static const reader_row readers[] = {
    ONE("constant", 0, 0, read_constant),
    ONE("broadcast_in_dim", 1, 1, read_broadcast_in_dim),
    ONE("reshape", 1, 1, read_reshape),
    SEVERAL("reduce", 2, ANY_NUMBER, read_reduce),
    ONE("transpose", 1, 1, read_transpose),
    ONE("compare", 2, 2, read_compare),
    ONE("select", 3, 3, read_select),
    ONE("convolution", 2, 2, read_convolution),
    ONE("dot_general", 2, 2, read_dot_general),
    ONE("dot", 2, 2, read_dot),
    ONE("constant_like", 1, 1, read_constant_like),
    ONE("iota", 0, 0, read_iota),
    ONE("broadcast", 1, 1, read_broadcast),
    ONE("slice", 1, 1, read_slice),
    ONE("reverse", 1, 1, read_reverse),
    ONE("pad", 2, 2, read_pad),
    ONE("concatenate", 1, ANY_NUMBER, read_concatenate),
    ONE("dynamic_slice", 1, ANY_NUMBER, read_dynamic_slice),
    ONE("dynamic_update_slice", 2, ANY_NUMBER, read_dynamic_update_slice),
    ONE("gather", 2, 2, read_gather),
    ONE("scatter", 3, 3, read_scatter),
    ONE("get_dimension_size", 1, 1, read_dimension_size),
    ONE("clamp", 3, 3, read_clamp),
    ONE("convert", 1, 1, read_convert),
    ONE("bitcast_convert", 1, 1, read_bitcast),
    ONE("square", 1, 1, read_square),
    ONE("real", 1, 1, read_real),
    ONE("imag", 1, 1, read_imaginary),
    ONE("is_inf", 1, 1, read_is_inf),
    ONE("is_pos_inf", 1, 1, read_is_pos_inf),
    ONE("is_neg_inf", 1, 1, read_is_neg_inf),
    ONE("select_and_scatter", 3, 3, read_select_and_scatter),
    ONE("batch_norm_inference", 5, 5, read_batch_norm_inference),
    SEVERAL("batch_norm_training", 3, 3, read_batch_norm_training),
    SEVERAL("batch_norm_grad", 5, 5, read_batch_norm_grad),
    SEVERAL("reduce_window", 2, ANY_NUMBER, read_reduce_window),
    SEVERAL("sort", 1, ANY_NUMBER, read_sort),
    SEVERAL("top_k", 1, 1, read_top_k),
    SEVERAL("topk", 1, 1, read_top_k),
    SEVERAL("all_reduce", 1, ANY_NUMBER, read_all_reduce),
    SEVERAL("while", 0, ANY_NUMBER, read_while),
    SEVERAL("if", 1, 1, read_if),
    SEVERAL("case", 1, 1, read_case),
    SEVERAL("call", 0, ANY_NUMBER, read_function_call),
    SEVERAL("composite", 0, ANY_NUMBER, read_function_call),
    SEVERAL("custom_call", 0, ANY_NUMBER, read_custom_call),
    SEVERAL("optimization_barrier", 0, ANY_NUMBER, read_identity),
    SEVERAL("reduce_precision", 1, 1, read_identity),
    SEVERAL("sharding_constraint", 1, 1, read_identity),
    ONE("cmpf", 2, 2, read_arith_compare),
    ONE("cmpi", 2, 2, read_arith_compare),
    ONE("extf", 1, 1, read_convert),
    ONE("truncf", 1, 1, read_convert),
    ONE("extsi", 1, 1, read_signed_convert),
    ONE("trunci", 1, 1, read_truncation),
    ONE("sitofp", 1, 1, read_signed_convert),
    ONE("fptosi", 1, 1, read_convert),
    ONE("index_cast", 1, 1, read_convert),
    ONE("extui", 1, 1, read_unsigned_convert),
    ONE("uitofp", 1, 1, read_unsigned_convert),
    ONE("bitcast", 1, 1, read_bitcast),
};

static const struct {
  const char *name;
  opcode op;
} arith_names[] = {
    {"addf", OP_ADD},
    {"addi", OP_ADD},
    {"subf", OP_SUBTRACT},
    {"subi", OP_SUBTRACT},
    {"mulf", OP_MULTIPLY},
    {"muli", OP_MULTIPLY},
    {"divf", OP_DIVIDE},
    {"divsi", OP_DIVIDE},
    {"remf", OP_REMAINDER},
    {"remsi", OP_REMAINDER},
    {"negf", OP_NEGATE},
    {"maximumf", OP_MAXIMUM},
    {"maxf", OP_MAXIMUM},
    {"maxsi", OP_MAXIMUM},
    {"minimumf", OP_MINIMUM},
    {"minf", OP_MINIMUM},
    {"minsi", OP_MINIMUM},
    {"andi", OP_AND},
    {"ori", OP_OR},
    {"xori", OP_XOR},
    {"shli", OP_SHIFT_LEFT},
    {"shrui", OP_SHIFT_RIGHT},
    {"shrsi", OP_SHIFT_RIGHT_SIGNED},
};

static const char *without_dialect(const char *qualified) {
  static const char *const dialects[] = {"stablehlo.", "chlo.", "mhlo.", "arith.", "func.", "sdy."};
  for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
    if (g_str_has_prefix(qualified, dialects[i])) return qualified + strlen(dialects[i]);
  return qualified;
}

bool is_internal(opcode op) {
  return op == OP_STOP_GRADIENT || op == OP_JITTER || op == OP_REPLACE || op == OP_BESSEL_I0E;
}

/* The rest have attributes, or another result type. */
bool is_plain_elementwise(opcode op) {
  return op_is_elementwise(op) && !is_internal(op) && op != OP_CONVERT && op != OP_BITCAST &&
         op != OP_COMPARE && op != OP_SELECT;
}

static void *index_elementwise_names(void *unused) {
  GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
  for (opcode op = 0; op < OP_COUNT; op++)
    if (is_plain_elementwise(op)) g_hash_table_insert(names, (char *)op_table(op)->name, GINT_TO_POINTER(op));
  return names;
}

opcode elementwise_named(const char *qualified) {
  static GOnce indexed = G_ONCE_INIT;
  const char *bare = without_dialect(qualified);
  opcode op = GPOINTER_TO_INT(g_hash_table_lookup(g_once(&indexed, index_elementwise_names, nullptr), bare));
  if (op) return op;
  for (size_t i = 0; g_str_has_prefix(qualified, "arith.") && i < G_N_ELEMENTS(arith_names); i++)
    if (!strcmp(bare, arith_names[i].name)) return arith_names[i].op;
  return OP_INVALID;
}

/* chlo.broadcast_add and its kin: operands align with the result's last axes, unless an attribute says. */
static values read_broadcasting(site *s, const char *bare) {
  value *spread = values_new(s->g, s->in.n);
  for (int k = 0; k < s->in.n; k++) {
    int64_t rank = shape_of(s->g, s->in.at[k])->n, full = s->result.shape.n;
    dims axes = dims_range(full - rank, full);
    spread[k] = op_broadcast(s->g, s->in.at[k], s->result.shape,
                             rank < full ? site_ints_or(s, "broadcast_dimensions", axes) : axes);
  }
  s->in.at = spread;
  return read_named(s, bare);
}

static values single(site *s, value v) { return values_append(s->g, VALUES(v), NO_VALUES); }

static values read_named(site *s, const char *qualified) {
  const char *bare = without_dialect(qualified);
  opcode op = elementwise_named(qualified);
  if (op && g_str_has_prefix(qualified, "arith.") && s->result.element == I1 && op != OP_AND && op != OP_OR &&
      op != OP_XOR)
    return single(s, graph_fail(s->g, "arithmetic on i1 is not supported"));
  if (op && s->in.n != op_table(op)->arity)
    return single(s, graph_fail(s->g, "it takes %d operands", op_table(op)->arity));
  if (op)
    return single(s, s->in.n == 1 ? op_unary(s->g, op, s->in.at[0])
                                  : op_binary(s->g, op, s->in.at[0], s->in.at[1]));
  for (const reader_row *row = readers; row < readers + G_N_ELEMENTS(readers); row++) {
    if (strcmp(bare, row->name) != 0) continue;
    if (s->in.n < row->least || (row->most != ANY_NUMBER && s->in.n > row->most))
      return single(s, graph_fail(s->g, "%d operands are not supported", s->in.n));
    return row->one ? single(s, row->one(s)) : row->several(s);
  }
  if (g_str_has_prefix(qualified, "check.expect_")) return read_check(s);
  if (g_str_has_prefix(qualified, "chlo.broadcast_"))
    return read_broadcasting(s, bare + strlen("broadcast_"));
  return single(s, graph_fail(s->g, "this op is not supported"));
}

values read_op(site *s) { return read_named(s, s->op->name); }
