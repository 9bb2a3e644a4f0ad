#include "harness/problem/problem.h"

#include "support/error.h"

#include <math.h>
#include <string.h>

/* A guard zone reads as a huge float, so that reading past the end spoils the result too. */
enum { GUARD_BYTES = 512, GUARD_BYTE = 0x7E, ALIGNMENT = 64, MOST_ELEMENTS = 1 << 24 };

static bool validate_tensor(const vjpcheck_tensor *t, const char *kind, int i, int64_t *total,
                            GError **error) {
  if (t->rank < 0 || t->rank > VJPCHECK_MAX_RANK)
    return refuse(error, "%s %d has rank %d; it must be from 0 to %d", kind, i, t->rank, VJPCHECK_MAX_RANK);
  double count = 1, room = 1;
  for (int axis = 0; axis < t->rank; axis++) {
    if (t->shape[axis] < 0) return refuse(error, "%s %d has a negative extent", kind, i);
    count *= (double)t->shape[axis];
    room *= (double)MAX(t->shape[axis], 1);
  }
  if (room + (double)*total > MOST_ELEMENTS)
    return refuse(error, "with %s %d, the kernel has over %d elements", kind, i, MOST_ELEMENTS);
  *total += (int64_t)count;
  if (t->role < VJPCHECK_VARIABLE || t->role > VJPCHECK_INDEX)
    return refuse(error, "%s %d has the unknown role %d", kind, i, t->role);
  bool point_range = t->role == VJPCHECK_VARIABLE && t->low == t->high && t->low != 0;
  bool whole = t->role != VJPCHECK_INDEX || (ceil(t->low) <= t->high && -t->low < 0x1p53 && t->high < 0x1p53);
  return (t->low <= t->high && !point_range && whole) ||
         refuse(error, "%s %d cannot be drawn from the range %g to %g", kind, i, t->low, t->high);
}

static bool validate(const vjpcheck_kernel *k, int64_t *total, GError **error) {
  if (!k || !k->forward || !k->backward) return refuse(error, "a kernel needs a forward and a backward");
  if (k->precision != VJPCHECK_F64 && k->precision != VJPCHECK_F32)
    return refuse(error, "the precision must be VJPCHECK_F64 or VJPCHECK_F32, not %d", k->precision);
  if (k->flags < 0 || k->flags >= 2 * VJPCHECK_OPTIONAL_GRADIENTS)
    return refuse(error, "the flags %d are unknown", k->flags);
  if (MIN(k->input_count, k->output_count) < 1 || MAX(k->input_count, k->output_count) > VJPCHECK_MAX_TENSORS)
    return refuse(error, "a kernel has from 1 to %d inputs, and as many outputs", VJPCHECK_MAX_TENSORS);
  bool variable = false;
  for (int i = 0; i < k->input_count; i++) {
    if (!validate_tensor(&k->inputs[i], "input", i, total, error)) return false;
    variable |= k->inputs[i].role == VJPCHECK_VARIABLE;
  }
  for (int i = 0; i < k->output_count; i++) {
    if (!validate_tensor(&k->outputs[i], "output", i, total, error)) return false;
    if (k->outputs[i].role != VJPCHECK_VARIABLE) return refuse(error, "output %d must be a variable", i);
  }
  return variable || refuse(error, "no input is a variable, so there is no gradient to check");
}

static buffer buffer_new(compiled *c, const vjpcheck_tensor *t, const char *name) {
  buffer b = {name, {.element = t->role == VJPCHECK_INDEX ? I64 : c->real}};
  for (int axis = 0; axis < t->rank; axis++) dims_push(&b.type.shape, t->shape[axis]);
  b.count = type_count(&b.type);
  b.bytes = (size_t)b.count * (size_t)dtype_bits(b.type.element) / 8;
  unsigned char *start = arena_zeroed(c->memory, b.bytes + 2 * (size_t)GUARD_BYTES + ALIGNMENT);
  b.data = start + GUARD_BYTES + -(uintptr_t)start % ALIGNMENT;
  b.copy = arena_zeroed(c->memory, b.bytes + 1);
  return b;
}

static void add_buffers(compiled *c, graph *g) {
  const vjpcheck_kernel *k = c->kernel;
  for (int i = 0; i < k->input_count; i++) {
    const char *name = k->inputs[i].name ? k->inputs[i].name : arena_printf(c->memory, "input %d", i);
    c->inputs[i] = buffer_new(c, &k->inputs[i], name);
    graph_argument(g, c->inputs[i].type);
    if (has_gradient(c, i))
      c->gradients[i] = buffer_new(c, &k->inputs[i], arena_printf(c->memory, "the gradient of %s", name));
  }
  for (int i = 0; i < k->output_count; i++) {
    const char *name = k->outputs[i].name ? k->outputs[i].name : arena_printf(c->memory, "output %d", i);
    c->outputs[i] = buffer_new(c, &k->outputs[i], name);
    c->cotangents[i] = buffer_new(c, &k->outputs[i], arena_printf(c->memory, "the cotangent of %s", name));
    graph_argument(g, c->cotangents[i].type);
  }
}

problem *problem_of_kernel(const vjpcheck_kernel *k, const check_options *options, GError **error) {
  int64_t elements = 0;
  if (!validate(k, &elements, error)) return nullptr;
  graph *g = graph_new();
  compiled *c = arena_alloc(g->memory, sizeof *c);
  *c = (compiled){g->memory, k, k->precision == VJPCHECK_F32 ? F32 : F64, .elements = elements};
  add_buffers(c, g);
  g_autoptr(problem) p = problem_new(g, options);
  p->compiled = c;
  p->cotangents = values_drop(graph_arguments(g), k->input_count);
  p->effort = effort_of(p);
  for (int i = 0; i < k->input_count; i++) {
    p->names[i] = c->inputs[i].name;
    if (has_gradient(c, i)) problem_claim(p, i, NO_VALUE);
  }
  bool can_alias = has_gradient(c, 0) && c->inputs[0].count == c->outputs[0].count;
  if (!(k->flags & VJPCHECK_IN_PLACE) || (can_alias && !(k->flags & VJPCHECK_ACCUMULATES)))
    return g_steal_pointer(&p);
  refuse(error, "VJPCHECK_IN_PLACE needs a variable input 0 as large as output 0, and no accumulation");
  return nullptr;
}

cell buffer_read(const buffer *b, const void *data, int64_t i) {
  cell c;
  if (b->type.element == F32) return (cell){.f = ((const float *)data)[i]};
  memcpy(&c, (const char *)data + i * (int64_t)sizeof c, sizeof c);
  return c;
}

void buffer_set(buffer *b, int64_t i, cell c) {
  if (b->type.element == F32)
    ((float *)(void *)b->data)[i] = ((float *)(void *)b->copy)[i] = (float)c.f;
  else
    ((cell *)(void *)b->data)[i] = ((cell *)(void *)b->copy)[i] = c;
}

static void buffer_fill(buffer *b, double x) {
  for (int64_t i = 0; i < b->count; i++) buffer_set(b, i, (cell){.f = x});
}

static void load(buffer *list, int count, point from) {
  for (buffer *b = list; b < list + count; b++) {
    if (!b->data) continue;
    memset(b->data - GUARD_BYTES, GUARD_BYTE, b->bytes + 2 * (size_t)GUARD_BYTES);
    for (int64_t k = 0; from && k < b->count; k++) buffer_set(b, k, from[b - list][k]);
  }
}

void compiled_load(compiled *c, point at) {
  load(c->inputs, c->kernel->input_count, at);
  load(c->cotangents, c->kernel->output_count, at + c->kernel->input_count);
  load(c->gradients, c->kernel->input_count, nullptr);
  load(c->outputs, c->kernel->output_count, nullptr);
  c->offence = nullptr;
}

bool compiled_accuse(compiled *c, reason offence) {
  if (!c->offence) c->offence = reason_copy(c->memory, &offence);
  return false;
}

static bool is_intact(const unsigned char *guard) {
  return guard[0] == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

static void inspect(compiled *c, const char *who, const buffer *list, int count, bool read_only) {
  for (const buffer *b = list; b < list + count; b++) {
    if (!b->data) continue;
    if (!is_intact(b->data + b->bytes)) compiled_accuse(c, (reason){REASON_WRITES_PAST, b->name, who});
    if (!is_intact(b->data - GUARD_BYTES)) compiled_accuse(c, (reason){REASON_WRITES_BEFORE, b->name, who});
    if (read_only && memcmp(b->data, b->copy, b->bytes) != 0)
      compiled_accuse(c, (reason){REASON_CHANGES_INPUT, b->name, who});
  }
}

static void **addresses(const buffer *list, void **room) {
  for (int i = 0; i < VJPCHECK_MAX_TENSORS; i++) room[i] = list[i].data;
  return room;
}

bool compiled_forward(compiled *c, double start) {
  const vjpcheck_kernel *k = c->kernel;
  void *inputs[VJPCHECK_MAX_TENSORS], *outputs[VJPCHECK_MAX_TENSORS];
  if (c->offence) return false;
  for (int i = 0; i < k->output_count; i++) buffer_fill(&c->outputs[i], start);
  int32_t status = k->forward(k->context, (const void *const *)addresses(c->inputs, inputs),
                              addresses(c->outputs, outputs));
  if (status) compiled_accuse(c, (reason){REASON_GIVES_UP, "forward", .numbers = {status}});
  inspect(c, "forward", c->inputs, k->input_count, true);
  inspect(c, "forward", c->outputs, k->output_count, false);
  return !c->offence;
}

bool compiled_backward(compiled *c, double start, uint32_t wanted, bool in_place) {
  const vjpcheck_kernel *k = c->kernel;
  void *inputs[VJPCHECK_MAX_TENSORS], *outputs[VJPCHECK_MAX_TENSORS];
  void *cotangents[VJPCHECK_MAX_TENSORS], *gradients[VJPCHECK_MAX_TENSORS];
  if (c->offence) return false;
  addresses(c->cotangents, cotangents);
  addresses(c->gradients, gradients);
  for (int i = 0; i < k->input_count; i++) {
    buffer_fill(&c->gradients[i], start);
    if (!(wanted >> i & 1)) gradients[i] = nullptr;
  }
  for (buffer *y = c->outputs; y < c->outputs + k->output_count; y++) memcpy(y->copy, y->data, y->bytes);
  if (in_place) cotangents[0] = memcpy(c->gradients[0].data, cotangents[0], c->cotangents[0].bytes);
  int32_t status = k->backward(k->context, (const void *const *)addresses(c->inputs, inputs),
                               (const void *const *)addresses(c->outputs, outputs),
                               (const void *const *)cotangents, gradients);
  if (status) compiled_accuse(c, (reason){REASON_GIVES_UP, "backward", .numbers = {status}});
  inspect(c, "backward", c->inputs, k->input_count, true);
  inspect(c, "backward", c->outputs, k->output_count, true);
  inspect(c, "backward", c->cotangents, k->output_count, true);
  inspect(c, "backward", c->gradients, k->input_count, false);
  return !c->offence;
}
