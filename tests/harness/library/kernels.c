/* The tensors and references of the test kernels, and the conversions around their arithmetic. The compiler
 * rounds to the narrow types, so that the library's own rounding is checked too. */
#include "tests/harness/library/kernels.h"

const char *const KERNEL_NAMES[KERNEL_OPS] = {
    "rmsnorm", "layernorm", "softmax", "cross_entropy", "attention", "swiglu", "rope", "embedding", "matmul"};

__extension__ typedef _Float16 half;
typedef union {
  float f;
  uint32_t bits;
} single;

static int64_t count_of(const vjpcheck_tensor *t) {
  int64_t count = 1;
  for (int axis = 0; axis < t->rank; axis++) count *= t->shape[axis];
  return count;
}

static float *load(const test_kernel *k, const vjpcheck_tensor *t, const void *const *list, int i) {
  const int64_t *strides = vjpcheck_strides(list, i);
  int64_t count = count_of(t);
  bool follows_strides = k->flags & VJPCHECK_STRIDED && k->fault != IGNORES_STRIDES;
  float *x = g_new0(float, count + 1);
  for (int64_t e = 0; e < count; e++) {
    int64_t at = follows_strides ? 0 : t->rank && strides[0] == 0 ? 0 : e;
    for (int64_t axis = t->rank - 1, rest = e; follows_strides && axis >= 0; rest /= t->shape[axis--])
      at += rest % t->shape[axis] * strides[axis];
    switch (t->type ? t->type : k->type) {
    case VJPCHECK_I32: x[e] = (float)CLAMP(((const int32_t *)list[i])[at], 0, t->high); break;
    case VJPCHECK_F16: x[e] = (float)((const half *)list[i])[at]; break;
    case VJPCHECK_BF16: x[e] = (single){.bits = (uint32_t)((const uint16_t *)list[i])[at] << 16}.f; break;
    default: x[e] = ((const float *)list[i])[at];
    }
  }
  return x;
}

static void store(const test_kernel *k, const vjpcheck_tensor *t, const float *x, void *to) {
  for (int64_t e = 0, count = count_of(t); to && e < count; e++) {
    uint32_t bits = (single){x[e]}.bits;
    switch (t->type ? t->type : k->type) {
    case VJPCHECK_F16: ((half *)to)[e] = (half)x[e]; break;
    case VJPCHECK_BF16: ((uint16_t *)to)[e] = (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16); break;
    default: ((float *)to)[e] = x[e];
    }
  }
}

static kernel_call call_new(test_kernel *k, const void *const *inputs, bool is_backward) {
  kernel_call c = {k, is_backward, .terms = g_new0(float, k->rows + k->n + k->m)};
  for (int i = 0; i < k->described.input_count; i++) c.x[i] = load(k, &k->described.inputs[i], inputs, i);
  k->calls++;
  return c;
}

static void call_clear(kernel_call *c) {
  float *owned[] = {c->x[0], c->x[1],  c->x[2],  c->y[0],  c->y[1],
                    c->dy,   c->dx[0], c->dx[1], c->dx[2], c->terms};
  for (size_t i = 0; i < G_N_ELEMENTS(owned); i++) g_free(owned[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(kernel_call, call_clear)

static int32_t forward(void *context, const void *const *inputs, void *const *outputs) {
  test_kernel *k = context;
  const vjpcheck_kernel *d = &k->described;
  g_auto(kernel_call) c = call_new(k, inputs, false);
  for (int i = 0; i < d->output_count; i++) c.y[i] = g_new0(float, count_of(&d->outputs[i]) + 1);
  KERNEL_BODIES[k->op][0](&c);
  for (int i = 0; i < d->output_count; i++) store(k, &d->outputs[i], c.y[i], outputs[i]);
  return 0;
}

static int32_t backward(void *context, const void *const *inputs, const void *const *outputs,
                        const void *const *cotangents, void *const *gradients) {
  test_kernel *k = context;
  const vjpcheck_kernel *d = &k->described;
  g_auto(kernel_call) c = call_new(k, inputs, true);
  for (int i = 0; i < d->output_count; i++) c.y[i] = load(k, &d->outputs[i], outputs, i);
  for (int i = 0; i < d->input_count; i++) c.dx[i] = g_new0(float, count_of(&d->inputs[i]) + 1);
  c.dy = load(k, d->outputs, cotangents, 0);
  KERNEL_BODIES[k->op][1](&c);
  for (int64_t e = 0; k->fault == TWO_PERCENT && e < count_of(d->inputs); e++) c.dx[0][e] *= 1.02F;
  for (int i = 0; i < d->input_count; i++) store(k, &d->inputs[i], c.dx[i], gradients[i]);
  return 0;
}

static void build_swiglu(void *context, vjpcheck_graph *g) {
  const test_kernel *k = context;
  vjpcheck_value gate = vjpcheck_input(g, "gate", VJPCHECK_LIST(k->rows, k->n)),
                 up = vjpcheck_input(g, "up", VJPCHECK_LIST(k->rows, k->n));
  vjpcheck_value silu = vjpcheck_binary(g, "multiply", gate, vjpcheck_unary(g, "logistic", gate));
  vjpcheck_result(g, vjpcheck_binary(g, "multiply", silu, up));
}

static vjpcheck_value row_means(vjpcheck_graph *g, const test_kernel *k, vjpcheck_value x) {
  vjpcheck_value sums = vjpcheck_reduce(g, "add", x, VJPCHECK_LIST(1));
  vjpcheck_value means = vjpcheck_binary(g, "divide", sums, vjpcheck_splat(g, sums, (double)k->n));
  return vjpcheck_broadcast(g, means, VJPCHECK_LIST(k->rows, k->n), VJPCHECK_LIST(0));
}

static void build_layer_norm(void *context, vjpcheck_graph *g) {
  const test_kernel *k = context;
  vjpcheck_list shape = VJPCHECK_LIST(k->rows, k->n);
  vjpcheck_value x = vjpcheck_input(g, "x", shape);
  vjpcheck_value gain =
      vjpcheck_broadcast(g, vjpcheck_input(g, "gain", VJPCHECK_LIST(k->n)), shape, VJPCHECK_LIST(1));
  vjpcheck_value bias =
      vjpcheck_broadcast(g, vjpcheck_input(g, "bias", VJPCHECK_LIST(k->n)), shape, VJPCHECK_LIST(1));
  x = vjpcheck_binary(g, "subtract", x, row_means(g, k, x));
  vjpcheck_value variance = row_means(g, k, vjpcheck_binary(g, "multiply", x, x));
  x = vjpcheck_binary(
      g, "multiply", x,
      vjpcheck_unary(g, "rsqrt", vjpcheck_binary(g, "add", variance, vjpcheck_splat(g, x, 1e-5))));
  vjpcheck_result(g, vjpcheck_binary(g, "add", vjpcheck_binary(g, "multiply", x, gain), bias));
}

/* R and N stand for the sizes. */
static const char CROSS_ENTROPY_TEXT[] =
    "func.func @f(%x: tensor<RxNxf32>, %t: tensor<Rxi32>) -> tensor<f32> {\n"
    "%low = stablehlo.constant dense<0xFF800000> : tensor<f32>\n"
    "%zero = stablehlo.constant dense<0.0> : tensor<f32>\n"
    "%top = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [1] : "
    "(tensor<RxNxf32>, tensor<f32>) -> tensor<Rxf32>\n"
    "%tops = stablehlo.broadcast_in_dim %top, dims = [0] : (tensor<Rxf32>) -> tensor<RxNxf32>\n"
    "%z = stablehlo.subtract %x, %tops : tensor<RxNxf32>\n"
    "%e = stablehlo.exponential %z : tensor<RxNxf32>\n"
    "%s = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<RxNxf32>, "
    "tensor<f32>) -> tensor<Rxf32>\n"
    "%l = stablehlo.log %s : tensor<Rxf32>\n"
    "%ts = stablehlo.broadcast_in_dim %t, dims = [0] : (tensor<Rxi32>) -> tensor<RxNxi32>\n"
    "%j = stablehlo.iota dim = 1 : tensor<RxNxi32>\n"
    "%is = stablehlo.compare EQ, %ts, %j : (tensor<RxNxi32>, tensor<RxNxi32>) -> tensor<RxNxi1>\n"
    "%hot = stablehlo.convert %is : (tensor<RxNxi1>) -> tensor<RxNxf32>\n"
    "%picked = stablehlo.dot_general %z, %hot, batching_dims = [0] x [0], contracting_dims = [1] x [1] : "
    "(tensor<RxNxf32>, tensor<RxNxf32>) -> tensor<Rxf32>\n"
    "%each = stablehlo.subtract %l, %picked : tensor<Rxf32>\n"
    "%sum = stablehlo.reduce(%each init: %zero) applies stablehlo.add across dimensions = [0] : "
    "(tensor<Rxf32>, tensor<f32>) -> tensor<f32>\n"
    "%rows = stablehlo.constant dense<R.0> : tensor<f32>\n"
    "%y = stablehlo.divide %sum, %rows : tensor<f32>\n"
    "return %y : tensor<f32>\n}";

/* A bridge and its sizes, or for cross-entropy the text. M stands for m, and D for twice n. */
static const char *const REFERENCES[KERNEL_OPS] = {
    "rmsnorm batch=R n=N",
    "",
    "softmax batch=R classes=N",
    CROSS_ENTROPY_TEXT,
    "attention queries=R keys=N depth=M value_depth=M causal=1",
    "",
    "rope positions=R depth=D interleaved=1",
    "embedding rows=M depth=N ids=R",
    "dense batch=R inputs=M outputs=N"};

static vjpcheck_reference reference_of(test_kernel *k) {
  g_autoptr(GString) text = g_string_new(REFERENCES[k->op]);
  const int64_t sizes[] = {k->rows, k->n, k->m, 2 * k->n};
  for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, sizes[i]);
    g_string_replace(text, (const char *[]){"R", "N", "M", "D"}[i], number, 0);
  }
  g_strlcpy(k->text, text->str, sizeof k->text);
  if (!*k->text) return (vjpcheck_reference){.build = k->op == SWIGLU ? build_swiglu : build_layer_norm};
  return k->op == CROSS_ENTROPY ? (vjpcheck_reference){k->text} : (vjpcheck_reference){.built_in = k->text};
}

static vjpcheck_tensor matrix(const char *name, int64_t rows, int64_t columns) {
  return (vjpcheck_tensor){name, .rank = 2, .shape = {rows, columns}};
}
static vjpcheck_tensor vector(const char *name, int64_t n) {
  return (vjpcheck_tensor){name, .rank = 1, .shape = {n}};
}
static vjpcheck_tensor saved(int64_t n) {
  return (vjpcheck_tensor){"saved", VJPCHECK_SAVED, 1, {n}, .type = VJPCHECK_F32};
}
static vjpcheck_tensor indices(int64_t n, int64_t choices) {
  return (vjpcheck_tensor){"ids", VJPCHECK_INDEX, 1, {n}, 0, (double)choices - 1, .type = VJPCHECK_I32};
}

vjpcheck_kernel *kernel_describe(test_kernel *k, bool with_reference) {
  int64_t rows = k->rows, n = k->n, m = k->m;
  vjpcheck_tensor x = matrix("x", rows, n), y = matrix("y", rows, n);
  const vjpcheck_tensor tensors[KERNEL_OPS][5] = {
      {x, vector("gain", n), {}, y, saved(rows)},
      {x, vector("gain", n), vector("bias", n), y, saved(2 * rows)},
      {x, {}, {}, y},
      {x, indices(rows, n), {}, {"loss", .type = VJPCHECK_F32}, saved(rows)},
      {matrix("Q", rows, m), matrix("K", n, m), matrix("V", n, m), matrix("y", rows, m), saved(rows)},
      {x, matrix("up", rows, n), {}, y},
      {matrix("x", rows, 2 * n), {}, {}, matrix("y", rows, 2 * n)},
      {matrix("table", m, n), indices(rows, m), {}, y},
      {matrix("x", rows, m), matrix("W", m, n), vector("bias", n), y}};
  vjpcheck_kernel *d = &k->described;
  *d = (vjpcheck_kernel){k->type, k->flags, .forward = forward, .backward = backward, .context = k};
  for (int i = 0; i < 5; i++)
    if (tensors[k->op][i].name)
      *(i < 3 ? &d->inputs[d->input_count++] : &d->outputs[d->output_count++]) = tensors[k->op][i];
  if (with_reference) d->reference = reference_of(k);
  return d;
}

bool kernel_can_have(kernel_op op, kernel_fault fault) {
  return fault != N_MINUS_ONE || (op != SOFTMAX && op != SWIGLU && op != EMBEDDING && op != MATMUL);
}
