#include "kernels/graph/graph.h"

#include "support/budget.h"
#include "support/mix.h"

#include <stdckdint.h>
#include <string.h>

static value append(graph *g, const node *n) {
  if (g->size == g->capacity) {
    g->capacity = MAX(g->root == g ? 120 : 8, 2 * g->capacity);
    g->nodes = g_renew(node *, g->nodes, g->capacity);
  }
  size_t operand_bytes = sizeof(value) * (size_t)n->in.n;
  node *copy = arena_alloc(g->memory, sizeof *n + n->attr_size + operand_bytes);
  char *tail = (char *)(copy + 1);
  *copy = *n;
  if (n->attr_size) copy->attr = memcpy(tail, n->attr, n->attr_size);
  if (operand_bytes) copy->in.at = memcpy(tail + n->attr_size, n->in.at, operand_bytes);
  copy->id = g->size;
  copy->from = g->cursor;
  g->nodes[g->size] = copy, g->root->total++;
  bool aliases = node_is_alias(g, copy);
  copy->aliased = aliases ? operand_of(g, copy, 0)->aliased : copy->id;
  copy->viewed = aliases || op_is_view(n->op) ? operand_of(g, copy, 0)->viewed : copy->id;
  return g->size++;
}

static graph *graph_in(arena *memory, graph *root) {
  graph *g = arena_array(memory, graph, 1);
  g->memory = memory, g->root = root ? root : g;
  g->arguments = g_array_sized_new(FALSE, FALSE, sizeof(value), 16);
  append(g, &(node){.op = OP_INVALID, .count = 1});
  return g;
}

graph *graph_new(void) { return graph_in(arena_new(), nullptr); }

static void free_region(void *g) { graph_free(g); }

void graph_free(graph *g) {
  if (!g) return;
  g_slist_free_full(g->owned_regions, free_region);
  if (g->distinct) g_hash_table_destroy(g->distinct);
  g_array_free(g->arguments, TRUE);
  g_free(g->nodes);
  g_free(g->error);
  arena_free(g->memory);
}

graph *graph_new_region(graph *parent) {
  graph *body = graph_in(arena_new_small(), parent->root);
  body->cursor = parent->cursor;
  parent->owned_regions = g_slist_prepend(parent->owned_regions, body);
  return body;
}

static guint node_hash(const void *key) {
  const node *n = key;
  uint64_t hash = mix(n->op, (uint64_t)n->count);
  for (int i = 0; i < n->in.n; i++) hash = mix(hash, (uint64_t)n->in.at[i]);
  const uint64_t *words = n->attr;
  for (size_t i = 0; i < n->attr_size / sizeof *words; i++) hash = (hash ^ (hash >> 29)) * 31 + words[i];
  return (guint)mix(hash, 0);
}

static gboolean node_equal(const void *left, const void *right) {
  const node *a = left, *b = right;
  return a->op == b->op && a->in.n == b->in.n && a->attr_size == b->attr_size && a->regions == b->regions &&
         type_equal(&a->type, &b->type) &&
         (!a->in.n || !memcmp(a->in.at, b->in.at, sizeof(value) * a->in.n)) &&
         (!a->attr_size || !memcmp(a->attr, b->attr, a->attr_size));
}

void graph_merge_equal_nodes(graph *g) { g->distinct = g_hash_table_new(node_hash, node_equal); }

value graph_fail(graph *g, const char *format, ...) {
  if (g->error) return NO_VALUE;
  va_list args;
  va_start(args, format);
  g->error = g_strdup_vprintf(format, args);
  va_end(args);
  return NO_VALUE;
}

/* Zero extents count as one, so that no partial product of an empty shape overflows either. */
static bool within_limits(graph *g, const dims *shape) {
  if (shape->n > MAX_RANK) return graph_fail(g, "a tensor has more than %d axes", MAX_RANK);
  int64_t count = 1;
  for (int a = 0; a < shape->n; a++) {
    if (shape->at[a] < 0) return graph_fail(g, "the shape %s has a negative extent", dims_text(shape).s);
    if (ckd_mul(&count, count, MAX(shape->at[a], 1)) || count > MAX_ELEMENTS)
      return graph_fail(g, "the shape %s has more than 2^36 elements", dims_text(shape).s);
  }
  return true;
}

/* Inlining and lowering can make a huge graph of a short file. */
static bool has_room(graph *g, const node *n) {
  const size_t ask_every = 1 << 25;
  if (g->root->total >= MAX_NODES) return graph_fail(g, "the graph has more than %d nodes", MAX_NODES);
  g->root->unasked += sizeof *n + n->attr_size;
  if (g->root->unasked < ask_every) return true;
  g_autoptr(GError) error = nullptr;
  g->root->unasked = 0;
  return budget_allows((double)(4 * ask_every + n->attr_size), "to grow any more, the graph", &error) ||
         graph_fail(g, "%s", error->message);
}

value graph_add(graph *g, const node *n) {
  if (g->error || !within_limits(g, &n->type.shape) || !has_room(g, n)) return NO_VALUE;
  if (!g->rewrite && !g->distinct) {
    value v = append(g, n);
    g->nodes[v]->count = type_count(&n->type);
    return v;
  }
  node counted = *n;
  counted.count = type_count(&n->type);
  value v = g->rewrite ? g->rewrite(g, &counted) : NO_VALUE;
  if (v || g->error) return v;
  const node *same = g->distinct ? g_hash_table_lookup(g->distinct, &counted) : nullptr;
  if (same) return same->id;
  v = append(g, &counted);
  if (g->distinct) g_hash_table_add(g->distinct, g->nodes[v]);
  return v;
}

value graph_argument(graph *g, tensor_type type) {
  int64_t position = g->arguments->len;
  value v =
      graph_add(g, &(node){.op = OP_ARGUMENT, .type = type, .attr = &position, .attr_size = sizeof position});
  g_array_append_val(g->arguments, v);
  return v;
}

void graph_return(graph *g, values results) {
  g->results = (values){results.n, arena_copy(g->memory, results.at, sizeof(value) * (size_t)results.n)};
}

int region_first_capture(const node *n, int which) {
  int first = n->in.n;
  for (int r = which; r < n->region_count; r++) first -= n->regions[r].captures;
  return first;
}

static bool *marked(const graph *g, values list) {
  bool *marks = g_new0(bool, g->size);
  for (int i = 0; i < list.n; i++) marks[list.at[i]] = true;
  return marks;
}

bool *graph_cone(const graph *g, values roots) {
  bool *needed = marked(g, roots);
  for (value v = g->size - 1; v > NO_VALUE; v--)
    for (int i = 0; needed[v] && i < g->nodes[v]->in.n; i++) needed[g->nodes[v]->in.at[i]] = true;
  return needed;
}

bool *graph_dependents(const graph *g, values sources) {
  bool *depends = marked(g, sources);
  for (value v = 1; v < g->size; v++)
    for (int i = 0; i < g->nodes[v]->in.n; i++) depends[v] |= depends[g->nodes[v]->in.at[i]];
  return depends;
}

values graph_postorder(const graph *g, values roots, arena *memory) {
  value *order = arena_alloc(memory, sizeof(value) * (size_t)g->size);
  g_autofree value *path = g_new(value, g->size);
  g_autofree int *visited = g_new0(int, g->size); /* 1 + how many operands have been entered */
  int count = 0;
  for (int r = 0; r < roots.n; r++) {
    if (visited[roots.at[r]]) continue;
    visited[path[0] = roots.at[r]] = 1;
    for (int depth = 1; depth > 0;) {
      const node *n = g->nodes[path[depth - 1]];
      if (visited[n->id] > n->in.n) {
        order[count++] = path[--depth];
        continue;
      }
      value next = n->in.at[visited[n->id]++ - 1];
      if (!visited[next]) visited[path[depth++] = next] = 1;
    }
  }
  return (values){count, order};
}
