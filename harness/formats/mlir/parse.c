/* Ops, regions, functions and modules. One loose rule reads nearly every op's pretty form: up to the colon
 * that starts its types, whatever begins with % is an operand and the rest are attributes. */
#include "harness/formats/mlir/scan.h"

#include <string.h>

static bool is_op(const mlir_op *op, const char *short_name) {
  const char *dot = strrchr(op->name, '.');
  return !strcmp(dot ? dot + 1 : op->name, short_name);
}

static const char *keep(scanner *s, span text) { return arena_text(s->memory, text.at, text.length); }

/* Appends to a list, given the address of its last link. */
static mlir_name *add_name(scanner *s, mlir_name ***tail) {
  mlir_name *n = **tail = arena_array(s->memory, mlir_name, 1);
  *tail = &n->next;
  return n;
}

static int scan_count(scanner *s) {
  span word = scan_word(s);
  char *end = nullptr;
  gint64 count = g_ascii_strtoll(word.at, &end, 10);
  if (word.length == 0 || end != word.at + word.length || count < 0 || count > MAX_OPS)
    scan_fail(s, "expected a result number");
  return s->error ? 0 : (int)count;
}

static mlir_name *parse_value(scanner *s, mlir_name ***tail) {
  if (scan_peek(s) != '%') scan_expect(s, "%");
  mlir_name *n = add_name(s, tail);
  n->text = keep(s, scan_word(s));
  if (*s->at == '#') s->at++, n->number = scan_count(s);
  return n;
}

/* (%a: T {attributes} loc(...), ...) */
static mlir_name *parse_arguments(scanner *s) {
  mlir_name *first = nullptr, **tail = &first;
  scan_expect(s, "(");
  while (scan_peek(s) && *s->at != ')') {
    /* A declaration's arguments have no names. */
    mlir_name *argument = *s->at == '%' ? parse_value(s, &tail) : add_name(s, &tail);
    if (argument->text) scan_expect(s, ":");
    argument->type = scan_type(s);
    if (scan_peek(s) == '{') scan_item(s);
    argument->location = scan_location(s);
    if (!scan_accept(s, ",")) break;
  }
  scan_expect(s, ")");
  return first;
}

/* T, T or (T {attributes}, T) */
static mlir_name *parse_types(scanner *s) {
  mlir_name *first = nullptr, **tail = &first;
  if (scan_peek(s) == '(') return parse_arguments(s);
  do add_name(s, &tail)->type = scan_type(s);
  while (scan_accept(s, ","));
  return first;
}

static mlir_op *parse_op(scanner *s);

static mlir_block *parse_block(scanner *s, mlir_name *arguments) {
  mlir_block *block = arena_array(s->memory, mlir_block, 1);
  const char *outer = s->op;
  scan_expect(s, "{");
  scan_enter(s);
  block->arguments = arguments;
  if (scan_peek(s) == '^') {
    scan_word(s);
    if (scan_peek(s) == '(') block->arguments = parse_arguments(s);
    scan_expect(s, ":");
  }
  for (mlir_op **tail = &block->ops; scan_peek(s) && *s->at != '}'; tail = &(*tail)->next)
    *tail = parse_op(s);
  s->op = outer;
  scan_expect(s, "}");
  s->depth--;
  return block;
}

/* [0:4, 1:9:2], as a group of groups. */
static mlir_attr *parse_ranges(scanner *s) {
  mlir_attr *ranges =
      arena_copy(s->memory, &(mlir_attr){ATTR_GROUP, .key = {"ranges", 6}}, sizeof(mlir_attr));
  scan_expect(s, "[");
  for (mlir_attr **tail = &ranges->children; scan_peek(s) && *s->at != ']'; tail = &(*tail)->next) {
    mlir_attr **part =
        &(*tail = arena_copy(s->memory, &(mlir_attr){.kind = ATTR_GROUP}, sizeof(mlir_attr)))->children;
    do
      part =
          &(*part = arena_copy(s->memory, &(mlir_attr){ATTR_WORD, .text = scan_word(s)}, sizeof(mlir_attr)))
               ->next;
    while (scan_accept(s, ":"));
    if (!scan_accept(s, ",")) break;
  }
  scan_expect(s, "]");
  return ranges;
}

/* Everything before the types. Returns the loop variables of a pretty while. */
static mlir_name *parse_operands_and_attributes(scanner *s, mlir_op *op) {
  mlir_name *variables = nullptr, **variable = &variables, *initial = nullptr, **init = &initial,
            **operand = &op->operands;
  mlir_attr **tail = &op->attrs;
  for (char c = 0; (c = scan_peek(s)) && c != ':' && c != '}';) {
    if (c == '%') {
      mlir_name *used = nullptr, **one = &used;
      parse_value(s, &one);
      mlir_name ***list = scan_accept(s, "=") ? &variable : &operand;
      *add_name(s, list) = *used;
    } else if (scan_accept(s, "(")) {
      for (mlir_block **next = &op->regions; scan_peek(s) == '{'; next = &(*next)->next, scan_accept(s, ","))
        *next = parse_block(s, nullptr);
    } else if (scan_keyword(s, "init")) {
      scan_expect(s, ":");
      parse_value(s, &init);
    } else {
      if (c == 'l') op->location = scan_location(s);
      if (c == 'l' && op->location.at) break;
      *tail = c == '[' && is_op(op, "slice") ? parse_ranges(s) : scan_item(s);
      if (!*tail) continue;
      bool ends = (*tail)->kind == ATTR_DENSE && !(*tail)->key.at; /* its type is the op's */
      tail = &(*tail)->next;
      if (ends) break;
    }
  }
  *operand = initial;
  return variables;
}

int names_length(const mlir_name *list) {
  int length = 0;
  for (; list; list = list->next) length++;
  return length;
}

static void parse_signature(scanner *s, mlir_op *op) {
  mlir_name *types = parse_types(s), *last = types;
  while (last && last->next) last = last->next;
  bool arrow = scan_accept(s, "->") || scan_keyword(s, "to");
  if (arrow) {
    op->result_types = parse_types(s);
    if (names_length(types) != names_length(op->operands))
      scan_fail(s, "%d operands have %d types", names_length(op->operands), names_length(types));
  } else if (op->results && !g_str_has_prefix(op->name, "arith.cmp")) {
    op->result_types = is_op(op, "while") || is_op(op, "optimization_barrier") ? types : last;
  }
  /* Without an arrow, the last type also stands for the remaining operands. */
  bool scalar_predicate = !strcmp(op->name, "arith.select") && types == last;
  for (mlir_name *operand = op->operands; operand && types; operand = operand->next) {
    operand->type = scalar_predicate && operand == op->operands ? nullptr : types->type;
    if (types->next) types = types->next;
  }
}

/* reducer(%a0, %b0) (%a1, %b1) { ... } takes a0, a1, b0, b1. */
static mlir_block *parse_reducer(scanner *s) {
  mlir_name *lefts = nullptr, **left = &lefts, *rights = nullptr, **right = &rights;
  while (scan_peek(s) == '(') {
    mlir_name *pair = parse_arguments(s);
    if (names_length(pair) != 2) scan_fail(s, "a reducer takes pairs of arguments");
    if (s->error) break;
    *add_name(s, &right) = *pair->next;
    pair->next = nullptr;
    *add_name(s, &left) = *pair;
  }
  *left = rights;
  return parse_block(s, lefts);
}

static void parse_loop_regions(scanner *s, mlir_op *op, mlir_name *variables) {
  const mlir_name *operand = op->operands;
  for (mlir_name *v = variables; v && operand; v = v->next, operand = operand->next) v->type = operand->type;
  if (scan_keyword(s, "attributes")) scan_item(s);
  if (!scan_keyword(s, "cond")) return;
  op->regions = parse_block(s, variables);
  scan_expect(s, "do");
  op->regions->next = parse_block(s, variables);
}

static void parse_function_or_module(scanner *s, mlir_op *op) {
  bool hidden = scan_keyword(s, "private") || scan_keyword(s, "nested");
  scan_keyword(s, "public");
  mlir_attr *name = scan_peek(s) == '@' ? scan_item(s) : nullptr;
  if (name) {
    op->attrs = name;
    op->attrs->key = (span){"sym_name", 8};
    if (hidden)
      op->attrs->next =
          arena_copy(s->memory, &(mlir_attr){ATTR_WORD, {"sym_visibility", 14}, .text = {"private", 7}},
                     sizeof(mlir_attr));
  }
  mlir_name *arguments = is_op(op, "func") ? parse_arguments(s) : nullptr;
  if (scan_accept(s, "->")) op->result_types = parse_types(s);
  mlir_attr *extra = scan_keyword(s, "attributes") ? scan_item(s) : nullptr;
  if (extra) extra->next = op->attrs, op->attrs = extra;
  s->op = nullptr;
  if (scan_peek(s) == '{') op->regions = parse_block(s, arguments);
}

static mlir_op *parse_op(scanner *s) {
  mlir_op *op = arena_array(s->memory, mlir_op, 1);
  scan_peek(s);
  op->line = s->line;
  s->op = nullptr;
  if (++s->ops > MAX_OPS) scan_fail(s, "the file has more than %d ops", MAX_OPS);
  for (mlir_name **tail = &op->results; scan_peek(s) == '%';) {
    mlir_name *result = parse_value(s, &tail);
    result->number = scan_accept(s, ":") ? scan_count(s) : 1;
    if (!scan_accept(s, ",")) {
      scan_expect(s, "=");
      break;
    }
  }
  bool generic = scan_peek(s) == '"';
  if (!generic && !g_ascii_isalpha(*s->at)) scan_expect(s, "an op");
  s->op = op->name = keep(s, generic ? scan_string(s) : scan_word(s));

  if (!generic && (is_op(op, "func") || is_op(op, "module"))) {
    parse_function_or_module(s, op);
  } else if (!strcmp(op->name, "sdy.mesh")) {
    s->at += strcspn(s->at, "\n");
  } else {
    if (!generic && !strchr(op->name, '.') && !is_op(op, "return") && !is_op(op, "call"))
      scan_fail(s, "this is not an op; is the file StableHLO text?");
    mlir_name *variables = parse_operands_and_attributes(s, op);
    if (scan_accept(s, ":")) parse_signature(s, op);
    if (!generic && is_op(op, "while")) parse_loop_regions(s, op, variables);
    if (!generic && is_op(op, "reduce") && scan_keyword(s, "reducer")) op->regions = parse_reducer(s);
  }
  if (!op->location.at) op->location = scan_location(s);
  return op;
}

static void collect_functions(scanner *s, mlir_module *m, mlir_op *op) {
  const mlir_attr *symbol = attr_find(op->attrs, "sym_name"),
                  *replicas = attr_find(op->attrs, "mhlo.num_replicas");
  if (is_op(op, "module")) {
    if (replicas) m->replicas = g_ascii_strtoll(replicas->text.at, nullptr, 10);
    for (mlir_op *inner = op->regions ? op->regions->ops : nullptr; inner; inner = inner->next)
      collect_functions(s, m, inner);
  } else if (is_op(op, "func") && symbol && op->regions && op->regions->ops) {
    const char *text = keep(s, symbol->text);
    text += *text == '@';
    g_ptr_array_add(m->in_order, (char *)text);
    if (g_hash_table_insert(m->functions, (char *)text, op)) return;
    s->line = op->line, s->op = nullptr;
    scan_fail(s, "@%s is defined twice", text);
  }
}

static void parse_alias(scanner *s, mlir_module *m) {
  const char *alias = keep(s, scan_word(s));
  scan_expect(s, "=");
  span location = scan_location(s);
  if (location.at)
    g_hash_table_insert(m->aliases, (char *)alias, arena_copy(s->memory, &location, sizeof location));
  else
    scan_item(s);
}

mlir_module *mlir_parse(const char *text, GError **error) {
  arena *memory = arena_new();
  mlir_module *m = arena_array(memory, mlir_module, 1);
  *m = (mlir_module){memory, g_hash_table_new(g_str_hash, g_str_equal), g_ptr_array_new(),
                     g_hash_table_new(g_str_hash, g_str_equal), 1};
  g_autoptr(GHashTable) types = g_hash_table_new(g_str_hash, g_str_equal);
  scanner s = {.at = text, .line = 1, .memory = memory, .types = types};
  for (char c = 0; (c = scan_peek(&s)) && !scan_accept(&s, "{-#");) {
    s.op = nullptr;
    if (c == '#' || c == '!')
      parse_alias(&s, m);
    else
      collect_functions(&s, m, parse_op(&s));
  }
  if (!s.error) return m;
  g_propagate_error(error, s.error);
  mlir_free(m);
  return nullptr;
}

void mlir_free(mlir_module *m) {
  if (!m) return;
  g_hash_table_destroy(m->functions);
  g_hash_table_destroy(m->aliases);
  g_ptr_array_free(m->in_order, TRUE);
  arena_free(m->memory);
}
