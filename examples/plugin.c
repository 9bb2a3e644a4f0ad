/* cc -shared -fPIC -Iharness examples/plugin.c -o plugin.so -lm && vjpcheck fuzz --plugin plugin.so */
#include "vjpcheck.h"

#include <math.h>
#include <stddef.h>

/* A bridge: y = tanh(x W), with its backward derived by hand. */
static const char *tanh_layer(const int64_t *n, vjpcheck_graph *g) {
  vjpcheck_value x = vjpcheck_input(g, "x", VJPCHECK_LIST(n[0], n[1]));
  vjpcheck_value w = vjpcheck_input(g, "W", VJPCHECK_LIST(n[1], n[2]));
  vjpcheck_value y = vjpcheck_unary(g, "tanh", vjpcheck_contract(g, x, 1, w, 0)), dy = vjpcheck_result(g, y);
  vjpcheck_value square = vjpcheck_binary(g, "multiply", y, y);
  vjpcheck_value slope = vjpcheck_binary(g, "subtract", vjpcheck_splat(g, y, 1), square);
  vjpcheck_value dz = vjpcheck_binary(g, "multiply", dy, slope);
  vjpcheck_gradient(g, x, vjpcheck_contract(g, dz, 1, w, 1));
  vjpcheck_gradient(g, w, vjpcheck_contract(g, x, 0, dz, 0));
  return NULL;
}

/* A compiled kernel: ELU in f32. Its context is the parameters. */
static int32_t elu_forward(void *context, const void *const *inputs, void *const *outputs) {
  const float *x = inputs[0];
  for (int64_t i = 0; i < *(int64_t *)context; i++) ((float *)outputs[0])[i] = x[i] > 0 ? x[i] : expm1f(x[i]);
  return 0;
}

static int32_t elu_backward(void *context, const void *const *inputs, const void *const *outputs,
                            const void *const *cotangents, void *const *gradients) {
  const float *y = outputs[0], *dy = cotangents[0];
  for (int64_t i = 0; i < *(int64_t *)context; i++) ((float *)gradients[0])[i] = dy[i] * fminf(y[i] + 1, 1);
  return 0;
}

static const char *elu(const int64_t *n, vjpcheck_kernel *k) {
  k->precision = VJPCHECK_F32, k->input_count = k->output_count = 1;
  k->inputs[0] = (vjpcheck_tensor){"x", .rank = 1, .shape = {n[0]}};
  k->outputs[0] = (vjpcheck_tensor){"y", .rank = 1, .shape = {n[0]}};
  k->forward = elu_forward, k->backward = elu_backward;
  return NULL;
}

VJPCHECK_PLUGIN({"tanh_layer",
                 {{"batch", 1, 4}, {"inputs", 1, 16}, {"outputs", 1, 16}},
                 .bridge = tanh_layer},
                {"elu", {{"n", 0, 100}}, .kernel = elu});
