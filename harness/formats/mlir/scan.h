/* The tokens, types and attributes of MLIR text. After an error the scanner stands at the end of the text. */
#pragma once

#include "harness/formats/mlir/mlir.h"

typedef struct {
  const char *at;
  int line, depth, ops;
  const char *op; /* the op being read, for messages */
  arena *memory;
  GError *error;
  GHashTable *types; /* by their text: a file spells a few of them over and over */
} scanner;

void scan_fail(scanner *s, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The next character after space and comments; NUL at the end. */
char scan_peek(scanner *s);
bool scan_accept(scanner *s, const char *punctuation);
void scan_expect(scanner *s, const char *punctuation);
bool scan_keyword(scanner *s, const char *word);
/* An identifier or number, with any sigil. Empty if there is none. */
span scan_word(scanner *s);
span scan_string(scanner *s);
/* A loc(...), if one comes next. */
span scan_location(scanner *s);
/* Counts one more level of brackets or regions. The caller decrements `depth`. */
bool scan_enter(scanner *s);

const tensor_type *scan_type(scanner *s);
/* `key = attribute` or an attribute. null, having skipped it, for punctuation that only separates. */
mlir_attr *scan_item(scanner *s);
