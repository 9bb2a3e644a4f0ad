#include "harness/formats/mlir/scan.h"

#include "support/error.h"

#include <string.h>

bool span_is(span s, const char *text) { return s.at && !strncmp(s.at, text, s.length) && !text[s.length]; }

void scan_fail(scanner *s, const char *format, ...) {
  if (s->error) return;
  va_list args;
  va_start(args, format);
  g_autofree char *message = g_strdup_vprintf(format, args);
  va_end(args);
  refuse(&s->error, "%d: %s%s%s", s->line, s->op ? s->op : "", s->op ? ": " : "", message);
  s->at = "";
}

char scan_peek(scanner *s) {
  for (;; s->at++) {
    if (s->at[0] == '/' && s->at[1] == '/') s->at += strcspn(s->at, "\n");
    if (!g_ascii_isspace(*s->at)) return *s->at;
    s->line += *s->at == '\n';
  }
}

bool scan_accept(scanner *s, const char *punctuation) {
  if (scan_peek(s) != *punctuation) return false;
  size_t length = punctuation[1] ? strlen(punctuation) : 1;
  if (length > 1 && strncmp(s->at, punctuation, length) != 0) return false;
  s->at += length;
  return true;
}

void scan_expect(scanner *s, const char *punctuation) {
  if (scan_accept(s, punctuation)) return;
  if (*s->at)
    scan_fail(s, "expected '%s' before '%.*s'", punctuation, (int)MIN(strcspn(s->at, "\r\n"), 24), s->at);
  else
    scan_fail(s, "expected '%s' before the end of the file", punctuation);
}

static bool is_word_character(char c) {
  return g_ascii_isalnum(c) || c == '_' || c == '.' || c == '$' || (c & 0x80);
}

span scan_word(scanner *s) {
  char first = scan_peek(s);
  const char *start = s->at, *end = start + (first && strchr("%@#!^+-", first));
  /* A sign may follow an exponent's letter, and a value's name may hold a hyphen. */
  bool number = g_ascii_isdigit(*end) && !strchr("%@#!^", first);
  while (is_word_character(*end) || (*end == '-' && first == '%' && end[1] != '>') ||
         (number && (*end == '-' || *end == '+') && g_ascii_tolower(end[-1]) == 'e'))
    end++;
  if (first == '-' && end == start + 1) end = start;
  s->at = end;
  return (span){start, (size_t)(end - start)};
}

bool scan_keyword(scanner *s, const char *word) {
  if (scan_peek(s) != *word) return false;
  size_t length = strlen(word);
  if (strncmp(s->at, word, length) != 0 || is_word_character(s->at[length])) return false;
  s->at += length;
  return true;
}

span scan_string(scanner *s) {
  scan_expect(s, "\"");
  const char *start = s->at, *end = start + strcspn(start, "\"\\\n");
  while (*end == '\\' && end[1]) end += 2 + strcspn(end + 2, "\"\\\n");
  s->at = end + (*end == '"');
  if (*end != '"') scan_fail(s, "a string does not end");
  return (span){start, (size_t)(end - start)};
}

span scan_location(scanner *s) {
  if (!scan_keyword(s, "loc")) return (span){};
  scan_expect(s, "(");
  const char *start = s->at;
  for (int open = 1; open > 0;) {
    char c = scan_peek(s);
    if (!c) {
      scan_expect(s, ")");
      return (span){};
    }
    if (c == '"')
      scan_string(s);
    else
      open += (c == '(') - (c == ')'), s->at++;
  }
  return (span){start, (size_t)(s->at - 1 - start)};
}

bool scan_enter(scanner *s) {
  if (++s->depth > MAX_NESTING) scan_fail(s, "brackets or regions are nested more than %d deep", MAX_NESTING);
  return !s->error;
}

static dtype scan_element_type(scanner *s) {
  span word = scan_word(s);
  if (word.length > 2 && !strncmp(word.at, "si", 2)) word.at++, word.length--;
  for (dtype t = 0; t < DTYPE_COUNT; t++)
    if (span_is(word, dtype_name(t))) return t;
  if (span_is(word, "index")) return I64;
  if (span_is(word, "complex"))
    scan_fail(s, "complex types are not supported");
  else if (word.length > 6 && !strncmp(word.at, "!quant", 6))
    scan_fail(s, "quantized types are not supported");
  else if (word.length)
    scan_fail(s, "the type %.*s is not supported", (int)MIN(word.length, 80), word.at);
  else
    scan_fail(s, "expected a type");
  return F64;
}

static const tensor_type *scan_new_type(scanner *s) {
  tensor_type *type = arena_array(s->memory, tensor_type, 1);
  bool is_tensor = scan_keyword(s, "tensor");
  if (is_tensor) scan_expect(s, "<");
  while (is_tensor && g_ascii_isdigit(scan_peek(s))) {
    int64_t extent = 0;
    for (; g_ascii_isdigit(*s->at); s->at++) extent = MIN(extent * 10 + (*s->at - '0'), 2 * MAX_ELEMENTS);
    if (type->shape.n == MAX_RANK)
      scan_fail(s, "a tensor has more than %d axes", MAX_RANK);
    else
      dims_push(&type->shape, extent);
    scan_expect(s, "x");
  }
  if (scan_peek(s) == '?' || scan_peek(s) == '*')
    scan_fail(s, "dynamic shapes are not supported: export with fixed extents");
  double count = 1;
  for (int a = 0; a < type->shape.n; a++) count *= (double)MAX(type->shape.at[a], 1);
  if (count > MAX_ELEMENTS) {
    scan_fail(s, "a tensor has more than 2^36 elements");
    type->shape = NO_DIMS;
  }
  type->element = scan_element_type(s);
  if (is_tensor) scan_expect(s, ">");
  return type;
}

const tensor_type *scan_type(scanner *s) {
  char text[64];
  size_t length = scan_peek(s) == 't' ? strcspn(s->at, ">\n") + 1 : sizeof text;
  if (length >= sizeof text || s->at[length - 1] != '>') return scan_new_type(s);
  memcpy(text, s->at, length);
  text[length] = '\0';
  const tensor_type *type = g_hash_table_lookup(s->types, text);
  if (type)
    s->at += length;
  else
    g_hash_table_insert(s->types, arena_text(s->memory, text, length), (void *)(type = scan_new_type(s)));
  return type;
}

static void scan_dense(scanner *s, mlir_attr *a) {
  const char *start = s->at;
  size_t length = strcspn(start, ">");
  for (const char *c = start; (c = memchr(c, '\n', (size_t)(start + length - c))); c++) s->line++;
  *a = (mlir_attr){ATTR_DENSE, .text = {start, length}};
  s->at += length;
  scan_expect(s, ">");
  scan_expect(s, ":");
  a->type = scan_type(s);
}

static void scan_group(scanner *s, mlir_attr *a) {
  static const char opening[] = "[{<(", *const closing[] = {"]", "}", ">", ")"};
  const char *close = closing[strchr(opening, *s->at++) - opening];
  a->kind = ATTR_GROUP;
  if (!scan_enter(s)) return;
  for (mlir_attr **tail = &a->children; scan_peek(s) && !strchr("]}>)", *s->at);) {
    *tail = scan_item(s);
    if (*tail) tail = &(*tail)->next;
  }
  scan_expect(s, close);
  s->depth--;
}

static mlir_attr *scan_attribute(scanner *s) {
  char c = scan_peek(s);
  if (!c || scan_accept(s, "->")) return nullptr;
  mlir_attr a = {c == '"' ? ATTR_STRING : ATTR_WORD, .text = c == '"' ? scan_string(s) : scan_word(s)};
  if (span_is(a.text, "@") && *s->at == '"') a.text = scan_string(s);
  if (span_is(a.text, "dense_resource"))
    scan_fail(s, "dense_resource constants are not supported: print the module with its constants inline");
  else if (span_is(a.text, "dense") && scan_accept(s, "<"))
    scan_dense(s, &a);
  else if (a.kind == ATTR_WORD && *s->at && strchr(a.text.length ? "<" : "[{<(", *s->at))
    scan_group(s, &a);
  else if (a.kind == ATTR_WORD && a.text.length == 0) {
    s->at += *s->at != '\0';
    return nullptr;
  }
  return arena_copy(s->memory, &a, sizeof a);
}

mlir_attr *scan_item(scanner *s) {
  mlir_attr *first = scan_attribute(s);
  if (!first || first->kind > ATTR_STRING || !scan_accept(s, "=")) return first;
  mlir_attr *a = scan_attribute(s);
  if (a) a->key = first->text;
  return a;
}

/* Front ends hang dictionaries on ops, whose keys and words are not the op's own. */
static const mlir_attr *own_children(const mlir_attr *a) {
  return span_is(a->key, "mhlo.frontend_attributes") || span_is(a->key, "composite_attributes") ? nullptr
                                                                                                : a->children;
}

const mlir_attr *attr_find(const mlir_attr *list, const char *key) {
  for (const mlir_attr *a = list; a; a = a->next) {
    const mlir_attr *found = span_is(a->key, key) ? a : attr_find(own_children(a), key);
    if (found) return found;
  }
  return nullptr;
}

bool attr_has_word(const mlir_attr *list, const char *word) {
  for (const mlir_attr *a = list; a; a = a->next)
    if ((a->kind <= ATTR_STRING && span_is(a->text, word)) || attr_has_word(own_children(a), word))
      return true;
  return false;
}
