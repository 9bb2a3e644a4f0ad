/* Whole programs, spelt as sizes so that they are drawn and shrunk like any others. Every value is
 * [rows, width]. A step names a layer, and how far back its operands are: that gives fan-out. A parameter is
 * declared once, so layers that recur share it. The result sums the values that nothing else reads. */
#include "harness/bridges/layers.h"

#include <string.h>

/* Saved cases hold these numbers: add to the end only. */
// clang-format off
typedef enum {
  NOTHING, SUM, PRODUCT, DENSE, OTHER_DENSE, RELU, GELU, SWISH, SIGMOID, SOFTMAX, LOG_SOFTMAX, RMS, NORMALIZE,
  CONVOLUTION, MAX_POOL, AVERAGE_POOL, ROPE, ATTENTION
} layer_kind;
// clang-format on
static_assert(ATTENTION + 1 == PROGRAM_LAYERS, "the catalog draws every layer");

static value shared_parameter(chain *c, const char *name, dims shape) {
  for (int i = 0; i < c->input_count; i++)
    if (!strcmp(c->names[i], name)) return c->inputs[i];
  return chain_input(c, name, F64, shape);
}

/* For the layers that take [1, rows, width]. */
static void apply_stacked(chain *c, const layer *l, values w, attributes how) {
  dims flat = *chain_shape(c);
  chain_reshape(c, dims_join(DIMS(1), flat));
  chain_apply_as(c, l, w, how);
  chain_reshape(c, flat);
}

static void apply_dense(chain *c, const char *weights, const char *bias) {
  int64_t width = chain_shape(c)->at[1];
  value w = shared_parameter(c, weights, DIMS(width, width));
  chain_apply(c, &dense_layer, VALUES(w, shared_parameter(c, bias, DIMS(width))));
}

static void apply_attention(chain *c, value other) {
  value queries = c->end;
  c->end = other;
  chain_reshape(c, dims_join(DIMS(1), *chain_shape(c)));
  value memory = c->end;
  c->end = queries;
  apply_stacked(c, &attention_layer, VALUES(memory, memory), (attributes){.causal = true});
}

static void apply_step(chain *c, layer_kind kind, value other) {
  int64_t rows = chain_shape(c)->at[0], width = chain_shape(c)->at[1];
  attributes window = {DIMS(2), DIMS(1), DIMS(1), DIMS(1), DIMS(0), .groups = 1};
  switch (kind) {
  case NOTHING: break;
  case SUM: chain_apply(c, &sum_layer, VALUES(other)); break;
  case PRODUCT: chain_apply(c, &product_layer, VALUES(other)); break;
  case DENSE: apply_dense(c, "%W0", "%b0"); break;
  case OTHER_DENSE: apply_dense(c, "%W1", "%b1"); break;
  case RELU: chain_apply(c, &relu_layer, NO_VALUES); break;
  case GELU: chain_apply(c, &gelu_layer, NO_VALUES); break;
  case SWISH: chain_apply(c, &swish_layer, NO_VALUES); break;
  case SIGMOID: chain_apply(c, &sigmoid_layer, NO_VALUES); break;
  case SOFTMAX: chain_apply(c, &softmax_layer, NO_VALUES); break;
  case LOG_SOFTMAX: chain_apply(c, &log_softmax_layer, NO_VALUES); break;
  case RMS: chain_apply(c, &rms_layer, VALUES(shared_parameter(c, "%gain", DIMS(width)))); break;
  case NORMALIZE: apply_stacked(c, &normalize_layer, NO_VALUES, window); break;
  case CONVOLUTION:
    apply_stacked(c, &convolution_layer, VALUES(shared_parameter(c, "%K", DIMS(rows, rows, 2))), window);
    break;
  case MAX_POOL: apply_stacked(c, &max_pool_layer, NO_VALUES, window); break;
  case AVERAGE_POOL: apply_stacked(c, &average_pool_layer, NO_VALUES, window); break;
  case ROPE: apply_stacked(c, &rope_layer, NO_VALUES, window); break;
  case ATTENTION: apply_attention(c, other); break;
  }
}

void build_program(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  value made[PROGRAM_STEPS + 1] = {c->end};
  bool read[PROGRAM_STEPS + 1] = {false};
  int last = 0;
  for (const int64_t *step = n + 2; step < n + 2 + 3 * (ptrdiff_t)PROGRAM_STEPS; step += 3) {
    layer_kind kind = (layer_kind)step[0];
    if (kind == NOTHING) continue;
    int64_t from = MAX(last - step[1], 0), with = MAX(last - step[2], 0);
    read[from] = true, read[with] |= kind == SUM || kind == PRODUCT || kind == ATTENTION;
    c->end = made[from];
    apply_step(c, kind, made[with]);
    made[++last] = c->end;
  }
  if (last == 0) chain_reshape(c, *chain_shape(c));
  for (int i = 0; i < last; i++)
    if (!read[i]) chain_apply(c, &sum_layer, VALUES(made[i]));
}
