/* The typed DAG. Nodes are appended in dependency order and never change, so a value is just a node's
 * position.
 *
 * Errors are sticky: a builder that is given bad operands records the first message in the graph and returns
 * NO_VALUE, as does every later builder. Callers build a whole expression and look at `error` once. */
#pragma once

#include "kernels/graph/op.h"
#include "support/arena.h"

typedef int32_t value;
/* A program may have MAX_OPS, which leaves room in its graph for what the oracles add. */
enum { NO_VALUE = 0, MAX_OPS = 1 << 20, MAX_NODES = 1 << 23 };

/* A list of values. It does not own its items: most live in a graph's arena. */
typedef struct {
  int n;
  const value *at;
} values;

#define VALUES(...) ((values){sizeof((value[]){__VA_ARGS__}) / sizeof(value), (value[]){__VA_ARGS__}})
#define NO_VALUES ((values){0, nullptr})

/* Where a node was written: its own line, and that of the outermost call that it was inlined through. */
typedef struct {
  int line, call_line;
} origin;

typedef struct graph graph;

/* Regions are closed graphs. What they use from outside is passed in as trailing operands of their node. */
typedef struct {
  graph *body;
  int captures;
} region;

typedef struct {
  opcode op;
  value id;
  tensor_type type;
  int64_t count; /* of elements; for a tuple, of all its parts together */
  values in;
  const void *attr;
  size_t attr_size;
  const region *regions;
  int region_count;
  origin from;
  value aliased, viewed; /* set as it is added: see behind_aliases and behind_views */
} node;

struct graph {
  arena *memory;
  node **nodes; /* nodes[NO_VALUE] is a placeholder scalar */
  int size, capacity;
  GArray *arguments; /* of value */
  values results;
  origin cursor; /* given to new nodes */
  char *error;
  /* If set, may return an equivalent of a node about to be added, or NO_VALUE to let it through. */
  value (*rewrite)(graph *g, const node *n);
  void *rewrite_context;
  GHashTable *distinct; /* if set, a node equal to an earlier one is merged with it */
  GSList *owned_regions;
  graph *root;    /* itself, unless it is a region */
  int64_t total;  /* of a root: its nodes, with those of its regions */
  size_t unasked; /* of a root: bytes added since the memory budget was last asked */
};

graph *graph_new(void);
void graph_free(graph *g);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(graph, graph_free)
/* An empty graph that `parent` owns, to become one of its regions. */
graph *graph_new_region(graph *parent);
void graph_merge_equal_nodes(graph *g);

value graph_argument(graph *g, tensor_type type);
void graph_return(graph *g, values results);
/* Appends a node that is known to be well typed, copying its operands and attribute. */
value graph_add(graph *g, const node *n);
value graph_fail(graph *g, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline const node *node_at(const graph *g, value v) { return g->nodes[v]; }
static inline const node *operand_of(const graph *g, const node *n, int i) { return g->nodes[n->in.at[i]]; }
static inline const tensor_type *type_of(const graph *g, value v) { return &g->nodes[v]->type; }
static inline const dims *shape_of(const graph *g, value v) { return &g->nodes[v]->type.shape; }
static inline dtype element_of(const graph *g, value v) { return g->nodes[v]->type.element; }
static inline int64_t count_of(const graph *g, value v) { return g->nodes[v]->count; }
static inline bool is_float(const graph *g, value v) { return dtype_is_float(element_of(g, v)); }
/* Valid until the next argument is added. */
static inline values graph_arguments(const graph *g) {
  return (values){(int)g->arguments->len, (const value *)(const void *)g->arguments->data};
}
/* The attribute of the ops that have one number: a position or an axis. */
static inline int node_number(const node *n) { return (int)*(const int64_t *)n->attr; }
static inline bool node_is_splat(const node *n) {
  return n->op == OP_CONSTANT && n->attr_size == sizeof(cell);
}

/* Whether a node has its operand's cells, unchanged. */
static inline bool node_is_alias(const graph *g, const node *n) {
  return n->op == OP_RESHAPE || n->op == OP_STOP_GRADIENT ||
         (n->op == OP_CONVERT && is_float(g, n->id) && is_float(g, n->in.at[0]));
}
/* What `v` is an alias of; and what it is an alias or a view of. */
static inline const node *behind_aliases(const graph *g, value v) { return g->nodes[g->nodes[v]->aliased]; }
static inline const node *behind_views(const graph *g, value v) { return g->nodes[g->nodes[v]->viewed]; }

/* Where among the operands of `n` the captures of one of its regions start. */
int region_first_capture(const node *n, int which);

/* For each node, whether one of `roots` depends on it (roots included). Free with g_free. */
bool *graph_cone(const graph *g, values roots);
/* For each node, whether it depends on one of `sources` (sources included). Free with g_free. */
bool *graph_dependents(const graph *g, values sources);
/* The cone of `roots`, each root in turn after what it needs. */
values graph_postorder(const graph *g, values roots, arena *memory);
