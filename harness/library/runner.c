#include "harness/library/runner.h"

#include "support/error.h"

#include <math.h>
#include <string.h>

/* A guard zone reads as a huge float, so that reading past the end spoils the result too. */
enum { GUARD_BYTES = 512, GUARD_BYTE = 0x7E, ALIGNMENT = 64, MOST_ELEMENTS = 1 << 24 };

static bool validate_tensor(const vjpcheck_tensor *t, const char *kind, int i, int64_t *total,
                            GError **error) {
  if (t->rank < 0 || t->rank > VJPCHECK_MAX_RANK)
    return refuse(error, "%s %d has rank %d; it must be from 0 to %d", kind, i, t->rank, VJPCHECK_MAX_RANK);
  double count = 1, span = 1;
  for (int axis = 0; axis < t->rank; axis++) {
    if (t->shape[axis] < 0) return refuse(error, "%s %d has a negative extent", kind, i);
    count *= (double)t->shape[axis], span *= (double)MAX(t->shape[axis], 1);
  }
  if (span + (double)*total > MOST_ELEMENTS)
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

static buffer buffer_new(runner *r, const vjpcheck_tensor *t, const char *name) {
  buffer b = {name, {.element = t->role == VJPCHECK_INDEX ? I64 : r->real}};
  for (int axis = 0; axis < t->rank; axis++) dims_push(&b.type.shape, t->shape[axis]);
  b.count = type_count(&b.type);
  b.bytes = (size_t)b.count * (size_t)dtype_bits(b.type.element) / 8;
  size_t whole = b.bytes + 2 * (size_t)GUARD_BYTES + ALIGNMENT;
  unsigned char *start = memset(arena_alloc(r->memory, whole), GUARD_BYTE, whole);
  b.data = start + GUARD_BYTES + -(uintptr_t)start % ALIGNMENT;
  b.copy = memset(arena_alloc(r->memory, b.bytes + 1), GUARD_BYTE, b.bytes);
  return b;
}

runner *runner_new(const vjpcheck_kernel *k, GError **error) {
  int64_t elements = 0;
  if (!validate(k, &elements, error)) return NULL;
  arena *memory = arena_new();
  g_autoptr(runner) r = arena_array(memory, runner, 1);
  r->memory = memory, r->kernel = k, r->elements = elements;
  r->real = k->precision == VJPCHECK_F32 ? F32 : F64;
  for (int i = 0; i < k->input_count; i++) {
    const char *name = k->inputs[i].name ? k->inputs[i].name : arena_printf(memory, "input %d", i);
    r->inputs[i] = buffer_new(r, &k->inputs[i], name);
    if (has_gradient(r, i))
      r->gradients[i] = buffer_new(r, &k->inputs[i], arena_printf(memory, "the gradient of %s", name));
  }
  for (int i = 0; i < k->output_count; i++) {
    const char *name = k->outputs[i].name ? k->outputs[i].name : arena_printf(memory, "output %d", i);
    r->outputs[i] = buffer_new(r, &k->outputs[i], name);
    r->cotangents[i] = buffer_new(r, &k->outputs[i], arena_printf(memory, "the cotangent of %s", name));
  }
  bool can_alias = has_gradient(r, 0) && r->inputs[0].count == r->outputs[0].count;
  if ((k->flags & VJPCHECK_IN_PLACE) && (!can_alias || (k->flags & VJPCHECK_ACCUMULATES))) {
    refuse(error, "VJPCHECK_IN_PLACE needs a variable input 0 as large as output 0, and no accumulation");
    return NULL;
  }
  return g_steal_pointer(&r);
}

void runner_free(runner *r) {
  if (r) arena_free(r->memory);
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

bool runner_accuse(runner *r, const char *format, ...) {
  va_list args;
  va_start(args, format);
  if (!r->offence) r->offence = arena_vprintf(r->memory, format, args);
  va_end(args);
  return false;
}

static bool is_intact(const unsigned char *guard) {
  return guard[0] == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

static void inspect(runner *r, const char *who, const buffer *list, int count, bool read_only) {
  for (const buffer *b = list; b < list + count; b++) {
    if (!b->data) continue;
    if (!is_intact(b->data + b->bytes)) runner_accuse(r, "the %s writes past the end of %s", who, b->name);
    if (!is_intact(b->data - GUARD_BYTES))
      runner_accuse(r, "the %s writes before the start of %s", who, b->name);
    if (read_only && memcmp(b->data, b->copy, b->bytes) != 0)
      runner_accuse(r, "the %s changes %s, which it may only read", who, b->name);
  }
}

static void **addresses(const buffer *list, void **room) {
  for (int i = 0; i < VJPCHECK_MAX_TENSORS; i++) room[i] = list[i].data;
  return room;
}

bool runner_forward(runner *r, double start) {
  const vjpcheck_kernel *k = r->kernel;
  void *inputs[VJPCHECK_MAX_TENSORS], *outputs[VJPCHECK_MAX_TENSORS];
  if (r->offence) return false;
  for (int i = 0; i < k->output_count; i++) buffer_fill(&r->outputs[i], start);
  int32_t status = k->forward(k->context, (const void *const *)addresses(r->inputs, inputs),
                              addresses(r->outputs, outputs));
  if (status) runner_accuse(r, "the forward returns the error %d", status);
  inspect(r, "forward", r->inputs, k->input_count, true);
  inspect(r, "forward", r->outputs, k->output_count, false);
  return !r->offence;
}

bool runner_backward(runner *r, double start, uint32_t wanted, bool in_place) {
  const vjpcheck_kernel *k = r->kernel;
  void *inputs[VJPCHECK_MAX_TENSORS], *outputs[VJPCHECK_MAX_TENSORS];
  void *cotangents[VJPCHECK_MAX_TENSORS], *gradients[VJPCHECK_MAX_TENSORS];
  if (r->offence) return false;
  addresses(r->cotangents, cotangents), addresses(r->gradients, gradients);
  for (int i = 0; i < k->input_count; i++) {
    buffer_fill(&r->gradients[i], start);
    if (!(wanted >> i & 1)) gradients[i] = NULL;
  }
  for (buffer *y = r->outputs; y < r->outputs + k->output_count; y++) memcpy(y->copy, y->data, y->bytes);
  if (in_place) cotangents[0] = memcpy(r->gradients[0].data, cotangents[0], r->cotangents[0].bytes);
  int32_t status = k->backward(k->context, (const void *const *)addresses(r->inputs, inputs),
                               (const void *const *)addresses(r->outputs, outputs),
                               (const void *const *)cotangents, gradients);
  if (status) runner_accuse(r, "the backward returns the error %d", status);
  inspect(r, "backward", r->inputs, k->input_count, true);
  inspect(r, "backward", r->outputs, k->output_count, true);
  inspect(r, "backward", r->cotangents, k->output_count, true);
  inspect(r, "backward", r->gradients, k->input_count, false);
  return !r->offence;
}
