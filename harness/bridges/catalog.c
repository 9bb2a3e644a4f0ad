/* Every bridge: how its layers are chained, and the sizes that it is drawn at. */
#include "harness/bridges/bridge.h"

#include "harness/bridges/layers.h"

#include <string.h>

/* Parameters are numbered by their layer: %W0, %b0, %W1... */
static void weighted(chain *c, const layer *l, dims shape, int64_t outputs) {
  static const char *const names[][2] = {{"%W0", "%b0"}, {"%W1", "%b1"}, {"%W2", "%b2"}};
  const char *const *pair = names[c->input_count / 2];
  value weights = chain_input(c, pair[0], F64, shape);
  chain_apply(c, l, VALUES(weights, chain_input(c, pair[1], F64, DIMS(outputs))));
}

static void dense(chain *c, int64_t outputs) {
  weighted(c, &dense_layer, DIMS(chain_shape(c)->at[1], outputs), outputs);
}

static void conv(chain *c, int64_t filters, int64_t height, int64_t width) {
  weighted(c, &conv_layer, DIMS(filters, chain_shape(c)->at[1], height, width), filters);
}

static void affine(chain *c) {
  dims channels = DIMS(chain_shape(c)->at[1]);
  value gamma = chain_input(c, "%gamma", F64, channels);
  chain_apply(c, &affine_layer, VALUES(gamma, chain_input(c, "%beta", F64, channels)));
}

static void then(chain *c, const layer *l) { chain_apply(c, l, NO_VALUES); }
static void flatten(chain *c) {
  chain_reshape(c, DIMS(chain_shape(c)->at[0], count_of(c->g, c->end) / chain_shape(c)->at[0]));
}

static void start_flat(chain *c, dims image) {
  chain_start(c, DIMS(image.at[0], image.at[1] * image.at[2] * image.at[3]));
  chain_reshape(c, image);
}

static void activation(chain *c, const int64_t *n, const layer *l) {
  chain_start(c, DIMS(n[0]));
  then(c, l);
}

static void build_relu(chain *c, const int64_t *n) { activation(c, n, &relu_layer); }
static void build_gelu(chain *c, const int64_t *n) { activation(c, n, &gelu_layer); }
static void build_swish(chain *c, const int64_t *n) { activation(c, n, &swish_layer); }
static void build_sigmoid(chain *c, const int64_t *n) { activation(c, n, &sigmoid_layer); }

static void build_dense(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  dense(c, n[2]);
}

static void build_dense_dense(chain *c, const int64_t *n) {
  build_dense(c, n);
  dense(c, n[3]);
}

static void build_dense_relu(chain *c, const int64_t *n) {
  build_dense(c, n);
  then(c, &relu_layer);
}

static void build_preactivation_1(chain *c, const int64_t *n) {
  build_dense_relu(c, n);
  dense(c, n[3]);
}

static void build_mlp(chain *c, const int64_t *n) {
  build_preactivation_1(c, n);
  then(c, &relu_layer);
  dense(c, n[4]);
}

static void build_mlp_forward(chain *c, const int64_t *n) {
  build_dense(c, n);
  for (int i = 3; i <= 4; i++) {
    chain_output(c);
    then(c, &relu_layer);
    dense(c, n[i]);
  }
}

static void labelled(chain *c) {
  chain_apply(c, &cross_entropy_layer, VALUES(chain_input(c, "%label", I32, DIMS(chain_shape(c)->at[0]))));
}

static void build_mlp_loss(chain *c, const int64_t *n) {
  build_mlp(c, n);
  labelled(c);
}

static void build_softmax(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  then(c, &softmax_layer);
}

static void build_cross_entropy(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  labelled(c);
}

/* x gate(x). The backward is gate(x) dy, plus the gate's own backward of x dy. */
static void build_squeeze_excite(chain *c, const int64_t *n) {
  build_preactivation_1(c, (int64_t[]){n[0], n[1], n[2], n[1]});
  then(c, &sigmoid_layer);
  chain_apply(c, &product_layer, VALUES(c->inputs[0]));
}

static void build_conv(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1], n[2], n[3]));
  conv(c, n[4], n[5], n[6]);
}

static void build_conv_conv(chain *c, const int64_t *n) {
  build_conv(c, n);
  conv(c, n[7], n[8], n[8]);
}

static void build_conv_flat(chain *c, const int64_t *n) {
  start_flat(c, DIMS(n[0], n[1], n[2], n[3]));
  conv(c, n[4], n[5], n[6]);
  flatten(c);
}

static void build_maxpool(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1], n[2], n[3]));
  then(c, &maxpool_layer);
}

static void build_maxpool_flat(chain *c, const int64_t *n) {
  start_flat(c, DIMS(n[0], n[1], n[2], n[3]));
  then(c, &maxpool_layer);
  flatten(c);
}

static void build_affine(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1], n[2]));
  affine(c);
}

static void build_normalize(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1], n[2]));
  then(c, &normalize_layer);
}

static void build_batchnorm(chain *c, const int64_t *n) {
  build_normalize(c, n);
  affine(c);
}

/* A batch norm on another axis: each row is a channel, and one gamma and beta serve all. */
static void build_layernorm(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1]));
  chain_reshape(c, DIMS(1, n[0], n[1]));
  then(c, &normalize_layer);
  chain_reshape(c, DIMS(n[0], 1, n[1]));
  affine(c);
  flatten(c);
}

static void build_batchnorm_image(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1], n[2], n[3]));
  chain_reshape(c, DIMS(n[0], n[1], n[2] * n[3]));
  then(c, &normalize_layer);
  affine(c);
  chain_reshape(c, DIMS(n[0], n[1], n[2], n[3]));
}

/* Each group of each example is normalized as one channel. */
static void build_groupnorm(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[1] * n[2], n[3]));
  chain_reshape(c, DIMS(1, n[0] * n[1], n[2] * n[3]));
  then(c, &normalize_layer);
  chain_reshape(c, DIMS(n[0], n[1] * n[2], n[3]));
  affine(c);
}

static void build_residual(chain *c, const int64_t *n) {
  build_preactivation_1(c, (int64_t[]){n[0], n[1], n[2], n[1]});
  chain_apply(c, &sum_layer, VALUES(c->inputs[0]));
  then(c, &relu_layer);
}

/* "b * c", over stars of rank 1, 0 and 2. The softmax makes each part's gradient depend on all the parts. */
static void build_pack(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[2], n[1]));
  value scalar_star = chain_input(c, "%u", F64, DIMS(n[0], n[1]));
  chain_apply(c, &pack_layer, VALUES(scalar_star, chain_input(c, "%v", F64, DIMS(n[0], n[3], n[4], n[1]))));
  flatten(c);
  then(c, &softmax_layer);
}

static void build_unpack(chain *c, const int64_t *n) {
  chain_start(c, DIMS(n[0], n[2] + 1 + n[3] * n[4], n[1]));
  chain_unpack(c, 3, (dims[]){DIMS(n[2]), NO_DIMS, DIMS(-1, n[4])});
}

// clang-format off
/* A size is {name, least, step, most, how many small ones are enumerated, how far the fuzzer may go}. */
#define BATCH {"batch", 1, 1, 4, 2}
#define WIDTH(name, small) {name, 1, 1, 16, small, 521}
#define LENGTH {"n", 1, 1, 200, 16, 70001}
#define MLP_SIZES BATCH, WIDTH("d0", 2), WIDTH("d1", 2), WIDTH("d2", 2), WIDTH("d3", 3)
#define CONV_SIZES(small_batch) {"batch", 1, 1, 3, small_batch}, {"channels", 1, 1, 4, 2}, {"height", 1, 1, 8, 2}, \
    {"width", 1, 1, 8, 2}, {"filters", 1, 1, 4, 2}, {"kernel_height", 1, 2, 7, 2}, {"kernel_width", 1, 2, 7, 2}
#define POOL_SIZES BATCH, {"channels", 1, 1, 4, 2}, {"height", 2, 2, 12, 3}, {"width", 2, 2, 12, 3}
#define NORM_SIZES BATCH, {"channels", 1, 1, 4, 2}, {"n", 1, 1, 24, 4, 20011}
#define FLAG(name) {name, 0, 1, 1, 2}
#define CONV_AXIS(a, small) {"size" a, 1, 1, 7, small}, {"kernel" a, 1, 1, 4, small}, {"stride" a, 1, 1, 3, small}, \
    {"dilation" a, 1, 1, 3, 1}, {"low" a, 0, 1, 3, 1}, {"high" a, 0, 1, 3, 1}
#define POOL_AXIS(a, small) {"size" a, 1, 1, 9, 3, 257}, {"window" a, 1, 1, 4, small}, {"stride" a, 1, 1, 4, small}, \
    {"low" a, 0, 1, 2, 1}, {"high" a, 0, 1, 2, 1}
#define WINDOW_SIZES {"batch", 1, 1, 2, 1}, {"channels", 1, 1, 3, 2}, POOL_AXIS("0", 2), POOL_AXIS("1", 1)
#define STEP(k, small) {"layer" k, 0, 1, PROGRAM_LAYERS - 1, small}, {"from" k, 0, 1, 2, 1}, {"with" k, 0, 1, 3, 1}
#define PACK_SIZES BATCH, {"channels", 1, 1, 4, 2}, {"n", 1, 1, 8, 2}, {"rows", 1, 1, 4, 2}, {"columns", 1, 1, 4, 2}

const bridge bridges[] = {
    {"dense", "x W + b, with the weight and bias gradients", build_dense, {BATCH, WIDTH("inputs", 4), WIDTH("outputs", 4)}},
    {"relu", "compare and select", build_relu, {LENGTH}},
    {"conv", "transpose, reverse and convolve, for any odd kernel", build_conv, {CONV_SIZES(2)}},
    {"maxpool", "2x2 windows: tile, compare and select", build_maxpool, {POOL_SIZES}, .strict_maxima = true},
    {"gelu", "the tanh form: dy times the derivative", build_gelu, {LENGTH}},
    {"swish", "dy times the derivative", build_swish, {LENGTH}},
    {"sigmoid", "dy times the derivative", build_sigmoid, {LENGTH}},
    {"batchnorm_affine", "gamma x + beta", build_affine, {NORM_SIZES}},
    {"batchnorm_normalize", "the three-term formula", build_normalize, {NORM_SIZES}},
    {"batchnorm", "the three-term formula, fed gamma dy", build_batchnorm, {NORM_SIZES}},
    {"layernorm", "the same graph on another axis", build_layernorm, {BATCH, {"n", 1, 1, 48, 8}}},
    {"softmax", "p (dy - <p, dy>)", build_softmax, {BATCH, WIDTH("classes", 8)}},
    {"softmax_cross_entropy", "the loss cotangent, softmax(z) - onehot", build_cross_entropy, {BATCH, WIDTH("classes", 8)}},
    {"pack", "three tensors packed into a softmax: unpack the cotangent", build_pack, {PACK_SIZES}},
    {"unpack", "pack the cotangents", build_unpack, {PACK_SIZES}},
    {"dense_dense", "two dense layers", build_dense_dense, {BATCH, WIDTH("d0", 3), WIDTH("d1", 3), WIDTH("d2", 3)}},
    {"dense_relu", "dense, then relu", build_dense_relu, {BATCH, WIDTH("inputs", 4), WIDTH("outputs", 4)}},
    {"squeeze_excite", "x gate(x), with a two-layer gate plugged in", build_squeeze_excite, {BATCH, WIDTH("n", 4), WIDTH("squeezed", 3)}},
    {"conv_conv", "conv, then conv", build_conv_conv, {CONV_SIZES(1), {"second_filters", 1, 1, 3, 1}, {"second_kernel", 1, 2, 5, 2}}},
    {"conv_flat", "conv on flattened images", build_conv_flat, {CONV_SIZES(2)}},
    {"maxpool_flat", "maxpool on flattened images", build_maxpool_flat, {POOL_SIZES}, .strict_maxima = true},
    {"convolution", "strides, dilation, groups, uneven padding and transposition, on 1 to 3 axes", build_convolution,
     {{"axes", 1, 1, 3, 1}, FLAG("transposed"), {"batch", 1, 1, 2, 1}, {"groups", 1, 1, 3, 2}, {"channels", 1, 1, 2, 1, 67},
      {"filters", 1, 1, 2, 1, 67}, CONV_AXIS("0", 2), CONV_AXIS("1", 1), CONV_AXIS("2", 1)}, convolution_fits},
    {"max_pool", "windows that overlap and overhang: select and scatter", build_max_pool, {WINDOW_SIZES}, pool_fits},
    {"average_pool", "windows that overlap and overhang: dilate and sum", build_average_pool, {WINDOW_SIZES}, pool_fits},
    {"batchnorm_image", "per channel, over batch, height and width", build_batchnorm_image, {BATCH, {"channels", 1, 1, 4, 2}, {"height", 1, 1, 6, 2, 257}, {"width", 1, 1, 6, 2, 257}}},
    {"groupnorm", "the three-term formula over groups of channels", build_groupnorm, {BATCH, {"groups", 1, 1, 3, 2}, {"channels", 1, 1, 3, 2}, {"n", 1, 1, 12, 3, 4099}}},
    {"rmsnorm", "the two-term formula, with a gain", build_rmsnorm, {BATCH, WIDTH("n", 8)}},
    {"log_softmax", "dy - p sum(dy)", build_log_softmax, {BATCH, WIDTH("classes", 8)}},
    {"attention", "scaled, optionally causal, with heads that share keys", build_attention,
     {{"shared", 1, 1, 3, 2}, {"heads_each", 1, 1, 3, 2}, {"queries", 1, 1, 5, 2, 131}, {"keys", 1, 1, 5, 2, 131}, {"depth", 1, 1, 4, 2, 64}, {"value_depth", 1, 1, 4, 1, 64}, FLAG("causal")}},
    {"rope", "the opposite rotation", build_rope, {BATCH, {"positions", 1, 1, 8, 3, 2053}, {"depth", 2, 2, 12, 3, 128}, FLAG("interleaved")}},
    {"embedding", "scatter and add", build_embedding, {WIDTH("rows", 3), {"depth", 1, 1, 6, 2}, {"ids", 1, 1, 12, 4, 4099}}},
    {"residual", "relu(x + f(x)): two cotangents meet at x", build_residual, {BATCH, WIDTH("n", 4), WIDTH("hidden", 3)}},
    {"recurrent", "a cell with two results, chained by andThen", build_recurrent, {{"steps", 1, 1, 5, 3}, BATCH, {"n", 1, 1, 6, 3, 67}}},
    {"program", "random programs of these layers, with fan-out and shared parameters", build_program,
     {{"rows", 1, 1, 4, 2}, {"width", 2, 2, 6, 1}, STEP("0", PROGRAM_LAYERS), STEP("1", 1), STEP("2", 1), STEP("3", 1), STEP("4", 1), STEP("5", 1)}, .random_chain = true},
    {"mlp", "three dense layers, with weight and bias gradients at each", build_mlp, {MLP_SIZES}},
    {"mlp_forward", "the MLP's forward graph, returning both pre-activations too", build_mlp_forward, {MLP_SIZES}},
    {"mlp_loss", "the MLP's whole step, from the cross-entropy back", build_mlp_loss, {MLP_SIZES}},
    {nullptr, nullptr, nullptr, {{0}}},
};
// clang-format on

const bridge *bridge_named(const char *name) {
  for (const bridge *b = bridges; b->name; b++)
    if (!strcmp(b->name, name)) return b;
  return nullptr;
}
