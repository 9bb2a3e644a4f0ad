#include "harness/formats/stablehlo/read.h"

#include "kernels/graph/compose.h"
#include "support/error.h"

#include <string.h>

typedef struct {
  program *program;
  GError *error;
  int depth;             /* of calls and regions */
  GHashTable *constants; /* from an op to its value in the program's graph, which all calls share */
  int64_t ops;
} reader;

/* The names of one function body or region. A region has its own graph, and captures outer names. */
struct scope {
  reader *r;
  graph *g;
  GHashTable *names;
  scope *outer;
  values captured; /* values of the outer graph */
  int first_capture;
};

/* Moves a graph's error to the reader, which knows the line. */
static bool succeeded(scope *sc, const mlir_op *op) {
  if (sc->g->error && !sc->r->error) refuse(&sc->r->error, "%d: %s: %s", op->line, op->name, sc->g->error);
  if (sc->r->error) graph_fail(sc->g, "%s", sc->r->error->message);
  return !sc->r->error;
}

static value look_up(scope *sc, const mlir_name *used) {
  const values *own = g_hash_table_lookup(sc->names, used->text);
  if (own) return used->number < own->n ? own->at[used->number] : NO_VALUE;
  value outer = sc->outer ? look_up(sc->outer, used) : NO_VALUE;
  if (!outer) return NO_VALUE;
  const node *n = node_at(sc->outer->g, outer);
  if (node_is_splat(n)) {
    origin here = sc->g->cursor;
    value copy = graph_copy_node(sc->g, n, NO_VALUES);
    sc->g->cursor = here;
    return copy;
  }
  int known = values_find(sc->captured, outer);
  if (known >= 0) return graph_arguments(sc->g).at[sc->first_capture + known];
  values_push(sc->g, &sc->captured, outer);
  return graph_argument(sc->g, n->type);
}

static void define(scope *sc, const char *text, values named) {
  if (!text || !g_hash_table_insert(sc->names, (char *)text, arena_copy(sc->g->memory, &named, sizeof named)))
    graph_fail(sc->g, text ? "%s is defined twice" : "an argument has no name%s", text ? text : "");
}

static values read_operands(scope *sc, const mlir_op *op) {
  value *in = values_new(sc->g, names_length(op->operands));
  int n = 0;
  for (const mlir_name *used = op->operands; used; used = used->next, n++) {
    in[n] = look_up(sc, used);
    if (!in[n])
      graph_fail(sc->g, "%s is not defined", used->text);
    else if (used->type && !type_equal(used->type, type_of(sc->g, in[n])))
      graph_fail(sc->g, "%s is %s, but is used as %s", used->text, type_text(type_of(sc->g, in[n])).s,
                 type_text(used->type).s);
  }
  return (values){n, in};
}

static void check_types(graph *g, const char *what, values actual, const mlir_name *declared) {
  if (actual.n != names_length(declared))
    graph_fail(g, "there are %d %ss, where %d are declared", actual.n, what, names_length(declared));
  for (int i = 0; declared && !g->error; declared = declared->next, i++)
    if (!declared->type || !type_equal(declared->type, type_of(g, actual.at[i])))
      graph_fail(g, "%s %d is %s, but is declared as %s", what, i, type_text(type_of(g, actual.at[i])).s,
                 declared->type ? type_text(declared->type).s : "nothing");
}

static void name_results(scope *sc, const mlir_op *op, values results) {
  if (op->result_types) check_types(sc->g, "result", results, op->result_types);
  results = values_append(sc->g, results, NO_VALUES);
  for (const mlir_name *result = op->results; result && !sc->g->error; result = result->next) {
    if (result->number > results.n || (!result->next && result->number < results.n))
      graph_fail(sc->g, "the names do not match the number of results");
    else
      define(sc, result->text, values_take(results, result->number));
    results = values_drop(results, MIN(result->number, results.n));
  }
}

static values read_once(site *s) {
  GHashTable *constants = s->scope->r->constants;
  if (s->g != s->program->g || s->in.n || s->scope->r->depth == 0) return read_op(s);
  value known = GPOINTER_TO_INT(g_hash_table_lookup(constants, s->op));
  values results = known ? values_append(s->g, VALUES(known), NO_VALUES) : read_op(s);
  const node *n = node_at(s->g, results.n == 1 ? results.at[0] : NO_VALUE);
  if (n->op == OP_CONSTANT && !node_is_splat(n))
    g_hash_table_insert(constants, (mlir_op *)s->op, GINT_TO_POINTER(n->id));
  return results;
}

/* Returns what the block returns. `owner` is the op that it belongs to. */
static values read_block(scope *sc, const mlir_op *owner, const mlir_block *block, values arguments) {
  reader *r = sc->r;
  check_types(sc->g, "argument", arguments, block->arguments);
  int position = 0;
  for (const mlir_name *a = block->arguments; a && !sc->g->error; a = a->next)
    define(sc, a->text, values_take(values_drop(arguments, position++), 1));
  if (!succeeded(sc, owner)) return NO_VALUES;

  int call_line = sc->g->cursor.call_line;
  for (const mlir_op *op = block->ops; op; op = op->next) {
    sc->g->cursor = (origin){op->line, call_line};
    if (++r->ops > MAX_OPS)
      graph_fail(sc->g, "with its calls inlined, the function has more than %d ops", MAX_OPS);
    if (op->location.at)
      g_hash_table_insert(r->program->locations, GINT_TO_POINTER(op->line), (span *)&op->location);
    site s = {r->program,
              sc,
              sc->g,
              op,
              read_operands(sc, op),
              op->result_types ? *op->result_types->type : (tensor_type){}};
    bool returns = g_str_has_suffix(op->name, "return");
    if (returns && g_str_has_suffix(owner->name, "func") && owner->result_types)
      check_types(sc->g, "result", s.in, owner->result_types);
    if (returns && op->next) graph_fail(sc->g, "more ops follow it");
    if (!returns && !sc->g->error) name_results(sc, op, read_once(&s));
    if (!succeeded(sc, op)) return NO_VALUES;
    if (returns) return s.in;
  }
  graph_fail(sc->g, "its body does not end in a return");
  succeeded(sc, owner);
  return NO_VALUES;
}

static values new_arguments(graph *g, const mlir_name *declared) {
  for (const mlir_name *a = declared; a; a = a->next) graph_argument(g, a->type ? *a->type : (tensor_type){});
  return values_append(g, graph_arguments(g), NO_VALUES);
}

region read_region(site *s, int which, values *operands) {
  const mlir_block *block = s->op->regions;
  for (int i = 0; block && i < which; i++) block = block->next;
  graph *body = graph_new_region(s->g);
  if (!block) return (region){body, graph_fail(s->g, "a region is missing")};
  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  scope inner = {s->scope->r, body, names, s->scope, NO_VALUES, names_length(block->arguments)};
  inner.r->depth++;
  graph_return(body, read_block(&inner, s->op, block, new_arguments(body, block->arguments)));
  inner.r->depth--;
  succeeded(s->scope, s->op);
  *operands = values_append(s->g, *operands, inner.captured);
  return (region){body, inner.captured.n};
}

values read_call(site *s, const mlir_attr *callee) {
  reader *r = s->scope->r;
  g_autofree char *symbol = callee ? g_strndup(callee->text.at, callee->text.length) : g_strdup("");
  const mlir_op *function = g_hash_table_lookup(s->program->module->functions, symbol + (*symbol == '@'));
  if (!function)
    graph_fail(s->g, "the function %s is not defined", symbol);
  else if (r->depth >= MAX_CALL_DEPTH)
    graph_fail(s->g, "calls are recursive, or nested more than %d deep", MAX_CALL_DEPTH);
  else
    check_types(s->g, "argument", s->in, function->regions->arguments);
  if (!function || s->g->error) return NO_VALUES;

  g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
  origin here = s->g->cursor;
  if (!here.call_line) s->g->cursor.call_line = here.line;
  r->depth++;
  values results =
      read_block(&(scope){.r = r, .g = s->g, .names = names}, function, function->regions, s->in);
  r->depth--;
  s->g->cursor = here;
  return results;
}

void read_expectation(site *s, value actual, value expected) {
  bool exact = strstr(s->op->name, "expect_eq") || attr_has_word(s->op->attrs, "@check.expect_eq") ||
               attr_has_word(s->op->attrs, "check.expect_eq");
  expectation e = {actual, expected, s->op->line, exact};
  if (s->g != s->program->g) graph_fail(s->g, "a check inside a region is not supported");
  if (!type_equal(type_of(s->g, actual), type_of(s->g, expected)))
    graph_fail(s->g, "%s cannot be compared with %s", type_text(type_of(s->g, actual)).s,
               type_text(type_of(s->g, expected)).s);
  g_array_append_val(s->program->expectations, e);
}

bool stablehlo_read(program *p, GError **error) {
  const mlir_op *function = g_hash_table_lookup(p->module->functions, p->function);
  mlir_name *arguments = arena_array(p->g->memory, mlir_name, names_length(function->regions->arguments));
  p->arguments = arguments;
  for (const mlir_name *a = function->regions->arguments; a; a = a->next) *arguments++ = *a;

  g_autoptr(GHashTable) constants = g_hash_table_new(nullptr, nullptr);
  reader r = {.program = p, .constants = constants};
  p->g->cursor.line = function->line;
  scope top = {.r = &r, .g = p->g, .names = p->names};
  graph_return(
      p->g, read_block(&top, function, function->regions, new_arguments(p->g, function->regions->arguments)));
  if (r.error) g_propagate_error(error, r.error);
  return !r.error;
}
