/* MLIR text as a tree, with no meaning attached. Pretty and generic forms give the same kind of tree. */
#pragma once

#include "kernels/graph/graph.h"

typedef struct {
  const char *at;
  size_t length;
} span;

typedef enum { ATTR_WORD, ATTR_STRING, ATTR_GROUP, ATTR_DENSE } attr_kind;

/* Attributes are read loosely, as words and bracketed groups: `array<i64: 1, 2>` is a group with the text
 * "array" and three words. That takes any dialect's attributes, of which ops then look up the few that they
 * need. */
typedef struct mlir_attr {
  attr_kind kind;
  span key, text;          /* for a dense attribute, the text between its angle brackets */
  const tensor_type *type; /* of a dense attribute */
  struct mlir_attr *children, *next;
} mlir_attr;

typedef struct mlir_name {
  const char *text;
  int number;              /* a use's #n, or how many results a definition names */
  const tensor_type *type; /* as declared, if it is */
  span location;
  struct mlir_name *next;
} mlir_name;

typedef struct mlir_block {
  mlir_name *arguments;
  struct mlir_op *ops;
  struct mlir_block *next;
} mlir_block;

typedef struct mlir_op {
  const char *name;
  int line;
  mlir_name *results, *operands;
  mlir_name *result_types; /* only `type` is set */
  mlir_attr *attrs;
  mlir_block *regions;
  span location;
  struct mlir_op *next;
} mlir_op;

typedef struct {
  arena *memory;
  GHashTable *functions; /* name to mlir_op, whose one region is the body */
  GPtrArray *in_order;   /* of the functions' names */
  GHashTable *aliases;   /* "#loc3" to its span */
  int64_t replicas;
} mlir_module;

enum { MAX_NESTING = 100 };

/* `text` ends in a NUL and must outlive the module. Errors start with "LINE: ". */
mlir_module *mlir_parse(const char *text, GError **error);
void mlir_free(mlir_module *m);

int names_length(const mlir_name *list);
bool span_is(span s, const char *text);
/* The first attribute with this key, at any depth. */
const mlir_attr *attr_find(const mlir_attr *list, const char *key);
/* Whether this word stands anywhere, other than as a key. */
bool attr_has_word(const mlir_attr *list, const char *word);

/* The elements of a dense attribute, floats rounded to their type: one for a splat, else all. Free with
 * g_free. */
cell *mlir_dense(span text, const tensor_type *type, int64_t *count, GError **error);

/* What a loc(...) says in the end, such as `jit(f)/mul at model.py:12`. null if nothing. Free with g_free. */
char *mlir_describe_location(const mlir_module *m, span location);
