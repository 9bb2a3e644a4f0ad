#include "harness/problem/compiled_buffers.h"

#include "support/mix.h"

#include <math.h>
#include <string.h>

/* A guard zone reads as a huge float, so that reading past the end spoils the result too. */
enum { GUARD_BYTES = 512, GUARD_BYTE = 0x7E, ALIGNMENT = 64, CHUNK = 512 };
/* With this factor, an f32 has the exponent bits of an f16 of the same value. */
constexpr float HALF_BIAS = 0x1p-112F;

static const vjpcheck_tensor UNDECLARED = {};

typedef union {
  float f;
  uint32_t bits;
} single;

static size_t width_of(const buffer *b) { return (size_t)MAX(dtype_bits(b->type.element), 8) / 8; }

static dtype type_of_tensor(const vjpcheck_kernel *k, const vjpcheck_tensor *t) {
  static const dtype types[] = {F64, F32, F64, F16, BF16, I32, I64, I1};
  return types[t->type ? t->type : t->role == VJPCHECK_INDEX ? VJPCHECK_I64 : k->precision];
}

/* A slice takes every other element of its last axis, and leaves a gap after each row. */
static layout lay_out(const dims *shape, layout_kind kind, int64_t *room) {
  layout l = layout_dense(shape);
  int64_t stride = kind == LIES_SLICED ? 2 : 1;
  for (int n = 0; n < shape->n; n++) {
    int axis = kind == LIES_TRANSPOSED ? n : (int)shape->n - 1 - n;
    bool repeats = kind == LIES_BROADCAST && axis == 0;
    l.stride[axis] = repeats ? 0 : stride;
    if (!repeats) stride = stride * shape->at[axis] + (kind == LIES_SLICED && n == 0);
  }
  *room = dims_product(shape) ? stride : 0;
  return l;
}

static buffer buffer_new(arena *memory, const vjpcheck_tensor *t, dtype element, layout_kind kind,
                         const char *name) {
  buffer b = {name, &UNDECLARED, {.element = element}};
  for (int axis = 0; axis < t->rank; axis++) dims_push(&b.type.shape, t->shape[axis]);
  int64_t room = 0;
  b.count = type_count(&b.type);
  b.where = lay_out(&b.type.shape, kind, &room);
  b.bytes = (size_t)room * width_of(&b);
  size_t whole = b.bytes + 2 * (size_t)GUARD_BYTES + ALIGNMENT;
  unsigned char *start = memset(arena_alloc(memory, whole), GUARD_BYTE, whole);
  b.data = start + GUARD_BYTES + -(uintptr_t)start % ALIGNMENT;
  b.copy = arena_alloc(memory, b.bytes + 1);
  return b;
}

/* A callback that serves several ops may read an entry that its op lacks, and finds null. */
static buffer_list buffers_new(arena *memory, int n) {
  buffer_list list = {n, arena_array(memory, buffer, n),
                      arena_array(memory, void *, MAX(n, VJPCHECK_MAX_TENSORS) + 1) + 1};
  list.addresses[-1] = list.at;
  return list;
}

const int64_t *vjpcheck_strides(const void *const *list, int32_t i) {
  return ((const buffer *)list[-1])[i].where.stride;
}

/* `first` is negative if all are dense. */
static compiled *compiled_make(arena *memory, const vjpcheck_kernel *k, int first, bool widens) {
  compiled *c = arena_array(memory, compiled, 1);
  *c = (compiled){memory,
                  k,
                  widens ? k->reference.forward : k->forward,
                  buffers_new(memory, k->input_count),
                  buffers_new(memory, k->input_count),
                  buffers_new(memory, k->output_count),
                  buffers_new(memory, k->output_count),
                  F64};
  for (int n = 0; n < k->input_count + k->output_count; n++) {
    bool is_input = n < k->input_count;
    int i = is_input ? n : n - k->input_count;
    const vjpcheck_tensor *t = is_input ? &(k->input_list ? k->input_list : k->inputs)[i]
                                        : &(k->output_list ? k->output_list : k->outputs)[i];
    dtype element = widens && dtype_is_float(type_of_tensor(k, t)) ? F64 : type_of_tensor(k, t);
    layout_kind kind = first < 0 ? LIES_DENSE : (layout_kind)((first + n) % LAYOUTS);
    const char *name = t->name ? t->name : arena_printf(memory, "%s %d", is_input ? "input" : "output", i);
    buffer *own = &(is_input ? c->inputs : c->outputs).at[i],
           *dual = &(is_input ? c->gradients : c->cotangents).at[i];
    *own = buffer_new(memory, t, element, is_input ? kind : LIES_DENSE, name);
    own->declared = t;
    *dual = (buffer){.declared = &UNDECLARED};
    if (t->role == VJPCHECK_VARIABLE)
      *dual = buffer_new(memory, t, element, is_input ? LIES_DENSE : kind,
                         arena_printf(memory, "the %s of %s", is_input ? "gradient" : "cotangent", name));
    c->elements += own->count;
    if (t->role <= VJPCHECK_CONSTANT && dtype_precision(element) < dtype_precision(c->coarsest))
      c->coarsest = element;
  }
  c->grain = c->coarsest;
  return c;
}

compiled *compiled_new(arena *memory, const vjpcheck_kernel *kernel) {
  return compiled_make(memory, kernel, -1, false);
}

static compiled *watched_like(compiled *other, const compiled *c) {
  other->watch = c->watch;
  return other;
}

compiled *compiled_laid_out(arena *memory, const compiled *c, layout_kind first) {
  return watched_like(compiled_make(memory, c->kernel, (int)first, false), c);
}

compiled *compiled_twin(arena *memory, const compiled *c) {
  return watched_like(compiled_make(memory, c->kernel, -1, true), c);
}

static double from_half(uint32_t bits) {
  single x = {.bits = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13};
  return (bits & 0x7C00) == 0x7C00 ? (single){.bits = x.bits | 0x7F800000}.f : x.f / HALF_BIAS;
}

static uint16_t to_half(double rounded) {
  uint32_t bits = (single){(float)(rounded * HALF_BIAS)}.bits;
  return (uint16_t)((bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF));
}

#define EACH(statement)                                                                                      \
  for (int64_t k = 0; k < count; k++) (statement);                                                           \
  break

void buffer_decode(const buffer *b, const void *data, cell *to, int64_t count) {
  switch (b->type.element) {
  case F32: EACH(to[k].f = ((const float *)data)[k]);
  case F16: EACH(to[k].f = from_half(((const uint16_t *)data)[k]));
  case BF16: EACH(to[k].f = (single){.bits = (uint32_t)((const uint16_t *)data)[k] << 16}.f);
  case I32: EACH(to[k].i = ((const int32_t *)data)[k]);
  case I1: EACH(to[k].i = ((const uint8_t *)data)[k] != 0);
  default: EACH(to[k] = ((const cell *)data)[k]);
  }
}

static void encode(const buffer *b, const cell *rounded, void *data, int64_t count) {
  switch (b->type.element) {
  case F32: EACH(((float *)data)[k] = (float)rounded[k].f);
  case F16: EACH(((uint16_t *)data)[k] = to_half(rounded[k].f));
  case BF16: EACH(((uint16_t *)data)[k] = (uint16_t)((single){(float)rounded[k].f}.bits >> 16));
  case I32: EACH(((int32_t *)data)[k] = (int32_t)rounded[k].i);
  case I1: EACH(((uint8_t *)data)[k] = (uint8_t)rounded[k].i);
  default: EACH(((cell *)data)[k] = rounded[k]);
  }
}

void buffer_write(buffer *b, int64_t first, int64_t count, cell *from) {
  size_t start = (size_t)first * width_of(b);
  cells_round(b->type.element, from, from, count);
  encode(b, from, b->data + start, count);
  memcpy(b->copy + start, b->data + start, (size_t)count * width_of(b));
}

/* Integers always start at zero, since a kernel may index by them. */
static void buffer_fill(const buffer *b, double x) {
  cell same[CHUNK];
  cells_fill(same, MIN(b->count, CHUNK), dtype_is_float(b->type.element) ? (cell){.f = x} : (cell){.i = 0});
  for (int64_t k = 0; k < b->count; k += CHUNK)
    encode(b, same, b->data + (size_t)k * width_of(b), MIN(b->count - k, CHUNK));
}

static void buffer_load(const buffer *b, const cell *from) {
  memset(b->data - GUARD_BYTES, GUARD_BYTE, b->bytes + 2 * (size_t)GUARD_BYTES);
  if (!from || !b->count) return;
  layout where = b->where;
  layout_merge(&where);
  cursor next;
  cursor_start(&next, &where, 0);
  for (int64_t k = 0, run = 0; k < b->count; k += run, cursor_advance(&next, run)) {
    run = where.stride[where.rank - 1] == 1 ? cursor_run(&next, b->count) : 1;
    encode(b, from + k, b->data + (size_t)next.offset * width_of(b), run);
  }
}

/* The nearest number of the type that is not below `x`. */
static double at_least(dtype t, double x) {
  double rounded = dtype_round(t, x);
  return rounded >= x ? rounded
                      : dtype_round(t, x + fmax(fabs(x) * dtype_epsilon(t) / 2, cell_from_bits(t, 1).f));
}

static void fit_tensor(const buffer *b, cell *x) {
  dtype t = b->type.element;
  cells_round(t, x, x, b->count);
  if (dtype_is_float(t) && b->declared->low < b->declared->high && !b->declared->values) {
    double low = at_least(t, b->declared->low), high = -at_least(t, -b->declared->high);
    for (int64_t k = 0; k < b->count; k++) x[k].f = CLAMP(x[k].f, low, high);
  }
  int64_t row =
      b->count && b->where.rank && b->where.stride[0] == 0 ? b->count / b->where.extent[0] : b->count;
  for (int64_t k = row; k < b->count; k++) x[k] = x[k - row];
}

void compiled_fit(const compiled *c, cell **at) {
  for (int i = 0; i < c->inputs.n; i++) fit_tensor(&c->inputs.at[i], *at++);
  for (int i = 0; i < c->cotangents.n; i++)
    if (c->cotangents.at[i].data) fit_tensor(&c->cotangents.at[i], *at++);
}

void compiled_load(compiled *c, point at) {
  const buffer_list *lists[] = {&c->inputs, &c->cotangents, &c->gradients, &c->outputs};
  for (size_t n = 0; n < G_N_ELEMENTS(lists); n++)
    for (const buffer *b = lists[n]->at; b < lists[n]->at + lists[n]->n; b++) {
      if (b->data) buffer_load(b, n < 2 ? *at++ : nullptr);
      if (b->data && n < 2) memcpy(b->copy, b->data, b->bytes);
    }
  c->offence = nullptr;
}

bool compiled_accuse(compiled *c, reason offence) {
  if (!c->offence) c->offence = reason_copy(c->memory, &offence);
  return false;
}

static bool is_intact(const unsigned char *guard) {
  return guard[0] == GUARD_BYTE && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

static void inspect(compiled *c, const char *who, const buffer_list *list, bool read_only) {
  for (const buffer *b = list->at; b < list->at + list->n; b++) {
    if (!b->data) continue;
    if (!is_intact(b->data + b->bytes)) compiled_accuse(c, (reason){REASON_WRITES_PAST, b->name, who});
    if (!is_intact(b->data - GUARD_BYTES)) compiled_accuse(c, (reason){REASON_WRITES_BEFORE, b->name, who});
    if (read_only && !has_role(b, VJPCHECK_SCRATCH) && memcmp(b->data, b->copy, b->bytes) != 0)
      compiled_accuse(c, (reason){REASON_CHANGES_INPUT, b->name, who});
  }
}

static void **addresses(const buffer_list *list) {
  for (int i = 0; i < list->n; i++) list->addresses[i] = list->at[i].data;
  return list->addresses;
}

static void tell_watch(const compiled *c) {
  if (c->watch) c->watch();
}

bool compiled_forward(compiled *c, double start) {
  if (c->offence) return false;
  for (int i = 0; i < c->outputs.n; i++)
    buffer_fill(&c->outputs.at[i], has_flag(c, VJPCHECK_FORWARD_ACCUMULATES) ? 0 : start);
  tell_watch(c);
  c->refusal =
      c->forward(c->kernel->context, (const void *const *)addresses(&c->inputs), addresses(&c->outputs));
  tell_watch(c);
  inspect(c, "forward", &c->inputs, true);
  inspect(c, "forward", &c->outputs, false);
  return !c->offence && !c->refusal;
}

bool compiled_backward(compiled *c, double start, int only, bool in_place) {
  if (c->offence) return false;
  void **cotangents = addresses(&c->cotangents), **gradients = addresses(&c->gradients);
  for (int i = 0; i < c->gradients.n; i++) {
    buffer_fill(&c->gradients.at[i], start);
    if (only >= 0 && i != only) gradients[i] = nullptr;
  }
  for (const buffer *y = c->outputs.at; y < c->outputs.at + c->outputs.n; y++) {
    if (has_role(y, VJPCHECK_SCRATCH)) buffer_fill(y, NAN);
    memcpy(y->copy, y->data, y->bytes);
  }
  if (in_place) cotangents[0] = memcpy(gradients[0], cotangents[0], c->cotangents.at[0].bytes);
  tell_watch(c);
  int32_t status = c->kernel->backward(c->kernel->context, (const void *const *)addresses(&c->inputs),
                                       (const void *const *)addresses(&c->outputs),
                                       (const void *const *)cotangents, gradients);
  tell_watch(c);
  if (status) compiled_accuse(c, (reason){REASON_GIVES_UP, "backward", .numbers = {status}});
  inspect(c, "backward", &c->inputs, true);
  inspect(c, "backward", &c->outputs, true);
  inspect(c, "backward", &c->cotangents, true);
  inspect(c, "backward", &c->gradients, false);
  return !c->offence;
}

void compiled_jitter_outputs(compiled *c, uint64_t seed, double ulps, point truths) {
  for (int i = 0; i < c->outputs.n; i++) {
    buffer *y = &c->outputs.at[i];
    const cell *truth = has_role(y, VJPCHECK_VARIABLE) ? *truths++ : nullptr;
    if (!dtype_is_float(y->type.element) || has_role(y, VJPCHECK_SCRATCH)) continue;
    g_autofree cell *x = g_new(cell, y->count + 1);
    buffer_read(y, x);
    double least = cell_from_bits(y->type.element, 1).f, epsilon = dtype_epsilon(y->type.element);
    for (int64_t k = 0; k < y->count; k++) {
      double power_of_two = (cell){.i = x[k].i & (cell){.f = INFINITY}.i}.f;
      double ulp = MAX(power_of_two * epsilon, least), error = truth ? fabs(x[k].f - truth[k].f) : 0;
      if (isfinite(x[k].f))
        x[k].f += (mix(seed + (uint64_t)i, (uint64_t)k) % 2 ? ulps : -ulps) * MAX(ulp, error);
    }
    buffer_write(y, 0, y->count, x);
  }
}

yield yield_new(const compiled *c, arena *memory) {
  yield y = {arena_array(memory, cell *, c->outputs.n), arena_array(memory, cell *, c->inputs.n)};
  for (int i = 0; i < c->outputs.n; i++)
    y.outputs[i] = arena_array(memory, cell, c->cotangents.at[i].count + 1);
  for (int i = 0; i < c->inputs.n; i++)
    y.gradients[i] = arena_array(memory, cell, c->gradients.at[i].count + 1);
  return y;
}

bool compiled_take_outputs(const compiled *c, const yield *into) {
  bool finite = true;
  for (int i = 0; i < c->outputs.n; i++) {
    buffer_decode(&c->outputs.at[i], c->outputs.at[i].data, into->outputs[i], c->cotangents.at[i].count);
    finite &= cells_are_finite(into->outputs[i], c->cotangents.at[i].count);
  }
  return finite;
}

void compiled_take_gradients(const compiled *c, const yield *into) {
  for (int i = 0; i < c->inputs.n; i++) buffer_read(&c->gradients.at[i], into->gradients[i]);
}

bool compiled_run(compiled *c, point at, double start, const yield *into) {
  compiled_load(c, at);
  if (!compiled_forward(c, start) || !compiled_take_outputs(c, into) ||
      !compiled_backward(c, has_flag(c, VJPCHECK_ACCUMULATES) ? 0 : start, -1, false))
    return false;
  compiled_take_gradients(c, into);
  return true;
}
